"""A disc on the lattice, for an initial condition or for painting."""

import numpy as np
from numpy.typing import NDArray


def create_disc_mask(size: int, radius: float, centre: tuple[int, int] | None = None) -> NDArray[np.bool_]:
    """Return a (size, size) mask of the cells whose distance from `centre` on the torus is less than `radius`."""
    offsets = [np.abs(np.arange(size) - coordinate) for coordinate in centre or (size // 2, size // 2)]
    row_distances, column_distances = (np.minimum(offset, size - offset) for offset in offsets)
    return np.asarray(row_distances[:, None] ** 2 + column_distances**2 < radius**2)
