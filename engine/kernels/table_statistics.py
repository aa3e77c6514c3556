"""The kernel that computes the state densities and ΔQ."""

import numpy as np

from ..ir.nodes import Function, Value
from ..ir.types import FLOAT64, Bounds
from .faults import FaultSites
from .kernel_builder import KernelBuilder
from .layout import INDEX_BOUNDS, MAX_LANES, Layout, define_array, get_setting
from .players import Player
from .tables import get_state_count, load_entry

LATTICE_PARTIAL_SUMS = 16
PARTIAL_SUMS = define_array("partial_sums", np.float64, FLOAT64)
STATE_TOTALS = define_array("state_totals", np.float64, FLOAT64)
"""The player count of each state, followed by each state's sum of Q[s, first action] − Q[s, second action]."""


def build_statistics_kernel(layout: Layout) -> Function:
    """Build `sum_tables(state_count)`, which accumulates the first `state_count` states into zeroed arrays.

    On a lattice, player i is added to partial sum i % 16. The fixed order makes the result bitwise reproducible.
    """
    builder = KernelBuilder(layout.optimisations, FaultSites())
    state_count, player_count = (
        builder.parameter("reported_count", Bounds(0, 2**24)),
        get_setting(builder, "player_count"),
    )
    sum_count, states = LATTICE_PARTIAL_SUMS if layout.lattice_degree else 1, layout.get_current("state")

    def add_preference(index: Value, state: Value, partial_sum: Value) -> None:
        first_entry, second_entry = (
            builder.convert(load_entry(Player(builder, layout, index), state, column), FLOAT64) for column in (0, 1)
        )
        preference = builder.select(index < player_count, first_entry - second_entry, 0.0)
        offset = partial_sum + state * sum_count
        builder.store(PARTIAL_SUMS, offset, builder.load(PARTIAL_SUMS, offset) + preference)

    if layout.planar_state_count and layout.lattice_degree:
        with builder.loop_over("state", 0, state_count) as state:
            count = builder.count_players(
                0,
                player_count,
                MAX_LANES,
                lambda i: builder.equal(builder.load(states, i), builder.assume(state, states.bounds)),
            )
            builder.store(STATE_TOTALS, state, count)
            with (
                builder.loop_over("block", 0, (player_count + (sum_count - 1)) // sum_count) as block,
                builder.loop_over("lane", 0, sum_count, sum_count) as lane,
            ):
                add_preference(builder.assume(lane + block * sum_count, INDEX_BOUNDS), state, lane)
    else:
        with builder.loop_over_players(0, player_count, 1) as index:
            current_state = builder.load(states, index)
            with builder.guard(current_state < state_count):
                builder.store(STATE_TOTALS, current_state, builder.load(STATE_TOTALS, current_state) + 1.0)
            player_state_count = get_state_count(Player(builder, layout, index))
            with builder.loop_over("state", 0, builder.minimum(state_count, player_state_count)) as state:
                add_preference(index, state, index & sum_count - 1)
    with builder.loop_over("state", 0, state_count) as state:
        total = builder.constant(0.0)
        for partial_sum in range(sum_count):
            total += builder.load(PARTIAL_SUMS, state * sum_count + partial_sum)
        builder.store(STATE_TOTALS, state + state_count, total)
    return builder.build_function("sum_tables", [state_count])
