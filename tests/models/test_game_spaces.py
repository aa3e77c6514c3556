"""Tests of `GameModel` with movement, rewiring, groups and model variables."""

import copy
import io
import math

import mesa
import networkx as nx
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cooplab.agents import GamePlayer
from cooplab.errors import CooplabError, RuleFault
from cooplab.models import GameModel, PunishmentModel
from support.model_state import get_state

IMPORTS = "from cooplab.rules import *\n"
KEEPS_ACTION = "def action(previous_action): return previous_action\n"
SMALL_GAMES = {
    "migration": {"size": 7, "mobility": 0.5},
    "partner-choice": {"players": 30, "degree": 4, "switch_probability": 0.8},
    "hypergraph": {"players": 30},
    "commons": {"players": 30},
    "ultimatum": {"size": 5},
}
schedules, engines = st.sampled_from(["synchronous", "random"]), st.sampled_from(["compiled", "agents"])


@pytest.fixture
def create_model(working_directory):
    def write_and_create(source, **parameters):
        (working_directory / "game.py").write_text(IMPORTS + source)
        return GameModel(game="game.py", rng=1, **parameters)

    return write_and_create


def create_small_model(game, **parameters):
    return GameModel(game=game, **{"rng": 1} | SMALL_GAMES[game] | parameters)


@settings(max_examples=8)
@given(seed=st.integers(0, 99), schedule=schedules, engine=engines)
def test_grid_is_updated_after_moves(seed, schedule, engine):
    model = create_small_model("migration", rng=seed, schedule=schedule, engine=engine)
    agents, grid = list(model.seats), model.grid
    initial_positions = [agent.pos for agent in agents]
    assert isinstance(grid, mesa.space.MultiGrid)
    for round_count in 1, 3:
        model.advance(round_count)
        assert [agent.pos for agent in agents] == list(model.player_table()[["row", "column"]].itertuples(index=False))
        assert len(grid.empties) == 7**2 - round(0.7 * 7**2)
        for agent in agents:
            assert grid.get_cell_list_contents([agent.pos]) == [agent]
            assert set(agent.neighbours) == set(grid.get_neighbors(agent.pos, moore=False))
    assert [agent.pos for agent in agents] != initial_positions


@settings(max_examples=8)
@given(seed=st.integers(0, 99), schedule=schedules, engine=engines)
def test_graph_is_updated_after_rewiring(seed, schedule, engine):
    model = create_small_model("partner-choice", rng=seed, schedule=schedule, engine=engine)
    graph, grid, initial_graph = model.graph, model.grid, model.graph.copy()
    assert isinstance(grid, mesa.space.NetworkGrid)
    for round_count in 1, 3:
        model.advance(round_count)
        assert (graph.number_of_edges(), nx.number_of_selfloops(graph)) == (initial_graph.number_of_edges(), 0)
        assert set(map(frozenset, graph.edges)) == set(map(frozenset, model.member_table()[["player", "other"]].values))
        for agent in model.seats:
            assert set(agent.neighbours) == set(grid.get_neighbors(agent.pos))
    assert not nx.utils.edges_equal(graph.edges, initial_graph.edges)


@pytest.mark.parametrize("engine", ["compiled", "agents"])
def test_measures_describe_the_links_that_were_played(create_model, engine):
    model = create_model(
        'actions = ()\ncooperative = "helps"\nmeasure_by = "is_old"\n'
        "def start_is_old(index) -> bool: return index < 20\n"
        "@per_end\ndef helps(luck, is_old) -> bool: return luck < is_old\n"
        "@per_end\n@rewires\ndef drop(luck): return Rewire.RANDOM if luck < 1 else Rewire.KEEP\n",
        network="ring",
        players=100,
        engine=engine,
    )
    model.advance(3)
    measures = model.measures()
    assert (measures["cooperation_is_old_true"], measures["cooperation_is_old_false"], measures["share_drop"]) == (
        1,
        0,
        1,
    )
    assert not nx.utils.edges_equal(model.graph.edges, nx.cycle_graph(100).edges)


def test_agent_has_a_writable_table_for_each_of_its_links(create_model):
    model = create_model(
        'actions = ()\n@per_end\n@choice("a", "b")\ndef offer(offer_row): return greedy(offer_row, 0)\n'
        "def offer_state(): return 0\ndef update_offer(offer_entry): return offer_entry\n",
        network=nx.star_graph(3),
    )
    for table, entries in zip(model.seats[0].offer_table, [(0, 1), (1, 0), (0, 1)], strict=True):
        table[0] = entries
    model.advance(1)
    assert model.seats[0].offer == (1, 0, 1)


def test_hub_degree_is_unbounded(create_model):
    """Every player rewires until it links to player 0, so the adjacency-list pool is compacted repeatedly."""
    model = create_model(
        KEEPS_ACTION + "@per_end\n@rewires\ndef drop(index, other_index):\n"
        "    return Rewire.RANDOM if other_index != 0 and index != 0 else Rewire.KEEP\n",
        network=nx.cycle_graph(600),
    )
    model.advance(3000)
    assert model.graph.degree[0] > 600 / 2
    assert model.graph.number_of_edges() == 600


@pytest.mark.parametrize("schedule", ["synchronous", "random"])
@pytest.mark.parametrize("game", SMALL_GAMES)
def test_checkpoint_and_copy_continue_the_run(game, schedule):
    model = create_small_model(game, schedule=schedule)
    model.advance(6)
    model.save(file := io.BytesIO())
    models = model, GameModel.load(file), copy.deepcopy(model)
    for run in models:
        run.advance(6)
    for run in models[1:]:
        assert get_state(run) == get_state(model)
        assert [agent.pos for agent in run.seats] == [agent.pos for agent in model.seats]
        assert run.neighbours_of(0) == model.neighbours_of(0)
        assert run.series().equals(model.series())


@pytest.mark.parametrize(("game", "array_name"), [("migration", "positions"), ("partner-choice", "endpoints")])
@pytest.mark.parametrize("value", [0, 10**6])
def test_checkpoint_with_an_inconsistent_space_is_rejected(game, array_name, value):
    create_small_model(game).save(file := io.BytesIO())
    arrays = dict(np.load(io.BytesIO(file.getvalue())))
    arrays[array_name][:] = value
    np.savez(damaged_file := io.BytesIO(), **arrays)
    with pytest.raises(CooplabError, match=r"out of range|share a cell|loop or a duplicate"):
        GameModel.load(damaged_file)


def test_checkpoint_contains_the_groups_of_a_file(working_directory):
    (path := working_directory / "teams.csv").write_text("Ada,Ben,Cy\nBen,Dee,Eve,Fay\n")
    model = GameModel(game="hypergraph", groups=path, rng=1)
    model.save(file := io.BytesIO())
    path.unlink()
    loaded_model = GameModel.load(file)
    for run in model, loaded_model:
        run.advance(5)
    assert loaded_model.member_table().equals(model.member_table())
    assert model.member_table()["player"].tolist() == ["Ada", "Ben", "Cy", "Ben", "Dee", "Eve", "Fay"]


def test_partner_of_a_group_variable_is_a_group_containing_the_player(create_model):
    source = (
        "@per_group\ndef label(index) -> int: return index + 1\ndef met(partner_label) -> int: return partner_label\n"
    )
    model = create_model(KEEPS_ACTION + source, groups=[range(9), [0, 9]], players=11)
    labels = []
    for _ in range(30):
        model.advance(1)
        labels.append(model.variable("met"))
    assert [set(column) for column in np.transpose(labels)] == [{1, 2}, *[{1}] * 8, {2}, {0}]


@pytest.mark.parametrize("engine", ["compiled", "agents"])
def test_tuples_can_be_repeated_and_concatenated(create_model, engine):
    source = "def start_memory(): return (1.0,) * 3\n"
    source += "def memory(previous_memory, round) -> array(3): return (round,) + previous_memory[:2]\n"
    (model := create_model(KEEPS_ACTION + source, size=3, engine=engine)).advance(2)
    assert model.seats[0].memory == (2, 1, 1)


def test_model_variable_can_be_set_and_is_saved():
    model, unchanged_model = create_small_model("commons"), create_small_model("commons")
    model.resource = 0.9
    model.save(file := io.BytesIO())
    loaded_model = GameModel.load(file)
    for run in model, loaded_model, unchanged_model:
        run.advance(1)
    assert loaded_model.resource == model.resource > 0.8 > unchanged_model.resource
    with pytest.raises(CooplabError, match="resource"):
        model.resource = math.nan


def test_measures_by_type_equal_those_of_the_player_table(create_model):
    model = create_model(
        'actions = "C", "D", "P"\ncooperative = "C", "P"\nmeasure_by = "kind"\n'
        '@choice("rich", "poor", "absent")\ndef start_kind(luck): return int(luck < 0.3)\n'
        "def action(luck): return int(3 * luck)\ndef payoff(cooperates, kind, luck): return cooperates + kind + luck\n",
        size=10,
    )
    model.advance(3)
    table, measures = model.player_table(), model.measures()
    assert model.cooperation == (table["action"] != "D").mean()
    for kind, players in table.groupby("kind"):
        assert measures[f"cooperation_kind_{kind}"] == (players["action"] != "D").mean()
        assert measures[f"mean_payoff_kind_{kind}"] == pytest.approx(players["payoff"].mean())
        assert measures[f"share_p_kind_{kind}"] == (players["action"] == "P").mean()
    assert math.isnan(measures["cooperation_kind_absent"])
    assert set(measures) <= set(model.series())


def test_agent_subclass_can_choose_the_moves():
    class NorthboundPlayer(GamePlayer):
        def find_move(self):
            return "north"

    model = GameModel(game="migration", size=5, density=0.04, agent_class=NorthboundPlayer, rng=1)
    (agent,) = model.seats
    row, column = agent.pos
    model.advance(2)
    assert agent.pos == ((row - 2) % 5, column)


def test_well_mixed_population_allocates_no_edge_list():
    model = GameModel(game="commons", players=10**6, rng=1)
    model.advance(1)
    assert model.edges == 10**6 * (10**6 - 1) // 2
    assert model.cooperation == pytest.approx(0.5, abs=0.005)


@pytest.mark.parametrize("schedule", ["synchronous", "random"])
@pytest.mark.parametrize("engine", ["compiled", "agents"])
def test_rewiring_without_a_candidate_raises_a_fault(create_model, schedule, engine):
    source = KEEPS_ACTION + "@rewires\ndef drop(): return Rewire.RANDOM\n"
    model = create_model(source, network=nx.complete_graph(5), schedule=schedule, engine=engine)
    with pytest.raises(RuleFault, match=r"drop\(\).*every other player is a neighbour already.*in round 1"):
        model.advance(2)


@pytest.mark.parametrize(
    ("game", "parameters", "message"),
    [
        *[("migration", {"density": density}, "density") for density in (0, -0.5, 1.01, math.nan)],
        ("migration", {"density": 0.001, "size": 5}, "density 0.001 leaves no player"),
        ("migration", {"size": 10_001}, "size must be at most 10,000"),
        ("migration", {"network": "ring"}, "has movement, which a network does not support"),
        ("partner-choice", {"network": "lattice"}, "has rewiring, which the lattice does not support"),
        ("partner-choice", {"network": "well-mixed"}, "which a well-mixed population does not support"),
        ("hypergraph", {"players": 4, "group_size": 5}, "group_size must be from 2 to 4"),
        ("hypergraph", {"players": 2_000_000, "degree": 12}, "over the limit"),
        ("hypergraph", {"groups": [[0, 1], [1, 7]], "players": 5}, "group 2 of groups has the member 7"),
        ("hypergraph", {"groups": [["a", "z"]], "network": nx.path_graph("abc")}, "member 'z', which is not a node"),
        ("hypergraph", {"groups": [[0, 1, 0]]}, "lists the member 0 twice"),
        ("hypergraph", {"groups": [[0, 1], []]}, "group 2 of groups must have at least one member"),
        ("hypergraph", {"groups": [[0, 1]], "network": "ring"}, "groups cannot be combined with network='ring'"),
        ("hypergraph", {"network": "lattice", "density": 0.5}, "which a lattice with empty cells does not support"),
        ("commons", {"players": 2_000_001}, "limit|at most|less than"),
    ],
)
def test_invalid_space_is_rejected(game, parameters, message):
    with pytest.raises(CooplabError, match=message):
        GameModel(game=game, **parameters)


@pytest.mark.parametrize("parameters", [{"density": 0.5}, {"network": "well-mixed"}, {"groups": [[0, 1]]}])
def test_builtin_model_rejects_the_spaces_of_games(parameters):
    with pytest.raises(CooplabError, match=r"density|well-mixed|groups"):
        PunishmentModel(**parameters)


@pytest.mark.parametrize(
    ("source", "parameters", "message"),
    [
        ("@per_link\ndef x(action): return action", {}, "cannot read 'action' of a player; use sum_"),
        ("@per_end\ndef x(luck): return luck\ndef y(x): return x", {}, "cannot read 'x' of an end or a member"),
        ("@per_end\ndef x(other_action): return other_action", {"network": "hypergraph"}, "has links, which a hyper"),
        ("@per_link\n@per_end\ndef x(): return 1", {}, "two mutually exclusive decorators"),
        ("@moves\ndef x(): return 0\n@moves\ndef y(): return 0", {}, "a game may have one such function"),
        ("@moves\ndef x(): return 0\n@per_link\ndef y(): return 0", {}, "cannot have both movement and"),
        ("def x() -> array(65): return (0,) * 65", {}, "1 to 64"),
        ("def x() -> array(3): return 1, 2", {}, "3"),
        (
            '@choice("a", "b")\ndef x(luck): return 0\ndef update_x(x_entry): return x_entry',
            {},
            r"requires x_state\(\)",
        ),
        ('@choice("a")\ndef x(): return 0', {}, "2 to 32 distinct identifiers"),
        (
            'measure_by = "x"\ndef x(luck): return luck',
            {},
            "must name a player's variable that is a bool or has @choice",
        ),
        ('cooperative = "Z"', {}, "unknown action 'Z'"),
        ('defaults = {"sise": 5}', {}, "did you mean 'size'"),
        ('defaults = {"network": "friends.csv"}', {}, "sets network to the invalid value 'friends.csv'"),
        ("def x(max_action): return max_action", {"network": "well-mixed"}, "use global_max_"),
        ("def x(global_max_action): return global_max_action", {"schedule": "random"}, "@per_model"),
        ("@per_link\ndef x(luck): return luck\ndef y(sum_x_by_action): return 0 * sum_x_by_action[0]", {}, "owner"),
        ("def x(length=5) -> array(length): return length", {}, "annotations may use constants, but not parameters"),
        ("@moves()\ndef x(): return 0", {}, "remove the parentheses"),
        ("def x(other_action): return other_action", {}, "or mark this function @per_end"),
        ("def x(previous_global_share_c): return 0", {}, "did you mean 'global_share_previous_c'"),
        ('@choice("a", "b")\ndef x(x_row): return 0', {}, r"the functions update_x\(\) and x_state\(\)"),
        ("def x(luck): return luck, luck\ndef y(x): return x[0]", {}, r"x\(\) .* annotate it -> array\(2\)"),
        ("def y(x): return x[0]\ndef x(luck): return luck, luck", {}, "annotate it -> array"),
        ("@rewires\ndef x(): return Rewire.DROP", {}, "choose from KEEP, RANDOM, NEIGHBOUR_OF_NEIGHBOUR"),
        ("def x(count=2) -> array(2): return (1.0,) * count", {}, "repeated only by a constant"),
        ('stored = "x"\n@per_model\ndef x(luck): return luck', {}, "'x', which is always stored"),
    ],
)
def test_invalid_game_is_rejected(create_model, source, parameters, message):
    with pytest.raises(CooplabError, match=message):
        create_model(KEEPS_ACTION + source, **parameters)


def test_file_that_predates_reserved_names_preserves_its_semantics(create_model):
    model = create_model(
        "defaults = (1, 2)\ncooperative = 3\n"
        + KEEPS_ACTION
        + "def other_action(luck): return 5\n"
        + "def x(other_action, density=0.5, groups=2, player_count=7, global_mean_action=11):\n"
        + "    constants = defaults[1] + cooperative\n"
        + "    return other_action + density + groups + player_count + global_mean_action + constants\n",
        size=4,
    )
    model.advance(1)
    assert (model.players, model.measures()["mean_x"]) == (16, 30.5)
