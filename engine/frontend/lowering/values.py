"""The values of expressions during lowering, and their merging at control-flow joins.

A number is an IR `Value` or a Python constant. Tuples hold such values, and any other object is a constant.
"""

import enum
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from ...ir.builder import Scope
from ...ir.nodes import If, Value
from ...ir.types import BOOL, INT, INT_MAX, INT_MIN, Type
from .context import Context, create_compile_error

UNDEFINED: Any = enum.Enum("Undefined", "UNDEFINED").UNDEFINED  # type: ignore[attr-defined]
"""The placeholder for a value on a control-flow path that never reads it."""


@dataclass(frozen=True, eq=False)
class IntOrFloat:
    """The result of int ** int, whose type depends on the sign of the exponent."""

    is_int: Value
    int_value: Value
    float_value: Value


@dataclass(frozen=True, eq=False)
class Conflict:
    """The merge of values that have no common type. Using it is a compile error."""

    description: str


@dataclass(frozen=True)
class TupleShape:
    tuple_type: type
    elements: tuple[Shape, ...]


@dataclass(frozen=True)
class ConstantShape:
    value: Any

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, ConstantShape):
            return False
        is_same_text = isinstance(self.value, str) and isinstance(other.value, str) and self.value == other.value
        return self.value is other.value or is_same_text

    __hash__ = object.__hash__


type Shape = Type | TupleShape | ConstantShape | type[IntOrFloat]


def is_number(value: Any) -> bool:
    return isinstance(value, Value | IntOrFloat | int | float | np.integer | np.floating | np.bool_)


def get_constant(value: Any) -> Any:
    """Return the Python scalar of `value` if it is an IR constant; otherwise return `value`."""
    return value.attribute if isinstance(value, Value) and value.is_constant else value


def is_constant(value: Any) -> bool:
    if isinstance(value, tuple):
        return all(map(is_constant, value))
    return not isinstance(get_constant(value), Value | IntOrFloat | Conflict)


def describe_value(value: Any) -> str:
    if isinstance(value, Conflict):
        return value.description
    if is_number(value):
        value_type = value.type if isinstance(value, Value) else None
        if value_type is BOOL or isinstance(value, bool):
            return "True or False"
        return "an int" if value_type is INT or isinstance(value, int) else "a float"
    if isinstance(value, tuple):
        return f"a tuple of length {len(value)}"
    return "None" if value is None else "text" if isinstance(value, str) else f"a {type(value).__name__}"


def to_number(context: Context, value: Any) -> Value:
    builder = context.builder
    if isinstance(value, Value):
        return value
    if isinstance(value, IntOrFloat):
        return builder.select(value.is_int, to_float(context, value.int_value), value.float_value)
    if isinstance(value, bool | np.bool_):
        return builder.constant(bool(value))
    if isinstance(value, int | np.integer):
        if not INT_MIN <= value <= INT_MAX:
            raise create_compile_error(f"the integer {value} exceeds 64 bits; write it as a float")
        return builder.constant(int(value))
    if isinstance(value, float | np.floating):
        return builder.constant(float(value), context.float_type)
    if value is UNDEFINED:
        return builder.constant(0)
    if isinstance(value, str):
        raise create_compile_error(
            f'it uses the text "{value:.20}" as a number; an action or a choice is its index, as in C or 0'
        )
    if isinstance(value, list | dict | set):
        raise create_compile_error(f"it uses a {type(value).__name__}; use a tuple, as in (1.0, 2.0)")
    raise create_compile_error(f"expected a number, but got {describe_value(value)}")


def to_float(context: Context, value: Any) -> Value:
    if type(value) is int:  # it may exceed 64 bits
        return context.builder.constant(float(value), context.float_type)
    return context.builder.convert(to_number(context, value), context.float_type)


def get_shape(context: Context, value: Any) -> Shape:
    if isinstance(value, IntOrFloat):
        return IntOrFloat
    if is_number(value):
        return to_number(context, value).type
    if isinstance(value, tuple):
        return TupleShape(type(value), tuple(get_shape(context, element) for element in value))
    return ConstantShape(value)


def join_shapes(left: Shape, right: Shape) -> Shape:
    """Return the common shape of `left` and `right`, widening bool to int and int to float."""
    for shape, other_shape in (left, right), (right, left):
        if isinstance(shape, ConstantShape) and shape.value is UNDEFINED:
            return other_shape
        if isinstance(shape, ConstantShape) and isinstance(shape.value, Conflict):
            return shape
    if left == right:
        return left
    if isinstance(left, TupleShape) and isinstance(right, TupleShape) and len(left.elements) == len(right.elements):
        tuple_type = left.tuple_type if left.tuple_type is right.tuple_type else tuple
        return TupleShape(tuple_type, tuple(map(join_shapes, left.elements, right.elements, strict=True)))
    if all(isinstance(shape, Type) or shape is IntOrFloat for shape in (left, right)):
        return max(left, right, key=lambda shape: {BOOL: 0, INT: 1, IntOrFloat: 2}.get(shape, 3))
    return ConstantShape(Conflict(f"{_describe_shape(left)} on one path and {_describe_shape(right)} on another"))


def _describe_shape(shape: Shape) -> str:
    if isinstance(shape, ConstantShape):
        return describe_value(shape.value)
    return describe_value(shape.elements) if isinstance(shape, TupleShape) else "a number"


def flatten_value(context: Context, value: Any, shape: Shape) -> list[Value]:
    """Convert `value` to `shape` and return its IR values as a flat list."""
    builder = context.builder
    if isinstance(shape, ConstantShape):
        return []
    if isinstance(shape, TupleShape):
        elements = [UNDEFINED] * len(shape.elements) if value is UNDEFINED else value
        return [leaf for pair in zip(elements, shape.elements, strict=True) for leaf in flatten_value(context, *pair)]
    if isinstance(shape, Type):
        return [builder.convert(to_number(context, value), shape)]
    if isinstance(value, IntOrFloat):
        return [value.is_int, value.int_value, value.float_value]
    return [builder.constant(True), builder.convert(to_number(context, value), INT), to_float(context, 0)]


def rebuild_value(shape: Shape, leaves: Iterator[Value]) -> Any:
    if isinstance(shape, ConstantShape):
        return shape.value
    if isinstance(shape, TupleShape):
        return tuple.__new__(shape.tuple_type, [rebuild_value(element, leaves) for element in shape.elements])
    return next(leaves) if isinstance(shape, Type) else IntOrFloat(next(leaves), next(leaves), next(leaves))


class Branch:
    """An `If` under construction. Lower each arm inside its scope, merge what they computed, and finish."""

    def __init__(self, context: Context, condition: Value) -> None:
        self._context, self._condition = context, condition
        self.scopes = Scope(context.builder.scope), Scope(context.builder.scope)
        self._results: dict[tuple[Value, Value], Value] = {}

    def merge_values(self, then_value: Any, else_value: Any, label: str = "") -> Any:
        if then_value is else_value:
            return then_value
        for value, other_value in (then_value, else_value), (else_value, then_value):
            if other_value is UNDEFINED and is_constant(value):
                return value
        context = self._context
        shape = join_shapes(get_shape(context, then_value), get_shape(context, else_value))
        arm_leaves = []
        for scope, value in zip(self.scopes, (then_value, else_value), strict=True):
            with context.builder.enter_scope(scope):
                arm_leaves.append(flatten_value(context, value, shape))
        pairs = zip(*arm_leaves, strict=True)
        return rebuild_value(shape, (self._merge_leaves(left, right, label) for left, right in pairs))

    def emit_branch(self) -> None:
        then_block, else_block = (scope.block for scope in self.scopes)
        then_block.outputs = [then_leaf for then_leaf, _ in self._results]
        else_block.outputs = [else_leaf for _, else_leaf in self._results]
        self._context.builder.append(If(self._condition, then_block, else_block, list(self._results.values())))

    def _merge_leaves(self, then_leaf: Value, else_leaf: Value, label: str) -> Value:
        if then_leaf is else_leaf:
            return then_leaf
        if then_leaf.type is BOOL and then_leaf.is_equal_to(True) and else_leaf.is_equal_to(False):
            return self._condition
        result = self._context.builder.variable(label, then_leaf.type)
        return self._results.setdefault((then_leaf, else_leaf), result)


def choose_lazily(
    context: Context, condition: Value, compute_then: Callable[[], Any], compute_else: Callable[[], Any]
) -> Any:
    """Emit `compute_then() if condition else compute_else()`. The untaken arm reports no faults."""
    if condition.is_constant:
        return compute_then() if condition.attribute else compute_else()
    branch, values = Branch(context, condition), []
    for scope, compute in zip(branch.scopes, (compute_then, compute_else), strict=True):
        with context.builder.enter_scope(scope):
            values.append(compute())
    result = branch.merge_values(*values)
    branch.emit_branch()
    return result


def choose_value(context: Context, condition: Value, then_value: Any, else_value: Any) -> Any:
    return choose_lazily(context, condition, lambda: then_value, lambda: else_value)
