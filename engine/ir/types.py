"""The scalar types of the IR, and the intervals that bound their values."""

import math
from enum import Enum
from typing import NamedTuple

type Scalar = bool | int | float

INT_MIN, INT_MAX = -(2**63), 2**63 - 1
FLOAT32_MAX = 3.4028234663852886e38
FLOAT64_MAX = 1.7976931348623157e308


class Type(Enum):
    """A scalar IR type.

    INT is signed 64-bit, though a back end may narrow it where its bounds allow. The unsigned types wrap on overflow.
    """

    BOOL = "bool"
    INT = "int"
    UINT8 = "uint8"
    UINT32 = "uint32"
    UINT64 = "uint64"
    FLOAT32 = "float32"
    FLOAT64 = "float64"

    @property
    def is_float(self) -> bool:
        return self is FLOAT32 or self is FLOAT64

    @property
    def is_unsigned(self) -> bool:
        return self is UINT8 or self is UINT32 or self is UINT64


BOOL, INT, UINT8, UINT32, UINT64, FLOAT32, FLOAT64 = Type
BIT_COUNTS = {BOOL: 1, INT: 64, UINT8: 8, UINT32: 32, UINT64: 64, FLOAT32: 32, FLOAT64: 64}


class Bounds(NamedTuple):
    """A closed interval that contains a value in every evaluation before the first fault."""

    low: float
    high: float
    may_be_nan: bool = False

    @property
    def may_be_infinite(self) -> bool:
        return self.low == -math.inf or self.high == math.inf

    @property
    def magnitude(self) -> float:
        return max(-self.low, self.high)

    def contains(self, value: float) -> bool:
        return self.low <= value <= self.high

    def is_within(self, low: float, high: float) -> bool:
        return low <= self.low and self.high <= high and not self.may_be_nan

    def union(self, bounds: Bounds) -> Bounds:
        return Bounds(min(self.low, bounds.low), max(self.high, bounds.high), self.may_be_nan or bounds.may_be_nan)

    def intersect(self, bounds: Bounds) -> Bounds:
        """Return the intersection with `bounds`, or `bounds` if they are disjoint, which occurs only after a fault."""
        low, high = max(self.low, bounds.low), min(self.high, bounds.high)
        return Bounds(low, high, self.may_be_nan and bounds.may_be_nan) if low <= high else bounds


FULL_BOUNDS = {
    BOOL: Bounds(0, 1),
    INT: Bounds(INT_MIN, INT_MAX),
    UINT8: Bounds(0, 2**8 - 1),
    UINT32: Bounds(0, 2**32 - 1),
    UINT64: Bounds(0, 2**64 - 1),
    FLOAT32: Bounds(-math.inf, math.inf, may_be_nan=True),
    FLOAT64: Bounds(-math.inf, math.inf, may_be_nan=True),
}
FINITE_BOUNDS = {FLOAT32: Bounds(-FLOAT32_MAX, FLOAT32_MAX), FLOAT64: Bounds(-FLOAT64_MAX, FLOAT64_MAX)}
INT32_BOUNDS = Bounds(-(2**31), 2**31 - 1)
