"""Evaluates a game's rules for the Mesa agents: in Python, for one player at a time.

Links, groups and the model are not agents, so this runtime executes their stages directly.
"""

import itertools
from collections.abc import Callable, Iterable, Mapping
from typing import Any

import numpy as np

from ...errors import CooplabError, format_unknown_name
from ...rules.markers import Owner
from ..backends.python.arithmetic import DeferredFault
from ..frontend.features import Feature
from ..frontend.operands import BuiltIn, Operand, Reduction, Relation, Variable, find_variables, get_state_name
from ..frontend.rule import Rule
from ..kernels import agent_operands
from ..kernels.population_values import list_population_values
from ..kernels.turn_emitters import list_turn_totals
from .population import Population
from .rule_caller import LazyDict, RuleCaller


class AgentRuntime:
    def __init__(
        self,
        population: Population,
        recompute: Callable[[int, str], Any],
        synchronise_space: Callable[[], None],
        calls_python: bool,
    ) -> None:
        """Bind to `population`. Under random turns, `recompute(player, name)` must update that agent's variable.

        `synchronise_space` is called whenever a turn may have moved a player or rewired a link. Without `calls_python`,
        a rule runs as machine code if possible, which is several times faster but cannot be debugged.
        """
        self._synchronise_space, self._calls_python = synchronise_space, calls_python
        self.population, self.game, self.tables = population, population.game, population.tables
        self.is_sequential, self.is_playing = population.layout.is_sequential, False
        self._recompute_player, self._settings, layout = recompute, population.settings, population.layout
        previous_arrays = {name: layout.get_previous(name) for name in self.game.rules}
        population.provide_arrays(previous_arrays.values())
        # For single values, a memoryview is several times faster than NumPy.
        self.current: dict[str, Any] = {name: values.data for name, values in population.variables.items()}
        self.previous: dict[str, Any] = {
            name: population.arrays[array.name].view(population.variables[name].dtype).data
            for name, array in previous_arrays.items()
        }
        specs, schedule = self.game.specs, self.game.schedule
        self._recomputed_names = set(schedule.recomputed if self.is_sequential else ())
        self._player_names = [name for name in self.previous if specs[name].owner is Owner.PLAYER]
        self.stage_variables = [
            list(dict.fromkeys(specs[name].name for name in names if name not in self._recomputed_names))
            for names in schedule.stages
        ]
        """The names of the variables that each stage stores. An array variable is listed once, by its base name."""
        self.player_functions = {
            rule.function_name: None for rule in self.game.round_rules if rule.owner is Owner.PLAYER
        }
        self._turn_values: dict[tuple[Operand, int, Owner], Any] = {}
        """The values of recomputed operands at the start of the current turn."""
        self._turn_player: int | None = None
        self._entered_stage = -1
        self._has_turn_totals = self.is_sequential and bool(list_turn_totals(layout))
        self._must_finish_turns = self._has_turn_totals or bool(self.game.features)
        self._recomputed_operands = LazyDict(self._list_recomputed_operands)
        self.reset_kernels()

    def reset_kernels(self) -> None:
        """Recreate the rule caller and its kernels, which is required after the layout changes."""
        self._caller = RuleCaller(self.population, self._recomputed_names)
        self.validate_value = self._caller.validate_value

    # Rounds and turns.

    def commit_rewirings(self, round: int) -> None:
        """Commit the rewirings proposed in the synchronous `round`, immediately before the next round."""
        if Feature.REWIRING in self.game.features and not self.is_sequential:
            self._caller.run_kernel(agent_operands.build_space_changer, round)
            self._synchronise_space()

    def begin_round(self, round: int) -> None:
        """Set the current `round`, and copy each variable's `current` buffer to `previous`."""
        self._settings["agent_round"], self._settings["agent_turn"] = round, -1
        self._turn_player, self._turn_values, self._entered_stage = None, {}, -1
        for name, previous_values in self.previous.items():
            previous_values[:] = self.current[name]

    def draw_turns(self) -> list[int]:
        """Return the player index for each turn of the current round."""
        return list(map(self._caller.get_kernel(agent_operands.build_turn_drawer), range(self.population.player_count)))

    def begin_turn(self, turn: int, player: int) -> None:
        if self._turn_player is None and self._has_turn_totals:
            self._sum_population(None)
        self._finish_turn()
        self._settings["agent_turn"], self._settings["agent_player"], self._turn_player = turn, player, player
        self._copy_to_previous(player)
        for rule in self.game.round_rules if self._recomputed_names else ():
            operands = [
                operand for _, operand in self._recomputed_operands[rule.name] if find_variables(operand)[0].is_previous
            ]
            for operand, index in itertools.product(operands, self._list_owners(player, rule) if operands else ()):
                if (key := (operand, index, rule.owner)) not in self._turn_values:
                    self._turn_values[key] = self._read_recomputed(rule, operand, index)

    def enter_stage(self, stage: int, player: int) -> list[str]:
        """Return the variables that `player` must compute in `stage`. A non-player stage is executed directly."""
        schedule, names = self.game.schedule, self.stage_variables[stage]
        owner = schedule.stage_owners[stage]
        if not self.is_sequential and stage != self._entered_stage:
            self._entered_stage = stage
            rules = [self.game.rules[name] for name in schedule.stages[stage]]
            for rule in (*rules, *(schedule.updates if stage in schedule.update_stages.values() else ())):
                self._sum_population(rule)
            if owner is not Owner.PLAYER:
                for index in range(self.population.counts[owner]):
                    self._play_stage(stage, [index])
        elif self.is_sequential and owner in (Owner.GROUP, Owner.MEMBER):
            self._play_stage(stage, self.list_memberships(player, owner))
        return names if owner is Owner.PLAYER else []

    def finish_round(self) -> None:
        """Commit pending moves, or finish the last turn and execute the model's stages, after the agents have run."""
        if not self.is_sequential:
            if Feature.MOVEMENT in self.game.features:
                self._caller.run_kernel(agent_operands.build_space_changer, int(self._settings["agent_round"]))
            return
        self._finish_turn()
        self._settings["agent_turn"] = -1
        schedule = self.game.schedule
        for stage in (stage for stage, owner in enumerate(schedule.stage_owners) if owner is Owner.MODEL):
            self._play_stage(stage, [0])
        self._refresh_recomputed(schedule.recomputed)  # as the compiled loop does

    def initialise_run(self) -> None:
        """Initialise every variable and table, like `Population.initialise_run`, but by calling the rules in Python."""
        game, population = self.game, self.population
        self.begin_round(0)
        for rule in (rule for rule in game.schedule.initial_rules.values() if not rule.element):
            self._sum_population(rule, is_initial=True)
            for index in range(population.counts[rule.owner]):
                self.store_variable(rule.variable_name, index, self.evaluate_rule(rule.name, index, is_initial=True))
        for table in (*game.updates, *game.decisions):
            start = game.decisions[table].start if table in game.decisions else game.starts.get(table)
            if start is None:
                population.fill_table(table)
                continue
            self._sum_population(start, is_initial=True)
            for index in range(population.counts[start.owner]):
                entries = population.get_table(table, index)
                for position in np.ndindex(entries.shape):
                    entries[position] = self.evaluate_rule(start.name, index, *position, is_initial=True)

    # Rules.

    def evaluate_rule(
        self,
        name: str,
        player: int,
        *table_position: int,
        is_initial: bool = False,
        overrides: Mapping[Operand, Any] | None = None,
    ) -> Any:
        """Evaluate rule `name` for the owner at `player`, and return its value. `overrides` replace operands."""
        rule = self.game.all_rules.get(name) or self.game.all_rules[f"{name}[0]"]
        needs_python = self._calls_python or is_initial or overrides or rule.element_types
        if not (needs_python or self._recomputed_operands[rule.name]):
            return self._caller.call_compiled_rule(rule, player)
        arguments = self._caller.read_operands(rule, is_initial, player, *table_position)
        for position, operand in () if is_initial else self._recomputed_operands[rule.name]:
            key = operand, player, rule.owner
            is_cached = key in self._turn_values
            arguments[position] = self._turn_values[key] if is_cached else self._read_recomputed(rule, operand, player)
        if overrides:
            arguments = list(map(overrides.get, rule.operands.values(), arguments, strict=True))
        return self._caller.call_rule(rule, player, arguments)

    def assign_variable(self, name: str, index: int, value: Any) -> None:
        """Assign the user-supplied `value` (number, choice name or sequence) to variable `name` at `index`."""
        spec = self.game.variables[name]
        if spec.choices and isinstance(value, str):
            if value not in spec.choices:
                raise CooplabError(format_unknown_name(name, value, spec.choices))
            value = spec.choices.index(value)
        if spec.is_array and np.shape(value) != (len(spec.element_names),):
            raise CooplabError(f"{name} must be a sequence of {len(spec.element_names)} numbers, not {value!r:.40}")
        pairs = zip(spec.element_names, value if spec.is_array else [value], strict=True)
        for element_name, element in [
            (element_name, self.validate_value(element_name, element, index)) for element_name, element in pairs
        ]:
            self.current[element_name][index] = element

    def write_decision_entries(self, index: int, entries: Mapping[str, float]) -> None:
        """Store `entries`, by decision name, at this round's state and choice in the tables of owner `index`."""
        for name, entry in entries.items():
            states = self.previous.get(state_name := get_state_name(name)) or self.current[state_name]
            self.population.get_table(name, index)[states[index], self.current[name][index]] = entry

    def get_operand_reader(self, rule_name: str, operand: Operand) -> Callable[[int], Any]:
        """Return a function from a player index to the value of `operand` in the rule `rule_name`."""
        return self._caller.get_kernel(agent_operands.build_operand_reader, rule_name, operand)

    def store_variable(self, name: str, index: int, value: Any) -> None:
        """Store `value` at `index` in the variable `name`, which may also name any element of an array variable."""
        spec = self.game.specs.get(name) or self.game.variables[name]
        if not spec.is_array:
            self.current[name][index] = value
            return
        for element_name, element in zip(spec.element_names, value, strict=True):
            self.current[element_name][index] = element

    def _play_stage(self, stage: int, indices: list[int]) -> None:
        """Execute `stage` for the groups, members or model at `indices`."""
        game, owner = self.game, self.game.schedule.stage_owners[stage]
        prepare = self._prepare_model_rule if self.is_sequential and owner is Owner.MODEL else lambda rule: None
        for name in self.stage_variables[stage]:
            prepare(game.functions[name])
            for index in indices:
                self.store_variable(name, index, self.evaluate_rule(name, index))
        if game.schedule.update_stages.get(owner) == stage:
            updates = {
                name: decision.update for name, decision in game.decisions.items() if decision.update.owner is owner
            }
            for rule in updates.values():
                prepare(rule)
            for index in indices:
                entries = {name: self.evaluate_rule(rule.name, index) for name, rule in updates.items()}
                self.write_decision_entries(index, entries)

    def _prepare_model_rule(self, rule: Rule) -> None:
        values = list_population_values(self.population.layout, [rule])
        if any(value.operand.name in self._recomputed_names for value in values):
            self._refresh_recomputed(value.operand.name for value in values)
        self._sum_population(rule)

    def _sum_population(self, rule: Rule | None, is_initial: bool = False) -> None:
        if rule is None or list_population_values(self.population.layout, [rule]):
            self._caller.get_kernel(agent_operands.build_population_summer, rule.name if rule else "", is_initial)()

    # Random turns.

    def _finish_turn(self) -> None:
        player, self._turn_player, self._turn_values = self._turn_player, None, {}
        if player is not None and self._must_finish_turns:
            self._caller.run_kernel(agent_operands.build_turn_finisher, player)
            self._copy_to_previous(player)
            if (effect := self.game.effect) and (effect.owner is not Owner.PLAYER or self.current[effect.name][player]):
                self._synchronise_space()

    def _copy_to_previous(self, player: int) -> None:
        for name in self._player_names:
            self.previous[name][player] = self.current[name][player]

    def _list_owners(self, player: int, rule: Rule) -> list[int]:
        """Return the indices of the owners for which `rule` is evaluated in the turn of `player`."""
        if rule.owner is Owner.PLAYER or rule.owner is Owner.MODEL:
            return [player] if rule.owner is Owner.PLAYER else []
        return self.list_memberships(player, rule.owner)

    def list_memberships(self, player: int, owner: Owner) -> list[int]:
        return _list_indices(self._caller.get_kernel(agent_operands.build_membership_finder, owner), player)

    def _list_recomputed_operands(self, rule_name: str) -> list[tuple[int, Variable | Reduction]]:
        """Return (position, operand) for the recomputed operands of `rule_name`, except shared population sums."""
        return [
            (position, operand)
            for position, operand in enumerate(self.game.all_rules[rule_name].operands.values())
            if isinstance(operand, Variable)
            or (isinstance(operand, Reduction) and operand.relation is not Relation.POPULATION)
            if any(variable.name in self._recomputed_names for variable in find_variables(operand))
        ]

    def _refresh_recomputed(self, names: Iterable[str]) -> None:
        if self._has_turn_totals:
            self._sum_population(None)
        for name in dict.fromkeys(
            self.game.specs[element_name].name for element_name in names if element_name in self._recomputed_names
        ):
            for index in range(self.population.counts[self.game.variables[name].owner]):
                self._recompute_variable(index, name)

    def _recompute_variable(self, index: int, name: str) -> None:
        if self.game.variables[name].owner is Owner.PLAYER:
            self._recompute_player(index, name)
        else:
            self.store_variable(name, index, self.evaluate_rule(name, index))

    def _read_recomputed(self, rule: Rule, operand: Variable | Reduction, index: int) -> Any:
        reads = [operand]
        if isinstance(operand, Reduction) and (key := operand.rank or operand.where):
            reads.insert(0, Reduction("sum", key, relation=operand.relation))
        try:
            for read in reads:
                variable = read if isinstance(read, Variable) else read.operand
                if not isinstance(variable, BuiltIn) and variable.name in self._recomputed_names:
                    find_owner = self._caller.get_kernel(agent_operands.build_owner_finder, rule.name, read)
                    for owner_index in _list_indices(find_owner, index):
                        self._recompute_variable(owner_index, self.game.specs[variable.name].name)
        except CooplabError as error:
            return DeferredFault(error)
        return self.game.get_value_type(operand)(self.get_operand_reader(rule.name, operand)(index))


def _list_indices(find_index: Callable[[int, int], int], index: int) -> list[int]:
    slots = itertools.count()
    return list(iter(lambda: find_index(index, next(slots)), agent_operands.NO_INDEX))
