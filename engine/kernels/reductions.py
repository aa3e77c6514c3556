"""The semantics of each neighbour reduction. `Player` supplies the traversal."""

import math
from collections.abc import Callable
from typing import NamedTuple

from ..ir.nodes import Value
from ..ir.types import BOOL, FLOAT64, INT, INT_MAX, INT_MIN, Bounds, Type
from .draws import to_index
from .kernel_builder import KernelBuilder, Values
from .players import Player

type Reader = Callable[[Player], Value]

OVERFLOWED_SUM = INT_MIN
"""The sentinel for an integer sum that overflows 64 bits."""


class Sum:
    """A sum or a mean. Floats are added in 64 bits and in the order of the neighbours, in either precision."""

    def __init__(self, builder: KernelBuilder, summand_type: Type, is_mean: bool, degree_limit: int) -> None:
        self._builder, self._is_mean, self._degree_limit = builder, is_mean, degree_limit
        is_exact = summand_type is BOOL or (summand_type is INT and not is_mean)
        self._type = summand_type if summand_type.is_unsigned else INT if is_exact else FLOAT64
        self._summand_bounds = Bounds(0, 0)

    def create_accumulator(self) -> Value:
        return self._builder.constant(0, self._type)

    def add(self, total: Value, summand: Value) -> Value:
        builder, summand = self._builder, self._builder.convert(summand, self._type)
        self._summand_bounds = self._summand_bounds.union(summand.bounds)
        if total.is_equal_to(0):
            return summand
        if self._type is INT and self._may_overflow:
            has_overflowed = builder.emit("add_overflows", total, summand) | builder.equal(total, OVERFLOWED_SUM)
            return builder.select(has_overflowed, OVERFLOWED_SUM, total + summand)
        return total + summand

    def compute_result(self, total: Value, degree: Value) -> Value:
        low, high, may_be_nan = self._summand_bounds
        if self._type is FLOAT64:  # doubling the exact bounds allows for rounding error
            bound_factor, may_be_nan = 2.0 * self._degree_limit, may_be_nan or (low == -math.inf and high == math.inf)
            total = self._builder.assume(total, Bounds(low * bound_factor, high * bound_factor, may_be_nan))
        elif self._type is INT and not self._may_overflow:
            total = self._builder.assume(total, Bounds(low * self._degree_limit, high * self._degree_limit))
        return compute_mean(self._builder, total, degree) if self._is_mean else total

    @property
    def _may_overflow(self) -> bool:
        return self._summand_bounds.magnitude * self._degree_limit > INT_MAX


def compute_mean(builder: KernelBuilder, total: Value, degree: Value) -> Value:
    """Return `total` / `degree` as a float64; the mean is 0 for a player without neighbours."""
    return builder.convert(total, FLOAT64) / builder.convert(builder.maximum(degree, 1), FLOAT64)


class Summand(NamedTuple):
    read: Reader
    type: Type
    is_mean: bool = False


def sum_neighbours(player: Player, *summands: Summand) -> Values:
    """Return the sum of each of `summands` over the neighbours of `player`, computed in one pass."""
    sums = [Sum(player.builder, summand.type, summand.is_mean, player.degree_limit) for summand in summands]

    def add_neighbour(totals: Values, _: Value, neighbour: Player) -> Values:
        terms = [summand.read(neighbour) for summand in summands]
        return list(map(Sum.add, sums, totals, terms, strict=True))

    totals = player.fold_neighbours([reduction.create_accumulator() for reduction in sums], add_neighbour)
    return [reduction.compute_result(total, player.get_degree()) for reduction, total in zip(sums, totals, strict=True)]


def find_extreme(player: Player, read: Reader, value_type: Type, is_maximum: bool) -> tuple[Value, Value]:
    """Return the maximum or minimum of `read` over the neighbours and its tie count; (0, 0) without neighbours."""
    builder, value_bounds = player.builder, [Bounds(0, 0)]

    def compare_neighbour(state: Values, slot: Value, neighbour: Player) -> Values:
        extreme, tie_count = state
        value = read(neighbour)
        value_bounds.append(value.bounds)
        is_better = builder.equal(slot, 0) | (value > extreme if is_maximum else value < extreme)
        tie_count += builder.convert(builder.equal(value, extreme), INT)
        return [builder.select(is_better, value, extreme), builder.select(is_better, 1, tie_count)]

    extreme, tie_count = player.fold_neighbours(
        [builder.constant(0, value_type), builder.constant(0)], compare_neighbour
    )
    bounds = value_bounds[0].union(value_bounds[-1])
    return builder.assume(extreme, bounds), builder.assume(tie_count, Bounds(0, player.degree_limit))


def read_extreme(player: Player, read: Reader, value_type: Type, is_maximum: bool) -> Value:
    """Return the extreme of `read` over the neighbours. If there are none: the player's value, or 0 for a relation."""
    if not player.stands_in_for_neighbours:
        return find_extreme(player, read, value_type, is_maximum)[0]
    (extreme,) = player.builder.branch(
        player.get_degree() > 0,
        lambda: [find_extreme(player, read, value_type, is_maximum)[0]],
        lambda: [read(player)],
    )
    return extreme


def find_best_slot(player: Player, read_rank: Reader, rank_type: Type, random_bits: Value) -> Value:
    """Return the slot of the neighbour with the highest `read_rank`. `random_bits` break ties."""
    builder = player.builder
    best_rank, tie_count = find_extreme(player, read_rank, rank_type, is_maximum=True)

    def count_tie(state: Values, slot: Value, neighbour: Player) -> Values:
        ties_to_skip, best_slot = state
        is_tie = builder.equal(read_rank(neighbour), best_rank)
        best_slot = builder.select(is_tie & builder.equal(ties_to_skip, 0), slot, best_slot)
        return [ties_to_skip - builder.convert(is_tie, INT), best_slot]

    _, slot = player.fold_neighbours([to_index(builder, random_bits, tie_count), builder.constant(0)], count_tie)
    return builder.assume(slot, Bounds(0, player.layout.degree_limit - 1))
