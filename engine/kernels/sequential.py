"""The kernels of random turns, in which one player at a time evaluates all its rules."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from ...rules.markers import Owner
from ...rules.randomness import StreamId
from ..frontend.operands import Luck, Variable
from ..ir.liveness import find_arrays, find_loaded_arrays, remove_dead_code, remove_stores
from ..ir.nodes import Array, Function, Value
from ..ir.types import INT, Bounds
from ..lattice import STEPS
from .draws import derive_key, draw_bits, to_index
from .emitter import RuleEmitter
from .entities import ModelEntity, locate_entity
from .faults import FAULT, ROUND, FaultSites
from .kernel_builder import KernelBuilder
from .layout import INDEX_BOUNDS, MAX_LANES, ROUND_BOUNDS, Layout, SpaceType, get_entity_count, get_setting
from .players import ADJACENT_CELLS, OCCUPANTS, POSITIONS, LatticePlayer, Player, locate_player
from .population_values import list_population_values, store_population_value
from .reductions import Reader
from .tables import get_entry_offset, get_table_array
from .turn_emitters import TurnEmitter, copy_to_previous, list_turn_totals
from .wavefront import COUNTS

BLOCK_SIZE = 512
"""The number of turns drawn in one vector loop. Drawing in advance also reduces the branch misprediction penalty."""
PREFETCH_DISTANCE = 8


def draw_turn_player(builder: KernelBuilder, layout: Layout, round: Value, turn: Value) -> Player:
    bits = draw_bits(builder, derive_key(builder, round, builder.constant(int(StreamId.TURN))), turn)
    index = to_index(builder, bits, get_setting(builder, "player_count"))
    # The same bits select the row, which avoids a division.
    return locate_player(builder, layout, index, row=to_index(builder, bits, get_setting(builder, "size")))


class _BlockTurnEmitter(TurnEmitter):
    def __init__(
        self, builder: KernelBuilder, layout: Layout, round: Value, turn: Value, block: _TurnBlock | None = None
    ) -> None:
        self._block = block
        if block:
            player = block.load_player("player", block.emitter.player)
            if isinstance(player, LatticePlayer):
                for slot, shift in enumerate(STEPS[: layout.lattice_degree]):
                    neighbour = block.emitter.player.find_neighbour(block.emitter.builder.constant(slot))
                    player.known_indices[shift] = block.transfer_value(f"neighbour_{slot}", neighbour.index)
        else:
            player = draw_turn_player(builder, layout, round, turn)
        super().__init__(player, round, turn, rng_counter=turn)

    def draw_bits(self, luck: Luck) -> Value:
        if not self._block:
            return super().draw_bits(luck)
        name = f"bits_{luck.stream_id}{'_companion' * luck.is_companion}"
        return self._block.transfer_value(name, self._block.emitter.draw_bits(luck))

    def read_partner(self, read: Reader) -> Value:
        if not self._block or self.game.effect or self.layout.space_type is SpaceType.SPARSE_LATTICE:
            return super().read_partner(read)
        draw_emitter = self._block.emitter
        return read(
            self._block.load_player("partner", draw_emitter.player.find_neighbour(draw_emitter.draw_partner_slot()))
        )


class _TurnBlock:
    """The variable-independent values of a block of turns, precomputed in a vector loop and passed in arrays."""

    def __init__(self, emitter: RuleEmitter, slot: Value, turn_builder: KernelBuilder, turn_slot: Value) -> None:
        self.emitter, self._slot, self._turn_builder, self._turn_slot = emitter, slot, turn_builder, turn_slot
        self._stored_names: set[str] = set()

    def transfer_value(self, name: str, value: Value, lookahead: int = 0) -> Value:
        dtype = np.dtype(np.int32 if value.type is INT else np.uint32)
        array = Array(f"turn_{name}", dtype, value.type, value.bounds, local_length=BLOCK_SIZE + MAX_LANES)
        if name not in self._stored_names:
            self.emitter.builder.store(array, self._slot, value)
            self._stored_names.add(name)
        return self._turn_builder.load(array, self._turn_slot + lookahead)

    def load_player(self, name: str, player: Player, lookahead: int = 0) -> Player:
        coordinates = [
            self.transfer_value(f"{name}_{axis}", coordinate, lookahead)
            for axis, coordinate in enumerate(player.get_coordinates())
        ]
        return player.create_at_coordinates(self._turn_builder, coordinates)


def _build_block_kernel(layout: Layout, fault_sites: FaultSites) -> Function:
    """Build `play_turns(first_turn, turn_count, round)`, emitting its draw loop and its turn loop together."""
    draw_builder, builder = (KernelBuilder(layout.optimisations, fault_sites) for _ in range(2))
    parameter_bounds = {"first_turn": INDEX_BOUNDS, "turn_count": Bounds(0, BLOCK_SIZE), "round": ROUND_BOUNDS}
    parameters = [draw_builder.parameter(name, bounds) for name, bounds in parameter_bounds.items()]

    @contextmanager
    def loop_over_turns(
        loop_builder: KernelBuilder, lane_count: int, lookahead: int = 0
    ) -> Iterator[tuple[Value, Value, Value]]:
        first_turn, turn_count, round = map(loop_builder.import_value, parameters)
        with loop_builder.loop_over_players(0, turn_count + lookahead, lane_count, "slot") as slot:
            yield slot, round, loop_builder.assume(slot + first_turn, INDEX_BOUNDS)

    with (
        loop_over_turns(draw_builder, layout.lane_count, PREFETCH_DISTANCE) as (draw_slot, draw_round, draw_turn),
        loop_over_turns(builder, 1) as (slot, round, turn),
    ):
        block = None
        if layout.optimisations.precompute_turns:
            block = _TurnBlock(_BlockTurnEmitter(draw_builder, layout, draw_round, draw_turn), draw_slot, builder, slot)
            if layout.game.updates and layout.optimisations.prefetch:  # a large population does not fit the cache
                later_player = block.load_player("player", block.emitter.player, PREFETCH_DISTANCE)
                builder.prefetch(get_table_array(layout), get_entry_offset(later_player, 0, 0))
                for name, value_type in layout.game.value_types.items():
                    is_stored = name not in layout.game.schedule.recomputed
                    if value_type is float and is_stored and layout.game.specs[name].owner is Owner.PLAYER:
                        builder.prefetch(layout.get_current(name), later_player.index)
            if layout.space_type is SpaceType.SPARSE_LATTICE and layout.optimisations.prefetch:
                _prefetch_cells(builder, layout, block)
        _BlockTurnEmitter(builder, layout, round, turn, block).play_turn()
    draw_builder.scope.block.statements += builder.scope.block.statements
    return draw_builder.build_function("play_turns", parameters)


def _prefetch_cells(builder: KernelBuilder, layout: Layout, block: _TurnBlock) -> None:
    """Prefetch a later player's position, and the cells around the position of one whose turn is nearer."""
    later_index, nearer_index = (
        block.load_player("player", block.emitter.player, distance).index
        for distance in (PREFETCH_DISTANCE, PREFETCH_DISTANCE // 2)
    )
    builder.prefetch(POSITIONS, later_index)
    cell, size = builder.load(POSITIONS, nearer_index), get_setting(builder, "size")
    builder.prefetch(ADJACENT_CELLS, cell * layout.degree_limit)
    for offset in cell, builder.maximum(cell - size, 0), cell + size:  # a prefetch past the end is harmless
        builder.prefetch(OCCUPANTS, offset)


def _store_turn_totals(emitter: TurnEmitter) -> None:
    for value in list_turn_totals(emitter.layout):
        store_population_value(emitter.player, value, emitter.read_from)


def _play_model_stages(emitter: TurnEmitter) -> None:
    """Emit the update of the model's variables and tables, which runs once per round, after the turns."""
    layout, game = emitter.layout, emitter.game
    model_rules = [rule for rule in game.round_rules if rule.owner is Owner.MODEL]
    if model_rules:
        _store_turn_totals(emitter)
    for rule in model_rules:
        for value in list_population_values(layout, [rule]) if not rule.element else ():
            store_population_value(
                emitter.player, value, emitter.read_from, value.operand.name not in game.schedule.recomputed
            )
        if rule.variable_name:
            emitter.write_variable(rule.name, emitter.evaluate_rule(rule))
    emitter.update_tables()
    emitter.builder.report_fault(emitter.round, get_setting(emitter.builder, "player_count"))


def build_turn_runner(layout: Layout, fault_sites: FaultSites) -> Function:
    """Build `run_turns(first_round, round_count, counted_from)`, which runs `player_count` turns in each round."""
    kernel, builder = _build_block_kernel(layout, fault_sites), KernelBuilder(layout.optimisations, fault_sites)
    parameters = [builder.parameter(name, ROUND_BOUNDS) for name in ("first_round", "round_count", "counted_from")]
    first_round, round_count, counted_from = parameters
    player_count = get_setting(builder, "player_count")
    game, model = layout.game, ModelEntity(builder, layout, builder.constant(0))
    for owner in Owner.GROUP, Owner.MEMBER:
        names = [name for name in game.rules if game.specs[name].owner is owner]
        with builder.loop_over_players(0, get_entity_count(builder, owner), 1) as index:
            copy_to_previous(names, RuleEmitter(locate_entity(builder, layout, owner, index), first_round))
    with builder.loop_over("round", first_round, first_round + round_count) as round:
        _store_turn_totals(TurnEmitter(model, round, builder.constant(-1)))
        with (
            builder.loop_over("block", 0, (player_count + (BLOCK_SIZE - 1)) // BLOCK_SIZE) as block,
            builder.guard(builder.load(FAULT, ROUND) > round),
        ):
            first_turn = block * BLOCK_SIZE
            builder.call(kernel, [first_turn, builder.minimum(player_count - first_turn, BLOCK_SIZE), round])
        with builder.guard(builder.load(FAULT, ROUND) > round):
            _play_model_stages(TurnEmitter(model, round, builder.constant(-1)))
        if game.actions:
            with builder.guard(round >= counted_from):
                read_from, cooperates = RuleEmitter(model, round).read_from, Variable("action", equals=game.cooperative)
                lane_count = MAX_LANES if layout.lane_count > 1 else 1
                count = builder.count_players(
                    0, player_count, lane_count, lambda index: read_from(Player(builder, layout, index), cooperates)
                )
                builder.store(COUNTS, round - counted_from, count)
    runner = builder.build_function("run_turns", parameters)
    dead_arrays = {
        *map(layout.get_previous, game.value_types),
        *(array for array in find_arrays([kernel]) if array.local_length),
    }
    dead_arrays -= find_loaded_arrays([kernel, runner])
    for function in kernel, runner:
        remove_stores(function.body, dead_arrays)
        remove_dead_code(function)
    return runner
