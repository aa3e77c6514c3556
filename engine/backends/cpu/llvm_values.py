"""The LLVM representation of an IR value: its machine type, and whether it is a scalar or a vector."""

import struct
from enum import Enum
from typing import NamedTuple

from ...ir.nodes import Value
from ...ir.types import BIT_COUNTS, FLOAT32, FLOAT64, INT, Scalar, Type


class Form(Enum):
    SCALAR = 0
    VECTOR = 1
    CONSECUTIVE = 2
    """A scalar i64 that represents itself plus each lane's index. A load at such an index requires no gather."""


class Register(NamedTuple):
    text: str
    element: str
    """The LLVM type of one lane."""
    form: Form = Form.SCALAR


def get_element_type(value_type: Type) -> str:
    return {FLOAT32: "float", FLOAT64: "double"}.get(value_type) or f"i{BIT_COUNTS[value_type]}"


def get_bit_count(element: str) -> int:
    return {"float": 32, "double": 64}.get(element) or int(element[1:])


def get_narrowest_type(*values: Value, min_bits: int = 8) -> str:
    """Return the narrowest element type of at least `min_bits` that holds all `values`, which share an IR type."""
    if values[0].type is not INT:
        return get_element_type(values[0].type)
    for bits in 8, 16, 32:
        if bits >= min_bits and all(
            value.bounds.is_within(-(2 ** (bits - 1)), 2 ** (bits - 1) - 1) for value in values
        ):
            return f"i{bits}"
    return "i64"


def format_constant(value: Scalar, element: str) -> str:
    if element in ("float", "double"):
        return f"0x{struct.pack('>d', value).hex().upper()}"
    bits = get_bit_count(element)
    return str(int(value)) if bits == 1 else str((int(value) + 2 ** (bits - 1)) % 2**bits - 2 ** (bits - 1))


class InstructionWriter:
    """Appends the instructions of one function."""

    def __init__(self, declarations: dict[str, None]) -> None:
        self.prologue: list[str] = []
        self.lines: list[str] = []
        self.lane_count = 1
        self._declarations, self._name_count = declarations, 0

    def create_name(self, prefix: str = "%v") -> str:
        self._name_count += 1
        return f"{prefix}{self._name_count}"

    def write(self, instruction: str, lines: list[str] | None = None) -> str:
        """Append `instruction` to `lines` (by default the body), and return the name of its result register."""
        (self.lines if lines is None else lines).append(f"  {(name := self.create_name())} = {instruction}")
        return name

    def write_effect(self, instruction: str) -> None:
        self.lines.append(f"  {instruction}")

    def begin_block(self, label: str) -> None:
        self.lines.append(f"{label}:")

    def format_type(self, element: str, is_vector: bool) -> str:
        return f"<{self.lane_count} x {element}>" if is_vector else element

    def format_splat(self, value: Scalar, element: str, is_vector: bool) -> str:
        constant = format_constant(value, element)
        return f"splat ({element} {constant})" if is_vector else constant

    def call_intrinsic(self, name: str, result_type: str, *arguments: tuple[str, str]) -> str:
        """Call the intrinsic `name` with `arguments` as (type, value) pairs. LLVM resolves overloads by type."""
        full_name = f"llvm.{name}.{'.'.join(''.join(filter(str.isalnum, type_name)) for type_name, _ in arguments)}"
        self._declarations[
            f"declare {result_type} @{full_name}({', '.join(type_name for type_name, _ in arguments)})"
        ] = None
        call = f"call {result_type} @{full_name}({', '.join(' '.join(argument) for argument in arguments)})"
        if result_type != "void":
            return self.write(call)
        self.write_effect(call)
        return ""

    def resize_integer(self, text: str, source: str, target: str, is_vector: bool, is_signed: bool) -> str:
        if source == target:
            return text
        extension = "sext" if is_signed and source != "i1" else "zext"
        operation = "trunc" if get_bit_count(target) < get_bit_count(source) else extension
        return self.write(
            f"{operation} {self.format_type(source, is_vector)} {text} to {self.format_type(target, is_vector)}"
        )

    def convert_register(self, register: Register, element: str, is_vector: bool, is_signed: bool) -> str:
        """Convert `register` to the type `element`, and broadcast it to a vector if `is_vector` is set."""
        text = self.resize_integer(register.text, register.element, element, register.form is Form.VECTOR, is_signed)
        if not is_vector or register.form is Form.VECTOR:
            return text
        vector_type = self.format_type(element, is_vector=True)
        text = self.write(f"insertelement {vector_type} poison, {element} {text}, i32 0")
        text = self.write(
            f"shufflevector {vector_type} {text}, {vector_type} poison, <{self.lane_count} x i32> zeroinitializer"
        )
        if register.form is Form.SCALAR:
            return text
        return self.write(
            f"add {vector_type} {text}, <{', '.join(f'{element} {lane}' for lane in range(self.lane_count))}>"
        )
