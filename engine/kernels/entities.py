"""The kernel representation of groups, members and the model, and their relations to the players.

On a network, link l has the ends 2l and 2l + 1. A relation is a `Player` whose neighbours are its elements.
"""

from collections.abc import Callable

import numpy as np

from ...rules.markers import Owner
from ..frontend.operands import Relation
from ..ir.nodes import Array, Value
from ..ir.types import INT, Bounds
from .kernel_builder import KernelBuilder, Values
from .layout import INDEX_BOUNDS, Layout, SpaceType, define_array, get_entity_count
from .players import NEIGHBOUR_OFFSETS, FoldStep, Player, get_degree_array, locate_player

MEMBER_PLAYERS = define_array("member_players", np.int32, INT, INDEX_BOUNDS, Owner.MEMBER)
MEMBER_GROUPS = define_array("member_groups", np.int32, INT, INDEX_BOUNDS, Owner.MEMBER)
FIRST_MEMBERS = define_array("first_members", np.int32, INT, INDEX_BOUNDS, Owner.GROUP)
MEMBERSHIPS = define_array("memberships", np.int32, INT, INDEX_BOUNDS)
"""Each player's member indices, in ascending order. On a network, the array is parallel to `NEIGHBOURS`."""
MEMBERSHIP_OFFSETS = define_array("membership_offsets", np.int32, INT, INDEX_BOUNDS)


class Member(Player):
    owner = Owner.MEMBER


class Group(Player):
    owner = Owner.GROUP


class ModelEntity(Player):
    owner = Owner.MODEL


class _Elements(Player):
    stands_in_for_neighbours = False

    def __init__(self, source: Player, count: Value, locate_element: Callable[[Value], Player], limit: int = 0) -> None:
        super().__init__(source.builder, source.layout, source.index)
        self._count, self._locate_element, self._limit = count, locate_element, limit

    @property
    def degree_limit(self) -> int:
        return self._limit or self.layout.degree_limit

    def get_degree(self) -> Value:
        return self._count

    def find_neighbour(self, slot: Value) -> Player:
        return self._locate_element(slot)

    def fold_neighbours(self, values: Values, step: FoldStep) -> Values:
        builder = self.builder
        if self._count.is_constant:
            for slot in map(builder.constant, range(self._count.attribute)):
                values = step(values, slot, self._locate_element(slot))
            return values
        return builder.fold_range(
            builder.constant(0),
            self._count,
            values,
            lambda slot, totals: step(totals, slot, self._locate_element(slot)),
        )

    def read_neighbour(self, slot: Value, read: Callable[[Player], Value]) -> Value:
        """Apply `read` to the element in `slot`, or return 0 if the relation is empty."""
        builder, results = self.builder, list[Value]()

        def read_element() -> Values:
            results.append(read(self._locate_element(slot)))
            return results

        return builder.branch(self._count > 0, read_element, lambda: [builder.constant(0, results[0].type)], False)[0]


def locate_entity(builder: KernelBuilder, layout: Layout, owner: Owner, index: Value) -> Player:
    if owner is Owner.PLAYER:
        return locate_player(builder, layout, index)
    return {Owner.MEMBER: Member, Owner.GROUP: Group, Owner.MODEL: ModelEntity}[owner](builder, layout, index)


def find_owner(entity: Player, owner: Owner) -> Player:
    """Return the entity of type `owner` for `entity`: itself, the model, or a member's player or group."""
    builder, layout = entity.builder, entity.layout
    if entity.owner is owner:
        return entity
    if owner is Owner.MODEL:
        return ModelEntity(builder, layout, builder.constant(0))
    if owner is Owner.PLAYER:
        return locate_player(builder, layout, entity.load(MEMBER_PLAYERS))
    return Group(builder, layout, entity.index >> 1 if _has_pairs(layout) else entity.load(MEMBER_GROUPS))


def follow_relation(entity: Player, relation: Relation) -> Player:
    builder, layout = entity.builder, entity.layout
    match relation:
        case Relation.MEMBERSHIPS:
            offsets = NEIGHBOUR_OFFSETS if _has_pairs(layout) else MEMBERSHIP_OFFSETS
            return _Elements(
                entity,
                entity.load(get_membership_count_array(layout)),
                lambda slot: Member(builder, layout, builder.load(MEMBERSHIPS, entity.load(offsets) + slot)),
            )
        case Relation.MEMBERS if size := 2 if _has_pairs(layout) else layout.group_size:
            return _Elements(
                entity, builder.constant(size), lambda slot: Member(builder, layout, entity.index * size + slot)
            )
        case Relation.MEMBERS:
            count = entity.load(
                define_array("member_counts", np.int32, INT, Bounds(0, layout.degree_limit), Owner.GROUP)
            )
            return _Elements(entity, count, lambda slot: Member(builder, layout, entity.load(FIRST_MEMBERS) + slot))
        case Relation.OTHER_END:
            return _Elements(entity, builder.constant(1), lambda _: Member(builder, layout, entity.index ^ 1))
    return entity


def get_population_relation(entity: Player, owner: Owner) -> Player:
    """Return the relation whose elements are all entities of type `owner`."""
    builder, layout = entity.builder, entity.layout
    return _Elements(
        entity,
        get_entity_count(builder, owner),
        lambda index: locate_entity(builder, layout, owner, index),
        int(INDEX_BOUNDS.high),
    )


def get_membership_count_array(layout: Layout) -> Array:
    if _has_pairs(layout):
        return get_degree_array(layout)
    return define_array("membership_counts", np.int32, INT, Bounds(0, layout.degree_limit))


def _has_pairs(layout: Layout) -> bool:
    return layout.space_type is not SpaceType.HYPERGRAPH
