"""Writes a kernel with its inputs and the CPU's outputs, which `gpu_bundle.py` checks and times without cooplab."""

import json
import shutil
from pathlib import Path

import numpy as np

from cooplab.engine.backends.opencl.devices import Device
from cooplab.engine.runtime.device_runner import DeviceRunner
from cooplab.engine.runtime.population import MAX_COUNTED_ROUNDS, Population

CHECKED_ROUND_COUNT = 1000
SEED_COUNT = 256


def write_bundle(directory: Path, population: Population, first_round: int, device: Device) -> None:
    """Write the kernel of `population`, planned for the limits of `device`, and its test data to `directory`."""
    population = population.create_cpu_copy()
    runner = DeviceRunner(population, device)
    program = runner.scheduler.program

    def copy_memory() -> np.ndarray:
        memory = np.zeros(program.plan.state_end, np.uint8)
        runner.write_arrays(program.view_arrays(memory))
        return memory

    settings, initial_memory = dict(population.settings), copy_memory()
    uniforms = [
        program.uniforms.evaluate_slots(settings | {"seed": settings["seed"] + run}) for run in range(SEED_COUNT)
    ]
    population.play_rounds(first_round, CHECKED_ROUND_COUNT, np.zeros(MAX_COUNTED_ROUNDS, np.int64))
    directory.mkdir(parents=True, exist_ok=True)
    np.savez_compressed(directory / "data.npz", input=initial_memory, uniforms=uniforms, expected=copy_memory())
    metadata = {
        "build_options": program.build_options,
        "run_bytes": program.plan.byte_count,
        "work_item_count": program.plan.work_item_count,
        "player_count": population.player_count,
        "size": settings["size"],
        "first_round": first_round,
        "round_count": CHECKED_ROUND_COUNT,
        "counted_round_count": MAX_COUNTED_ROUNDS,
    }
    (directory / "bundle.json").write_text(json.dumps(metadata, indent=2))
    (directory / "kernel.cl").write_text(program.source)
    for name in "gpu_bundle.py", "gpu_peers.py":
        shutil.copy(Path(__file__).with_name(name), directory)
