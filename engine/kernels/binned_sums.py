"""Per-player sums over memberships, partitioned by a choice variable, such as count_y and sum_x_by_y.

One pass over all members adds each to one bin. Each bin is a plane, with an element for each player.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ...rules.markers import Owner
from ..frontend.operands import Reduction, Relation, Variable
from ..ir.nodes import Array, Value
from ..ir.types import BOOL, FULL_BOUNDS
from .emitter import RuleEmitter
from .entities import MEMBER_PLAYERS, Member
from .kernel_builder import KernelBuilder
from .layout import Layout, get_entity_count
from .players import Player
from .reductions import Sum


def group_binned_sums(layout: Layout, reductions: Sequence[Reduction]) -> dict[Variable, list[Reduction]]:
    """Group the binnable `reductions` by the choice variable that selects the bin."""
    groups = defaultdict(list)
    for reduction in reductions if layout.optimisations.batch_sums else ():
        if condition := _get_condition(reduction):
            groups[replace(condition, equals=None)].append(reduction)
    return groups


def sum_in_bins(
    builder: KernelBuilder, layout: Layout, round: Value, key: Variable, reductions: Sequence[Reduction]
) -> dict[Reduction, Array]:
    """Emit one pass that sums `reductions` by `key`. Members are added in index order, to match unbinned sums."""
    player_count, bin_count = get_entity_count(builder, Owner.PLAYER), layout.count_values(key.name)
    terms = {reduction: reduction.operand if reduction.where else None for reduction in reductions}  # None counts
    sums, arrays = {}, {}
    for term in dict.fromkeys(terms.values()):
        term_type = RuleEmitter(Player(builder, layout, player_count), round).get_type(term) if term else BOOL
        sums[term] = Sum(builder, term_type, is_mean=False, degree_limit=layout.degree_limit)
        zero = sums[term].create_accumulator()
        dtype = np.dtype(np.float64 if zero.type.is_float else np.int32 if term_type is BOOL else np.int64)
        name = f"bins_{'previous_' * key.is_previous}{key.name}.{term and term.name}.{getattr(term, 'equals', None)}"
        arrays[term] = Array(name, dtype, zero.type, FULL_BOUNDS[zero.type], plane_count=bin_count)
        with builder.loop_over("j", 0, player_count * bin_count, layout.lane_count) as offset:
            builder.store(arrays[term], offset, zero)
    with builder.loop_over_players(0, get_entity_count(builder, Owner.MEMBER), 1, owner=Owner.MEMBER) as index:
        emitter = RuleEmitter(member := Member(builder, layout, index), round)
        offset = member.load(MEMBER_PLAYERS) + emitter.read_from(member, key) * player_count
        for term, array in arrays.items():
            summand = emitter.read_from(member, term) if term else builder.constant(True)
            total = sums[term].add(builder.load(array, offset), summand)
            builder.store(array, offset, total)
            arrays[term] = replace(array, bounds=sums[term].compute_result(total, player_count).bounds)
    return {reduction: arrays[term] for reduction, term in terms.items()}


def read_bin(player: Player, reduction: Reduction, array: Array) -> Value:
    condition = _get_condition(reduction)
    assert condition and isinstance(condition.equals, int)
    return player.builder.load(array, player.index + get_entity_count(player.builder, Owner.PLAYER) * condition.equals)


def _get_condition(reduction: Reduction) -> Variable | None:
    """Return the choice comparison that filters the memberships of `reduction`, or None if it is not binnable."""
    condition = reduction.where or reduction.operand
    if reduction.relation is not Relation.MEMBERSHIPS or reduction.operation != "sum":
        return None
    return condition if isinstance(condition, Variable) and isinstance(condition.equals, int) else None
