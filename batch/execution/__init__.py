"""Executes single runs and sweeps, in this process or on workers."""
