"""The entry points of lowering: a rule, one of the engine's own functions, or a single call of a built-in."""

import inspect
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

from ...ir.builder import Builder
from ...ir.nodes import Function
from ...ir.types import FLOAT64, Type
from . import math_functions
from .builtin_functions import NUMERIC_FUNCTIONS
from .context import Context, LoweringError, PythonFunction
from .expressions import LazyArgument
from .statements import inline_call
from .values import UNDEFINED, Shape, flatten_value, get_shape, rebuild_value


@dataclass(frozen=True)
class LoweredCall:
    """The context and result of a lowered call.

    The builder is open, so that the caller can convert `result` and finish the function.
    """

    context: Context
    result: Any


def create_context(float_type: Type, is_checked: bool = True) -> Context:
    return Context(Builder(simplifies=False), float_type, lower_library_function, is_checked)


def lower_rule_call(
    function: PythonFunction,
    argument_types: Mapping[str, Type | tuple[Type, ...]],
    float_type: Type,
    known_names: Collection[str],
) -> LoweredCall:
    context = create_context(float_type)
    context.filename, context.argument_names = function.__code__.co_filename, known_names
    arguments = [LazyArgument(name, value_type) for name, value_type in argument_types.items()]
    try:
        signature = inspect.signature(function, follow_wrapped=False)
        return LoweredCall(context, inline_call(context, function, signature, arguments, {}))
    except LoweringError as error:
        raise LoweringError(error.message, error.line or context.line) from None


def lower_engine_function(
    function: PythonFunction, parameter_types: Sequence[Type], float_type: Type = FLOAT64, is_checked: bool = False
) -> Function:
    context = create_context(float_type, is_checked)
    signature = inspect.signature(function)
    labels = [*signature.parameters, *[""] * len(parameter_types)]
    parameters = [context.builder.variable(*pair) for pair in zip(labels, parameter_types, strict=False)]
    result = inline_call(context, function, signature, parameters, {})
    return context.builder.build_function(
        function.__name__, parameters, flatten_value(context, result, get_shape(context, result))
    )


@cache
def lower_library_function(function: PythonFunction, parameter_types: tuple[Type, ...], float_type: Type) -> Function:
    is_checked = function in math_functions.CHECKED_FUNCTIONS
    lowered = lower_engine_function(function, parameter_types, float_type, is_checked)
    lowered.infer_result_bounds = math_functions.RESULT_BOUNDS.get(function)
    return lowered


def lower_builtin_call(
    function: PythonFunction, shape: Shape, keyword_names: Sequence[str], float_type: Type
) -> tuple[Function, Shape]:
    """Lower a call of the built-in `function`, and return the IR function and the shape of its result.

    Its parameters are the flattened arguments, keywords last.
    """
    context = create_context(float_type)
    context.line = 1
    parameters = [context.builder.variable("", leaf.type) for leaf in flatten_value(context, UNDEFINED, shape)]
    arguments = rebuild_value(shape, iter(parameters))
    positional_count = len(arguments) - len(keyword_names)
    keywords = dict(zip(keyword_names, arguments[positional_count:], strict=True))
    result = NUMERIC_FUNCTIONS[function](context, *arguments[:positional_count], **keywords)
    result_shape = get_shape(context, result)
    return context.builder.build_function(
        "builtin", parameters, flatten_value(context, result, result_shape)
    ), result_shape
