"""The time average of a measure, and statistics of its fluctuations."""

import math

import numpy as np
from numpy.typing import ArrayLike, NDArray
lazy from scipy import fft, special

AVERAGE_VERSION = 2
"""The version of these definitions. Version 1 also reported an error for a short, drifting or constant series."""
WINDOW_FACTOR = 5
"""Sokal's automatic window: autocorrelations at lags beyond this many correlation times are noise."""
MAX_BLOCK_COUNT = 100
MIN_INDEPENDENT_BLOCKS = 25
DRIFT_SIGNIFICANCE = 0.02
AGREEMENT_SIGNIFICANCE = 0.001


def compute_time_statistics(samples: ArrayLike, player_count: int) -> dict[str, float]:
    """Return the mean, standard error, variance, susceptibility and Binder cumulant of evenly spaced `samples`."""
    values = np.asarray(samples, float)
    variance, second_moment = float(values.var()), float(np.mean(values**2))
    return {
        "average": float(values.mean()),
        "error": estimate_standard_error(values),
        "variance": variance,
        "susceptibility": player_count * variance,
        "binder": 1 - float(np.mean(values**4)) / (3 * second_moment**2) if second_moment else np.nan,
    }


def estimate_standard_error(values: NDArray[np.float64]) -> float:
    """Return the standard error of the mean of `values`, scaled so that ±1.96 errors is a 95% interval.

    NaN if the series cannot support an estimate: it is constant, too short for its correlation time, or drifting.
    """
    if not np.ptp(values) > 0:
        return math.nan
    # Block means suppress fast noise, which would hide a weak but slow component from the autocorrelation.
    blocks = np.array([block.mean() for block in np.array_split(values, min(len(values), MAX_BLOCK_COUNT))])
    if not np.ptp(blocks) > 0:
        return math.nan
    correlation_time = estimate_correlation_time(blocks)
    independent_count = len(blocks) / correlation_time
    if independent_count < MIN_INDEPENDENT_BLOCKS:
        return math.nan

    # In a stationary series, the lowest cosine modes are independent estimates of the variance of the sum.
    mode_powers = fft.dct(blocks, norm="ortho")[1:] ** 2
    mode_count = max(4, int(independent_count / 10))
    reference_powers = mode_powers[1 : 2 * mode_count]
    drift_threshold = special.fdtri(1, len(reference_powers), 1 - DRIFT_SIGNIFICANCE)
    if mode_powers[0] > drift_threshold * reference_powers.mean():
        return math.nan
    long_run_variance = max(blocks.var() * correlation_time, mode_powers[:mode_count].mean())
    student_factor = special.stdtrit(mode_count, 0.975) / special.ndtri(0.975)
    return float(student_factor * np.sqrt(long_run_variance / len(blocks)))


def estimate_correlation_time(values: NDArray[np.float64]) -> float:
    """Return the integrated autocorrelation time of `values`, in samples: 1 + 2 × the sum of the autocorrelations."""
    spectrum = np.fft.rfft(values - values.mean(), 2 * len(values))
    autocovariances = np.fft.irfft(np.abs(spectrum) ** 2)[: len(values)]
    estimates_by_window = 2 * np.cumsum(autocovariances / autocovariances[0]) - 1
    sufficient_windows = np.flatnonzero(np.arange(len(values)) >= WINDOW_FACTOR * estimates_by_window)
    window_end = sufficient_windows[0] + 1 if len(sufficient_windows) else None
    return max(1.0, float(estimates_by_window[:window_end].max()))


def are_errors_consistent(averages: ArrayLike, errors: ArrayLike) -> bool:
    """Return whether the `errors` of independent replicates explain the scatter of `averages`, by a chi-squared test.

    If not, the runs differ by a component slower than their window, which no single series reveals.
    """
    averages, errors = np.asarray(averages, float), np.asarray(errors, float)
    averages, errors = averages[np.isfinite(averages)], errors[np.isfinite(errors)]
    if len(averages) < 2 or not errors.any():
        return True
    chi_squared = len(averages) * averages.var() / np.mean(errors**2)
    return bool(special.chdtrc(len(averages) - 1, chi_squared) >= AGREEMENT_SIGNIFICANCE)
