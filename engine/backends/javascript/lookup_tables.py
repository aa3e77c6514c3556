"""Finds the values in a loop that are cheaper to look up than to compute.

One case is a float that depends on a few small integers only, such as a payoff: JavaScript has no float32 arithmetic
and no branch-free selection. The other is the index of a neighbour on the lattice, which depends on the player only.
"""

import math
from collections.abc import Collection
from typing import NamedTuple

from ...ir.nodes import For, Statement, Value, get_blocks, get_inputs, walk_statements
from ...ir.types import BOOL, INT
from ...kernels.players import ROW_OFFSETS, WRAPPED_COLUMNS
from .operations import is_int32

MIN_OPERATION_COUNT = 5

type Inputs = dict[Value, None]
"""An ordered set."""


class LookupTable(NamedTuple):
    inputs: list[Value]
    operations: list[Value]
    """The operations that compute an entry from `inputs` and loop invariants. The last one is the entry."""
    is_per_player: bool
    """Whether the only input is the loop index, in which case the entries are constant."""


def count_values(value: Value) -> int:
    return int(value.bounds.high - value.bounds.low) + 1


def plan_lookup_tables(
    loop: For, max_entry_count: int, constant_settings: Collection[str]
) -> tuple[dict[Value, LookupTable], set[Value]]:
    """Return the lookup table of each tabulated value in `loop`, and the operations that become unused."""
    inputs_of, index_functions = _find_inputs(loop, max_entry_count), _find_index_functions(loop, constant_settings)
    tables, unused_values, used_values = {}, set(), set(loop.body.outputs)
    for statement in reversed(loop.body.statements):
        if isinstance(statement, Value) and (inputs_of[statement] or statement in index_functions):
            if statement not in used_values:
                unused_values.add(statement)
                continue
            if table := _plan_float_table(statement, inputs_of) or _plan_index_table(statement, loop, index_functions):
                tables[statement] = table
                used_values.update(table.inputs)
                continue
        used_values.update(_list_used_values(statement))
    return tables, unused_values


def _plan_float_table(value: Value, inputs_of: dict[Value, Inputs | None]) -> LookupTable | None:
    if not (value.type.is_float and (inputs := inputs_of[value])):
        return None
    operations = _list_operations(value, {node for node in inputs_of if inputs_of[node]} - inputs.keys())
    is_worthwhile = sum(operation.type.is_float for operation in operations) >= MIN_OPERATION_COUNT
    return LookupTable(list(inputs), operations, is_per_player=False) if is_worthwhile else None


def _plan_index_table(value: Value, loop: For, index_functions: set[Value]) -> LookupTable | None:
    operations = _list_operations(value, index_functions)
    is_worthwhile = value.type is INT and is_int32(value) and sum(node.opcode == "load" for node in operations) > 1
    return LookupTable([loop.index], operations, is_per_player=True) if is_worthwhile else None


def _find_index_functions(loop: For, constant_settings: Collection[str]) -> set[Value]:
    """Return the operations of a player `loop` that depend only on its index, constants and coordinate tables."""
    values: set[Value] = set()
    if not (loop.stop.label == "stop" or loop.stop.attribute == "player_count"):
        return values

    def is_known(value: Value) -> bool:
        is_constant = value.is_constant or (value.opcode == "setting" and value.attribute in constant_settings)
        return is_constant or value is loop.index or value in values

    for statement in loop.body.statements:
        if not isinstance(statement, Value) or not all(map(is_known, statement.operands)):
            continue
        if statement.opcode != "load" or statement.attribute in (ROW_OFFSETS, WRAPPED_COLUMNS):
            values.add(statement)
    return values


def _find_inputs(loop: For, max_entry_count: int) -> dict[Value, Inputs | None]:
    """Return the small integer inputs of each value: empty for an invariant, None above `max_entry_count` entries."""
    inputs_of: dict[Value, Inputs | None] = dict.fromkeys([loop.index, *loop.variables])

    def count_entries(inputs: Inputs | None) -> float:
        return math.inf if inputs is None else math.prod(map(count_values, inputs))

    for statement in loop.body.statements:
        if not isinstance(statement, Value):
            inputs_of |= dict.fromkeys([*getattr(statement, "results", ()), *getattr(statement, "variables", ())])
            continue
        operand_inputs = [inputs_of.get(operand, {}) for operand in statement.operands]
        inputs: Inputs | None = None
        if statement.opcode != "load" and None not in operand_inputs:
            inputs = {value: None for input_set in operand_inputs for value in input_set or ()}
        if statement.type in (BOOL, INT) and is_int32(statement) and count_values(statement) < count_entries(inputs):
            inputs = {statement: None}
        inputs_of[statement] = inputs if count_entries(inputs) <= max_entry_count else None
    return inputs_of


def _list_operations(result: Value, candidates: set[Value]) -> list[Value]:
    """Return the `candidates` on which `result` depends, in topological order."""
    visited: dict[Value, None] = {}

    def visit_value(value: Value) -> None:
        if value in candidates and value not in visited:
            for operand in value.operands:
                visit_value(operand)
            visited[value] = None

    visit_value(result)
    return list(visited)


def _list_used_values(statement: Statement) -> list[Value]:
    """Return the values that `statement` uses, including those used in its nested blocks."""
    statements = [statement, *(inner for block in get_blocks(statement) for inner in walk_statements(block))]
    outputs = [output for nested in statements for block in get_blocks(nested) for output in block.outputs]
    return [*outputs, *(value for nested in statements for value in get_inputs(nested))]
