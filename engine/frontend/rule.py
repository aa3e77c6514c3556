"""A single function of a game, with its signature's declarations and its IR."""

import dis
import inspect
import itertools
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from ...errors import RuleError
from ...rules import __name__ as rules_package
from ...rules.markers import Owner
from ..ir.nodes import Function
from ..ir.types import BOOL, FLOAT32, FLOAT64, INT, Type
from .lowering.arithmetic import to_int
from .lowering.context import Context, LoweringError, PythonFunction
from .lowering.functions import lower_rule_call
from .lowering.values import UNDEFINED, Conflict, IntOrFloat, describe_value, is_number, to_number
from .operands import Operand

VALUE_TYPES = (bool, int, float)
FLOAT_TYPES = {"single": FLOAT32, "double": FLOAT64}
"""The IR float type for each precision name."""


@dataclass(frozen=True)
class ParameterDeclaration:
    """A parameter declared by an argument's default value."""

    value_type: type
    default: Any
    annotation: Any


@dataclass(eq=False)
class Rule:
    name: str
    function: PythonFunction
    source_name: str
    """The name of the source file, used in error messages."""
    is_trusted: bool = False
    """Whether this is a built-in rule that cannot fault, so that its runtime checks are omitted."""
    is_always_double: bool = False
    """Whether the rule computes in double precision even if its result is stored in single precision."""

    # `Game` sets the remaining fields.
    value_type: type = float
    owner: Owner = Owner.PLAYER
    variable_name: str = ""
    """The name of the variable that the rule computes or initialises; empty for a table's rules."""
    element_types: tuple[type, ...] = ()
    """The element types if the function returns an array; otherwise empty."""
    is_choice: bool = False
    """Whether the rule returns the index of an action or choice, in which case a bool result is an error."""
    element: int = 0
    """The index of this rule's element in the function's result."""
    operands: dict[str, Operand] = field(default_factory=dict)
    """The operands by argument name; a tuple argument has one per element, such as memory[0]."""
    argument_lengths: dict[str, int] = field(default_factory=dict)
    """The length of each tuple-valued argument, by name."""
    lowered: dict[Type, Function] = field(default_factory=dict)
    """The IR for each float type."""
    dependencies: list[Callable[[], bool]] = field(default_factory=list)
    used_functions: set[PythonFunction] = field(default_factory=set)
    debug_lines: list[int] = field(default_factory=list)

    def __post_init__(self) -> None:
        if not inspect.isfunction(self.function):
            raise RuleError(f"{self.name}() in {self.source_name} must be a plain Python function")
        try:
            self.signature = inspect.signature(self.function, eval_str=True)
        except Exception as error:
            hint = "; annotations may use constants, but not parameters" if isinstance(error, NameError) else ""
            raise self.create_error(f"has an annotation that cannot be read: {error}{hint}") from error
        if any(
            parameter.kind is not parameter.POSITIONAL_OR_KEYWORD for parameter in self.signature.parameters.values()
        ):
            raise self.create_error("must have plain named arguments, with no * or /")

    @property
    def argument_names(self) -> list[str]:
        return list(self.signature.parameters)

    @property
    def annotated_type(self) -> type | None:
        value_type = _strip_annotation(self.signature.return_annotation)
        return value_type if value_type in VALUE_TYPES else None

    def get_float_type(self, precision: str) -> Type:
        return FLOAT64 if self.is_always_double else FLOAT_TYPES[precision]

    def find_declarations(self) -> dict[str, ParameterDeclaration]:
        declarations = {}
        for name, argument in self.signature.parameters.items():
            if argument.default is argument.empty:
                continue
            if type(argument.default) not in VALUE_TYPES:
                raise self.create_error(
                    f"requires a number or a bool as the default of {name!r}, not {argument.default!r:.40}"
                )
            annotation = type(argument.default) if argument.annotation is argument.empty else argument.annotation
            if _strip_annotation(annotation) not in VALUE_TYPES:
                raise self.create_error(f"must annotate {name!r} as float, int or bool, not {annotation!r:.40}")
            declarations[name] = ParameterDeclaration(_strip_annotation(annotation), argument.default, annotation)
        return declarations

    def reads_argument(self, name: str) -> bool:
        code = self.function.__code__
        instructions = [instruction for instruction in dis.get_instructions(code) if "_FAST" in instruction.opname]
        accessed = [
            instruction.argval if isinstance(instruction.argval, tuple) else (instruction.argval,)
            for instruction in instructions
        ]
        return name in code.co_cellvars or any(name in names for names in accessed)

    def lower_to_ir(self, argument_types: Mapping[str, type], known_names: Collection[str]) -> None:
        """Lower the function to IR for each float type.

        `known_names` lists the valid argument names, for diagnostics.
        """
        for float_type in dict.fromkeys(map(self.get_float_type, FLOAT_TYPES)):
            ir_types = {name: get_ir_type(value_type, float_type) for name, value_type in argument_types.items()}
            grouped_types = dict(zip(self.argument_names, self.group_arguments(ir_types.values()), strict=True))
            try:
                call = lower_rule_call(self.function, grouped_types, float_type, known_names)
                results = self._convert_results(call.context, call.result)
            except LoweringError as error:
                raise self.create_error(error.message, error.line) from None
            self.lowered[float_type] = call.context.builder.build_function(self.name, outputs=results)
            self.dependencies, self.used_functions = call.context.dependencies, call.context.used_functions
            self.debug_lines = call.context.debug_lines

    def group_arguments(self, values: Iterable[Any]) -> list[Any]:
        """Group `values`, one per operand, into one scalar or tuple per argument."""
        remaining, lengths = iter(values), map(self.argument_lengths.get, self.argument_names)
        return [tuple(itertools.islice(remaining, length)) if length else next(remaining) for length in lengths]

    def split_elements(self) -> list[Rule]:
        """Return one rule per array element, all sharing this rule's IR, or [self] for a scalar rule."""
        return [
            replace(
                self,
                name=f"{self.name}[{index}]",
                variable_name=f"{self.variable_name}[{index}]",
                value_type=value_type,
                element=index,
            )
            for index, value_type in enumerate(self.element_types)
        ] or [self]

    @property
    def function_name(self) -> str:
        return self.name.partition("[")[0]

    def create_error(self, message: str, line: int = 0) -> RuleError:
        return RuleError(f"{self.function_name}() in {self.source_name} {message} (line {line or self.first_line})")

    @property
    def first_line(self) -> int:
        return self.function.__code__.co_firstlineno

    def _convert_results(self, context: Context, result: Any) -> list[Any]:
        context.line, length = self.first_line, len(self.element_types)
        if not length:
            return [self._convert_result(context, result, self.value_type)]
        elements = (UNDEFINED,) * length if result is UNDEFINED else result
        if not isinstance(elements, tuple) or len(elements) != length:
            raise LoweringError(f"must always return a tuple of length {length}, not {describe_value(result)}")
        return [self._convert_result(context, *pair) for pair in zip(elements, self.element_types, strict=True)]

    def _convert_result(self, context: Context, result: Any, value_type: type) -> Any:
        is_action = self.is_choice
        if result is UNDEFINED:  # the function raises on every path
            return context.builder.constant(False) if value_type is bool else context.builder.constant(0)
        if isinstance(result, IntOrFloat) and value_type is int:
            return to_int(context, result, "the result")
        if is_number(result):
            is_bool = (number := to_number(context, result)).type is BOOL
            if is_bool if value_type is bool else not (is_bool and is_action):
                return number
        expected = {bool: "True or False", int: "an integer", float: "a number"}[value_type]
        expected = "the index of a choice" if is_action else expected
        expected = "an action, such as C or D" if self.variable_name == "action" else expected
        separator = ", and returns" if isinstance(result, Conflict) else ", not"
        hint = f"; for an array, annotate it -> array({len(result)})" if isinstance(result, tuple) else ""
        raise LoweringError(f"must always return {expected}{separator} {describe_value(result)}{hint}")


def get_ir_type(value_type: type, float_type: Type) -> Type:
    return {bool: BOOL, int: INT, float: float_type}[value_type]


def is_builtin_function(function: PythonFunction) -> bool:
    return (function.__module__ or "").startswith(f"{rules_package}.")


def _strip_annotation(annotation: Any) -> Any:
    return getattr(annotation, "__origin__", annotation)
