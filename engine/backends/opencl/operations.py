"""Prints each pure operation of the IR as an expression of OpenCL C."""

import math
from collections.abc import Callable

import numpy as np

from ...ir.nodes import Value
from ...ir.types import BOOL, FLOAT32, FLOAT64, INT, INT32_BOUNDS, UINT8, UINT32, UINT64, Scalar

_TYPE_NAMES = {BOOL: "bool", UINT8: "uint", UINT32: "uint", UINT64: "ulong", FLOAT32: "float", FLOAT64: "double"}
_DTYPE_NAMES = {
    "int8": "char", "uint8": "uchar", "int32": "int", "uint32": "uint", "int64": "long", "uint64": "ulong",
    "float32": "float", "float64": "double", "bool": "uchar", "int16": "short", "uint16": "ushort",
}  # fmt: skip
_SYMBOLS = {"add": "+", "sub": "-", "mul": "*", "div": "/", "and": "&", "or": "|", "xor": "^"}
_COMPARISONS = {"lt": "<", "le": "<=", "eq": "==", "ne": "!="}
_FLOAT_FUNCTIONS = {"abs": "fabs", "sqrt": "sqrt", "floor": "floor", "copysign": "copysign", "fmod": "fmod"}
_TEMPLATES = {
    "not": "!{0}",
    "assume": "{0}",
    "count_lanes": "{0}",
    "select": "{0} ? {1} : {2}",
    "mul_high": "mul_hi((uint){0}, (uint){1})",
    "high_word": "(int)(as_long({0}) >> 32)",
    "low_word": "(int)as_long({0})",
    "join_words": "as_double(upsample((uint){0}, (uint){1}))",
    "float32_from_bits": "as_float((uint){0})",
    "add_overflows": "add_sat((long){0}, (long){1}) != (long)((ulong){0} + (ulong){1})",
    "sub_overflows": "sub_sat((long){0}, (long){1}) != (long)((ulong){0} - (ulong){1})",
    "mul_overflows": "mul_hi((long){0}, (long){1}) != (long)((ulong){0} * (ulong){1}) >> 63",
}
HELPER_FUNCTIONS = """\
long floor_divide(long left, long right) {
  if (right == 0 || right == -1) return right ? (long)(0 - (ulong)left) : left;
  long quotient = left / right, rest = left - quotient * right;
  return quotient - (rest != 0 && (rest ^ right) < 0);
}
long floor_modulo(long left, long right) {
  return right ? (long)((ulong)left - (ulong)floor_divide(left, right) * (ulong)right) : 0;
}"""


def get_type_name(*values: Value) -> str:
    """Return a C type of at least 32 bits (a GPU's minimum) that holds all `values`, which share an IR type."""
    if values[0].type is not INT:
        return _TYPE_NAMES[values[0].type]
    return "int" if all(value.bounds.is_within(INT32_BOUNDS.low, INT32_BOUNDS.high) for value in values) else "long"


def get_element_name(dtype: np.dtype[np.generic]) -> str:
    return _DTYPE_NAMES[dtype.name]


def format_constant(constant: Scalar, type_name: str) -> str:
    if type_name in ("float", "double"):
        if math.isfinite(constant):
            return f"({float(constant).hex()}{'f' * (type_name == 'float')})"
        return f"(({type_name}){'NAN' if math.isnan(constant) else '-INFINITY' if constant < 0 else 'INFINITY'})"
    suffix = {"uint": "u", "long": "L", "ulong": "UL"}.get(type_name, "")
    # The lowest value of a type has no literal.
    return f"({int(constant) + 1}{suffix} - 1)" if constant < 0 else f"{int(constant)}{suffix}"


def format_operation(value: Value, format_value: Callable[[Value], str]) -> str:
    opcode, operands = value.opcode, list(map(format_value, value.operands))
    if opcode == "select" and value.type is BOOL:  # this form uses only predicate registers
        return "({0} & {1}) | (!{0} & {2})".format(*operands)
    if opcode in _TEMPLATES:
        return _TEMPLATES[opcode].format(*operands)
    if opcode in _COMPARISONS:
        return f" {_COMPARISONS[opcode]} ".join(operands)
    if opcode == "convert":
        text = _format_conversion(value, operands[0])
    elif not value.type.is_float:
        text = _format_integer_operation(value, operands)
    elif opcode in _FLOAT_FUNCTIONS:
        text = f"{_FLOAT_FUNCTIONS[opcode]}({', '.join(operands)})"
    else:
        text = f"-{operands[0]}" if opcode == "neg" else f" {_SYMBOLS[opcode]} ".join(operands)
    return f"({text}) & 255u" if value.type is UINT8 else text


def _format_conversion(value: Value, operand: str) -> str:
    """Return `operand` cast to the type of `value`, saturating because C leaves out-of-range floats undefined."""
    type_name = get_type_name(value)
    if value.operands[0].type.is_float and not value.type.is_float:
        return f"convert_int_sat({operand})" if type_name == "int" else f"({type_name})convert_long_sat({operand})"
    return f"({type_name}){operand}"


def _format_integer_operation(value: Value, operands: list[str]) -> str:
    """Return the expression for `value`. It uses unsigned arithmetic, so that a faulting overflow is defined."""
    opcode, common_type = value.opcode, get_type_name(value, *value.operands)
    wrapping_type = "ulong" if get_type_name(value) == "long" else get_type_name(value)
    unsigned_type = f"u{common_type.removeprefix('u')}"
    left, right = operands[0], operands[-1]
    match opcode:
        case "shl" | "shr":  # OpenCL takes the count modulo the width
            type_name = common_type if value.operands[1].bounds.is_within(0, 31) else "long"
            type_name = f"u{type_name.removeprefix('u')}" if opcode == "shl" or value.type is not INT else type_name
            return f"({type_name}){left} {'<<' if opcode == 'shl' else '>>'} {right}"
        case "floordiv" | "mod":
            if value.operands[0].bounds.low < 0 or value.operands[1].bounds.low < 0:
                return f"floor_{'divide' if opcode == 'floordiv' else 'modulo'}({left}, {right})"
            divisor = f"max(({unsigned_type}){right}, ({unsigned_type})1)"
            return f"({unsigned_type}){left} {'/' if opcode == 'floordiv' else '%'} {divisor}"
        case "clamp_index":
            return f"min(({unsigned_type}){left}, ({unsigned_type}){right})"
        case "abs":
            return f"abs(({common_type}){left})"
        case "neg":
            return f"0 - ({wrapping_type}){left}"
    return f"({wrapping_type}){left} {_SYMBOLS[opcode]} ({wrapping_type}){right}"
