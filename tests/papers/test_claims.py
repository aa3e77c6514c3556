"""Tests that each claim passes on synthetic data that matches the paper, and fails on contradicting data."""

from itertools import product
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

from cooplab.papers import dual_claims as dual
from cooplab.papers import punishment_claims as punishment
from cooplab.papers.claims import CLAIMS, Verdict

STEPS = np.linspace(0, 1, 21).round(2)
ROUNDS = [0, 1000, 10**6, 10**7]


def create_results(axes, **measures):
    """Return a table with one row per combination of `axes`. Each measure is a constant or a function of the table."""
    table = pd.DataFrame(product(*axes.values()), columns=list(axes)).assign(size=100, rounds=10**7, **measures)
    return [SimpleNamespace(table=table.assign(seed=range(len(table))), series=table.assign(seed=0))]


def create_cooperation_results(axes, level):
    return create_results(axes, cooperation_mean=level)


def create_series_results(level=(0.5, 0.1, 0.9, 0.9), **columns):
    (run,) = create_results({"round": ROUNDS}, cooperation_mean=level, **columns)
    return [SimpleNamespace(table=run.series.tail(1), series=run.series)]


def create_state_columns(name, rows):
    return {f"{name}_{state}": column for state, column in enumerate(np.transpose(rows))}


def create_strategy_results(**measures):
    axes = {"network": ["ring"], "degree": [2, 4, 8], "repeat_probability": STEPS, "replicate": [0, 1]}
    return create_results(axes, **{"p_intuitive": 0.1, "threshold": 0.3} | measures)


def create_sigmoid_results(get_critical_point):
    return create_strategy_results(
        p_intuitive=lambda table: expit((table.repeat_probability - get_critical_point(table.degree)) / 0.05)
    )


def create_peak_results(get_peak):
    return create_strategy_results(
        threshold=lambda table: 0.6 - (table.repeat_probability - get_peak(table.degree)) ** 2
    )


FINES, COSTS = {"fine": STEPS, "cost": [0.1, 0.4]}, {"cost": STEPS, "fine": [0.2, 0.6, 0.7, 0.8, 1.0]}
TEMPTATIONS = {"temptation": STEPS, "fine": [1.0], "cost": [0.1, 0.3]}
TWO_REPLICATES = {"replicate": [0, 1]}

# For each claim, a function that creates results for which the claim holds or fails.
CASES = {
    punishment.check_baseline_level: lambda holds: create_cooperation_results(TWO_REPLICATES, 0.46 if holds else 0.2),
    punishment.check_transition_types_in_fine: lambda holds: create_cooperation_results(
        FINES, lambda table: np.where((table.cost < 0.2) == holds, table.fine, table.fine > 0.6)
    ),
    punishment.check_weak_fine_is_harmful: lambda holds: (
        create_cooperation_results(FINES, 0.0 if holds else 0.6) + create_cooperation_results(TWO_REPLICATES, 0.47)
    ),
    punishment.check_fine_threshold: lambda holds: create_results(
        {"fine": [0.61, 0.62, 0.63, 0.64]}, cooperation_mean=0.3, grows=lambda table: (table.fine > 0.625) == holds
    ),
    punishment.check_decrease_with_cost: lambda holds: create_cooperation_results(
        COSTS, lambda table: 1 - table.cost if holds else table.cost
    ),
    punishment.check_transition_types_in_cost: lambda holds: create_cooperation_results(
        COSTS, lambda table: np.where((table.fine < 0.5) == holds, 1 - table.cost, table.cost < 0.5)
    ),
    punishment.check_hysteresis: lambda holds: create_cooperation_results(
        {"cost": STEPS, "direction": ["up", "down"]},
        lambda table: 1.0 * (table.cost < np.where((table.direction == "down") & holds, 0.2, 0.6)),
    ),
    punishment.check_gradual_growth: lambda holds: create_series_results((0.5, 0.5 if holds else 0.1, 0.9, 0.9)),
    punishment.check_bistability: lambda holds: create_results(
        TWO_REPLICATES, grows=[True, not holds], cooperation_mean=[0.5, 0.0 if holds else 0.5]
    ),
    punishment.check_dominant_states: lambda holds: create_series_results(
        **create_state_columns("state_density", np.eye(6)[[2, 0, 5, 5] if holds else [2, 2, 2, 2]])
    ),
    punishment.check_delta_q_signs: lambda holds: create_series_results(
        **create_state_columns("delta_q", np.array([[-1] * 6] * 3 + [[-1, -1, 1, 1, 1, 1]]) * (1 if holds else -1))
    ),
    punishment.check_disc_expansion: lambda holds: create_series_results(
        (0.2, 0.3, 0.5, 0.9) if holds else (0.2, 0.1, 0.0, 0.0)
    ),
    punishment.check_collapse_with_temptation: lambda holds: (
        2
        * create_cooperation_results(
            TEMPTATIONS, lambda table: 1.0 * (table.temptation < 0.5) if holds else 1 - table.temptation
        )
    ),
    punishment.check_collapse_shifts_with_cost: lambda holds: create_cooperation_results(
        TEMPTATIONS, lambda table: 1.0 * (table.temptation < (0.5 - table.cost if holds else 0.5 + table.cost))
    ),
    punishment.check_increase_with_punish_probability: lambda holds: create_cooperation_results(
        {"cost": [0.3], "punish_probability": STEPS, "round": ROUNDS},
        lambda table: table.punish_probability if holds else np.where(table.punish_probability, 0.1, 0.9),
    ),
    dual.check_s_curve: lambda holds: create_strategy_results(
        p_intuitive=lambda table: table.repeat_probability if holds else 1 - table.repeat_probability
    ),
    dual.check_low_level: lambda holds: create_strategy_results(p_intuitive=0.1 if holds else 0.3),
    dual.check_critical_point_at_degree_2: lambda holds: create_sigmoid_results(lambda degree: 0.6 if holds else 0.3),
    dual.check_critical_point_decreases: lambda holds: create_sigmoid_results(
        lambda degree: 0.5 + (-0.04 if holds else 0.04) * degree
    ),
    dual.check_repeated_cooperation: lambda holds: create_strategy_results(
        p_repeated=lambda table: 0.5 + 0.4 * holds * table.repeat_probability
    ),
    dual.check_threshold_peak: lambda holds: create_peak_results(lambda degree: 0.5 if holds else 1),
    dual.check_threshold_curves_agree: lambda holds: create_strategy_results(
        threshold=lambda table: 0.3 if holds else table.degree / 10
    ),
    dual.check_peak_shift: lambda holds: create_peak_results(lambda degree: 0.5 + (-0.02 if holds else 0.02) * degree),
    dual.check_networks_agree: lambda holds: (
        create_strategy_results() + create_strategy_results(threshold=0.3 if holds else 0.6)
    ),
    dual.check_learners_deliberate_more: lambda holds: (
        create_strategy_results() + create_strategy_results(threshold=0.2 if holds else 0.4)
    ),
    dual.check_threshold_ratio: lambda holds: (
        create_strategy_results() + create_strategy_results(threshold=0.15 if holds else 0.3)
    ),
    dual.check_imitation_critical_point_increases: lambda holds: create_sigmoid_results(
        lambda degree: 0.5 + (0.04 if holds else -0.04) * degree
    ),
}


@pytest.mark.parametrize("claim", CLAIMS, ids=lambda claim: claim.check.__name__)
def test_verdict_matches_the_synthetic_data(claim):
    assert claim.evaluate(*CASES[claim.check](True))[1] == Verdict.HOLDS
    assert claim.evaluate(*CASES[claim.check](False))[1] == Verdict.FAILS
