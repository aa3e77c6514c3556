import numpy as np
import pytest
from scipy.special import expit

from cooplab.analysis.thresholds import ThresholdPosterior
from cooplab.batch.definition.sweep_schema import SearchOptions
from cooplab.batch.execution.adaptive_sampling import select_next_values

PROBABILITIES = {
    "wide": lambda distance: expit(distance / 0.05),
    "skewed": lambda distance: max(0, 1 - np.exp(-distance / 0.08) / 2),
}
"""The probability of ending in the high phase, as a function of the distance from the transition."""


@pytest.mark.slow
@pytest.mark.parametrize("curve", PROBABILITIES)
def test_search_interval_covers_the_true_point_despite_sequential_stopping(curve):
    search = SearchOptions.from_mapping({"parameter": "x", "from": 0, "to": 1, "precision": 0.05, "most_runs": 48})
    rng, covered_count = np.random.default_rng(1), 0
    for point in rng.uniform(0.3, 0.7, 40):
        outcomes = []
        while values := select_next_values(search, outcomes):
            outcomes += [(value, rng.random() < PROBABILITIES[curve](value - point)) for value in values]
        estimate = ThresholdPosterior(*zip(*outcomes, strict=True), 0, 1, search.precision).estimate
        covered_count += estimate.low <= point <= estimate.high
    assert covered_count >= 36
