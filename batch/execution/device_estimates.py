"""Measures the throughput of a device, and finds a GPU that a long sweep could use."""

from collections.abc import Iterable
from contextlib import suppress
from typing import cast

from ...engine.backends.opencl.devices import Device, select_devices
from ...errors import DeviceError
from ..definition.job import Job
from ..definition.sweep import Sweep
from .device_pool import MAX_PLAYERS_PER_DEVICE, find_cpu_reason
from .runtime_estimates import estimate_run_seconds
lazy from ...engine.runtime.device_runner import DeviceRunner
lazy from ...models.base.population_model import PopulationModel

TRIAL_SECONDS = 0.5
LONG_SWEEP_SECONDS = 300


def measure_device_speed(job: Job, device: Device, run_count: int) -> float:
    """Return the updates per second of `run_count` concurrent runs. Raise `DeviceError` if the self-check fails."""
    population = cast("PopulationModel", job.create_model(0)).population
    runner = DeviceRunner(population, device)
    runner.verify_device(population)
    run_count = min(run_count, max(1, MAX_PLAYERS_PER_DEVICE // population.player_count))
    return population.player_count * runner.measure_speed(run_count, TRIAL_SECONDS)


def estimate_kernel_seconds(sweep: Sweep, device: Device) -> float | None:
    """Estimate the kernel time of the runs that `device` supports, by timing the median point.

    Return None if it supports no run.
    """
    points = sorted((point for point in sweep.points if not find_cpu_reason(point.job)), key=estimate_run_seconds)
    if not points:
        return None
    runs_per_point = sweep.run_count / len(sweep.points)
    update_count = runs_per_point * sum(_count_updates(point.job) for point in points)
    run_count = min(round(runs_per_point * len(points)), device.compute_unit_count)
    return update_count / measure_device_speed(points[len(points) // 2].job, device, run_count)


def find_idle_gpu(sweeps: Iterable[Sweep], worker_count: int) -> Device | None:
    """Return a GPU if the runs it supports would take `worker_count` CPU workers at least `LONG_SWEEP_SECONDS`."""
    cpu_seconds = sum(
        estimate_run_seconds(point) * sweep.run_count / len(sweep.points)
        for sweep in sweeps
        for point in sweep.points
        if not find_cpu_reason(point.job)
    )
    with suppress(DeviceError):
        if cpu_seconds / worker_count >= LONG_SWEEP_SECONDS:
            return select_devices("gpu")[0]
    return None


def _count_updates(job: Job) -> int:
    return job.parameters.count_players_and_edges()[0] * (job.parameters.rounds or 0) * max(1, len(job.walk_values))
