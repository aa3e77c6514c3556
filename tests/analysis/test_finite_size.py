"""Pooled Binder cumulants, crossings and scaling fits, on synthetic data with known parameters."""

from itertools import product

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

from cooplab.analysis.finite_size import estimate_size_crossing
from cooplab.analysis.scaling import fit_scaling
from cooplab.analysis.summaries import summarise_runs
from cooplab.analysis.time_averages import compute_time_statistics
from cooplab.errors import CooplabError


def create_runs(sizes, x_values, replicate_count):
    return pd.DataFrame(product(sizes, x_values, range(replicate_count)), columns=["size", "x", "replicate"])


def summarise_binder(samples_by_run):
    table = pd.DataFrame(compute_time_statistics(samples, 1) for samples in samples_by_run).add_prefix("m_")
    return summarise_runs(table.assign(x=0), "x", "m_binder").iloc[0]


def test_binder_cumulant_pools_the_moments_of_extinct_runs():
    assert summarise_binder([[0.7] * 4, *[[0.0] * 4] * 5])["mean"] == pytest.approx(-1)
    samples = np.random.default_rng(1).random((4, 30)) * [[0], [0.2], [1], [1]]
    assert summarise_binder(samples)["mean"] == pytest.approx(1 - np.mean(samples**4) / 3 / np.mean(samples**2) ** 2)


@pytest.mark.parametrize("replicate_count", [2, 6])
def test_binder_interval_covers_that_of_a_uniform_distribution(replicate_count):
    rng = np.random.default_rng(1)
    summaries = [summarise_binder(rng.random((replicate_count, 200))) for _ in range(40)]
    assert np.mean([summary["low"] <= 1 - 9 / 15 <= summary["high"] for summary in summaries]) >= 0.9


@pytest.mark.parametrize("replicate_count", [2, 10])
def test_crossing_interval_covers_the_true_point(replicate_count):
    rng, table = np.random.default_rng(1), create_runs([1, 2, 4], np.linspace(0, 1, 11), replicate_count)
    covered_count = 0
    for point in rng.uniform(0.35, 0.65, 30):
        table["m"] = rng.normal(expit(4 * (table["x"] - point) * table["size"]), 0.015)
        estimate = estimate_size_crossing(table, "x", "m", "size")
        covered_count += estimate.low <= point <= estimate.high
    assert covered_count >= 27


def test_curves_that_coincide_or_converge_do_not_cross():
    rng, table = np.random.default_rng(1), create_runs([1, 2], np.linspace(0, 1, 11), 5)
    estimates = [
        estimate_size_crossing(table.assign(m=rng.normal(means, 0.02)), "x", "m", "size")
        for means in [table["x"], expit(8 * table["x"] - table["size"])] * 20
    ]
    assert np.isnan([estimate.value for estimate in estimates]).mean() >= 0.95


def fit_power_law(rng, critical_point, replicate_count):
    """Return the scaling fit of synthetic data around `critical_point`, with beta = 0.6 and nu = 4/3."""
    table = create_runs([8, 16, 32, 64], np.linspace(0.3, 0.7, 9), replicate_count)
    scaled_x = (critical_point - table["x"]) * table["size"] ** 0.75
    means = table["size"] ** -0.45 * np.logaddexp(0, 2 * scaled_x) ** 0.6
    return fit_scaling(table.assign(m=rng.normal(means, 0.04 * means)), "x", "m", "size")


def test_scaling_fit_recovers_the_exponents():
    fit = fit_power_law(np.random.default_rng(1), 0.48, 50)
    values = fit.critical_point.value, fit.nu.value, fit.beta.value, fit.amplitude_exponent.value
    assert values == pytest.approx((0.48, 4 / 3, 0.6, 0.45), rel=0.07)  # 3 standard deviations of beta
    assert fit.beta.high - fit.beta.low < 0.1


@pytest.mark.slow
@pytest.mark.parametrize("replicate_count", [2, 5])
def test_scaling_intervals_cover_the_true_values(replicate_count):
    rng, outcomes = np.random.default_rng(1), []
    for point in rng.uniform(0.45, 0.55, 40):
        fit = fit_power_law(rng, point, replicate_count)
        pairs = (fit.critical_point, point), (fit.nu, 4 / 3), (fit.beta, 0.6)
        outcomes.append([estimate.low <= expected <= estimate.high for estimate, expected in pairs])
    assert np.mean(outcomes, axis=0).min() >= 0.9


def test_scaling_fit_rejects_too_few_sizes_and_curves_without_a_critical_point():
    rng, table = np.random.default_rng(1), create_runs([8, 16, 32], np.linspace(0, 1, 7), 3)
    table["m"] = rng.normal(table["x"], 0.001)
    with pytest.raises(CooplabError, match=r"requires 3 values of size.*got 2"):
        fit_scaling(table[table["size"] > 8], "x", "m", "size")
    with pytest.raises(CooplabError, match="do not collapse"):
        fit_scaling(table.assign(m=table["m"] + 0.5), "x", "m", "size")
    with pytest.raises(CooplabError, match=r"do not (collapse|determine ν)"):
        fit_scaling(table, "x", "m", "size")
