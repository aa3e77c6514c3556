"""Python's operators on numbers, with the checks that CPython makes."""

import functools
import operator
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from ...ir.nodes import Value
from ...ir.types import BOOL, FLOAT64, INT, Type
from . import math_functions
from .context import INTEGER_OVERFLOW, NAN_COMPARISON, Context, PythonFunction, create_compile_error, describe_exception
from .values import (
    UNDEFINED,
    IntOrFloat,
    Shape,
    choose_lazily,
    describe_value,
    flatten_value,
    get_shape,
    is_constant,
    is_number,
    rebuild_value,
    to_float,
    to_number,
)

DIVISION_BY_ZERO = describe_exception(ZeroDivisionError, "division by zero")


def call_library(
    context: Context, function: PythonFunction, *arguments: Value, float_type: Type = FLOAT64, raises: bool = True
) -> Any:
    """Emit a call of the library `function` in `float_type`, and round its results to the caller's precision."""
    builder = context.builder
    values = [builder.convert(value, float_type) if value.type.is_float else value for value in arguments]
    callee = context.lower_library_function(function, tuple(value.type for value in values), float_type)
    results = builder.call(callee, values, line=max(context.line, 1) if raises else 0)
    results = [to_float(context, result) if result.type.is_float else result for result in results]
    return results[0] if len(results) == 1 else tuple(results)


def accept_int_or_float(handler: PythonFunction) -> PythonFunction:
    """Wrap `handler` so that it is applied to both alternatives of an `IntOrFloat` argument."""

    @functools.wraps(handler)
    def lower_operation(context: Context, *arguments: Any) -> Any:
        index = next((index for index, argument in enumerate(arguments) if isinstance(argument, IntOrFloat)), None)
        if index is None:
            return handler(context, *arguments)

        number, result_types = arguments[index], set[Shape]()

        def lower_alternative(alternative: Value) -> Any:
            result = lower_operation(context, *arguments[:index], alternative, *arguments[index + 1 :])
            result_types.add(get_shape(context, result))
            return _tag_number(context, result)

        result = choose_lazily(
            context,
            number.is_int,
            lambda: lower_alternative(number.int_value),
            lambda: lower_alternative(number.float_value),
        )
        if result_types == {INT}:
            return result.int_value
        return result.float_value if result_types == {context.float_type} else result

    return lower_operation


def _tag_number(context: Context, value: Any) -> Any:
    """Wrap the numbers in `value` in `IntOrFloat`, so that an int is not widened to a float at a branch merge."""
    if isinstance(value, tuple):
        return tuple(_tag_number(context, element) for element in value)
    if not isinstance(value, Value) or value.type is BOOL:
        return value
    if value.type.is_float:
        return IntOrFloat(context.builder.constant(False), context.builder.constant(0), value)
    return rebuild_value(IntOrFloat, iter(flatten_value(context, value, IntOrFloat)))


def to_int(context: Context, value: Any, usage: str) -> Value:
    """Convert `value` to an IR int, rejecting floats. `usage` names the operand in error messages."""
    if isinstance(value, IntOrFloat):
        context.emit_check(~value.is_int, describe_exception(TypeError, f"{usage} must be an int, not a float"))
        return value.int_value
    number = to_number(context, value)
    if number.type.is_float:
        raise create_compile_error(f"{usage} must be an int, but got a float; convert it with int()")
    return context.builder.convert(number, INT)


def check_is_ordered(context: Context, value: Value) -> Value:
    if value.type.is_float:
        context.emit_check(context.builder.emit("ne", value, value), NAN_COMPARISON)
    return value


def to_truth(context: Context, value: Any) -> Value:
    if not is_number(value) and (isinstance(value, tuple) or is_constant(value)):
        return context.builder.constant(bool(value))
    return context.builder.convert(check_is_ordered(context, to_number(context, value)), BOOL)


def promote_operands(context: Context, left: Any, right: Any, keeps_bool: bool = False) -> tuple[Value, Value]:
    types = {operand.type for operand in (left, right) if isinstance(operand, Value)}
    if unsigned_type := next((operand_type for operand_type in types if operand_type.is_unsigned), None):
        return context.builder.convert(left, unsigned_type), context.builder.convert(right, unsigned_type)
    types |= {to_number(context, operand).type for operand in (left, right) if type(operand) is not int}
    if any(operand_type.is_float for operand_type in types):
        return to_float(context, left), to_float(context, right)
    left, right = to_number(context, left), to_number(context, right)
    common_type = BOOL if keeps_bool and left.type is right.type is BOOL else INT
    return context.builder.convert(left, common_type), context.builder.convert(right, common_type)


def _define_ring_operator(opcode: str) -> PythonFunction:
    def lower_operation(context: Context, left: Any, right: Any) -> Any:
        if opcode == "add" and isinstance(left, tuple) and isinstance(right, tuple):
            return left + right
        left, right = promote_operands(context, left, right)
        if left.type is INT:
            context.emit_check(context.builder.emit(f"{opcode}_overflows", left, right), INTEGER_OVERFLOW)
        return context.builder.emit(opcode, left, right)

    return accept_int_or_float(lower_operation)


add, subtract, multiply = map(_define_ring_operator, ("add", "sub", "mul"))


def lower_division(context: Context, left: Any, right: Any) -> Value:
    divisor = right if type(right) is int else to_number(context, right)
    left, right = to_float(context, left), to_float(context, divisor)
    # Test an integer divisor before conversion, because its integer bounds are tighter.
    context.emit_check(context.builder.equal(divisor if isinstance(divisor, Value) else right, 0), DIVISION_BY_ZERO)
    return context.builder.emit("div", left, right)


@accept_int_or_float
def divide_with_remainder(context: Context, left: Any, right: Any) -> tuple[Value, Value]:
    builder = context.builder
    left, right = promote_operands(context, left, right)
    context.emit_check(builder.equal(right, 0), DIVISION_BY_ZERO)
    if left.type.is_float:
        quotient, remainder = call_library(context, math_functions.divmod_floats, left, right)
        return quotient, remainder
    context.emit_check(builder.equal(right, -1) & builder.emit("sub_overflows", 0, left), INTEGER_OVERFLOW)
    return left // right, left % right


@accept_int_or_float
def raise_to_power(context: Context, base: Any, exponent: Any) -> Any:
    base, exponent = promote_operands(context, base, exponent)
    if base.type.is_float:
        return call_library(context, math_functions.pow, base, exponent)

    def raise_to_natural_power() -> Any:
        if base.is_equal_to(2):
            return shift_left(context, 1, exponent)
        return call_library(context, math_functions.pow_integers, base, exponent)

    def raise_to_negative_power() -> Any:
        return raise_to_power(context, to_float(context, base), exponent)

    if exponent.is_constant:
        return raise_to_natural_power() if exponent.attribute >= 0 else raise_to_negative_power()
    is_int = exponent >= 0
    result = choose_lazily(
        context,
        is_int,
        lambda: _tag_number(context, raise_to_natural_power()),
        lambda: _tag_number(context, raise_to_negative_power()),
    )
    return replace(result, is_int=is_int)


def _prepare_shift(context: Context, value: Any, count: Any) -> tuple[Value, Value]:
    """Return `value` and `count` as IR integers, with a signed `count` clamped to [0, 63]."""
    builder = context.builder
    if isinstance(value, Value) and value.type.is_unsigned:
        return promote_operands(context, value, count)
    value, count = to_int(context, value, "a shifted value"), to_int(context, count, "a shift count")
    context.emit_check(count < 0, describe_exception(ValueError, "negative shift count"))
    return value, builder.minimum(builder.maximum(count, 0), 63)


def shift_left(context: Context, value: Any, count: Any) -> Value:
    builder = context.builder
    value, limited_count = _prepare_shift(context, value, count)
    if value.type is INT and context.is_checked:
        min_value = builder.constant(-(2**63)) >> limited_count
        max_value = builder.constant(2**63 - 1) >> limited_count
        is_count_too_large = (to_int(context, count, "a shift count") > 63) & builder.emit("ne", value, 0)
        context.emit_check((value < min_value) | (value > max_value) | is_count_too_large, INTEGER_OVERFLOW)
    return builder.emit("shl", value, limited_count)


def shift_right(context: Context, value: Any, count: Any) -> Value:
    value, count = _prepare_shift(context, value, count)
    return context.builder.emit("shr", value, count)


def _define_bitwise_operator(opcode: str) -> PythonFunction:
    def lower_operation(context: Context, left: Any, right: Any) -> Value:
        operands = [
            to_int(context, operand, "an operand of &, | or ^")
            if isinstance(operand, IntOrFloat) or to_number(context, operand).type.is_float
            else operand
            for operand in (left, right)
        ]
        return context.builder.emit(opcode, *promote_operands(context, operands[0], operands[1], keeps_bool=True))

    return lower_operation


@accept_int_or_float
def lower_negation(context: Context, value: Any) -> Any:
    number = to_number(context, value)
    return -number if number.type.is_float else subtract(context, 0, number)


def invert_bits(context: Context, value: Any) -> Value:
    if to_number(context, value).type is BOOL:
        raise create_compile_error("~True is -2 in Python; write `not` to negate True or False")
    return to_int(context, value, "the operand of ~") ^ -1


def _define_comparison(opcode: str, is_reflected: bool = False) -> PythonFunction:
    def lower_operation(context: Context, left: Any, right: Any) -> Value:
        left, right = (right, left) if is_reflected else (left, right)
        if not all(is_number(operand) or operand is UNDEFINED for operand in (left, right)):
            return _compare_objects(context, opcode, left, right)
        operands = [check_is_ordered(context, to_number(context, operand)) for operand in (left, right)]
        promoted = promote_operands(context, operands[0], operands[1], keeps_bool=opcode in ("eq", "ne"))
        return context.builder.emit(opcode, *promoted)

    return accept_int_or_float(lower_operation)


def _compare_objects(context: Context, opcode: str, left: Any, right: Any) -> Value:
    builder = context.builder
    if opcode in ("eq", "ne") and isinstance(left, tuple) and isinstance(right, tuple):
        is_equal = builder.constant(len(left) == len(right))
        for pair in zip(left, right, strict=False):
            is_equal &= OPERATORS[operator.eq](context, *pair)
        return is_equal if opcode == "eq" else ~is_equal
    if is_number(left) or is_number(right):
        to_number(context, right if is_number(left) else left)  # raises an error that describes the non-number
    if not all(operand is None or isinstance(operand, str) for operand in (left, right)) or opcode in ("lt", "le"):
        raise create_compile_error(f"it compares {describe_value(left)} with {describe_value(right)}")
    return builder.constant((left == right) == (opcode == "eq"))


OPERATORS: dict[Callable[..., Any], PythonFunction] = {
    operator.add: add,
    operator.sub: subtract,
    operator.mul: multiply,
    operator.truediv: lower_division,
    operator.floordiv: lambda context, left, right: divide_with_remainder(context, left, right)[0],
    operator.mod: lambda context, left, right: divide_with_remainder(context, left, right)[1],
    operator.pow: raise_to_power,
    operator.lshift: shift_left,
    operator.rshift: shift_right,
    operator.and_: _define_bitwise_operator("and"),
    operator.or_: _define_bitwise_operator("or"),
    operator.xor: _define_bitwise_operator("xor"),
    operator.neg: lower_negation,
    operator.pos: lambda context, value: multiply(context, value, 1),
    operator.invert: invert_bits,
    operator.not_: lambda context, value: ~to_truth(context, value),
    operator.lt: _define_comparison("lt"),
    operator.le: _define_comparison("le"),
    operator.gt: _define_comparison("lt", is_reflected=True),
    operator.ge: _define_comparison("le", is_reflected=True),
    operator.eq: _define_comparison("eq"),
    operator.ne: _define_comparison("ne"),
}
"""The handler of each operator."""
