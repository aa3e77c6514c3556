"""Exports runs as one HTML file, which plays them in a browser with no server."""
