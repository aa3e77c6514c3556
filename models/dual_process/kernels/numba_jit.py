"""Compiles this package's kernels with Numba, and caches their machine code on disk."""

import inspect
import logging
import pickle
import types
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, cast

import numba
import numpy as np
from numba.core.base import BaseContext
from numba.core.caching import NullCache
from numba.core.compiler import CompileResult
from numba.core.serialize import dumps
from numba.extending import register_jitable

from ....engine.backends.cpu import target
from ....engine.backends.cpu.code_cache import get_cache_path, read_cached_code, write_cached_code
from ....engine.frontend.fingerprint import compute_digest
from ....rules import dual_process, imitation, randomness

log = logging.getLogger(__name__)

# Without fastmath, results are bitwise identical on all CPUs. Kernels never allocate, so reference counting is off.
_JIT_OPTIONS = {"error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}
_RULE_MODULES = randomness, dual_process, imitation

SOURCE_PATHS = (
    *Path(__file__).parent.glob("*.py"),
    *(Path(str(module.__file__)) for module in (*_RULE_MODULES, target)),
)
"""The files whose functions or constants a kernel inlines. Numba does not track them, so the cache key does."""


def compile_inline[F: Callable[..., Any]](function: F) -> F:
    """Compile `function` for inlining into the kernels that call it."""
    return cast(F, numba.njit(function, forceinline=True, no_cpython_wrapper=True, **_JIT_OPTIONS))


def compile_kernel[F: Callable[..., Any]](function: F) -> F:
    """Wrap `function` as a kernel that Python calls. It is compiled on its first call, and cached on disk."""
    if numba.config.DISABLE_JIT:
        return np.errstate(over="ignore")(function)  # the hash functions overflow by design
    dispatcher = numba.njit(function, nogil=True, **_JIT_OPTIONS)
    dispatcher._cache = _KernelCache(function)
    return cast(F, dispatcher)


class _KernelCache(NullCache):  # type: ignore[misc]
    """Stores one file for each kernel, signature and CPU.

    Numba's cache has a shared index without a lock, so concurrent processes can load each other's overloads.
    """

    def __init__(self, function: Callable[..., Any]) -> None:
        self._function = function

    def load_overload(self, signature: object, context: BaseContext) -> CompileResult | None:
        context.refresh()
        cached_code = read_cached_code(self._get_path(signature)) or b""
        try:
            return CompileResult._rebuild(context, *pickle.loads(cached_code))
        except EOFError, pickle.UnpicklingError:
            _log_first_compilation()
            return None

    def save_overload(self, signature: object, result: CompileResult) -> None:
        if not result.library.has_dynamic_globals:  # such code contains addresses in this process
            write_cached_code(self._get_path(signature), dumps(result._reduce()))

    def _get_path(self, signature: object) -> Path:
        source_paths = {*SOURCE_PATHS, Path(self._function.__code__.co_filename)}
        source_digests = sorted(compute_digest(path.read_text("utf-8")) for path in source_paths)
        key = self._function.__module__, str(signature), numba.__version__, np.__version__, source_digests
        return get_cache_path(self._function.__name__, repr(key))


@cache
def _log_first_compilation() -> None:
    log.warning("Compiling the model for this CPU. It takes a few seconds, and only the first time.")


def _register_rules(*modules: types.ModuleType) -> None:
    """Register the functions of `modules` with Numba, so that kernels can call them."""
    for module in modules:
        for _, function in inspect.getmembers(module, inspect.isfunction):
            if function.__module__ == module.__name__:
                register_jitable(forceinline=True, **_JIT_OPTIONS)(function)


_register_rules(*_RULE_MODULES)
