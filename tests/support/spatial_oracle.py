"""Plays a generated spatial game by calling its functions in CPython, as docs/language.md specifies.

It uses no engine code, and expects no fault.
"""

import inspect
import re
import sys
import zlib
from copy import deepcopy

from support.python_oracle import FIRST_ACTION, FIRST_TABLE, PARTNER, TURN, Draws

TARGET, PRIORITY, PLACEMENT = 12, 13, 14
STEPS = (-1, 0), (0, -1), (0, 1), (1, 0), (-1, -1), (-1, 1), (1, -1), (1, 1)
ARGUMENT = re.compile(r"(global_)?(?:(sum|mean|max|min|partner|other|count|share)_)?(previous_)?(\w+?)(?:_by_(\w+))?")


def get_stream(text):
    return 2**32 + zlib.crc32(text.encode())


def sum_sequentially(terms, value_type):
    total = 0.0 if value_type is float else 0
    for term in terms:
        total += term
    return total


class Space:
    """The spatial structure. `groups` lists each group's or link's players (empty on a plain lattice)."""

    def __init__(self, game, player_count, groups):
        self.type, self.player_count, self.groups = game.space_type, player_count, groups
        self.size, self.steps = game.space.get("size"), STEPS[: game.space.get("neighbours", 4)]
        self.members = [(group, slot) for group, players in enumerate(groups) for slot in range(len(players))]
        self.cells = list(range(self.size**2 if self.size else 0))
        for player in range(player_count) if self.type == "sparse" else ():
            swap_index = Draws(game.seed, 0, player).choose_option(PLACEMENT, range(player, len(self.cells)))
            self.cells[player], self.cells[swap_index] = self.cells[swap_index], self.cells[player]
        del self.cells[player_count:]

    def count_owners(self, owner):
        return {"player": self.player_count, "group": len(self.groups), "member": len(self.members), "model": 1}[owner]

    def find_owner(self, owner, index, target_owner):
        if target_owner in (owner, "model"):
            return index if target_owner == owner else 0
        group, slot = self.members[index]
        return group if target_owner == "group" else self.groups[group][slot]

    def list_members(self, owner, index):
        return [member for member in range(len(self.members)) if self.find_owner("member", member, owner) == index]

    def list_adjacent_cells(self, player):
        row, column = divmod(self.cells[player], self.size)
        return [(row + down) % self.size * self.size + (column + right) % self.size for down, right in self.steps]

    def list_neighbours(self, player):
        if self.type == "well-mixed":
            return [*range(player + 1, self.player_count), *range(player)]
        if self.type == "hypergraph":
            return sorted({member for group in self.groups if player in group for member in group} - {player})
        if self.groups:
            return [self.find_owner("member", end ^ 1, "player") for end in self.list_members("player", player)]
        return [self.cells.index(cell) for cell in self.list_adjacent_cells(player) if cell in self.cells]

    def choose_cell(self, player, move, draws):
        """Return the empty cell that `player` moves to, or None if there is no candidate."""
        adjacent = self.list_adjacent_cells(player)
        empty_cells = [cell for cell in adjacent if cell not in self.cells]
        candidates = [[], adjacent, empty_cells, range(self.size**2), *([cell] for cell in adjacent)][move]
        cell = draws.choose_option(TARGET, candidates) if candidates else None
        return None if cell in self.cells else cell

    def choose_partner(self, end, rewiring, draws):
        """Return the new partner for the link endpoint `end`, or None if there is no candidate."""
        player, dropped = (self.find_owner("member", member, "player") for member in (end, end ^ 1))
        candidates = [[], range(self.player_count), self.list_neighbours(dropped)][rewiring]
        non_neighbours = [
            candidate for candidate in candidates if candidate not in (player, *self.list_neighbours(player))
        ]
        return draws.choose_option(TARGET, non_neighbours) if non_neighbours else None


class SpatialOracle:
    def __init__(self, game, space, parameters):
        self.game, self.space, self.parameters, self.round, self.turn = game, space, parameters, 0, None
        exec(compile(game.source, "<oracle>", "exec"), namespace := {})
        self.functions, self.variables = namespace, game.variables
        self.values = {name: [0] * space.count_owners(variable.owner) for name, variable in self.variables.items()}
        self.previous = self.values
        self.changing_names = [name for name in self.variables if name in namespace]
        self.tables = {
            decision.table: [None] * space.count_owners(decision.variable.owner) for decision in game.decisions
        }
        self.initialize_owners(
            {owner: range(space.count_owners(owner)) for owner in ("player", "group", "member", "model")}
        )

    def initialize_owners(self, indices):
        """Initialize the variables and tables of the owners in `indices`."""
        for name, variable in sorted(self.variables.items(), key=lambda item: item[1].is_derived):
            rule = name if variable.is_derived else f"start_{name}"
            reads_population = variable.is_derived and any(
                argument.startswith("global_") for argument in self.list_arguments(rule)
            )
            for index in indices.get(variable.owner, ()):
                if name == self.game.effect and self.turn is not None:
                    continue
                if name == "action":
                    value = int(Draws(self.game.seed, 0, index).get_luck(FIRST_ACTION) * len(self.game.actions))
                elif rule not in self.functions or (reads_population and self.round):
                    value = (0,) * variable.length or 0
                else:
                    value = self.call_rule(rule, variable, index, self.values)
                self.values[name][index] = value
        for decision in self.game.decisions:
            columns = range(decision.variable.choice_count)
            stream = FIRST_TABLE if decision.table == "q" else get_stream(f"{decision.table}.table")
            for index in indices.get(decision.variable.owner, ()):
                self.tables[decision.table][index] = [
                    [Draws(self.game.seed, state * len(columns) + column, index).get_luck(stream) for column in columns]
                    for state in range(decision.state_count)
                ]

    def play_rounds(self, round_count):
        space = self.space
        for _ in range(round_count):
            if self.game.schedule == "synchronous" and space.type == "rewired":
                self.change_space(range(space.player_count))
            self.round += 1
            if self.game.schedule == "synchronous":
                self.play_owners(
                    {owner: range(space.count_owners(owner)) for owner in ("player", "group", "member", "model")}
                )
                self.change_space(range(space.player_count) if space.type == "sparse" else ())
                continue
            for self.turn in range(space.player_count):
                player = Draws(self.game.seed, self.round, self.turn).choose_option(TURN, range(space.player_count))
                members = space.list_members("player", player)
                groups = [space.find_owner("member", member, "group") for member in members]
                self.play_owners({"player": [player], "member": members, "group": groups})
                self.change_space([player])
            self.turn = -1
            self.play_owners({"model": [0]})
        self.turn = None
        for name in self.game.recomputed if self.game.schedule == "random" else ():
            variable = self.variables[name]
            self.values[name] = [
                self.call_rule(name, variable, index, self.values)
                for index in range(space.count_owners(variable.owner))
            ]

    def play_owners(self, indices):
        self.previous = deepcopy(self.values)
        for variable in (self.variables[name] for name in self.changing_names if not self.is_recomputed(name)):
            for index in indices.get(variable.owner, ()):
                self.values[variable.name][index] = self.call_rule(variable.name, variable, index, self.values)
        updates = [
            (
                decision,
                index,
                self.call_rule(decision.update, decision.variable._replace(value_type=float), index, self.values),
            )
            for decision in self.game.decisions
            for index in indices.get(decision.variable.owner, ())
        ]
        for decision, index, entry in updates:
            row = self.tables[decision.table][index][self.previous[decision.state][index]]
            row[self.values[decision.variable.name][index]] = entry

    # Movement and rewiring.

    def change_space(self, players):
        if self.game.effect:
            (self.move_players if self.space.type == "sparse" else self.rewire_links)(players)

    def get_priority(self, index):
        return Draws(self.game.seed, self.round, index).get_bits(PRIORITY) >> 1, index

    def move_players(self, players):
        moves = self.values[self.game.effect]
        cells = {
            player: self.space.choose_cell(player, moves[player], self.get_draws("", "player", player))
            for player in players
        }
        for player in sorted(players, key=self.get_priority, reverse=True):
            if cells[player] is not None and cells[player] not in self.space.cells:
                self.space.cells[player] = cells[player]

    def rewire_links(self, players):
        space, owner, proposals = self.space, self.variables[self.game.effect].owner, {}
        ends = [end for player in players for end in space.list_members("player", player)]
        for index in players if owner == "player" else ends:
            draws = self.get_draws("", owner, index)
            if player_ends := space.list_members("player", index) if owner == "player" else [index]:
                end = draws.choose_option(PARTNER, player_ends)
                if (target := space.choose_partner(end, self.values[self.game.effect][index], draws)) is not None:
                    proposals[end] = target
            if self.turn is not None:
                self.commit_rewirings(proposals)
                proposals = {}
        winners_by_link = {end // 2: end for end in sorted(proposals, key=self.get_priority)}
        winners_by_pair = {
            frozenset((space.find_owner("member", end, "player"), proposals[end])): end
            for end in sorted(winners_by_link.values(), key=self.get_priority)
        }
        self.commit_rewirings({end: proposals[end] for end in winners_by_pair.values()})

    def commit_rewirings(self, targets):
        for end, target in targets.items():
            self.space.groups[end // 2][1 - end % 2] = target
        for end in targets:
            self.initialize_owners({"group": [end // 2], "member": [end & -2, end | 1]})

    # Rules.

    def is_recomputed(self, name):
        return self.turn is not None and name in self.game.recomputed

    def get_draws(self, rule, owner, index):
        if self.turn is None or owner == "model":
            return Draws(self.game.seed, self.round, index)
        if owner == "player" and not self.is_recomputed(rule):
            return Draws(self.game.seed, self.round, self.turn)
        return Draws(self.game.seed, self.round, index, self.turn + 1 << 33)

    def list_arguments(self, rule):
        return inspect.signature(self.functions[rule]).parameters

    def call_rule(self, rule, variable, index, values):
        def convert_result(result):
            return variable.value_type(0 if abs(result) < sys.float_info.min else result)

        arguments = [
            self.read_argument(rule, name, variable.owner, index, values) for name in self.list_arguments(rule)
        ]
        result = self.functions[rule](*arguments)
        return tuple(map(convert_result, result)) if variable.length else convert_result(result)

    def read_variable(self, variable, index, values):
        if self.is_recomputed(variable.name):
            return self.call_rule(variable.name, variable, index, values)
        return values[variable.name][index]

    def read_argument(self, rule, name, owner, index, values):
        space, draws = self.space, self.get_draws(rule, owner, index)
        built_ins = {
            "round": lambda: self.round,
            "player_count": lambda: space.player_count,
            "index": lambda: index if owner == "group" else space.find_owner(owner, index, "player"),
            "degree": lambda: len(space.list_neighbours(space.find_owner(owner, index, "player"))),
            "group_count": lambda: len(space.list_members("player", space.find_owner(owner, index, "player"))),
            "member_count": lambda: len(space.groups[space.find_owner(owner, index, "group")]),
        }
        if name in self.parameters or name in built_ins:
            return built_ins[name]() if name in built_ins else self.parameters[name]
        if name.startswith("luck"):
            return draws.get_luck(get_stream(f"{rule}.{name}"))
        for decision in self.game.decisions:
            if name in (f"{decision.table}_row", f"next_{decision.table}_row", decision.entry):
                states = (values if name.startswith("next_") else self.previous)[decision.state]
                row = self.tables[decision.table][index][states[index]]
                return row[values[decision.variable.name][index]] if name == decision.entry else tuple(row)
        is_global, operation, is_previous, subject, key = ARGUMENT.fullmatch(name).groups()
        variable, values = self.variables[subject], self.previous if is_previous else values
        if not operation:
            return self.read_variable(variable, space.find_owner(owner, index, variable.owner), values)
        excludes_itself = space.type == "well-mixed" and not is_global and operation != "partner"
        if is_global or excludes_itself:
            indices = range(space.count_owners(variable.owner))
        else:
            indices = self.list_related(owner, index, variable.owner, operation)
        if operation == "partner" and indices:
            indices = [draws.choose_option(PARTNER, indices)]
        terms = [self.read_variable(variable, element, values) for element in indices]
        if key:
            keys = [self.read_variable(self.variables[key], element, values) for element in indices]
            columns = [
                [term for term, term_key in zip(terms, keys, strict=True) if term_key == value]
                for value in range(self.variables[key].choice_count)
            ]
        elif operation in ("count", "share"):
            columns = [[term == value for term in terms] for value in range(variable.choice_count)]
        else:
            columns = [[term[position] for term in terms] for position in range(variable.length)] or [terms]
        results = [
            self.reduce_terms(operation, variable, column, index if excludes_itself else None) for column in columns
        ]
        return tuple(results) if len(results) > 1 else results[0]

    def list_related(self, owner, index, subject_owner, operation):
        if owner == subject_owner == "player":
            return self.space.list_neighbours(index) or [index] * (operation in ("max", "min", "partner"))
        members = [index ^ 1] if owner == "member" else self.space.list_members(owner, index)
        return [self.space.find_owner("member", member, subject_owner) for member in members]

    def reduce_terms(self, operation, variable, terms, excluded_index):
        if operation not in ("sum", "mean", "count", "share"):
            return (max if operation == "max" else min)(terms, default=variable.value_type(0))
        total, count = sum_sequentially(terms, variable.value_type), len(terms)
        if excluded_index is not None:
            total, count = total - terms[excluded_index], count - 1
        return total / max(count, 1) if operation in ("mean", "share") else total
