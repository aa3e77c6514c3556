"""The initial placement and the movement of players on a sparse lattice."""

import numpy as np

from ...rules.markers import Move
from ...rules.randomness import StreamId
from ..frontend.operands import Luck, Variable
from ..ir.nodes import Function, Value
from ..ir.types import INT, Bounds
from .draws import to_index
from .emitter import RuleEmitter
from .faults import FaultSites
from .kernel_builder import KernelBuilder
from .layout import INDEX_BOUNDS, Layout, define_array, get_setting
from .players import ADJACENT_CELLS, EMPTY, OCCUPANTS, POSITIONS, SparseLatticePlayer
from .priorities import NO_TARGET, draw_priority

TARGETS = define_array("targets", np.int32, INT, INDEX_BOUNDS._replace(low=NO_TARGET))
CLAIMS = define_array("claims", np.int64)
"""The highest priority among the proposals to move to each cell; 0 between rounds."""


def build_placement(layout: Layout) -> Function:
    """Build `place_players()`, which assigns cells by a partial shuffle, with `OCCUPANTS` as scratch space."""
    builder = KernelBuilder(layout.optimisations, FaultSites())
    cell_count = _count_cells(builder)
    with builder.loop_over("cell", 0, cell_count) as cell:
        builder.store(OCCUPANTS, cell, cell)
    with builder.loop_over_players(0, get_setting(builder, "player_count"), 1) as index:
        emitter = RuleEmitter(SparseLatticePlayer(builder, layout, index), builder.constant(0))
        drawn_index = index + to_index(builder, emitter.draw_bits(Luck(int(StreamId.PLACEMENT))), cell_count - index)
        builder.store(POSITIONS, index, builder.load(OCCUPANTS, drawn_index))
        builder.store(OCCUPANTS, drawn_index, builder.load(OCCUPANTS, index))
    return builder.build_function("place_players")


def build_cell_indexer(layout: Layout) -> Function:
    """Build `index_space()`, which derives `OCCUPANTS` from `POSITIONS`."""
    builder = KernelBuilder(layout.optimisations, FaultSites())
    with builder.loop_over("cell", 0, _count_cells(builder)) as cell:
        builder.store(OCCUPANTS, cell, EMPTY)
    with builder.loop_over_players(0, get_setting(builder, "player_count"), 1) as index:
        builder.store(OCCUPANTS, builder.load(POSITIONS, index), index)
    return builder.build_function("index_space")


def move_in_turn(emitter: RuleEmitter, name: str) -> None:
    builder, move = emitter.builder, emitter.read_from(emitter.player, Variable(name))
    with builder.guard(builder.emit("ne", move, int(Move.STAY))):
        target = _choose_cell(emitter, move)
        with builder.guard(target >= 0):
            _commit_move(builder, emitter.player.index, target)


def move_all(builder: KernelBuilder, layout: Layout, round: Value, name: str) -> None:
    """Emit the moves of `round`: each player proposes an empty cell, and the highest priority per cell is committed."""
    player_count = get_setting(builder, "player_count")
    with builder.loop_over_players(0, player_count, 1) as index:
        emitter = RuleEmitter(SparseLatticePlayer(builder, layout, index), round)
        move = emitter.read_from(emitter.player, Variable(name))
        builder.store(TARGETS, index, NO_TARGET)
        with builder.guard(builder.emit("ne", move, int(Move.STAY))):
            builder.store(TARGETS, index, target := _choose_cell(emitter, move))
            with builder.guard(target >= 0):
                builder.store(CLAIMS, target, builder.maximum(draw_priority(emitter), builder.load(CLAIMS, target)))
    with builder.loop_over_players(0, player_count, 1) as index, builder.guard(builder.load(TARGETS, index) >= 0):
        target, emitter = builder.load(TARGETS, index), RuleEmitter(SparseLatticePlayer(builder, layout, index), round)
        with builder.guard(builder.equal(builder.load(CLAIMS, target), draw_priority(emitter))):
            builder.store(CLAIMS, target, 0)
            _commit_move(builder, index, target)


def _count_cells(builder: KernelBuilder) -> Value:
    return get_setting(builder, "size") * get_setting(builder, "size")


def _choose_cell(emitter: RuleEmitter, move: Value) -> Value:
    """Return the destination cell for `move` if it is empty, otherwise `NO_TARGET`."""
    builder, degree = emitter.builder, emitter.layout.degree_limit
    player = SparseLatticePlayer(builder, emitter.layout, emitter.player.index)
    bits = emitter.draw_bits(Luck(int(StreamId.TARGET)))
    direction = builder.maximum(move - int(Move.NORTH), 0)
    slot = builder.select(move >= int(Move.NORTH), direction, to_index(builder, bits, builder.constant(degree)))
    slot = builder.assume(slot, Bounds(0, degree - 1))
    adjacent_cell = builder.load(ADJACENT_CELLS, player.load(POSITIONS) * degree + slot)

    def choose_empty_adjacent() -> list[Value]:
        cell, cells_to_skip = adjacent_cell, to_index(builder, bits, -player.get_degree() + degree)
        for other_cell in player.list_adjacent_cells():
            is_empty = builder.load(OCCUPANTS, other_cell) < 0
            cell = builder.select(is_empty & builder.equal(cells_to_skip, 0), other_cell, cell)
            cells_to_skip -= builder.convert(is_empty, INT)
        return [cell]

    (cell,) = builder.branch(
        builder.equal(move, int(Move.EMPTY_ADJACENT)), choose_empty_adjacent, lambda: [adjacent_cell]
    )
    cell = builder.select(builder.equal(move, int(Move.ANYWHERE)), to_index(builder, bits, _count_cells(builder)), cell)
    return builder.select(builder.load(OCCUPANTS, cell) < 0, cell, NO_TARGET)


def _commit_move(builder: KernelBuilder, index: Value, target: Value) -> None:
    builder.store(OCCUPANTS, builder.load(POSITIONS, index), EMPTY)
    builder.store(OCCUPANTS, target, index)
    builder.store(POSITIONS, index, target)
