"""Formats IR functions as human-readable, Python-like listings."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from .names import NameRegistry
from .nodes import (
    Block,
    Call,
    Check,
    Comment,
    For,
    Function,
    If,
    Prefetch,
    Statement,
    Store,
    Value,
    While,
    get_blocks,
    get_inputs,
    walk_statements,
)
from .types import FLOAT32

_SYMBOLS = {
    "add": "+", "sub": "-", "mul": "*", "div": "/", "floordiv": "//", "mod": "%", "and": "&", "or": "|", "xor": "^",
    "shl": "<<", "shr": ">>", "lt": "<", "le": "<=", "eq": "==", "ne": "!=",
}  # fmt: skip
_MAX_NESTED_LENGTH = 48
"""The maximum length of an inlined subexpression; a longer one is assigned to a temporary."""


def format_functions(functions: Iterable[Function]) -> str:
    return "\n\n".join("".join(f"{line}\n" for line in _Listing(function).format_lines()) for function in functions)


class _Listing:
    def __init__(self, function: Function) -> None:
        self._function = function
        self._use_counts = Counter(function.body.outputs)
        for statement in walk_statements(function.body):
            self._use_counts.update(get_inputs(statement))
            self._use_counts.update(output for block in get_blocks(statement) for output in block.outputs)
        self._names = NameRegistry(value.attribute for value in self._use_counts if value.opcode == "setting")
        self._nested: dict[Value, str] = {}

    def format_lines(self) -> Iterator[str]:
        function = self._function
        yield f"def {function.name}({self._format_list(function.parameters)}):"
        lines = list(self._format_statements(function.body))
        lines += [f"return {self._format_list(function.body.outputs)}"] if function.body.outputs else []
        yield from _indent_lines(lines)

    def _format_statements(self, block: Block) -> Iterator[str]:
        for statement in block.statements:
            yield from self._format_statement(statement)

    def _format_statement(self, statement: Statement) -> Iterator[str]:
        format_value, format_list = self._format_value, self._format_list
        match statement:
            case Value():
                text = self._format_operation(statement)
                is_trivial = statement.opcode in ("assume", "argument") and not statement.label
                is_short = self._use_counts[statement] == 1 and len(text) <= _MAX_NESTED_LENGTH
                if is_trivial or (is_short and not statement.label and statement.opcode != "load"):
                    self._nested[statement] = text
                else:
                    yield f"{self._names.get_name(statement)} = {text}"
            case Store(array, index, value, mask):
                condition = "" if mask is None else f"if {format_value(mask)}: "
                yield f"{condition}{array.name}[{format_value(index)}] = {format_value(value)}"
            case Prefetch(array, index):
                yield f"prefetch({array.name}, {format_value(index)})"
            case Check(is_fault, site):
                yield f"if {format_value(is_fault)}: fault({site.message!r}, line={site.line})"
            case Call(function, arguments, results):
                yield f"{format_list(results)}{' = ' if results else ''}{function.name}({format_list(arguments)})"
            case Comment(text):
                yield f"# {text}"
            case If(condition, then_block, else_block, results):
                yield f"if {format_value(condition)}:"
                yield from self._format_block(then_block, results)
                if else_block.statements or results:
                    yield "else:"
                    yield from self._format_block(else_block, results)
            case While() | For():
                yield from self._format_assignment(statement.variables, statement.initial_values)
                yield self._format_loop_header(statement)
                yield from self._format_block(statement.body, statement.variables)

    def _format_loop_header(self, loop: While | For) -> str:
        if isinstance(loop, While):
            return f"while {self._format_value(loop.variables[0])}:"
        header = f"for {self._format_value(loop.index)} in range({self._format_list([loop.start, loop.stop])}):"
        return header + (f"  # {loop.lane_count} lanes" if loop.lane_count > 1 else "")

    def _format_block(self, block: Block, targets: Sequence[Value]) -> list[str]:
        return _indent_lines([*self._format_statements(block), *self._format_assignment(targets, block.outputs)])

    def _format_assignment(self, targets: Sequence[Value], values: Sequence[Value]) -> list[str]:
        return [f"{self._format_list(targets)} = {self._format_list(values)}"] if targets else []

    def _format_list(self, values: Sequence[Value]) -> str:
        return ", ".join(map(self._format_value, values))

    def _format_value(self, value: Value) -> str:
        if value.is_constant:
            return f"{value.attribute:.8g}f" if value.type is FLOAT32 else repr(value.attribute)
        if value.opcode == "setting":
            return str(value.attribute)
        return self._nested.get(value) or self._names.get_name(value)

    def _format_operand(self, value: Value) -> str:
        text = self._format_value(value)
        is_infix = value.opcode in _SYMBOLS or value.opcode in ("select", "not", "assume")
        return f"({text})" if is_infix and " " in text else text

    def _format_operation(self, value: Value) -> str:
        operands = [self._format_operand(operand) for operand in value.operands]
        match value.opcode:
            case "argument":
                return str(value.attribute)
            case "load":
                return f"{value.attribute.name}[{self._format_list(value.operands)}]"
            case "assume":
                return self._format_list(value.operands)
            case "select":
                return f"{operands[1]} if {operands[0]} else {operands[2]}"
            case "not":
                return f"not {operands[0]}"
            case opcode if opcode in _SYMBOLS:
                return f" {_SYMBOLS[opcode]} ".join(operands)
        return f"{value.type.value if value.opcode == 'convert' else value.opcode}({self._format_list(value.operands)})"


def _indent_lines(lines: Sequence[str]) -> list[str]:
    return [f"    {line}" for line in lines or ["pass"]]
