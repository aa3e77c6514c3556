"""Several runs in one buffer on a device, which each launch advances together."""

from collections.abc import Callable, Mapping
from concurrent.futures import Future
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...kernels.faults import FAULT, NO_FAULT, ORDER, ROUND
from .devices import import_opencl
from .printer import GROUP_KERNEL, HAS_FAULT, RESET_KERNEL
from .program import DeviceProgram, get_context

type Arrays = Mapping[str, NDArray[Any]]


@dataclass(eq=False)
class Request:
    """A range of rounds to execute for one run, whose state remains on the device until the range is complete."""

    rounds: range
    """The rounds that have not been executed yet."""
    counted_from: int
    uniforms: NDArray[np.uint8]
    write_arrays: Callable[[Arrays], None]
    """A callback that fills the input and state arrays."""
    read_arrays: Callable[[Arrays], None]
    is_cancelled: Callable[[], bool]
    result: Future[list[int] | None] = field(default_factory=Future)
    """A future for the earliest fault's record, or for None if no fault occurred."""


class Batch:
    """The runs that share one device buffer and command queue. It is not thread-safe."""

    def __init__(self, program: DeviceProgram) -> None:
        self._program, self._plan, self._opencl = program, program.plan, import_opencl()
        self._context = get_context(program.device)
        self._queue, self._kernels = self._opencl.CommandQueue(self._context), program.create_kernels()
        self.requests: dict[int, Request] = {}
        """The active requests by slot, which is a run's index in the buffer."""
        self._memory: Any = None
        self._slot_count = 0
        self._staging: dict[int, tuple[NDArray[np.uint8], Arrays]] = {}
        self._transfers: list[Any] = []
        """The events of pending transfers, retained because pyopencl blocks when such an event is destroyed."""

    def add_requests(self, requests: list[Request], max_slot_count: int) -> None:
        if (slot_count := len(self.requests) + len(requests)) > self._slot_count:
            self._grow_buffer(min(max_slot_count, max(slot_count, 2 * self._slot_count)))
        free_slots = [slot for slot in range(self._slot_count) if slot not in self.requests]
        for slot, request in zip(free_slots, requests, strict=False):
            self.requests[slot] = request
            staging, arrays = self._get_staging(slot)
            request.write_arrays(arrays)
            self._enqueue_copy(self._memory, staging, dst_offset=slot * self._plan.byte_count)

    def launch_kernel(self, max_round_count: int) -> tuple[int, dict[int, list[int] | None]]:
        """Run up to `max_round_count` rounds; return the count run, and each finished slot's fault record or None."""
        requests = self.requests
        if self._plan.is_staged:  # all runs share the same launches
            max_round_count = min(max_round_count, *(len(request.rounds) for request in requests.values()))
        slots = sorted(requests, key=lambda slot: -len(requests[slot].rounds))
        round_counts = [min(max_round_count, len(requests[slot].rounds)) for slot in slots]
        rows = np.array(
            [
                (slot, requests[slot].rounds.start, round_count, requests[slot].counted_from, False)
                for slot, round_count in zip(slots, round_counts, strict=True)
            ],
            np.int64,
        )
        uniforms = np.concatenate([*(requests[slot].uniforms for slot in slots), np.zeros(8, np.uint8)])
        buffers = [self._memory, self._create_buffer(uniforms), self._create_buffer(rows)]
        if self._plan.is_staged:
            self._enqueue_steps(buffers, len(slots), max_round_count)
        else:
            self._enqueue_kernel(GROUP_KERNEL, len(slots), *buffers)
        self._enqueue_copy(rows, buffers[-1])
        self._finish_transfers()
        finished: dict[int, list[int] | None] = {}
        for slot, round_count, has_fault in zip(slots, round_counts, rows[:, HAS_FAULT].tolist(), strict=True):
            requests[slot].rounds = requests[slot].rounds[round_count:]
            if has_fault or not requests[slot].rounds:
                finished[slot] = self._read_fault(slot) if has_fault else None
        return round_counts[0], finished

    def complete_requests(self, finished: Mapping[int, list[int] | None]) -> None:
        plan = self._plan
        for slot in finished:
            state = self._staging[slot][0][plan.state_offset :]
            self._enqueue_copy(state, self._memory, src_offset=slot * plan.byte_count + plan.state_offset)
        self._finish_transfers()
        for slot, fault in finished.items():
            self.requests[slot].read_arrays(self._staging[slot][1])
            self.requests.pop(slot).result.set_result(fault)

    def _enqueue_steps(self, buffers: list[Any], run_count: int, round_count: int) -> None:
        kernels = self._program.kernels
        self._enqueue_kernel(RESET_KERNEL, run_count, *buffers, np.int64(0))
        first_counted = min(request.counted_from - request.rounds.start for request in self.requests.values())
        for steps, first_offset, repeat_count in kernels.get_parts(range(round_count)):
            rows = steps.tolist()
            for offset in range(first_offset, first_offset + repeat_count):
                for kernel_index, step_offset, _, is_count in rows:
                    if not is_count or offset + step_offset >= first_counted:
                        name = kernels.kernels[kernel_index].name
                        self._enqueue_kernel(name, run_count, *buffers, np.int64(offset + step_offset))

    def _enqueue_kernel(self, name: str, run_count: int, *arguments: Any) -> None:
        kernel = self._kernels[name]
        for position, argument in enumerate(arguments):
            kernel.set_arg(position, argument)
        self._opencl.enqueue_nd_range_kernel(self._queue, kernel, *self._program.get_work_sizes(run_count))

    def _read_fault(self, slot: int) -> list[int]:
        records = np.empty((self._plan.work_item_count, len(NO_FAULT)), np.int64)
        self._enqueue_copy(
            records, self._memory, src_offset=slot * self._plan.byte_count + self._plan.extents[FAULT.name][0]
        )
        self._finish_transfers()
        return list(map(int, records[np.lexsort((records[:, ORDER], records[:, ROUND]))[0]]))

    def _grow_buffer(self, slot_count: int) -> None:
        memory = self._opencl.Buffer(
            self._context, self._opencl.mem_flags.READ_WRITE, slot_count * self._plan.byte_count
        )
        if self.requests:
            self._opencl.enqueue_copy(self._queue, memory, self._memory, byte_count=self._memory.size)
        self._memory, self._slot_count = memory, slot_count

    def _get_staging(self, slot: int) -> tuple[NDArray[np.uint8], Arrays]:
        """Return the pinned host buffer of `slot` and its array views, which transfer without an extra copy."""
        if slot not in self._staging:
            opencl, byte_count = self._opencl, self._plan.state_end
            buffer = opencl.Buffer(self._context, opencl.mem_flags.ALLOC_HOST_PTR, byte_count)
            access = opencl.map_flags.READ | opencl.map_flags.WRITE
            staging, _ = opencl.enqueue_map_buffer(self._queue, buffer, access, 0, (byte_count,), np.uint8)
            staging[:] = 0
            self._staging[slot] = staging, self._program.view_arrays(staging)
        return self._staging[slot]

    def _create_buffer(self, content: NDArray[Any]) -> Any:
        flags = self._opencl.mem_flags
        return self._opencl.Buffer(self._context, flags.READ_WRITE | flags.COPY_HOST_PTR, hostbuf=content)

    def _enqueue_copy(self, destination: Any, source: Any, **offsets: int) -> None:
        self._transfers.append(
            self._opencl.enqueue_copy(self._queue, destination, source, is_blocking=False, **offsets)
        )

    def _finish_transfers(self) -> None:
        transfers, self._transfers = self._transfers, []
        if transfers:
            transfers[-1].wait()
