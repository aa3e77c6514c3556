"""Values that depend only on the settings. The host computes them, so a float32 kernel requires no float64."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...ir.nodes import Value
from ...ir.operations import cast_scalar, evaluate_operation
from ...ir.types import FLOAT32, FLOAT64, Scalar, Type

UNIFORM_BYTES = 8


class _Expression(NamedTuple):
    opcode: str
    type: Type
    operands: tuple[int, ...]
    """The indices of the operands in the expression list."""
    attribute: str
    """The name of a setting, or the `repr` of a constant."""


class Uniforms:
    def __init__(self) -> None:
        self._expressions: dict[_Expression, int] = {}
        self._constants: dict[int, Scalar] = {}
        self._indices: dict[Value, int | None] = {}
        self.slots: dict[int, int] = {}
        """The slot of each expression that the kernel reads, keyed by expression index."""

    def is_uniform(self, value: Value) -> bool:
        return self._find_index(value) is not None

    def assign_slot(self, value: Value) -> int:
        index = self._find_index(value)
        if index is None:
            raise ValueError(f"the value of opcode {value.opcode} is neither defined nor uniform")
        return self.slots.setdefault(index, len(self.slots))

    def evaluate_slots(self, settings: Mapping[str, Scalar]) -> NDArray[np.uint8]:
        """Return the bytes of all slots for `settings`. Integers are little-endian, so the low half is first."""
        values: list[Scalar] = []
        for index, (opcode, value_type, operands, attribute) in enumerate(self._expressions):
            if opcode == "constant":
                values.append(self._constants[index])
            elif opcode == "setting":
                values.append(cast_scalar(settings[attribute], value_type))
            else:
                values.append(evaluate_operation(opcode, value_type, [values[operand] for operand in operands]))
        buffer, expressions = np.zeros((len(self.slots), UNIFORM_BYTES), np.uint8), list(self._expressions)
        for index, slot in self.slots.items():
            dtype = {FLOAT32: "<f4", FLOAT64: "<f8"}.get(expressions[index].type)
            buffer[slot].view(dtype or "<u8")[0] = values[index] if dtype else int(values[index]) % 2**64
        return buffer.reshape(-1)

    def _find_index(self, value: Value) -> int | None:
        if value not in self._indices:
            operands = None if value.opcode in ("load", "variable") else list(map(self._find_index, value.operands))
            if operands is None or None in operands:
                self._indices[value] = None
                return None
            attribute = {"constant": repr(value.attribute), "setting": value.attribute}.get(value.opcode, "")
            expression = _Expression(value.opcode, value.type, tuple(operands), attribute)  # type: ignore[arg-type]
            self._indices[value] = index = self._expressions.setdefault(expression, len(self._expressions))
            if value.is_constant:
                self._constants[index] = value.attribute
        return self._indices[value]
