"""`cooplab devices`, and the option `--device` of other commands."""

import time
from collections.abc import Iterable

import click

from ..errors import DeviceError
from .progress import format_duration
lazy from ..batch.definition.job import Job
lazy from ..batch.definition.sweep import Sweep
lazy from ..batch.execution.device_estimates import estimate_kernel_seconds, find_idle_gpu, measure_device_speed
lazy from ..engine.backends.opencl.devices import Device, list_devices, select_devices

DEVICE_HELP = "cpu, gpu, opencl, or a name from `cooplab devices`. It changes no result.  [default: cpu]"
TRIAL_SIZE, CPU_TRIAL_ROUNDS = 100, 10_000


@click.command("devices")
def print_devices() -> None:
    """List the devices, with a self-check and a measured speed.

    The trial is the punishment model on a lattice of side 100, with a run for each compute unit.
    """
    job = Job("punishment", {"size": TRIAL_SIZE, "threads": 1})
    click.echo(f"cpu       one core: {_measure_cpu_speed(job):.1e} updates a second")
    try:
        select_devices("opencl")
    except DeviceError as error:
        click.echo(f"no OpenCL device: {error}")
        return
    for device in list_devices():
        click.echo(f"{device.identifier:<10}{_describe_device(device)}")
        try:
            speed = measure_device_speed(job, device, device.compute_unit_count)
        except DeviceError as error:
            click.echo(f"{'':<10}unusable: {error}")
        else:
            click.echo(f"{'':<10}self-check passed; {speed:.1e} updates a second")


def print_kernel_time(sweep: Sweep, device_name: str) -> None:
    for device in select_devices(device_name):
        if (kernel_seconds := estimate_kernel_seconds(sweep, device)) is None:
            click.echo(f"{device} can play none of these runs")
        else:
            click.echo(f"{format_duration(kernel_seconds)} of kernel time on {device}, for the runs that it can play")


def report_idle_gpu(sweeps: Iterable[Sweep], worker_count: int) -> None:
    if gpu := find_idle_gpu(sweeps, worker_count):
        click.echo(f"{gpu} is not used; with --device gpu, it plays these runs with the same results", err=True)


def _measure_cpu_speed(job: Job) -> float:
    model = job.create_model(0)
    model.advance(1)
    start_time = time.perf_counter()
    model.advance(CPU_TRIAL_ROUNDS)
    return model.players * CPU_TRIAL_ROUNDS / (time.perf_counter() - start_time)


def _describe_device(device: Device) -> str:
    return (
        f"{device.name} ({'a' if device.is_gpu else 'not a'} GPU): {device.compute_unit_count} compute units, "
        f"{device.memory_bytes / 1e9:.1f} GB, {'single and double' if device.has_double else 'only single'} precision"
    )
