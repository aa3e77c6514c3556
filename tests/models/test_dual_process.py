import mesa
import networkx as nx
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cooplab.agents import DualProcessPlayer
from cooplab.models import DualProcessModel
from cooplab.models.dual_process.kernels.random_arrays import draw_bits_and_uniforms, draw_uniforms
from cooplab.rules import dual_process as rules
from cooplab.rules.randomness import StreamId
from support.paths import TESTS


@pytest.mark.parametrize("engine", ["compiled", "agents"])
@pytest.mark.parametrize("strict", [False, True])
def test_one_round_matches_a_manual_calculation(engine, strict):
    """The leaves of a star are set according to the hub's draws, so that its payoffs are known."""
    leaf_count, seed = 60, 1
    model = DualProcessModel(network=nx.star_graph(leaf_count), mutation=0, strict=strict, engine=engine, rng=seed)
    is_repeated = draw_uniforms(seed, 1, StreamId.GAME_TYPE, leaf_count) < 0.5
    _, choice_draws = draw_bits_and_uniforms(seed, 1, StreamId.DELIBERATION, 2 * leaf_count)
    hub_deliberates, hub_cooperates = choice_draws[:, ::2] < 0.5
    # The hub's deliberate C meets C and earns 3. Its deliberate D meets D and earns 0.
    leaf_cooperates = hub_deliberates & hub_cooperates
    # Its intuitive D earns 4 in one-shot games and 0 in repeated games.
    intuitive_defections = np.flatnonzero(~hub_deliberates & ~hub_cooperates)
    one_shot_defections = intuitive_defections[~is_repeated[intuitive_defections]]
    leaf_cooperates[one_shot_defections] = True
    model.strategies[0], model.strategies[1:] = 0.5, 0
    model.strategies[1:, 0] = leaf_cooperates
    initial_strategies = model.strategies.copy()
    model.step()

    # Its intuitive C meets D, which costs 1 in one-shot games only.
    intuitive_c_payoff = -np.mean(~is_repeated[~hub_deliberates & hub_cooperates])
    intuitive_d_payoff = 4 * len(one_shot_defections) / len(intuitive_defections)
    assert intuitive_c_payoff < intuitive_d_payoff
    assert (3 + 0) / 2 - 0.5 - (intuitive_c_payoff + intuitive_d_payoff) / 2 > 0
    assert model.strategies[0].tolist() == pytest.approx([0.4, 0.6, 0.6, 0.6])
    assert (model.strategies[1:] == initial_strategies[1:]).all()
    assert model.cooperation == (hub_cooperates.sum() + leaf_cooperates.sum()) / (2 * leaf_count)
    assert model.deliberation == hub_deliberates.sum() / (2 * leaf_count)


def test_threshold_gain_matches_a_manual_calculation():
    intuitive_c, intuitive_d, deliberate_c, empty = (2, -2), (1, 4), (3, 9), (0, 0)
    assert rules.threshold_gain(0.25, intuitive_c, intuitive_d, deliberate_c, empty, False) == 3 - 0.25 - (-1 + 4) / 2
    assert rules.threshold_gain(0.25, intuitive_c, intuitive_d, deliberate_c, empty, True) == 0
    assert rules.threshold_gain(0.25, intuitive_c, intuitive_d, empty, empty, False) == 0
    assert rules.threshold_gain(0.1 + 0.2, (1, 0), empty, (10, 3), empty, False) == 0  # a tie within rounding error


@given(st.floats(0, 1), st.booleans())
def test_repeated_steps_reach_the_bounds_exactly(value, is_increasing):
    for _ in range(11):
        value = rules.nudge(value, 1 if is_increasing else -1, 0.1, False)
    assert value == is_increasing


@pytest.mark.slow
@pytest.mark.parametrize(
    ("reference_name", "run_count", "parameters"),
    [
        ("dual_process", 24, {}),
        ("dual_process_strict", 8, {"strict": True}),
        ("dual_process_imitation", 2, {"learning": "imitation"}),
    ],
)
def test_measures_match_the_reference_implementation(reference_name, run_count, parameters):
    reference = pd.read_csv(TESTS / "reference" / f"{reference_name}.csv")
    measure_names = [name.removesuffix("_se") for name in reference if name.endswith("_se")]
    z_scores = []
    for row_index, row in enumerate(reference.to_dict("records")):
        row_parameters = {name: row[name] for name in ("degree", "repeat_probability")}
        results = []
        for replicate in range(run_count):
            model = DualProcessModel(rng=row_index * run_count + replicate, **row_parameters, **parameters)
            model.run_model()
            results.append([model.measures()[name] for name in measure_names])
        # Under the null hypothesis, these runs have the same variance as those of the reference.
        standard_errors = np.array([row[f"{name}_se"] for name in measure_names]) * np.sqrt(1 + row["runs"] / run_count)
        differences = pd.DataFrame(results).mean() - [row[name] for name in measure_names]
        z_scores.append(differences / np.maximum(standard_errors, 1e-3))
    z_scores = pd.DataFrame(z_scores)
    assert (z_scores.mean().abs() < 4 / np.sqrt(len(reference))).all()
    assert (z_scores.abs().median() < 1.1).all()  # 0.67 for normal errors, with a standard error of 0.1
    assert (z_scores.abs() > 4).mean(axis=None) < 0.02  # run lengths and rare switches have heavy tails


def test_run_settles_after_100_rounds_with_at_most_one_change():
    model = DualProcessModel(players=30, rng=1)
    change_counts = []
    while model.running:
        previous_strategies = model.strategies.copy()
        model.advance(1)
        change_counts.append((model.strategies != previous_strategies).any(axis=1).sum())
    assert model.settled
    assert max(change_counts[-100:]) <= 1 < change_counts[-101]


def test_run_that_reaches_its_last_round_is_not_settled():
    model = DualProcessModel(rounds=50, rng=1)
    model.run_model()
    assert (model.round, model.settled, model.running) == (50, False, False)


def test_frequencies_are_weighted_by_mode_usage():
    model = DualProcessModel(network=nx.path_graph(3), rng=1)
    model.strategies[:] = [1, 0.9, 0.9, 0], [0, 1, 0, 0.5], [0.9, 0, 1, 1]
    assert model.p_intuitive == pytest.approx(1.9 / 3)
    assert (model.freq_intuitive, model.freq_one_shot, model.freq_repeated) == (0.5, 0.5, 0.5)


def test_agent_subclass_runs_on_a_network_grid():
    class NonLearner(DualProcessPlayer):
        def advance(self):
            pass

    model = DualProcessModel(network=nx.cycle_graph("abcde"), agent_class=NonLearner, rng=1)
    initial_strategies = model.strategies.copy()
    model.advance(10)
    assert isinstance(model.grid, mesa.space.NetworkGrid)
    assert {agent.pos for agent in model.grid.get_neighbors("a")} == {"b", "e"}
    assert (model.strategies == initial_strategies).all()


def test_assigned_strategies_propagate_to_the_engine():
    model = DualProcessModel(rng=1)
    model.strategies = np.ones((100, 4))
    model.step()
    assert model.cooperation == model.p_intuitive == 1
