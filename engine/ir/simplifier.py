"""Algebraic simplifications that preserve results bitwise."""

from .nodes import Value
from .types import BOOL, INT, Type


def simplify_operation(opcode: str, result_type: Type, operands: tuple[Value, ...]) -> Value | None:
    """Return a simpler value equal to `opcode` applied to `operands`, or None if no identity applies."""
    left, right = operands[0], operands[-1]
    if opcode == "select":
        return _simplify_selection(*operands)
    if opcode == "not" and left.opcode == "not":
        return left.operands[0]
    if opcode in ("eq", "ne") and right.is_constant and (is_equal := _simplify_equality(left, right)) is not None:
        return is_equal if opcode == "eq" else ~is_equal
    if opcode in ("and", "or") and left.type is BOOL:
        return _simplify_connective(left, right, absorbing_element=opcode == "or")
    if opcode == "clamp_index" and _selects_constants(left) and left.bounds.is_within(0, right.bounds.low):
        return left
    if opcode in ("mul", "div") and right.is_equal_to(1):
        return left
    if opcode in ("add", "sub", "or", "shl", "shr") and right.is_equal_to(0) and not result_type.is_float:
        return left
    if opcode in ("add", "or") and left.is_equal_to(0) and not result_type.is_float:
        return right
    if opcode == "mod" and result_type is INT and left.bounds.is_within(0, right.bounds.low - 1):
        return left
    return None


def _selects_constants(value: Value) -> bool:
    """Return whether `value` is a selection among constants, whose bounds hold even after a fault."""
    if value.opcode == "select":
        return all(map(_selects_constants, value.operands[1:]))
    return value.is_constant or (value.opcode == "convert" and value.operands[0].type is BOOL)


def _simplify_selection(condition: Value, if_true: Value, if_false: Value) -> Value | None:
    if if_true is if_false:
        return if_true
    if if_true.type is not BOOL:
        return None
    if if_true.is_constant or if_true is condition:
        return ~condition & if_false if if_true.is_equal_to(False) else condition | if_false
    if if_false.is_constant or if_false is condition:
        return ~condition | if_true if if_false.is_equal_to(True) else condition & if_true
    return None


def _simplify_equality(value: Value, constant: Value) -> Value | None:
    """Reduce `value == constant` to the selecting conditions if `value` selects among constants; else return None."""
    if value.type.is_float:
        return None
    if value.opcode == "convert" and value.operands[0].type is BOOL and constant.attribute in (0, 1):
        return value.operands[0] if constant.attribute else ~value.operands[0]
    if value.opcode == "select" and _selects_constants(value):
        condition, *arms = value.operands
        if_true, if_false = (value.builder.emit("eq", arm, constant) for arm in arms)
        return value.builder.select(condition, if_true, if_false)
    return None


def _simplify_connective(left: Value, right: Value, absorbing_element: bool) -> Value | None:
    for operand, other_operand in (left, right), (right, left):
        if operand.is_constant:
            return operand if operand.attribute == absorbing_element else other_operand
    return left if left is right else None
