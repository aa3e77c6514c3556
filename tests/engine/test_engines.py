"""Tests that a run is deterministic across engines, step lengths, thread counts and checkpoints."""

import io

import networkx as nx
import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from cooplab.models import DualProcessModel, ImitationModel, PunishmentModel
from support.model_state import get_state, get_tables

probabilities = st.sampled_from([0.0, 1.0]) | st.floats(0, 1)
payoffs = st.floats(0, 3)
seeds = st.integers(0, 2**63 - 1)
sizes = st.sampled_from([3, 4, 5, 7, 9, 11, 16, 17])
graphs = st.builds(nx.gnm_random_graph, st.integers(3, 40), st.integers(1, 90), st.integers(0, 99))
rings = st.builds(
    lambda extra_players, radius: {"network": "ring", "players": 2 * radius + extra_players, "degree": 2 * radius},
    st.integers(1, 30),
    st.integers(1, 4),
)
networks = graphs.map(lambda graph: {"network": graph}) | rings
lattices = st.fixed_dictionaries({"size": sizes}, optional={"start": st.just("disc")})


def generate_configurations(model_class, spaces, **optional_parameters):
    """Return a Hypothesis strategy for (`model_class`, parameters) pairs on `spaces`."""
    return st.builds(
        lambda space, parameters: (model_class, space | parameters),
        spaces,
        st.fixed_dictionaries({}, optional=optional_parameters),
    )


punishment_configurations = generate_configurations(
    PunishmentModel, lattices | networks, temptation=payoffs, fine=payoffs, cost=payoffs,
    punish_probability=probabilities, learning_rate=probabilities, discount=probabilities, exploration=probabilities,
    reward=st.just("mean"), payoff_dd=st.floats(-2, 2),
)  # fmt: skip
dual_process_configurations = generate_configurations(
    DualProcessModel, networks, repeat_probability=probabilities, benefit=payoffs, cost=payoffs, mutation=probabilities,
    strict=st.booleans(), learning=st.just("imitation"), probability_step=probabilities, threshold_step=probabilities,
    rounds=st.just(20),
)  # fmt: skip
imitation_configurations = generate_configurations(
    ImitationModel, st.fixed_dictionaries({"size": sizes}), rule=st.just("best"), neighbours=st.just(8),
    self_play=st.booleans(), temptation=payoffs, noise=st.floats(0.001, 2),
)  # fmt: skip
parametrize_models = pytest.mark.parametrize(
    "configurations",
    [punishment_configurations, dual_process_configurations, imitation_configurations],
    ids=["punishment", "dual-process", "imitation"],
)


@parametrize_models
@given(data=st.data(), seed=seeds)
def test_engines_match_bit_for_bit(configurations, data, seed):
    model_class, parameters = data.draw(configurations)
    compiled_model = model_class(rng=seed, engine="compiled", **parameters)
    agents_model = model_class(rng=seed, engine="agents", **parameters)
    for round_count in 1, 30:
        compiled_model.advance(round_count)
        agents_model.advance(round_count)
        assert get_state(compiled_model) == get_state(agents_model)


@given(networks, probabilities, seeds)
@example({"players": 30, "degree": 4}, 0.4, 1)
def test_skipping_frozen_players_does_not_change_the_result(network, repeat_probability, seed):
    parameters = {"rng": seed, "repeat_probability": repeat_probability, "rounds": 400, **network}
    skipping_model, stepping_model = DualProcessModel(**parameters), DualProcessModel(**parameters)
    skipping_model.run_model()
    while stepping_model.running:
        stepping_model.advance(1)  # a call of one round plays every game
    assert get_state(skipping_model) == get_state(stepping_model)


@parametrize_models
@given(data=st.data(), seed=seeds, steps=st.lists(st.tuples(st.integers(0, 600), st.booleans()), max_size=4))
def test_step_lengths_and_checkpoints_do_not_change_the_result(configurations, data, seed, steps):
    model_class, parameters = data.draw(configurations)
    single_step_model, multi_step_model = (model_class(rng=seed, **parameters) for _ in range(2))
    single_step_model.advance(sum(round_count for round_count, _ in steps))
    for round_count, is_reloaded in steps:
        multi_step_model.advance(round_count)
        if is_reloaded:
            multi_step_model.save(file := io.BytesIO())
            multi_step_model = model_class.load(file)
    assert get_state(multi_step_model) == get_state(single_step_model)


@pytest.mark.slow
@pytest.mark.parametrize(("size", "thread_count"), [(3, 1), (33, 1), (251, 1), (451, 2)])
def test_torus_graph_matches_the_lattice(size, thread_count):
    """The two largest lattices are tiled, and the largest uses two threads."""
    torus = nx.convert_node_labels_to_integers(nx.grid_2d_graph(size, size, periodic=True), ordering="sorted")
    lattice_model = PunishmentModel(size=size, threads=thread_count, rng=5)
    graph_model = PunishmentModel(network=torus, rng=5)
    lattice_model.advance(75)
    graph_model.advance(75)
    assert get_tables(lattice_model) == get_tables(graph_model)
    assert lattice_model.cooperation_mean == graph_model.cooperation_mean


def test_long_tiled_call_matches_short_calls():
    """1,030 rounds require more than one list of tile steps."""
    single_call_model, multi_call_model = (PunishmentModel(size=160, rng=5) for _ in range(2))
    cooperator_counts = np.zeros(20, np.int64)
    single_call_model.population.play_rounds(1, 1030, cooperator_counts, 1)
    multi_call_model.advance(1010)
    for expected_count in cooperator_counts:
        multi_call_model.advance(1)
        assert multi_call_model.actions.sum() == expected_count
    assert get_tables(single_call_model) == get_tables(multi_call_model)
