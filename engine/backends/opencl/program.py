"""The OpenCL program of a game's round, built for one device and one population size."""

import warnings
from collections.abc import Mapping
from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ....errors import DeviceError
from ...kernels.layout import Layout
from ...kernels.synchronous import RoundKernels
from .devices import Device, import_opencl
from .memory_plan import ALIGNMENT, MemoryPlan
from .printer import GROUP_KERNEL, REQUEST_FIELDS, RESET_KERNEL, ProgramPrinter

MIN_WORK_ITEMS = 32


@cache
def get_context(device: Device) -> Any:
    return import_opencl().Context([device.handle])


class DeviceProgram:
    def __init__(
        self, device: Device, kernels: RoundKernels, inputs: Mapping[str, int], state: Mapping[str, int]
    ) -> None:
        """Build `kernels` for `device`. `inputs` and `state` map the host-filled arrays to their lengths."""
        self.device, self.kernels, self.is_verified = device, kernels, False
        opencl, limits = import_opencl(), device.limits
        while True:
            self.plan = MemoryPlan(kernels, inputs, state, limits)
            printer = ProgramPrinter(kernels, self.plan)
            self.source, self.uniforms = printer.source, printer.uniforms
            self._check_requirements(kernels.layout, printer)
            self.build_options = ["-cl-fp32-correctly-rounded-divide-sqrt"] * printer.divides_floats
            try:
                self._build_program()
                return
            except opencl.Error as error:
                # High register usage lowers the maximum work-group size, and drivers misreport that limit.
                if self.plan.is_staged or self.plan.work_item_count <= MIN_WORK_ITEMS:
                    raise DeviceError(f"{device} cannot run the kernel of {kernels.layout.game}: {error}") from None
                limits = replace(limits, max_work_items=self.plan.work_item_count // 2)

    def create_kernels(self) -> dict[str, Any]:
        """Create the kernels, keyed by name. A kernel stores its arguments, so threads must not share one."""
        return {kernel.function_name: kernel for kernel in self._program.all_kernels()}

    def get_work_sizes(self, run_count: int) -> tuple[tuple[int, int], tuple[int, int] | None]:
        """Return the global and the local work size for a launch of `run_count` runs."""
        item_count = self.plan.work_item_count
        return (item_count, run_count), None if self.plan.is_staged else (item_count, 1)

    def view_arrays(self, buffer: NDArray[np.uint8]) -> dict[str, NDArray[Any]]:
        """Return views of the input and state arrays in `buffer`, a host copy of one run's global memory region."""
        plan = self.plan
        return {name: np.ndarray(length, plan.arrays[name].dtype, buffer, offset)
                for name in plan.host_names for offset, length in [plan.extents[name]]}  # fmt: skip

    def _check_requirements(self, layout: Layout, printer: ProgramPrinter) -> None:
        device, game = self.device, layout.game
        if printer.uses_double and not device.has_double:
            hint = "; try precision='single'" if layout.precision == "double" else ""
            raise DeviceError(f"{device} has no double precision, which {game} requires{hint}")
        if printer.divides_floats and not device.has_exact_division:
            raise DeviceError(f"{device} does not round a division correctly, so the results of {game} would differ")
        if self.plan.byte_count > device.max_buffer_bytes:
            raise DeviceError(
                f"{self.plan.player_count:,} players of {game} require {self.plan.byte_count / 1e6:,.0f} MB, "
                f"and {device} allocates at most {device.max_buffer_bytes / 1e6:,.0f} MB"
            )

    def _build_program(self) -> None:
        """Build the program, and launch it with zero rounds to verify the work-group size."""
        opencl, context = import_opencl(), get_context(self.device)
        with warnings.catch_warnings(action="ignore", category=opencl.CompilerWarning):
            self._program = opencl.Program(context, self.source).build(self.build_options)
        queue, flags = opencl.CommandQueue(context), opencl.mem_flags.READ_WRITE
        byte_counts = self.plan.byte_count, len(self.uniforms.slots) * 8 + ALIGNMENT, len(REQUEST_FIELDS) * 8
        buffers = [opencl.Buffer(context, flags, byte_count) for byte_count in byte_counts]
        for buffer in buffers:
            opencl.enqueue_fill_buffer(queue, buffer, np.uint8(0), 0, buffer.size)
        name, extra_arguments = (RESET_KERNEL, [np.int64(0)]) if self.plan.is_staged else (GROUP_KERNEL, [])
        kernel = self.create_kernels()[name]
        kernel.set_args(*buffers, *extra_arguments)
        opencl.enqueue_nd_range_kernel(queue, kernel, *self.get_work_sizes(1)).wait()
