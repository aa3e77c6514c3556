"""Tests that a compiled rule matches Python semantics, or reports a fault with function, line, player and round."""

import inspect
import io
import math
import operator
import os
import subprocess
import sys
import textwrap

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from cooplab.engine.backends.python.arithmetic import Arithmetic, ArithmeticFault
from cooplab.engine.frontend.loader import load_game_text
from cooplab.engine.ir.types import FLOAT64
from cooplab.errors import CooplabError, RuleError, RuleFault
from cooplab.models import GameModel, PunishmentModel, Rules
from cooplab.rules.randomness import uniform
from support.commands import get_output
from support.model_state import get_state

HEADER = "import math\ndef start_action(): return 0\ndef action(previous_action): return previous_action\n"
ARITHMETIC = Arithmetic(FLOAT64)
ENGINES = "compiled", "agents"
both_engines = pytest.mark.parametrize("engine", ENGINES)


def create_model(source, **parameters):
    return GameModel(game=load_game_text(HEADER + source, "game.py"), **{"size": 3, "rng": 1} | parameters)


EXPRESSIONS = """
import collections, enum, numpy as np
LEVELS, TABLE = (0.1, 0.2), np.arange(40.0).reshape(8, 5)
Point = collections.namedtuple("Point", "x y")
class Level(enum.IntEnum): LOW = 3
def negative_power(degree): return pow(degree, -1) + 2 ** (1 - degree) + 3 ** (degree - 1) % 5
def summed_powers(index): return (0, 5, 7)[sum((3 ** (index % 4), 2)) % 3] + sum((3 ** (1 - index), 2))
def identity(action): return 1.0 if action is 0 else 0.0
def membership(rate=0.1): return 1.0 if rate in LEVELS else 0.0
def product(degree) -> int: return (degree * 1103515245 + 12345) % 1000
def lookup(degree, index): return TABLE[index % 8, degree] + TABLE[-1][-degree] + TABLE.shape[0] + TABLE.sum()
def named(degree): return Point(degree, 2.5).x * Point(y=0.5, x=1).y + Level.LOW
def generated(degree): return sum(value * degree for value in (0.1, 0.2, 0.3)) + max(0.1 * n for n in range(3))
def counting(degree) -> int: return math.comb(40, degree) + math.factorial(degree) + math.gcd(degree, 6)
def nested(degree):
    def scale(value, factor=3): return value * factor + degree
    return (lambda value: scale(value) / 7)(degree)
def matched(degree, index):
    match degree, index % 2:
        case 4, 0: return 1.5
        case (3 | 4), _ if index > 4: return 2.5
        case _: return 3.5
def collatz(index) -> int:
    number, step_count = index + 20, 0
    while True:
        if number == 1: return step_count
        number, step_count = 3 * number + 1 if number % 2 else number // 2, step_count + 1
def long_loop(index):
    total = 0
    for step in range(1000, 0, -3): total += (step + index) / 7
    return total
"""


@both_engines
@pytest.mark.filterwarnings("ignore::SyntaxWarning")
def test_values_equal_cpython(engine):
    model = create_model(EXPRESSIONS, engine=engine)
    model.step()
    for name, rule in model.population.game.rules.items():
        argument_values = {"degree": 4, "action": 0, "previous_action": 0, "rate": 0.1}
        expected = [
            rule.function(*map((argument_values | {"index": index}).get, rule.argument_names)) for index in range(9)
        ]
        assert model.variable(name).ravel().tolist() == expected, name


FAULTS = {
    "1 / gap": "ZeroDivisionError",
    "1.0 if gap / gap > 0.5 else 0.0": "ZeroDivisionError",
    "7 // gap": "ZeroDivisionError",
    "1.5 % gap": "ZeroDivisionError",
    "math.log(gap)": "ValueError: math domain error",
    "math.sqrt(gap - 0.5)": "ValueError: math domain error",
    "(gap - 0.5) ** 1.5": "ValueError: a negative number to a fractional power",
    "min(math.exp(1000.0 * (gap == 0)), 2)": "OverflowError: math range error",
    "(1.0, 2.0)[2 * (gap == 0)]": "IndexError",
    "_get_bonus(gap)": "UnboundLocalError",
    "(2**62 + 2**62 * (gap == 0)) % 7": "overflowed a 64-bit integer",
    "3 ** (50 * (gap == 0)) % 7": "overflowed a 64-bit integer",
    "math.inf * gap < 1": "compared a value that is not a number",
    "max(0, math.inf * gap) > 1": "compared a value that is not a number",
    "1 if gap else math.inf": "returned a value that is not a finite number",
}


@pytest.mark.parametrize("precision", ["single", "double"])
@pytest.mark.parametrize(("expression", "message_fragment"), FAULTS.items())
def test_fault_reports_function_line_player_and_round(expression, message_fragment, precision):
    source = (
        f"def value(index, round):\n    gap = abs(index - 5) + abs(round - 3)\n    return {expression}\n"
        "def _get_bonus(gap):\n    if gap:\n        bonus = 2.0\n    return bonus\n"
    )
    line = 10 if "bonus" in expression else 4 if message_fragment.startswith("returned") else 6
    for engine in ENGINES:
        with pytest.raises(
            RuleFault, match=rf"value\(\) in game.py .*{message_fragment}.*player 5 in round 3 \(line {line}\)"
        ):
            create_model(source, engine=engine, precision=precision).advance(10)


def test_earliest_fault_is_reported_in_tiles_and_threads():
    source = "def value(index, round, count_c): return 1 / ((index, round) not in ((7, 9), (150_000, 8), (200_000, 8)))"
    with pytest.raises(RuleFault, match="player 150000 in round 8"):
        create_model(source, size=460, threads=2).advance(100)


def test_padding_lanes_and_untaken_branches_raise_no_fault():
    model = create_model(
        "def start_stake(luck): return 0.5 + luck\n"
        "def payoff(stake, count_d):\n"
        "    assert stake > 0\n"
        "    total = 0.0\n"
        "    while total < 10:\n"
        "        total += stake\n"
        "    return total / count_d if count_d else total / stake\n"
    )
    model.advance(3)
    assert model.variable("payoff") == pytest.approx(np.ceil(10 / model.variable("stake")))


def test_infinite_loop_raises_a_fault():
    with pytest.raises(RuleFault, match=r"did not end a loop within 1,000,000 iterations, for player .* in round 2"):
        create_model("def value(round):\n    while round > 1: pass\n    return 1", size=300).advance(5)


def test_recomputed_variable_faults_only_where_it_is_used():
    source = (
        "def ratio(round): return 1 / (round - 2)\n"
        "def total(previous_total, ratio, round): return previous_total + ratio if round != {} else 0\n"
    )
    model = create_model(source.format(2), schedule="random")
    model.advance(3)
    assert model.variable("ratio").tolist() == [[1.0] * 3] * 3
    with pytest.raises(RuleFault, match=r"ratio.*in round 2"):
        create_model(source.format(9), schedule="random").advance(3)


def test_accumulators_preserve_their_precision_or_fault():
    source = "def points(previous_points) -> int: return previous_points + 4000\n"
    source += "def weight(previous_weight, round): return 1.0 if round == 1 else previous_weight * 0.9995\n"
    model = create_model(source)
    model.advance(10**6)
    assert (model.variable("points") == 4 * 10**9).all()
    assert model.variable("weight") == pytest.approx(0.9995 ** (10**6 - 1), rel=1e-9, abs=0)
    model.advance(10**6)
    assert (model.variable("weight") == 0).all()
    with pytest.raises(RuleFault, match="not a 32-bit integer, for player 0 in round 536,871"):
        create_model(source, precision="single").advance(10**6)


def test_previous_value_never_aliases_the_current_value():
    model = create_model(
        "def lit(previous_lit) -> bool: return not previous_lit\n"
        "def is_same(lit, previous_lit, sum_lit, count_c) -> bool: return lit == previous_lit\n"
    )
    model.advance(5)
    assert not model.variable("is_same").any()


def test_parameter_may_exceed_its_compiled_range():
    model = create_model("def value(degree, factor=1.0): return factor * degree", precision="single")
    model.factor = 1e30
    model.step()
    assert (model.variable("value") == np.float32(4e30)).all()
    model.factor = 9e37
    with pytest.raises(RuleFault, match="not a finite number"):
        model.step()


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("try: return 1\n    except ValueError: return 2", "the statement `try:`"),
        ("return [1, 2][0]", "a list"),
        ("return {0: 1}[0]", "a dict"),
        ("return value(degree)", "recursive"),
        ("return degree is 1000", "`is` tests identity"),
        ("return ~(degree > 1)", "write `not`"),
        ("return sorted((degree, 1))[0]", r"sorted\(\) is not supported in a rule"),
        ("return (1, 2)[degree / 4]", "an index must be an int"),
        ("if degree: return 1", "a number on one path and None on another"),
        ("return math.expo(1)", "math has no attribute 'expo'"),
    ],
)
@pytest.mark.filterwarnings("ignore::SyntaxWarning")
def test_unsupported_syntax_error_identifies_the_construct(body, message):
    with pytest.raises(RuleError, match=message):
        create_model(f"def value(degree):\n    {body}\n")


ULP_LIMITS = dict.fromkeys("exp exp2 log log2 log10 log1p sin cos atan asinh acosh sqrt".split(), 2)  # noqa: SIM905
ULP_LIMITS |= dict.fromkeys("expm1 cbrt tan asin acos sinh cosh tanh atanh".split(), 4)  # noqa: SIM905
ULP_LIMITS |= {"erf": 8, "erfc": 16, "gamma": 16}
arguments = st.floats(-20, 20) | st.floats(-1, 1) | st.floats(-800, 800) | st.floats(-1e14, 1e14)


def assert_within_ulp(function, values, ulp_limit):
    try:
        expected = function(*values)
    except ArithmeticError, ValueError:
        with pytest.raises(ArithmeticFault):
            ARITHMETIC.resolve_callee(function)(*values)
        return
    actual = ARITHMETIC.resolve_callee(function)(*values)
    assert actual == expected or abs(actual - expected) <= ulp_limit * math.ulp(expected)


@pytest.mark.parametrize(("name", "ulp_limit"), ULP_LIMITS.items())
@settings(max_examples=100)
@given(value=arguments)
@example(value=-1.1e-308)
def test_math_function_is_within_a_few_ulp_of_cpython(name, ulp_limit, value):
    assert_within_ulp(getattr(math, name), [value], ulp_limit)


@pytest.mark.parametrize(
    ("function", "ulp_limit"),
    [(math.pow, 1), (math.atan2, 3), (math.hypot, 1), (math.fmod, 0), (operator.mod, 0), (operator.floordiv, 0)],
)
@settings(max_examples=100)
@given(left=arguments, right=arguments)
@example(left=10.0, right=15.0)
def test_function_of_two_floats_is_within_a_few_ulp_of_cpython(function, ulp_limit, left, right):
    assert_within_ulp(function, [left, right], ulp_limit)


def test_double_precision_luck_has_both_tails():
    model = create_model(
        "def low(previous_low, luck, rate=2e-6) -> int: return previous_low + (luck < rate)\n"
        "def high(previous_high, luck, rate) -> int: return previous_high + (luck > 1 - rate)\n"
        "def draw(luck): return luck\n",
        size=100,
    )
    model.advance(10_000)
    assert [model.variable(name).sum() for name in ("low", "high")] == pytest.approx([200, 200], abs=4 * 200**0.5)
    assert (model.variable("draw") * 2**53 % 2 == 1).all()  # an odd multiple of 2^-53 is neither 0 nor 1


@pytest.mark.parametrize("schedule", ["synchronous", "random"])
@settings(max_examples=60)
@given(
    player=st.integers(0, 8), ulp_offset=st.integers(-1, 1), chance=st.sampled_from([None, 0.0, 1.0, -1.0, 1 - 2**-24])
)
def test_integer_luck_comparison_matches_float32_comparison(schedule, player, ulp_offset, chance):
    """The probability is set to a `luck` value drawn in the round, or to an adjacent float32."""
    source = "def value(luck, chance=0.5): return luck + 1 if luck < chance else -luck"
    (probe := create_model(source, precision="single", schedule=schedule, chance=-1.0)).step()
    luck_values = -probe.variable("value")
    if chance is None:
        chance = float((abs(luck_values.flat[player]).view(np.int32) + np.int32(ulp_offset)).clip(0).view(np.float32))
    (model := create_model(source, precision="single", schedule=schedule, chance=chance)).step()
    assert ((model.variable("value") > 0) == (luck_values < np.float32(chance)))[luck_values > 0].all()
    assert uniform(np.uint32(2**32 - 1)) == np.float32(1 - 2**-24)


def test_bytecode_with_a_jump_over_255_instructions_is_lowered():
    """The first instruction of such a jump is an EXTENDED_ARG, which other jumps can target."""
    additions = "            payoff += 0.5\n" * 60
    source = f"def reward(payoff, degree):\n    for step in range(degree):\n        if payoff > 1:\n{additions}"
    exec(source + "    return payoff\n", namespace := {})
    models = [
        PunishmentModel(size=4, rules=Rules(reward=namespace["reward"]), engine=engine, rng=1) for engine in ENGINES
    ]
    for model in models:
        model.advance(5)
    assert get_state(models[0]) == get_state(models[1])


def test_function_without_source_is_lowered_from_its_bytecode():
    def reward(payoff, degree):
        for step in range(degree):
            payoff += step if payoff > 1 else 0.5
        return payoff

    exec(textwrap.dedent(inspect.getsource(reward)), namespace := {})
    models = [
        PunishmentModel(size=4, rules=Rules(reward=function), engine=engine, rng=1)
        for function in (reward, namespace["reward"])
        for engine in ENGINES
    ]
    for model in models:
        model.advance(20)
    assert all(get_state(model) == get_state(models[0]) for model in models)


def test_print_and_breakpoint_are_executed(capsys, monkeypatch):
    frames = []
    monkeypatch.setattr(sys, "breakpointhook", lambda: frames.append(sys._getframe(1).f_locals["share"]))
    source = "def value(count_c, index):\n    share = count_c / 8\n"
    source += "    print(f'player {index}')\n    breakpoint()\n    return share"
    model = create_model(source)
    model.step()
    assert model.uses_agents_engine
    assert capsys.readouterr().out.count("player 8") == 2  # at the start, and in the round
    assert frames == [0.5] * 18


def test_debugger_stops_on_a_line_of_a_rule(working_directory):
    (working_directory / "game.py").write_text(
        HEADER + "def value(count_c):\n    share = count_c / 8\n    return share\n"
    )
    model, lines = GameModel(game="game.py", size=3, engine="agents", rng=1), []

    def trace_rule(frame, event, _):
        if frame.f_code.co_filename == "game.py" and frame.f_code.co_name == "value":
            lines.append((frame.f_lineno, frame.f_locals.get("share")) if event == "line" else None)
            return trace_rule
        return None

    sys.settrace(trace_rule)
    try:
        model.step()
    finally:
        sys.settrace(None)
    assert list(filter(None, lines))[:2] == [(5, None), (6, 0.5)]


@pytest.mark.slow
def test_every_model_runs_with_numbas_jit_disabled():
    program = (
        "from cooplab.models import *\n"
        "for model in (PunishmentModel(size=4, rng=1), GameModel(game='public-goods', size=4, rng=1),\n"
        "    ImitationModel(size=4, rng=1), DualProcessModel(players=9, rng=1)):\n"
        "    model.advance(5); print(model.measures())"
    )
    outputs = [
        subprocess.run(
            [sys.executable, "-W", "error", "-c", program],
            env=os.environ | {"NUMBA_DISABLE_JIT": value},
            capture_output=True,
            text=True,
            check=True,
        ).stdout
        for value in "01"
    ]
    assert outputs[0] == outputs[1]


def test_precision_is_a_parameter_with_a_default_for_each_source(working_directory):
    get_output("new", "copy.py", "--like", "reputation")
    models = GameModel(game="reputation", size=3), GameModel(game="copy.py", size=3), PunishmentModel(size=3)
    assert [(model.precision, model.population.tables.values.dtype) for model in models] == [
        ("single", "float32"),
        ("double", "float64"),
        ("single", "float32"),
    ]
    with pytest.raises(CooplabError, match="precision cannot change during a run"):
        models[1].precision = "single"
    GameModel(game="reputation", size=3, precision="double").save(file := io.BytesIO())
    assert GameModel.load(file).precision == "double"


def test_punishment_agents_match_the_compiled_engine_in_double_precision():
    models = [PunishmentModel(size=5, precision="double", reward="mean", engine=engine, rng=1) for engine in ENGINES]
    for model in models:
        model.advance(50)
    assert get_state(models[0]) == get_state(models[1])


def test_unknown_optimisation_is_rejected(monkeypatch):
    monkeypatch.setenv("COOPLAB_DISABLE", "vectorize")
    with pytest.raises(CooplabError, match="did you mean 'vectorise'"):
        PunishmentModel(size=3)


def test_fused_punishment_loop_has_no_check_and_stores_no_payoff():
    source = PunishmentModel(size=3).population.program.source
    (loop,) = (
        function for function in source.split("\ndef ") if function.startswith("play_loop") and "_and_" in function
    )
    assert "# policy()" in loop
    assert "# update()" in loop
    assert "record_fault" not in loop
    assert "current_payoff" not in loop
