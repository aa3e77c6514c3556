"""The reference interpreter of the IR, whose results every back end must match."""

from collections.abc import Mapping, Sequence
from typing import Any

from numpy.typing import NDArray

from .nodes import Array, Block, Call, For, Function, If, Store, Value, While
from .operations import cast_scalar, evaluate_operation
from .types import Scalar


class Interpreter:
    """An IR interpreter that also checks that every array index is in range, as back ends assume."""

    def __init__(self, arrays: Mapping[str, NDArray[Any]], settings: Mapping[str, Scalar]) -> None:
        self.arrays, self.settings = arrays, settings

    def call(self, function: Function, arguments: Sequence[Scalar]) -> list[Scalar]:
        return self._run_block(function.body, dict(zip(function.parameters, arguments, strict=True)))

    def _run_block(self, block: Block, frame: dict[Value, Any]) -> list[Scalar]:
        for statement in block.statements:
            match statement:
                case Value(opcode="load"):
                    elements, index = self._locate_element(
                        statement.attribute, *self._read_values(statement.operands, frame)
                    )
                    frame[statement] = cast_scalar(elements[index].item(), statement.type)
                case Value():
                    operands = self._read_values(statement.operands, frame)
                    frame[statement] = evaluate_operation(statement.opcode, statement.type, operands)
                case Store(mask=mask) if mask is None or self._read_values([mask], frame)[0]:
                    position, value = self._read_values([statement.index, statement.value], frame)
                    elements, index = self._locate_element(statement.array, position)
                    elements[index] = value
                case If():
                    (condition,) = self._read_values([statement.condition], frame)
                    outputs = self._run_block(statement.then_block if condition else statement.else_block, frame)
                    frame.update(zip(statement.results, outputs, strict=True))
                case While() | For():
                    self._run_loop(statement, frame)
                case Call():
                    outputs = self.call(statement.function, self._read_values(statement.arguments, frame))
                    frame.update(zip(statement.results, outputs, strict=True))
        return self._read_values(block.outputs, frame)

    def _run_loop(self, loop: While | For, frame: dict[Value, Any]) -> None:
        def assign_variables(values: Sequence[Scalar]) -> None:
            frame.update(zip(loop.variables, values, strict=True))

        assign_variables(self._read_values(loop.initial_values, frame))
        if isinstance(loop, While):
            while frame[loop.variables[0]]:
                assign_variables(self._run_block(loop.body, frame))
            return
        for index in range(*self._read_values([loop.start, loop.stop], frame)):
            frame[loop.index] = index
            assign_variables(self._run_block(loop.body, frame))

    def _read_values(self, values: Sequence[Value], frame: dict[Value, Any]) -> list[Any]:
        return [frame[value] if value in frame else self._read_leaf(value) for value in values]

    def _read_leaf(self, leaf: Value) -> Any:
        return leaf.attribute if leaf.is_constant else cast_scalar(self.settings[leaf.attribute], leaf.type)

    def _locate_element(self, array: Array, index: int) -> tuple[NDArray[Any], int]:
        elements = self.arrays[array.name] if array.data is None else array.data
        if not 0 <= index < len(elements):
            raise IndexError(f"index {index} is outside {array.name}, which has {len(elements)} elements")
        return elements, index
