"""Golden runs of the built-in models. tests/formats/seeds.json has the results of version 0.1.0."""

import hashlib
import json

import networkx as nx
import numpy as np

from cooplab.agents import QLearner
from cooplab.models import DualProcessModel, ImitationModel, PunishmentModel
from support.paths import EXAMPLES, FORMATS

GENERATORS = "ring", "erdos-renyi", "watts-strogatz", "barabasi-albert"
NETWORKS = {name: {"network": name, "players": 40, "degree": 6} for name in GENERATORS} | {
    "graph": {"network": nx.disjoint_union(nx.wheel_graph(30), nx.empty_graph(2))},
    "file": {"network": FORMATS / "run-1" / "friends.csv"},
}
RULES = {name: EXAMPLES / "rules" / f"{name}.py" for name in ("last_action", "sharing", "snowdrift", "softmax")} | {
    name: FORMATS / "own-rules-1" / f"{name}.py" for name in ("imports", "names", "memory")
}
NOWAK_AND_MAY = {"rule": "best", "neighbours": 8, "self_play": True, "payoff_cd": 0, "payoff_dc": 1.85}


class GenerousLearner(QLearner):
    def choose(self):
        return super().choose() or self.random.random() < 0.1

    def learn(self, reward, next_state):
        super().learn(reward + self.state, next_state)


def paint_and_change(model):
    model.paint(np.eye(model.size, dtype=bool), True)
    model.update(cost=0.1, temptation=0.3)


def add_subclass_agents(model):
    GenerousLearner(model, 3)
    GenerousLearner(model, 17)


MODEL_RUNS = {
    "lattice": (PunishmentModel, {"size": 13}),
    "lattice, tiled": (PunishmentModel, {"size": 251}),
    "lattice, mean": (PunishmentModel, {"size": 9, "reward": "mean", "payoff_dd": -0.3, "exploration": 0.2}),
    "lattice, disc": (PunishmentModel, {"size": 12, "start": "disc", "radius": 3.5}),
    "lattice, painted": (PunishmentModel, {"size": 8}, paint_and_change),
    "lattice, subclass": (PunishmentModel, {"size": 5}, add_subclass_agents),
    **{f"q, {name}": (PunishmentModel, network) for name, network in NETWORKS.items()},
    **{f"rules, {name}": (PunishmentModel, {"size": 9, "rules": file}) for name, file in RULES.items()},
    **{
        f"rules, {name}, graph": (PunishmentModel, {"rules": RULES[name], **NETWORKS["graph"]})
        for name in ("sharing", "memory")
    },
    **{f"dual, {name}": (DualProcessModel, network) for name, network in NETWORKS.items()},
    "dual, strict": (DualProcessModel, {"degree": 8, "strict": True, "repeat_probability": 0.3}),
    **{
        f"death-birth, {name}": (DualProcessModel, {"learning": "imitation", "rounds": 300, **network})
        for name, network in NETWORKS.items()
    },
    "fermi": (ImitationModel, {"size": 30, "temptation": 0.01}),
    "fermi, eight": (ImitationModel, {"size": 17, "neighbours": 8, "self_play": True, "noise": 0.7}),
    "fermi, then best": (ImitationModel, {"size": 30, "temptation": 0.01}, lambda model: model.update(rule="best")),
    "best": (ImitationModel, {"size": 30, "rule": "best", "temptation": 0.1, "initial_cooperation": 0.8}),
    "best, eight": (ImitationModel, {"size": 31, "initial_cooperation": 0.9, **NOWAK_AND_MAY}),
}


def capture_state(model):
    """Return the measures of `model` and a digest of its player state, as JSON."""
    arrays = [model.strategies] if isinstance(model, DualProcessModel) else [model.actions]
    if isinstance(model, PunishmentModel):
        tables = [model.preferences(state) for state in range(len(model.delta_q))]
        arrays += [model.punishers, model.states, *tables, model.inspect(2)["q_table"]]
    content = b"".join(np.nan_to_num(np.asarray(values, "<f8")).tobytes() for values in arrays)
    return json.dumps({**model.measures(), "players": hashlib.sha256(content).hexdigest()[:20]})


def play_model_run(name):
    model_class, parameters, *edits = MODEL_RUNS[name]
    model = model_class(rng=2**40 + 7, **parameters)
    model.advance(101)
    for edit in edits:
        edit(model)
    model.advance(199)
    return capture_state(model)
