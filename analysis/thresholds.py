"""Locates a transition from runs that each ended in the high or in the low phase.

The probability of ending high is modelled as a logistic curve of unknown midpoint, width and direction. The posterior
interval of the midpoint is narrow at a sharp step, and wide if replicates at one value end in different phases.
"""

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import expit

from .statistics import NO_ESTIMATE, Estimate

OUTLIER_PROBABILITY = 0.005
"""The probability that a run far from the transition ends in the other phase. It limits one outlier's influence."""
TAIL_PROBABILITY = 0.01
"""The posterior mass in each tail. Sequential stopping biases the interval. In simulated searches, posterior tails
of 2.5% cover the true point in as few as 90%, and these in at least 95%."""
MIDPOINT_COUNT, WIDTH_COUNT = 801, 16


class ThresholdPosterior:
    """The posterior of a transition point that is searched for from `low` to `high`, to about ± `precision`."""

    def __init__(self, values: ArrayLike, is_high: ArrayLike, low: float, high: float, precision: float) -> None:
        sampled_values, value_indices = np.unique(values, return_inverse=True)
        high_counts = np.bincount(value_indices, np.asarray(is_high, float))
        low_counts = np.bincount(value_indices) - high_counts
        self.has_both_phases = bool(high_counts.any() and low_counts.any())

        # The midpoint may lie outside the search range. Near the sampled values, the grid must resolve `precision`.
        span = high - low
        coarse_grid = np.linspace(low - span / 2, high + span / 2, MIDPOINT_COUNT)
        fine_grid = sampled_values[:, None] + precision * np.linspace(-1, 1, 17)
        self._bin_edges = np.unique(np.round([*coarse_grid, *fine_grid.ravel()], 12))
        midpoints = (self._bin_edges[1:] + self._bin_edges[:-1]) / 2

        log_likelihoods = []
        for width in np.geomspace(precision / 20, span / 2, WIDTH_COUNT):
            logistic = expit((sampled_values - midpoints[:, None]) / width)
            increasing_curve = OUTLIER_PROBABILITY + (1 - 2 * OUTLIER_PROBABILITY) * logistic
            for probabilities in increasing_curve, 1 - increasing_curve:
                log_likelihoods.append(np.log(probabilities) @ high_counts + np.log1p(-probabilities) @ low_counts)
        density = np.exp(np.array(log_likelihoods) - np.max(log_likelihoods)).sum(axis=0)
        mass = density * np.diff(self._bin_edges)
        self._cdf = np.concatenate([[0], np.cumsum(mass)]) / mass.sum()

    def compute_quantiles(self, probabilities: ArrayLike) -> NDArray[np.float64]:
        return np.asarray(np.interp(np.asarray(probabilities), self._cdf, self._bin_edges))

    @property
    def estimate(self) -> Estimate:
        """The 95% interval and its centre. NaN if all runs ended in the same phase."""
        if not self.has_both_phases:
            return NO_ESTIMATE
        low, high = self.compute_quantiles([TAIL_PROBABILITY, 1 - TAIL_PROBABILITY]).tolist()
        return Estimate((low + high) / 2, low, high)
