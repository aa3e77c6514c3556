"""The Numba kernels of the dual-process model."""
