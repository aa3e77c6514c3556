"""Prints the table of docs/gpu.md: the OpenCL kernel against JAX, PyTorch and one CPU core, and sweep timings."""

import argparse
import json
import subprocess
import sys
import time
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import pandas as pd
from gpu_bundle import KernelTimer
from gpu_bundle_writer import write_bundle
from harness import BENCHMARK_DIRECTORY, COOPLAB_COMMAND, Row, compare_timings, get_temporary_path, measure_seconds

from cooplab.engine.backends.opencl.devices import Device, select_devices
from cooplab.engine.backends.opencl.memory_plan import DeviceLimits
from cooplab.models import PunishmentModel

SIZE, WARM_UP_ROUNDS, CPU_ROUNDS, REPEAT_COUNT = 100, 100_000, 10_000, 5
REGIMES = {"cooperative": {"fine": 1.0, "cost": 0.2}, "mixed": {"fine": 0.0, "cost": 0.0}}
"""A player who changes state accesses global memory, which makes a mixed population the slowest."""
SWEEP_OPTIONS = {
    "final values only": "",
    "with a stop condition and a series": "[stop]\nextinct = 0.01\n[record]\nseries = true\n",
}
NVIDIA_LIMITS = DeviceLimits(max_work_items=1024, local_bytes=49_152)


def create_model(regime: str) -> PunishmentModel:
    model = PunishmentModel(size=SIZE, threads=1, rng=1, **REGIMES[regime])
    model.advance(WARM_UP_ROUNDS)
    return model


def compare_with_cpu(regime: str, device: Device, run_count: int) -> tuple[float, Row]:
    """Return the kernel's updates per second on `device`, and the table row that compares it with one CPU core."""
    model = create_model(regime)
    write_bundle(get_temporary_path(regime), model.population, model.round + 1, device)
    timer = KernelTimer(get_temporary_path(regime), device.handle, run_count)
    if not timer.check_output():
        sys.exit(f"the output of {device} does not match the CPU's output bitwise")
    ratio = compare_timings(
        lambda: 1 / timer.measure_speed(),
        lambda: measure_seconds(model.advance, CPU_ROUNDS) / CPU_ROUNDS / model.players,
        REPEAT_COUNT,
    )
    result = f"{ratio} one core: {1 / ratio.candidate:.3g} against {1 / ratio.baseline:.3g} updates a second"
    return 1 / ratio.candidate, (f"The kernel, {regime}", result)


def time_sweep(options: str, device: Device, run_count: int, round_count: int) -> tuple[float, float]:
    """Run `cooplab sweep` on `device`, and return its duration in seconds and its player update count."""
    parameters = {"size": SIZE, "rounds": round_count, **REGIMES["cooperative"]}
    fixed_section = "".join(f"{name} = {value}\n" for name, value in parameters.items())
    path, output_directory = get_temporary_path("sweep.toml"), get_temporary_path(f"sweep-{time.time_ns()}")
    path.write_text(f'model = "punishment"\nreplicates = {run_count}\n[fixed]\n{fixed_section}{options}')
    command = [*COOPLAB_COMMAND, "sweep", path, "--device", device.identifier, "--out", output_directory]
    sweep_seconds = measure_seconds(subprocess.run, command, check=True, stdout=subprocess.DEVNULL)
    return sweep_seconds, float(pd.read_csv(output_directory / "results.csv")["round"].sum()) * SIZE**2


def measure_rows(device: Device, run_count: int, round_count: int, peer_python: str) -> Iterator[Row]:
    speeds = {}
    for regime in REGIMES:
        speeds[regime], row = compare_with_cpu(regime, device, run_count)
        yield row
    output = subprocess.check_output([peer_python, BENCHMARK_DIRECTORY / "gpu_peers.py", str(SIZE), str(run_count)])
    for name, peer_speed in json.loads(output).items():
        ratios = ", ".join(f"**{speed / peer_speed:.1f}×** as fast when {regime}" for regime, speed in speeds.items())
        yield f"The kernel against {name}", f"{ratios}; {name} makes {peer_speed:.3g} updates a second"
    time_sweep("", device, 1, 10)  # fills the caches of compiled code
    for description, options in SWEEP_OPTIONS.items():
        sweep_seconds, update_count = time_sweep(options, device, run_count, round_count)
        kernel_seconds = update_count / speeds["cooperative"]
        times = f"{sweep_seconds:.1f} against {kernel_seconds:.1f} s"
        yield (
            f"`cooplab sweep` of {round_count:,} rounds, {description}",
            f"**{kernel_seconds / sweep_seconds:.0%}** of the kernel: {times}",
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="gpu", help="default: %(default)s")
    parser.add_argument("--runs", type=int, help="default: one for each compute unit")
    parser.add_argument("--rounds", type=int, default=10**7, help="rounds per sweep run; default: %(default)s")
    parser.add_argument("--peer-python", default=sys.executable, help="a Python executable with JAX or PyTorch")
    parser.add_argument("--bundle", type=Path, metavar="DIR", help="only write a bundle for a remote NVIDIA GPU")
    arguments = parser.parse_args()
    if arguments.bundle:
        model, device = create_model("cooperative"), replace(select_devices("opencl")[0], limits=NVIDIA_LIMITS)
        write_bundle(arguments.bundle, model.population, model.round + 1, device)
        print(f"On the machine with the GPU, run: python {arguments.bundle / 'gpu_bundle.py'}")
        return
    device = select_devices(arguments.device)[0]
    run_count = arguments.runs or device.compute_unit_count
    print(f"| {device.name}, L = {SIZE}, {run_count} runs | Measured |\n|---|---|")
    for description, result in measure_rows(device, run_count, arguments.rounds, arguments.peer_python):
        print(f"| {description} | {result} |", flush=True)


if __name__ == "__main__":
    main()
