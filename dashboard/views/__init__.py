"""Renders a session as frames, charts, images and downloads."""
