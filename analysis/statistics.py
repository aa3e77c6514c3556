"""Estimates with 95% confidence intervals."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import stats
from scipy.special import betaincinv, stdtrit

from .crossing import NoisyCurve, locate_zero

MIN_PHASE_DISTANCE = 0.25
"""The minimum distance between the means of two phases. It is doubled if a group has fewer than three runs."""
MIN_PHASE_SEPARATION = 5
"""The minimum distance between two phases, in standard deviations.

Splitting a normal sample gives 2.7, and a uniform sample 3.5.
"""
MIN_JUMP_SHARE = 0.6
"""The fraction of the runs' range that a gap around the crossing level must span to indicate two phases."""


@dataclass(frozen=True)
class Estimate:
    value: float
    low: float
    high: float

    def __format__(self, spec: str) -> str:
        interval = "" if np.isnan(self.low) else f" [{self.low:{spec}}, {self.high:{spec}}]"
        return "none" if np.isnan(self.value) else f"{self.value:{spec}}{interval}"

    def to_text(self) -> str:
        """Format the estimate with enough decimals to show the interval's width to two significant digits."""
        width = self.high - self.low
        return format(self, f".{max(0, 1 - int(np.floor(np.log10(width))))}f" if 0 < width < np.inf else ".4g")


NO_ESTIMATE = Estimate(np.nan, np.nan, np.nan)


def estimate_mean(values: ArrayLike, is_share: bool = False, phase_levels: ArrayLike = ()) -> Estimate:
    """Return the mean of `values` with Student's t interval, which requires at least two values. NaNs are ignored.

    If runs can end at several `phase_levels`, a small sample may have missed one. The interval then also includes that
    of the sample with one more run at each of those levels.
    """
    sample = np.asarray(values, float)
    sample = sample[~np.isnan(sample)]
    if len(sample) < 2:
        return Estimate(float(sample[0]) if len(sample) else np.nan, np.nan, np.nan)
    bounds = np.array([_compute_t_interval(sample), _compute_t_interval(np.append(sample, phase_levels))])
    if is_share:
        bounds = bounds.clip(0, 1)
    return Estimate(float(sample.mean()), float(bounds.min()), float(bounds.max()))


def _compute_t_interval(sample: NDArray[np.float64]) -> tuple[float, float]:
    half_width = stdtrit(len(sample) - 1, 0.975) * sample.std(ddof=1) / np.sqrt(len(sample))
    return sample.mean() - half_width, sample.mean() + half_width


def estimate_share(outcomes: ArrayLike) -> Estimate:
    """Return the share of true `outcomes`, with its Clopper–Pearson interval. Wilson's coverage is as low as 84%."""
    sample = np.asarray(outcomes, bool)
    low, high = _compute_binomial_interval(sample.sum(), len(sample))
    return Estimate(float(sample.mean()), float(low), float(high))


def _compute_binomial_interval(
    success_counts: ArrayLike, trial_counts: ArrayLike
) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    successes = np.asarray(success_counts, float)
    failures = np.asarray(trial_counts, float) - successes
    low = np.where(successes > 0, betaincinv(successes, failures + 1, 0.025), 0)
    return low, np.where(failures > 0, betaincinv(successes + 1, failures, 0.975), 1)


def split_phases(values: ArrayLike) -> list[NDArray[np.float64]]:
    """Return the replicate shares `values` as one sorted group, or as [low, high] if they form two phases."""
    sample = np.sort(np.asarray(values, float))
    sample = sample[~np.isnan(sample)]
    run_count = len(sample)
    if run_count < 2 or sample[0] < 0 or sample[-1] > 1:
        return [sample]
    # Otsu's method: split where the variance between the two groups is largest.
    low_counts, low_sums = np.arange(1, run_count), np.cumsum(sample)[:-1]
    distances = (sample.sum() - low_sums) / (run_count - low_counts) - low_sums / low_counts
    split_index = int(np.argmax(low_counts * (run_count - low_counts) * distances**2))
    low, high = np.split(sample, [split_index + 1])
    pooled_deviation = np.sqrt((low.var() * len(low) + high.var() * len(high)) / run_count)
    min_distance = MIN_PHASE_DISTANCE * (2 if min(len(low), len(high)) < 3 else 1)
    is_bimodal = distances[split_index] >= max(min_distance, MIN_PHASE_SEPARATION * pooled_deviation)
    return [low, high] if is_bimodal else [sample]


def estimate_transition(x: ArrayLike, y: ArrayLike, level: float = 0.5) -> Estimate:
    """Return the x at which the mean of `y` first crosses `level`, from one (x, y) pair for each run.

    NaN if it never does.

    The interval covers the sampling error and the error of interpolation. It ends at the ends of the grid.
    """
    x, offsets = np.asarray(x, float), np.asarray(y, float) - level
    is_valid = ~np.isnan(offsets)
    grid = np.unique(x[is_valid])
    groups = [offsets[(x == value) & is_valid] for value in grid]
    means, run_counts = np.array([group.mean() for group in groups]), np.array([len(group) for group in groups], float)
    crossing_indices = np.flatnonzero((means[:-1] < 0) != (means[1:] < 0))
    if not len(crossing_indices):
        return NO_ESTIMATE
    index = int(crossing_indices[0])

    # A single run has no variance, and a few runs that all ended in one of two phases underestimate it. For those,
    # use the largest variance that is possible within the range of the nearby runs if their mean is at the level.
    nearby_offsets = np.concatenate(groups[max(0, index - 1) : index + 3])
    max_variance = -nearby_offsets.min() * nearby_offsets.max()
    gap = nearby_offsets[nearby_offsets >= 0].min() - nearby_offsets[nearby_offsets < 0].max()
    uses_max_variance = (run_counts < 2) | (gap >= MIN_JUMP_SHARE * np.ptp(nearby_offsets))
    sample_variances = [group.var(ddof=1) if len(group) > 1 else 0 for group in groups]
    variances = np.where(uses_max_variance, max_variance, sample_variances) / run_counts
    zero, low, high = locate_zero(
        NoisyCurve(grid, means, variances, np.where(uses_max_variance, np.inf, run_counts - 1)), index
    )
    return Estimate(zero, max(low, float(grid[0])), min(high, float(grid[-1])))


@dataclass(frozen=True)
class SurvivalCurve:
    """The Kaplan–Meier estimate of the probability that the event has not occurred by each of `times`."""

    times: NDArray[np.float64]
    probabilities: NDArray[np.float64]
    low: NDArray[np.float64]
    high: NDArray[np.float64]

    @property
    def median(self) -> Estimate:
        """The median event time with its interval. Each value is infinite if its curve never falls to 0.5."""

        def find_median_time(probabilities: NDArray[np.float64]) -> float:
            return float(np.min(self.times[probabilities <= 0.5 + 1e-12], initial=np.inf))

        return Estimate(*map(find_median_time, (self.probabilities, self.low, self.high)))


def estimate_survival(times: ArrayLike, is_observed: ArrayLike) -> SurvivalCurve:
    """Return the Kaplan–Meier curve of `times`. A run for which `is_observed` is false is right-censored."""
    times, is_observed = np.asarray(times, float), np.asarray(is_observed, bool)
    survival_function = stats.ecdf(stats.CensoredData.right_censored(times, ~is_observed)).sf
    event_times, probabilities = survival_function.quantiles, survival_function.probabilities
    # A binomial interval on the runs that are not yet censored. Greenwood's interval would have no width at 0 and 1.
    run_counts = np.array([np.count_nonzero(is_observed | (times >= time)) for time in event_times])
    low, high = _compute_binomial_interval(probabilities * run_counts, run_counts)
    return SurvivalCurve(event_times, probabilities, low, high)
