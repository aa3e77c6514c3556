"""The adjacency lists of a network whose links change, as functions that are lowered to the IR.

`MEMBER_PLAYERS` alone defines the network. Each player's list is sorted by end and has spare capacity. A full list
moves to the end of the pool, and a full pool is repacked, so a rewiring takes amortised time linear in the degrees.
"""

from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from ...rules.markers import Owner
from ..frontend.lowering.context import Intrinsic
from ..frontend.lowering.functions import lower_engine_function
from ..ir.nodes import Function
from ..ir.types import INT
from .entities import MEMBER_PLAYERS, MEMBERSHIPS
from .layout import INDEX_BOUNDS, Layout, define_array, get_entity_count
from .players import NEIGHBOUR_OFFSETS, NEIGHBOURS, get_degree_array
from .priorities import NO_TARGET

CAPACITIES = define_array("capacities", np.int32, INT, INDEX_BOUNDS)
POOL_END = define_array("pool_end", np.int64, INT, INDEX_BOUNDS, Owner.MODEL)
PROPOSALS = define_array("proposals", np.int32, INT, INDEX_BOUNDS._replace(low=NO_TARGET), Owner.MEMBER)
PRIORITIES = define_array("priorities", np.int64, owner=Owner.MEMBER)
"""Each link end's proposed partner in a synchronous round, and the priority of that proposal."""

_count_players = Intrinsic(lambda context: get_entity_count(context.builder, Owner.PLAYER))
_count_ends = Intrinsic(lambda context: get_entity_count(context.builder, Owner.MEMBER))


def get_pool_length(player_count: int, end_count: int) -> int:
    """Return the pool's element count, which is twice the total capacity of the packed lists."""
    return 3 * end_count + 8 * player_count


class AdjacencyFunctions(NamedTuple):
    index_space: Function
    replace_partner: Function
    find_non_neighbour: Function
    count_second_neighbours: Function
    find_second_neighbour: Function
    wins_conflicts: Function


@lru_cache(maxsize=64)
def get_adjacency_functions(layout: Layout) -> AdjacencyFunctions:
    degrees = get_degree_array(layout)

    def index_space() -> None:
        for player in range(_count_players()):
            degrees[player] = 0
        for end in range(_count_ends()):
            degrees[MEMBER_PLAYERS[end]] += 1
        offset = 0
        for player in range(_count_players()):
            capacity = degrees[player] + degrees[player] // 2 + 4
            NEIGHBOUR_OFFSETS[player], CAPACITIES[player], degrees[player] = offset, capacity, 0
            offset += capacity
        POOL_END[0] = offset
        for end in range(_count_ends()):
            player = MEMBER_PLAYERS[end]
            position = NEIGHBOUR_OFFSETS[player] + degrees[player]
            MEMBERSHIPS[position], NEIGHBOURS[position] = end, MEMBER_PLAYERS[end ^ 1]
            degrees[player] += 1

    lowered_indexer = lower_engine_function(index_space, [])
    repack: Any = Intrinsic(lambda context: context.builder.call(lowered_indexer, []) or None)

    def copy_element(source: int, destination: int) -> None:
        MEMBERSHIPS[destination], NEIGHBOURS[destination] = MEMBERSHIPS[source], NEIGHBOURS[source]

    def find_position(end: int) -> int:
        position = NEIGHBOUR_OFFSETS[MEMBER_PLAYERS[end]]
        while MEMBERSHIPS[position] != end:
            position += 1
        return position

    def replace_partner(end: int, target: int) -> None:
        """Reconnect the link of `end`, so that its opposite end belongs to player `target`."""
        other_end, old_partner = end ^ 1, MEMBER_PLAYERS[end ^ 1]
        degrees[old_partner] -= 1
        for position in range(find_position(other_end), NEIGHBOUR_OFFSETS[old_partner] + degrees[old_partner]):
            copy_element(position + 1, position)
        MEMBER_PLAYERS[other_end], NEIGHBOURS[find_position(end)] = target, target
        degree = degrees[target]
        if degree == CAPACITIES[target]:
            if POOL_END[0] + 2 * degree > get_pool_length(_count_players(), _count_ends()):
                repack()
                return
            for slot in range(degree):
                copy_element(NEIGHBOUR_OFFSETS[target] + slot, POOL_END[0] + slot)
            NEIGHBOUR_OFFSETS[target], CAPACITIES[target] = POOL_END[0], 2 * degree
            POOL_END[0] += 2 * degree
        offset = NEIGHBOUR_OFFSETS[target]
        position = offset + degree
        while position > offset and MEMBERSHIPS[position - 1] > other_end:
            copy_element(position - 1, position)
            position -= 1
        MEMBERSHIPS[position], NEIGHBOURS[position], degrees[target] = other_end, MEMBER_PLAYERS[end], degree + 1

    def find_non_neighbour(player: int, rank: int) -> int:
        """Return the player with position `rank`, in index order, among those not equal or adjacent to `player`."""
        candidate, earlier_candidate, offset = rank, -1, NEIGHBOUR_OFFSETS[player]
        while candidate != earlier_candidate:  # it increases by at least 1 for each neighbour
            earlier_candidate, candidate = candidate, rank + (player <= candidate)
            for position in range(offset, offset + degrees[player]):
                candidate += NEIGHBOURS[position] <= earlier_candidate
        return candidate

    def is_non_neighbour(player: int, candidate: int) -> bool:
        is_linked, offset = False, NEIGHBOUR_OFFSETS[player]
        for position in range(offset, offset + degrees[player]):
            is_linked |= NEIGHBOURS[position] == candidate
        return candidate != player and not is_linked

    def count_second_neighbours(end: int) -> int:
        count, old_partner = 0, MEMBER_PLAYERS[end ^ 1]
        for slot in range(degrees[old_partner]):
            count += is_non_neighbour(MEMBER_PLAYERS[end], NEIGHBOURS[NEIGHBOUR_OFFSETS[old_partner] + slot])
        return count

    def find_second_neighbour(end: int, rank: int) -> int:
        """Return the partner's neighbour with position `rank` among those not linked to the player of `end`."""
        old_partner = MEMBER_PLAYERS[end ^ 1]
        for slot in range(degrees[old_partner]):
            candidate = NEIGHBOURS[NEIGHBOUR_OFFSETS[old_partner] + slot]
            if is_non_neighbour(MEMBER_PLAYERS[end], candidate):
                if rank == 0:
                    return candidate
                rank -= 1
        return NO_TARGET

    def wins_link(end: int) -> bool:
        return PROPOSALS[end] >= 0 and (PROPOSALS[end ^ 1] < 0 or PRIORITIES[end] > PRIORITIES[end ^ 1])

    def has_higher_priority_proposal(end: int, player: int, target: int) -> bool:
        is_outranked = False
        for slot in range(degrees[player]):
            competing_end = MEMBERSHIPS[NEIGHBOUR_OFFSETS[player] + slot]
            is_outranked |= (
                PROPOSALS[competing_end] == target
                and wins_link(competing_end)
                and PRIORITIES[competing_end] > PRIORITIES[end]
            )
        return is_outranked

    def wins_conflicts(end: int) -> bool:
        """Return whether the proposal of `end` has the highest priority for its link and for its pair of players."""
        player, target = MEMBER_PLAYERS[end], PROPOSALS[end]
        return (
            wins_link(end)
            and not has_higher_priority_proposal(end, player, target)
            and not has_higher_priority_proposal(end, target, player)
        )

    functions: list[Any] = [
        replace_partner,
        find_non_neighbour,
        count_second_neighbours,
        find_second_neighbour,
        wins_conflicts,
    ]
    lowered = [lower_engine_function(function, [INT] * function.__code__.co_argcount) for function in functions]
    return AdjacencyFunctions(lowered_indexer, *lowered)
