"""Checks and times the kernel in a bundle that `gpu.py --bundle` wrote: `python gpu_bundle.py [DIRECTORY]`.

It requires only NumPy and pyopencl, on any Python from 3.10. PYOPENCL_CTX selects among several devices.
"""

import json
import sys
import time
from pathlib import Path

import numpy as np
import pyopencl


class KernelTimer:
    def __init__(self, directory: Path, device: pyopencl.Device, run_count: int = 0) -> None:
        """Load the bundle for `run_count` runs (0: one per compute unit) with equal states and different seeds."""
        self.settings, self.arrays = (
            json.loads((directory / "bundle.json").read_text()),
            np.load(directory / "data.npz"),
        )
        self.run_count, self._context = run_count or device.max_compute_units, pyopencl.Context([device])
        self._queue = pyopencl.CommandQueue(self._context)
        program = pyopencl.Program(self._context, (directory / "kernel.cl").read_text())
        self._kernel = program.build(self.settings["build_options"]).all_kernels()[0]

    def play_rounds(self, round_count: int) -> tuple[float, np.ndarray]:
        """Launch the kernel for `round_count` rounds, and return the duration in seconds and the state of run 0."""
        settings, flags = self.settings, pyopencl.mem_flags.READ_WRITE | pyopencl.mem_flags.COPY_HOST_PTR
        memory = np.zeros((self.run_count, settings["run_bytes"]), np.uint8)
        memory[:, : len(self.arrays["input"])] = self.arrays["input"]
        uniforms = np.resize(self.arrays["uniforms"], (self.run_count, self.arrays["uniforms"].shape[1]))
        first_round = settings["first_round"]
        first_counted_round = first_round + max(0, round_count - settings["counted_round_count"])
        requests = np.array(
            [(slot, first_round, round_count, first_counted_round, 0) for slot in range(self.run_count)]
        )
        buffers = [pyopencl.Buffer(self._context, flags, hostbuf=array) for array in (memory, uniforms, requests)]
        pyopencl.enqueue_migrate_mem_objects(self._queue, buffers).wait()
        item_count, start_time = settings["work_item_count"], time.perf_counter()
        self._kernel(self._queue, (item_count, self.run_count), (item_count, 1), *buffers).wait()
        elapsed_seconds, state = time.perf_counter() - start_time, np.empty_like(self.arrays["input"])
        pyopencl.enqueue_copy(self._queue, state, buffers[0])
        return elapsed_seconds, state

    def check_output(self) -> bool:
        return bool(np.array_equal(self.play_rounds(self.settings["round_count"])[1], self.arrays["expected"]))

    def measure_speed(self, target_seconds: float = 0.4) -> float:
        """Return the updates per second of a launch that lasts about `target_seconds`."""
        round_count = max(100, int(100 * target_seconds / self.play_rounds(100)[0]))
        return self.settings["player_count"] * self.run_count * round_count / self.play_rounds(round_count)[0]


def main() -> None:
    directory = Path(sys.argv[1] if sys.argv[1:] else Path(__file__).parent)
    device = pyopencl.choose_devices(interactive=False)[0]
    timer = KernelTimer(directory, device)
    if not timer.check_output():
        sys.exit(f"the output of {device.name} does not match the array 'expected' in data.npz")
    speed = float(np.median([timer.measure_speed() for _ in range(5)]))
    print(f"{device.name} returned the expected output, at {speed:.3g} updates a second for {timer.run_count} runs")
    from gpu_peers import time_peers

    for name, peer_speed in time_peers(timer.settings["size"], timer.run_count).items():
        print(f"{name}: {peer_speed:.3g} updates a second; the kernel is {speed / peer_speed:.1f} times as fast")


if __name__ == "__main__":
    main()
