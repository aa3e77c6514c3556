"""Discs of cooperators, for a start or for the brush."""

from typing import Any

import numpy as np
from numpy.typing import NDArray


def first_cooperators(parameters: Any) -> NDArray[np.bool_]:
    """For a start that is not random."""
    if parameters.start == "defectors":
        return np.zeros(parameters.players_and_edges()[0], bool)
    return disc(parameters.size, parameters.size / 4 if parameters.radius is None else parameters.radius).ravel()


def disc(size: int, radius: float, centre: tuple[int, int] | None = None) -> NDArray[np.bool_]:
    """An (L, L) mask of the cells nearer than `radius` to `centre`, across the edges too."""
    offsets = [np.abs(np.arange(size) - middle) for middle in centre or (size // 2, size // 2)]
    across, along = (np.minimum(offset, size - offset) for offset in offsets)
    return np.asarray(across[:, None] ** 2 + along**2 < radius**2)
