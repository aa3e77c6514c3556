"""The kernels that run between two stages and store each player's neighbour reductions in arrays.

They also compute the reductions over the other relations and over the population.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

import numpy as np

from ...rules.markers import Owner
from ..frontend.operands import SUMS, Reduction, Relation, Variable
from ..ir.intervals import infer_bounds
from ..ir.nodes import Array, Value
from ..ir.types import BOOL, INT
from .binned_sums import group_binned_sums, sum_in_bins
from .emitter import RuleEmitter
from .entities import ModelEntity, follow_relation, locate_entity
from .flag_words import FlagWord
from .kernel_builder import KernelBuilder, Values
from .layout import INDEX_BOUNDS, MAX_LANES, Layout, SpaceType, define_array, get_entity_count, get_setting
from .players import GraphPlayer, Player, VectorLatticePlayer
from .population_values import store_population_value
from .reductions import Sum, Summand, sum_neighbours

BATCH_SIZE = 4
NO_NEIGHBOUR, NO_PLAYER = -1, -2
"""Two indices in an array's margin: the first element is always 0, the second receives the sums of padding lanes."""
MIN_JOINT_SUM_COUNT = 4
"""The number of sums over one relation from which a single joint pass replaces one batched pass per sum."""
_READERS = {Relation.MEMBERS: Owner.GROUP, Relation.OTHER_END: Owner.MEMBER}
"""The owner type that reduces over each relation, where that is not the player."""


class Batches(NamedTuple):
    """Players sorted by degree into batches, each batch's elements in slot-major order, and each batch's offset."""

    players: Array
    elements: Array
    offsets: Array


def get_batches(element_owner: Owner) -> Batches:
    """Return the batch arrays for sums over a player's neighbours, memberships or groups, by `element_owner`."""
    bounds = INDEX_BOUNDS._replace(low=NO_PLAYER)
    return Batches(
        *(define_array(f"batch_{field}.{element_owner}", np.int32, INT, bounds) for field in Batches._fields)
    )


class ReductionKernelBuilder:
    """A builder for the reduction loops of one kernel."""

    def __init__(self, builder: KernelBuilder, layout: Layout, start: Value, stop: Value, round: Value) -> None:
        self._builder, self._layout, self._start, self._stop, self._round = builder, layout, start, stop, round
        self._uses_batches = layout.has_fixed_network and layout.optimisations.batch_sums

    def gather_word(self, word: FlagWord, is_previous: bool) -> None:
        sums = word.get_sums(is_previous)
        if self._uses_batches:
            self._sum_in_batches(word.array, is_mean=False, define_result=lambda _: sums)
            return
        with self._loop_over_owners(Relation.NEIGHBOURS, MAX_LANES) as player:
            player.store(
                sums, sum_neighbours(player, Summand(lambda neighbour: neighbour.load(word.array), word.array.type))[0]
            )

    def gather_population_value(self, value: Reduction) -> None:
        model = ModelEntity(self._builder, self._layout, self._builder.constant(0))
        store_population_value(model, value, RuleEmitter(model, self._round).read_from)

    def gather_reductions(self, reductions: Sequence[Reduction], results: dict[Reduction, Array]) -> None:
        """Emit the loops for `reductions`, and add each reduction's output array to `results`."""

        def define_result(reduction: Reduction, value: Value) -> Array:
            name = f"{reduction.operation}_{reduction.operand.name}_{len(results)}"
            owner = _READERS.get(reduction.relation, Owner.PLAYER)
            if reduction not in results:
                results[reduction] = _define_result_array(self._layout, name, value, owner)
            return results[reduction]

        for key, binned_sums in group_binned_sums(self._layout, reductions).items():
            results |= sum_in_bins(self._builder, self._layout, self._round, key, binned_sums)
        reductions = [reduction for reduction in reductions if reduction not in results]
        for relation in dict.fromkeys(reduction.relation for reduction in reductions):
            sums = [
                reduction for reduction in reductions if reduction.relation is relation and reduction.operation in SUMS
            ]
            if len(sums) >= MIN_JOINT_SUM_COUNT and not self._layout.lattice_degree:
                with self._loop_over_owners(relation, self._layout.lane_count) as entity:
                    summands = map(RuleEmitter(entity, self._round).get_summand, sums)
                    totals = sum_neighbours(follow_relation(entity, relation), *summands)
                    for reduction, total in zip(sums, totals, strict=True):
                        entity.store(define_result(reduction, total), total)
        for reduction in [candidate for candidate in reductions if candidate not in results]:
            operand, define_array_for = (
                reduction.operand,
                lambda value, reduction_key=reduction: define_result(reduction_key, value),
            )
            is_plain_sum = reduction.operation in SUMS and isinstance(operand, Variable) and operand.equals is None
            if self._uses_batches and is_plain_sum and not reduction.where and reduction.relation not in _READERS:
                summands_array = self._layout.get_current(operand.name)
                self._sum_in_batches(summands_array, reduction.operation == "mean", define_array_for)
                continue
            with self._loop_over_owners(reduction.relation, self._layout.lane_count) as entity:
                value = RuleEmitter(entity, self._round).read_reduction(reduction)
                entity.store(define_result(reduction, value), value)

    @contextmanager
    def _loop_over_owners(self, relation: Relation, lane_count: int) -> Iterator[Player]:
        builder, layout = self._builder, self._layout
        if owner := _READERS.get(relation):
            lane_count = 1 if layout.space_type is SpaceType.HYPERGRAPH else layout.lane_count
            with builder.loop_over_players(0, get_entity_count(builder, owner), lane_count, owner=owner) as index:
                yield locate_entity(builder, layout, owner, index)
        elif layout.lattice_degree and layout.lane_count > 1:
            with (
                builder.enter_scope() as scope,
                builder.loop_over_players(self._start, self._stop, lane_count) as index,
            ):
                yield (player := VectorLatticePlayer(builder, layout, index))
            for array in player.wrapped_arrays:
                self._fill_margins(array)
            builder.scope.block.statements += scope.block.statements
        else:
            lane_count = layout.lane_count if layout.space_type is SpaceType.WELL_MIXED else 1
            with builder.loop_over_players(self._start, self._stop, lane_count) as index:
                if self._uses_batches:  # sorted by degree, so that the CPU predicts the loop exits
                    players = get_batches(Owner.PLAYER if relation is Relation.NEIGHBOURS else Owner.MEMBER).players
                    padding = -get_setting(builder, "player_count") % BATCH_SIZE
                    index = builder.assume(builder.load(players, index + padding), INDEX_BOUNDS)
                yield locate_entity(builder, layout, Owner.PLAYER, index)

    def _fill_margins(self, array: Array) -> None:
        """Copy the lattice's last row to the top margin of `array`, and its first row to the bottom margin."""
        builder, lane_count = self._builder, MAX_LANES // array.dtype.itemsize
        size, player_count = get_setting(builder, "size"), get_setting(builder, "player_count")
        padded_size = size + (lane_count - 1) & -lane_count
        with builder.guard(builder.equal(self._start, 0)), builder.loop_over("j", 0, size, lane_count) as index:
            builder.store(array, index - padded_size, builder.load(array, index + (player_count - padded_size)))
        with (
            builder.guard(builder.equal(self._stop, player_count)),
            builder.loop_over("j", 0, size, lane_count) as index,
        ):
            builder.store(array, index + player_count, builder.load(array, index))

    def _sum_in_batches(self, summands: Array, is_mean: bool, define_result: Callable[[Value], Array]) -> None:
        """Sum `summands` for `BATCH_SIZE` players at once, to avoid mispredicted loop exits and serial additions."""
        builder, layout = self._builder, self._layout
        reduction, batches = (
            Sum(builder, summands.type, is_mean, layout.degree_limit),
            get_batches(Owner(summands.extent)),
        )
        relation = Relation.NEIGHBOURS if summands.extent == Owner.PLAYER else Relation.MEMBERSHIPS

        def add_slot(slot: Value, totals: Values) -> Values:
            elements = [builder.load(batches.elements, slot * BATCH_SIZE + lane) for lane in range(BATCH_SIZE)]
            return [
                reduction.add(total, builder.load(summands, index))
                for total, index in zip(totals, elements, strict=True)
            ]

        batch_count = (get_setting(builder, "player_count") + (BATCH_SIZE - 1)) // BATCH_SIZE
        with builder.loop_over("batch", 0, batch_count) as batch:
            first_slot, end_slot = builder.load(batches.offsets, batch), builder.load(batches.offsets, batch + 1)
            totals = builder.fold_range(first_slot, end_slot, [reduction.create_accumulator()] * BATCH_SIZE, add_slot)
            for lane, total in enumerate(totals):
                player = GraphPlayer(builder, layout, builder.load(batches.players, batch * BATCH_SIZE + lane))
                value = reduction.compute_result(total, follow_relation(player, relation).get_degree())
                player.store(define_result(value), value)


def _define_result_array(layout: Layout, name: str, value: Value, owner: Owner) -> Array:
    if value.type is BOOL:
        return define_array(name, np.uint8, BOOL, owner=owner)
    if value.type.is_float:
        bounds = infer_bounds("convert", layout.float_type, [value])
        return define_array(name, layout.float_type.value, layout.float_type, bounds, owner)
    dtype = next(
        candidate
        for candidate in (np.int8, np.int32, np.int64)
        if value.bounds.is_within(np.iinfo(candidate).min, np.iinfo(candidate).max)
    )
    return define_array(name, dtype, INT, value.bounds, owner)
