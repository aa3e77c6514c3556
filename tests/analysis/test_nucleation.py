import numpy as np
import pytest

from cooplab.analysis.nucleation import find_nucleation_round, has_grown

ROUNDS = [1000, 10**4, 10**5, 10**6]


@pytest.mark.parametrize(
    ("levels", "expected_nucleation", "expected_growth"),
    [
        ([0.5, 0.1, 0.15, 0.3], (10**6, True), True),
        ([0.5, 0.29, 0.44, 0.44], (10**5, True), True),
        ([0.5, 0.1, 0.3, 0.01], (10**6, False), False),
        ([0.5, 0.47, 0.7, 0.98], (10**6, False), True),
        ([0.0, 0.005, 0.3, 0.9], (10**5, True), True),
        ([0.5, 0.3, 0.1, 0.006], (10**6, False), False),
        ([0.5, 0.004, 0.004, 0.008], (10**6, False), False),
        ([0.5, 0.1, 0.04, 0.08], (10**6, False), True),
    ],
)
def test_nucleation_and_growth_are_classified(levels, expected_nucleation, expected_growth):
    assert find_nucleation_round(ROUNDS, levels) == expected_nucleation
    assert has_grown(ROUNDS, levels) == expected_growth


@pytest.mark.parametrize(("final_level", "is_expected"), [(0.02, False), (0.22, False), (0.6, True)])
def test_painted_nucleus_is_classified_as_nucleation_only_if_it_grows(final_level, is_expected):
    rounds = np.arange(0, 50_001, 100)
    levels = np.interp(rounds, [0, 2000, 10_000, 10_500, 50_000], [0.5, 0.01, 0.01, 0.25, final_level])
    nucleation_round, has_nucleated = find_nucleation_round(rounds, levels, paint_rounds=[10_000])
    assert has_nucleated == has_grown(rounds, levels, paint_rounds=[10_000]) == is_expected
    assert nucleation_round > 20_000


def test_jump_that_only_shrinks_is_not_nucleation():
    rounds = np.arange(0, 50_001, 100)
    levels = np.interp(rounds, [0, 2000, 10_000, 10_500, 50_000], [0.5, 0.01, 0.01, 0.25, 0.05])
    assert find_nucleation_round(rounds, levels) == (50_000, False)
