"""Recompiles a function so that an `Arithmetic` evaluates its operators and calls. Source locations are preserved."""

import ast
import copy
import itertools
import types
from collections.abc import Callable, Collection
from functools import lru_cache
from typing import Any

from ...frontend.source import get_definition
from ...frontend.syntax import BINARY_OPERATORS, COMPARISONS, UNARY_OPERATORS, find_bound_names, is_literal

ARITHMETIC_NAME = "__arithmetic__"


def instrument_function(
    function: Callable[..., Any], arithmetic: object, deferred_names: Collection[str] = ()
) -> Callable[..., Any]:
    """Return `function` recompiled to use `arithmetic`. Reading an argument in `deferred_names` raises its fault."""
    code = _compile_instrumented(function, function.__code__, tuple(deferred_names))
    cells = dict(zip(function.__code__.co_freevars, function.__closure__ or (), strict=True))
    cells[ARITHMETIC_NAME] = types.CellType(arithmetic)
    closure = tuple(cells[name] for name in code.co_freevars)
    return types.FunctionType(code, function.__globals__, None, function.__defaults__, closure, function.__kwdefaults__)


def is_instrumented(function: Callable[..., Any]) -> bool:
    return function.__qualname__.startswith(ARITHMETIC_NAME)


@lru_cache(maxsize=1024)
def _compile_instrumented(
    function: Callable[..., Any], code: types.CodeType, deferred_names: tuple[str, ...]
) -> types.CodeType:
    original = copy.deepcopy(get_definition(function))
    body: list[ast.stmt] = [ast.Return(original.body)] if isinstance(original, ast.Lambda) else original.body
    rebound_names = find_bound_names(body).intersection(deferred_names)
    body = [*(ast.Expr(ast.Name(name)) for name in sorted(rebound_names)), *body]
    arguments = original.args
    arguments.defaults, arguments.kw_defaults = [], [None] * len(arguments.kwonlyargs)
    definition = ast.FunctionDef(code.co_name, arguments, list(map(_Instrumenter(deferred_names).visit, body)))
    # An enclosing function makes the arithmetic a free variable, which leaves the globals untouched.
    free_names = ast.arguments(args=[ast.arg(name) for name in (ARITHMETIC_NAME, *code.co_freevars)])
    enclosing = ast.FunctionDef(ARITHMETIC_NAME, free_names, [ast.copy_location(definition, original)])
    definition.name = f"{ARITHMETIC_NAME}_function"  # avoids shadowing a global of the same name
    module = ast.fix_missing_locations(ast.Module([ast.copy_location(enclosing, original)]))
    compiled = compile(module, code.co_filename, "exec", dont_inherit=True)
    for name in enclosing.name, definition.name:
        compiled = next(constant for constant in compiled.co_consts if getattr(constant, "co_name", None) == name)
    return compiled.replace(co_name=code.co_name)


def _call_arithmetic(method: str, node: ast.AST, *arguments: ast.expr) -> ast.expr:
    line = node.lineno  # type: ignore[attr-defined]
    location: dict[str, Any] = {"lineno": line, "end_lineno": line, "col_offset": 0, "end_col_offset": 0}
    callee = ast.Attribute(ast.Name(ARITHMETIC_NAME, **location), method, **location)
    return ast.Call(callee, list(arguments), **location)


class _Instrumenter(ast.NodeTransformer):
    def __init__(self, deferred_names: Collection[str]) -> None:
        self._deferred_names, self._temporary_numbers = deferred_names, itertools.count()

    def visit_Name(self, node: ast.Name) -> ast.expr:
        is_deferred = node.id in self._deferred_names and isinstance(node.ctx, ast.Load)
        return _call_arithmetic("unwrap_deferred_value", ast.fix_missing_locations(node), node) if is_deferred else node

    def visit_BinOp(self, node: ast.BinOp) -> ast.expr:
        if is_literal(node):
            return node
        name = BINARY_OPERATORS[type(node.op)].__name__
        return _call_arithmetic(name, node, self.visit(node.left), self.visit(node.right))

    def visit_UnaryOp(self, node: ast.UnaryOp) -> ast.expr:
        if is_literal(node):
            return node
        return _call_arithmetic(UNARY_OPERATORS[type(node.op)].__name__, node, self.visit(node.operand))

    def visit_AugAssign(self, node: ast.AugAssign) -> ast.stmt:
        current_value = ast.copy_location(ast.Name(ast.unparse(node.target)), node)
        operation = ast.copy_location(ast.BinOp(current_value, node.op, node.value), node)
        return ast.copy_location(ast.Assign([node.target], self.visit(operation)), node)

    def visit_Compare(self, node: ast.Compare) -> ast.expr:
        left, tests = self.visit(node.left), list[ast.expr]()
        for operation, comparator in zip(node.ops, node.comparators, strict=True):
            right = next_left = self.visit(comparator)
            if comparator is not node.comparators[-1]:  # a chain evaluates each operand once
                next_left = ast.Name(f"__operand_{next(self._temporary_numbers)}")
                right = ast.NamedExpr(ast.Name(next_left.id, ast.Store()), right)
            if isinstance(operation, ast.Is | ast.IsNot):
                tests.append(ast.copy_location(ast.Compare(left, [operation], [right]), node))
            elif isinstance(operation, ast.In | ast.NotIn):
                is_member = _call_arithmetic("is_member", node, left, right)
                tests.append(is_member if isinstance(operation, ast.In) else ast.UnaryOp(ast.Not(), is_member))
            else:
                tests.append(_call_arithmetic(COMPARISONS[type(operation)].__name__, node, left, right))
            left = next_left
        return tests[0] if len(tests) == 1 else ast.BoolOp(ast.And(), tests)

    def visit_BoolOp(self, node: ast.BoolOp) -> ast.expr:
        node.values = [*map(self._instrument_test, node.values[:-1]), self.visit(node.values[-1])]
        return node

    def visit_If(self, node: ast.If | ast.IfExp | ast.While | ast.Assert) -> ast.AST:
        test, node.test = node.test, ast.Constant(True)
        self.generic_visit(node)
        node.test = self._instrument_test(test)
        return node

    visit_IfExp = visit_While = visit_Assert = visit_If

    def visit_Call(self, node: ast.Call) -> ast.expr:
        self.generic_visit(node)
        node.func = _call_arithmetic("resolve_callee", node, node.func)
        return node

    def visit_MatchValue(self, node: ast.MatchValue) -> ast.AST:
        return node

    def _instrument_test(self, test: ast.expr) -> ast.expr:
        instrumented: ast.expr = self.visit(test)
        return instrumented if isinstance(test, ast.Compare) else _call_arithmetic("check_ordered", test, instrumented)
