"""Compiles printed LLVM assembly to machine code, and loads it into this process."""

import ctypes
import threading
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
from llvmlite import binding
from numpy.typing import NDArray

from ...ir.nodes import Function
from ...ir.types import BOOL, FLOAT32, FLOAT64, INT, Type
from ..interface import Settings
from .code_cache import get_cache_path, read_cached_code, write_cached_code
from .llvm_printer import ModulePrinter
from .target import CPU_FEATURES, CPU_NAME

_C_TYPES: dict[Type, Any] = {
    BOOL: ctypes.c_bool,
    INT: ctypes.c_int64,
    FLOAT32: ctypes.c_float,
    FLOAT64: ctypes.c_double,
}
_llvm_lock = threading.Lock()


def _create_target_machine(optimises: bool) -> Any:
    binding.initialize_native_target()
    binding.initialize_native_asmprinter()
    binding.initialize_native_asmparser()
    target = binding.Target.from_triple(binding.get_process_triple())
    return target.create_target_machine(CPU_NAME, CPU_FEATURES, opt=2 if optimises else 0, jit=True)


def optimise_assembly(assembly: str, machine: Any, optimises: bool = True) -> Any:
    """Parse and optimise `assembly`, and return the module. Without fast-math flags, results are bitwise unchanged."""
    module = binding.parse_assembly(assembly)
    module.triple, module.data_layout = machine.triple, str(machine.target_data)
    module.verify()
    if optimises:
        options = binding.create_pipeline_tuning_options(speed_level=2)
        options.loop_vectorization = options.slp_vectorization = options.loop_unrolling = False
        pass_builder = binding.create_pass_builder(machine, options)
        pass_builder.getModulePassManager().run(module, pass_builder)
    return module


class NativeModule:
    def __init__(
        self,
        entry_points: Sequence[Function],
        setting_names: Sequence[str],
        optimises: bool = True,
        releases_gil: bool = True,
    ) -> None:
        """Compile `entry_points`. `releases_gil=False` is faster for kernels that return within microseconds."""
        printer = ModulePrinter(entry_points, setting_names)
        self.assembly, self.array_names = printer.print_module(), printer.array_names
        path = get_cache_path("kernels", f"{optimises}{self.assembly}")
        with _llvm_lock:
            machine = _create_target_machine(optimises)
            if (code := read_cached_code(path)) is None:
                code = machine.emit_object(optimise_assembly(self.assembly, machine, optimises))
                write_cached_code(path, code)
            self._engine = binding.create_mcjit_compiler(binding.parse_assembly(""), machine)
            self._engine.add_object_file(binding.ObjectFileRef.from_data(code))
            self._engine.finalize_object()
        define_prototype = ctypes.CFUNCTYPE if releases_gil else ctypes.PYFUNCTYPE
        self.kernels: dict[str, Callable[..., Any]] = {}
        for function in entry_points:
            result_type = next((_C_TYPES[output.type] for output in function.body.outputs), None)
            prototype = define_prototype(
                result_type, ctypes.c_void_p, *(_C_TYPES[parameter.type] for parameter in function.parameters)
            )
            self.kernels[function.name] = prototype(self._engine.get_function_address(function.name))

    def create_instance(self, arrays: Mapping[str, NDArray[Any]], settings: Settings) -> NativeInstance:
        return NativeInstance(self, arrays, settings)


class NativeInstance:
    def __init__(self, module: NativeModule, arrays: Mapping[str, NDArray[Any]], settings: Settings) -> None:
        self._module, self._settings = module, settings
        self._slots = {name: slot for slot, name in enumerate(module.array_names, 1)}
        self._context = np.zeros(1 + len(self._slots), np.uintp)
        self._context[0] = settings.buffer.ctypes.data
        self._arrays: dict[str, NDArray[Any]] = {}
        """References to the bound arrays, which prevent their deallocation while the context points to them."""
        for name in self._slots:
            self.bind_array(name, arrays[name])

    def bind_array(self, name: str, array: NDArray[Any]) -> None:
        if name in self._slots and self._arrays.get(name) is not array:
            self._arrays[name], self._context[self._slots[name]] = array, array.ctypes.data

    def get_kernel(self, name: str) -> Callable[..., Any]:
        kernel = partial(self._module.kernels[name], ctypes.c_void_p(self._context.ctypes.data))
        kernel.instance = self  # type: ignore[attr-defined]  # keeps the code and the arrays alive
        return kernel
