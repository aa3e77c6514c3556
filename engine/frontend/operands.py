"""Operand types, each of which describes the source of a rule argument's value."""

from dataclasses import dataclass
from enum import StrEnum

SUMS, EXTREMES, DRAWN_SELECTIONS = ("sum", "mean"), ("max", "min"), ("partner", "best")


class Relation(StrEnum):
    """The set of entities over which a reduction is computed."""

    NEIGHBOURS = "neighbours"
    MEMBERSHIPS = "memberships"
    """A player's group memberships; on a network, its link endpoints."""
    MEMBERS = "members"
    OTHER_END = "other end"
    POPULATION = "population"


@dataclass(frozen=True)
class Parameter:
    name: str


@dataclass(frozen=True)
class BuiltIn:
    name: str


@dataclass(frozen=True)
class Luck:
    stream_id: int
    is_companion: bool = False
    """Whether the value is derived from the bits of another draw, as the punishment model's stored runs require."""


@dataclass(frozen=True)
class Variable:
    """The value of variable `name`; if `equals` is set, whether it equals that int or is in that tuple."""

    name: str
    is_previous: bool = False
    equals: int | tuple[int, ...] | None = None


@dataclass(frozen=True)
class Reduction:
    """An aggregate of `operand` over `relation`, or its value at one selected element."""

    operation: str
    operand: Variable | BuiltIn
    is_previous: bool = False
    relation: Relation = Relation.NEIGHBOURS
    where: Variable | None = None
    """An optional condition that selects the elements included in a sum."""

    @property
    def rank(self) -> Variable | None:
        """The variable that selects the best neighbour."""
        return Variable("payoff", self.is_previous) if self.operation == "best" else None


@dataclass(frozen=True)
class TableEntry:
    """An entry of `table` in the row of the current state, or of the next state if `is_next`."""

    table: str
    action: int | None = None
    """The column index, or None for the action just played."""
    is_next: bool = False
    decision: str = "action"
    """The variable whose values are the table's columns."""


type Operand = Parameter | BuiltIn | Luck | Variable | Reduction | TableEntry


def get_state_name(decision: str) -> str:
    return "state" if decision == "action" else f"{decision}_state"


def find_variables(operand: Operand) -> list[Variable]:
    """Return the variables that `operand` reads, regardless of their owner."""
    if isinstance(operand, Reduction):
        variables = operand.operand, operand.rank, operand.where
        return [variable for variable in variables if isinstance(variable, Variable)]
    if isinstance(operand, TableEntry):
        state = Variable(get_state_name(operand.decision), is_previous=not operand.is_next)
        return [state, Variable(operand.decision)] if operand.action is None else [state]
    return [operand] if isinstance(operand, Variable) else []
