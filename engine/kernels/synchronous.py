"""The kernels of a synchronous round: a loop over the players for each stage, and a gather between two stages.

The last loop of one round and the first of the next are joined where they can be, so that a table's row is still in
registers when the next action is chosen. Only the last round of a call stores every variable.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from typing import NamedTuple, cast

import numpy as np
from numpy.typing import NDArray

from ...rules.markers import Move, Owner
from ..frontend.features import Feature
from ..frontend.operands import Reduction, Relation, Variable, find_variables
from ..ir.liveness import find_arrays, find_callees, find_loaded_arrays, remove_dead_code, remove_stores
from ..ir.nodes import Array, Function, Value
from .binned_sums import read_bin
from .decision_tables import get_decision_array
from .emitter import RuleEmitter, get_complement
from .entities import follow_relation, locate_entity
from .faults import FaultSites
from .flag_words import FlagWord, assign_words, get_counted_flag
from .kernel_builder import KernelBuilder
from .layout import INDEX_BOUNDS, MAX_LANES, ROUND_BOUNDS, Layout, get_entity_count
from .movement import move_all
from .players import Player
from .population_values import get_population_value
from .reduction_kernels import ReductionKernelBuilder
from .reductions import compute_mean
from .rewiring import rewire_all
from .row_caches import CachedRowAccess, OneRowAccess, PlanarAccess, TwoRowAccess
from .tables import TableAccess, get_table_array


class Step(NamedTuple):
    kernel: int
    """The kernel's index in `RoundKernels.kernels`."""
    round: int = 0
    """The round offset, relative to the first round of the step list."""
    waits: bool = False
    """Whether the adjacent lattice rows must have completed the preceding step."""
    counts: bool = False
    """Whether the step counts the cooperators, which is required only in the final rounds."""


type Steps = NDArray[np.int64]
"""An array with one `Step` in each row."""


class RoundSteps(NamedTuple):
    """The step lists for rounds f to l: `head` at f, `cycle` at each round from f up to l, and `tail` at l.

    They store every variable of round l only if f equals l. `preparation` precedes them and `closing` follows them.
    """

    preparation: list[Step]
    head: list[Step]
    cycle: list[Step]
    tail: list[Step]
    closing: list[Step]


class _LoopEmitter(RuleEmitter):
    def __init__(self, kernels: RoundKernels, player: Player, round: Value, first_loop: int) -> None:
        super().__init__(player, round)
        self._kernels = kernels
        self.tables = kernels.table_access(player)
        self.overwritten = {name for names in kernels.loops[:first_loop] for name in names}
        self._new_values: dict[str, Value] = {}

    def play_loop(self, loop: int) -> None:
        builder, schedule = self.builder, self.game.schedule
        for name in self._kernels.loops[loop]:
            builder.stage = schedule.stage_of[name]
            value = self.evaluate_rule(self.game.rules[name])
            self.write_variable(name, value)
            self._new_values[name] = value
        if loop == self._kernels.update_loops.get(self.player.owner):
            builder.stage = schedule.update_stages[self.player.owner]
            self.update_tables()
        for word in dict.fromkeys(self._kernels.words.values()):
            if word.flags[0].name in self._new_values:
                word.pack_flags(self.player, partial(self.read_from, self.player))

    def load_current(self, player: Player, name: str) -> Value:
        """Load variable `name`, from its flag word if it has one, which makes the variable's array redundant."""
        if name in self._new_values:
            return self._new_values[name]
        is_binary_action = name == "action" and len(self.game.actions) == 2
        flag = Variable(name, equals=0 if is_binary_action else None)
        if flag not in self._kernels.words:
            return super().load_current(player, name)
        is_set = self._kernels.words[flag].unpack_flag(player, flag)
        return self.builder.select(is_set, 0, 1) if is_binary_action else is_set

    def read_reduction(self, reduction: Reduction) -> Value:
        if _is_direct(reduction):
            return super().read_reduction(reduction)
        if total := _get_total_of_mean(self.layout, reduction):
            count = follow_relation(self.player, reduction.relation).get_degree()
            return compute_mean(self.builder, self.read_reduction(total), count)
        flag = get_counted_flag(self.layout, reduction)
        if flag not in self._kernels.words:
            array = self._kernels.gathered_arrays[reduction]
            return read_bin(self.player, reduction, array) if array.plane_count > 1 else self.player.load(array)
        word = self._kernels.words[flag]
        count = word.unpack_count(self.player, self.player.load(word.get_sums(reduction.is_previous)), flag)
        return count if reduction.operation == "sum" else compute_mean(self.builder, count, self.player.get_degree())


def _is_direct(reduction: Reduction) -> bool:
    """Return whether `reduction` reads the opposite link end's value from an earlier stage, which needs no gather."""
    return reduction.relation is Relation.OTHER_END and not reduction.is_previous


def _get_total_of_mean(layout: Layout, reduction: Reduction) -> Reduction | None:
    """Return the sum that replaces the mean `reduction` on a network, so the vector loop divides; else None."""
    is_double = layout.precision == "double" and layout.game.get_value_type(reduction.operand) is float
    is_deferred = reduction.operation == "mean" and is_double and layout.has_fixed_network
    return replace(reduction, operation="sum") if is_deferred and layout.optimisations.batch_sums else None


def change_space(builder: KernelBuilder, layout: Layout, round: Value) -> None:
    """Emit the commit of the moves or rewirings proposed in `round`."""
    if effect := layout.game.effect:
        builder.stage = layout.game.schedule.last_stage + 1
        (move_all if effect.effect is Move else rewire_all)(builder, layout, round, effect.name)


def _choose_table_access(layout: Layout) -> type[TableAccess]:
    if layout.game.updates and layout.is_for_device:
        return OneRowAccess
    if layout.game.updates and layout.lane_count > 1:
        return PlanarAccess if layout.planar_state_count else TwoRowAccess
    return TableAccess


class RoundKernels:
    """The kernels of a round. Each takes (start, stop, round) and processes the players in [start, stop)."""

    def __init__(self, layout: Layout, fault_sites: FaultSites) -> None:
        self.layout, self._fault_sites, self._schedule = layout, fault_sites, layout.game.schedule
        self.kernels: list[Function] = []
        self._indices: dict[str, int] = {}
        self.table_access = _choose_table_access(layout)
        self.loops = [list(stage) for stage in self._schedule.stages]
        self._fetches_before = self._split_after_state() if self.table_access is TwoRowAccess else None
        self._loop_owners = list(self._schedule.stage_owners)
        if self._fetches_before:
            self._loop_owners.insert(self._fetches_before, Owner.PLAYER)
        self.update_loops = {
            owner: stage + (self._fetches_before is not None and stage + 1 >= self._fetches_before)
            for owner, stage in self._schedule.update_stages.items()
        }
        """The index of the loop that ends with the table updates, for each owner type."""
        self._loop_of = {name: loop for loop, names in enumerate(self.loops) for name in names}
        reductions = self._list_reductions()
        self.words = assign_words(layout, reductions, self._loop_of)
        self.gathered_arrays: dict[Reduction, Array] = {}
        self._gathers = {loop: self._build_gather(loop, reductions) for loop in set(map(self._find_reader, reductions))}
        self._recording_kernels: set[Function] = set()
        self._plan_steps()
        self._remove_dead_stores()

    def get_parts(self, rounds: range) -> list[tuple[Steps, int, int]]:
        """Return the step lists that execute `rounds`, as tuples (steps, first round, repeat count)."""
        if len(rounds) == 1:
            return [(self._only_round, rounds[0], 1)]
        repeat_count = len(rounds) - 1 - self._is_joined
        return [(self._opening, rounds[0], 1), (self._cycle, rounds[0], repeat_count), (self._ending, rounds[-1], 1)]

    # The order of the steps.

    def _plan_steps(self) -> None:
        last_loop = len(self.loops) - 1
        preparation = self._build_preparation()
        closing = [self._build_flush()] if self.table_access in (OneRowAccess, TwoRowAccess) else []
        last_round = self._plan_loops(range(last_loop + 1), records=True)
        ending = [*last_round, *closing]
        are_adjacent = 0 not in self._gathers and not self.layout.game.effect
        are_alike = last_loop > 0 and self._loop_owners[0] is self._loop_owners[-1] is Owner.PLAYER
        self._is_joined = self.layout.optimisations.join_rounds and are_adjacent and are_alike
        head = self._plan_loops([0], records=True) if self._is_joined else []
        tail = last_round[len(head) :]
        only_round, opening = [*preparation, *ending], [*preparation, *head]
        if self._is_joined:  # the cycle begins after a round's first loop
            ending = [*(step._replace(round=-1) for step in tail), *ending]
            cycle = [*self._plan_loops(range(1, last_loop), records=False), *self._plan_loop([last_loop, 0], False)]
        else:
            cycle = self._plan_loops(range(last_loop + 1), records=not self.layout.optimisations.join_rounds)
        self.steps = RoundSteps(preparation, head, cycle, tail, closing)
        step_lists = [
            np.array(steps, np.int64).reshape(-1, len(Step._fields)) for steps in (only_round, opening, cycle, ending)
        ]
        self._only_round, self._opening, self._cycle, self._ending = step_lists

    def _plan_loops(self, loops: Sequence[int], records: bool) -> list[Step]:
        return [step for loop in loops for step in self._plan_loop([loop], records)]

    def _plan_loop(self, joined_loops: list[int], records: bool) -> list[Step]:
        """Return the steps of `joined_loops`. A gather waits for its inputs, and the next step waits for the gather."""
        first_loop = joined_loops[0]
        steps = [self._build_fetch()] if first_loop == self._fetches_before else []
        steps.append(self._build_loop(joined_loops, records))
        if self._loop_of.get("action") in joined_loops:
            steps.append(self._build_count()._replace(round=joined_loops.index(self._loop_of["action"]), counts=True))
        if first_loop in self._gathers:
            steps[:1] = self._gathers[first_loop]._replace(waits=True), steps[0]._replace(waits=True)
        if first_loop == len(self.loops) - 1 and Feature.MOVEMENT in self.layout.game.features:
            steps.append(self._build_effect(round_offset=0))
        if first_loop == 0 and Feature.REWIRING in self.layout.game.features:
            # Until the next round begins, measures must read the links that were played, not their replacements.
            steps.insert(0, self._build_effect(round_offset=-1))
        return steps

    def _split_after_state(self) -> int:
        """Split the loop after `state`, where uncached rows are fetched, and return the second loop's index."""
        stage = self._schedule.stage_of.get("state", self._schedule.update_stages[Owner.PLAYER])
        names, early_names = self.loops[stage], self._schedule.get_ancestors("state")
        early_loop = [name for name in names if name in early_names]
        self.loops[stage : stage + 1] = early_loop, [name for name in names if name not in early_names]
        return stage + 1

    def _list_reductions(self) -> list[Reduction]:
        game = self.layout.game
        operands = [operand for rule in game.round_rules for operand in rule.operands.values()]
        reductions = [operand for operand in operands if isinstance(operand, Reduction)]
        return list(
            dict.fromkeys(
                self._get_stored_reduction(reduction) for reduction in reductions if not _is_direct(reduction)
            )
        )

    def _get_stored_reduction(self, reduction: Reduction) -> Reduction:
        """Return the stored reduction from which a loop derives `reduction`."""
        layout = self.layout
        stored = get_population_value(layout, reduction) or get_complement(layout.game, reduction) or reduction
        return _get_total_of_mean(layout, stored) or stored

    def _find_reader(self, reduction: Reduction) -> int:
        """Return the first loop that can use `reduction`: the loop of the stage after the variables that it reads."""
        stages = [
            self._schedule.stage_of.get(variable.name, -1)
            for variable in find_variables(reduction)
            if not variable.is_previous
        ]
        stage = 1 + max(stages, default=-1)
        if reduction.relation is Relation.MEMBERSHIPS and not reduction.is_previous:
            stage = self._find_first_reading_stage(reduction)  # so that more sums share a pass
        return stage + (self._fetches_before is not None and stage >= self._fetches_before)

    def _find_first_reading_stage(self, reduction: Reduction) -> int:
        schedule = self._schedule
        return min(
            schedule.update_stages[rule.owner] if rule in schedule.updates else schedule.stage_of[rule.name]
            for rule in self.layout.game.round_rules
            for operand in rule.operands.values()
            if isinstance(operand, Reduction) and self._get_stored_reduction(operand) == reduction
        )

    # The kernels.

    @contextmanager
    def _define_kernel(self, name: str) -> Iterator[tuple[KernelBuilder, Value, Value, Value]]:
        builder = KernelBuilder(self.layout.optimisations, self._fault_sites)
        builder.fixed_settings = dict(self.layout.fixed_settings)
        start, stop = builder.parameter("start", INDEX_BOUNDS), builder.parameter("stop", INDEX_BOUNDS)
        round = builder.parameter("round", ROUND_BOUNDS._replace(low=1))
        yield builder, start, stop, round
        self._indices[name] = len(self.kernels)
        self.kernels.append(builder.build_function(name, [start, stop, round], builder.scope.block.outputs))

    def _build_loop(self, joined_loops: list[int], records: bool) -> Step:
        name = f"{'record' if records else 'play'}_loop_{'_and_'.join(map(str, joined_loops))}"
        if name in self._indices:
            return Step(self._indices[name])
        layout, owner = self.layout, self._loop_owners[joined_loops[0]]
        with self._define_kernel(name) as (builder, start, stop, round):
            bounds = (start, stop) if owner is Owner.PLAYER else (builder.constant(0), get_entity_count(builder, owner))
            lane_count = 1 if owner is Owner.MODEL else layout.lane_count
            with builder.loop_over_players(*bounds, lane_count, owner=owner) as index:
                entity = (
                    Player(builder, layout, index)
                    if owner is Owner.PLAYER
                    else locate_entity(builder, layout, owner, index)
                )
                for round_offset, loop in enumerate(joined_loops):
                    builder.is_next_round = bool(round_offset)
                    _LoopEmitter(self, entity, round + round_offset, loop).play_loop(loop)
                builder.report_fault(round, index)
        if records:
            self._recording_kernels.add(self.kernels[-1])
        return Step(self._indices[name])

    def _build_gather(self, loop: int, all_reductions: list[Reduction]) -> Step:
        with self._define_kernel(name := f"gather_for_loop_{loop}") as (builder, start, stop, round):
            reduction_builder = ReductionKernelBuilder(builder, self.layout, start, stop, round)
            summed_words: dict[tuple[FlagWord, bool], None] = {}
            other_reductions = []
            for reduction in (candidate for candidate in all_reductions if self._find_reader(candidate) == loop):
                if reduction.relation is Relation.POPULATION:
                    reduction_builder.gather_population_value(reduction)
                elif (flag := get_counted_flag(self.layout, reduction)) in self.words:
                    summed_words[self.words[flag], reduction.is_previous] = None
                else:
                    other_reductions.append(reduction)
            reduction_builder.gather_reductions(other_reductions, self.gathered_arrays)
            for word, is_previous in summed_words:
                reduction_builder.gather_word(word, is_previous)
        return Step(self._indices[name])

    def _build_count(self) -> Step:
        if (name := "count_cooperators") not in self._indices:
            with self._define_kernel(name) as (builder, start, stop, round):

                def is_cooperator(index: Value) -> Value:
                    player = Player(builder, self.layout, index)
                    cooperates = Variable("action", equals=self.layout.game.cooperative)
                    return _LoopEmitter(self, player, round, 0).read_from(player, cooperates)

                lane_count = MAX_LANES if self.layout.lane_count > 1 else 1
                builder.scope.block.outputs = [builder.count_players(start, stop, lane_count, is_cooperator)]
        return Step(self._indices[name])

    def _build_effect(self, round_offset: int) -> Step:
        if (name := "change_space") not in self._indices:
            with self._define_kernel(name) as (builder, _, _, round):
                change_space(builder, self.layout, round + round_offset)
            self._recording_kernels.add(self.kernels[-1])  # rewiring reinitialises a link's variables
        return Step(self._indices[name])

    def _build_preparation(self) -> list[Step]:
        """Build the kernel that derives flag words and row caches from the user-editable variables and tables."""
        layout, table_access = self.layout, self.table_access
        with self._define_kernel(name := "prepare") as (builder, start, stop, round):
            with builder.loop_over_players(start, stop, layout.lane_count) as index:
                player = Player(builder, layout, index)
                for word in dict.fromkeys(self.words.values()):
                    word.pack_flags(player, partial(RuleEmitter(player, round).read_from, player))
            if table_access is not TableAccess:
                with builder.loop_over_players(
                    start, stop, layout.lane_count if layout.planar_state_count else 1
                ) as index:
                    player = Player(builder, layout, index)
                    cast(CachedRowAccess, table_access(player)).fill_cache(player.load(layout.get_current("state")))
        return [Step(self._indices[name])]

    def _build_flush(self) -> Step:
        name = "flush_rows"
        with self._define_kernel(name) as (builder, start, stop, _), builder.loop_over_players(start, stop, 1) as index:
            cast(CachedRowAccess, self.table_access(Player(builder, self.layout, index))).flush_cache()
        return Step(self._indices[name])

    def _build_fetch(self) -> Step:
        layout = self.layout
        if (name := "fetch_rows") in self._indices:
            return Step(self._indices[name])
        with self._define_kernel(name) as (builder, start, stop, _):
            block_count = (stop - start + (MAX_LANES - 1)) // MAX_LANES
            with builder.loop_over("block", 0, block_count if "state" in layout.game.rules else 0) as block:
                block_start = start + block * MAX_LANES
                if layout.state_limit > 256 and not layout.is_ragged and layout.optimisations.prefetch:
                    with builder.loop_over_players(block_start + MAX_LANES, block_start + 2 * MAX_LANES, 1) as index:
                        TwoRowAccess(Player(builder, layout, index)).prefetch_row()
                with builder.loop_over_players(block_start, block_start + MAX_LANES, MAX_LANES) as index:
                    TwoRowAccess(Player(builder, layout, index)).fetch_missing_row()
        return Step(self._indices[name])

    def _remove_dead_stores(self) -> None:
        """Remove stores that no round kernel loads, except to tables and, in recording kernels, to variables."""
        preparation = self.kernels[self._indices["prepare"]]
        variables = {self.layout.get_current(name) for name in self.layout.game.value_types}
        tables = {
            get_table_array(self.layout),
            *(get_decision_array(self.layout, decision) for decision in self.layout.game.decisions),
        }
        has_changed = True
        while has_changed:
            live_names = {
                array.name
                for array in find_loaded_arrays(
                    find_callees(kernel for kernel in self.kernels if kernel is not preparation)
                )
            }
            dead_arrays = {array for array in find_arrays(self.kernels) if array.name not in live_names} - tables
            has_changed = False
            for kernel in self.kernels:
                if remove_stores(
                    kernel.body, dead_arrays - variables if kernel in self._recording_kernels else dead_arrays
                ):
                    remove_dead_code(kernel)
                    has_changed = True
