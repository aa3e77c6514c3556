"""Tuples, ranges and constant arrays."""

import ast
import hashlib
import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...ir.nodes import Array, Value
from ...ir.operations import cast_scalar
from ...ir.types import BOOL, FULL_BOUNDS, INT, Bounds
from .arithmetic import to_int
from .context import Context, create_compile_error, describe_exception
from .values import UNDEFINED, choose_value, describe_value, get_constant, is_constant, is_number, to_number

MAX_UNROLLED_LENGTH = 1024
MAX_SELECTED_LENGTH = 8
"""The maximum length of a constant tuple indexed by a chain of selects; a longer one is loaded from memory."""
_INDEX_ERROR = describe_exception(IndexError, "index out of range")


@dataclass(frozen=True, eq=False)
class DynamicRange:
    start: Value
    stop: Value
    step: Value


@dataclass(frozen=True, eq=False)
class ArrayView:
    """The part of a constant array that its leading indices select."""

    array: Array
    offset: Value
    shape: tuple[int, ...]


def get_length(sequence: Any) -> int:
    if isinstance(sequence, ArrayView):
        return sequence.shape[0]
    if isinstance(sequence, tuple | range | np.ndarray):
        return len(sequence)
    if isinstance(sequence, DynamicRange):
        raise create_compile_error("a range whose length varies can only be the subject of a for statement")
    if isinstance(sequence, list | dict | set):
        raise create_compile_error(f"it uses a {type(sequence).__name__}; use a tuple, as in (1.0, 2.0)")
    if is_number(sequence):
        raise create_compile_error(
            "it uses a single number as a tuple; a variable is a tuple only if you annotate it -> array(length), "
            "and a table's row is q_row"
        )
    raise create_compile_error(f"expected a tuple, but got {describe_value(sequence)}")


def get_elements(context: Context, sequence: Any) -> tuple[Any, ...]:
    if sequence is UNDEFINED:
        return (UNDEFINED,)
    if (length := get_length(sequence)) > MAX_UNROLLED_LENGTH:
        raise create_compile_error(
            f"it iterates over {length:,} elements, and the limit is {MAX_UNROLLED_LENGTH:,}; use range()"
        )
    if isinstance(sequence, ArrayView):
        return tuple(get_item(context, sequence, index) for index in range(length))
    return tuple(sequence)


def get_item(context: Context, sequence: Any, index: Any) -> Any:
    if sequence is UNDEFINED:  # an earlier index was out of range
        return UNDEFINED
    if isinstance(sequence, Array):
        return context.builder.load(sequence, to_number(context, index))
    if isinstance(index, tuple) and isinstance(sequence, np.ndarray | ArrayView):
        for axis_index in index:
            if isinstance(axis_index, slice):
                raise create_compile_error("it slices an array along several axes")
            sequence = get_item(context, sequence, axis_index)
        return sequence
    length = get_length(sequence)
    if isinstance(index, slice):
        return (get_elements(context, sequence) if isinstance(sequence, ArrayView) else sequence)[index]
    index = to_int(context, index, "an index")
    is_out_of_range = (index < -length) | (index >= length)
    context.emit_check(is_out_of_range, _INDEX_ERROR)
    if is_out_of_range.is_equal_to(True) or not length:
        return UNDEFINED
    if index.is_constant and not isinstance(sequence, ArrayView):
        return sequence[index.attribute]
    index = context.builder.select(index < 0, index + length, index)
    if view := _get_array_view(context, sequence):
        offset = view.offset + context.builder.emit("clamp_index", index, length - 1) * math.prod(view.shape[1:])
        is_element = len(view.shape) == 1
        return context.builder.load(view.array, offset) if is_element else ArrayView(view.array, offset, view.shape[1:])
    result, *remaining_elements = get_elements(context, sequence)
    for position, element in enumerate(remaining_elements, 1):
        result = choose_value(context, context.builder.equal(index, position), element, result)
    return result


def _get_array_view(context: Context, sequence: Any) -> ArrayView | None:
    if isinstance(sequence, ArrayView):
        return sequence
    if not is_constant(sequence):
        return None
    try:
        data = sequence if isinstance(sequence, np.ndarray) else np.array(_get_nested_constants(sequence))
    except ValueError:  # the rows differ in length
        return None
    if data.dtype.kind not in "biuf" or (data.size <= MAX_SELECTED_LENGTH and data is not sequence):
        return None
    return ArrayView(create_constant_array(context, data.ravel()), context.builder.constant(0), data.shape)


def _get_nested_constants(value: Any) -> Any:
    return tuple(map(_get_nested_constants, value)) if isinstance(value, tuple) else get_constant(value)


def create_constant_array(context: Context, values: NDArray[Any]) -> Array:
    element_type = {"b": BOOL, "f": context.float_type}.get(values.dtype.kind, INT)
    with np.errstate(over="ignore"):
        data = values.astype({BOOL: "<u1", INT: "<i8"}.get(element_type) or element_type.value)
    low, high = (cast_scalar(extreme.item(), element_type) + 0 for extreme in (data.min(), data.max()))
    bounds = FULL_BOUNDS[element_type] if math.isnan(low) else Bounds(low, high)
    name = f"constants_{hashlib.sha256(element_type.value.encode() + data.tobytes()).hexdigest()[:16]}"
    return Array(name, data.dtype, element_type, bounds, data)


def join_tuples(operation: ast.operator, left: Any, right: Any) -> tuple[Any, ...] | None:
    """Return the result of tuple concatenation or constant repetition, or None if `operation` is neither."""
    if isinstance(operation, ast.Add) and isinstance(left, tuple) and isinstance(right, tuple):
        return (*left, *right)
    elements, count = (left, get_constant(right)) if isinstance(left, tuple) else (right, get_constant(left))
    if not (isinstance(operation, ast.Mult) and isinstance(elements, tuple)):
        return None
    if not isinstance(count, int) or count * len(elements) > MAX_UNROLLED_LENGTH:
        raise create_compile_error(
            f"a tuple can be repeated only by a constant int, to at most {MAX_UNROLLED_LENGTH:,} elements"
        )
    return tuple(elements) * count
