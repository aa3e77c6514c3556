"""A Hypothesis strategy for complete games: variables, stages, branches, loops, helpers and tables."""

from dataclasses import dataclass, field

import networkx as nx
from hypothesis import strategies as st

PARAMETERS = {"rate": 0.3, "scale": -1.75, "level": 2, "enabled": True}
PREAMBLE = """\
import math
from cooplab.rules import epsilon_greedy, greedy, pairwise
_round = round  # the argument `round` shadows the builtin
WEIGHTS = (0.25, -1, 3.5)
MATRIX = ((1, 2, 3), (4, 5, 6), (7, 8, 9))
def _clip(value, low=-2.0, high=2):
    if value < low:
        return low
    elif value > high:
        return high
    return value
def _split(value):
    return value // 2, value % 2
"""
# B, I and F are placeholders for bool, int and float expressions.
TEMPLATES = {
    bool: [
        "F < F", "F >= F", "I == I", "I != I", "I <= F < F", "not B", "B and B", "B or B", "B & B", "B ^ B",
        "I in (0, 2)", "B if B else B", "bool(I)", "(I, B) == (1, True)", "any((B, I))",
    ],
    int: [
        "I + I", "I - I", "I * I", "B + B", "-I", "I // 3", "I % 4", "I % -3", "min(I, I)", "abs(I)", "I & I",
        "int(_clip(F) * 3)", "I if B else I", "MATRIX[I % 3][I % -3]", "I >> 1", "_split(I)[1]", "B or I",
        "_round(_clip(F) * 2)", "math.floor(_clip(F))", "2 ** (I % 4)", "greedy((F, F), 0)", "sum((I, B, 2))",
        "I // (1 + abs(I))", "I % (-1 - abs(I))", "I * 3_000_000_000 % 1009",
    ],
    float: [
        "F + F", "F - F", "F * F", "F * I", "B * F", "F / 4", "I / 7", "F / (1 + abs(F))", "-F", "max(F, F)",
        "min(F, 1)", "float(I)", "_clip(F)", "_clip(F, high=0.5) + 0.0", "F if B else F", "F if B else 1.0 * I",
        "WEIGHTS[I % 3] * 1.0", "F % 1.5", "F // 0.3", "math.sqrt(abs(F))", "sum((F, F, 0.1))", "_round(F, 2)",
        "pairwise(B, I, I, 1, F, 1.5, 0) + 0.0", "(F, F)[B]", "0.5 * 2 ** (I % 5 - 2)",
    ],
}  # fmt: skip
RISKY_TEMPLATES = {
    bool: ["F / F < 1"],
    int: ["I // I", "I % I", "MATRIX[I][0]", "1 << I % 7 - 1"],
    float: ["F / I", "math.sqrt(F)", "WEIGHTS[I] * 1.0"],
}
LIBRARY_CALLS = (
    "math.exp({})", "math.tanh({})", "math.log(abs({}))", "math.sin({})", "math.atan2({}, 1.5)", "abs({}) ** 1.7",
    "math.erf({})", "math.log1p({})", "({}) ** 2", "math.hypot({}, 2)",
)  # fmt: skip


@dataclass
class GeneratedGame:
    source: str = ""
    actions: tuple = ("C", "D")
    schedule: str = "synchronous"
    value_types: dict = field(default_factory=dict)
    """The value type of each variable, in dependency order."""
    recomputed: list = field(default_factory=list)
    tables: list = field(default_factory=list)
    uses_math_library: bool = False
    """Whether the game calls math functions, which differ from CPython's by a few ulp."""
    space: dict = field(default_factory=dict)
    seed: int = 0

    def __repr__(self):
        space = {name: list(value.edges) if name == "network" else value for name, value in self.space.items()}
        return f"{space}, seed {self.seed}:\n{self.source}"


class FunctionGenerator:
    """Generates one function. An argument is added to the signature when an expression first uses it."""

    def __init__(self, random, game, arguments, is_risky):
        self.random, self.game, self.available, self.is_risky = random, game, arguments, is_risky
        self.arguments, self.locals, self.local_count = {}, {}, 0

    def choose_name(self, value_type):
        local_names = [name for name, name_type in self.locals.items() if name_type is value_type]
        if local_names and self.random.random() < 0.6:
            return self.random.choice(local_names)
        groups = [[name for name, name_type in group.items() if name_type is value_type] for group in self.available]
        name = self.random.choice(self.random.choice([group for group in groups if group]))
        self.arguments[name.partition("[")[0]] = None
        return name

    def write_expression(self, value_type, depth=2):
        random = self.random
        if depth <= 0 or random.random() < 0.15:
            if random.random() < 0.8:
                return self.choose_name(value_type)
            constants = {
                bool: ["True", "False"],
                int: ["0", "1", "3", "(-2)"],
                float: ["0.5", "0.1", "(-2.25)", "(1 / 3)"],
            }
            return random.choice(constants[value_type])
        templates = (RISKY_TEMPLATES if self.is_risky and random.random() < 0.15 else TEMPLATES)[value_type]
        if value_type is float and self.game.uses_math_library and random.random() < 0.3:
            argument = f"float(_clip({self.write_expression(float, depth - 1)}, -0.9))"
            return f"({random.choice(LIBRARY_CALLS).format(argument)})"
        types = {"B": bool, "I": int, "F": float}
        template = random.choice(templates)
        parts = [
            self.write_expression(types[letter], depth - 1)
            if letter in types
            and not (template[index - 1 : index].isalpha() or template[index + 1 : index + 2].isalpha())
            else letter
            for index, letter in enumerate(template)
        ]
        return f"({''.join(parts)})"

    def write_block(self, write_result, depth, in_loop=False):
        outer_locals, lines = dict(self.locals), []
        for _ in range(self.random.randint(1, 2)):
            lines += self.write_statement(write_result, depth, in_loop)
        self.locals = self.locals if self.is_risky and self.random.random() < 0.1 else outer_locals
        return [f"    {line}" for line in lines]

    def write_statement(self, write_result, depth, in_loop):
        random, expression = self.random, self.write_expression
        choices = (
            ["assign"] * 2 + ["update"] * 3 * bool(self.locals) + ["return", "assert" if self.is_risky else "assign"]
        )
        choices += ["if", "if", "for", "while"] * (depth > 0) + ["break", "continue"] * in_loop
        match random.choice(choices):
            case "assign":
                value_type, name = random.choice([bool, int, float, float]), self.create_local()
                line, self.locals[name] = f"{name} = {expression(value_type)}", value_type
                return [line]
            case "update":
                name, value_type = random.choice(list(self.locals.items()))
                operator = "=" if value_type is bool else random.choice(["=", "+=", "-="])
                return [f"{name} {operator} {expression(value_type, 1)}"]
            case "return":
                return [f"if {expression(bool, 1)}:", f"    return {write_result()}"]
            case "assert":
                return [f"assert {expression(bool, 1)} or {expression(float, 0)} < 0.99"]
            case "if":
                lines = [f"if {expression(bool)}:", *self.write_block(write_result, depth - 1, in_loop)]
                return lines + (
                    ["else:", *self.write_block(write_result, depth - 1, in_loop)] if random.random() < 0.5 else []
                )
            case "for":
                name, is_range = self.create_local(), random.random() < 0.7
                iterable = (
                    random.choice(["range(3)", f"range({expression(int, 0)} % 4)"])
                    if is_range
                    else f"({expression(float, 0)}, 0.5)"
                )
                self.locals[name] = int if is_range else float
                lines = [f"for {name} in {iterable}:", *self.write_block(write_result, depth - 1, True)]
                self.locals.pop(name)
                return lines + (["else:", *self.write_block(write_result, 0, in_loop)] if random.random() < 0.2 else [])
            case "while":
                name = self.create_local()
                header = [f"{name} = 0", f"while {name} < 3 and {expression(bool, 1)}:", f"    {name} += 1"]
                return header + self.write_block(write_result, depth - 1, True)
            case keyword:
                return [f"if {expression(bool, 1)}:", f"    {keyword}"]

    def create_local(self):
        self.local_count += 1
        return f"local_{self.local_count}"

    def write_function(self, name, value_type, result_template="{}", required_arguments=(), annotation=""):
        self.arguments = dict.fromkeys(required_arguments)

        def write_result():
            return result_template.format(*(self.write_expression(value_type) for _ in result_template.split("{}")[1:]))

        lines = []
        for _ in range(self.random.choice([0, 0, 1, 2, 3])):
            lines += self.write_statement(write_result, 2, in_loop=False)
        lines.append(f"return {write_result()}")
        header = f"def {name}({', '.join(self.arguments)}) -> {annotation or value_type.__name__}:"
        return "\n".join([header, *(f"    {line}" for line in lines), ""])


def list_variable_arguments(game, names, prefix):
    """Return the player arguments for the variables `names`, followed by their neighbour reductions."""
    player_arguments = {f"{prefix}{name}": game.value_types[name] for name in names}
    neighbours = {}
    for argument, value_type in player_arguments.items():
        neighbours |= {f"sum_{argument}": float if value_type is float else int, f"mean_{argument}": float}
        selections = ["partner", "max", "min", *["best"] * ("payoff" in names)]
        neighbours |= {f"{selection}_{argument}": value_type for selection in selections}
    if "action" in names:
        player_arguments["cooperated" if prefix else "cooperates"] = bool
        neighbours |= {f"count_{prefix}{action.lower()}": int for action in game.actions}
    return player_arguments, neighbours


def generate_game(random):
    game = GeneratedGame(actions=("C", "D", "E")[: random.randint(2, 3)], seed=random.getrandbits(63))
    game.schedule, game.uses_math_library = random.choice(["synchronous", "random"]), random.random() < 0.25
    game.tables = ["q", "b"][: random.choice([0, 0, 1, 1, 2])]
    names = [*random.sample(["mood", "stock", "trust", "wealth"], random.randint(0, 3)), "payoff"]
    random.shuffle(names)
    names.insert(random.choice([0, 0, 1]), "action")
    if game.tables:
        names.insert(random.randint(names.index("action") + 1, len(names)), "state")
    types = {"action": int, "state": int, "payoff": float}
    game.value_types = {"talent": float} | {
        name: types.get(name) or random.choice([bool, int, float]) for name in names
    }
    is_risky = random.random() < 0.3
    fixed = {"round": int, "degree": int, "index": int, "talent": float, "sum_talent": float, "max_degree": int}
    parameters = {name: type(default) for name, default in PARAMETERS.items()}
    luck_arguments = {"luck": float, "luck_2": float}
    state_count = random.choice(["2", "3", "degree + 2", "20"])
    results = {"action": f"{{}} % {len(game.actions)}", "state": f"{{}} % ({state_count})"}
    functions = [
        f"def start_talent(luck, {', '.join(f'{name}={value}' for name, value in PARAMETERS.items())}):\n"
        "    return luck * rate * level + scale * enabled\n",
        "def total_talent(talent, sum_talent):\n    return talent + sum_talent\n",
    ]

    def write_function(name, value_type, groups, result="{}"):
        result = {int: "{} % 1000"}.get(value_type, "{}") if result == "{}" else result
        generator = FunctionGenerator(random, game, [fixed, parameters, *groups], is_risky)
        functions.append(generator.write_function(name, value_type, result, ["degree"] * ("degree" in result)))

    def list_entries(prefix):
        return {f"{prefix}{table}_{action.lower()}": float for table in game.tables for action in game.actions}

    stored, previous = [], list_variable_arguments(game, names, "previous_")
    for position, name in enumerate(names):
        groups = [*list_variable_arguments(game, names[:position], "")]
        if name not in results and random.random() < 0.4:
            game.recomputed.append(name)
            groups += [luck_arguments] * random.randint(0, 1)
        else:
            stored += [name] * (name not in results)
            groups += [
                *previous,
                luck_arguments,
                list_entries(""),
                list_entries("next_") if "state" in names[:position] else {},
            ]
            if name == "state":  # it also computes the initial state, so its inputs must precede it
                groups = [*list_variable_arguments(game, names[:position], ""), luck_arguments, {"previous_state": int}]
            elif name != "action":
                write_function(f"start_{name}", game.value_types[name], [luck_arguments])
        write_function(name, game.value_types[name], groups, results.get(name, "{}"))
    for table in game.tables:
        groups = [
            *list_variable_arguments(game, names, ""),
            *previous,
            luck_arguments,
            list_entries(""),
            list_entries("next_"),
            {table: float},
        ]
        write_function("update" if table == "q" else f"update_{table}", float, groups)
        if random.random() < 0.3:
            write_function(f"start_{table}", float, [luck_arguments, {"state": int, "action": int}])
    if game.tables:
        functions.append(f"def states({'degree' * ('degree' in state_count)}):\n    return {state_count}\n")
    game.value_types["total_talent"] = float
    game.recomputed.append("total_talent")
    header = (
        f"actions = {game.actions}\nschedule = {game.schedule!r}\nstored = {stored}\nrecomputed = {game.recomputed}\n"
    )
    game.source = PREAMBLE + header + "".join(functions)
    if random.random() < 0.5:
        game.space = {"size": random.randint(3, 6), "neighbours": random.choice([4, 4, 8])}
    else:
        game.space = {
            "network": nx.gnm_random_graph(random.randint(3, 20), random.randint(2, 25), random.randrange(99))
        }
    return game


games = st.randoms(use_true_random=True).map(generate_game)
