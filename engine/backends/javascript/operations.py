"""Prints each pure operation of the IR as a JavaScript expression. arithmetic.js has the helpers.

| IR type | Representation |
|---|---|
| BOOL | 0 or 1 |
| INT | a Number if its magnitude is below 2^53, otherwise a BigInt; never -0 |
| UINT8 | a Number |
| UINT32 | a Number: the int32 with the same bits |
| UINT64 | a BigInt |
| FLOAT32, FLOAT64 | a Number, which `fround` rounds after each float32 operation |
"""

import math
from collections.abc import Callable

from ...ir.nodes import Value
from ...ir.types import BOOL, FLOAT32, INT, INT32_BOUNDS, UINT8, UINT32, UINT64, Scalar, Type

MAX_SAFE_INTEGER = 2**53 - 1
HELPER_NAMES = (
    *("addWide", "subtractWide", "multiplyWide", "evaluateWide", "testOverflow", "normalise", "toBigInt"),
    *("truncate", "wideToFloat32", "selectFloat", "copySign", "multiplyHigh"),
    *("getHighWord", "getLowWord", "joinWords", "float32FromBits"),
)
WRAPPING_OPCODES = "add", "sub", "mul", "neg"
"""The opcodes whose low 32 result bits depend only on the low 32 bits of their operands."""

_SYMBOLS = {"add": "+", "sub": "-", "mul": "*", "div": "/", "fmod": "%", "and": "&", "or": "|", "xor": "^"}
_COMPARISONS = {"lt": "<", "le": "<=", "eq": "===", "ne": "!=="}
_TEMPLATES = {
    "not": "{0} ^ 1",
    "assume": "{0}",
    "count_lanes": "{0}",
    "clamp_index": "{0} >= 0 && {0} <= {1} ? {0} : {1}",
    "high_word": "getHighWord({0})",
    "low_word": "getLowWord({0})",
    "add_overflows": "testOverflow('add', {0}, {1})",
    "sub_overflows": "testOverflow('sub', {0}, {1})",
    "mul_overflows": "testOverflow('mul', {0}, {1})",
}
_WORD_TEMPLATES = {"join_words": "joinWords({0}, {1})", "float32_from_bits": "float32FromBits({0})"}
_EXACT_FLOAT_TEMPLATES = {"neg": "-{0}", "abs": "abs({0})", "floor": "floor({0})", "copysign": "copySign({0}, {1})"}
_INT32_TEMPLATES = {
    "add": "({0} + {1}) | 0",
    "sub": "({0} - {1}) | 0",
    "neg": "(0 - {0}) | 0",
    "mul": "imul({0}, {1})",
    "mul_high": "multiplyHigh({0}, {1})",
    **{opcode: f"{{0}} {_SYMBOLS[opcode]} {{1}}" for opcode in ("and", "or", "xor")},
}
_SAFE_TEMPLATES = {  # adding 0 turns -0 into 0
    "add": "{0} + {1}",
    "sub": "{0} - {1}",
    "neg": "0 - {0}",
    "abs": "abs({0})",
    "mul": "{0} * {1} + 0",
    "floordiv": "floor({0} / ({1} || 1)) + 0",
    "shl": "{0} * 2 ** ({1} & 63)",
    "shr": "floor({0} / 2 ** ({1} & 63))",
}
_WIDE_TEMPLATES = {"add": "addWide({0}, {1})", "sub": "subtractWide({0}, {1})", "mul": "multiplyWide({0}, {1})"}


def is_wide(value: Value) -> bool:
    """Return whether `value` is an INT that may be represented as a BigInt."""
    return value.type is INT and not value.bounds.is_within(-MAX_SAFE_INTEGER, MAX_SAFE_INTEGER)


def is_int32(value: Value) -> bool:
    """Return whether `value` fits in 32 bits, so that JavaScript's bitwise operators preserve it."""
    if value.type is INT:
        return value.bounds.is_within(INT32_BOUNDS.low, INT32_BOUNDS.high)
    return value.type in (BOOL, UINT8, UINT32)


def format_constant(constant: Scalar, value_type: Type) -> str:
    if value_type.is_float:
        text = repr(float(constant)).replace("inf", "Infinity").replace("nan", "NaN")
        return f"({text})" if math.copysign(1, constant) < 0 else text
    integer = int(constant) - 2**32 * (value_type is UINT32 and constant >= 2**31)
    text = f"{integer}{'n' * (value_type is UINT64 or abs(integer) > MAX_SAFE_INTEGER)}"
    return f"({text})" if integer < 0 else text


def format_operation(value: Value, format_value: Callable[[Value], str]) -> str:
    text = _format_expression(value, list(map(format_value, value.operands)))
    # After a fault, bounds do not hold, and mixing a BigInt with a Number would raise a TypeError.
    is_narrowed = value.type is INT and not is_wide(value) and any(map(is_wide, value.operands))
    return f"Number({text})" if is_narrowed else text


def format_wrapping_operation(value: Value, format_operand: Callable[[Value], str]) -> str:
    """Return an expression for the low 32 bits of `value`, whose opcode is in `WRAPPING_OPCODES`."""
    return _INT32_TEMPLATES[value.opcode].format(*map(format_operand, value.operands))


def _format_expression(value: Value, operands: list[str]) -> str:
    opcode = value.opcode
    if opcode in _TEMPLATES:
        return _TEMPLATES[opcode].format(*operands)
    if opcode in _WORD_TEMPLATES:
        return _WORD_TEMPLATES[opcode].format(*map(format_low_bits, value.operands, operands, strict=True))
    if opcode in _COMPARISONS:
        left, right = map(_format_number, value.operands, operands, strict=True)
        return f"({left} {_COMPARISONS[opcode]} {right}) | 0"
    if opcode == "select":
        return _format_selection(value, *operands)
    if opcode == "convert":
        return _format_conversion(value, value.operands[0], operands[0])
    if value.type.is_float:
        if opcode in _EXACT_FLOAT_TEMPLATES:
            return _EXACT_FLOAT_TEMPLATES[opcode].format(*operands)
        # Rounding to 53 and then to 24 bits equals rounding once, for these five operations and for fmod.
        text = f"sqrt({operands[0]})" if opcode == "sqrt" else f" {_SYMBOLS[opcode]} ".join(operands)
        return f"fround({text})" if value.type is FLOAT32 else text
    if value.type is INT:
        return _format_signed_operation(value, operands)
    return _format_unsigned_operation(value, operands)


def _format_number(value: Value, text: str) -> str:
    """Return an expression for the numeric value of `text`, reinterpreting a UINT32 as unsigned."""
    return f"({text} >>> 0)" if value.type is UINT32 else text


def format_low_bits(value: Value, text: str) -> str:
    return f"Number(BigInt.asIntN(32, toBigInt({text})))" if is_wide(value) or value.type is UINT64 else f"({text} | 0)"


def _format_selection(value: Value, condition: str, if_true: str, if_false: str) -> str:
    """Return a select expression, branch-free if possible: engines compile `?:` to an unpredictable branch."""
    if value.is_varying and value.type.is_float:
        return f"selectFloat({condition}, {if_true}, {if_false})"
    if all(map(is_int32, value.operands)):
        return f"{if_false} ^ (({if_true} ^ {if_false}) & (0 - {condition}))"
    return f"{condition} ? {if_true} : {if_false}"


def _format_conversion(value: Value, source: Value, text: str) -> str:
    may_be_big = is_wide(source) or source.type is UINT64
    number = _format_number(source, text)
    if value.type is FLOAT32:
        is_exact = not source.type.is_float and source.bounds.magnitude <= 2**24
        return f"wideToFloat32({text})" if may_be_big else number if is_exact else f"fround({number})"
    if value.type.is_float:
        return f"Number({text})" if may_be_big else number
    if value.type is UINT64:
        return f"BigInt.asUintN(64, toBigInt({number}))"
    if value.type is not INT:
        return f"{format_low_bits(source, text)}{' & 255' * (value.type is UINT8)}"
    if source.type.is_float:
        return f"{text} | 0" if is_int32(value) else f"truncate({text})" if is_wide(value) else f"trunc({text}) + 0"
    return f"normalise({text})" if source.type is UINT64 else number


def _format_signed_operation(value: Value, operands: list[str]) -> str:
    opcode, left, right = value.opcode, value.operands[0], value.operands[-1]
    are_safe = not any(map(is_wide, value.operands))
    if are_safe and opcode == "and" and any(is_int32(side) and side.bounds.low >= 0 for side in value.operands):
        return "{} & {}".format(*operands)
    if are_safe and is_int32(value):
        if opcode in _INT32_TEMPLATES and ((is_int32(left) and is_int32(right)) or opcode in ("add", "sub")):
            return _INT32_TEMPLATES[opcode].format(*operands)
        if opcode in ("shl", "shr") and is_int32(left) and right.bounds.is_within(0, 31):
            return f" {'<<' if opcode == 'shl' else '>>'} ".join(operands)
        if opcode == "floordiv" and left.bounds.low >= 0 and right.bounds.low > 0:
            return "({} / {}) | 0".format(*operands)
    if are_safe and not is_wide(value):
        if opcode in _SAFE_TEMPLATES:
            return _SAFE_TEMPLATES[opcode].format(*operands)
        if opcode == "mod" and left.bounds.low >= 0 and right.bounds.low > 0:
            return "{} % {}".format(*operands)
    if opcode in _WIDE_TEMPLATES:
        return _WIDE_TEMPLATES[opcode].format(*operands)
    return f"evaluateWide('{opcode}', {', '.join(operands)})"


def _format_unsigned_operation(value: Value, operands: list[str]) -> str:
    opcode, count = value.opcode, value.operands[-1]
    if value.type is UINT64 and opcode in ("add", "sub", "mul", "and", "or", "xor"):
        return f"BigInt.asUintN(64, {f' {_SYMBOLS[opcode]} '.join(operands)})"
    if value.type is UINT64 and opcode in ("shl", "shr"):
        return f"BigInt.asUintN(64, {operands[0]} {'<<' if opcode == 'shl' else '>>'} ({operands[1]} & 63n))"
    if value.type is UINT64:
        return f"BigInt.asUintN(64, BigInt(evaluateWide('{opcode}', {', '.join(operands)})))"
    if opcode in _INT32_TEMPLATES:
        text = _INT32_TEMPLATES[opcode].format(*operands)
    elif opcode in ("shl", "shr") and count.bounds.is_within(0, 31):
        text = f"({operands[0]} {'<<' if opcode == 'shl' else '>>>'} {operands[1]}) | 0"
    else:
        numbers = ", ".join(map(_format_number, value.operands, operands, strict=True))
        text = f"Number(BigInt.asIntN(32, BigInt(evaluateWide('{opcode}', {numbers}))))"
    return f"({text}) & 255" if value.type is UINT8 else text
