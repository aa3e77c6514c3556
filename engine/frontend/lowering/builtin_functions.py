"""The handlers of the functions that a rule may call: Python's built-ins, `math`, and their NumPy equivalents."""

import math
import operator
from collections.abc import Callable
from dataclasses import replace
from functools import partial, reduce
from typing import Any

import numpy as np

from ...ir.nodes import Value
from ...ir.types import FLOAT32, FLOAT64, INT, UINT32, UINT64
from . import math_functions
from .arithmetic import (
    OPERATORS,
    accept_int_or_float,
    add,
    call_library,
    divide_with_remainder,
    lower_division,
    multiply,
    raise_to_power,
    to_int,
    to_truth,
)
from .context import INTEGER_OVERFLOW, Context, PythonFunction, create_compile_error, describe_exception
from .sequences import DynamicRange, get_elements, get_length
from .values import IntOrFloat, choose_value, get_constant, is_constant, to_float, to_number

_SINGLE_PRECISION_VERSIONS = {"exp": math_functions.exp_float32, "tanh": math_functions.tanh_float32}
_FLOAT_FUNCTIONS = (
    *("exp", "exp2", "expm1", "log2", "log10", "log1p", "pow", "cbrt", "hypot", "erf", "erfc", "gamma", "lgamma"),
    *("sin", "cos", "tan", "asin", "acos", "atan", "atan2", "sinh", "cosh", "tanh", "asinh", "acosh", "atanh"),
    *("fmod", "frexp", "modf", "nextafter"),
)
_NUMPY_NAMES = {"pow": "power", "atan2": "arctan2"} | {
    f"a{name}": f"arc{name}" for name in ("sin", "cos", "tan", "sinh", "cosh", "tanh")
}


def _call_float_function(name: str, context: Context, *arguments: Any, raises: bool = True) -> Any:
    """Emit a call of the float function `name`. With `raises` False, it returns inf or NaN on error, as NumPy does."""
    values = [to_float(context, argument) for argument in arguments]
    is_single = context.float_type is FLOAT32 and name in _SINGLE_PRECISION_VERSIONS
    function = _SINGLE_PRECISION_VERSIONS[name] if is_single else getattr(math_functions, name)
    if len(values) != function.__code__.co_argcount:
        raise create_compile_error(
            f"{name}() takes {function.__code__.co_argcount} argument(s) in a rule, but got {len(values)}"
        )
    return call_library(context, function, *values, float_type=FLOAT32 if is_single else FLOAT64, raises=raises)


def _call_integer_function(function: PythonFunction, context: Context, *arguments: Any) -> Any:
    usage = f"an argument of {function.__name__}()"
    if len(arguments) != function.__code__.co_argcount:
        raise create_compile_error(
            f"{function.__name__}() takes {function.__code__.co_argcount} argument(s), but got {len(arguments)}"
        )
    return call_library(context, function, *(to_int(context, argument, usage) for argument in arguments))


def _lower_log(context: Context, value: Any, base: Any = None) -> Any:
    logarithm = _call_float_function("log", context, value)
    return logarithm if base is None else lower_division(context, logarithm, _call_float_function("log", context, base))


def _lower_sqrt(context: Context, value: Any) -> Value:
    number = to_float(context, value)
    context.emit_check(number < 0, describe_exception(ValueError, "math domain error"))
    return context.builder.emit("sqrt", number)


@accept_int_or_float
def _lower_int(context: Context, value: Any) -> Value:
    builder, number = context.builder, to_number(context, value)
    if number.type.is_float:
        context.emit_check(
            builder.emit("ne", number, number), describe_exception(ValueError, "cannot convert NaN to int")
        )
        context.emit_check((number < -(2.0**63)) | (number >= 2.0**63), INTEGER_OVERFLOW)
    return builder.convert(number, INT)


def _define_rounding(round_float: Callable[[Context, Value], Value]) -> PythonFunction:
    @accept_int_or_float
    def lower_call(context: Context, value: Any) -> Any:
        number = to_number(context, value)
        return _lower_int(context, round_float(context, number) if number.type.is_float else number)

    return lower_call


def _lower_floor(context: Context, value: Any) -> Value:
    return context.builder.emit("floor", to_float(context, value))


def _lower_ceil(context: Context, value: Any) -> Value:
    return -_lower_floor(context, -to_float(context, value))


_round_to_int = _define_rounding(lambda context, value: call_library(context, math_functions.round_half_even, value))


@accept_int_or_float
def _lower_round(context: Context, value: Any, digits: Any = None) -> Any:
    if digits is None:
        return _round_to_int(context, value)
    number, digits = to_number(context, value), to_int(context, digits, "the number of digits")
    context.emit_check(
        (digits < 0) | (digits > 22), describe_exception(ValueError, "round() takes 0 to 22 digits here")
    )
    if not number.type.is_float:
        return _lower_int(context, number)
    return call_library(context, math_functions.round_to_digits, number, digits)


@accept_int_or_float
def _lower_abs(context: Context, value: Any) -> Value:
    builder, number = context.builder, to_number(context, value)
    if not number.type.is_float:
        number = builder.convert(number, INT)
        context.emit_check(builder.emit("sub_overflows", 0, number), INTEGER_OVERFLOW)
    return builder.emit("abs", number)


def _define_extreme(is_better: Callable[[Any, Any], Any]) -> PythonFunction:
    def lower_call(context: Context, first_argument: Any, *other_arguments: Any) -> Any:
        candidates = (first_argument, *other_arguments) if other_arguments else get_elements(context, first_argument)
        if not candidates:
            raise create_compile_error("it takes the minimum or maximum of an empty tuple")
        result = candidates[0]
        for candidate in candidates[1:]:
            result = choose_value(context, OPERATORS[is_better](context, candidate, result), candidate, result)
        return result

    return lower_call


_lower_min, _lower_max = _define_extreme(operator.lt), _define_extreme(operator.gt)


def _lower_sum(context: Context, sequence: Any, start: Any = 0) -> Any:
    """Lower sum(sequence, start), with compensated summation from the first float term, as in CPython."""
    terms = [start, *get_elements(context, sequence)]
    total = _sum_terms(context, terms)
    int_or_float_terms = [term for term in terms if isinstance(term, IntOrFloat)]
    other_terms = [term for term in terms if not isinstance(term, IntOrFloat)]
    if not int_or_float_terms or any(to_number(context, term).type.is_float for term in other_terms):
        return total
    return replace(reduce(partial(add, context), terms), float_value=total)  # an int if every term is an int


def _sum_terms(context: Context, terms: list[Any]) -> Any:
    total, *remaining = terms
    while remaining and not to_number(context, total).type.is_float:
        total = add(context, total, remaining.pop(0))
    if not remaining:
        return total
    terms = [to_float(context, term) for term in (total, *remaining)]
    return call_library(context, math_functions.sum_compensated, *terms)


def _lower_range(context: Context, start: Any, stop: Any = None, step: Any = 1) -> range | DynamicRange:
    limits = (0, start, step) if stop is None else (start, stop, step)
    start, stop, step = (to_int(context, limit, "an argument of range()") for limit in limits)
    context.emit_check(context.builder.equal(step, 0), describe_exception(ValueError, "range() arg 3 must not be zero"))
    if is_constant((start, stop, step)) and step.attribute:
        return range(start.attribute, stop.attribute, step.attribute)
    return DynamicRange(start, stop, step)


def _lower_enumerate(context: Context, sequence: Any, start: Any = 0) -> tuple[Any, ...]:
    return tuple((add(context, start, index), element) for index, element in enumerate(get_elements(context, sequence)))


def _lower_zip(context: Context, *sequences: Any, strict: Any = False) -> tuple[Any, ...]:
    if get_constant(strict) is not False and len(set(map(get_length, sequences))) > 1:
        raise create_compile_error("the arguments of zip(strict=True) differ in length")
    return tuple(zip(*(get_elements(context, sequence) for sequence in sequences), strict=False))


def _define_quantifier(connective: Callable[[Any, Any], Any], initial: bool) -> PythonFunction:
    def lower_call(context: Context, sequence: Any) -> Any:
        truths = (to_truth(context, element) for element in get_elements(context, sequence))
        return reduce(connective, truths, context.builder.constant(initial))

    return lower_call


def _lower_isclose(context: Context, left: Any, right: Any, *, rel_tol: Any = 1e-9, abs_tol: Any = 0.0) -> Any:
    return _call_float_function("isclose", context, left, right, rel_tol, abs_tol)


def _emit_on_floats(opcode: str, context: Context, *arguments: Any) -> Value:
    return context.builder.emit(opcode, *(to_float(context, argument) for argument in arguments))


def _lower_sign(context: Context, value: Any) -> Any:
    is_positive, is_negative = (OPERATORS[compare](context, value, 0) for compare in (operator.gt, operator.lt))
    sign = OPERATORS[operator.sub](context, is_positive, is_negative)
    return to_float(context, sign) if to_number(context, value).type.is_float else sign


STRUCTURAL_FUNCTIONS: dict[Any, PythonFunction] = {
    len: lambda context, sequence: get_length(sequence),
    range: _lower_range,
    enumerate: _lower_enumerate,
    zip: _lower_zip,
    reversed: lambda context, sequence: get_elements(context, sequence)[::-1],
    tuple: get_elements,
}
"""The handlers of functions without arithmetic, for which the agents engine calls the Python built-in."""

_MATH_FUNCTIONS: dict[Any, PythonFunction] = {
    **{getattr(math, name): partial(_call_float_function, name) for name in _FLOAT_FUNCTIONS},
    **{
        getattr(math, name): partial(_call_integer_function, getattr(math_functions, name))
        for name in ("gcd", "comb", "factorial")
    },
    math.log: _lower_log,
    math.sqrt: _lower_sqrt,
    math.floor: _define_rounding(_lower_floor),
    math.ceil: _define_rounding(_lower_ceil),
    math.trunc: _lower_int,
    math.fabs: partial(_emit_on_floats, "abs"),
    math.copysign: lambda context, magnitude, sign: _emit_on_floats("copysign", context, magnitude, sign),
    math.isnan: lambda context, value: _emit_on_floats("ne", context, value, value),
    math.isinf: lambda context, value: context.builder.equal(_emit_on_floats("abs", context, value), math.inf),
    math.isfinite: lambda context, value: _emit_on_floats("abs", context, value) < math.inf,
    math.isclose: _lower_isclose,
    math.degrees: lambda context, angle: to_float(context, angle) * (180 / math.pi),
    math.radians: lambda context, angle: to_float(context, angle) * (math.pi / 180),
    math.ldexp: lambda context, value, exponent: call_library(
        context, math_functions.ldexp, to_float(context, value), to_int(context, exponent, "the exponent of ldexp()")
    ),
    math.prod: lambda context, sequence, *, start=1: reduce(
        partial(multiply, context), get_elements(context, sequence), start
    ),
}

_NUMPY_FUNCTIONS: dict[Any, PythonFunction] = {
    **{
        getattr(np, _NUMPY_NAMES.get(name, name)): partial(_call_float_function, name, raises=False)
        for name in (*_FLOAT_FUNCTIONS, "log")
        if hasattr(np, _NUMPY_NAMES.get(name, name))
    },
    **{getattr(np, name): _MATH_FUNCTIONS[getattr(math, name)] for name in ("fabs", "isnan", "isinf", "isfinite")},
    np.sqrt: partial(_emit_on_floats, "sqrt"),
    np.floor: _lower_floor,
    np.ceil: _lower_ceil,
    np.abs: _lower_abs,
    np.sign: _lower_sign,
    np.minimum: lambda context, left, right: _lower_min(context, left, right),
    np.maximum: lambda context, left, right: _lower_max(context, left, right),
    np.clip: lambda context, value, low, high: _lower_min(context, _lower_max(context, value, low), high),
    np.float32: lambda context, value: to_float(context, context.builder.convert(to_float(context, value), FLOAT32)),
    np.float64: to_float,
    np.int32: _lower_int,
    np.int64: _lower_int,
}

NUMERIC_FUNCTIONS: dict[Any, PythonFunction] = {
    **OPERATORS,
    **_MATH_FUNCTIONS,
    **_NUMPY_FUNCTIONS,
    int: _lower_int,
    float: lambda context, value: float(value) if value in ("inf", "-inf", "nan") else to_float(context, value),
    bool: to_truth,
    abs: _lower_abs,
    round: _lower_round,
    pow: lambda context, base, exponent: raise_to_power(context, base, exponent),
    divmod: divide_with_remainder,
    min: _lower_min,
    max: _lower_max,
    sum: _lower_sum,
    any: _define_quantifier(operator.or_, initial=False),
    all: _define_quantifier(operator.and_, initial=True),
}

WRAPPING_FUNCTIONS: dict[Any, PythonFunction] = {
    np.uint32: lambda context, value: context.builder.convert(value, UINT32),
    np.uint64: lambda context, value: context.builder.convert(value, UINT64),
    np.add: add,
    np.multiply: multiply,
    np.bitwise_xor: OPERATORS[operator.xor],
}
"""The handlers of wrapping integer operations, for the hashes in rules/randomness.py; unavailable to rules."""
