"""Interval arithmetic, used to eliminate redundant checks and to select narrow integer types."""

import math
from collections.abc import Sequence
from itertools import product

from .nodes import Value
from .operations import OPERATIONS, cast_scalar
from .types import BOOL, FLOAT32, FULL_BOUNDS, INT, INT32_BOUNDS, INT_MAX, INT_MIN, Bounds, Type

_TRUE, _FALSE = Bounds(1, 1), Bounds(0, 0)


def infer_bounds(opcode: str, result_type: Type, operands: Sequence[Value]) -> Bounds:
    bounds = [operand.bounds for operand in operands]
    if opcode == "select":
        return _infer_selection(*operands)
    if result_type is BOOL:
        return _infer_truth(opcode, operands, bounds)
    if result_type.is_float:
        return _infer_float(opcode, result_type, bounds)
    full = FULL_BOUNDS[result_type]
    exact = _infer_integer(opcode, bounds) or full
    if exact.is_within(full.low, full.high):
        return exact
    # A signed overflow is a fault, whereas the unsigned types wrap.
    return exact.intersect(full) if result_type is INT else full


def _evaluate_corners(opcode: str, bounds: Sequence[Bounds]) -> list[float]:
    return [OPERATIONS[opcode](*corner) for corner in product(*(interval[:2] for interval in bounds))]


def _compute_hull(values: Sequence[float]) -> Bounds:
    return Bounds(min(values), max(values))


def _infer_selection(condition: Value, if_true: Value, if_false: Value) -> Bounds:
    """Return the bounds of a select, with tighter bounds if it computes a minimum or maximum."""
    true_bounds, false_bounds = if_true.bounds, if_false.bounds
    union = true_bounds.union(false_bounds)
    if condition.opcode not in ("lt", "le") or {*condition.operands} != {if_true, if_false}:
        return union
    is_minimum = condition.operands[0] is if_true
    if true_bounds.may_be_nan:  # a NaN selects `if_false`
        low, high = (union.low, false_bounds.high) if is_minimum else (false_bounds.low, union.high)
    else:
        choose = min if is_minimum else max
        low, high = choose(true_bounds.low, false_bounds.low), choose(true_bounds.high, false_bounds.high)
    return Bounds(low, high, false_bounds.may_be_nan)


def _infer_truth(opcode: str, operands: Sequence[Value], bounds: Sequence[Bounds]) -> Bounds:
    left, right = bounds[0], bounds[-1]
    is_ordered = not (left.may_be_nan or right.may_be_nan)
    if opcode.endswith("_overflows"):
        exact = _compute_hull(_evaluate_corners(opcode.removesuffix("_overflows"), bounds))
        is_true, is_false = False, exact.is_within(INT_MIN, INT_MAX)
    elif opcode == "lt":
        is_true, is_false = is_ordered and left.high < right.low, left.low >= right.high or operands[0] is operands[1]
    elif opcode == "le":
        is_true, is_false = is_ordered and left.high <= right.low, left.low > right.high
    elif opcode in ("eq", "ne"):
        is_equal = is_ordered and (operands[0] is operands[1] or left.low == left.high == right.low == right.high)
        is_disjoint = left.high < right.low or right.high < left.low
        is_true, is_false = (is_equal, is_disjoint) if opcode == "eq" else (is_disjoint, is_equal)
    else:
        is_true = is_false = False
    return _TRUE if is_true else _FALSE if is_false else FULL_BOUNDS[BOOL]


def _infer_absolute(interval: Bounds) -> Bounds:
    return Bounds(max(interval.low, -interval.high, 0), interval.magnitude, interval.may_be_nan)


def _infer_integer(opcode: str, bounds: Sequence[Bounds]) -> Bounds | None:
    left, right = bounds[0], bounds[-1]
    match opcode:
        case "add" | "sub" | "mul" | "neg" | "mul_high":
            return _compute_hull(_evaluate_corners(opcode, bounds))
        case "shl" | "shr" if right.is_within(0, 63):
            return _compute_hull(_evaluate_corners(opcode, bounds))
        case "convert":
            return Bounds(int(max(min(left.low, 2**65), -(2**65))), int(max(min(left.high, 2**65), -(2**65))))
        case "abs":
            return _infer_absolute(left)
        case "floordiv" if right.low >= 0:
            return _compute_hull(_evaluate_corners(opcode, bounds))
        case "floordiv":
            return Bounds(-left.magnitude, left.magnitude)
        case "mod":
            return Bounds(min(right.low + 1, 0), max(right.high - 1, 0))
        case "and" if left.low >= 0 or right.low >= 0:
            return Bounds(0, min(interval.high for interval in bounds if interval.low >= 0))
        case "and" | "or" | "xor":
            limit = 1 << int(max(left.high, right.high, -left.low - 1, -right.low - 1)).bit_length()
            return Bounds(0 if min(left.low, right.low) >= 0 else -limit, limit - 1)
        case "clamp_index":
            return Bounds(0, right.high)
        case "high_word" | "low_word":
            return INT32_BOUNDS
        case "count_lanes":
            return Bounds(0, 2**16)
    return None


def _infer_float(opcode: str, result_type: Type, bounds: Sequence[Bounds]) -> Bounds:
    """Return the bounds of the float operation `opcode`.

    Rounding is monotonic, so the rounded results at the interval endpoints bound all others.
    """
    left, right = bounds[0], bounds[-1]
    may_be_nan = left.may_be_nan or right.may_be_nan
    if opcode == "abs":
        return _infer_absolute(left)
    if opcode == "copysign":
        return Bounds(-left.magnitude, left.magnitude, left.may_be_nan)
    if opcode == "fmod":
        return Bounds(-right.magnitude, right.magnitude, may_be_nan or left.may_be_infinite)
    if opcode == "sqrt":
        may_be_nan |= left.low < 0
        bounds = [Bounds(max(left.low, 0.0), max(left.high, 0.0))]
    elif opcode == "mul":
        may_be_nan |= (left.contains(0) and right.may_be_infinite) or (right.contains(0) and left.may_be_infinite)
    elif opcode == "div" and right.contains(0):  # a zero divisor is a fault
        if right.low < 0:
            return Bounds(-math.inf, math.inf, may_be_nan or (left.may_be_infinite and right.may_be_infinite))
        min_subnormal = 2.0**-149 if result_type is FLOAT32 else math.ulp(0)
        bounds = [left, Bounds(min_subnormal, max(right.high, min_subnormal))]
    elif opcode not in ("add", "sub", "div", "neg", "floor", "convert"):
        return FULL_BOUNDS[result_type]
    corners = [cast_scalar(corner, result_type) for corner in _evaluate_corners(opcode, bounds)]
    if any(map(math.isnan, corners)):
        return FULL_BOUNDS[result_type]
    return Bounds(min(corners), max(corners), may_be_nan)
