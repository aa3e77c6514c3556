"""The spatial part of a run's state: the players' cells, or the endpoints of their links."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...rules.markers import Owner
from ..kernels.entities import MEMBER_PLAYERS
from ..kernels.players import POSITIONS
from .derived_topologies import Hypergraph, SparseLattice, Topology
from .topology import Graph


class SpaceState:
    def __init__(
        self,
        topology: Topology,
        arrays: Mapping[str, NDArray[Any]],
        run_kernel: Callable[[str], None],
        is_rewired: bool,
    ) -> None:
        """Build the spatial index of `topology`, after assigning initial cells if it is a sparse lattice."""
        self._topology, self._values = topology, np.zeros(0, np.int32)
        self.arrays: dict[str, NDArray[np.int32]] = {}
        """The spatial arrays that a checkpoint must store. After an edit, call `Population.index_space`."""
        if isinstance(topology, SparseLattice):
            self.arrays = {"positions": arrays[POSITIONS.name]}
            run_kernel("place_players")
        elif is_rewired:
            self.arrays = {"endpoints": arrays[MEMBER_PLAYERS.name]}
        if self.arrays:
            run_kernel("index_space")

    def get_topology(self) -> Topology:
        """Return the current topology. The object is reused until a player moves or a link is rewired."""
        for values in self.arrays.values():
            if not np.array_equal(values, self._values):
                self._values = values.copy()
                if isinstance(self._topology, SparseLattice):
                    self._topology = replace(self._topology, positions=self._values)
                else:
                    self._topology = Graph(self._topology.player_count, self._values.view(np.uint32).reshape(-1, 2))
        return self._topology

    def describe_owner(self, owner: Owner, index: int) -> str:
        """Return a message fragment that identifies the `owner` at `index`, with a trailing space unless empty."""
        topology = self.get_topology()
        if owner in (Owner.MODEL, Owner.PLAYER):
            return f"for player {index} " if owner is Owner.PLAYER else ""
        if isinstance(topology, Hypergraph):
            if owner is Owner.GROUP:
                return f"for group {index} "
            return f"for player {topology.member_players[index]} in group {topology.member_groups[index]} "
        return f"for link {index} " if owner is Owner.GROUP else f"for end {index % 2} of link {index // 2} "

    def find_invalid_state(self) -> str | None:
        topology = self._topology
        for name, values in self.arrays.items():
            limit = topology.lattice.player_count if isinstance(topology, SparseLattice) else topology.player_count
            if ((values < 0) | (values >= limit)).any():
                return f"one of the {name} is out of range"
            if name == "positions":
                return "two players share a cell" if len(np.unique(values)) < len(values) else None
            low, high = np.sort(values.reshape(-1, 2).astype(np.int64), axis=1).T
            if (low == high).any() or len(np.unique(low * limit + high)) < len(low):
                return "a link is a loop or a duplicate"
        return None
