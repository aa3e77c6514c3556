"""The semantics of each pure operation on Python scalars, shared by the interpreter and constant folding.

No operation raises. Where a fault check would have fired, such as after a division by zero, the result is unspecified.
"""

import ctypes
import math
import operator
import struct
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from .types import BIT_COUNTS, BOOL, FLOAT32, FLOAT64, INT, INT_MAX, INT_MIN, Scalar, Type


def round_to_float32(value: float) -> float:
    return ctypes.c_float(value).value


def cast_scalar(value: Any, value_type: Type) -> Scalar:
    """Round or wrap `value` to `value_type`. Conversion from float to integer truncates toward zero."""
    if value_type is FLOAT64:
        return float(value)
    if value_type is FLOAT32:
        is_rounded_twice = type(value) is int and 2**53 < abs(value) <= INT_MAX
        return float(np.int64(value).astype(np.float32)) if is_rounded_twice else round_to_float32(value)
    if value_type is BOOL:
        return bool(value)
    integer = int(value) if not isinstance(value, float) or math.isfinite(value) else 0
    if value_type is INT:
        return (integer - INT_MIN) % 2**64 + INT_MIN
    return integer % (1 << BIT_COUNTS[value_type])


def _divide_floats(left: float, right: float) -> float:
    return left / right if right else left * math.copysign(math.inf, right)


def _compute_fmod(left: float, right: float) -> float:
    return math.fmod(left, right) if right and math.isfinite(left) else math.nan


def _join_words(high: int, low: int) -> float:
    return float(struct.unpack("<d", struct.pack("<II", low % 2**32, high % 2**32))[0])


def _define_overflow_test(operation: Callable[[int, int], int]) -> Callable[[int, int], bool]:
    return lambda left, right: not INT_MIN <= operation(left, right) <= INT_MAX


OPERATIONS: dict[str, Callable[..., Any]] = {
    "add": operator.add,
    "sub": operator.sub,
    "mul": operator.mul,
    "neg": operator.neg,
    "abs": abs,
    "lt": operator.lt,
    "le": operator.le,
    "eq": operator.eq,
    "ne": operator.ne,
    "select": lambda condition, if_true, if_false: if_true if condition else if_false,
    "convert": lambda value: value,
    "assume": lambda value: value,  # the identity, with narrower bounds
    # Floats, as IEEE 754 defines them.
    "div": _divide_floats,
    "fmod": _compute_fmod,
    "sqrt": lambda value: math.sqrt(value) if value >= 0 else math.nan,
    "floor": lambda value: math.copysign(math.floor(value), value) if math.isfinite(value) else value,
    "copysign": math.copysign,
    "high_word": lambda value: struct.unpack("<ii", struct.pack("<d", value))[1],
    "low_word": lambda value: struct.unpack("<ii", struct.pack("<d", value))[0],
    "join_words": _join_words,
    "float32_from_bits": lambda bits: struct.unpack("<f", struct.pack("<I", bits % 2**32))[0],
    # Integers, as Python defines them. A shift count is from 0 to 63.
    "floordiv": lambda left, right: left // (right or 1),
    "mod": lambda left, right: left % (right or 1),
    "and": operator.and_,
    "or": operator.or_,
    "xor": operator.xor,
    "not": operator.not_,
    "shl": lambda value, count: value << (count & 63),
    "shr": lambda value, count: value >> (count & 63),
    "mul_high": lambda left, right: left * right >> 32,  # the high 32 bits of a UINT32 product
    "add_overflows": _define_overflow_test(operator.add),
    "sub_overflows": _define_overflow_test(operator.sub),
    "mul_overflows": _define_overflow_test(operator.mul),
    # An index in [0, last], even after a fault and in padding lanes. Bounds never optimise it away.
    "clamp_index": lambda index, last: index if 0 <= index <= last else last,
    # The number of lanes in which a condition holds; in scalar code, 0 or 1.
    "count_lanes": int,
}

RESULT_TYPES = {
    **dict.fromkeys(("lt", "le", "eq", "ne", "add_overflows", "sub_overflows", "mul_overflows"), BOOL),
    **dict.fromkeys(("high_word", "low_word", "count_lanes"), INT),
    "join_words": FLOAT64,
    "float32_from_bits": FLOAT32,
}
"""The result type by opcode. Unlisted operations, except "convert", have the type of their last operand."""


def evaluate_operation(opcode: str, result_type: Type, operands: Sequence[Scalar]) -> Scalar:
    return cast_scalar(OPERATIONS[opcode](*operands), result_type)
