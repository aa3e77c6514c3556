"""The IR operations that `math_functions` is written in, beyond ordinary arithmetic."""

from typing import Any

from .context import Context, Intrinsic, describe_exception
from .values import to_float, to_number


def _define_primitive(opcode: str, takes_floats: bool = True) -> Intrinsic:
    convert = to_float if takes_floats else to_number
    return Intrinsic(
        lambda context, *values: context.builder.emit(opcode, *(convert(context, value) for value in values))
    )


def _lower_requirement(context: Context, condition: Any, exception_type: type[Exception], message: str) -> None:
    context.add_check(~to_number(context, condition), describe_exception(exception_type, message))


floor, sqrt, remainder, high_word, low_word = map(_define_primitive, ("floor", "sqrt", "fmod", "high_word", "low_word"))
join_words = _define_primitive("join_words", takes_floats=False)
float32_from_bits = _define_primitive("float32_from_bits", takes_floats=False)
require = Intrinsic(_lower_requirement)
"""`require(condition, exception_type, message)` reports a fault. Unlike `raise`, it does not stop execution."""
