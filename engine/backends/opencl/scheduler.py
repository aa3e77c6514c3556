"""Batches the requests of concurrent runs, and executes them on a device in short launches."""

import math
import threading
import time
from collections import deque
from concurrent.futures import CancelledError

from ....errors import DeviceError
from .batch import Batch, Request
from .devices import import_opencl
from .program import DeviceProgram

MAX_QUEUE_COUNT = 4
"""The maximum number of command queues. Several queues overlap transfers with computation, and fill idle units."""
LAUNCH_SECONDS = 0.025
"""The target launch duration: far below a display driver's watchdog timeout, even after a tenfold slowdown."""
FIRST_LAUNCH_UPDATES = 10**6
IDLE_SECONDS = 2.0
"""The idle timeout after which a queue frees its memory."""


class Scheduler:
    def __init__(self, program: DeviceProgram) -> None:
        self.program, device = program, program.device
        self._condition = threading.Condition()
        self._pending: deque[Request] = deque()
        self._queue_count = self._idle_queue_count = self._request_count = 0
        # Growing a buffer temporarily requires memory for a copy.
        usable_bytes, run_bytes = device.memory_bytes // 3, program.plan.byte_count
        self._max_queue_count = max(1, min(MAX_QUEUE_COUNT, usable_bytes // run_bytes))
        self._max_slot_count = max(1, min(device.max_buffer_bytes, usable_bytes // self._max_queue_count) // run_bytes)
        self._wave_rate = FIRST_LAUNCH_UPDATES / program.plan.player_count / LAUNCH_SECONDS
        """The estimated rounds per second, with as many runs as the device executes in parallel."""

    def submit(self, request: Request) -> None:
        if request.is_cancelled():
            raise CancelledError
        with self._condition:
            self._pending.append(request)
            self._request_count += 1
            if self._idle_queue_count:
                self._condition.notify()
            elif self._queue_count < self._max_queue_count:
                self._queue_count += 1
                threading.Thread(target=self._serve_requests, daemon=True).start()

    def _serve_requests(self) -> None:
        batch, requests = None, list[Request]()
        while (new_requests := self._take_requests(len(requests))) is not None:
            requests += new_requests
            try:
                batch = batch or Batch(self.program)
                batch.add_requests(new_requests, self._max_slot_count)
                self._advance_batch(batch)
            except Exception as error:
                batch = None
                for request in (request for request in requests if not request.result.done()):
                    request.result.set_exception(self._translate_error(error))
            remaining = [request for request in requests if not request.result.done()]
            with self._condition:
                self._request_count -= len(requests) - len(remaining)
            requests = remaining

    def _take_requests(self, held_count: int) -> list[Request] | None:
        """Dequeue this queue's share of the pending requests, or return None after `IDLE_SECONDS` without any."""
        with self._condition:
            if not held_count:
                self._idle_queue_count += 1
                has_work = self._condition.wait_for(lambda: self._pending, IDLE_SECONDS)
                self._idle_queue_count -= 1
                if not has_work:
                    self._queue_count -= 1
                    return None
            share = math.ceil(2 * self._request_count / self._max_queue_count)
            count = min(len(self._pending), min(share, self._max_slot_count) - held_count)
            requests = [self._pending.popleft() for _ in range(count)]
            if self._pending:
                self._condition.notify()
            return requests

    def _advance_batch(self, batch: Batch) -> None:
        parallel_count = 1 if self.program.plan.is_staged else self.program.device.compute_unit_count
        wave_count = math.ceil(self._request_count / parallel_count)
        max_round_count = max(1, int(LAUNCH_SECONDS * self._wave_rate / wave_count))
        start = time.perf_counter()
        round_count, finished = batch.launch_kernel(max_round_count)
        if round_count == max_round_count:
            self._wave_rate = min(8 * self._wave_rate, round_count * wave_count / (time.perf_counter() - start))
        batch.complete_requests(finished)
        for slot in [slot for slot, request in batch.requests.items() if request.is_cancelled()]:
            batch.requests.pop(slot).result.set_exception(CancelledError())

    def _translate_error(self, error: Exception) -> Exception:
        opencl, device = import_opencl(), self.program.device
        if isinstance(error, opencl.MemoryError):
            return DeviceError(f"{device} has too little free memory for {self.program.plan.player_count:,} players")
        return DeviceError(f"{device} was lost ({error})") if isinstance(error, opencl.Error) else error
