"""Finds the OpenCL devices, and selects among them by name."""

from dataclasses import dataclass, field
from functools import cache
from types import ModuleType
from typing import Any

from ....errors import DeviceError, format_unknown_name
from .memory_plan import DeviceLimits

CPU = "cpu"
"""The default device name, which does not use OpenCL."""


@dataclass(frozen=True)
class Device:
    identifier: str
    """The value of the `device` argument, such as opencl:0."""
    name: str
    is_gpu: bool
    compute_unit_count: int
    limits: DeviceLimits
    max_buffer_bytes: int
    memory_bytes: int
    has_double: bool
    has_exact_division: bool
    handle: Any = field(compare=False, repr=False)

    def __str__(self) -> str:
        return f"{self.identifier} ({self.name})"


def import_opencl() -> ModuleType:
    try:
        import pyopencl
    except ImportError as error:
        raise DeviceError(f'running on a device requires pyopencl: run pip install ".[gpu]" ({error})') from None
    return pyopencl


@cache
def list_devices() -> tuple[Device, ...]:
    """Return the available OpenCL devices, with GPUs first."""
    opencl = import_opencl()
    handles = []
    for platform in _query_or_empty(opencl.get_platforms):
        handles += [handle for handle in _query_or_empty(platform.get_devices) if handle.available]
    handles.sort(key=lambda handle: not handle.type & opencl.device_type.GPU)
    return tuple(_query_device(index, handle) for index, handle in enumerate(handles))


def select_devices(name: str) -> tuple[Device, ...]:
    """Return the devices that match `name`, none for "cpu". A sweep uses all, and a single run the first."""
    if name == CPU:
        return ()
    if not isinstance(name, str) or not (name in ("gpu", "opencl") or name.startswith("opencl:")):
        raise DeviceError(format_unknown_name("device", str(name), [CPU, "gpu", "opencl", "opencl:0"]))
    devices = list_devices()
    if not devices:
        raise DeviceError(f"device {name!r} requires an OpenCL driver, and none is installed; install the GPU's driver")
    gpus = tuple(device for device in devices if device.is_gpu)
    named = tuple(device for device in devices if device.identifier == name)
    if selected := {"gpu": gpus, "opencl": gpus or devices[:1]}.get(name, named):
        return selected
    raise DeviceError(f"no OpenCL device matches {name!r}; available devices: {', '.join(map(str, devices))}")


def _query_or_empty(query: Any) -> list[Any]:
    """Return the result of `query` as a list, or [] on an OpenCL error, which is how OpenCL reports no results."""
    try:
        return list(query())
    except import_opencl().Error:
        return []


def _query_device(index: int, handle: Any) -> Device:
    opencl = import_opencl()
    max_work_items = min(handle.max_work_group_size, handle.max_work_item_sizes[0], 1024)
    return Device(
        identifier=f"opencl:{index}",
        name=handle.name.strip(),
        is_gpu=bool(handle.type & opencl.device_type.GPU),
        compute_unit_count=handle.max_compute_units,
        limits=DeviceLimits(max_work_items, handle.local_mem_size),
        max_buffer_bytes=handle.max_mem_alloc_size,
        memory_bytes=handle.global_mem_size,
        has_double="cl_khr_fp64" in handle.extensions,
        has_exact_division=bool(handle.single_fp_config & opencl.device_fp_config.CORRECTLY_ROUNDED_DIVIDE_SQRT),
        handle=handle,
    )
