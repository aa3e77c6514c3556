import tracemalloc

import networkx as nx
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cooplab.errors import CooplabError
from cooplab.models import DualProcessModel, PunishmentModel
from cooplab.networks.generators import draw_random_edges
from cooplab.networks.options import GENERATORS
from support.network_writers import create_edge_set

both_models = pytest.mark.parametrize("model_class", [PunishmentModel, DualProcessModel])


@pytest.mark.parametrize("network", GENERATORS)
def test_generated_networks_match_the_mean_degree_and_are_seed_deterministic(network):
    graph, repeated, reseeded = (
        DualProcessModel(network=network, players=60, degree=6, rng=seed).graph for seed in (1, 1, 2)
    )
    assert (len(graph), graph.number_of_edges()) == (60, 180)
    assert create_edge_set(graph.edges) == create_edge_set(repeated.edges)
    assert (create_edge_set(graph.edges) == create_edge_set(reseeded.edges)) == (network == "ring")


@given(node_count=st.integers(2, 70), edge_count=st.integers(1, 400), seed=st.integers(0, 2**63 - 1))
def test_random_edges_match_networkx(node_count, edge_count, seed):
    expected = nx.gnm_random_graph(node_count, edge_count, seed=seed).edges
    assert create_edge_set(draw_random_edges(node_count, edge_count, seed).tolist()) == create_edge_set(expected)


@both_models
@pytest.mark.parametrize(
    "graph",
    [nx.star_graph(30), nx.disjoint_union(nx.cycle_graph(5), nx.path_graph(4)), nx.Graph({"a": "b", "alone": ""})],
    ids=["star", "disconnected", "isolated"],
)
def test_irregular_graphs_run_and_preserve_their_names(model_class, graph):
    model = model_class(network=graph, rounds=300, rng=1)
    model.run_model()
    table = model.player_table()
    assert dict(zip(table["node"], table["degree"], strict=True)) == dict(graph.degree)
    assert 0 <= model.cooperation <= 1
    assert not model.running


def test_q_learner_has_degree_plus_two_states_and_zero_reward_if_isolated():
    graph = nx.star_graph(7)
    graph.add_node("alone")
    model = PunishmentModel(network=graph, reward="mean", rng=1)
    model.advance(5)
    assert [len(agent.q_table) for agent in model.agents] == [9, *[3] * 7, 2]
    assert model.inspect(8)["reward"] == 0


def test_memory_scales_with_edge_count_not_max_degree():
    star = DualProcessModel(network=nx.star_graph(20_000)).space
    PunishmentModel(network=star).advance(1)  # exclude compilation from the measurement
    tracemalloc.start()
    PunishmentModel(network=star).advance(1)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 20_000 * 500


def test_notes_list_the_dropped_elements():
    graph = nx.MultiDiGraph([(1, 2), (2, 1), (2, 2), (2, 3, {"weight": 5})])
    model = DualProcessModel(network=graph)
    assert model.edges == 2
    assert model.parameters.get_notes() == [
        "networkx graph: dropped direction, weights, 1 duplicate or reversed edge, 1 self-loop"
    ]


@both_models
@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"network": "ring", "degree": 3}, "must be even"),
        ({"network": "ring", "players": 10, "degree": 10}, "less than players"),
        ({"network": nx.empty_graph(5)}, "is empty"),
        ({"network": nx.Graph()}, "is empty"),
        ({"network": "rign"}, "did you mean 'ring'"),
        ({"network": "missing.csv"}, "No such file"),
        ({"network": "ring", "players": 10**6, "degree": 100}, "over the limit"),
    ],
)
def test_invalid_networks_are_rejected(model_class, parameters, message):
    with pytest.raises(CooplabError, match=message):
        model_class(**parameters)
