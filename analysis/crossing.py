"""The 95% confidence interval of the zero of a curve that is measured, with noise, only on a grid.

The interval is the set of x that no one-sided test at 2.5% excludes. Between two grid points, a curve with at most one
inflection lies within the envelope of three lines: the chord, and the extensions of the two adjacent chords. So the
interval is narrow where the curve is straight, and spans the grid step where the curve jumps.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy.special import stdtrit

type FloatArray = NDArray[np.float64]

SUBDIVISION_COUNT = 200
"""The number of candidate x values in each grid step."""
MAX_WINDOW_LENGTH = 6
"""The maximum number of adjacent grid points that one test pools."""


@dataclass(frozen=True)
class NoisyCurve:
    x: FloatArray
    """The grid points, in increasing order."""
    means: FloatArray
    variances: FloatArray
    """The sampling variance of each entry of `means`."""
    degrees_of_freedom: FloatArray
    """The degrees of freedom of each entry of `variances`; infinite if that entry is a bound, not an estimate."""

    def negate_means(self) -> Self:
        return type(self)(self.x, -self.means, self.variances, self.degrees_of_freedom)

    def rotate_about_origin(self) -> Self:
        """Return the curve rotated by 180° about the origin, which maps the zero's upper bound to its lower bound."""
        return type(self)(-self.x[::-1], -self.means[::-1], self.variances[::-1], self.degrees_of_freedom[::-1])

    def compute_half_widths(self, weights: FloatArray) -> FloatArray:
        """Return the 95% half-width of each sum `weights @ means`, with Welch's degrees of freedom."""
        terms = weights**2 * self.variances
        variances = terms.sum(axis=-1)
        with np.errstate(divide="ignore", invalid="ignore"):
            degrees = variances**2 / (terms**2 / self.degrees_of_freedom).sum(axis=-1)
        return np.asarray(stdtrit(np.nan_to_num(degrees, nan=1e6).clip(1, 1e6), 0.975) * np.sqrt(variances))

    def is_negative(self, weights: FloatArray) -> NDArray[np.bool_]:
        """Return whether each sum `weights @ means` is significantly below 0."""
        return np.asarray(weights @ self.means + self.compute_half_widths(weights) < 0)


def locate_zero(curve: NoisyCurve, index: int) -> tuple[float, float, float]:
    """Return the interpolated zero between the grid points `index` and `index + 1`, with its lower and upper bound.

    A bound is infinite if no test on that side is significant.
    """
    left_mean, right_mean = curve.means[index : index + 2]
    left_x, right_x = curve.x[index : index + 2]
    zero = float(left_x + (right_x - left_x) * left_mean / (left_mean - right_mean))
    rising_curve = curve if left_mean < right_mean else curve.negate_means()
    low = _find_lower_bound(rising_curve, index)
    high = -_find_lower_bound(rising_curve.rotate_about_origin(), len(curve.x) - 2 - index)
    return zero, min(low, zero), max(high, zero)


def _find_lower_bound(curve: NoisyCurve, crossing_index: int) -> float:
    """Return the largest x, up to grid step `crossing_index`, at which the rising `curve` is significantly negative."""
    for index in range(crossing_index, -1, -1):
        if (bound := _find_bound_in_step(curve, index)) is not None:
            return bound
        # If the zero were below x[index], no window of points from there on could have a negative mean.
        window_ends = np.arange(index, min(index + MAX_WINDOW_LENGTH, crossing_index + 1))[:, None]
        point_indices = np.arange(len(curve.x))
        if curve.is_negative(np.where((index <= point_indices) & (point_indices <= window_ends), 1.0, 0.0)).any():
            return float(curve.x[index])
    return -np.inf


def _find_bound_in_step(curve: NoisyCurve, index: int) -> float | None:
    """Return the largest x in grid step `index` at which all three chords are significantly negative, or None."""
    point_count = len(curve.x)
    candidates = np.linspace(curve.x[index], curve.x[index + 1], SUBDIVISION_COUNT, endpoint=False)
    is_negative = np.ones(len(candidates), bool)
    for first_index in index - 1, index, index + 1:
        weights = np.zeros((len(candidates), point_count))
        if 0 <= first_index < point_count - 1:
            fractions = (candidates - curve.x[first_index]) / (curve.x[first_index + 1] - curve.x[first_index])
            weights[:, first_index], weights[:, first_index + 1] = 1 - fractions, fractions
        else:  # beyond the grid, the curve may be flat
            weights[:, max(first_index, 0)] = 1
        is_negative &= curve.is_negative(weights)
    return float(candidates[is_negative][-1]) if is_negative.any() else None
