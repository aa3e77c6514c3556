"""The offsets of table entries, and uncached access to them."""

import numpy as np

from ..ir.nodes import Array, Operand, Value
from ..ir.types import INT, Bounds
from .layout import Layout, define_array, get_setting
from .players import Player

FIRST_ROWS = define_array("first_rows", np.uint32, INT, Bounds(0, 2**32 - 1))
"""The index of each player's first table row, used if players differ in their number of states."""


def get_table_array(layout: Layout) -> Array:
    return layout.define_floats("tables")


def get_entry_offset(player: Player, state: Operand, column: Operand) -> Value:
    builder, layout = player.builder, player.layout
    state = builder.convert(state, INT)
    if layout.planar_state_count:
        plane_stride = get_setting(builder, "plane_stride")
        return player.index + state * (plane_stride * layout.column_count) + plane_stride * column
    first_row = player.load(FIRST_ROWS) if layout.is_ragged else player.index * get_setting(builder, "state_count")
    return (first_row + state) * layout.column_count + column


def load_entry(player: Player, state: Operand, column: Operand) -> Value:
    return player.builder.load(get_table_array(player.layout), get_entry_offset(player, state, column))


def store_entry(player: Player, state: Operand, column: Operand, value: Value) -> None:
    player.builder.store(get_table_array(player.layout), get_entry_offset(player, state, column), value)


def get_state_count(player: Player) -> Value:
    builder, layout = player.builder, player.layout
    bounds = Bounds(1, layout.state_limit)
    if layout.is_ragged:
        return player.load(define_array("state_counts", np.int32, INT, bounds))
    if layout.planar_state_count:
        return builder.constant(layout.planar_state_count)
    return builder.assume(get_setting(builder, "state_count"), bounds)


class TableAccess:
    """Uncached table access, which reads and writes each entry in the table array."""

    def __init__(self, player: Player) -> None:
        self.player, self.builder, self.layout = player, player.builder, player.layout

    def read_acting_row(self, acting_state: Value, first_column: int, action: Value) -> Value:
        """Return the entry for `action` in the row of `acting_state`, in the table that starts at `first_column`."""
        return load_entry(self.player, acting_state, action + first_column)

    def read_next_row(self, acting_state: Value, next_state: Value, column: int) -> Value:
        return load_entry(self.player, next_state, column)

    def write_updates(self, acting_state: Value, next_state: Value, action: Value, new_entries: list[Value]) -> None:
        """Store `new_entries`, one for each table, at (`acting_state`, `action`)."""
        for table, entry in zip(self.layout.game.updates, new_entries, strict=True):
            store_entry(self.player, acting_state, action + self.layout.get_first_column(table), entry)
