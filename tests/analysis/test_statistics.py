import numpy as np
import pytest
from scipy.special import expit
from scipy.stats import binom

from cooplab.analysis.boundaries import MIXED, UNKNOWN, classify_phase, infer_phases
from cooplab.analysis.statistics import (
    estimate_mean,
    estimate_share,
    estimate_survival,
    estimate_transition,
    split_phases,
)


def test_survival_estimate_accounts_for_censored_runs():
    curve = estimate_survival([1, 2, 3, 4, 4], [True, False, True, False, False])
    assert curve.probabilities.tolist() == pytest.approx([4 / 5, 4 / 5, 4 / 5 * 2 / 3, 4 / 5 * 2 / 3])
    assert curve.median.value == np.inf
    times = np.random.default_rng(1).exponential(10, 2000)
    median = estimate_survival(np.minimum(times, 8), times < 8).median
    assert median.low < 10 * np.log(2) < median.high


def test_intervals_match_textbook_values():
    assert f"{estimate_mean([1, 2, 3]):.3f}" == "2.000 [-0.484, 4.484]"  # t = 4.303
    assert f"{estimate_share([True] * 8 + [False] * 2):.3f}" == "0.800 [0.444, 0.975]"


def test_share_interval_is_bounded_by_0_and_1():
    assert f"{estimate_mean([0.0, 0.3], is_share=True):g}" == "0.15 [0, 1]"


@pytest.mark.parametrize("run_count", [2, 3, 5, 20])
def test_share_interval_covers_every_probability(run_count):
    estimates = [estimate_share(np.arange(run_count) < count) for count in range(run_count + 1)]
    for probability in np.linspace(0, 1, 101):
        is_covered = [estimate.low <= probability <= estimate.high for estimate in estimates]
        assert binom.pmf(range(run_count + 1), run_count, probability) @ is_covered >= 0.95


@pytest.mark.parametrize("run_count", [2, 3, 5, 20])
def test_mean_interval_covers_a_mixture_of_two_phases(run_count):
    samples = [np.where(np.arange(run_count) < count, 0.9, 0.1) for count in range(run_count + 1)]
    estimates = [estimate_mean(sample, True, phase_levels=(0.1, 0.9)) for sample in samples]
    for probability in np.linspace(0, 1, 101):
        is_covered = [estimate.low <= 0.1 + 0.8 * probability <= estimate.high for estimate in estimates]
        assert binom.pmf(range(run_count + 1), run_count, probability) @ is_covered >= 0.9


CURVES = {
    "steep": lambda distance, rng: rng.normal(expit(distance / 0.04), 0.01),
    "straight": lambda distance, rng: rng.normal(0.5 + 0.8 * distance, 0.03),
    "skewed": lambda distance, rng: rng.normal(0.5 ** np.exp(-distance / 0.06), 0.01),
    "square-root": lambda distance, rng: rng.normal(np.sqrt(np.clip(5 * distance + 0.25, 0, 1)), 0.01),
    "two-phase": lambda distance, rng: rng.normal(0.1 + 0.8 * rng.binomial(1, expit(distance / 0.1)), 0.03),
}
"""Samplers of a run's result, as functions of the distance from the point where the mean is 0.5."""


@pytest.mark.parametrize("replicate_count", [2, 3, 20])
@pytest.mark.parametrize("curve", CURVES)
def test_transition_interval_covers_the_true_point(curve, replicate_count):
    rng, x = np.random.default_rng(1), np.repeat(np.linspace(0, 1, 11), replicate_count)
    true_points = rng.uniform(0.35, 0.65, 50)
    estimates = [estimate_transition(x, CURVES[curve](x - point, rng)) for point in true_points]
    lows, highs = np.transpose([(estimate.low, estimate.high) for estimate in estimates])
    assert np.mean((lows <= true_points) & (true_points <= highs)) >= 0.9
    if replicate_count == 20 and curve != "two-phase":
        assert np.median(highs - lows) < 0.1  # the grid step


def test_jump_is_bracketed_and_flat_curve_has_no_transition():
    assert f"{estimate_transition(np.repeat([0, 1, 2, 3], 9), np.repeat([1, 1, 0, 0], 9)):g}" == "1.5 [1, 2]"
    assert f"{estimate_transition([1, 2], [0.1, 0.2]):g}" == "none"


def test_undefined_measure_has_no_phase():
    assert [classify_phase(values, [0.5]) for values in ([np.nan], [np.nan, 0.9], [0.9])] == [UNKNOWN, MIXED, 1]
    phases, required_cells = infer_phases((3, 3), dict.fromkeys([(0, 0), (0, 2), (2, 0), (2, 2)], UNKNOWN), 2)
    assert (phases == UNKNOWN).all()
    assert not required_cells


def test_unimodal_sample_is_not_split():
    rng = np.random.default_rng(1)
    for sample in rng.random(200), rng.normal(0.5, 0.1, 200), [0.56, 0.79, 0.86]:
        assert len(split_phases(sample)) == 1


@pytest.mark.parametrize("run_count", [2, 10])
def test_survival_band_covers_the_true_probability(run_count):
    covered_count = 0
    for times in np.random.default_rng(1).exponential(1, (50, run_count)):
        curve = estimate_survival(np.minimum(times, 1), times < 1)
        covered_count += curve.low[-1] <= np.exp(-1) <= curve.high[-1]
    assert covered_count >= 45
