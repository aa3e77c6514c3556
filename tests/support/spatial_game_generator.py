"""A Hypothesis strategy for games with links, groups, model variables, arrays, decisions, movement and rewiring."""

from dataclasses import dataclass, field
from typing import NamedTuple

import networkx as nx
from hypothesis import strategies as st

from support.game_generator import PARAMETERS, PREAMBLE, FunctionGenerator, GeneratedGame

IMPORTS = "from cooplab.rules import array, choice, moves, per_group, per_member, per_model, rewires\n"
NAMES = {
    "player": ["mood", "stock", "trust"],
    "member": ["bond", "debt"],
    "group": ["pot", "norm"],
    "model": ["climate", "price"],
}
SPACES = "lattice", "network", "network", "rewired", "rewired", "hypergraph", "sparse", "sparse", "well-mixed"
REDUCTIONS = {
    ("player", "player"): ["sum", "mean", "max", "min", "partner"],
    ("player", "member"): ["sum", "mean", "max", "min", "partner"],
    ("player", "group"): ["sum", "mean", "max", "min", "partner"],
    ("group", "player"): ["sum", "mean", "max", "min"],
    ("group", "member"): ["sum", "mean", "max", "min"],
    ("member", "player"): ["other"],
    ("member", "member"): ["other"],
}
"""The relations, keyed by the owner types of the function and of the variable."""


class Variable(NamedTuple):
    name: str
    owner: str
    value_type: type
    length: int = 0
    """The element count of an array variable."""
    choice_count: int = 0
    is_derived: bool = False


class Decision(NamedTuple):
    """The function and variable names associated with one table."""

    variable: Variable
    table: str
    state: str
    update: str
    entry: str
    state_count: int


@dataclass(repr=False)
class SpatialGame(GeneratedGame):
    space_type: str = "lattice"
    variables: dict = field(default_factory=dict)
    """The variables in dependency order."""
    decisions: list = field(default_factory=list)
    effect: str = ""
    """The variable that moves or rewires."""
    has_running_float_sums: bool = False
    """Whether the random schedule updates float sums incrementally, which rounds differently from the oracle."""

    def __repr__(self):
        space = {
            name: list(value.edges) if isinstance(value, nx.Graph) else value for name, value in self.space.items()
        }
        return f"{space}, seed {self.seed}:\n{self.source}"


def list_elements(name, value_type, length):
    return {f"{name}[{index}]": value_type for index in range(length)} if length else {name: value_type}


def list_arguments(game, owner, variables, prefix):
    """Return the arguments available to `owner`: direct, per relation, split by a choice, and population-wide."""
    direct_arguments, relation_arguments, split_arguments, population_arguments = {}, {}, {}, {}
    for variable in variables:
        subject, value_type, length = f"{prefix}{variable.name}", variable.value_type, variable.length
        sum_type = float if value_type is float else int
        result_types = {"sum": sum_type, "mean": float}
        if variable.owner in (owner, "model") or owner == "member":
            direct_arguments |= list_elements(subject, value_type, length)
        is_in_turn = game.schedule == "random" and owner != "model"
        may_sum_all = not is_in_turn or (
            variable.owner == "player"
            and not variable.is_derived
            and (value_type is not float or game.has_running_float_sums)
        )
        operations = REDUCTIONS.get((owner, variable.owner), [])
        if game.space_type == "hypergraph" and owner == "member":
            operations = []
        elif game.space_type == "well-mixed" and operations:
            operations = ["partner", *["sum", "mean"] * may_sum_all]
        for operation in operations:
            relation_arguments |= list_elements(
                f"{operation}_{subject}", result_types.get(operation, value_type), length
            )
        if variable.choice_count and "sum" in operations:
            split_arguments |= list_elements(f"count_{subject}", int, variable.choice_count)
            split_arguments |= list_elements(f"share_{subject}", float, variable.choice_count)
        if "sum" in operations and not length and game.space_type != "well-mixed":
            for key in (key for key in variables if key.choice_count and key.owner == variable.owner):
                split_arguments |= list_elements(f"sum_{subject}_by_{key.name}", sum_type, key.choice_count)
        if variable.owner != "model" and may_sum_all:
            for operation in "sum", "mean", *["max", "min"] * (not is_in_turn):
                result_type = result_types.get(operation, value_type)
                population_arguments |= list_elements(f"global_{operation}_{subject}", result_type, length)
            if variable.choice_count:
                population_arguments |= list_elements(f"global_share_{subject}", float, variable.choice_count)
    return [direct_arguments, relation_arguments, relation_arguments, split_arguments, population_arguments]


def list_builtins(game, owner):
    names = ["round", "player_count"]
    if owner in ("player", "member"):
        names += ["degree", "index", *["group_count"] * (game.space_type == "hypergraph")]
    if owner in ("group", "member"):
        names += ["member_count", "index"]
    return dict.fromkeys(names, int)


def generate_space(random, space_type):
    player_count = random.randint(5, 20)
    match space_type:
        case "lattice" | "sparse":
            space = {"size": random.randint(3, 6), "neighbours": random.choice([4, 4, 8])}
            return space | ({"density": random.choice([0.3, 0.6, 0.9])} if space_type == "sparse" else {})
        case "hypergraph" if random.random() < 0.5:
            return {"network": "hypergraph", "players": player_count, "degree": 2, "group_size": random.randint(2, 4)}
        case "hypergraph":
            groups = [random.sample(range(player_count), random.randint(1, 5)) for _ in range(random.randint(1, 9))]
            return {"groups": groups, "players": player_count}
        case "well-mixed":
            return {"network": "well-mixed", "players": player_count}
    return {"network": nx.gnm_random_graph(player_count, random.randint(2, 30), random.randrange(99))}


def generate_variables(random, game):
    owners = ["player", "model"]
    if game.space_type in ("network", "rewired", "hypergraph") or (
        game.space_type == "lattice" and random.random() < 0.3
    ):
        owners += ["member", "group"]
    candidates = [(name, owner) for owner in owners for name in NAMES[owner]]
    variables, derived_count = [], 0
    for name, owner in random.sample(candidates, random.randint(2, 5)):
        is_derived = owner != "model" and derived_count < 2 and random.random() < 0.3
        derived_count += is_derived
        if random.random() < 0.35:
            variables.append(Variable(name, owner, int, 0, random.randint(2, 5), is_derived))
        else:
            value_type = random.choice([bool, int, float, float])
            variables.append(Variable(name, owner, value_type, random.choice([0, 0, 0, 2]), 0, is_derived))
    if game.actions:
        variables.insert(random.randint(0, 1), Variable("action", "player", int, 0, len(game.actions)))
    for variable in [candidate for candidate in variables if candidate.choice_count and not candidate.is_derived]:
        if random.random() < 0.5:
            name = variable.name
            names = (
                ("q", "state", "update", "q")
                if name == "action"
                else (name, f"{name}_state", f"update_{name}", f"{name}_entry")
            )
            game.decisions.append(Decision(variable, *names, random.choice([2, 3, 9])))
            position = random.randint(variables.index(variable) + 1, len(variables))
            variables.insert(position, Variable(names[1], variable.owner, int))
    if game.space_type == "rewired" or (game.space_type == "sparse" and random.random() < 0.8):
        game.effect = "urge"
        owner = random.choice(["player", "member"]) if game.space_type == "rewired" else "player"
        variables.insert(random.randint(1, len(variables)), Variable("urge", owner, int))
    return variables


def generate_spatial_game(random):
    game = SpatialGame(actions=random.choice([(), ("C", "D"), ("C", "D", "E")]), seed=random.getrandbits(63))
    game.schedule, game.space_type = random.choice(["synchronous", "random"]), random.choice(SPACES)
    game.has_running_float_sums = game.schedule == "random" and random.random() < 0.2
    game.space, variables = generate_space(random, game.space_type), generate_variables(random, game)
    game.variables = {"talent": Variable("talent", "player", float)} | {
        variable.name: variable for variable in variables
    }
    game.recomputed = [variable.name for variable in variables if variable.is_derived]
    state_counts = {decision.state: decision.state_count for decision in game.decisions}
    parameters, luck_arguments = (
        {name: type(default) for name, default in PARAMETERS.items()},
        {"luck": float, "luck_2": float},
    )
    defaults = ", ".join(f"{name}={value}" for name, value in PARAMETERS.items())
    functions = [
        f"def start_talent(luck, {defaults}):\n    return luck * rate * level + scale * enabled\n",
        "def total_talent(talent):\n    return 2 * talent\n",
    ]

    def write_function(name, variable, argument_groups, result="", decorators=(), required_arguments=()):
        generator = FunctionGenerator(
            random, game, [parameters, list_builtins(game, variable.owner), *argument_groups], False
        )
        modulus = variable.choice_count or state_counts.get(variable.name, 1000)
        result = result or {int: f"{{}} % {modulus}", float: "_clip({}, -5.0, 5.0)", bool: "{}"}[variable.value_type]
        annotation = f"array({variable.length}, {variable.value_type.__name__})" if variable.length else ""
        result = f"({result}, {result})" if variable.length else result
        function = generator.write_function(name, variable.value_type, result, required_arguments, annotation)
        functions.append("".join(f"@{decorator}\n" for decorator in decorators) + function)

    def list_rows(owner, prefix=""):
        return {
            f"{prefix}{decision.table}_row[{column}]": float
            for decision in game.decisions
            if decision.variable.owner == owner
            for column in range(decision.variable.choice_count)
        }

    for position, variable in enumerate(variables):
        name, owner = variable.name, variable.owner
        # A state is ambiguous as an input of its own decision, so only update functions read state variables.
        preceding_variables = [
            game.variables["talent"],
            *(preceding for preceding in variables[:position] if preceding.name not in state_counts),
        ]
        groups = [luck_arguments, *list_arguments(game, owner, preceding_variables, "")]
        decorators = [f"per_{owner}"] * (owner != "player" and name not in state_counts)
        if variable.choice_count and name != "action":
            decorators.append(f"choice{tuple('abcde'[: variable.choice_count])}")
        if not variable.is_derived:
            groups += [*list_arguments(game, owner, variables, "previous_"), list_rows(owner)]
        if name != game.effect:
            write_function(name, variable, groups, decorators=decorators)
            if not variable.is_derived and name != "action":
                write_function(f"start_{name}", variable, [luck_arguments, luck_arguments])
        elif game.space_type == "sparse":
            write_function(name, variable, groups, "({} + int(luck * 8)) % 8", ["moves"], ["luck"])
        else:
            result = "({} + int(luck * 3)) % 3 * (degree < player_count - 1)"
            write_function(name, variable, groups, result, [*decorators, "rewires"], ["luck", "degree", "player_count"])
    for decision in game.decisions:
        owner = decision.variable.owner
        groups = [*list_arguments(game, owner, variables, ""), *list_arguments(game, owner, variables, "previous_")]
        groups += [luck_arguments, list_rows(owner), list_rows(owner, "next_"), {decision.entry: float}]
        write_function(decision.update, Variable("", owner, float), groups)
        functions.append(f"def {decision.state}s():\n    return {decision.state_count}\n")
    game.variables["total_talent"] = Variable("total_talent", "player", float, is_derived=True)
    game.recomputed.append("total_talent")
    always_stored = {
        "action",
        game.effect,
        *NAMES["model"],
        *state_counts,
        *(decision.table for decision in game.decisions),
    }
    stored = [variable.name for variable in variables if not (variable.is_derived or variable.name in always_stored)]
    header = (
        f"actions = {game.actions}\nschedule = {game.schedule!r}\nstored = {stored}\nrecomputed = {game.recomputed}\n"
    )
    game.source = IMPORTS + PREAMBLE + header + "".join(functions)
    return game


spatial_games = st.randoms(use_true_random=True).map(generate_spatial_game)
