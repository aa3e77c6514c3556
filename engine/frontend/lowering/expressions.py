"""Lowers expressions."""

import ast
import builtins
import enum
import inspect
import math
import operator
import types
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from ...ir.builder import Builder
from ...ir.nodes import Function, Value
from ...ir.types import BOOL, INT
from ..syntax import BINARY_OPERATORS, COMPARISONS, UNARY_OPERATORS, evaluate_literal, is_literal
from .arithmetic import OPERATORS, to_truth
from .builtin_functions import NUMERIC_FUNCTIONS, STRUCTURAL_FUNCTIONS, WRAPPING_FUNCTIONS
from .context import Context, Intrinsic, LoweringError, PythonFunction, create_compile_error, describe_exception
from .sequences import ArrayView, get_elements, get_item, join_tuples
from .values import UNDEFINED, describe_value, get_constant, is_constant, is_number

_SYNTAX_NAMES = {
    ast.List: "a list; use a tuple, as in (1.0, 2.0)",
    ast.ListComp: "a list comprehension; use tuple(... for ...)",
    ast.Dict: "a dict; use a tuple",
    ast.JoinedStr: "an f-string outside print()",
    ast.GeneratorExp: "a generator outside sum(), min(), max(), tuple() and math.prod()",
}
_GENERATOR_CONSUMERS = (sum, min, max, tuple, math.prod)
_MISSING = object()


@dataclass(frozen=True, eq=False)
class LazyArgument:
    """A rule argument that is evaluated at each use, so that an untaken branch does not compute it."""

    name: str
    type: Any
    """The IR type, or a tuple of IR types for an array."""

    def read_value(self, builder: Builder) -> Value | tuple[Value, ...]:
        if isinstance(self.type, tuple):
            return tuple(
                builder.argument(f"{self.name}[{index}]", element_type) for index, element_type in enumerate(self.type)
            )
        return builder.argument(self.name, self.type)


@dataclass(frozen=True, eq=False)
class LocalFunction:
    definition: ast.FunctionDef | ast.Lambda
    defaults: tuple[Any, ...]
    enclosing_frame: ExpressionLowering


class ExpressionLowering(ABC):
    """The lowering state of one call frame. In `locals`, the key "x?" stores whether x is bound."""

    def __init__(
        self, context: Context, function: PythonFunction, local_names: set[str], parent: ExpressionLowering | None
    ) -> None:
        self.context, self.builder, self.function = context, context.builder, function
        self.local_names, self.parent = local_names, parent
        self.locals: dict[str, Any] = {}

    @abstractmethod
    def call_function(self, function: PythonFunction | LocalFunction, arguments: list[Any], keywords: Any) -> Any: ...

    @abstractmethod
    def lower_branch(self, condition: Value, lower_then: Callable[[], Any], lower_else: Callable[[], Any]) -> Any:
        """Lower both arms, merge the locals that they bind, and return their merged result."""

    @abstractmethod
    def assign_target(self, target: ast.expr, value: Any) -> None: ...

    def set_line(self, node: ast.expr | ast.stmt) -> None:
        if self.function.__code__.co_filename == self.context.filename:
            self.context.line = node.lineno

    def evaluate_expression(self, node: ast.expr) -> Any:
        outer_line = self.context.line
        self.set_line(node)
        value = self._evaluate_node(node)
        self.context.line = outer_line
        return value

    def evaluate_truth(self, node: ast.expr) -> Value:
        return to_truth(self.context, self.evaluate_expression(node))

    def _evaluate_node(self, node: ast.expr) -> Any:
        context = self.context
        if is_literal(node) and (constant := evaluate_literal(node)) is not NotImplemented:
            return constant
        match node:
            case ast.Name(name):
                return self.read_name(name)
            case ast.Attribute(owner, name):
                return self._read_attribute(self.evaluate_expression(owner), name)
            case ast.Tuple(elements):
                return tuple(self._evaluate_sequence(elements))
            case ast.Subscript(sequence, index):
                return get_item(context, self.evaluate_expression(sequence), self.evaluate_expression(index))
            case ast.Slice(lower, upper, step):
                limits = tuple(
                    get_constant(self.evaluate_expression(limit)) if limit else None for limit in (lower, upper, step)
                )
                if not all(limit is None or isinstance(limit, int) for limit in limits):
                    raise create_compile_error("the limits of a slice must be constant integers")
                return slice(*limits)
            case ast.BinOp(left, operation, right) if type(operation) in BINARY_OPERATORS:
                operands = self.evaluate_expression(left), self.evaluate_expression(right)
                if (joined := join_tuples(operation, *operands)) is not None:
                    return joined
                return OPERATORS[BINARY_OPERATORS[type(operation)]](context, *operands)
            case ast.UnaryOp(operation, operand):
                return OPERATORS[UNARY_OPERATORS[type(operation)]](context, self.evaluate_expression(operand))
            case ast.BoolOp(operation, operands):
                return self._evaluate_connective(isinstance(operation, ast.And), operands)
            case ast.Compare(left, operations, comparators):
                return self._evaluate_comparison(self.evaluate_expression(left), operations, comparators)
            case ast.IfExp(test, body, orelse):
                arms = partial(self.evaluate_expression, body), partial(self.evaluate_expression, orelse)
                return self.lower_branch(self.evaluate_truth(test), *arms)
            case ast.NamedExpr(target, value):
                self.assign_target(target, result := self.evaluate_expression(value))
                return result
            case ast.Lambda():
                return self.define_local_function(node)
            case ast.Call():
                return self._evaluate_call(node)
        raise create_compile_error(f"it uses {_SYNTAX_NAMES.get(type(node)) or f'`{ast.unparse(node):.40}`'}")

    def define_local_function(self, definition: ast.FunctionDef | ast.Lambda) -> LocalFunction:
        return LocalFunction(definition, tuple(map(self.evaluate_expression, definition.args.defaults)), self)

    # Names.

    def read_name(self, name: str, is_callee: bool = False) -> Any:
        if name in self.local_names:
            message = describe_exception(UnboundLocalError, f"{name!r} is read before it is set")
            self.context.emit_check(~self.locals.get(f"{name}?", self.builder.constant(False)), message)
            value = self.locals.get(name, UNDEFINED)
            return value.read_value(self.builder) if isinstance(value, LazyArgument) else value
        if self.parent:
            return self.parent.read_name(name, is_callee)
        value = self._track_dependency(partial(_read_global, self.function, name))
        is_a_function = inspect.isfunction(value) or value is round
        if name in self.context.argument_names and not is_callee and (value is _MISSING or is_a_function):
            raise LoweringError(f"uses {name!r}, which is not among its arguments; add it to the signature")
        if value is _MISSING:
            raise create_compile_error(f"name {name!r} is not defined")
        return value

    def _read_attribute(self, owner: Any, name: str) -> Any:
        if isinstance(owner, ArrayView) and name == "shape":
            return owner.shape
        if isinstance(owner, tuple) and name in getattr(owner, "_fields", ()):
            return getattr(owner, name)
        if isinstance(owner, list | dict | set):
            raise create_compile_error(f"it uses a {type(owner).__name__}; use a tuple, as in (1.0, 2.0)")
        if not is_constant(owner) or isinstance(owner, Value) or not hasattr(owner, name):
            description = getattr(owner, "__name__", None) or describe_value(owner)
            members = f"; choose from {', '.join(owner.__members__)}" if isinstance(owner, enum.EnumType) else ""
            raise create_compile_error(f"{description} has no attribute {name!r} in a rule{members}")
        return self._track_dependency(partial(getattr, owner, name, _MISSING))

    def _track_dependency(self, read: Callable[[], Any]) -> Any:
        """Return `read()`, which becomes an IR constant, and register a predicate that detects a later change."""
        value = read()
        if _is_random_source(value) and self.context.is_checked:
            raise LoweringError("uses a random module, so the run is not reproducible; use `luck`")
        if not inspect.isroutine(value) or inspect.isfunction(value):  # a bound method is a new object each time
            self.context.dependencies.append(lambda: read() is value)
        for element in value if isinstance(value, tuple) else (value,):
            if isinstance(element, np.ndarray):
                self.context.dependencies.append(partial(_matches_bytes, element, element.tobytes()))
        return value

    # Operators that short-circuit.

    def _evaluate_connective(self, is_and: bool, operands: Sequence[ast.expr]) -> Any:
        left = self.evaluate_expression(operands[0])
        if len(operands) == 1:
            return left
        arms: list[Callable[[], Any]] = [partial(self._evaluate_connective, is_and, operands[1:]), lambda: left]
        return self.lower_branch(to_truth(self.context, left), *(arms if is_and else arms[::-1]))

    def _evaluate_comparison(self, left: Any, operations: Sequence[ast.cmpop], comparators: Sequence[ast.expr]) -> Any:
        operation, comparator = operations[0], comparators[0]
        if isinstance(operation, ast.In | ast.NotIn) and isinstance(comparator, ast.List | ast.Set):
            right: Any = tuple(self._evaluate_sequence(comparator.elts))
        else:
            right = self.evaluate_expression(comparator)
        if isinstance(operation, ast.In | ast.NotIn):
            result = self._test_membership(left, right)
        elif isinstance(operation, ast.Is | ast.IsNot):
            result = self._test_identity(left, right)
        else:
            result = OPERATORS[COMPARISONS[type(operation)]](self.context, left, right)
        result = ~result if isinstance(operation, ast.NotIn | ast.IsNot) else result
        if len(operations) == 1:
            return result
        return self.lower_branch(
            result, lambda: self._evaluate_comparison(right, operations[1:], comparators[1:]), bool
        )

    def _test_membership(self, value: Any, container: Any) -> Value:
        result = self.builder.constant(False)
        elements = sorted(container) if isinstance(container, frozenset) else get_elements(self.context, container)
        for element in elements:
            result |= OPERATORS[operator.eq](self.context, value, element)
        return result

    def _test_identity(self, left: Any, right: Any) -> Value:
        if not (is_number(left) and is_number(right)):
            if not all(is_number(operand) or is_constant(operand) for operand in (left, right)):
                raise create_compile_error(f"it applies `is` to {describe_value(left)} and {describe_value(right)}")
            return self.builder.constant(left is right)
        # An argument is a plain int or bool, and CPython interns the ints from -5 to 256.
        for value, constant in (left, right), (right, left):
            is_argument = isinstance(value, Value) and value.opcode == "argument"
            if is_argument and {int: INT, bool: BOOL}.get(type(constant)) is value.type and -5 <= constant <= 256:
                return self.builder.equal(value, constant)
        raise create_compile_error("`is` tests identity, which equal numbers need not share; write ==")

    # Calls.

    def evaluate_callee(self, node: ast.expr) -> Any:
        return self.read_name(node.id, is_callee=True) if isinstance(node, ast.Name) else self.evaluate_expression(node)

    def _evaluate_sequence(self, nodes: Sequence[ast.expr]) -> list[Any]:
        values: list[Any] = []
        for node in nodes:
            if isinstance(node, ast.Starred):
                values += get_elements(self.context, self.evaluate_expression(node.value))
            else:
                values.append(self.evaluate_expression(node))
        return values

    def _evaluate_generator(self, element: ast.expr, clauses: Sequence[ast.comprehension]) -> list[Any]:
        if not clauses:
            return [self.evaluate_expression(element)]
        clause, values = clauses[0], []
        if clause.ifs:
            raise create_compile_error("a generator cannot have an `if` clause; write `x if condition else 0`")
        items = get_elements(self.context, self.evaluate_expression(clause.iter))
        names = {node.id for node in ast.walk(clause.target) if isinstance(node, ast.Name)}
        frame = type(self)(self.context, self.function, names, self)
        for item in items:
            frame.assign_target(clause.target, item)
            values += frame._evaluate_generator(element, clauses[1:])
        return values

    def _evaluate_call(self, node: ast.Call) -> Any:
        context, callee = self.context, self.evaluate_callee(node.func)
        callee = getattr(callee, "py_func", callee)  # a helper that is decorated with numba.njit
        arguments: list[Any]
        match node.args:
            case [ast.GeneratorExp(element, clauses), *other_nodes] if any(
                callee is consumer for consumer in _GENERATOR_CONSUMERS
            ):
                arguments = [tuple(self._evaluate_generator(element, clauses)), *self._evaluate_sequence(other_nodes)]
            case _:
                arguments = self._evaluate_sequence(node.args)
        if any(keyword.arg is None for keyword in node.keywords):
            raise create_compile_error("it passes keywords with **")
        keywords = {str(keyword.arg): self.evaluate_expression(keyword.value) for keyword in node.keywords}
        name = ast.unparse(node.func)
        if isinstance(callee, Function):
            results = self.builder.call(callee, arguments)
            return results[0] if results else None
        if is_number(callee):
            raise create_compile_error(
                f"it calls {name}, which is a number; an argument shadows a function of the same name"
            )
        if handler := self._find_handler(callee):
            try:
                inspect.signature(handler).bind(context, *arguments, **keywords)
            except TypeError as error:
                raise create_compile_error(f"{name}() is called with invalid arguments: {error}") from None
            return handler(context, *arguments, **keywords)
        if isinstance(callee, type) and issubclass(callee, tuple) and hasattr(callee, "_fields"):
            return callee(*arguments, **keywords)
        if isinstance(callee, LocalFunction) or (inspect.isfunction(callee) and not is_from_numpy(callee)):
            return self.call_function(callee, arguments, keywords)
        if is_from_numpy(callee) and not keywords and all(isinstance(argument, np.ndarray) for argument in arguments):
            return callee(*arguments)  # such as WEIGHTS.sum()
        raise create_compile_error(f"{name}() is not supported in a rule; use arithmetic, if, for, math and tuples")

    def _find_handler(self, callee: Any) -> PythonFunction | None:
        if isinstance(callee, Intrinsic):
            return callee.handler
        if not callable(callee):
            return None
        wrapping_handler = None if self.context.is_checked else WRAPPING_FUNCTIONS.get(callee)
        return NUMERIC_FUNCTIONS.get(callee) or STRUCTURAL_FUNCTIONS.get(callee) or wrapping_handler


def _read_global(function: PythonFunction, name: str) -> Any:
    code, namespace = function.__code__, function.__globals__
    if name in code.co_freevars:
        return function.__closure__[code.co_freevars.index(name)].cell_contents  # type: ignore[index]
    if isinstance(value := namespace.get(name, _MISSING), types.LazyImportType):
        value = namespace[name] = value.resolve()
    return getattr(builtins, name, _MISSING) if value is _MISSING else value


def _matches_bytes(array: np.ndarray, content: bytes) -> bool:
    return array.tobytes() == content


def _get_module_name(value: Any) -> str:
    if inspect.ismodule(value):
        return value.__name__
    owner = getattr(value, "__self__", None)
    if owner is not None and not inspect.ismodule(owner):
        return type(owner).__module__
    return getattr(value, "__module__", None) or type(value).__module__


def is_from_numpy(value: Any) -> bool:
    return _get_module_name(value).partition(".")[0] == "numpy"


def _is_random_source(value: Any) -> bool:
    return f"{_get_module_name(value)}.".startswith(("random.", "secrets.", "numpy.random."))
