"""Partitions a run's players among work-items, and assigns an address space to each array."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import NamedTuple

from ...ir.liveness import find_arrays, find_callees, find_loaded_arrays
from ...ir.nodes import Array, For, Function, Store, Value, walk_statements
from ...kernels.faults import FAULT, NO_FAULT
from ...kernels.synchronous import RoundKernels
from ...kernels.wavefront import COUNTS
from ..cpu.target import round_up

ALIGNMENT = 128
PREFERRED_STRIP_LENGTH = 4
"""The preferred player count per work-item, which amortises the derivation of each round's RNG keys."""
MAX_UNROLLED_STRIP_LENGTH = 12
MAX_STRIP_LENGTH = 64
"""The player count per work-item above which a run spans many work-groups, with one launch per step."""
MAX_STAGED_ITEMS = 2**18
PRIVATE_WORDS = 30
"""The register budget for a work-item's private arrays, out of the 64 available in a full work-group."""
RESERVED_LOCAL_BYTES = 256


@dataclass(frozen=True)
class DeviceLimits:
    max_work_items: int
    local_bytes: int


class Extent(NamedTuple):
    """An array's offset and length in one run's region of the global buffer."""

    offset: int
    length: int


class MemoryPlan:
    """The layout of one run's region of the global buffer: inputs, then state, then scratch space."""

    def __init__(
        self, kernels: RoundKernels, inputs: Mapping[str, int], state: Mapping[str, int], limits: DeviceLimits
    ) -> None:
        """Plan `kernels`. `inputs` and `state` map host-filled arrays to lengths; the host reads `state` back."""
        settings = dict(kernels.layout.fixed_settings)
        self.player_count, self.size = settings["player_count"], settings["size"]
        self.is_staged = self.player_count > MAX_STRIP_LENGTH * limits.max_work_items
        self.work_item_count = self._count_work_items(limits.max_work_items)
        """The work-items per run. The strip of work-item w is the players w, w + work_item_count and so on."""
        self.strip_length = -(-self.player_count // self.work_item_count)
        self.is_unrolled = not self.is_staged and self.strip_length <= MAX_UNROLLED_STRIP_LENGTH
        functions = find_callees(kernels.kernels)
        self.arrays = {array.name: array for array in [*find_arrays(functions), COUNTS, FAULT]}
        self.stored_arrays = {
            statement.array
            for function in functions
            for statement in walk_statements(function.body)
            if isinstance(statement, Store)
        }
        self.private_arrays: list[Array] = []
        self.local_arrays: list[Array] = []
        if not self.is_staged:
            looped_arrays = find_loaded_arrays(kernels.kernels[step.kernel] for step in kernels.steps.cycle)
            lengths = {**inputs, **state}
            candidates = [
                array
                for array in self.arrays.values()
                if array in looped_arrays and array != FAULT and array.data is None and array.name != "tables"
                if lengths.get(array.name, self.player_count) == self.player_count
            ]
            self._assign_on_chip_memory(candidates, _find_shared_arrays(kernels.kernels), limits.local_bytes)

        self.extents: dict[str, Extent] = {}
        self.byte_count = 0
        self._append_arrays(inputs)
        self.state_offset = self.byte_count
        self._append_arrays(state)
        self.state_end = self.byte_count
        self.host_names = list(self.extents)
        cached_names = {array.name for array in (*self.private_arrays, *self.local_arrays)}
        scratch_names = [name for name in self.arrays if name not in {*cached_names, *self.extents, FAULT.name}]
        self._append_arrays(dict.fromkeys(scratch_names, self.player_count))
        self._append_arrays({FAULT.name: len(NO_FAULT) * self.work_item_count})

    def _count_work_items(self, max_count: int) -> int:
        if self.is_staged:
            return min(round_up(self.player_count, ALIGNMENT), MAX_STAGED_ITEMS)
        count = min(max_count, max(32, -(-self.player_count // PREFERRED_STRIP_LENGTH)), self.player_count)
        if not 0 < self.size <= max_count:
            return count
        # With a whole number of rows, each work-item's players are in one column.
        row_count = min(-(-count // self.size), max_count // self.size)
        return -(-self.size // -(-self.size // row_count)) * self.size

    def _assign_on_chip_memory(self, candidates: list[Array], shared_arrays: set[Array], local_bytes: int) -> None:
        """Assign `candidates` to private or local memory: `shared_arrays` first, then the widest of the others."""
        free_words, free_bytes = PRIVATE_WORDS * self.is_unrolled, local_bytes - RESERVED_LOCAL_BYTES
        shared = [array for array in candidates if array in shared_arrays]
        unshared = [array for array in candidates if array not in shared_arrays]
        shared.sort(key=lambda array: array.dtype.itemsize)
        unshared.sort(key=lambda array: -array.dtype.itemsize)
        for array in (*shared, *unshared):
            word_count = self.strip_length * -(-array.dtype.itemsize // 4)
            byte_count = round_up(self.player_count * array.dtype.itemsize, 8)
            if array in unshared and word_count <= free_words:
                self.private_arrays.append(array)
                free_words -= word_count
            elif byte_count <= free_bytes:
                self.local_arrays.append(array)
                free_bytes -= byte_count

    def _append_arrays(self, lengths: Mapping[str, int]) -> None:
        for name, length in lengths.items():
            if name in self.arrays:
                self.extents[name] = Extent(self.byte_count, length)
                self.byte_count += round_up(length * self.arrays[name].dtype.itemsize, ALIGNMENT)


def is_player_loop(loop: For, function: Function) -> bool:
    return loop.start is function.parameters[0]


def _find_shared_arrays(kernels: Iterable[Function]) -> set[Array]:
    """Return the arrays that `kernels` access at an index other than the current player's."""
    shared_arrays = set()
    for kernel in kernels:
        statements = list(walk_statements(kernel.body))
        player_indices = {loop.index for loop in statements if isinstance(loop, For) and is_player_loop(loop, kernel)}
        for statement in statements:
            if isinstance(statement, Store) and statement.index not in player_indices:
                shared_arrays.add(statement.array)
            elif isinstance(statement, Value) and statement.opcode == "load":
                shared_arrays.update([] if statement.operands[0] in player_indices else [statement.attribute])
    return shared_arrays
