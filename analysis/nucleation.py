"""Detects whether and when cooperation nucleates, from a run's series of f_C."""

from collections.abc import Collection

import numpy as np
from numpy.typing import ArrayLike, NDArray

VERSION = 3
"""The version of these definitions. Version 1 included the first rounds, and versions 1 and 2 required no collapse."""
FIRST_ROUND = 500
"""The window length of the moving average f_C, in rounds. f_C is noisy before it, and lags painting by as much."""
COLLAPSE_FACTOR, MAX_REFERENCE_LEVEL = 0.75, 0.5
"""The collapse criterion: f_C falls to this fraction of the minimum of its earlier peak and the reference level."""
MIN_RECOVERY = 0.1
"""The minimum rise of f_C above its running minimum at which a collapsed run counts as nucleated."""
PERSISTENCE_FACTOR = 1.25
"""The multiple of the recovery round until which a recovery must persist, unless the run ends first.

A small lattice can spike as it collapses.
"""
MIN_GROWTH_FACTOR = 1.1
"""The minimum factor by which f_C grows over the second half of a rising run."""
NOISE_FLOOR = 0.02
"""The level that f_C must exceed in a rising run. Exploration alone yields about 0.006 on a lattice of defectors."""
SATURATION_LEVEL = 0.8
"""The level of f_C above which a run is saturated, and counts as having grown."""


def find_nucleation_round(rounds: ArrayLike, levels: ArrayLike, paint_rounds: Collection[int] = ()) -> tuple[int, bool]:
    """Return (first nucleated round, True) for the f_C series `levels`, or (last round, False) if it is censored.

    The running minimum restarts after each of `paint_rounds`, so that painted cooperators do not count as growth.
    """
    rounds, levels = np.asarray(rounds), np.asarray(levels, float)
    is_recovered = levels - _compute_running_minimum(rounds, levels, paint_rounds) >= MIN_RECOVERY
    is_recovered &= _find_collapsed_rounds(rounds, levels) & ~_find_final_decline(rounds, levels)
    relapse_rounds = np.append(rounds[~is_recovered], np.inf)
    next_relapse_rounds = relapse_rounds[np.searchsorted(relapse_rounds, rounds)]
    nucleated_rounds = rounds[is_recovered & (next_relapse_rounds > PERSISTENCE_FACTOR * rounds)]
    return (int(nucleated_rounds[0]), True) if len(nucleated_rounds) else (int(rounds[-1]), False)


def is_rising(rounds: ArrayLike, levels: ArrayLike) -> bool:
    """Return whether `levels` rose over the second half of `rounds`, by more than exploration explains."""
    rounds, levels = np.asarray(rounds, float), np.asarray(levels, float)
    if rounds[-1] < 2 * FIRST_ROUND:
        return False
    halfway_level = np.interp(rounds[-1] / 2, rounds, levels)
    return bool(levels[-1] > max(NOISE_FLOOR, MIN_GROWTH_FACTOR * halfway_level))


def has_grown(rounds: ArrayLike, levels: ArrayLike, paint_rounds: Collection[int] = ()) -> bool:
    """Whether, at the end of the run, cooperation is rising, has recovered from its minimum, or is saturated."""
    levels = np.asarray(levels, float)
    minimum = _compute_running_minimum(np.asarray(rounds), levels, paint_rounds)[-1]
    return bool(levels[-1] >= min(SATURATION_LEVEL, minimum + MIN_RECOVERY)) or is_rising(rounds, levels)


def measure_nucleation(
    rounds: ArrayLike, levels: ArrayLike, paint_rounds: Collection[int] = ()
) -> dict[str, int | bool]:
    """Return the nucleation columns of a sweep's results, for the f_C series `levels` at `rounds`."""
    nucleation_round, has_nucleated = find_nucleation_round(rounds, levels, paint_rounds)
    return {
        "nucleated": has_nucleated,
        "nucleation_round": nucleation_round,
        "grows": has_grown(rounds, levels, paint_rounds),
        "nucleation_version": VERSION,
    }


def _compute_running_minimum(
    rounds: NDArray[np.int64], levels: NDArray[np.float64], paint_rounds: Collection[int]
) -> NDArray[np.float64]:
    """Return the minimum of `levels` since round 0 or the last of `paint_rounds`; infinite for `FIRST_ROUND` rounds."""
    minima = np.full(len(levels), np.inf)
    for start_round in sorted({0, *paint_rounds}):
        is_later = rounds > start_round
        settled_levels = np.where(rounds >= start_round + FIRST_ROUND, levels, np.inf)
        minima[is_later] = np.minimum.accumulate(settled_levels[is_later])
    return minima


def _find_collapsed_rounds(rounds: NDArray[np.int64], levels: NDArray[np.float64]) -> NDArray[np.bool_]:
    """Return whether the run has collapsed by each of `rounds`. A run that starts with only defectors has collapsed."""
    reference_levels = np.minimum(np.maximum.accumulate(levels), MAX_REFERENCE_LEVEL)
    is_low = levels <= np.maximum(COLLAPSE_FACTOR * reference_levels, NOISE_FLOOR)
    return np.logical_or.accumulate(is_low & ((rounds >= FIRST_ROUND) | (levels[0] <= NOISE_FLOOR)))


def _find_final_decline(rounds: NDArray[np.int64], levels: NDArray[np.float64]) -> NDArray[np.bool_]:
    """Return a mask of the `rounds` after which `levels`, given its lag, never rises again and ends far lower."""
    indices = np.maximum(np.searchsorted(rounds, rounds + 2 * FIRST_ROUND, side="right") - 1, 0)
    later_peaks = np.maximum.accumulate(levels[::-1])[::-1]
    peaks_after = np.append(later_peaks[1:], -np.inf)[indices]
    return np.asarray((peaks_after <= levels[indices]) & (levels[-1] < COLLAPSE_FACTOR * levels[indices]))
