"""The interface between the runtime and a back end."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from ..ir.interpreter import Interpreter
from ..ir.nodes import Function
from ..ir.types import Scalar


class Settings(Mapping[str, Scalar]):
    """The scalars that kernels read: an int64 or a float64 for each name, in one buffer."""

    def __init__(self, names: Sequence[str]) -> None:
        self.buffer = np.zeros(len(names), np.int64)
        self._slots = {name: slot for slot, name in enumerate(names)}
        self._integers, self._floats = self.buffer.data, self.buffer.view(np.float64).data
        self._values: dict[str, Scalar] = dict.fromkeys(names, 0)

    def __setitem__(self, name: str, value: Scalar) -> None:
        """Set `name` to `value`, whose Python type must be float for a float setting."""
        self._values[name] = value
        (self._floats if isinstance(value, float) else self._integers)[self._slots[name]] = value  # type: ignore[assignment]

    def __getitem__(self, name: str) -> Scalar:
        return self._values[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._slots)

    def __len__(self) -> int:
        return len(self._slots)


class Instance(Protocol):
    """Compiled kernels, bound to their arrays and settings."""

    def bind_array(self, name: str, array: NDArray[Any]) -> None: ...

    def get_kernel(self, name: str) -> Callable[..., Any]: ...


class Module(Protocol):
    def create_instance(self, arrays: Mapping[str, NDArray[Any]], settings: Settings) -> Instance: ...


class InterpretedModule:
    def __init__(self, entry_points: Sequence[Function]) -> None:
        self._entry_points = {function.name: function for function in entry_points}

    def create_instance(self, arrays: Mapping[str, NDArray[Any]], settings: Settings) -> Instance:
        return _InterpretedInstance(self._entry_points, dict(arrays), settings)


class _InterpretedInstance:
    def __init__(self, entry_points: dict[str, Function], arrays: dict[str, NDArray[Any]], settings: Settings) -> None:
        self._entry_points, self._arrays, self._interpreter = entry_points, arrays, Interpreter(arrays, settings)

    def bind_array(self, name: str, array: NDArray[Any]) -> None:
        self._arrays[name] = array

    def get_kernel(self, name: str) -> Callable[..., Any]:
        return lambda *arguments: next(iter(self._interpreter.call(self._entry_points[name], arguments)), None)
