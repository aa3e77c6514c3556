"""Queries on syntax trees, which lowering and the agents engine share."""

import ast
import operator
from collections.abc import Callable, Iterator, Sequence
from typing import Any

type OperatorTable = dict[type[ast.AST], Callable[..., Any]]

BINARY_OPERATORS: OperatorTable = {
    ast.Add: operator.add, ast.Sub: operator.sub, ast.Mult: operator.mul, ast.Div: operator.truediv,
    ast.FloorDiv: operator.floordiv, ast.Mod: operator.mod, ast.Pow: operator.pow,
    ast.LShift: operator.lshift, ast.RShift: operator.rshift,
    ast.BitAnd: operator.and_, ast.BitOr: operator.or_, ast.BitXor: operator.xor,
}  # fmt: skip
UNARY_OPERATORS: OperatorTable = {
    ast.USub: operator.neg, ast.UAdd: operator.pos, ast.Invert: operator.invert, ast.Not: operator.not_,
}  # fmt: skip
COMPARISONS: OperatorTable = {
    ast.Lt: operator.lt, ast.LtE: operator.le, ast.Gt: operator.gt, ast.GtE: operator.ge,
    ast.Eq: operator.eq, ast.NotEq: operator.ne,
}  # fmt: skip


def is_literal(node: ast.expr) -> bool:
    """Return whether `node` is arithmetic on literals only, such as 1 / 3."""
    if isinstance(node, ast.BinOp):
        return is_literal(node.left) and is_literal(node.right)
    return is_literal(node.operand) if isinstance(node, ast.UnaryOp) else isinstance(node, ast.Constant)


def evaluate_literal(node: ast.expr) -> Any:
    """Evaluate the literal expression `node` in CPython; return NotImplemented if it raises.

    The caller rounds the result to the game's precision.
    """
    if isinstance(node, ast.Constant):
        return node.value
    try:
        value = eval(compile(ast.Expression(node), "<literal>", "eval"))
    except ArithmeticError, TypeError, ValueError:
        return NotImplemented
    return NotImplemented if isinstance(value, complex) else value


def _walk_scope(nodes: Sequence[ast.AST], boundaries: Any) -> Iterator[ast.AST]:
    for node in nodes:
        yield node
        if not isinstance(node, boundaries):
            yield from _walk_scope(list(ast.iter_child_nodes(node)), boundaries)


def find_bound_names(body: Sequence[ast.stmt]) -> set[str]:
    names = set()
    for node in _walk_scope(body, ast.FunctionDef | ast.Lambda | ast.GeneratorExp):
        if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
            names.add(node.id)
        elif isinstance(node, ast.FunctionDef | ast.alias):
            names.add(getattr(node, "asname", None) or node.name)
    return names


def has_break(body: Sequence[ast.stmt]) -> bool:
    """Return whether the loop body `body` contains a `break` that exits that loop."""
    for node in _walk_scope(body, ast.For | ast.While):
        if isinstance(node, ast.Break) or (isinstance(node, ast.For | ast.While) and has_break(node.orelse)):
            return True
    return False


def convert_match(statement: ast.Match) -> list[ast.stmt] | None:
    """Convert `statement` to an `if` chain; return None unless its patterns are values, tuples, `|` or `_`."""
    subject_name = f"subject_of_line_{statement.lineno}"

    def convert_pattern(pattern: ast.pattern, subject: ast.expr) -> ast.expr:
        match pattern:
            case ast.MatchValue(value):
                return ast.Compare(subject, [ast.Eq()], [value])
            case ast.MatchOr(patterns):
                return ast.BoolOp(ast.Or(), [convert_pattern(alternative, subject) for alternative in patterns])
            case ast.MatchSequence(patterns) if subject is root and len(patterns) == len(subject_elements) > 1:
                items = [ast.Subscript(subject, ast.Constant(index)) for index in range(len(patterns))]
                return ast.BoolOp(ast.And(), list(map(convert_pattern, patterns, items, strict=True)))
            case ast.MatchAs(None, None):
                return ast.Constant(True)
        raise NotImplementedError

    root, subject_elements = ast.Name(subject_name), getattr(statement.subject, "elts", ())
    chain: list[ast.stmt] = []
    try:
        for case in reversed(statement.cases):
            test = convert_pattern(case.pattern, root)
            chain = [ast.If(ast.BoolOp(ast.And(), [test, case.guard]) if case.guard else test, case.body, chain)]
    except NotImplementedError:
        return None
    statements = [ast.Assign([ast.Name(subject_name, ast.Store())], statement.subject), *chain]
    return [ast.fix_missing_locations(ast.copy_location(converted, statement)) for converted in statements]
