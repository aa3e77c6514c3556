"""Resumable single runs and parameter sweeps."""

# These imports are lazy, because a worker process needs neither the table writers nor Matplotlib.
lazy from .execution.sweep_runner import RunsFailed, run_sweep
lazy from .figures.plot import plot_sweep
lazy from .results import load_results

__all__ = ["RunsFailed", "load_results", "plot_sweep", "run_sweep"]
