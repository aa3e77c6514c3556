"""Lowers statements and inlines helpers.

`return`, `break` and `continue` set flags, which guard the statements after them. So the IR has no jumps, and a
vector back end can run both arms of any branch.
"""

import ast
import importlib
import inspect
import operator
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from ...ir.nodes import Array, Value, While
from ..source import get_definition
from ..syntax import BINARY_OPERATORS, convert_match, find_bound_names, has_break
from .arithmetic import OPERATORS
from .context import Context, PythonFunction, create_compile_error, describe_exception
from .expressions import ExpressionLowering, LazyArgument, LocalFunction
from .sequences import DynamicRange, get_elements
from .values import (
    UNDEFINED,
    Branch,
    Shape,
    flatten_value,
    get_shape,
    join_shapes,
    rebuild_value,
    to_number,
)

MAX_CALL_DEPTH = 20
MAX_UNROLL_FACTOR = 64
"""The maximum number of copies of a loop body that unrolling nested constant ranges may emit."""
MAX_ITERATIONS = 10**6
"""The iteration limit of a loop. Exceeding it is a fault, because machine code cannot be interrupted."""
ENDLESS_LOOP = f"did not end a loop within {MAX_ITERATIONS:,} iterations"

_RESULT, _HAS_RETURNED, _ENDS_LOOP, _SKIPS_REST = "$result", "$has_returned", "$ends_loop", "$skips_rest"
_FLAGS = _HAS_RETURNED, _ENDS_LOOP, _SKIPS_REST
"""The control-flow flags, ordered so that each implies the next."""
_DEBUG_MODULES = ("pdb", "ipdb", "debugpy", "logging")


class FunctionLowering(ExpressionLowering):
    def lower_body(self, body: Sequence[ast.stmt], arguments: dict[str, Any]) -> Any:
        """Lower the function `body` with `arguments` bound as locals, and return its result."""
        rebound_names = find_bound_names(body)
        for name, value in arguments.items():
            self._bind_local(name, value)
            if isinstance(value, LazyArgument) and name in rebound_names:
                self._bind_local(name, self.read_name(name))
        self._set_flags(_FLAGS, False)
        self._lower_block([*body, ast.Return(None, lineno=body[-1].lineno)])
        return self.locals.get(_RESULT, UNDEFINED)

    def call_function(self, function: PythonFunction | LocalFunction, arguments: list[Any], keywords: Any) -> Any:
        if isinstance(function, LocalFunction):
            parent, definition = function.enclosing_frame, function.definition
            names = [argument.arg for argument in definition.args.args]
            defaults = [inspect.Parameter.empty] * (len(names) - len(function.defaults)) + [*function.defaults]
            kind = inspect.Parameter.POSITIONAL_OR_KEYWORD
            parameters = [
                inspect.Parameter(name, kind, default=default) for name, default in zip(names, defaults, strict=True)
            ]
            return inline_call(
                self.context, parent.function, inspect.Signature(parameters), arguments, keywords, function
            )
        signature = inspect.signature(function, follow_wrapped=False)
        return inline_call(self.context, function, signature, arguments, keywords)

    def lower_branch(self, condition: Value, lower_then: Callable[[], Any], lower_else: Callable[[], Any]) -> Any:
        if condition.is_constant:
            return lower_then() if condition.attribute else lower_else()
        branch, locals_before, results, arm_locals = Branch(self.context, condition), self.locals, [], []
        for scope, lower_arm in zip(branch.scopes, (lower_then, lower_else), strict=True):
            self.locals = dict(locals_before)
            with self.builder.enter_scope(scope):
                results.append(lower_arm())
            arm_locals.append(self.locals)
        self.locals = {}
        for name in dict.fromkeys([*arm_locals[0], *arm_locals[1]]):
            values = [self._get_live_value(variables, name) for variables in arm_locals]
            if all(value is UNDEFINED or value is locals_before.get(name, UNDEFINED) for value in values):
                self.locals[name] = locals_before.get(name, values[0])
            else:
                self.locals[name] = branch.merge_values(values[0], values[1], name if name.isidentifier() else "")
        result = branch.merge_values(*results)
        branch.emit_branch()
        return result

    def assign_target(self, target: ast.expr, value: Any) -> None:
        match target:
            case ast.Name(name):
                if isinstance(value, Value) and not value.is_constant and value.opcode != "argument":
                    value.label = value.label or name
                self._bind_local(name, value)
            case ast.Tuple(targets) | ast.List(targets):
                elements = [UNDEFINED] * len(targets) if value is UNDEFINED else get_elements(self.context, value)
                if len(elements) != len(targets):
                    raise create_compile_error(f"it unpacks {len(elements)} values into {len(targets)} names")
                for pair in zip(targets, elements, strict=True):
                    self.assign_target(*pair)
            case ast.Subscript(owner, index) if isinstance(array := self.evaluate_expression(owner), Array):
                self.builder.store(array, self.evaluate_expression(index), value)
            case _:
                raise create_compile_error(
                    f"it assigns to `{ast.unparse(target):.40}`; only a local name can be assigned to"
                )

    def _bind_local(self, name: str, value: Any) -> None:
        self.locals[name], self.locals[f"{name}?"] = value, self.builder.constant(True)

    def _set_flags(self, flags: Sequence[str], value: bool) -> None:
        self.locals |= dict.fromkeys(flags, self.builder.constant(value))

    def _get_live_value(self, variables: dict[str, Any], name: str) -> Any:
        """Return the value of local `name` in `variables`, or UNDEFINED if that path has already returned."""
        has_returned = _HAS_RETURNED in variables and variables[_HAS_RETURNED].is_equal_to(True)
        if has_returned and name not in (_RESULT, *_FLAGS):
            return UNDEFINED
        value = variables.get(name, UNDEFINED)
        return self.builder.constant(False) if value is UNDEFINED and name.endswith("?") else value

    # Blocks.

    def _lower_unless_skipped(self, lower: Callable[[], None]) -> None:
        skips_rest = self.locals[_SKIPS_REST]

        def lower_with_cleared_flags() -> None:
            self._set_flags(_FLAGS, False)
            lower()

        equal_flags = [flag for flag in _FLAGS if self.locals[flag] is skips_rest]
        self.lower_branch(skips_rest, partial(self._set_flags, equal_flags, True), lower_with_cleared_flags)

    def _lower_block(self, statements: Sequence[ast.stmt]) -> None:
        for index, statement in enumerate(statements):
            if not self.locals[_SKIPS_REST].is_equal_to(False):
                self._lower_unless_skipped(partial(self._lower_block, statements[index:]))
                return
            self.set_line(statement)
            exits = ast.Return | ast.Raise | ast.Break | ast.Continue
            if isinstance(statement, ast.If) and isinstance(statement.body[-1], exits):
                self._lower_if(statement.test, statement.body, [*statement.orelse, *statements[index + 1 :]])
                return
            self._lower_statement(statement)

    def _lower_if(self, test: ast.expr, body: Sequence[ast.stmt], orelse: Sequence[ast.stmt]) -> None:
        self.lower_branch(
            self.evaluate_truth(test), partial(self._lower_block, body), partial(self._lower_block, orelse)
        )

    def _lower_statement(self, statement: ast.stmt) -> None:
        context = self.context
        match statement:
            case ast.Assign(targets, value):
                result = self.evaluate_expression(value)
                for target in targets:
                    self.assign_target(target, result)
            case ast.AnnAssign(target, _, value):
                if value:
                    self.assign_target(target, self.evaluate_expression(value))
            case ast.AugAssign(target, operation, value) if type(operation) in BINARY_OPERATORS:
                handler = OPERATORS[BINARY_OPERATORS[type(operation)]]
                self.assign_target(
                    target, handler(context, self.evaluate_expression(target), self.evaluate_expression(value))
                )
            case ast.Return(value):
                self.locals[_RESULT] = self.evaluate_expression(value) if value else None
                self._set_flags(_FLAGS, True)
            case ast.Break():
                self._set_flags([_ENDS_LOOP, _SKIPS_REST], True)
            case ast.Continue():
                self._set_flags([_SKIPS_REST], True)
            case ast.If(test, body, orelse):
                self._lower_if(test, body, orelse)
            case ast.Match() if (equivalent := convert_match(statement)) is not None:
                self.local_names |= find_bound_names(equivalent)
                self._lower_block(equivalent)
            case ast.For() | ast.While():
                self._lower_loop(statement)
            case ast.Assert(test, message):
                context.emit_check(~self.evaluate_truth(test), describe_exception(AssertionError, _get_text(message)))
            case ast.Raise(exception) if exception:
                self._lower_raise(exception)
            case ast.FunctionDef(name=name, decorator_list=[]):
                self._bind_local(name, self.define_local_function(statement))
            case ast.Import([ast.alias(module, alias)]) if module in (*_DEBUG_MODULES, "math"):
                self._bind_local(alias or module, importlib.import_module(module))
            case ast.Expr(ast.Call(callee)) if is_debug_function(self.evaluate_callee(callee)):
                context.debug_lines.append(context.line)
            case ast.Expr(value):
                self.evaluate_expression(value)
            case ast.Pass():
                pass
            case ast.Global() | ast.Nonlocal():
                raise create_compile_error(
                    "it assigns to a global; define a function for it to declare a variable instead"
                )
            case _:
                raise create_compile_error(f"it uses the statement `{ast.unparse(statement).splitlines()[0]:.40}`")

    def _lower_raise(self, exception: ast.expr) -> None:
        constructor, arguments = (
            (exception.func, exception.args) if isinstance(exception, ast.Call) else (exception, [])
        )
        exception_type = self.evaluate_callee(constructor)
        if not (isinstance(exception_type, type) and issubclass(exception_type, Exception)):
            raise create_compile_error(f"it raises `{ast.unparse(constructor):.40}`, which is not an exception class")
        message = describe_exception(exception_type, _get_text(arguments[0] if arguments else None))
        self.context.add_check(self.builder.constant(True), message)
        self.locals[_RESULT] = UNDEFINED
        self._set_flags(_FLAGS, True)

    # Loops.

    def _lower_loop(self, loop: ast.For | ast.While) -> None:
        is_endless = False
        if isinstance(loop, ast.While):
            is_endless = isinstance(loop.test, ast.Constant) and bool(loop.test.value) and not has_break(loop.body)
            self._lower_dynamic_loop(loop, partial(self.evaluate_truth, loop.test), lambda: None)
        else:
            self._lower_for(loop, self.evaluate_expression(loop.iter))
        if loop.orelse:
            self.lower_branch(self.locals[_ENDS_LOOP], self._end_loop, partial(self._lower_block, loop.orelse))
        else:
            self._end_loop()
        if is_endless:
            self._set_flags(_FLAGS, True)

    def _end_loop(self) -> None:
        self.locals[_ENDS_LOOP] = self.locals[_SKIPS_REST] = self.locals[_HAS_RETURNED]

    def _lower_iteration(self, loop: ast.For | ast.While) -> None:
        self._lower_block(loop.body)
        self.locals[_SKIPS_REST] = self.locals[_ENDS_LOOP]

    def _lower_for(self, loop: ast.For, iterable: Any) -> None:
        context, builder = self.context, self.builder
        if isinstance(iterable, range) and len(iterable) * context.unroll_factor > MAX_UNROLL_FACTOR:
            iterable = DynamicRange(*map(builder.constant, (iterable.start, iterable.stop, iterable.step)))
        if isinstance(iterable, DynamicRange):
            counter = f"$counter_{id(loop)}"
            self.locals[counter] = iterable.start

            def test_counter() -> Value:
                index = to_number(context, self.locals[counter])
                return builder.select(iterable.step > 0, index < iterable.stop, index > iterable.stop)

            def advance_counter() -> None:
                self.assign_target(loop.target, self.locals[counter])
                self.locals[counter] = OPERATORS[operator.add](context, self.locals[counter], iterable.step)

            self._lower_dynamic_loop(loop, test_counter, advance_counter)
            del self.locals[counter]
            return

        def lower_iteration(element: Any) -> None:
            self.assign_target(loop.target, element)
            self._lower_iteration(loop)

        elements, outer_factor = get_elements(context, iterable), context.unroll_factor
        context.unroll_factor *= max(1, len(elements))
        for element in elements:
            self._lower_unless_skipped(partial(lower_iteration, element))
        context.unroll_factor = outer_factor

    def _lower_dynamic_loop(
        self, loop: ast.For | ast.While, evaluate_test: Callable[[], Value], begin_iteration: Callable[[], None]
    ) -> None:
        """Lower `loop` to a `While`, iterating until the loop-carried variables and their types reach a fixed point."""
        context, builder = self.context, self.builder
        is_running, iteration_count = f"$is_running_{id(loop)}", f"$iteration_count_{id(loop)}"
        is_entered = evaluate_test()
        locals_before = self.locals | {is_running: is_entered, iteration_count: builder.constant(0)}
        shapes: dict[str, Shape] = {is_running: is_entered.type}

        def flatten_carried(variables: dict[str, Any]) -> list[Value]:
            values = {name: self._get_carried_value(variables, name) for name in shapes}
            return [leaf for name, shape in shapes.items() for leaf in flatten_value(context, values[name], shape)]

        while True:
            initial_values = flatten_carried(locals_before)
            variables = [builder.variable("", value.type) for value in initial_values]
            leaves = iter(variables)
            locals_after = locals_before | {name: rebuild_value(shape, leaves) for name, shape in shapes.items()}
            self.locals = dict(locals_after)
            with builder.enter_loop_body() as scope:
                self._set_flags(_FLAGS, False)
                self.set_line(loop)
                if context.is_checked:
                    context.emit_check(self.locals[iteration_count] >= MAX_ITERATIONS, ENDLESS_LOOP)
                    self.locals[iteration_count] += 1
                begin_iteration()
                self._lower_iteration(loop)
                self.locals[is_running] = self.lower_branch(self.locals[_ENDS_LOOP], bool, evaluate_test)
                changed_names = [name for name, value in self.locals.items() if value is not locals_after.get(name)]
                new_shapes = shapes | {name: self._widen_shape(name, shapes, locals_before) for name in changed_names}
                if new_shapes == shapes:
                    scope.block.outputs = flatten_carried(self.locals)
                    break
                shapes = new_shapes
        builder.append(While(variables, initial_values, scope.block))
        self.locals = {name: value for name, value in locals_after.items() if name not in (is_running, iteration_count)}

    def _get_carried_value(self, variables: dict[str, Any], name: str) -> Any:
        value = variables.get(name, UNDEFINED)
        return False if value is UNDEFINED and name.endswith("?") else value

    def _widen_shape(self, name: str, shapes: dict[str, Shape], locals_before: dict[str, Any]) -> Shape:
        before = shapes.get(name) or get_shape(self.context, self._get_carried_value(locals_before, name))
        return join_shapes(before, get_shape(self.context, self.locals[name]))


def inline_call(
    context: Context,
    function: PythonFunction,
    signature: inspect.Signature,
    arguments: Sequence[Any],
    keywords: dict[str, Any],
    local_function: LocalFunction | None = None,
) -> Any:
    """Lower a call of `function`, or of a `local_function` that it defines, and return the result."""
    definition = local_function.definition if local_function else get_definition(function)
    name = getattr(definition, "name", "lambda")
    try:
        bound_arguments = signature.bind(*arguments, **keywords)
    except TypeError as error:
        raise create_compile_error(f"{name}() is called with invalid arguments: {error}") from None
    bound_arguments.apply_defaults()
    if context.call_depth >= MAX_CALL_DEPTH:
        raise create_compile_error(f"{name}() is recursive, or calls nest more than {MAX_CALL_DEPTH} deep; use a loop")
    is_lambda = isinstance(definition, ast.Lambda)
    body: Any = [ast.Return(definition.body, lineno=definition.lineno)] if is_lambda else definition.body  # type: ignore[arg-type]
    local_names = {*bound_arguments.arguments, *find_bound_names(body)}
    frame = FunctionLowering(context, function, local_names, local_function.enclosing_frame if local_function else None)
    context.used_functions.add(function)
    call_line = context.line
    context.call_depth += 1
    result = frame.lower_body(body, bound_arguments.arguments)
    context.call_depth, context.line = context.call_depth - 1, call_line
    return result


def _get_text(node: ast.expr | None) -> str:
    return node.value if isinstance(node, ast.Constant) and isinstance(node.value, str) else ""


def is_debug_function(callee: Any) -> bool:
    module_name = getattr(callee, "__module__", None) or ""
    return callee is print or callee is breakpoint or module_name.partition(".")[0] in _DEBUG_MODULES
