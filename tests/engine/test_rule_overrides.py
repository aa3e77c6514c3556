"""`rules=`: user-supplied functions that replace some of the punishment model's."""

import json
import math

import networkx as nx
import numpy as np
import pytest

from cooplab.errors import CooplabError, RuleError
from cooplab.models import PunishmentModel, Rules
from cooplab.rules import q_learning
from support.commands import get_error_line, get_output
from support.model_state import get_state, get_tables
from support.paths import EXAMPLES

RULES = EXAMPLES / "rules"


def play_model(round_count, **parameters):
    model = PunishmentModel(rng=1, **parameters)
    model.advance(round_count)
    return model


@pytest.mark.parametrize("name", ["last_action", "softmax", "sharing", "snowdrift"])
def test_engines_match_on_the_examples(name):
    compiled_state = get_state(play_model(60, size=7, rules=RULES / f"{name}.py", engine="compiled"))
    agents_state = get_state(play_model(60, size=7, rules=RULES / f"{name}.py", engine="agents"))
    assert compiled_state == agents_state != get_state(play_model(60, size=7))


def test_last_action_has_two_states():
    model = play_model(9, size=7, rules=RULES / "last_action.py")
    assert (model.states == model.actions).all()
    assert list(model.measures())[-2:] == ["delta_q_0", "delta_q_1"]


def test_softmax_cooperates_with_the_logistic_probability():
    model = PunishmentModel(size=30, rules=RULES / "softmax.py", temperature=0.5, learning_rate=0, rng=1)
    model.agents.set("q_table", (1, 0.5))
    model.advance(500)
    assert model.cooperation_mean == pytest.approx(1 / (1 + math.exp(-1)), abs=0.003)


def test_snowdrift_matches_its_payoff_matrix():
    override_model = play_model(300, size=9, rules=RULES / "snowdrift.py", effort=0.5)
    matrix_model = play_model(300, size=9, fine=0, cost=0, payoff_cc=0.75, payoff_cd=0.5, payoff_dc=1)
    assert get_tables(override_model) == get_tables(matrix_model)


@pytest.mark.parametrize("space", [{"size": 5}, {"network": nx.star_graph(6)}])
def test_sharing_matches_a_manual_calculation(space):
    default_model = play_model(1, **space)
    payoffs = np.array([default_model.inspect(index)["reward"] for index in range(default_model.players)])
    model = PunishmentModel(rules=RULES / "sharing.py", share=0.5, learning_rate=1, discount=0, rng=1, **space)
    initial_states = model.agents.get("state")
    model.step()
    for agent, state in zip(model.agents, initial_states, strict=True):
        expected = (payoffs[agent.index] + payoffs[agent.neighbour_indices].mean()) / 2
        assert agent.q_table[state, int(not agent.cooperates)] == pytest.approx(expected, abs=1e-6)


def test_tiles_and_threads_do_not_change_the_result_of_sharing():
    rules = RULES / "sharing.py"
    torus = nx.convert_node_labels_to_integers(nx.grid_2d_graph(250, 250, periodic=True), ordering="sorted")
    tiled_model, untiled_model = play_model(21, rules=rules, size=250), play_model(21, rules=rules, network=torus)
    assert get_tables(tiled_model) == get_tables(untiled_model)
    serial_model, parallel_model = (play_model(21, rules=rules, size=460, threads=count) for count in (1, 2))
    assert get_state(serial_model) == get_state(parallel_model)


def test_builtin_functions_as_overrides_produce_the_default_run():
    rules = Rules(**{name: getattr(q_learning, name) for name in ("states", "state", "policy", "reward", "update")})
    assert get_tables(play_model(200, size=6, rules=rules)) == get_tables(play_model(200, size=6))


def test_user_parameter_is_a_validated_flag_and_is_stored_in_the_checkpoint(working_directory):
    command = "run", "punishment", "--size", 7, "--rounds", 50, "--rules", RULES / "softmax.py"
    assert "How much players explore" in get_output(*command, "--help")
    assert "temperature should be greater than 0" in get_error_line(*command, "--temperature", 0)
    assert json.loads(get_output(*command, "--temperature", 0.3, "--out", "run", "--json"))["temperature"] == 0.3
    assert PunishmentModel.load("run/checkpoint.npz", rules=RULES / "softmax.py").temperature == 0.3
    with pytest.raises(CooplabError, match=r"saved with rules .*; pass that file as rules="):
        PunishmentModel.load("run/checkpoint.npz")
    with pytest.raises(CooplabError, match=r"saved with other rules than .*sharing\.py"):
        PunishmentModel.load("run/checkpoint.npz", rules=RULES / "sharing.py")


def test_edit_invalidates_cached_code_and_stored_runs(working_directory):
    """The edit changes a constant that a helper reads, after the first version's code has been cached on disk."""
    source = "LEVEL = {}\ndef helper(): return LEVEL\ndef update(): return helper()\n"
    command = "run", "punishment", "--size", 4, "--exploration", 1, "--rules", "rules.py", "--out", "run"
    (working_directory / "rules.py").write_text(source.format(2.0))
    get_output(*command, "--rounds", 3000)
    (working_directory / "rules.py").write_text(source.format(3.0))
    assert "other rules" in get_error_line(*command, "--rounds", 5000)
    for engine in "compiled", "agents":
        model = play_model(1, size=4, exploration=1, rules="rules.py", engine=engine)
        assert model.population.tables.values.max() == 3


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("def reward(payoff):\n    return open('x')", r"reward\(\) in rules.py cannot be compiled.* \(line 2\)"),
        ("def policy(q_c):\n    return q_c", r"policy\(\) in rules.py must always return True or False"),
        ("def state(cooperating):\n    pass", r"state\(\) in rules.py must always return an integer"),
        ("def reward(payof):\n    return 1", "did you mean 'payoff'"),
        ("def polcy(luck): return True\ndef reward(): return 1", "did you mean 'policy'"),
        ("def reward(size=1.0):\n    return size", "'size': that name is reserved"),
        ("def states():\n    return 0", r"states\(\) in rules.py must return an integer"),
        ("def reward(:", "rules.py: SyntaxError"),
        ("import numpy as np\ndef policy(): return np.random.rand() < 0.5", "use `luck`"),
        ("from random import gauss\ndef reward(): return gauss(0, 1)", "use `luck`"),
        ("x = 1", "defines none of the functions"),
    ],
)
def test_invalid_file_raises_a_specific_error(working_directory, source, message):
    (working_directory / "rules.py").write_text(source)
    with pytest.raises(RuleError, match=message):
        PunishmentModel(size=4, rules="rules.py")


@pytest.mark.parametrize("engine", ["compiled", "agents"])
def test_out_of_range_state_terminates_the_run_and_is_not_stored(engine):
    def state(cooperating, offset=0):
        return cooperating + offset

    model = play_model(5, size=5, rules=Rules(state=state), engine=engine)
    model.offset = 256  # a uint8 would wrap around to a valid state
    with pytest.raises(RuleError, match=r"state\(\) in own rules returned a state outside"):
        model.advance(5)
    assert model.states.max() < 6
    with pytest.raises(CooplabError, match="stopped in mid-round"):
        model.to_checkpoint()


@pytest.mark.parametrize(
    "source",
    [
        "import enum\nclass K(enum.IntEnum): BONUS = {}\ndef reward(): return K.BONUS.value",
        "import types\na, b = types.ModuleType('a'), types.ModuleType('b')\na.b, b.b, b.X = b, a, {}\n"
        "def reward(): return a.b.X",
        "import numpy\nTABLE = numpy.full(5000, 1)\nTABLE[2500] = {}\ndef reward(): return TABLE[2500]",
    ],
)
def test_identity_covers_every_value_that_a_rule_reads(working_directory, source):
    identities = []
    for value in 5, 5, 9:
        (working_directory / "rules.py").write_text(source.format(value))
        identities.append(Rules.from_file("rules.py").identity)
    assert identities[0] == identities[1] != identities[2]
