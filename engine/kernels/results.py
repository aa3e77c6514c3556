"""Converts a rule's result to its stored value: type conversion, range check, and flushing of tiny values to zero."""

import sys

from ..frontend.game import Game
from ..frontend.rule import Rule
from ..ir.nodes import FaultSite, Value
from ..ir.types import FINITE_BOUNDS, FLOAT32, INT
from .players import Player
from .tables import get_state_count

SINGLE_FLUSH_OFFSET = 2.0**-64
"""An offset whose addition and subtraction rounds values below 1e-26 to 0, and preserves those above 1e-11.

Decaying values would otherwise become subnormal, which costs about a hundred cycles per operation on many CPUs.
"""


def describe_invalid_result(game: Game, rule: Rule, precision: str) -> str:
    spec = game.specs.get(rule.variable_name)
    if spec and spec.choices:
        choices = ", ".join(f"{index} for {name}" for index, name in enumerate(spec.choices))
        return f"{'an action' if spec.name == 'action' else 'a value'} outside the valid values {choices}"
    if spec and spec.decision:
        return f"a state outside 0 to {spec.name}s() - 1"
    integer_description = f"not a {32 if precision == 'single' else 64}-bit integer"
    descriptions = {bool: "neither True nor False", int: integer_description, float: "not a finite number"}
    return f"a value that is {descriptions[rule.value_type]}"


def convert_result(player: Player, rule: Rule, result: Value, is_checked: bool) -> Value:
    if rule.value_type is bool:
        return result
    if rule.value_type is float:
        value, is_valid = _convert_float(player, rule, result)
    else:
        value, is_valid = _convert_integer(player, rule, result, is_checked)
    if is_checked:
        error_message = f"returned {describe_invalid_result(player.layout.game, rule, player.layout.precision)}"
        player.builder.emit_check(~is_valid, FaultSite(error_message, rule.first_line, rule.name), player.index)
    return value


def _convert_float(player: Player, rule: Rule, result: Value) -> tuple[Value, Value]:
    builder, layout = player.builder, player.layout
    value, finite_bounds = builder.convert(result, layout.float_type), FINITE_BOUNDS[layout.float_type]
    magnitude = builder.emit("abs", value)
    if not layout.game.may_decay(rule):
        # Normalise -0.0 to 0.0, which CPython returns if a value is an int on this path and a float on another.
        value = value if rule.is_trusted else value + 0.0
    elif layout.float_type is FLOAT32:
        value = value + SINGLE_FLUSH_OFFSET - SINGLE_FLUSH_OFFSET
    else:
        value = builder.select(magnitude < sys.float_info.min, 0.0, value)
    return value if layout.may_be_infinite(rule.name) else builder.assume(
        value, finite_bounds
    ), magnitude <= finite_bounds.high


def _convert_integer(player: Player, rule: Rule, result: Value, is_checked: bool) -> tuple[Value, Value]:
    builder, variable = player.builder, rule.variable_name
    bounds = player.layout.get_current(variable).bounds
    highest = get_state_count(player) - 1 if variable == "state" else builder.constant(int(bounds.high))
    value = builder.convert(result, INT)
    is_valid = (value >= int(bounds.low)) & (value <= highest)
    if result.type.is_float:
        is_representable = (result >= -(2.0**63)) & (result < 2.0**63)
        is_valid &= is_representable & builder.equal(builder.emit("floor", result), result)
    if player.layout.count_values(variable) and is_checked:  # the value is used as an array index
        value = builder.emit("clamp_index", value, highest)
    elif is_checked:
        value = builder.select(is_valid, value, 0)
    return builder.assume(value, bounds), is_valid
