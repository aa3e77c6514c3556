"""Saves and restores a model: the file format, its migrations, and in-memory snapshots."""
