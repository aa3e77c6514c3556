"""Runs a rule as Python, for the agents engine, so that print() and a debugger work inside it."""
