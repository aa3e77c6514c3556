"""The nodes of the IR: values in static single assignment form, structured statements, and functions."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from .types import Bounds, Scalar, Type

type Operand = Value | Scalar


class Emitter(Protocol):
    def emit(self, opcode: str, *operands: Operand) -> Value: ...

    def select(self, condition: Value, if_true: Operand, if_false: Operand) -> Value: ...


def _define_operator(opcode: str, is_reflected: bool = False) -> Callable[[Value, Operand], Value]:
    def emit_operation(value: Value, operand: Operand) -> Value:
        return (
            value.builder.emit(opcode, operand, value) if is_reflected else value.builder.emit(opcode, value, operand)
        )

    return emit_operation


@dataclass(eq=False, slots=True, repr=False)
class Value:
    """The result of one operation. As a statement, it marks where the operation is evaluated.

    Three opcodes are leaves and no statements: "constant", "setting" (fixed during a call) and "variable" (bound by a
    function, a branch or a loop). Python's operators, except == and !=, emit the corresponding operations.
    """

    builder: Emitter
    opcode: str
    type: Type
    bounds: Bounds
    operands: tuple[Value, ...] = ()
    attribute: Any = None
    """The constant's value, the name of the setting or argument, or the array of a load."""
    is_varying: bool = False
    """Whether the value can differ between the iterations of a loop over players."""
    label: str = ""
    """The preferred name in listings."""

    @property
    def is_constant(self) -> bool:
        return self.opcode == "constant"

    def is_equal_to(self, constant: Scalar) -> bool:
        return self.opcode == "constant" and bool(self.attribute == constant)

    def __bool__(self) -> bool:
        raise TypeError("an IR value has no truth value at compile time")

    def __neg__(self) -> Value:
        return self.builder.emit("neg", self)

    def __invert__(self) -> Value:
        return self.builder.emit("not", self)

    __add__, __radd__ = _define_operator("add"), _define_operator("add", is_reflected=True)
    __sub__, __rsub__ = _define_operator("sub"), _define_operator("sub", is_reflected=True)
    __mul__, __rmul__ = _define_operator("mul"), _define_operator("mul", is_reflected=True)
    __truediv__, __floordiv__, __mod__ = _define_operator("div"), _define_operator("floordiv"), _define_operator("mod")
    __and__, __or__, __xor__ = _define_operator("and"), _define_operator("or"), _define_operator("xor")
    __lshift__, __rshift__ = _define_operator("shl"), _define_operator("shr")
    __lt__, __gt__ = _define_operator("lt"), _define_operator("lt", is_reflected=True)
    __le__, __ge__ = _define_operator("le"), _define_operator("le", is_reflected=True)


@dataclass(frozen=True)
class Array:
    """A named, one-dimensional array. Distinct arrays never overlap."""

    name: str
    dtype: np.dtype[Any]
    type: Type
    """The type of a loaded element."""
    bounds: Bounds
    data: NDArray[Any] | None = field(default=None, compare=False)
    """The elements of a constant array, whose name is their digest; None for a mutable array."""
    local_length: int = 0
    """The length of a function-local scratch array, or 0 if the array is not local."""
    extent: str = "player"
    """The entity type that indexes the array; ignored if the runtime allocates the array by name."""
    plane_count: int = 1
    """The number of planes, each with one element per entity of `extent`."""

    if TYPE_CHECKING:  # the engine's own lowered functions subscript an array

        def __getitem__(self, index: int) -> int: ...

        def __setitem__(self, index: int, value: int) -> None: ...


class FaultSite(NamedTuple):
    """The error message, line number and rule name that a failed check reports."""

    message: str
    line: int = 0
    rule_name: str = ""


@dataclass(eq=False)
class Block:
    statements: list[Statement] = field(default_factory=list)
    outputs: list[Value] = field(default_factory=list)


@dataclass(eq=False)
class Store:
    array: Array
    index: Value
    value: Value
    mask: Value | None = None
    """The mask of the lanes that store in a vector loop, or None for all lanes."""


@dataclass(eq=False)
class Prefetch:
    """A cache prefetch hint for `array[index]`. The index may be out of range."""

    array: Array
    index: Value


@dataclass(eq=False)
class Check:
    """A runtime check that faults if `is_fault` is true. It occurs only in rules; inlining converts it to data flow."""

    is_fault: Value
    site: FaultSite


@dataclass(eq=False)
class If:
    """A conditional whose `results` are the outputs of the executed block."""

    condition: Value
    then_block: Block
    else_block: Block
    results: list[Value]
    is_rare: bool = False
    """A hint that the condition is almost never true."""


@dataclass(eq=False)
class While:
    """A loop that runs `body` while `variables[0]` is true. The body's outputs are the variables' next values."""

    variables: list[Value]
    initial_values: list[Value]
    body: Block


@dataclass(eq=False)
class For:
    """Runs `body` for each index in [start, stop), carrying `variables` as `While` does.

    With `lane_count` > 1 the iterations are independent, and a back end may run that many at once and overrun `stop` to
    the next multiple. The variables of such a loop may only sum "count_lanes" operations.
    """

    index: Value
    start: Value
    stop: Value
    variables: list[Value]
    initial_values: list[Value]
    body: Block
    lane_count: int = 1


@dataclass(eq=False)
class Call:
    function: Function
    arguments: list[Value]
    results: list[Value]
    line: int = 0
    """The line number at which a rule reports the callee's faults, or 0 to ignore them."""


@dataclass(eq=False)
class Comment:
    text: str


type Statement = Value | Store | Prefetch | Check | If | While | For | Call | Comment


@dataclass(eq=False)
class Function:
    """An IR function.

    A kernel binds `parameters`; a rule has none, and reads each argument with an "argument" operation.
    """

    name: str
    parameters: list[Value]
    body: Block
    infer_result_bounds: Callable[[Bounds], Bounds] | None = None
    """An optional bounds function for a unary library function whose range interval arithmetic overestimates."""


def get_blocks(statement: Statement) -> Sequence[Block]:
    if isinstance(statement, If):
        return statement.then_block, statement.else_block
    return (statement.body,) if isinstance(statement, While | For) else ()


def get_inputs(statement: Statement) -> Sequence[Value]:
    """Return the direct inputs of `statement`, excluding those of its nested blocks."""
    match statement:
        case Value():
            return statement.operands
        case Store():
            return statement.index, statement.value, *([] if statement.mask is None else [statement.mask])
        case Prefetch():
            return (statement.index,)
        case Check():
            return (statement.is_fault,)
        case If():
            return (statement.condition,)
        case While():
            return statement.initial_values
        case For():
            return statement.start, statement.stop, *statement.initial_values
        case Call():
            return statement.arguments
    return ()


def walk_statements(block: Block) -> Iterator[Statement]:
    for statement in block.statements:
        yield statement
        if type(statement) is not Value:
            for inner_block in get_blocks(statement):
                yield from walk_statements(inner_block)
