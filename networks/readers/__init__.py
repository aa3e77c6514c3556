"""Readers for network files. `files` is the entry point, and `format_detection` lists the tables read by default."""
