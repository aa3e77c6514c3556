"""Game files: the catalogue, the examples, and the semantics of each argument type."""

import io

import mesa
import networkx as nx
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cooplab.agents import GamePlayer
from cooplab.models import GameModel, PunishmentModel
from cooplab.rules.games import CATALOGUE
from support.commands import get_error_line, get_output
from support.model_state import get_state
from support.paths import EXAMPLES, TESTS

REFERENCE = pd.read_csv(TESTS / "reference" / "catalogue.csv")
GAMES = [*CATALOGUE, *map(str, sorted(EXAMPLES.glob("games/*.py")))]
HUB_GRAPH = nx.disjoint_union(nx.barabasi_albert_graph(20, 2, seed=1), nx.empty_graph(1))


def get_file_name(game):
    return game.rpartition("/")[2]


@pytest.mark.parametrize("row", list(REFERENCE.itertuples()), ids=lambda row: f"{row.model}-{row.x}-{row.y}")
def test_catalogue_matches_the_reference_implementation(row):
    """Compare the second half of one run with the mean and standard deviation of twelve reference runs."""
    parameters = {row.x_name: row.x, row.y_name: row.y, "size": row.size, "rng": 1}
    if row.model == "turns":
        model = PunishmentModel(schedule="random", fine=0, cost=0, **parameters)
    else:
        model = GameModel(game=row.model, **parameters)
    model.advance(row.rounds // 2)
    samples = []
    for _ in range(row.rounds // 1000):
        model.advance(500)
        samples.append((model.cooperation_mean, model.measures().get("share_l", 0)))
    cooperation, loner_share = np.mean(samples, axis=0)
    assert cooperation == pytest.approx(row.cooperation, abs=4 * row.cooperation_sd)
    assert loner_share == pytest.approx(row.loners, abs=4 * row.loners_sd)


def assert_engines_and_checkpoint_match(create_model, round_count=12):
    compiled_model, agents_model = create_model(engine="compiled"), create_model(engine="agents")
    compiled_model.advance(round_count)
    agents_model.advance(round_count)
    resumed_model = create_model(engine="compiled")
    resumed_model.advance(5)
    resumed_model.save(file := io.BytesIO())
    code = {"game": resumed_model.game} if isinstance(resumed_model, GameModel) else {}
    resumed_model = type(resumed_model).load(file, **code)
    resumed_model.advance(round_count - 5)
    assert get_state(compiled_model) == get_state(agents_model) == get_state(resumed_model)


@pytest.mark.parametrize("game", GAMES, ids=get_file_name)
@settings(max_examples=4)
@given(size=st.integers(3, 9), seed=st.integers(0, 2**63 - 1))
def test_engines_match_on_every_game(game, size, seed):
    space = {"size": size, "players": size**2}  # a game uses one or the other
    assert_engines_and_checkpoint_match(lambda **engine: GameModel(game=game, rng=seed, **space, **engine))


@pytest.mark.parametrize(
    ("game", "space"),
    [
        ("loners", {"network": HUB_GRAPH}),
        ("public-goods", {"network": HUB_GRAPH}),
        ("reputation", {"size": 5, "schedule": "random"}),
        ("public-goods", {"size": 5, "neighbours": 8, "schedule": "synchronous"}),
    ],
)
def test_engines_match_on_networks_and_random_schedule(game, space):
    assert_engines_and_checkpoint_match(lambda **engine: GameModel(game=game, rng=1, **space, **engine))


def test_engines_match_on_punishment_with_random_schedule():
    assert_engines_and_checkpoint_match(lambda **engine: PunishmentModel(size=5, schedule="random", rng=1, **engine))


ARGUMENT_GAME = """
actions = "C", "D", "E"
def action(luck): return int(3 * luck)
def payoff(luck): return luck
def other_luck(luck, luck_2): return luck - luck_2
def last(previous_payoff): return previous_payoff
def total(sum_payoff): return sum_payoff
def average(mean_payoff): return mean_payoff
def spread(max_payoff, min_payoff): return max_payoff - min_payoff
def third(count_e, count_previous_e) -> int: return 100 * count_e + count_previous_e
def richest(best_index) -> int: return best_index
def met(partner_index) -> int: return partner_index
def earned(partner_payoff): return partner_payoff
def inverse(degree): return (degree + 2)**-1
def when(round, degree) -> int: return 100 * round + degree
"""


@pytest.mark.parametrize("space", [{"size": 4}, {"network": HUB_GRAPH}], ids=["lattice", "network"])
def test_each_argument_has_its_documented_value(working_directory, space):
    (working_directory / "game.py").write_text(ARGUMENT_GAME)
    model = GameModel(game="game.py", rng=1, **space)
    model.advance(4)
    previous_table = model.player_table()
    model.step()
    table = model.player_table()
    for index, row in table.iterrows():
        neighbours = model.neighbours_of(index)
        payoffs = table["payoff"][neighbours or [index]]
        assert (row["last"], row["when"]) == (previous_table["payoff"][index], 500 + len(neighbours))
        assert (row["total"], row["average"]) == pytest.approx(
            (payoffs.sum(), payoffs.mean()) if neighbours else (0, 0)
        )
        assert (row["spread"], row["richest"]) == (pytest.approx(np.ptp(payoffs)), payoffs.idxmax())
        assert (
            row["third"]
            == 100 * (table["action"][neighbours] == "E").sum() + (previous_table["action"][neighbours] == "E").sum()
        )
        assert row["inverse"] == pytest.approx(1 / (len(neighbours) + 2))
        assert row["earned"] == payoffs[row["met"]]
        assert row["other_luck"] not in (0, row["payoff"])


def test_copy_of_the_punishment_game_runs_on_a_network(working_directory):
    """A user's file has run-time checks, which must ignore the padding lanes of the last vector."""
    get_output("new", "copy.py", "--like", "punishment")
    assert "cannot write" in get_error_line("new", "copy.py")
    model = GameModel(game="copy.py", network=HUB_GRAPH, rng=1)
    model.advance(100)
    assert [len(agent.q_table) for agent in model.seats] == [degree + 2 for _, degree in HUB_GRAPH.degree]


def test_parameter_can_set_the_state_count(working_directory):
    (working_directory / "memory.py").write_text(
        "from cooplab.rules import epsilon_greedy\n"
        "def states(memory=2): return 2**memory\n"
        "def state(previous_state, action, memory): return (2 * previous_state + action) % 2**memory\n"
        "def action(q_c, q_d, previous_action, luck): return epsilon_greedy((q_c, q_d), previous_action, luck, 0.5)\n"
        "def update(q, count_c): return (q + count_c) / 2\n"
    )
    assert_engines_and_checkpoint_match(
        lambda **engine: GameModel(game="memory.py", memory=10, size=5, rng=1, **engine), round_count=40
    )
    assert "states() in memory.py must return an integer" in get_error_line("run", "memory.py", "--memory", 40)
    assert "GB of memory" in get_error_line("run", "memory.py", "--memory", 23, "--size", 1000)


def test_agent_subclass_can_override_any_function():
    class ReputableDefector(GamePlayer):
        def find_reputation(self):
            return 1.0

        def choose(self):
            return "D"

    model = GameModel(game="reputation", size=4, agent_class=ReputableDefector, rng=1)
    model.advance(3)
    assert (model.cooperation, model.measures()["mean_reputation"], set(model.agents.get("state"))) == (0, 1, {3})


def test_skipping_absorbed_rounds_does_not_change_the_result():
    skipping_model, playing_model = (
        GameModel(game="public-goods", size=5, synergy=1, engine=engine, rng=1) for engine in ("compiled", "agents")
    )
    skipping_model.advance(30)
    skipping_model.advance(70)
    playing_model.advance(100)
    assert skipping_model.absorbed
    assert get_state(skipping_model) == get_state(playing_model)
    skipping_model.advance(10**14)
    assert (skipping_model.round, skipping_model.cooperation_mean) == (10**14 + 100, 0)


def test_game_runs_from_the_command_line_and_in_batch_run(working_directory):
    assert "--loner-payoff" in get_output("run", "loners", "--help")
    assert "share_l" in get_output("run", "loners", "--size", 6, "--rounds", 50, "--seed", 1, "--out", "run")
    parameters = {"game": "loners", "size": 6, "rounds": 50}
    (row,) = mesa.batch_run(GameModel, parameters, rng=[1], display_progress=False)
    assert row["share_l"] == GameModel.load("run/checkpoint.npz").measures()["share_l"]


KEEPS_ACTION = "def action(previous_action): return previous_action\n"


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (
            KEEPS_ACTION + "def payoff(cont_c): return cont_c",
            "payoff() in game.py has an unknown argument 'cont_c'; did you",
        ),
        ("def action(payoff): return 0\ndef payoff(action): return 1", "action reads payoff reads action"),
        (
            "def action(round): return 0 if round < 3 else 2",
            "action() in game.py returned an action outside the valid values",
        ),
        (
            KEEPS_ACTION + "def payoff(round): return 1 / (round - 3)",
            "division by zero, for player 0 in round 3 (line 2)",
        ),
        (
            KEEPS_ACTION + "def payoff(idle=1.0): return 1",
            "declares the parameter 'idle', which is never used (line 2)",
        ),
        (KEEPS_ACTION + "def payoff(size=1.0): return size", "that name is reserved (line 2)"),
        (KEEPS_ACTION + "def state(action): return action", "requires states()"),
        ("def action(q_c): return 0", "requires update()"),
        (KEEPS_ACTION + "shedule = 'random'", "did you mean 'schedule'"),
        (KEEPS_ACTION + "actions = tuple('CDEFGHIJK')", "2 to 8"),
        (KEEPS_ACTION + "".join(f"def x{index}(): return 1\n" for index in range(33)), "limit is 32 variables"),
        (
            KEEPS_ACTION + "def x():\n    return round / 2",
            "uses 'round', which is not among its arguments; add it to the signature (line 3)",
        ),
        (KEEPS_ACTION + "def x(luck):\n    if luck < 0.5: y = 1\n    return y", "'y' is read before it is set"),
        (KEEPS_ACTION + "def x(action): return [1, 2][action]", "it uses a list"),
        (KEEPS_ACTION + "def x(cooperation): return cooperation", "use global_mean_cooperates for the whole"),
        (KEEPS_ACTION + "def x(players): return players", "cannot read this model setting"),
        (KEEPS_ACTION + "def x(greed): return greed", "add a default value to declare a parameter"),
        ("import game_helpers\n" + KEEPS_ACTION, "line 1: ModuleNotFoundError"),
        ("import sibling\n" + KEEPS_ACTION, "cannot import sibling from the same directory"),
        (KEEPS_ACTION + KEEPS_ACTION, "defines action() twice (lines 1 and 2)"),
        ("def payoff(): return 1", "defines no function action()"),
    ],
)
def test_invalid_game_reports_a_one_line_error(working_directory, source, message):
    (working_directory / "game.py").write_text(source)
    (working_directory / "sibling.py").touch()
    assert message in get_error_line("run", "game.py", "--size", 4, "--rounds", 5)
