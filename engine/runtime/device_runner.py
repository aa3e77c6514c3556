"""Runs a population's synchronous rounds on an OpenCL device, after verifying that it matches the CPU bitwise."""

import math
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import replace
from functools import lru_cache
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from ...errors import DeviceError, RuleFault
from ..backends.opencl.batch import Arrays, Request
from ..backends.opencl.devices import Device
from ..backends.opencl.program import DeviceProgram
from ..backends.opencl.run_group import get_cancellation, keep_host_lock, wait_for_result
from ..backends.opencl.scheduler import Scheduler
from ..ir.liveness import find_arrays, find_callees
from ..kernels.decision_tables import get_decision_array
from ..kernels.faults import FaultSites
from ..kernels.layout import Layout
from ..kernels.synchronous import RoundKernels
from ..kernels.wavefront import COUNTS
from .arrays import TOPOLOGY_ARRAY_NAMES

if TYPE_CHECKING:
    from .population import Population

type Lengths = tuple[tuple[str, int], ...]

SELF_CHECK_UPDATES, MIN_SELF_CHECK_ROUNDS, MAX_SELF_CHECK_ROUNDS = 2 * 10**6, 3, 200
CALL_TO_COPY_RATIO = 12
"""The minimum ratio of a call's duration to its state copy time, which keeps the transfer overhead small."""
COPY_BLOCK_BYTES, MIN_COPY_BLOCK_LENGTH = 2**19, 64


class DeviceRunner:
    def __init__(self, population: Population, device: Device) -> None:
        self._settings, self._tables = population.settings, _get_tables(population)
        layout = _specialise_layout(population)
        kernels, self.fault_sites = _build_kernels(layout)
        arrays = find_arrays(find_callees(kernels.kernels))
        topology_arrays = [array for array in arrays if array.name in TOPOLOGY_ARRAY_NAMES]
        population.provide_arrays(topology_arrays)
        self._inputs = {array.name: population.arrays[array.name] for array in topology_arrays}
        self._inputs |= {array.name: array.data for array in arrays if array.data is not None}
        state_names = [COUNTS.name, *(layout.get_current(name).name for name in layout.game.value_types)]
        self._state = {name: population.arrays[name] for name in state_names}
        input_lengths = {name: len(values) for name, values in self._inputs.items()}
        state_lengths = {name: len(values) for name, values in self._state.items()}
        state_lengths |= {name: values.size for name, values in self._tables.items()}
        # Random networks of one size differ in these lengths, and should still share a program.
        for lengths, name in (input_lengths, "neighbours"), (state_lengths, "tables" if layout.is_ragged else ""):
            if name in lengths:
                lengths[name] = 1 << lengths[name].bit_length()
        self.scheduler = _get_scheduler(device, layout, tuple(input_lengths.items()), tuple(state_lengths.items()))
        self.min_call_seconds = 0.0
        self._uniforms = b"", np.zeros(0, np.uint8)

    def verify_device(self, population: Population) -> None:
        """Compare copies of `population` on the CPU and on the device, unless the program is already verified."""
        program = self.scheduler.program
        if program.is_verified:
            return
        round_count = SELF_CHECK_UPDATES // population.player_count
        round_count = min(max(round_count, MIN_SELF_CHECK_ROUNDS), MAX_SELF_CHECK_ROUNDS)
        expected = _run_self_check(population.create_cpu_copy(), round_count)
        (device_copy := population.create_cpu_copy()).attach_device(program.device, verifies=False)
        with keep_host_lock():
            actual = _run_self_check(device_copy, round_count)
        if different_names := [name for name in expected | actual if actual.get(name) != expected.get(name)]:
            raise DeviceError(
                f"{program.device} failed its self-check: within {round_count + 1} rounds of {population.game}, "
                f"its {different_names[0]} differed from the CPU's; use another device or driver"
            )
        program.is_verified = True

    def play_rounds(self, rounds: range, counted_from: int) -> list[int] | None:
        """Execute `rounds`, and return the fault record or None. On an exception, the population is unchanged."""
        return wait_for_result(self._submit_request(rounds, counted_from, self._read_arrays))

    def measure_speed(self, run_count: int, min_seconds: float) -> float:
        """Return the total rounds per second of `run_count` concurrent copies, without modifying the population."""
        round_count = 4
        while True:
            rounds, start_time = range(1, 1 + round_count), time.perf_counter()
            futures = [self._submit_request(rounds, rounds.stop, lambda arrays: None) for _ in range(run_count)]
            has_fault = any(list(map(wait_for_result, futures)))
            if (elapsed_seconds := time.perf_counter() - start_time) >= min_seconds or has_fault:
                return run_count * round_count / elapsed_seconds
            round_count = math.ceil(round_count * min(10, 1.5 * min_seconds / elapsed_seconds))

    def _submit_request(
        self, rounds: range, counted_from: int, read_arrays: Callable[[Arrays], None]
    ) -> Future[list[int] | None]:
        if (settings := self._settings.buffer.tobytes()) != self._uniforms[0]:
            self._uniforms = settings, self.scheduler.program.uniforms.evaluate_slots(self._settings)
        cancellation = get_cancellation() or threading.Event()
        request = Request(rounds, counted_from, self._uniforms[1], self.write_arrays, read_arrays, cancellation.is_set)
        self.scheduler.submit(request)
        return request.result

    def write_arrays(self, arrays: Arrays) -> None:
        start_time = time.thread_time()
        for name, values in (self._inputs | self._state).items():
            if name in arrays:
                arrays[name][: len(values)] = values
        for name, values in self._tables.items():
            _copy_table(_view_table(arrays[name], values.shape), values)
        self.min_call_seconds = CALL_TO_COPY_RATIO * (time.thread_time() - start_time)

    def _read_arrays(self, arrays: Arrays) -> None:
        for name, values in self._state.items():
            if name in arrays:
                values[:] = arrays[name]
        for name, values in self._tables.items():
            _copy_table(values, _view_table(arrays[name], values.shape))


def _get_tables(population: Population) -> dict[str, NDArray[Any]]:
    """Return the tables of `population`, keyed by array name."""
    tables = {
        get_decision_array(population.layout, name).name: table for name, table in population.decision_tables.items()
    }
    return tables | ({"tables": population.tables.values} if population.tables else {})


def _view_table(elements: NDArray[Any], shape: tuple[int, ...]) -> NDArray[Any]:
    """Return a view of `elements` with `shape`: planar, or row-major for a ragged (rows, columns) table."""
    if len(shape) == 3:
        return elements.reshape(*shape[1:], shape[0]).transpose(2, 0, 1)
    return elements[: shape[0] * shape[1]].reshape(shape)


def _copy_table(destination: NDArray[Any], source: NDArray[Any]) -> None:
    """Copy `source` to `destination` in cache-sized blocks, because the copy may be a transposition."""
    block_length = max(MIN_COPY_BLOCK_LENGTH, COPY_BLOCK_BYTES // source[0].nbytes)
    for start in range(0, len(source), block_length):
        destination[start : start + block_length] = source[start : start + block_length]


def _specialise_layout(population: Population) -> Layout:
    layout, settings = population.layout, population.settings
    state_count = 0 if layout.is_ragged else int(settings["state_count"])
    fixed_settings = {name: int(settings[name]) for name in ("player_count", "size")}
    fixed_settings |= dict.fromkeys(("plane_stride", "player_stride"), population.player_count)
    fixed_settings |= {"state_count": state_count} if state_count else {}
    return replace(
        layout,
        planar_state_count=state_count if layout.game.updates else 0,
        state_limit=state_count or layout.state_limit,
        lane_count=1,
        has_masked_stores=False,
        optimisations=replace(layout.optimisations, batch_sums=False, prefetch=False),
        fixed_settings=tuple(fixed_settings.items()),
    )


@lru_cache(maxsize=32)
def _build_kernels(layout: Layout) -> tuple[RoundKernels, FaultSites]:
    return RoundKernels(layout, fault_sites := FaultSites()), fault_sites


@lru_cache(maxsize=32)
def _get_scheduler(device: Device, layout: Layout, inputs: Lengths, state: Lengths) -> Scheduler:
    return Scheduler(DeviceProgram(device, _build_kernels(layout)[0], dict(inputs), dict(state)))


def _run_self_check(population: Population, round_count: int) -> dict[str, Any]:
    counts = np.zeros(round_count + 1, np.int64)
    try:
        population.play_rounds(1, 1, counts[:1])
        population.play_rounds(2, round_count, counts[1:])
    except RuleFault as fault:
        return {"fault": str(fault)}
    arrays = population.variables | _get_tables(population)
    return {name: values.tobytes() for name, values in (arrays | {"count of cooperators": counts}).items()}
