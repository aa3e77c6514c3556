"""Prints kernels as the body of a JavaScript function of `arithmetic`, `arrays` and `settings`, which returns them."""

import json
import math
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager

from ...ir.liveness import find_arrays, find_callees
from ...ir.nodes import (
    Array,
    Call,
    For,
    Function,
    Statement,
    Store,
    Value,
    While,
    get_blocks,
    get_inputs,
    walk_statements,
)
from ...ir.types import INT, UINT32
from ..c_syntax import StatementPrinter
from .lookup_tables import LookupTable, count_values, plan_lookup_tables
from .operations import (
    HELPER_NAMES,
    WRAPPING_OPCODES,
    format_constant,
    format_low_bits,
    format_operation,
    format_wrapping_operation,
    is_int32,
    is_wide,
)

MAX_LOOKUP_ENTRIES = 256
MIN_PLAYERS_PER_ENTRY = 4
"""The minimum ratio of loop iterations to table entries, because a lookup table is refilled in each call."""


class KernelPrinter(StatementPrinter):
    """A printer that hoists loop invariants, because JavaScript engines do not hoist BigInt arithmetic."""

    def __init__(self, entry_points: Sequence[Function], constant_settings: Mapping[str, int]) -> None:
        """Print `entry_points`. `constant_settings` become literals; other settings are read once per call."""
        super().__init__()
        functions, self._constant_settings = find_callees(entry_points), constant_settings
        self.arrays = find_arrays(functions)
        self._array_names = {array.name: self.create_name(array.name) for array in self.arrays}
        self._function_names = {function: self.create_name(function.name) for function in functions}
        self._setting_declarations: dict[str, str] = {}
        self._preheaders: list[list[str]] = []
        """The lines to insert before each enclosing loop, outermost first."""
        self._loop_depths: dict[Value, int] = {}
        self._index_terms: set[Value] = set()
        self._lookup_tables: dict[Value, LookupTable] = {}
        self._unused_values: set[Value] = set()
        self._table_declarations: list[str] = []
        self.write('"use strict";')
        self.write("const { abs, floor, fround, imul, sqrt, trunc } = Math;")
        self.write(f"const {{ {', '.join(HELPER_NAMES)} }} = arithmetic;")
        for name, identifier in self._array_names.items():
            self.write(f"const {identifier} = arrays[{json.dumps(name)}];")
        for function in functions:
            self._print_function(function)
        self.lines += self._table_declarations
        members = (f"{json.dumps(function.name)}: {self._function_names[function]}" for function in entry_points)
        self.write(f"return {{ {', '.join(members)} }};")
        self.source = "\n".join(self.lines)

    def _print_function(self, function: Function) -> None:
        self.names = {parameter: self.create_name(parameter.label) for parameter in function.parameters}
        self._setting_declarations, self._loop_depths = {}, {}
        self._index_terms = _find_index_terms(function)
        with self.open_block(f"function {self._function_names[function]}({', '.join(self.names.values())})"):
            for parameter in filter(is_int32, function.parameters):  # a type hint for the JIT compiler
                self.write(f"{self.names[parameter]} |= 0;")
            position = len(self.lines)
            self.print_block(function.body)
            if outputs := list(map(self.format_value, function.body.outputs)):
                self.write(f"return {_format_tuple(outputs)};")
            self.lines[position:position] = self._setting_declarations.values()

    # Statements.

    def declare_variable(self, value: Value, initialiser: str = "") -> str:
        self._loop_depths[value] = len(self._preheaders)
        return super().declare_variable(value, initialiser)

    def print_statement(self, statement: Statement) -> None:
        if isinstance(statement, Store) and statement.mask is not None:
            with self.open_block(f"if ({self.format_value(statement.mask)})"):
                super().print_statement(statement)
            return
        if statement in self._unused_values:
            return
        if isinstance(statement, Value) and statement in self._lookup_tables:
            self._print_lookup(statement, self._lookup_tables[statement])
            return
        super().print_statement(statement)
        if isinstance(statement, Value) and statement.opcode != "load":
            depth = max(self._loop_depths.get(operand, 0) for operand in statement.operands)
            if depth < len(self._preheaders):  # safe even under a condition, because no operation throws
                self._preheaders[depth].append(self.lines.pop().lstrip())
                self._loop_depths[statement] = depth

    @contextmanager
    def open_loop(self, loop: While | For) -> Iterator[None]:
        position, outer_depth = len(self.lines), len(self._preheaders)
        if isinstance(loop, For) and not outer_depth:
            max_entry_count = self._constant_settings.get("player_count", 0) // MIN_PLAYERS_PER_ENTRY
            self._lookup_tables, self._unused_values = plan_lookup_tables(
                loop, min(max_entry_count, MAX_LOOKUP_ENTRIES), self._constant_settings
            )
        self._preheaders.append([])
        varying_values = [*loop.variables, *([loop.index] if isinstance(loop, For) else [])]
        self._loop_depths |= dict.fromkeys(varying_values, outer_depth + 1)
        with super().open_loop(loop):
            yield
        self._loop_depths |= dict.fromkeys(varying_values, outer_depth)
        if not outer_depth:
            self._lookup_tables, self._unused_values = {}, set()
        self.lines[position:position] = ["  " * self._depth + line for line in self._preheaders.pop()]

    def _print_lookup(self, value: Value, table: LookupTable) -> None:
        """Print the lookup of `value` in `table`. A per-player table is filled once, any other before each loop."""
        name, position, outer_names = self.create_name("lookup"), len(self.lines), dict(self.names)
        if table.is_per_player:
            array_type, ranges = "Int32Array", [(0, self._constant_settings["player_count"] - 1)]
        else:
            array_type, ranges = (
                "Float64Array",
                [(int(key.bounds.low), int(key.bounds.high)) for key in table.inputs],
            )
        entry_count = math.prod(high - low + 1 for low, high in ranges)
        self._table_declarations.append(f"const {name} = new {array_type}({entry_count});")
        with ExitStack() as loops:
            for key, (low, high) in zip(table.inputs, ranges, strict=True):
                self.names[key] = index = self.create_name(key.label)
                loops.enter_context(self.open_block(f"for (let {index} = {low}; {index} <= {high}; {index}++)"))
            for operation in table.operations:
                super().declare_variable(operation, self.format_operation(operation))
            self.write(f"{name}[{self._format_entry_index(table)}] = {self.names[value]};")
        destination = self._table_declarations if table.is_per_player else self._preheaders[0]
        destination += [line.removeprefix("  " * self._depth) for line in self.lines[position:]]
        del self.lines[position:]
        self.names |= outer_names
        self.declare_variable(value, f"{name}[{self._format_entry_index(table)}]")

    def _format_entry_index(self, table: LookupTable) -> str:
        """Return the index into `table`, with range checks: in a speculated arm, an input may exceed its bounds."""
        if table.is_per_player:
            return self.names[table.inputs[0]]
        terms, stride = [], 1
        for key in table.inputs:
            offset = f"({self.names[key]} - {format_constant(key.bounds.low, INT)})"
            if key.type is INT:
                offset = f"({offset} >>> 0 < {count_values(key)} ? {offset} : 0)"
            terms.append(f"imul({offset}, {stride})")
            stride *= count_values(key)
        return f"({' + '.join(terms)}) | 0"

    def print_call(self, call: Call) -> None:
        arguments = [
            f"Number({self.format_value(argument)})"
            if is_wide(argument) and not is_wide(parameter)
            else self.format_value(argument)
            for parameter, argument in zip(call.function.parameters, call.arguments, strict=True)
        ]
        targets = f"{_format_tuple(list(map(self.declare_variable, call.results)))} = " if call.results else ""
        self.write(f"{targets}{self._function_names[call.function]}({', '.join(arguments)});")

    def print_store(self, array: Array, index: Value, value: Value) -> None:
        text = self.format_value(value)
        if array.type is INT and array.dtype.itemsize == 8:
            text = f"toBigInt({text})"
        elif is_wide(value):
            text = f"Number({text})"
        self.write(f"{self._format_element(array, index)} = {text};")

    # Expressions.

    def format_type(self, value: Value) -> str:
        return "let"

    def format_leaf(self, leaf: Value) -> str:
        if leaf.is_constant:
            return format_constant(leaf.attribute, leaf.type)
        if leaf.attribute in self._constant_settings:
            return format_constant(self._constant_settings[leaf.attribute], leaf.type)
        self.names[leaf] = name = self.create_name(leaf.attribute)
        self._setting_declarations[name] = f"  const {name} = settings[{json.dumps(leaf.attribute)}];"
        return name

    def format_operation(self, value: Value) -> str:
        if value in self._index_terms:
            return format_wrapping_operation(value, self._format_low_bits)
        if value.opcode != "load":
            return format_operation(value, self.format_value)
        element = self._format_element(value.attribute, value.operands[0])
        if value.type is INT and value.attribute.dtype.itemsize == 8:
            return f"normalise({element})" if is_wide(value) else f"Number({element})"
        return f"{element} | 0" if value.type is UINT32 else element

    def _format_low_bits(self, value: Value) -> str:
        text = self.format_value(value)
        return text if value in self._index_terms or is_int32(value) else format_low_bits(value, text)

    def _format_element(self, array: Array, index: Value) -> str:
        return f"{self._array_names[array.name]}[{self.format_value(index)}]"


def _find_index_terms(function: Function) -> set[Value]:
    """Return the sums and products used only as indices. An index is below 2^31, so they may wrap at 32 bits."""
    statements = list(walk_statements(function.body))
    blocks = [function.body, *(block for statement in statements for block in get_blocks(statement))]
    exact_values, index_terms = {output for block in blocks for output in block.outputs}, set()
    for statement in reversed(statements):
        if isinstance(statement, Store):
            exact_values.add(statement.value)
        elif not isinstance(statement, Value):
            exact_values.update(get_inputs(statement))
        elif statement.type is INT and statement.opcode in WRAPPING_OPCODES and statement not in exact_values:
            index_terms.add(statement)
        elif statement.opcode != "load":
            exact_values.update(statement.operands)
    return index_terms


def _format_tuple(texts: Sequence[str]) -> str:
    return texts[0] if len(texts) == 1 else f"[{', '.join(texts)}]"
