"""NumPy views of the players' tables. kernels/row_caches.py explains the two memory layouts."""

from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..kernels.layout import MAX_LANES, Layout
from .arrays import allocate_planes

MAX_RAGGED_ROWS = 2**32 - 2**16


class Tables:
    """The tables of all players. Each row has one column for each action of each table."""

    def __init__(self, layout: Layout, state_counts: NDArray[np.int64]) -> None:
        self.state_counts, player_count, column_count = state_counts, len(state_counts), layout.column_count
        self.max_state_count = int(state_counts.max() if layout.is_ragged else state_counts[0])
        self.first_rows = np.zeros(0, np.uint32)
        self.plane_stride = 0
        self._is_ragged, dtype = layout.is_ragged, layout.float_type.value
        self.values: NDArray[Any]
        """A writable view: (players, states, columns), or (rows, columns) if players differ in their states."""
        if layout.planar_state_count:
            planes = allocate_planes(self.max_state_count * column_count, player_count + MAX_LANES, dtype)
            self.flat, self.plane_stride = planes.reshape(-1), planes.shape[1]
            self.values = planes[:, :player_count].reshape(-1, column_count, player_count).transpose(2, 0, 1)
            return
        row_count = int(state_counts.sum()) if layout.is_ragged else player_count * self.max_state_count
        self.flat = allocate_planes(1, row_count * column_count, dtype)[0, : row_count * column_count]
        self.values = self.flat.reshape((-1, column_count) if layout.is_ragged else (player_count, -1, column_count))
        if layout.is_ragged:
            self.first_rows = np.concatenate([[0], np.cumsum(state_counts)]).astype(np.uint32)

    def get_player_table(self, player: int) -> NDArray[Any]:
        """Return a writable (states, columns) view of the table of `player`."""
        if self._is_ragged:
            return self.values[self.first_rows[player] : self.first_rows[player + 1]]
        return self.values[player]  # type: ignore[no-any-return]

    def get_row_mask(self, player_mask: NDArray[np.bool_]) -> NDArray[np.bool_]:
        """Convert `player_mask` to a mask over the first axis of `values`."""
        return np.repeat(player_mask, self.state_counts) if self._is_ragged else player_mask

    def get_preferences(self, state: int) -> NDArray[Any]:
        """Return each player's first entry minus its second in the row `state`; NaN for players without that state."""
        if not self._is_ragged:
            return self.values[:, state, 0] - self.values[:, state, 1]  # type: ignore[no-any-return]
        rows = self.values[self.first_rows[:-1] + np.minimum(state, self.state_counts - 1)]
        return np.where(state < self.state_counts, rows[:, 0] - rows[:, 1], np.nan)

    @cached_property
    def holder_counts(self) -> NDArray[np.int64]:
        """The number of players whose table includes each state."""
        if not self._is_ragged:
            return np.broadcast_to(np.int64(len(self.state_counts)), self.max_state_count)
        return np.cumsum(np.bincount(self.state_counts)[:0:-1])[::-1]


def allocate_decision_table(layout: Layout, decision: str, owner_count: int) -> tuple[NDArray[Any], NDArray[Any]]:
    """Allocate the table of `decision`, and return its planes and an (owners, states, choices) view of them."""
    state_count, choice_count = dict(layout.decision_state_counts)[decision], layout.count_values(decision)
    planes = allocate_planes(state_count * choice_count, owner_count + MAX_LANES, layout.float_type.value)
    return planes, planes[:, :owner_count].reshape(state_count, choice_count, owner_count).transpose(2, 0, 1)
