"""Tests that every engine matches the interpreter and CPython on generated games with links, groups or movement.

For a longer search, set COOPLAB_GAME_COUNT, and COOPLAB_GAME_SEED for other games.
"""

import os
import random
from unittest import mock

import numpy as np
from hypothesis import Phase, event, given, seed, settings

from cooplab.engine.frontend.features import Feature
from cooplab.engine.frontend.loader import load_game_text
from cooplab.engine.kernels.optimisations import OPTIMISATION_NAMES
from cooplab.engine.runtime.population import Population
from cooplab.models import GameModel
from cooplab.models.game.parameters import GameParameters
from support.agents import DelegatingPlayer
from support.game_generator import PARAMETERS
from support.spatial_game_generator import spatial_games
from support.spatial_oracle import Space, SpatialOracle

CALL_LENGTHS = 1, 4
GAME_COUNT = int(os.environ.get("COOPLAB_GAME_COUNT", "6"))


def capture_state(population):
    arrays = population.variables | population.decision_tables | population.space.arrays
    arrays |= {"tables": population.tables.values} if population.tables else {}
    return {name: values.tolist() for name, values in arrays.items()}


def play_population(game, topology, generated, precision, **options):
    is_sequential = generated.schedule == "random"
    population = Population(
        game, topology, generated.seed, PARAMETERS, is_sequential=is_sequential, precision=precision, **options
    )
    population.initialise_run()
    for first_round, round_count in zip((1, 1 + CALL_LENGTHS[0]), CALL_LENGTHS, strict=True):
        population.play_rounds(first_round, round_count, np.zeros(round_count, np.int64))
    return population


def list_groups(game, generated, topology):
    if generated.space_type == "hypergraph":
        return topology.list_groups()
    has_links = generated.space_type in ("network", "rewired") or Feature.GROUPS in game.features
    return topology.graph.edges.tolist() if has_links else []


def assert_matches_cpython(generated, population, space):
    oracle = SpatialOracle(generated, space, PARAMETERS)
    for round_count in CALL_LENGTHS:
        oracle.play_rounds(round_count)
    if generated.space_type == "sparse":
        assert population.space.arrays["positions"].tolist() == space.cells
    elif generated.effect:
        assert population.topology.edges.tolist() == space.groups
    for name, variable in generated.variables.items():
        elements = [f"{name}[{index}]" for index in range(variable.length)]
        actual = zip(*(population.variables[element].tolist() for element in elements), strict=True)
        assert (list(actual) if elements else population.variables[name].tolist()) == oracle.values[name], name
    for name, tables in oracle.tables.items():
        assert [population.get_table(name, index).tolist() for index in range(len(tables))] == tables, name


def assert_engines_match(generated):
    choices = random.Random(generated.seed)
    precision = choices.choice(["double", "double", "double", "single"])
    event(f"{generated.space_type}, {generated.schedule}")
    game = load_game_text(generated.source, "game.py")
    topology = GameParameters.from_mapping({"game": game, **generated.space}).create_space(generated.seed).topology
    population = play_population(game, topology, generated, precision, is_interpreted=True)
    expected = capture_state(population)
    if precision == "double" and not generated.has_running_float_sums:
        space = Space(generated, topology.player_count, list_groups(game, generated, topology))
        assert_matches_cpython(generated, population, space)
    assert capture_state(play_population(game, topology, generated, precision)) == expected
    disabled_optimisations = " ".join(choices.sample(OPTIMISATION_NAMES, choices.choice([1, 3, 6])))
    with mock.patch.dict(os.environ, COOPLAB_DISABLE=disabled_optimisations):
        assert capture_state(play_population(game, topology, generated, precision)) == expected, disabled_optimisations
    engine = choices.choice([{"engine": "agents"}, {"agent_class": DelegatingPlayer}])
    model = GameModel(game=game, **engine, precision=precision, rng=generated.seed, **generated.space)
    model.advance(sum(CALL_LENGTHS))
    assert capture_state(model.population) == expected


@seed(int(os.environ.get("COOPLAB_GAME_SEED", "1")))
@settings(max_examples=GAME_COUNT, phases=[Phase.generate], derandomize=False)
@given(spatial_games)
def test_engines_equal_the_interpreter_and_cpython(generated):
    assert_engines_match(generated)
