"""Tests that the JavaScript backend on Node.js matches the CPU backend bitwise, including faults.

For a longer search, set COOPLAB_GAME_COUNT, and COOPLAB_GAME_SEED for other games.
"""

import base64
import math
import os
import random
import re
from contextlib import suppress

import numpy as np
import pytest

from cooplab.engine.backends.javascript import lookup_tables, printer
from cooplab.engine.frontend.loader import load_game_text
from cooplab.engine.ir.builder import Builder
from cooplab.engine.ir.interpreter import Interpreter
from cooplab.engine.ir.operations import OPERATIONS
from cooplab.engine.ir.types import BOOL, FLOAT32, FLOAT64, FULL_BOUNDS, INT, UINT8, UINT32, UINT64, Bounds
from cooplab.engine.kernels.decision_tables import get_decision_array
from cooplab.engine.kernels.layout import define_array
from cooplab.engine.runtime.javascript_export import encode_array, serialize_population
from cooplab.engine.runtime.population import Population
from cooplab.errors import CooplabError, RuleFault
from cooplab.models import GameModel, ImitationModel, PunishmentModel
from cooplab.models.game.parameters import GameParameters
from cooplab.rules.games import CATALOGUE
from support.game_generator import PARAMETERS, generate_game
from support.node import run_node
from support.paths import ROOT
from support.spatial_game_generator import generate_spatial_game

CALL_LENGTHS = 1, 2, 7
STATE_COUNT = 16
GAME_COUNT = int(os.environ.get("COOPLAB_GAME_COUNT", "3"))
DUAL_PROCESS_GAME = ROOT / "rules" / "dual_process_game.py"


def play_on_cpu(population):
    cooperator_counts = np.zeros(sum(CALL_LENGTHS), np.int64)
    try:
        population.initialise_run()
        for end, round_count in zip(np.cumsum(CALL_LENGTHS).tolist(), CALL_LENGTHS, strict=True):
            population.play_rounds(end - round_count + 1, round_count, cooperator_counts[end - round_count : end])
    except RuleFault as fault:
        return {"fault": str(fault)}
    arrays = {population.layout.get_current(name).name: values for name, values in population.variables.items()}
    for name, values in population.decision_tables.items():
        planes = population.arrays[array_name := get_decision_array(population.layout, name).name]
        planes.reshape(values[0].size, -1)[:, len(values) :] = 0  # vector lanes write to this padding
        arrays[array_name] = planes
    for name, values in population.space.arrays.items():
        arrays["member_players" if name == "endpoints" else name] = values
    if population.tables:
        arrays["tables"] = population.tables.values
    statistics = population.compute_statistics(STATE_COUNT).tolist()
    return {"counts": cooperator_counts.tolist(), "arrays": arrays, "statistics": statistics}


def assert_node_equals_cpu(populations):
    """Assert that the unstarted `populations` run identically on Node.js and the CPU; return the fault count."""
    jobs = [
        {
            "description": serialize_population(population, STATE_COUNT),
            "seed": str(population.settings["seed"]),
            "callLengths": CALL_LENGTHS,
        }
        for population in populations
    ]
    results = run_node("play_population.mjs", jobs)
    for population, actual in zip(populations, results, strict=True):
        expected = play_on_cpu(population)
        assert actual.get("fault") == expected.get("fault")
        if "fault" in expected:
            continue
        for name, values in expected["arrays"].items():
            actual_values = np.frombuffer(base64.b64decode(actual["arrays"][name]), values.dtype).reshape(values.shape)
            np.testing.assert_array_equal(actual_values, values, err_msg=name)
        assert actual["counts"] == expected["counts"]
        if population.tables:
            assert list(actual["statistics"].values()) == expected["statistics"]
    return sum("fault" in result for result in results)


def create_population(model_class, seed=2**62 + 12345, **parameters):
    """Return an unstarted population with the configuration of a `model_class` instance."""
    population = model_class(rng=seed, **parameters).population
    layout = population.layout
    return Population(
        population.game, population.initial_topology, seed, population.parameters,
        is_sequential=layout.is_sequential, precision=layout.precision,
    )  # fmt: skip


def test_punishment_model_equals_cpu():
    network = {"network": "barabasi-albert", "players": 40, "degree": 4}
    assert not assert_node_equals_cpu(
        [
            create_population(PunishmentModel, size=21, exploration=0.2),
            create_population(PunishmentModel, **network, schedule="random", precision="double"),
        ]
    )


def create_game_population(game, **parameters):
    defaults = GameParameters.from_mapping({"game": game, **parameters})
    size = {"size": 7} if defaults.network == "lattice" else {"players": 30}
    return create_population(GameModel, game=game, **size | parameters)


@pytest.mark.slow
@pytest.mark.parametrize("game", [*CATALOGUE, DUAL_PROCESS_GAME], ids=[*CATALOGUE, "dual-process"])
def test_catalogue_game_equals_cpu(game):
    populations = [create_game_population(game, schedule="synchronous", precision="single")]
    with suppress(CooplabError):  # some games have one schedule only
        populations.append(create_game_population(game, schedule="random", precision="double"))
    assert not assert_node_equals_cpu(populations)


@pytest.mark.slow
@pytest.mark.parametrize("rule", ["fermi", "best"])
def test_imitators_equal_cpu(rule):
    assert not assert_node_equals_cpu([create_population(ImitationModel, size=7, rule=rule)])


def generate_population(generate, seed):
    generated = generate(choices := random.Random(seed))
    game = load_game_text(generated.source, "game.py")
    topology = GameParameters.from_mapping({"game": game, **generated.space}).create_space(generated.seed).topology
    return Population(
        game, topology, generated.seed, PARAMETERS,
        is_sequential=generated.schedule == "random", precision=choices.choice(["single", "double"]),
    )  # fmt: skip


@pytest.mark.parametrize("generate", [generate_game, generate_spatial_game])
def test_generated_games_equal_cpu(generate, monkeypatch):
    monkeypatch.setattr(printer, "MIN_PLAYERS_PER_ENTRY", 0.001)  # enables lookup tables for small populations
    monkeypatch.setattr(lookup_tables, "MIN_OPERATION_COUNT", 2)
    first_seed = int(os.environ.get("COOPLAB_GAME_SEED", "1"))
    seeds = range(first_seed, first_seed + GAME_COUNT)
    assert_node_equals_cpu([generate_population(generate, seed) for seed in seeds])


@pytest.mark.parametrize(
    "decorator, expression",
    [
        ("", "1 / (index - 3 * round + 2)"),
        ("", "float(3 ** (8 * round) * (index + 1))"),
        ("", "_count_up(round)"),
        ("@per_end", "math.sqrt(2.5 - round * luck)"),
    ],
    ids=["division", "overflow", "endless loop", "end"],
)
def test_fault_message_matches_cpu(decorator, expression):
    arguments = ", ".join(name for name in ("index", "round", "luck") if name in expression)
    source = (
        "import math\nfrom cooplab.rules import per_end\nactions = ()\n"
        "def _count_up(value):\n    while value > 2:\n        value += 1\n    return 0.0\n"
        f"{decorator}\ndef value({arguments}):\n    return {expression}\n"
    )
    assert assert_node_equals_cpu([create_game_population(load_game_text(source, "game.py"))]) == 1


MATH_CALLS = (
    *(f"math.{name}(x)" for name in ("exp", "expm1", "sin", "tan", "atan", "sinh", "asinh", "erfc", "cbrt")),
    *("math.log2(abs(x))", "math.gamma(x)", "math.lgamma(x)", "math.cos(x * 1e12)", "math.acos(luck)", "luck**x"),
    *("math.nextafter(x, 0)", "math.ldexp(*math.frexp(x))", "float(math.comb(40 + index % 20, 20) % 1009)"),
    "float(math.gcd(int(x * 2**55), 3**30 * 64))",
)


@pytest.mark.slow
def test_math_functions_equal_cpu():
    source = "import math\nactions = ()\ndef x(luck):\n    return 30 * luck - 15\ndef start_x():\n    return 0.5\n"
    for call_index, call in enumerate(MATH_CALLS):
        arguments = ", ".join(name for name in ("x", "luck", "index") if re.search(rf"\b{name}\b", call))
        source += f"def value_{call_index}({arguments}):\n    return {call}\n"
    game = load_game_text(source, "game.py")
    assert not assert_node_equals_cpu([create_game_population(game)])


# Single operations, against the interpreter.

SAMPLE_COUNT = 60
INTEGER_OPCODES = "add", "sub", "mul", "neg", "abs", "floordiv", "mod", "and", "or", "xor", "shl", "shr"
COMPARISONS = "lt", "le", "eq", "ne"
INT_RANGES = [Bounds(1, 31), Bounds(-(2**31), 2**31 - 1), Bounds(0, 2**32 - 1), Bounds(-(2**52), 2**52), None]
SIGNATURES = [
    *((opcode, INT, INT) for opcode in (*INTEGER_OPCODES, *COMPARISONS, "clamp_index", "join_words")),
    *((f"{opcode}_overflows", INT, INT) for opcode in ("add", "sub", "mul")),
    *(
        (opcode, value_type, value_type)
        for value_type in (UINT8, UINT32, UINT64)
        for opcode in (*INTEGER_OPCODES, *COMPARISONS)
    ),
    *(
        (opcode, value_type, value_type)
        for value_type in (FLOAT32, FLOAT64)
        for opcode in ("add", "sub", "mul", "div", "fmod", "neg", "abs", "sqrt", "floor", "copysign", *COMPARISONS)
    ),
    *((opcode, BOOL, BOOL) for opcode in ("and", "or", "xor", "not", "eq", "count_lanes")),
    *((opcode, FLOAT64, FLOAT64) for opcode in ("high_word", "low_word")),
    *((opcode, UINT32, UINT32) for opcode in ("mul_high", "join_words", "float32_from_bits")),
    *(("select", value_type, value_type) for value_type in FULL_BOUNDS),
    *(("convert", source, target) for source in FULL_BOUNDS for target in FULL_BOUNDS),
]
UNARY_OPCODES = "neg", "abs", "sqrt", "floor", "not", "count_lanes", "high_word", "low_word", "float32_from_bits"


def get_dtype(value_type):
    return {BOOL: "uint8", INT: "int64"}.get(value_type, value_type.value)


def draw_samples(choices, value_type, bounds):
    """Return samples of `value_type` within `bounds` near powers of two, where representations change."""
    if value_type.is_float:
        special_values = [0.0, -0.0, 0.5, -2.5, 1e-42, math.inf, 2.0**31, -(2.0**53)]
        return [
            choices.choice([*special_values, *[choices.gauss() * 2.0 ** choices.randint(-60, 60)] * 16])
            for _ in range(SAMPLE_COUNT)
        ]
    candidates = [bounds.low, bounds.high, 2**60 + 2**36 + 1, *(choices.randint(*bounds[:2]) for _ in range(40))]
    powers = 0, 1, 5, 24, 31, 32, 53, 62
    candidates += [sign * 2**power + offset for sign in (1, -1) for power in powers for offset in (-1, 0, 1)]
    return choices.choices([value for value in candidates if bounds.contains(value)], k=SAMPLE_COUNT)


def build_operation_case(choices, opcode, operand_type, target_type, ranges):
    """Return a kernel that applies `opcode` to arrays of samples, and those arrays."""
    builder, arrays, operands = Builder(simplifies=True), {}, []
    with builder.loop_over("i", 0, SAMPLE_COUNT) as index:
        for name, value_type, bounds in zip("abc", (operand_type, operand_type, BOOL), (*ranges, None), strict=True):
            array = define_array(name, get_dtype(value_type), value_type, bounds)
            arrays[name] = np.array(draw_samples(choices, value_type, array.bounds), array.dtype)
            operands.append(builder.load(array, index))
        if opcode == "convert":
            result = builder.convert(operands[0], target_type)
        elif opcode == "select":
            result = builder.select(operands[2], *operands[:2])
        else:
            result = builder.emit(opcode, *operands[: 1 if opcode in UNARY_OPCODES else 2])
        builder.store(define_array("result", get_dtype(result.type), result.type), index, result)
        if result.type is INT:  # an integer array cannot represent -0
            builder.store(define_array("as_float", "float64", FLOAT64), index, result)
    arrays |= {"result": np.zeros(SAMPLE_COUNT, get_dtype(result.type)), "as_float": np.zeros(SAMPLE_COUNT)}
    return builder.build_function("kernel"), arrays


def test_signatures_cover_every_opcode():
    assert {opcode for opcode, _, _ in SIGNATURES} == OPERATIONS.keys() - {"assume"}


def test_operations_equal_the_interpreter():
    choices, cases = random.Random(1), []
    for opcode, operand_type, target_type in SIGNATURES:
        for left_range in INT_RANGES if operand_type is INT else [None]:
            for right_range in INT_RANGES if operand_type is INT and opcode != "convert" else [None]:
                if opcode == "clamp_index" and (right_range is None or right_range.low < 0):
                    continue
                kernel, arrays = build_operation_case(
                    choices, opcode, operand_type, target_type, (left_range, right_range)
                )
                cases.append((f"{opcode} {operand_type} {target_type} {left_range} {right_range}", kernel, arrays))
    jobs = [
        {
            "source": printer.KernelPrinter([kernel], {}).source,
            "arrays": {name: encode_array(values) for name, values in arrays.items()},
        }
        for _, kernel, arrays in cases
    ]
    for (label, kernel, arrays), actual in zip(cases, run_node("call_kernels.mjs", jobs), strict=True):
        Interpreter(arrays, {}).call(kernel, [])
        for name in "result", "as_float":
            actual_values = np.frombuffer(base64.b64decode(actual[name]), arrays[name].dtype)
            assert list(map(repr, actual_values.tolist())) == list(map(repr, arrays[name].tolist())), label
