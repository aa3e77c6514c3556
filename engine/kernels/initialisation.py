"""The kernels that apply one rule outside any round: at the start of a run, or after an edit."""

import zlib

import numpy as np

from ...rules.markers import Owner
from ...rules.randomness import StreamId
from ..frontend.operands import Luck, Operand, get_state_name
from ..frontend.rule import Rule
from ..ir.nodes import Function, Value
from ..ir.types import BOOL, Type
from .decision_tables import DecisionTable
from .emitter import RuleEmitter
from .entities import ModelEntity, locate_entity
from .faults import FaultSites
from .kernel_builder import KernelBuilder
from .layout import ROUND_BOUNDS, Layout, define_array, get_entity_count
from .players import Player
from .population_values import list_population_values, store_population_value
from .tables import get_state_count, store_entry

MASK = define_array("mask", np.uint8, BOOL)
"""The mask of the players that an initialiser kernel updates."""


class EntryEmitter(RuleEmitter):
    """An emitter for a table initialiser such as `start_q`, whose state and decision are the entry's coordinates."""

    def __init__(self, player: Player, table: str, state: Value, action: Value) -> None:
        super().__init__(player, player.builder.constant(0))
        layout, self._table = self.layout, table
        if table in self.game.decisions:
            decision, self.column, column_count = table, action, layout.count_values(table)
        else:
            decision, self.column, column_count = "action", action + layout.get_first_column(table), layout.column_count
        self._coordinates = {get_state_name(decision): state, decision: action}
        self._entry_index = state * column_count + self.column

    def compute_entry(self) -> Value:
        """Return the entry's initial value: the result of the table's start rule, or else uniform on [0, 1)."""
        decision = self.game.decisions.get(self._table)
        if rule := decision.start if decision else self.game.starts.get(self._table):
            return self.evaluate_rule(rule)
        stream_id = 2**32 + zlib.crc32(f"{self._table}.table".encode()) if decision else int(StreamId.INITIAL_TABLE)
        return self.read_operand(Luck(stream_id), self.layout.float_type)

    def read_variable(self, player: Player, name: str, is_previous: bool) -> Value:
        if player is self.player and name in self._coordinates:
            return self._coordinates[name]
        return super().read_variable(player, name, is_previous)

    def read_operand(self, operand: Operand, float_type: Type) -> Value:
        """Read `operand`. A `Luck` operand is drawn with the entry index as its round."""
        if not isinstance(operand, Luck):
            return super().read_operand(operand, float_type)
        return RuleEmitter(self.player, self._entry_index).read_operand(operand, float_type)


def list_initial_rules(layout: Layout) -> list[Rule]:
    game = layout.game
    state_rules = [rule for name, rule in game.rules.items() if game.specs[name].decision]
    return list(dict.fromkeys([*game.schedule.initial_rules.values(), *state_rules]))


def store_population_values(builder: KernelBuilder, layout: Layout, round: Value, rules: list[Rule]) -> None:
    """Store the population values that `rules` read, computed from the variables' arrays."""
    model = ModelEntity(builder, layout, builder.constant(0))
    for value in list_population_values(layout, rules):
        store_population_value(model, value, RuleEmitter(model, round).read_from)


def build_initialiser(layout: Layout, fault_sites: FaultSites, rule: Rule) -> Function:
    """Build `apply_RULE(round)`, which stores the result of `rule` for players in `MASK`, or all groups or members."""
    builder = KernelBuilder(layout.optimisations, fault_sites)
    round = builder.parameter("round", ROUND_BOUNDS)
    store_population_values(builder, layout, round, [rule])
    with (
        builder.loop_over_players(0, get_entity_count(builder, rule.owner), 1) as index,
        builder.guard(builder.load(MASK, index) if rule.owner is Owner.PLAYER else builder.constant(True)),
    ):
        entity = locate_entity(builder, layout, rule.owner, index)
        entity.store(layout.get_current(rule.variable_name), RuleEmitter(entity, round).evaluate_rule(rule))
        builder.report_fault(round, index)
    return builder.build_function(f"apply_{rule.name}", [round])


def build_table_filler(layout: Layout, fault_sites: FaultSites, table: str) -> Function:
    """Build `fill_TABLE()`, which initialises `table`, a table of the action or of a decision."""
    builder, game = KernelBuilder(layout.optimisations, fault_sites), layout.game
    decision, zero = game.decisions.get(table), builder.constant(0)
    owner, start = (decision.update.owner, decision.start) if decision else (Owner.PLAYER, game.starts.get(table))
    store_population_values(builder, layout, zero, [start] if start else [])
    with builder.loop_over_players(0, get_entity_count(builder, owner), 1) as index:
        entity = locate_entity(builder, layout, owner, index)
        if decision:
            fill_decision_table(entity, table)
            builder.report_fault(zero, index)
        else:
            with (
                builder.loop_over("state", 0, get_state_count(entity)) as state,
                builder.loop_over("action", 0, len(game.actions)) as action,
            ):
                emitter = EntryEmitter(entity, table, state, action)
                store_entry(entity, state, emitter.column, emitter.compute_entry())
                builder.report_fault(zero, index)
    return builder.build_function(f"fill_{table}")


def fill_decision_table(entity: Player, decision: str) -> None:
    builder, table = entity.builder, DecisionTable(entity, decision)

    def fill_entry(entry_index: Value) -> None:
        state, column = entry_index // table.column_count, entry_index % table.column_count
        table.write_entry(state, column, EntryEmitter(entity, decision, state, column).compute_entry())

    builder.repeat_with_stores(builder.constant(table.state_count * table.column_count), fill_entry)
