"""Tests that every backend matches the interpreter, which matches CPython in double precision, including faults.

For a longer search, set COOPLAB_GAME_COUNT, and COOPLAB_GAME_SEED for other games.
"""

import linecache
import os
import random
from unittest import mock

import numpy as np
from hypothesis import Phase, event, given, seed, settings

from cooplab.engine.frontend import source
from cooplab.engine.frontend.loader import GameFile, load_game_text
from cooplab.engine.kernels.optimisations import OPTIMISATION_NAMES
from cooplab.engine.runtime import population as population_module
from cooplab.engine.runtime import tiling
from cooplab.engine.runtime.population import Population
from cooplab.engine.runtime.topology import Torus
from cooplab.errors import RuleError, RuleFault
from cooplab.models import GameModel
from cooplab.models.game.parameters import GameParameters
from support.agents import DelegatingPlayer
from support.game_generator import PARAMETERS, games
from support.python_oracle import Oracle

CALL_LENGTHS = 1, 4
GAME_COUNT = int(os.environ.get("COOPLAB_GAME_COUNT", "14"))


def capture_state(population):
    tables = population.tables
    state = {name: values.tobytes() for name, values in population.variables.items()}
    return state | {"tables": tables and np.ascontiguousarray(tables.values).tobytes()}


def serialize_fault(fault):
    return {"fault": (fault.rule_name, fault.player, fault.line), "round": fault.round}


def play_population(game, topology, generated, precision, thread_count=1, **options):
    """Run `game` on `topology`, and return the population and its final state or fault."""
    is_sequential, cooperator_counts = generated.schedule == "random", np.zeros(sum(CALL_LENGTHS), np.int64)
    population = Population(
        game, topology, generated.seed, PARAMETERS, is_sequential=is_sequential, precision=precision, **options
    )
    try:
        population.initialise_run()
        for first_round, round_count in zip((1, 1 + CALL_LENGTHS[0]), CALL_LENGTHS, strict=True):
            population.play_rounds(
                first_round, round_count, cooperator_counts[first_round - 1 :][:round_count], thread_count
            )
    except RuleFault as fault:
        return population, serialize_fault(fault) | {"message": str(fault)}
    return population, capture_state(population) | {"counts": cooperator_counts.tolist()}


def assert_agents_match(game, generated, precision, expected, **engine):
    try:
        model = GameModel(game=game, precision=precision, rng=generated.seed, **generated.space, **engine)
        model.advance(sum(CALL_LENGTHS))
        actual = capture_state(model.population)
    except RuleFault as fault:
        actual = serialize_fault(fault)
        # The agents refresh recomputed variables after every round, and the loops only after every call.
        if generated.schedule == "random" and fault.rule_name in generated.recomputed:
            assert fault.round <= expected.get("round", fault.round)
            return
    assert actual == {name: expected.get(name) for name in actual}


def assert_matches_cpython(generated, population, expected):
    oracle = Oracle(
        generated, [population.topology.get_neighbours(index) for index in range(population.player_count)], PARAMETERS
    )
    failure = (
        oracle.initialize_variables() or oracle.play_rounds(CALL_LENGTHS[0]) or oracle.play_rounds(CALL_LENGTHS[1])
    )
    if any(message_fragment in expected.get("message", "") for message_fragment in ("NaN", "overflowed")):
        event("a fault that CPython does not have")
    elif failure or "fault" in expected:
        assert failure, expected
        assert expected.get("round") == failure.round
        assert expected["fault"] in failure.faults
    else:
        assert {name: values.tolist() for name, values in population.variables.items()} == oracle.values
        for player in range(population.player_count) if generated.tables else ():
            rows = np.hstack([oracle.tables[table][player] for table in generated.tables])
            assert population.tables.get_player_table(player).tolist() == rows.tolist()


def load_without_source(generated):
    exec(compile(generated.source, "game.py", "exec"), namespace := {})
    with mock.patch.dict(linecache.cache, clear=True), mock.patch.object(source, "_definitions", {}):
        try:
            return GameFile(generated.source, "game.py", False, namespace)
        except RuleError as error:
            assert "is unavailable" in str(error)
            event("nested loops that cannot be rebuilt from bytecode")
            return None


@seed(int(os.environ.get("COOPLAB_GAME_SEED", "1")))
@settings(max_examples=GAME_COUNT, phases=[Phase.generate], derandomize=False)
@given(games)
def test_backends_match_the_interpreter_and_cpython(generated):
    choices = random.Random(generated.seed)
    precision = choices.choice(["double", "double", "single"])
    game = load_game_text(generated.source, "game.py")
    topology = GameParameters.from_mapping({"game": game, **generated.space}).create_space(generated.seed).topology
    population, expected = play_population(game, topology, generated, precision, is_interpreted=True)
    event(f"{generated.schedule}, {precision}, {'fault' if 'fault' in expected else 'no fault'}")
    if precision == "double" and not generated.uses_math_library:
        assert_matches_cpython(generated, population, expected)
    assert play_population(game, topology, generated, precision)[1] == expected
    disabled_optimisations = " ".join(
        choices.sample(OPTIMISATION_NAMES, choices.choice([1, 3, 6, len(OPTIMISATION_NAMES)]))
    )
    with mock.patch.dict(os.environ, COOPLAB_DISABLE=disabled_optimisations):
        assert play_population(game, topology, generated, precision)[1] == expected, disabled_optimisations
    engine = choices.choice([{"engine": "agents"}, {"engine": "agents"}, {"agent_class": DelegatingPlayer}])
    assert_agents_match(game, generated, precision, expected, **engine)
    # CPython's compiler may fold more constants than the source shows, which changes the rounding in single precision.
    if precision == "double" and (decompiled_game := load_without_source(generated)):
        assert play_population(decompiled_game, topology, generated, precision, is_interpreted=True)[1] == expected
    if isinstance(topology, Torus) and generated.schedule == "synchronous":
        large_topology = Torus(37, topology.degree)
        untiled_result = play_population(game, large_topology, generated, precision)[1]
        with (
            mock.patch.object(population_module, "MIN_TILED_PLAYERS", 0),
            mock.patch.multiple(tiling, MIN_PLAYERS_PER_THREAD=1, TILE_PLAYERS=128),
        ):
            assert play_population(game, large_topology, generated, precision, thread_count=2)[1] == untiled_result
