"""Golden runs of every catalogue and example game. tests/formats/games.json has the results of version 0.2.0."""

import hashlib
import itertools

import networkx as nx
import numpy as np

from cooplab.models import GameModel
from support.paths import EXAMPLES

CATALOGUE_GAMES = "bush-mosteller", "loners", "mixed", "public-goods", "reputation", "sarsa"
EXAMPLE_GAMES = "double_q", "learners_and_imitators", "noisy_rewards", "punishers"
GRAPH = nx.disjoint_union(nx.wheel_graph(40), nx.disjoint_union(nx.circulant_graph(30, [1, 7]), nx.empty_graph(1)))
SETUPS = {
    "synchronous": {"size": 13, "schedule": "synchronous"},
    "eight neighbours": {"size": 7, "neighbours": 8, "schedule": "synchronous"},
    "tiled": {"size": 163, "schedule": "synchronous"},
    "network": {"network": GRAPH, "schedule": "synchronous"},
    "random": {"size": 13, "schedule": "random"},
    "random on a network": {"network": GRAPH, "schedule": "random"},
}
GOLDEN_RUNS = [f"{game}, {setup}" for game, setup in itertools.product(CATALOGUE_GAMES + EXAMPLE_GAMES, SETUPS)]


def compute_digests(model):
    """Return the cooperation level of `model`, and a digest of each variable and of the tables."""
    arrays = {name: model.variable(name) for name in model.population.variables}
    if tables := model.population.tables:
        arrays["tables"] = tables.values
    digests = {
        name: hashlib.sha256(np.asarray(values, "<f8").tobytes()).hexdigest()[:12] for name, values in arrays.items()
    }
    return {"cooperation_mean": model.cooperation_mean, **digests}


def play_golden_run(name, **parameters):
    game, setup = name.split(", ")
    source = game if game in CATALOGUE_GAMES else EXAMPLES / "games" / f"{game}.py"
    model = GameModel(game=source, rng=2**40 + 7, **SETUPS[setup], **parameters)
    results = []
    for round_count in 0, 1, 6, 193:
        model.advance(round_count)
        results.append(compute_digests(model))
    return {"start": results[0], "round 7": results[2], "round 200": results[3]}
