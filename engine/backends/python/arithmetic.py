"""The game language's arithmetic on Python numbers. Only the basic operators are implemented in Python: any other
operator or function executes its IR, so that its result matches the compiled loops bitwise."""

import inspect
import operator
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache, partial
from typing import Any

import numpy as np

from ...frontend.lowering.arithmetic import DIVISION_BY_ZERO, OPERATORS
from ...frontend.lowering.builtin_functions import NUMERIC_FUNCTIONS
from ...frontend.lowering.context import INTEGER_OVERFLOW, NAN_COMPARISON
from ...frontend.lowering.expressions import is_from_numpy
from ...frontend.lowering.statements import is_debug_function
from ...frontend.lowering.values import IntOrFloat, Shape, TupleShape
from ...ir.operations import round_to_float32
from ...ir.types import BOOL, FLOAT32, INT, INT_MAX, INT_MIN, Type
from ...kernels import faults
from ...kernels.builtin_call import BuiltinKernel, build_builtin_kernel
from ...kernels.value_buffer import ValueBuffer
from ..cpu.jit import NativeModule
from ..interface import Settings
from .instrumentation import instrument_function, is_instrumented

_PLAIN_NUMBERS = (float, int, bool)


class ArithmeticFault(Exception):
    """An arithmetic error in a rule. The message is a predicate, to which the caller prepends the rule's name."""


class DeferredFault:
    """A placeholder for an argument whose recomputation failed. `error` is raised only if the rule reads it."""

    def __init__(self, error: Exception) -> None:
        self.error = error


class Arithmetic:
    """The game language's operators for one float type, as methods named after those of the `operator` module."""

    def __init__(self, float_type: Type) -> None:
        self._float_type = float_type
        self._round: Callable[[Any], float] = round_to_float32 if float_type is FLOAT32 else float
        self._callees: dict[Any, Callable[..., Any]] = {}
        self._kernels: dict[Any, Callable[..., Any]] = {}
        methods: dict[Any, Any] = {operation: partial(self._call_builtin, operation) for operation in OPERATORS}
        methods |= {
            operation: partial(self._apply_operator, operation)
            for operation in (operator.add, operator.sub, operator.mul)
        }
        comparisons = operator.lt, operator.le, operator.gt, operator.ge, operator.eq, operator.ne
        methods |= {operation: partial(self._compare_values, operation) for operation in comparisons}
        methods |= {operation: operation for operation in (operator.and_, operator.or_, operator.xor, operator.invert)}
        vars(self).update({operation.__name__: method for operation, method in methods.items()})
        vars(self).update(
            truediv=self._divide_values, neg=self._negate_value, not_=lambda value: not self.check_ordered(value)
        )

    def resolve_callee(self, callee: Any) -> Any:
        callee = getattr(callee, "py_func", callee)
        if inspect.isfunction(callee) and is_instrumented(callee):
            return callee
        if callee not in self._callees:
            if callee in NUMERIC_FUNCTIONS:
                self._callees[callee] = partial(self._call_builtin, callee)
            elif inspect.isfunction(callee) and not (is_from_numpy(callee) or is_debug_function(callee)):
                self._callees[callee] = instrument_function(callee, self)
            else:
                return callee
        return self._callees[callee]

    @staticmethod
    def check_ordered(value: Any) -> Any:
        if value != value:
            raise ArithmeticFault(NAN_COMPARISON)
        return value

    @staticmethod
    def unwrap_deferred_value(value: Any) -> Any:
        if type(value) is DeferredFault:
            raise value.error
        return value

    def is_member(self, value: Any, container: Any) -> bool:
        return any([self._compare_values(operator.eq, value, element) for element in container])  # noqa: C419 (all are checked)

    def _promote_operands(self, left: Any, right: Any) -> tuple[Any, Any]:
        if type(left) not in _PLAIN_NUMBERS or type(right) not in _PLAIN_NUMBERS:
            left, right = (operand.item() if isinstance(operand, np.generic) else operand for operand in (left, right))
        if type(left) is float or type(right) is float:
            return self._round(left), self._round(right)
        return left, right

    def _apply_operator(self, operation: Callable[[Any, Any], Any], left: Any, right: Any) -> Any:
        if type(left) is float and type(right) is float and self._round is float:
            return operation(left, right)
        result = operation(*self._promote_operands(left, right))
        if type(result) is float:
            return self._round(result)
        if type(result) is int and not INT_MIN <= result <= INT_MAX:
            raise ArithmeticFault(INTEGER_OVERFLOW)
        return result

    def _negate_value(self, value: Any) -> Any:
        return -value if isinstance(value, float) else self._apply_operator(operator.sub, 0, value)

    def _divide_values(self, left: Any, right: Any) -> float:
        if not (divisor := self._round(right)):
            raise ArithmeticFault(DIVISION_BY_ZERO)
        return self._round(self._round(left) / divisor)

    def _compare_values(self, operation: Callable[[Any, Any], bool], left: Any, right: Any) -> bool:
        if type(left) is tuple and type(right) is tuple:
            is_equal = all(
                [len(left) == len(right), *map(partial(self._compare_values, operator.eq), left, right, strict=False)]
            )
            return is_equal == (operation is operator.eq)
        return operation(*self._promote_operands(self.check_ordered(left), self.check_ordered(right)))

    def _call_builtin(self, function: Any, *arguments: Any, **keywords: Any) -> Any:
        if arguments and isinstance(arguments[0], str):  # float("inf")
            return function(*arguments)
        leaves: list[Any] = []
        key: tuple[Any, ...] = (
            function,
            self._flatten_value((*arguments, *keywords.values()), leaves),
            tuple(keywords),
            self._float_type,
        )
        if key not in self._kernels:
            self._kernels[key] = _bind_builtin(*_compile_builtin(*key))
        return self._kernels[key](leaves)

    def _flatten_value(self, value: Any, leaves: list[Any]) -> Shape:
        value = value.item() if isinstance(value, np.generic) else value
        if not isinstance(value, int | float):
            return TupleShape(tuple, tuple(self._flatten_value(element, leaves) for element in value))
        is_float = isinstance(value, float) or not INT_MIN <= value <= INT_MAX
        leaves.append(float(value) if is_float else value)
        return self._float_type if is_float else BOOL if isinstance(value, bool) else INT


@lru_cache(maxsize=1024)
def _compile_builtin(
    function: Any, shape: Shape, keyword_names: Sequence[str], float_type: Type
) -> tuple[BuiltinKernel, NativeModule]:
    kernel = build_builtin_kernel(function, shape, keyword_names, float_type)
    return kernel, NativeModule([kernel.function], [], releases_gil=False)


def _bind_builtin(kernel: BuiltinKernel, module: NativeModule) -> Callable[[list[Any]], Any]:
    buffer, fault = ValueBuffer(kernel.result_types), np.array(faults.NO_FAULT)
    run_kernel = module.create_instance({**buffer.arrays, faults.FAULT.name: fault}, Settings([])).get_kernel("builtin")
    fault_view = fault.data

    def call_kernel(leaves: list[Any]) -> Any:
        run_kernel(*leaves)
        if fault_view[faults.ROUND] != INT_MAX:
            site = kernel.fault_sites.decode(fault_view[faults.SITE])
            fault[:] = faults.NO_FAULT
            raise ArithmeticFault(site.message)
        return _rebuild_result(kernel.result_shape, iter(buffer.read_values()))

    return call_kernel


def _rebuild_result(shape: Shape, leaves: Iterator[Any]) -> Any:
    if isinstance(shape, TupleShape):
        return tuple(_rebuild_result(element, leaves) for element in shape.elements)
    if shape is IntOrFloat:
        is_int, int_value, float_value = next(leaves), next(leaves), next(leaves)
        return int_value if is_int else float_value
    return next(leaves)
