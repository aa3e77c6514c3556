"""The IR builder, which appends typed statements with constant folding and common subexpression elimination."""

import math
from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field

from .intervals import infer_bounds
from .nodes import Array, Block, Call, Comment, For, Function, Operand, Prefetch, Statement, Store, Value
from .operations import RESULT_TYPES, cast_scalar, evaluate_operation
from .simplifier import simplify_operation
from .types import BOOL, FLOAT64, FULL_BOUNDS, INT, Bounds, Scalar, Type


@dataclass(eq=False)
class Scope:
    """A block under construction, with the values that later statements in it may reuse."""

    parent: Scope | None
    block: Block = field(default_factory=Block)
    values: dict[Hashable, Value] = field(default_factory=dict)
    memory: dict[tuple[Array, Value], Value] = field(default_factory=dict)

    def get_chain(self) -> Iterator[Scope]:
        scope: Scope | None = self
        while scope:
            yield scope
            scope = scope.parent


class Builder:
    def __init__(self, simplifies: bool) -> None:
        """Create an empty builder. If `simplifies` is False, it folds only operations on constants."""
        self.simplifies = simplifies
        self.scope = Scope(None)
        self.fixed_settings: dict[str, int] = {}
        self._leaves: dict[Hashable, Value] = {}

    def build_function(self, name: str, parameters: Sequence[Value] = (), outputs: Sequence[Value] = ()) -> Function:
        self.scope.block.outputs = list(outputs)
        return Function(name, list(parameters), self.scope.block)

    # Leaves.

    def constant(self, value: Scalar, value_type: Type | None = None) -> Value:
        value_type = value_type or {bool: BOOL, int: INT, float: FLOAT64}[type(value)]
        value = cast_scalar(value, value_type)
        key = value_type, repr(value)  # repr separates 0.0 from -0.0, and equates NaNs
        if key not in self._leaves:
            bounds = FULL_BOUNDS[value_type] if math.isnan(value) else Bounds(value + 0, value + 0)
            self._leaves[key] = Value(self, "constant", value_type, bounds, attribute=value)
        return self._leaves[key]

    def setting(self, name: str, value_type: Type, bounds: Bounds) -> Value:
        if name in self.fixed_settings:
            return self.constant(self.fixed_settings[name], value_type)
        return self._leaves.setdefault((name, value_type), Value(self, "setting", value_type, bounds, attribute=name))

    def variable(self, label: str, value_type: Type, bounds: Bounds | None = None, is_varying: bool = True) -> Value:
        return Value(self, "variable", value_type, bounds or FULL_BOUNDS[value_type], (), None, is_varying, label)

    # Operations.

    def emit(self, opcode: str, *operands: Operand) -> Value:
        """Emit `opcode` on `operands`. IR operands must share one type, to which Python scalars are converted."""
        values = self._unify_operands(operands)
        return self._emit_typed(opcode, RESULT_TYPES.get(opcode, values[-1].type), values)

    def select(self, condition: Value, if_true: Operand, if_false: Operand) -> Value:
        values = self._unify_operands((if_true, if_false))
        if condition.is_constant:
            return values[0] if condition.attribute else values[1]
        return self._emit_typed("select", values[0].type, (condition, *values))

    def convert(self, value: Operand, value_type: Type) -> Value:
        if not isinstance(value, Value):
            return self.constant(value, value_type)
        if value.type is value_type:
            return value
        return self.emit("ne", value, 0) if value_type is BOOL else self._emit_typed("convert", value_type, (value,))

    def assume(self, value: Value, bounds: Bounds) -> Value:
        """Return `value` with its bounds narrowed to `bounds`, which must hold unless a fault has occurred."""
        narrowed = value.bounds.intersect(bounds)
        if value.is_constant or narrowed == value.bounds:
            return value
        return self._intern_value("assume", value.type, narrowed, (value,), narrowed)

    def import_value(self, value: Value) -> Value:
        """Return a copy of `value`, which belongs to another builder that emits into the same function."""
        return self._intern_value("assume", value.type, value.bounds, (value,))

    def argument(self, name: str, value_type: Type) -> Value:
        return self._intern_value("argument", value_type, FULL_BOUNDS[value_type], (), name)

    def equal(self, left: Operand, right: Operand) -> Value:
        return self.emit("eq", left, right)

    def minimum(self, left: Value, right: Operand) -> Value:
        return self.select(left < right, left, right)

    def maximum(self, left: Value, right: Operand) -> Value:
        return self.select(left > right, left, right)

    def memoize_value(self, key: Hashable, compute: Callable[[], Value]) -> Value:
        """Return the value cached under `key` in an enclosing scope, or call `compute` and cache its result."""
        for scope in self.scope.get_chain():
            if key in scope.values:
                return scope.values[key]
        self.scope.values[key] = value = compute()
        return value

    # Memory and other effects.

    def load(self, array: Array, index: Operand) -> Value:
        index = self.convert(index, INT)
        if array.data is not None and index.is_constant:
            return self.constant(array.data[index.attribute].item(), array.type)
        for scope in self.scope.get_chain() if self.simplifies else ():
            if (array, index) in scope.memory:
                return scope.memory[array, index]
        value = Value(self, "load", array.type, array.bounds, (index,), array, index.is_varying)
        self.append(value)
        self.scope.memory[array, index] = value
        return value

    def store(self, array: Array, index: Operand, value: Operand) -> None:
        index, value = self.convert(index, INT), self.convert(value, array.type)
        self.append(Store(array, index, value))
        self._invalidate_loads(array)
        self.scope.memory[array, index] = value

    def store_where(self, mask: Value, array: Array, index: Value, value: Value) -> None:
        self.append(Store(array, index, value, mask))
        self._invalidate_loads(array)

    def prefetch(self, array: Array, index: Value) -> None:
        self.append(Prefetch(array, index))

    def call(self, function: Function, arguments: Sequence[Operand], line: int = 0) -> list[Value]:
        parameter_types = [parameter.type for parameter in function.parameters]
        values = [self.convert(*pair) for pair in zip(arguments, parameter_types, strict=True)]
        results = [self.variable(function.name, output.type) for output in function.body.outputs]
        self.append(Call(function, values, results, line))
        self._invalidate_loads()
        return results

    def comment(self, text: str) -> None:
        self.append(Comment(text))

    def append(self, statement: Statement) -> None:
        self.scope.block.statements.append(statement)

    # Blocks.

    @contextmanager
    def enter_scope(self, scope: Scope | None = None) -> Iterator[Scope]:
        """Direct new statements to `scope`, or to a new nested scope if it is None."""
        outer_scope = self.scope
        self.scope = scope or Scope(outer_scope)
        try:
            yield self.scope
        finally:
            self.scope = outer_scope

    @contextmanager
    def enter_loop_body(self) -> Iterator[Scope]:
        """Enter a loop body's scope and invalidate cached loads, because an earlier iteration may store to any
        array."""
        self._invalidate_loads()
        with self.enter_scope() as scope:
            yield scope

    @contextmanager
    def loop_over(
        self, label: str, start: Operand, stop: Operand, lane_count: int = 1, bounds: Bounds | None = None
    ) -> Iterator[Value]:
        """Emit a `For` loop over [start, stop) with no carried variables, and yield its index."""
        start, stop = self.convert(start, INT), self.convert(stop, INT)
        index = self.variable(label, INT, bounds or Bounds(start.bounds.low, max(start.bounds.low, stop.bounds.high)))
        with self.enter_loop_body() as scope:
            yield index
        self.append(For(index, start, stop, [], [], scope.block, lane_count))

    def _invalidate_loads(self, array: Array | None = None) -> None:
        for scope in self.scope.get_chain():
            scope.memory = {key: value for key, value in scope.memory.items() if array not in (None, key[0])}

    def _unify_operands(self, operands: Sequence[Operand]) -> tuple[Value, ...]:
        operand_types = {operand.type for operand in operands if isinstance(operand, Value)}
        if len(operand_types) > 1:
            raise TypeError(
                f"operands must have one type, got {sorted(operand_type.value for operand_type in operand_types)}"
            )
        common_type = operand_types.pop() if operand_types else None
        return tuple(
            operand if isinstance(operand, Value) else self.constant(operand, common_type) for operand in operands
        )

    def _emit_typed(self, opcode: str, result_type: Type, operands: tuple[Value, ...]) -> Value:
        if all(operand.is_constant for operand in operands):
            constants = [operand.attribute for operand in operands]
            return self.constant(evaluate_operation(opcode, result_type, constants), result_type)
        if not self.simplifies:
            return self._intern_value(opcode, result_type, FULL_BOUNDS[result_type], operands)
        if (simpler := simplify_operation(opcode, result_type, operands)) is not None:
            return simpler
        bounds = infer_bounds(opcode, result_type, operands)
        if bounds.low == bounds.high and not result_type.is_float:
            return self.constant(bounds.low, result_type)
        return self._intern_value(opcode, result_type, bounds, operands)

    def _intern_value(
        self, opcode: str, result_type: Type, bounds: Bounds, operands: tuple[Value, ...], attribute: Hashable = None
    ) -> Value:
        def create_value() -> Value:
            is_varying = any(operand.is_varying for operand in operands)
            self.append(value := Value(self, opcode, result_type, bounds, operands, attribute, is_varying))
            return value

        if not self.simplifies:
            return create_value()
        return self.memoize_value((opcode, result_type, operands, attribute), create_value)
