"""Executes a sweep's tasks on OpenCL devices. Each task has a thread, and the back end batches their launches."""

import threading
import warnings
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing, contextmanager
from dataclasses import replace

lazy import distributed

from ...engine.backends.opencl.devices import CPU, Device, select_devices
from ...engine.backends.opencl.run_group import join_run_group
from ...errors import StaysOnCpu, UnusedParameter
from ...models.parameters.common import format_cpu_reason
from ..definition.job import Job
from ..definition.sweep import Sweep
from .dask_pool import DaskPool
from .tasks import Task, TaskResult, execute_task
from .workers import WorkerPool

RUNS_PER_COMPUTE_UNIT = 4
"""The concurrent runs per compute unit. The extra runs occupy the unit while the host measures or saves a run."""
MAX_PLAYERS_PER_DEVICE = 2**24
REMOTE_COMPUTE_UNIT_COUNT = 128
"""The compute unit count assumed for each Dask worker, because workers may join at any time."""
CHECKPOINT_INTERVAL_FACTOR = 3
"""The multiplier of a device task's `time_limit`, because hundreds of runs serialize their checkpoints serially."""

_task_counts = Counter[Device]()
_task_counts_lock = threading.Lock()


class DevicePool:
    """The device pool of one sweep. It submits CPU-only runs, and under Dask all runs, to `base_pool`."""

    def __init__(self, base_pool: WorkerPool, device_name: str, max_player_count: int) -> None:
        self._base_pool, self._device_name, self.crash_errors = base_pool, device_name, base_pool.crash_errors
        self._max_run_count = max(2, MAX_PLAYERS_PER_DEVICE // max_player_count)
        self._executor = ThreadPoolExecutor(max_workers=2**16)  # it starts a thread only if none is idle
        self._cancellation = threading.Event()

    @property
    def worker_count(self) -> int:
        """Half of the concurrent runs, because the dispatcher submits two tasks for each worker."""
        if isinstance(self._base_pool, DaskPool):
            unit_counts = [REMOTE_COMPUTE_UNIT_COUNT] * max(1, self._base_pool.process_count)
        else:
            unit_counts = [device.compute_unit_count for device in select_devices(self._device_name)]
        return sum(min(RUNS_PER_COMPUTE_UNIT * unit_count, self._max_run_count) for unit_count in unit_counts) // 2

    def submit(self, task: Task) -> Future[TaskResult]:
        if find_cpu_reason(task.job):
            return self._base_pool.submit(task)
        task = replace(task, device=self._device_name, time_limit=CHECKPOINT_INTERVAL_FACTOR * task.time_limit)
        if isinstance(self._base_pool, DaskPool):
            return self._base_pool.submit(task, _execute_on_dask_worker)
        return self._executor.submit(_execute_on_device, task, self._cancellation)

    def close(self) -> None:
        self._cancellation.set()
        self._executor.shutdown(cancel_futures=True)


def find_cpu_reason(job: Job) -> str | None:
    return "agents with their own code" if job.user_agent else job.parameters.find_cpu_reason()


@contextmanager
def open_device_pool(base_pool: WorkerPool, sweep: Sweep, device_name: str) -> Iterator[WorkerPool]:
    """Yield a `DevicePool` for `sweep`, or `base_pool` if no run executes on a device."""
    if device_name == CPU:
        yield base_pool
        return
    if not isinstance(base_pool, DaskPool):
        select_devices(device_name)  # raises before the output directory is created
    cpu_reasons = [find_cpu_reason(point.job) for point in sweep.points]
    for reason in dict.fromkeys(filter(None, cpu_reasons)):
        warnings.warn(format_cpu_reason(reason), StaysOnCpu, stacklevel=1)
    if all(cpu_reasons):
        yield base_pool
        return
    max_player_count = max(point.parameters.count_players_and_edges()[0] for point in sweep.points)
    with (
        warnings.catch_warnings(action="ignore", category=UnusedParameter),  # a task adds this filter to its process
        closing(DevicePool(base_pool, device_name, max_player_count)) as pool,
    ):
        yield pool


def _execute_on_device(task: Task, cancellation: threading.Event) -> TaskResult:
    with _reserve_device(task.device) as device, join_run_group(cancellation):
        return execute_task(replace(task, device=device.identifier))


def _execute_on_dask_worker(task: Task) -> TaskResult:
    distributed.secede()  # frees the worker's thread for the next task
    return _execute_on_device(task, threading.Event())


@contextmanager
def _reserve_device(device_name: str) -> Iterator[Device]:
    """Reserve and yield the device matching `device_name` that has the fewest tasks per compute unit."""
    with _task_counts_lock:
        device = min(select_devices(device_name), key=lambda device: _task_counts[device] / device.compute_unit_count)
        _task_counts[device] += 1
    try:
        yield device
    finally:
        with _task_counts_lock:
            _task_counts[device] -= 1
