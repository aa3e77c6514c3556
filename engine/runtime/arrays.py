"""Allocates the arrays that kernels require, and fills those that describe the topology."""

from collections.abc import Iterable
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from ...rules.markers import Owner
from ..backends.cpu.target import CACHE_LINE, round_up
from ..ir.nodes import Array
from ..kernels import entities, faults, movement, players, reduction_kernels
from ..kernels.adjacency import get_pool_length
from ..kernels.layout import MAX_LANES
from .derived_topologies import Hypergraph, SparseLattice, Topology, get_member_players
from .topology import Graph, Torus

_BOUND_PER_CALL = ("steps", "counts", "mask", "partial_sums", "state_totals")
_CELL_ARRAYS = (players.OCCUPANTS, movement.CLAIMS)
TOPOLOGY_ARRAY_NAMES = ("degrees", "state_counts", "first_rows", "neighbour_offsets", "neighbours")
"""The arrays that a device kernel may read, besides the variables, the tables and constants."""


def allocate_planes(plane_count: int, length: int, dtype: DTypeLike) -> NDArray[Any]:
    """Allocate zeros of shape (`plane_count`, at least `length`), with each row aligned to a cache line."""
    row_bytes = get_plane_stride(length, dtype) * np.dtype(dtype).itemsize
    buffer = np.zeros(plane_count * row_bytes + CACHE_LINE, np.uint8)
    start = -buffer.ctypes.data % CACHE_LINE
    return buffer[start : start + plane_count * row_bytes].view(dtype).reshape(plane_count, -1)


def get_plane_stride(length: int, dtype: DTypeLike) -> int:
    """Return `length` rounded up to an odd number of cache lines, which avoids cache set conflicts between planes."""
    elements_per_line = CACHE_LINE // np.dtype(dtype).itemsize
    return (-(-length // elements_per_line) | 1) * elements_per_line


class ArrayAllocator:
    def __init__(self, topology: Topology, state_counts: NDArray[np.int64], is_rewired: bool) -> None:
        self._topology, self._state_counts, self._is_rewired = topology, state_counts, is_rewired
        self._size = topology.size if isinstance(topology, Torus) else 0
        group_count = topology.edge_count if isinstance(topology, Graph | Hypergraph) else 0
        self.counts = {
            Owner.MODEL: 1,
            Owner.GROUP: group_count,
            Owner.MEMBER: len(topology.member_players) if isinstance(topology, Hypergraph) else 2 * group_count,
            Owner.PLAYER: topology.player_count,
        }

    def count_bytes(self, arrays: Iterable[Array]) -> int:
        """Estimate the total size of `arrays` in bytes, excluding the tables."""
        small_arrays = faults.FAULT, players.ROW_OFFSETS, players.WRAPPED_COLUMNS
        small_names = {*_BOUND_PER_CALL, "tables", *(array.name for array in small_arrays)}
        counted = [array for array in arrays if not (array.local_length or array.name in small_names)]
        return sum(array.dtype.itemsize * self._count_elements(array) for array in counted)

    def allocate_array(self, array: Array) -> NDArray[Any]:
        if array.name in _BOUND_PER_CALL or array.local_length:
            return np.zeros(array.local_length, array.dtype)
        if (content := self._compute_index_array(array)) is not None:
            return np.ascontiguousarray(content, array.dtype)
        # The margins hold the lattice's first and last rows, and the lanes after the last element.
        margin, length = round_up(2 * self._size + 3 * MAX_LANES, CACHE_LINE), self._count_elements(array)
        values: NDArray[Any] = allocate_planes(1, length + 2 * margin, array.dtype)[0, margin : margin + length]
        if array == players.COLUMN_EDGES:
            values[:: self._size], values[self._size - 1 :: self._size] = players.FIRST_COLUMN, players.LAST_COLUMN
        elif (content := self._compute_elements(array.name)) is not None:
            values[:] = content
        return values

    def _count_elements(self, array: Array) -> int:
        return array.plane_count * self.counts[Owner(array.extent)]

    def _compute_elements(self, name: str) -> Any:
        """Return the initial content of the per-player, per-group or per-member array `name`; None for zeros."""
        topology = self._topology
        match name:
            case "degrees":
                return topology.degrees
            case "state_counts":
                return self._state_counts
            case "indices":
                return np.arange(topology.player_count)
            case "member_players":
                return get_member_players(self._topology)
            case "member_groups" | "first_members" | "membership_counts":
                return getattr(topology, name)
            case "member_counts" if isinstance(topology, Hypergraph):
                return topology.group_sizes
            case "membership_offsets" if isinstance(topology, Hypergraph):
                return np.cumsum(topology.membership_counts) - topology.membership_counts
        return None

    def _compute_index_array(self, array: Array) -> Any:
        """Return the content of `array` if its length is not an entity count, otherwise None."""
        topology = self._topology
        if isinstance(topology, SparseLattice) and array in (*_CELL_ARRAYS, players.ADJACENT_CELLS):
            return np.zeros(topology.lattice.player_count) if array in _CELL_ARRAYS else topology.lattice.neighbours
        if array.name.startswith("batch_"):
            owner = Owner(array.name.rpartition(".")[2])
            return self._create_batches(owner)[reduction_kernels.get_batches(owner).index(array)]
        match array:
            case faults.FAULT:
                return np.array(faults.NO_FAULT)
            case players.ROW_OFFSETS | players.WRAPPED_COLUMNS:
                coordinates = np.arange(-players.COORDINATE_MARGIN, self._size + players.COORDINATE_MARGIN) % self._size
                return coordinates * (self._size if array == players.ROW_OFFSETS else 1)
            case players.NEIGHBOURS | entities.MEMBERSHIPS if self._is_rewired:
                return np.zeros(get_pool_length(topology.player_count, self.counts[Owner.MEMBER]) + 1, array.dtype)
            case players.NEIGHBOUR_OFFSETS:
                return topology.graph.offsets
            case players.NEIGHBOURS:
                return np.append(topology.neighbours, np.uint32(0))
            case entities.MEMBERSHIPS:
                return self._memberships
        return None

    @cached_property
    def _memberships(self) -> NDArray[np.int64]:
        return np.argsort(get_member_players(self._topology), kind="stable")

    def _create_batches(self, owner: Owner) -> list[NDArray[Any]]:
        """Return the arrays of `reduction_kernels.Batches` for elements of type `owner`, in field order."""
        if owner not in self._batches:
            topology = self._topology
            if owner is Owner.PLAYER:
                self._batches[owner] = _arrange_in_batches(topology.degrees, topology.neighbours)
            else:
                members = self._memberships
                groups = topology.member_groups[members] if isinstance(topology, Hypergraph) else members >> 1
                counts = np.bincount(get_member_players(self._topology), minlength=topology.player_count)
                self._batches[owner] = _arrange_in_batches(counts, members if owner is Owner.MEMBER else groups)
        return self._batches[owner]

    @cached_property
    def _batches(self) -> dict[Owner, list[NDArray[Any]]]:
        return {}


def _arrange_in_batches(counts: NDArray[np.int64], elements: NDArray[Any]) -> list[NDArray[Any]]:
    """Return the batch arrays for `elements`, the concatenated per-player lists whose lengths are `counts`."""
    batch_size, order = reduction_kernels.BATCH_SIZE, np.argsort(counts, kind="stable")
    padding = -len(order) % batch_size
    max_counts = counts[order][batch_size - 1 - padding :: batch_size]
    offsets = np.concatenate([[0], np.cumsum(max_counts)])
    positions = np.empty_like(order)
    positions[order] = padding + np.arange(len(order))
    first_indices = offsets[positions // batch_size] * batch_size + positions % batch_size
    slots = np.arange(len(elements)) - np.repeat(np.cumsum(counts) - counts, counts)
    batched_elements = np.full(offsets[-1] * batch_size, reduction_kernels.NO_NEIGHBOUR, np.int32)
    batched_elements[np.repeat(first_indices, counts) + batch_size * slots] = elements
    batched_players = np.concatenate([np.full(padding, reduction_kernels.NO_PLAYER), order])
    return [array.astype(np.int32, copy=False) for array in (batched_players, batched_elements, offsets)]
