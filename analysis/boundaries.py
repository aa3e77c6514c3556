"""Infers the phase of every cell of a grid from runs at coarse corners and along the phase boundaries."""

from collections.abc import Mapping, Sequence
from itertools import pairwise, product

import numpy as np
from numpy.typing import ArrayLike, NDArray

type Cell = tuple[int, int]
type Interval = tuple[int, int]
"""An inclusive range of grid indices, as (first, last)."""

UNKNOWN, MIXED = -1, -2
"""A cell is UNKNOWN if its phase is not determined yet, or if its measure is undefined (NaN)."""
_NOT_MEASURED = -3


def classify_phase(replicates: ArrayLike, levels: Sequence[float]) -> int:
    """Return the number of `levels` that every replicate has reached, or MIXED if the replicates disagree."""
    values = np.asarray(replicates, float)
    phases = np.unique(np.where(np.isnan(values), UNKNOWN, np.digitize(values, levels)))
    return int(phases[0]) if len(phases) == 1 else MIXED


def infer_phases(
    shape: tuple[int, int], measured_phases: Mapping[Cell, int], block_size: int
) -> tuple[NDArray[np.int64], list[Cell]]:
    """Return the phase grid inferred from `measured_phases`, and the cells that must be measured next.

    A block whose measured cells all agree takes their phase. Any other block is split into four. The cells on a block's
    border count too, so a boundary that an adjacent block has found is followed into this one.
    """
    measured_grid = np.full(shape, _NOT_MEASURED)
    for cell, phase in measured_phases.items():
        measured_grid[cell] = phase
    phases, required_cells = np.where(measured_grid == _NOT_MEASURED, UNKNOWN, measured_grid), set()
    grid_lines = [sorted({*range(0, length, block_size), length - 1}) for length in shape]
    blocks = list(product(*map(pairwise, grid_lines)))
    while blocks:
        rows, columns = block = blocks.pop()
        region = slice(rows[0], rows[1] + 1), slice(columns[0], columns[1] + 1)
        block_phases = set(measured_grid[region].ravel().tolist()) - {_NOT_MEASURED}
        if missing_corners := [corner for corner in product(rows, columns) if corner not in measured_phases]:
            required_cells.update(missing_corners)
        elif len(block_phases) == 1 and MIXED not in block_phases:
            phases[region] = block_phases.pop()
        elif (quadrants := list(product(*map(_bisect_interval, block)))) != [block]:
            blocks += quadrants
    return phases, sorted(required_cells)


def _bisect_interval(interval: Interval) -> list[Interval]:
    midpoint = sum(interval) // 2
    return list(pairwise(sorted({*interval, midpoint})))
