"""A space: a topology, and the names of its nodes. The lattice is one, and so is any network."""

import hashlib
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from typing import Any

import networkx as nx
import numpy as np
from numpy.typing import NDArray

from ..engine.runtime.derived_topologies import Hypergraph, SparseLattice, Topology
from ..engine.runtime.topology import Torus
from .options import DEFAULT_READ_OPTIONS, GENERATORS, HYPERGRAPH, LATTICE, WELL_MIXED, ReadOptions


@dataclass(frozen=True, eq=False)
class Space:
    """A topology with its node names. It is not iterable, so that `batch_run` treats it as one parameter value."""

    label: str
    topology: Topology
    explicit_names: Sequence[Hashable] | None = None
    """The node names from the source. If None, a player's name is its lattice coordinates or its index."""
    notes: tuple[str, ...] = ()
    """Messages that report how the source was parsed and which data was dropped."""
    read_options: ReadOptions = DEFAULT_READ_OPTIONS

    @property
    def is_lattice(self) -> bool:
        """Whether the space is a lattice with a player in every cell, so that arrays have the shape (L, L)."""
        return isinstance(self.topology, Torus)

    @property
    def has_empty_cells(self) -> bool:
        return isinstance(self.topology, SparseLattice)

    @property
    def has_groups(self) -> bool:
        return isinstance(self.topology, Hypergraph)

    @property
    def lattice(self) -> Torus | None:
        """The underlying torus, with or without empty cells, or None for a network."""
        lattice = self.topology.lattice if isinstance(self.topology, SparseLattice) else self.topology
        return lattice if isinstance(lattice, Torus) else None

    def get_positions(self) -> Sequence[Any]:
        """Return each player's `pos`: its cell or its node."""
        topology = self.topology
        if isinstance(topology, SparseLattice) and topology.positions is not None:
            return [divmod(cell, topology.lattice.size) for cell in topology.positions.tolist()]
        return self.names

    def arrange_in_cells[T: np.generic](self, values: NDArray[T], empty_value: float) -> NDArray[T]:
        """Scatter the per-player `values` into an (L, L) array, with `empty_value` in the empty cells."""
        assert isinstance(self.topology, SparseLattice) and self.topology.positions is not None
        cells = np.full(self.topology.lattice.shape, empty_value, values.dtype)
        cells.flat[self.topology.positions] = values
        return cells

    @cached_property
    def names(self) -> Sequence[Hashable]:
        """The node name of each player, in index order."""
        if self.is_lattice:
            return tuple(product(*map(range, self.topology.shape)))
        names = range(self.topology.player_count) if self.explicit_names is None else self.explicit_names
        return names if isinstance(names, range) else tuple(names)

    @cached_property
    def identity(self) -> str:
        """A generator's name, or a digest of the edges."""
        if self.label in (LATTICE, WELL_MIXED, HYPERGRAPH, *GENERATORS):
            return self.label
        content = b"".join(array.astype("<u4").tobytes() for array in self.get_arrays().values())
        return f"{self.topology.player_count}:{hashlib.sha256(content).hexdigest()[:16]}"

    def get_arrays(self) -> dict[str, NDArray[Any]]:
        """Return the arrays that define the network or hypergraph, by their keys in a checkpoint."""
        topology = self.topology
        if not isinstance(topology, Hypergraph):
            return {"edges": topology.graph.edges}
        arrays: dict[str, NDArray[Any]] = {"members": topology.member_players, "group_sizes": topology.group_sizes}
        return arrays | ({"edges": topology.network.edges} if topology.network else {})

    def to_networkx(self, edge_data: type[dict[str, object]] = dict) -> nx.Graph:
        graph, names = nx.Graph(), self.names
        graph.edge_attr_dict_factory = edge_data
        graph.add_nodes_from(names)
        graph.add_edges_from((names[source], names[target]) for source, target in self.topology.graph.edges.tolist())
        return graph

    def __str__(self) -> str:
        return self.label
