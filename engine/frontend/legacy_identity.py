"""Version 1 of the fingerprint: a digest of source text, by which 0.1.0 and 0.2.0 stored results. It is frozen."""

import enum
import hashlib
import inspect
import json
import types
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

_BUILTIN_PREFIX = "cooplab.rules."


def compute_legacy_identity(functions: Mapping[str, Callable[..., Any]], preface: str) -> str:
    parts = [part for name in sorted(functions) for part in (name, *_Serializer().serialize_value(functions[name]))]
    return _compute_digest("\n".join([preface, *parts]))


def _compute_digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:16]


class _Serializer:
    """Serializes a value and its transitive dependencies to strings."""

    def __init__(self) -> None:
        self._visited: set[Any] = set()

    def serialize_value(self, value: Any, attributes: Sequence[str] = ()) -> Iterator[str]:
        value = getattr(value, "py_func", value)
        if inspect.isfunction(value):
            yield from self._serialize_function(value)
        elif isinstance(value, types.ModuleType):
            yield from self._serialize_module(value, attributes)
        elif isinstance(value, enum.EnumType):
            yield repr(value.__members__)
        elif callable(value):  # its repr may hold an address
            names = "__module__", "__name__", "_fields", "_field_defaults"
            yield repr([getattr(value, name, None) for name in names])
        elif isinstance(value, np.ndarray):
            yield repr((value.dtype.str, value.shape, _compute_digest(value.tobytes().hex())))
        elif isinstance(value, tuple):
            for item in value:
                yield from self.serialize_value(item)
        else:
            yield repr(sorted(value) if isinstance(value, frozenset) else value)

    def _serialize_function(self, function: Callable[..., Any]) -> Iterator[str]:
        if (function.__module__ or "").startswith(_BUILTIN_PREFIX):
            yield from self._serialize_builtin(f"{function.__module__}.{function.__name__}")
        elif function not in self._visited:
            self._visited.add(function)
            yield _get_source(function.__code__)
            yield from self.serialize_value(function.__defaults__)
            for value in find_referenced_values(function):
                yield from self.serialize_value(value, _find_names(function.__code__))

    def _serialize_builtin(self, name: str) -> Iterator[str]:
        """Yield the version 0.1.0 source of the built-in function `name`, or its name if it was added later."""
        if name not in self._visited:
            self._visited.add(name)
            for part in _read_legacy_texts().get(name, [name]):
                yield from [part] if isinstance(part, str) else self._serialize_builtin(part["function"])

    def _serialize_module(self, module: types.ModuleType, attributes: Sequence[str]) -> Iterator[str]:
        yield module.__name__
        visit = module, *attributes
        if module.__name__.partition(".")[0] not in ("math", "numpy", "numba") and visit not in self._visited:
            self._visited.add(visit)
            for name in attributes:
                if name in vars(module):
                    yield from self.serialize_value(getattr(module, name), attributes)


@cache
def _read_legacy_texts() -> dict[str, list[Any]]:
    return json.loads(Path(__file__).with_name("legacy_texts.json").read_text("utf-8"))  # type: ignore[no-any-return]


def find_referenced_values(function: Callable[..., Any]) -> list[Any]:
    """Return the values of the globals and closure variables that `function` references."""
    namespace = function.__globals__
    values = {name: namespace[name] for name in _find_names(function.__code__) if name in namespace}
    cells = zip(function.__code__.co_freevars, function.__closure__ or (), strict=True)
    return list((values | {name: cell.cell_contents for name, cell in cells}).values())


def _find_names(code: types.CodeType) -> list[str]:
    nested_code = [constant for constant in code.co_consts if isinstance(constant, types.CodeType)]
    return sorted({*code.co_names, *(name for nested in nested_code for name in _find_names(nested))})


def _format_bytecode(code: types.CodeType) -> str:
    constants = [
        _format_bytecode(constant)
        if isinstance(constant, types.CodeType)
        else list(_Serializer().serialize_value(constant))
        for constant in code.co_consts
    ]
    return repr((code.co_code, code.co_names, code.co_varnames, constants))


def _get_source(code: types.CodeType) -> str:
    try:
        return inspect.getsource(code)
    except OSError:
        return _format_bytecode(code)
