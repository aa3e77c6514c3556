"""The adjacency of the players, as arrays. `Torus` and `Graph` have the same interface."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from ..lattice import STEPS


@dataclass(frozen=True, eq=False)
class Graph:
    """A simple undirected graph on the players 0 to `player_count` - 1. A game's index is its row in `edges`."""

    player_count: int
    edges: NDArray[np.uint32]  # (edge_count, 2)

    @property
    def shape(self) -> tuple[int, ...]:
        return (self.player_count,)

    @property
    def edge_count(self) -> int:
        return len(self.edges)

    @property
    def graph(self) -> Graph:
        return self

    @cached_property
    def degrees(self) -> NDArray[np.int64]:
        return np.bincount(self.edges.ravel(), minlength=self.player_count)

    @cached_property
    def offsets(self) -> NDArray[np.int64]:
        """CSR offsets: player i's entries in `half_edges` and `neighbours` are `offsets[i]` to `offsets[i + 1]`."""
        return np.concatenate([[0], np.cumsum(self.degrees)])

    @cached_property
    def half_edges(self) -> NDArray[np.int64]:
        """Indices into the flattened `edges` (2 * edge + endpoint), grouped by player."""
        return np.argsort(self.edges.ravel(), kind="stable")

    @cached_property
    def neighbours(self) -> NDArray[np.uint32]:
        return self.edges.take(self.half_edges ^ 1)

    @cached_property
    def ring_radius(self) -> int:
        """Half the degree if `edges` equals the result of `create_ring_edges`, otherwise 0."""
        radius, remainder = divmod(self.edge_count, self.player_count)
        is_ring = not remainder and np.array_equal(self.edges, create_ring_edges(self.player_count, radius))
        return radius if is_ring else 0

    def get_neighbours(self, player: int) -> list[int]:
        neighbours: list[int] = self.neighbours[self.offsets[player] : self.offsets[player + 1]].tolist()
        return neighbours

    def find_adjacent(self, mask: NDArray[np.bool_]) -> NDArray[np.bool_]:
        """Return the mask of the players that have a neighbour in `mask`."""
        is_adjacent = np.zeros(self.player_count, bool)
        opposite_endpoints = self.edges[:, ::-1]
        is_adjacent[opposite_endpoints[mask[self.edges]]] = True
        return is_adjacent


@dataclass(frozen=True, eq=False)
class Torus:
    """A square lattice with periodic boundaries. Players are indexed in row-major order."""

    size: int
    degree: int = 4
    """4, or 8 with the diagonals."""

    @property
    def player_count(self) -> int:
        return self.size * self.size

    @property
    def shape(self) -> tuple[int, ...]:
        return self.size, self.size

    @property
    def edge_count(self) -> int:
        return self.player_count * self.degree // 2

    @property
    def degrees(self) -> NDArray[np.int64]:
        return np.broadcast_to(np.int64(self.degree), self.player_count)

    @cached_property
    def graph(self) -> Graph:
        """The same topology as an explicit edge list."""
        players = np.arange(self.player_count, dtype=np.uint32)
        backward_steps = [step for step in STEPS[: self.degree] if step < (0, 0)]  # lists each edge once
        edge_blocks = [np.column_stack([players, self._shift_values(players, step)]) for step in backward_steps]
        return Graph(self.player_count, np.concatenate(edge_blocks))

    @property
    def neighbours(self) -> NDArray[np.uint32]:
        """The neighbour lists of all players, concatenated."""
        players = np.arange(self.player_count, dtype=np.uint32)
        return np.column_stack([self._shift_values(players, step) for step in STEPS[: self.degree]]).ravel()

    def get_neighbours(self, player: int) -> list[int]:
        size = self.size
        row, column = divmod(player, size)
        return [
            (row + row_step) % size * size + (column + column_step) % size
            for row_step, column_step in STEPS[: self.degree]
        ]

    def find_adjacent(self, mask: NDArray[np.bool_]) -> NDArray[np.bool_]:
        """Return the mask of the players that have a neighbour in `mask`."""
        return np.asarray(np.any([self._shift_values(mask, step) for step in STEPS[: self.degree]], axis=0))

    def _shift_values[T: np.generic](self, values: NDArray[T], step: tuple[int, int]) -> NDArray[T]:
        """Return, for each player, the element of `values` for the player at the offset `step`."""
        return np.roll(values.reshape(self.shape), (-step[0], -step[1]), (0, 1)).ravel()


def create_ring_edges(player_count: int, radius: int) -> NDArray[np.uint32]:
    """Return the edges (i, i + distance) for each distance from 1 to `radius`, sorted by distance and then by i."""
    sources = np.tile(np.arange(player_count), radius)
    distances = np.repeat(np.arange(1, radius + 1), player_count)
    targets = (sources + distances) % player_count
    return np.column_stack([sources, targets]).astype(np.uint32)
