"""Measures and figures from arrays and tables."""
