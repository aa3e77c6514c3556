"""Array access analysis, liveness analysis and dead code elimination."""

from collections.abc import Collection, Iterable

from .nodes import (
    Array,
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


def find_loaded_arrays(functions: Iterable[Function]) -> set[Array]:
    statements = (statement for function in functions for statement in walk_statements(function.body))
    return {
        statement.attribute for statement in statements if isinstance(statement, Value) and statement.opcode == "load"
    }


def find_arrays(functions: Collection[Function]) -> list[Array]:
    """Return the arrays that `functions` access, sorted by name."""
    statements = (statement for function in functions for statement in walk_statements(function.body))
    arrays = {statement.array for statement in statements if isinstance(statement, Store | Prefetch)}
    return sorted(arrays | find_loaded_arrays(functions), key=lambda array: array.name)


def find_callees(entry_points: Iterable[Function]) -> list[Function]:
    """Return `entry_points` and their transitive callees, with callees before callers."""
    ordered: dict[Function, None] = {}
    for function in entry_points:
        callees = {
            statement.function: None for statement in walk_statements(function.body) if isinstance(statement, Call)
        }
        ordered |= dict.fromkeys([*find_callees(callees), function])
    return list(ordered)


def remove_stores(block: Block, arrays: Collection[Array]) -> bool:
    """Remove every store to `arrays` from `block`, and return whether any was removed."""
    statement_count = len(block.statements)
    block.statements = [
        statement for statement in block.statements if not (isinstance(statement, Store) and statement.array in arrays)
    ]
    inner_blocks = [inner_block for statement in block.statements for inner_block in get_blocks(statement)]
    return any([len(block.statements) < statement_count, *(remove_stores(inner, arrays) for inner in inner_blocks)])


def remove_dead_code(function: Function) -> None:
    live: set[Value | Statement] = set(function.body.outputs)
    live_count = -1
    while len(live) > live_count:  # a loop's variables can make earlier statements of its body live
        live_count = len(live)
        _mark_block(function.body, live)
    _sweep_block(function.body, live)


def _mark_block(block: Block, live: set[Value | Statement]) -> bool:
    """Add the live statements of `block` and their inputs to `live`, and return whether any statement is live."""
    has_live_statement = False
    for statement in reversed(block.statements):
        if isinstance(statement, Value):
            if statement in live:
                live.update(statement.operands)
        elif isinstance(statement, Store | Prefetch | Check | Call):
            live.update([statement, *get_inputs(statement)])
        elif isinstance(statement, If):
            _mark_compound(statement, statement.results, [statement.condition], live)
        elif isinstance(statement, While | For):
            controls = [statement.start, statement.stop] if isinstance(statement, For) else statement.variables[:1]
            _mark_compound(statement, statement.variables, controls, live)
            pairs = zip(statement.variables, statement.initial_values, strict=True)
            live.update([initial_value for variable, initial_value in pairs if variable in live])
        has_live_statement |= statement in live
    return has_live_statement


def _mark_compound(
    statement: If | While | For, results: list[Value], controls: list[Value], live: set[Value | Statement]
) -> None:
    is_live = any(result in live for result in results)
    for block in get_blocks(statement):
        live.update([output for result, output in zip(results, block.outputs, strict=True) if result in live])
        is_live |= _mark_block(block, live)
    if is_live:
        live.update([statement, *controls])


def _sweep_block(block: Block, live: set[Value | Statement]) -> None:
    block.statements = [
        statement for statement in block.statements if statement in live or isinstance(statement, Comment)
    ]
    for statement in block.statements:
        if isinstance(statement, If | While | For):
            results = statement.results if isinstance(statement, If) else statement.variables
            parallel_lists = [results, *(inner_block.outputs for inner_block in get_blocks(statement))]
            parallel_lists += [] if isinstance(statement, If) else [statement.initial_values]
            live_indices = [index for index, result in enumerate(results) if result in live]
            for values in parallel_lists:
                values[:] = [values[index] for index in live_indices]
            for inner_block in get_blocks(statement):
                _sweep_block(inner_block, live)
