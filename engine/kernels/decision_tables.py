"""The table of a decision other than the action. Each of its entries is a plane, with an element for each owner."""

from ..ir.nodes import Array, Operand, Value
from .layout import Layout, get_entity_count, get_setting
from .players import Player

MAX_SELECTED_ENTRIES = 20
"""The largest entry count at which a vector loop's selects are faster than a gather and per-lane stores."""


def get_decision_array(layout: Layout, decision: str) -> Array:
    return layout.define_floats(f"{decision}_table")


class DecisionTable:
    def __init__(self, entity: Player, decision: str) -> None:
        self._entity, self._builder, layout = entity, entity.builder, entity.layout
        self._array = get_decision_array(layout, decision)
        self.state_count, self.column_count = (
            dict(layout.decision_state_counts)[decision],
            layout.count_values(decision),
        )
        self._selects = self._builder.is_vector and self.state_count * self.column_count <= MAX_SELECTED_ENTRIES

    def read_entry(self, state: Value, column: Value) -> Value:
        if not self._selects:
            return self._load_entry(state, column)
        row = [
            self._select_by_index(state, [self._load_entry(row_index, index) for row_index in range(self.state_count)])
            for index in range(self.column_count)
        ]
        return self._select_by_index(column, row)

    def write_entry(self, state: Value, column: Value, value: Value) -> None:
        builder = self._builder
        if self._selects:
            positions = [
                (row, entry_column) for row in range(self.state_count) for entry_column in range(self.column_count)
            ]
            entries = [
                builder.select(
                    builder.equal(state, row) & builder.equal(column, entry_column),
                    value,
                    self._load_entry(row, entry_column),
                )
                for row, entry_column in positions
            ]
            for position, entry in zip(positions, entries, strict=True):
                builder.store(self._array, self._get_offset(*position), entry)
        elif builder.is_vector:
            offset = self._get_offset(state, column)
            with builder.guard(self._entity.index < get_entity_count(builder, self._entity.owner)):
                builder.store(self._array, offset, value)
        else:
            builder.store(self._array, self._get_offset(state, column), value)

    def _get_offset(self, state: Operand, column: Operand) -> Value:
        stride = get_setting(self._builder, f"{self._entity.owner}_stride")
        return self._entity.index + stride * self.column_count * state + stride * column

    def _load_entry(self, state: Operand, column: Operand) -> Value:
        return self._builder.load(self._array, self._get_offset(state, column))

    def _select_by_index(self, index: Value, values: list[Value]) -> Value:
        result = values[0]
        for position, value in enumerate(values[1:], 1):
            result = self._builder.select(self._builder.equal(index, position), value, result)
        return result
