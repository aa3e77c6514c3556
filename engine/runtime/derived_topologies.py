"""Topologies that are not defined by an edge list. Each has the interface of a `Graph`."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from ...errors import CooplabError
from .topology import Graph, Torus

MAX_DERIVED_EDGES = 2 * 10**7


class _DerivedGraph:
    player_count: int

    @cached_property
    def graph(self) -> Graph:
        raise NotImplementedError

    @property
    def shape(self) -> tuple[int, ...]:
        return (self.player_count,)

    @property
    def degrees(self) -> NDArray[np.int64]:
        return self.graph.degrees

    @property
    def neighbours(self) -> NDArray[np.uint32]:
        return self.graph.neighbours

    def get_neighbours(self, player: int) -> list[int]:
        return self.graph.get_neighbours(player)

    def find_adjacent(self, mask: NDArray[np.bool_]) -> NDArray[np.bool_]:
        return self.graph.find_adjacent(mask)


@dataclass(frozen=True, eq=False)
class WellMixed(_DerivedGraph):
    """Every player is a neighbour of every other."""

    player_count: int

    @property
    def edge_count(self) -> int:
        return self.player_count * (self.player_count - 1) // 2

    @property
    def degrees(self) -> NDArray[np.int64]:
        return np.broadcast_to(np.int64(self.player_count - 1), self.player_count)

    @cached_property
    def graph(self) -> Graph:
        _check_edge_count(self.edge_count, f"{self.player_count:,} well-mixed players")
        return Graph(self.player_count, np.column_stack(np.triu_indices(self.player_count, 1)).astype(np.uint32))

    def get_neighbours(self, player: int) -> list[int]:
        return [*range(player + 1, self.player_count), *range(player)]

    def find_adjacent(self, mask: NDArray[np.bool_]) -> NDArray[np.bool_]:
        return np.asarray(np.count_nonzero(mask) > mask)


@dataclass(frozen=True, eq=False)
class Hypergraph(_DerivedGraph):
    """Groups of any size. Two players are neighbours if they share a group."""

    player_count: int
    member_players: NDArray[np.uint32]
    """The player index of each member, concatenated in group order."""
    group_sizes: NDArray[np.int64]
    network: Graph | None = None
    """An optional graph that defines the neighbours instead of the shared groups."""

    @property
    def edge_count(self) -> int:
        """The number of groups, which are the hyperedges."""
        return len(self.group_sizes)

    @cached_property
    def first_members(self) -> NDArray[np.int64]:
        return np.cumsum(self.group_sizes) - self.group_sizes

    @cached_property
    def member_groups(self) -> NDArray[np.int64]:
        return np.repeat(np.arange(len(self.group_sizes)), self.group_sizes)

    @cached_property
    def membership_counts(self) -> NDArray[np.int64]:
        return np.bincount(self.member_players, minlength=self.player_count)

    @cached_property
    def graph(self) -> Graph:
        if self.network:
            return self.network
        sizes = self.group_sizes
        _check_edge_count(int((sizes * (sizes - 1) // 2).sum()), f"{len(sizes):,} groups of up to {sizes.max():,}")
        codes = []
        for size in np.unique(sizes).tolist():
            groups = np.sort(self.member_players[self.first_members[sizes == size, None] + np.arange(size)], axis=1)
            lower, upper = np.triu_indices(size, 1)
            codes.append((groups[:, lower].astype(np.int64) * self.player_count + groups[:, upper]).ravel())
        edges = np.divmod(np.unique(np.concatenate(codes)), self.player_count)
        return Graph(self.player_count, np.column_stack(edges).astype(np.uint32))

    def list_groups(self) -> list[list[int]]:
        return [members.tolist() for members in np.split(self.member_players, self.first_members[1:])]


@dataclass(frozen=True, eq=False)
class SparseLattice(_DerivedGraph):
    """Players on distinct cells of a lattice."""

    lattice: Torus
    player_count: int
    positions: NDArray[np.int32] | None = None
    """Each player's cell index, which `Population` draws from its seed."""

    @property
    def edge_count(self) -> int:
        """The number of adjacent player pairs, or its expected value while `positions` is None."""
        if self.positions is not None:
            return self.graph.edge_count
        return round(self.lattice.edge_count * (self.player_count / self.lattice.player_count) ** 2)

    @cached_property
    def occupants(self) -> NDArray[np.int64]:
        """Each cell's player, or -1."""
        occupants = np.full(self.lattice.player_count, -1)
        occupants[self.positions] = np.arange(self.player_count)
        return occupants

    @cached_property
    def graph(self) -> Graph:
        endpoints = self.occupants[self.lattice.graph.edges]
        return Graph(self.player_count, endpoints[(endpoints >= 0).all(axis=1)].astype(np.uint32))

    def get_neighbours(self, player: int) -> list[int]:
        assert self.positions is not None
        occupants = self.occupants[self.lattice.get_neighbours(int(self.positions[player]))]
        return [occupant for occupant in occupants.tolist() if occupant >= 0]


type Topology = Graph | Torus | WellMixed | Hypergraph | SparseLattice


def get_member_players(topology: Topology) -> NDArray[np.uint32]:
    """Return the player of each group member, or of each link end."""
    return topology.member_players if isinstance(topology, Hypergraph) else topology.graph.edges.ravel()


def _check_edge_count(edge_count: int, description: str) -> None:
    if edge_count > MAX_DERIVED_EDGES:
        raise CooplabError(
            f"{description} produce {edge_count:,} pairs of neighbours, above the limit of {MAX_DERIVED_EDGES:,}"
        )
