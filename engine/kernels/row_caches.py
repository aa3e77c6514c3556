"""Table access for a vector loop, without a gather or a scatter. Each column of the current row is a separate array."""

from abc import abstractmethod

from ..ir.nodes import Array, Value
from .kernel_builder import Values
from .layout import get_setting
from .players import Player
from .tables import TableAccess, get_entry_offset, get_table_array, load_entry, store_entry


class CachedRowAccess(TableAccess):
    def __init__(self, player: Player) -> None:
        super().__init__(player)
        self._columns = range(self.layout.column_count)
        self._rows = [self.layout.define_floats(f"row_{column}") for column in self._columns]

    @abstractmethod
    def _read_other_row(self, next_state: Value, column: int, has_moved: Value) -> Value:
        """Return the entry at `column` in the row of `next_state`; valid if `has_moved` is true."""

    @abstractmethod
    def _replace_row(self, acting_state: Value, has_moved: Value, updated_row: Values, next_row: Values) -> None:
        """Save `updated_row` as the row of `acting_state`, and cache `next_row` as the current row."""

    def fill_cache(self, state: Value) -> None:
        for column, array in enumerate(self._rows):
            self.player.store(array, load_entry(self.player, state, column))

    def flush_cache(self) -> None:
        self._write_back(self.player.load(self.layout.get_current("state")), self._rows)

    def read_acting_row(self, acting_state: Value, first_column: int, action: Value) -> Value:
        entry = self.player.load(self._rows[first_column])
        for other_action in range(1, len(self.layout.game.actions)):
            other_entry = self.player.load(self._rows[first_column + other_action])
            entry = self.builder.select(self.builder.equal(action, other_action), other_entry, entry)
        return entry

    def read_next_row(self, acting_state: Value, next_state: Value, column: int) -> Value:
        has_moved = self.builder.emit("ne", next_state, acting_state)
        return self.builder.select(
            has_moved, self._read_other_row(next_state, column, has_moved), self.player.load(self._rows[column])
        )

    def write_updates(self, acting_state: Value, next_state: Value, action: Value, new_entries: list[Value]) -> None:
        builder, action_count = self.builder, len(self.layout.game.actions)
        has_moved = builder.emit("ne", next_state, acting_state)
        updated_row, next_row = [], []
        for column, array in enumerate(self._rows):
            table, column_action = divmod(column, action_count)
            entry = builder.select(builder.equal(action, column_action), new_entries[table], self.player.load(array))
            updated_row.append(entry)
            next_row.append(builder.select(has_moved, self._read_other_row(next_state, column, has_moved), entry))
        self._replace_row(acting_state, has_moved, updated_row, next_row)

    def _store_rows(self, next_row: Values, updates: list[tuple[Value, Array, Value, Value]]) -> None:
        """Cache `next_row` and apply `updates`, each a tuple (condition, array, index, value)."""
        builder = self.builder
        if self.layout.has_masked_stores:
            self._store_row(self._rows, next_row)
            for update in updates:
                builder.store_where(*update)
            return
        old_values = [builder.load(array, index) for _, array, index, _ in updates]
        self._store_row(self._rows, next_row)
        for (condition, array, index, value), old_value in zip(updates, old_values, strict=True):
            builder.store(array, index, builder.select(condition, value, old_value))

    def _write_back(self, state: Value, arrays: list[Array]) -> None:
        for column, array in enumerate(arrays):
            store_entry(self.player, state, column, self.player.load(array))

    def _store_row(self, arrays: list[Array], entries: Values) -> None:
        for array, entry in zip(arrays, entries, strict=True):
            self.player.store(array, entry)


class PlanarAccess(CachedRowAccess):
    """Access for small tables: each entry has a separate array, and selects choose each player's row."""

    def fill_cache(self, state: Value) -> None:
        self._store_row(self._rows, [self._select_entry(state, column) for column in self._columns])

    def read_next_row(self, acting_state: Value, next_state: Value, column: int) -> Value:
        return self._select_entry(next_state, column)

    def _read_other_row(self, next_state: Value, column: int, has_moved: Value) -> Value:
        return self._select_entry(next_state, column)

    def _select_entry(self, next_state: Value, column: int) -> Value:
        entry = load_entry(self.player, 0, column)
        for state in range(1, self.layout.planar_state_count):
            is_next = self.builder.equal(next_state, state)
            entry = self.builder.select(is_next, load_entry(self.player, state, column), entry)
        return entry

    def _replace_row(self, acting_state: Value, has_moved: Value, updated_row: Values, next_row: Values) -> None:
        updates = [
            (
                self.builder.equal(acting_state, state),
                get_table_array(self.layout),
                get_entry_offset(self.player, state, column),
                updated_row[column],
            )
            for state in range(self.layout.planar_state_count)
            for column in self._columns
        ]
        self._store_rows(next_row, updates)


class OneRowAccess(CachedRowAccess):
    """Access for a GPU: the row is held in registers, and memory is accessed only when a player's state changes."""

    def read_next_row(self, acting_state: Value, next_state: Value, column: int) -> Value:
        return self._read_other_row(next_state, column, self.builder.emit("ne", next_state, acting_state))

    def _read_other_row(self, next_state: Value, column: int, has_moved: Value) -> Value:
        builder = self.builder

        def load_row() -> Values:
            return [load_entry(self.player, next_state, row_column) for row_column in self._columns]

        def fetch_row() -> Value:
            cached_row = list(map(self.player.load, self._rows))
            row = builder.branch(has_moved, load_row, lambda: cached_row, may_speculate=False)
            for row_column, entry in enumerate(row):
                builder.memoize_value((next_state, row_column), lambda entry=entry: entry)  # type: ignore[misc]
            return row[column]

        return builder.memoize_value((next_state, column), fetch_row)

    def _replace_row(self, acting_state: Value, has_moved: Value, updated_row: Values, next_row: Values) -> None:
        with self.builder.guard(has_moved):
            for column, entry in enumerate(updated_row):
                store_entry(self.player, acting_state, column, entry)
        self._store_row(self._rows, next_row)


class TwoRowAccess(CachedRowAccess):
    """Access for contiguous per-player tables, which caches the rows of the current and the preceding distinct state.

    Players mostly alternate between two states, so a scalar pass fetches a third row for only a few of them. The cost
    does not depend on the number of states.
    """

    def __init__(self, player: Player) -> None:
        super().__init__(player)
        self._spare_rows = [self.layout.define_floats(f"spare_row_{column}") for column in self._columns]
        self._spare_state = self.layout.define_values("spare_state", "state")

    def fill_cache(self, state: Value) -> None:
        super().fill_cache(state)
        self.player.store(self._spare_state, state)

    def fetch_missing_row(self) -> None:
        """If the next state's row is not cached, write back the spare row and replace it with that row."""
        builder, player, states = self.builder, self.player, self.layout.get_current("state")
        cached_states = player.load(self.layout.get_previous("state")), player.load(self._spare_state)
        is_missing = player.index < get_setting(builder, "player_count")
        for cached_state in cached_states:
            is_missing &= builder.emit("ne", player.load(states), cached_state)
        with builder.guard(is_missing):
            state = player.load(states)
            self._write_back(player.load(self._spare_state), self._spare_rows)
            self._store_row(self._spare_rows, [load_entry(player, state, column) for column in self._columns])

    def prefetch_row(self) -> None:
        state = self.player.load(self.layout.get_current("state"))
        self.builder.prefetch(get_table_array(self.layout), get_entry_offset(self.player, state, 0))

    def flush_cache(self) -> None:
        self._write_back(self.player.load(self._spare_state), self._spare_rows)
        super().flush_cache()

    def _read_other_row(self, next_state: Value, column: int, has_moved: Value) -> Value:
        return self.player.load(self._spare_rows[column])

    def _replace_row(self, acting_state: Value, has_moved: Value, updated_row: Values, next_row: Values) -> None:
        arrays, new_values = [*self._spare_rows, self._spare_state], [*updated_row, acting_state]
        self._store_rows(
            next_row,
            [(has_moved, array, self.player.index, value) for array, value in zip(arrays, new_values, strict=True)],
        )
