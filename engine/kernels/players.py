"""The kernel representation of a player: its index into the arrays, and the traversal of its neighbours."""

import copy
from collections.abc import Callable
from functools import cached_property, partial

import numpy as np

from ...rules.markers import Owner
from ..ir.nodes import Array, Value
from ..ir.types import INT, Bounds
from ..lattice import STEPS
from .kernel_builder import KernelBuilder, Values
from .layout import INDEX_BOUNDS, MAX_SIZE, Layout, SpaceType, define_array, get_setting

type FoldStep = Callable[[Values, Value, Player], Values]
"""A function from (accumulators, neighbour slot, neighbour) to the next accumulators."""

COORDINATE_MARGIN = 32
"""The padding of the coordinate tables. Each variable of a game extends a rule's read distance by at most one cell."""
ROW_OFFSETS = define_array("row_offsets", np.int32, INT, INDEX_BOUNDS)
WRAPPED_COLUMNS = define_array("wrapped_columns", np.int32, INT, Bounds(0, MAX_SIZE))
"""Lookup tables from a row or column coordinate, plus the margin, to its term of an index on the torus."""
NEIGHBOUR_OFFSETS = define_array("neighbour_offsets", np.int32, INT, INDEX_BOUNDS)
NEIGHBOURS = define_array("neighbours", np.int32, INT, INDEX_BOUNDS)
POSITIONS = define_array("positions", np.int32, INT, INDEX_BOUNDS)
EMPTY = -1
OCCUPANTS = define_array("occupants", np.int32, INT, INDEX_BOUNDS._replace(low=EMPTY))
ADJACENT_CELLS = define_array("adjacent_cells", np.int32, INT, INDEX_BOUNDS)
"""The arrays of a sparse lattice: each player's cell, each cell's player, and each cell's adjacent cells."""
MAX_UNROLLED_CELLS = 4
"""Recomputed variables nest their loops, so unrolling all 8 adjacent cells can take minutes to compile."""
INDICES = define_array("indices", np.int32, INT, INDEX_BOUNDS)
COLUMN_EDGES = define_array("column_edges", np.uint8, INT, Bounds(0, 2))
FIRST_COLUMN, LAST_COLUMN = 1, 2
"""The values in `COLUMN_EDGES`."""


class Player:
    """A player in a kernel, and the base class of the other entities and of relations: see entities.py."""

    owner = Owner.PLAYER
    stands_in_for_neighbours = True

    def __init__(self, builder: KernelBuilder, layout: Layout, index: Value) -> None:
        self.builder, self.layout, self.index = builder, layout, index

    def load(self, array: Array) -> Value:
        return self.builder.load(array, self.index)

    def store(self, array: Array, value: Value) -> None:
        self.builder.store(array, self.index, value)

    def get_degree(self) -> Value:
        if self.layout.lattice_degree:
            return self.builder.constant(self.layout.lattice_degree)
        if self.layout.space_type in (SpaceType.WELL_MIXED, SpaceType.SPARSE_LATTICE):
            return locate_player(self.builder, self.layout, self.index).get_degree()
        return self.load(get_degree_array(self.layout))

    @property
    def degree_limit(self) -> int:
        return self.layout.degree_limit

    def get_index(self) -> Value:
        return self.index

    def list_neighbours(self) -> list[Player]:
        """Return the neighbours in slot order. Only lattice players implement this."""
        raise NotImplementedError

    def fold_neighbours(self, values: Values, step: FoldStep) -> Values:
        for slot, neighbour in enumerate(self.list_neighbours()):
            values = step(values, self.builder.constant(slot), neighbour)
        return values

    def read_neighbour(self, slot: Value, read: Callable[[Player], Value]) -> Value:
        """Apply `read` to the neighbour in `slot`, or to the player itself if it has no neighbours."""
        return read(self.find_neighbour(slot))

    def find_neighbour(self, slot: Value) -> Player:
        raise NotImplementedError

    def get_coordinates(self) -> Values:
        """Return the values from which `create_at_coordinates` reconstructs this player."""
        return [self.index]

    def create_at_coordinates(self, builder: KernelBuilder, coordinates: Values) -> Player:
        return type(self)(builder, self.layout, *coordinates)


class GraphPlayer(Player):
    def fold_neighbours(self, values: Values, step: FoldStep) -> Values:
        offset = self.load(NEIGHBOUR_OFFSETS)

        def visit_neighbour(slot: Value, accumulated: Values) -> Values:
            return step(
                accumulated,
                slot,
                self.create_at_coordinates(self.builder, [self.builder.load(NEIGHBOURS, offset + slot)]),
            )

        return self.builder.fold_range(self.builder.constant(0), self.get_degree(), values, visit_neighbour)

    def find_neighbour(self, slot: Value) -> Player:
        neighbour = self.builder.load(NEIGHBOURS, self.load(NEIGHBOUR_OFFSETS) + slot)  # the array has a spare element
        return self.create_at_coordinates(
            self.builder, [self.builder.select(self.get_degree() > 0, neighbour, self.index)]
        )


class LatticePlayer(Player):
    """A lattice player in scalar code, addressed as a shift from a base cell, so equal shifts share one index."""

    def __init__(self, builder: KernelBuilder, layout: Layout, index: Value, row: Value, column: Value) -> None:
        super().__init__(builder, layout, index)
        self._row, self._column, self._shift = row, column, (0, 0)
        self.known_indices = {(0, 0): index}
        """The known index for each shift. Other shifts use `ROW_OFFSETS` and `WRAPPED_COLUMNS`."""

    def list_neighbours(self) -> list[Player]:
        builder, neighbours = self.builder, []
        for down, right in STEPS[: self.layout.lattice_degree]:
            neighbours.append(neighbour := copy.copy(self))
            neighbour._shift = shift = self._shift[0] + down, self._shift[1] + right
            if shift in self.known_indices:
                neighbour.index = self.known_indices[shift]
            elif self.layout.is_for_device:
                neighbour.index = self._compute_adjacent_index(down, right)
            else:
                row_offset = builder.load(ROW_OFFSETS, self._row + (COORDINATE_MARGIN + shift[0]))
                wrapped_column = builder.load(WRAPPED_COLUMNS, self._column + (COORDINATE_MARGIN + shift[1]))
                neighbour.index = builder.assume(row_offset + wrapped_column, INDEX_BOUNDS)
        return list(neighbours)

    def find_neighbour(self, slot: Value) -> Player:
        builder, size = self.builder, get_setting(self.builder, "size")
        coordinates = []
        for axis, coordinate in enumerate((self._row, self._column)):
            # Two bits for each slot hold its step plus 1, which avoids a table.
            packed_steps = sum((step[axis] + 1) << 2 * index for index, step in enumerate(STEPS))
            moved = coordinate + ((builder.constant(packed_steps) >> 2 * slot & 3) + (self._shift[axis] - 1))
            if self._shift[axis]:
                wrapped = moved % size
            else:
                wrapped = builder.select(moved < 0, size - 1, builder.select(moved < size, moved, 0))
            coordinates.append(builder.assume(wrapped, Bounds(0, MAX_SIZE - 1)))
        return self.create_at_coordinates(builder, [coordinates[0] * size + coordinates[1], *coordinates])

    def get_coordinates(self) -> Values:
        return [self.index, self._row, self._column]

    def _compute_adjacent_index(self, down: int, right: int) -> Value:
        """Compute the index at offset (`down`, `right`). On a GPU it is mostly constant, so faster than a lookup."""
        builder, index = self.builder, self.index
        size, player_count = get_setting(builder, "size"), get_setting(builder, "player_count")
        for step, stride, period, position in (down, size, player_count, self.index), (right, 1, size, index % size):
            if step:
                wraps = position < stride if step < 0 else position >= period - stride
                index += builder.select(wraps, (stride - period) * step, stride * step)
        return builder.assume(index, self.index.bounds)


class VectorLatticePlayer(Player):
    """A lattice player in a vector loop. Margins repeat the first and last rows, and a select wraps the columns."""

    @cached_property
    def wrapped_arrays(self) -> dict[Array, None]:
        """The arrays that were read through neighbours, whose margins must be filled before the loop."""
        return {}

    def list_neighbours(self) -> list[Player]:
        return [_ShiftedPlayer(self, *step) for step in STEPS[: self.layout.lattice_degree]]

    def read_neighbour(self, slot: Value, read: Callable[[Player], Value]) -> Value:
        result, *remaining_values = map(read, self.list_neighbours())
        for index, value in enumerate(remaining_values, 1):
            result = self.builder.select(self.builder.equal(slot, index), value, result)
        return result


class _ShiftedPlayer(Player):
    def __init__(self, centre: VectorLatticePlayer, down: int, right: int) -> None:
        super().__init__(centre.builder, centre.layout, centre.index)
        self._centre, self._down, self._right = centre, down, right

    def load(self, array: Array) -> Value:
        builder, size = self.builder, get_setting(self.builder, "size")
        self._centre.wrapped_arrays[array] = None
        value = builder.load(array, self.index + (size * self._down + self._right))
        if not self._right:
            return value
        is_at_edge = builder.equal(self._centre.load(COLUMN_EDGES), FIRST_COLUMN if self._right < 0 else LAST_COLUMN)
        wrapped_value = builder.load(array, self.index + (size * (self._down - self._right) + self._right))
        return builder.select(is_at_edge, wrapped_value, value)

    def get_index(self) -> Value:
        return self.load(INDICES)


class WellMixedPlayer(Player):
    """A player adjacent to all other players, starting at the next index. Sums derive from population totals."""

    def get_degree(self) -> Value:
        return self.builder.assume(get_setting(self.builder, "player_count") - 1, Bounds(0, self.layout.degree_limit))

    def find_neighbour(self, slot: Value) -> Player:
        builder, player_count = self.builder, get_setting(self.builder, "player_count")
        index = self.index + slot + 1
        wrapped_index = builder.select(index < player_count, index, index - player_count)
        return self.create_at_coordinates(builder, [builder.emit("clamp_index", wrapped_index, player_count - 1)])


class SparseLatticePlayer(Player):
    """A player whose neighbours occupy the adjacent cells. Traversal visits every cell, to avoid mispredictions."""

    def list_adjacent_cells(self) -> Values:
        first_offset = self.load(POSITIONS) * self.layout.degree_limit
        return [self.builder.load(ADJACENT_CELLS, first_offset + slot) for slot in range(self.layout.degree_limit)]

    def get_degree(self) -> Value:
        return sum(
            (self.builder.convert(occupant >= 0, INT) for occupant in self._list_occupants()), self.builder.constant(0)
        )

    def fold_neighbours(self, values: Values, step: FoldStep) -> Values:
        builder, cell_count = self.builder, self.layout.degree_limit

        def visit_cell(direction: Value, state: Values) -> Values:
            slot, *totals = state
            cell = builder.load(ADJACENT_CELLS, self.load(POSITIONS) * cell_count + direction)
            occupant, slot = builder.load(OCCUPANTS, cell), builder.assume(slot, Bounds(0, cell_count))
            neighbour = self.create_at_coordinates(
                builder, [builder.assume(builder.maximum(occupant, 0), INDEX_BOUNDS)]
            )
            totals = builder.branch(occupant >= 0, partial(step, totals, slot, neighbour), totals.copy)
            return [slot + builder.convert(occupant >= 0, INT), *totals]

        state = [builder.constant(0), *values]
        if cell_count > MAX_UNROLLED_CELLS:
            return builder.fold_range(builder.constant(0), builder.constant(cell_count), state, visit_cell)[1:]
        for direction in range(cell_count):
            state = visit_cell(builder.constant(direction), state)
        return state[1:]

    def find_neighbour(self, slot: Value) -> Player:
        def select_index(indices: Values, other_slot: Value, neighbour: Player) -> Values:
            return [self.builder.select(self.builder.equal(other_slot, slot), neighbour.index, indices[0])]

        (index,) = self.fold_neighbours([self.index], select_index)
        return self.create_at_coordinates(self.builder, [self.builder.assume(index, INDEX_BOUNDS)])

    def _list_occupants(self) -> Values:
        return [self.builder.load(OCCUPANTS, cell) for cell in self.list_adjacent_cells()]


def get_degree_array(layout: Layout) -> Array:
    return define_array("degrees", np.int32, INT, Bounds(0, layout.degree_limit))


def locate_player(builder: KernelBuilder, layout: Layout, index: Value, row: Value | None = None) -> Player:
    """Return the scalar `Player` at `index` for the space type of `layout`."""
    if not layout.lattice_degree:
        player_classes = {SpaceType.WELL_MIXED: WellMixedPlayer, SpaceType.SPARSE_LATTICE: SparseLatticePlayer}
        return player_classes.get(layout.space_type, GraphPlayer)(builder, layout, index)
    size = get_setting(builder, "size")
    row = builder.assume(index // size if row is None else row, Bounds(0, MAX_SIZE - 1))
    return LatticePlayer(builder, layout, index, row, builder.assume(index - row * size, Bounds(0, MAX_SIZE - 1)))
