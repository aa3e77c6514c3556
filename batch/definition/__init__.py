"""Sweep definitions: the schema of a sweep file, its points, and the job that each point defines."""
