"""The neighbourhood on the square lattice."""

STEPS = ((-1, 0), (0, -1), (0, 1), (1, 0), (-1, -1), (-1, 1), (1, -1), (1, 1))
"""From a cell to its neighbours, in rows and columns. Sums and draws go in this order, so stored runs depend on it."""
