"""Plays a generated game by calling its functions in CPython, as docs/language.md specifies. It uses no engine code."""

import ast
import inspect
import math
import re
import sys
import traceback
import zlib
from typing import NamedTuple

FILENAME = "<oracle>"
FIRST_ACTION, FIRST_TABLE, TURN, PARTNER, TIE_BREAK = 0, 1, 7, 8, 11


class Fault(Exception):
    """A run-time fault in a rule, with the arguments (rule, player, line)."""


class FailedRound(NamedTuple):
    round: int
    faults: set
    """The candidate faults, of which an engine may report any one."""


def mix_bits(value):
    value = (value + 0x9E3779B97F4A7C15) % 2**64
    value = (value ^ value >> 30) * 0xBF58476D1CE4E5B9 % 2**64
    value = (value ^ value >> 27) * 0x94D049BB133111EB % 2**64
    return value ^ value >> 31


class Draws(NamedTuple):
    seed: int
    round: int
    counter: int
    stream_offset: int = 0

    def get_key(self, stream):
        return mix_bits(mix_bits(mix_bits(self.seed) ^ self.round) ^ (stream + self.stream_offset))

    def get_bits(self, stream):
        key = self.get_key(stream)
        bits = (self.counter * 0x9E3779B1 + key) % 2**32
        bits = (bits ^ bits >> 16) * 0x21F0AAAD % 2**32
        return (bits ^ bits >> 15 ^ key >> 32) * 0x735A2D97 % 2**32

    def get_luck(self, stream):
        bits = self.get_bits(stream)
        return (bits * 2**20 + (bits ^ self.get_key(stream) >> 22) % 2**20 + 0.5) / 2**52

    def choose_option(self, stream, options):
        return options[self.get_bits(stream) * len(options) >> 32]


class RaisingGlobals(dict):
    """Raises the fault of an argument that could not be computed, once the function uses it."""

    def __getitem__(self, name):
        if isinstance(value := super().__getitem__(name), Fault):
            raise value
        return value


class Oracle:
    def __init__(self, game, neighbours, parameters):
        self.game, self.neighbours, self.parameters = game, neighbours, parameters
        self.players, self.round, self.turn = range(len(neighbours)), 0, None
        exec(compile(game.source, FILENAME, "exec"), namespace := {})
        self.functions = namespace
        self.values = {name: [value_type(0)] * len(neighbours) for name, value_type in game.value_types.items()}
        self.previous, self.tables = self.values, {}
        self.changing_names = [name for name in game.value_types if name in namespace]

    def initialize_variables(self):
        """Initialize the variables, and return a FailedRound on a fault, otherwise None."""
        for name in ["talent", "action", *(name for name in self.changing_names if name != "action")]:
            for player in self.players:
                if name == "action":
                    luck = Draws(self.game.seed, 0, player).get_luck(FIRST_ACTION)
                    self.values[name][player] = int(luck * len(self.game.actions))
            if name != "action":
                rule = f"start_{name}" if f"start_{name}" in self.functions else name
                self.values[name] = [self.try_rule(rule, player) for player in self.players]
        if failure := self.find_failure(self.values.values()):
            return failure
        for index, table in enumerate(self.game.tables):
            self.tables[table] = [self.fill_table(index, table, player) for player in self.players]
        return self.find_failure(row for tables in self.tables.values() for rows in tables for row in rows)

    def play_rounds(self, round_count):
        for _ in range(round_count):
            self.round += 1
            if failure := self.play_turns() if self.game.schedule == "random" else self.play_players(self.players):
                return failure
        self.turn = None
        for name in self.game.recomputed if self.game.schedule == "random" else ():
            self.values[name] = [self.try_rule(name, player) for player in self.players]
        return self.find_failure(self.values.values())

    def play_turns(self):
        for turn in self.players:
            self.turn = turn
            if failure := self.play_players(
                [Draws(self.game.seed, self.round, self.turn).choose_option(TURN, self.players)]
            ):
                return failure
        return None

    def play_players(self, players):
        self.previous = {name: list(values) for name, values in self.values.items()}
        for name in self.changing_names:
            if not self.is_recomputed(name):
                for player, value in [(player, self.try_rule(name, player)) for player in players]:
                    self.values[name][player] = value
        updates = {
            table: [self.try_rule("update" if table == "q" else f"update_{table}", player) for player in players]
            for table in self.tables
        }
        if failure := self.find_failure([*self.values.values(), *updates.values()]):
            return failure
        for table, entries in updates.items():
            for player, entry in zip(players, entries, strict=True):
                self.tables[table][player][self.previous["state"][player]][self.values["action"][player]] = entry
        return None

    def find_failure(self, lists):
        faults = {value.args for values in lists for value in values if isinstance(value, Fault)}
        return FailedRound(self.round, faults) if faults else None

    def is_recomputed(self, name):
        return self.turn is not None and name in self.game.recomputed

    def count_states(self, player):
        states = self.functions["states"]
        return states(*[len(self.neighbours[player])] * states.__code__.co_argcount)

    def fill_table(self, index, table, player):
        def fill_entry(state, action):
            entry_number = (state * len(self.game.tables) + index) * len(self.game.actions) + action
            draws = Draws(self.game.seed, entry_number, player)
            if f"start_{table}" not in self.functions:
                return draws.get_luck(FIRST_TABLE)
            return self.try_rule(f"start_{table}", player, draws=draws, known={"state": state, "action": action})

        return [
            [fill_entry(state, action) for action in range(len(self.game.actions))]
            for state in range(self.count_states(player))
        ]

    def try_rule(self, rule, player, values=None, draws=None, known=()):
        """Evaluate `rule` for `player`, and return the value to store or a Fault."""
        if self.is_recomputed(rule):
            draws = Draws(self.game.seed, self.round, player, self.turn + 1 << 33)
        draws = draws or Draws(self.game.seed, self.round, player if self.turn is None else self.turn)
        function, arguments = self.functions[rule], dict(known)
        for name in inspect.signature(function).parameters:
            try:
                arguments.setdefault(
                    name,
                    None if name in known else self.read_argument(rule, name, player, values or self.values, draws),
                )
            except Fault as fault:
                arguments[name] = fault
        try:
            return self.check_result(rule, player, self.call_function(function, arguments))
        except Fault as fault:
            return fault
        except Exception as error:
            lines = [frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == FILENAME]
            return Fault(rule, player, lines[-1])

    def call_function(self, function, arguments):
        if not any(isinstance(value, Fault) for value in arguments.values()):
            return function(*(arguments[name] for name in inspect.signature(function).parameters))
        (definition,) = (
            node for node in ast.parse(self.game.source).body if getattr(node, "name", "") == function.__name__
        )
        definition.args = ast.arguments()
        namespace = RaisingGlobals(self.functions | arguments)
        exec(compile(ast.Module([definition]), FILENAME, "exec"), namespace, defined := {})
        return defined[function.__name__]()

    def check_result(self, rule, player, result):
        name = rule.removeprefix("start_")
        value_type = self.game.value_types.get(name, float)
        limit = len(self.game.actions) if name == "action" else self.count_states(player) if name == "state" else None
        if not math.isfinite(result) or (limit and not 0 <= result < limit):
            raise Fault(rule, player, self.functions[rule].__code__.co_firstlineno)
        return 0.0 if value_type is float and abs(result) < sys.float_info.min else value_type(result)

    def read_variable(self, name, player, values):
        if name in ("degree", "index"):
            return len(self.neighbours[player]) if name == "degree" else player
        value = self.try_rule(name, player, values) if self.is_recomputed(name) else values[name][player]
        if isinstance(value, Fault):
            raise value
        return value

    def read_argument(self, rule, name, player, values, draws):
        if name in self.parameters or name == "round":
            return self.parameters.get(name, self.round)
        if name.startswith("luck"):
            return draws.get_luck(2**32 + zlib.crc32(f"{rule}.{name}".encode()))
        if match := re.fullmatch(r"(next_)?([qb])(?:_([cde]))?", name):
            state = self.read_variable("state", player, values if match[1] else self.previous)
            action = "cde".index(match[3]) if match[3] else self.read_variable("action", player, values)
            return self.tables[match[2]][player][state][action]
        if name in ("cooperates", "cooperated"):
            return self.read_variable("action", player, values if name == "cooperates" else self.previous) == 0
        operation, is_previous, variable = re.fullmatch(
            r"(?:(sum|mean|partner|max|min|best|count)_)?(previous_)?(\w+)", name
        ).groups()
        values = self.previous if is_previous and self.round else values
        if not operation:
            return self.read_variable(variable, player, values)
        neighbours = self.neighbours[player]
        if operation == "count":
            return [self.read_variable("action", neighbour, values) for neighbour in neighbours].count(
                "cde".index(variable)
            )
        if operation in ("sum", "mean"):
            total = 0.0 if self.game.value_types.get(variable) is float else 0
            for neighbour in neighbours:
                total += self.read_variable(variable, neighbour, values)
            return total if operation == "sum" else total / max(len(neighbours), 1)
        if operation in ("max", "min"):
            return {"max": max, "min": min}[operation](
                self.read_variable(variable, neighbour, values) for neighbour in neighbours or [player]
            )
        if operation == "best":
            payoffs = [self.read_variable("payoff", neighbour, values) for neighbour in neighbours]
            neighbours = [
                neighbour for neighbour, payoff in zip(neighbours, payoffs, strict=True) if payoff == max(payoffs)
            ]
        return self.read_variable(
            variable, draws.choose_option(TIE_BREAK if operation == "best" else PARTNER, neighbours or [player]), values
        )
