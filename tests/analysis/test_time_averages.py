"""The standard error of a time average, tested by its coverage on synthetic series whose true mean is 0."""

import numpy as np
import pytest
from scipy.signal import lfilter

from cooplab.analysis.time_averages import are_errors_consistent, estimate_standard_error

SERIES_COUNT = 300


def generate_ar1(sample_count, independent_count):
    """Return stationary AR(1) series of length `sample_count` with unit variance."""
    generator = np.random.default_rng(0)
    correlation_time = sample_count / independent_count
    coefficient = (correlation_time - 1) / (correlation_time + 1)
    noise, initial_values = (
        generator.normal(size=(SERIES_COUNT, sample_count)),
        generator.normal(size=(SERIES_COUNT, 1)),
    )
    return lfilter([np.sqrt(1 - coefficient**2)], [1, -coefficient], noise, zi=coefficient * initial_values)[0]


def generate_noise(sample_count):
    return np.random.default_rng(1).normal(size=(SERIES_COUNT, sample_count))


def estimate_errors(all_series):
    return np.array(list(map(estimate_standard_error, all_series)))


LONG_SERIES = {
    "50 independent samples": lambda: generate_noise(50),
    "correlated": lambda: generate_ar1(200, 35),
    "densely sampled": lambda: generate_ar1(2000, 100),
    "skewed": lambda: np.exp(generate_ar1(200, 50)) - np.exp(0.5),
    "rare events": lambda: (np.random.default_rng(2).random((SERIES_COUNT, 200)) < 0.05) - 0.05,
    "weak slow component": lambda: 0.2 * generate_ar1(200, 7) + generate_noise(200),
}
UNUSABLE_SERIES = {
    "3 independent samples": lambda: generate_ar1(50, 3),
    "7 independent samples": lambda: generate_ar1(2000, 6.7),
    "random walk": lambda: generate_noise(200).cumsum(axis=1),
    "relaxation": lambda: 3 * np.exp(-np.linspace(0, 3, 50)) + generate_noise(50),
    "drift below the noise": lambda: np.linspace(0.5, 0, 2000) + generate_noise(2000),
    "constant": lambda: np.full((3, 50), 0.1),
}


@pytest.mark.parametrize("name", LONG_SERIES)
def test_interval_covers_the_true_mean(name):
    all_series = LONG_SERIES[name]()
    errors, averages = estimate_errors(all_series), all_series.mean(axis=1)
    is_reported = np.isfinite(errors)
    assert is_reported.mean() > 0.6
    assert np.mean(abs(averages[is_reported]) <= 1.96 * errors[is_reported]) >= 0.9
    assert np.median(errors[is_reported]) < 1.6 * averages.std()


@pytest.mark.parametrize("name", UNUSABLE_SERIES)
def test_standard_error_is_undefined_for_short_drifting_or_constant_series(name):
    assert np.isfinite(estimate_errors(UNUSABLE_SERIES[name]())).mean() < 0.05


def test_replicates_detect_a_constant_offset_per_run():
    all_series = generate_noise(50)
    errors, averages = estimate_errors(all_series).reshape(-1, 10), all_series.mean(axis=1).reshape(-1, 10)
    offsets = np.random.default_rng(3).normal(size=averages.shape)
    assert all(map(are_errors_consistent, averages, errors, strict=True))
    assert np.mean(list(map(are_errors_consistent, averages + offsets, errors, strict=True))) < 0.1
