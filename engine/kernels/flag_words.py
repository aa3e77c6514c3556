"""Packs boolean operands that neighbours only count, two flags per word, so that one sum of words counts both."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from itertools import batched

import numpy as np

from ..frontend.operands import SUMS, Reduction, Relation, Variable
from ..ir.nodes import Array, Value
from ..ir.types import BOOL, INT, UINT8, UINT32, UINT64, Bounds
from .layout import Layout, SpaceType, define_array
from .players import Player

_WORD_TYPES = {4: UINT8, 16: UINT32, 32: UINT64}
"""The word type for each bit width of a count field."""


@dataclass(frozen=True)
class FlagWord:
    array: Array
    flags: tuple[Variable, ...]
    count_bits: int

    def pack_flags(self, player: Player, read_flag: Callable[[Variable], Value]) -> None:
        builder = player.builder
        word = zero = builder.constant(0, self.array.type)
        for index, flag in enumerate(self.flags):
            word |= builder.select(read_flag(flag), 1 << index * self.count_bits, zero)
        player.store(self.array, word)

    def unpack_flag(self, player: Player, flag: Variable) -> Value:
        return player.builder.convert(player.load(self.array) & 1 << self.flags.index(flag) * self.count_bits, BOOL)

    def unpack_count(self, player: Player, total: Value, flag: Variable) -> Value:
        field = total >> self.count_bits if self.flags.index(flag) else total & 2**self.count_bits - 1
        return player.builder.assume(player.builder.convert(field, INT), Bounds(0, player.layout.degree_limit))

    def get_sums(self, is_previous: bool) -> Array:
        return replace(self.array, name=f"sum_{'previous_' * is_previous}{self.array.name}")


def get_counted_flag(layout: Layout, reduction: Reduction) -> Variable | None:
    operand = reduction.operand
    if reduction.relation is not Relation.NEIGHBOURS or reduction.where or layout.space_type is SpaceType.WELL_MIXED:
        return None
    if reduction.operation in SUMS and isinstance(operand, Variable) and layout.game.get_value_type(operand) is bool:
        return replace(operand, is_previous=False)
    return None


def assign_words(
    layout: Layout, reductions: Iterable[Reduction], loop_of: Mapping[str, int]
) -> dict[Variable, FlagWord]:
    """Return the word of each flag that `reductions` count. Flags share a word if the same loop computes them."""
    if not layout.optimisations.pack_flags:
        return {}
    count_bits = min(bits for bits in _WORD_TYPES if layout.degree_limit < 2**bits)
    word_type = _WORD_TYPES[count_bits]
    flags_by_loop: dict[int | None, dict[Variable, None]] = {}
    for flag in filter(None, (get_counted_flag(layout, reduction) for reduction in reductions)):
        flags_by_loop.setdefault(loop_of.get(flag.name), {})[flag] = None
    groups = [group for flags in flags_by_loop.values() for group in batched(flags, 2)]
    arrays = [define_array(f"word_{index}", np.dtype(word_type.value), word_type) for index in range(len(groups))]
    return {
        flag: FlagWord(array, group, count_bits) for array, group in zip(arrays, groups, strict=True) for flag in group
    }
