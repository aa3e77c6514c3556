"""The kernel that runs lists of steps: on all players at once, or in tiles that slide over a large lattice."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ..frontend.lowering.context import Context, Intrinsic
from ..frontend.lowering.functions import lower_engine_function
from ..ir.builder import Builder
from ..ir.nodes import Block, Function, If, Value
from ..ir.types import INT
from .faults import FAULT, ROUND
from .layout import define_array, get_setting

STEPS = define_array("steps", np.int64)
KERNEL, ROUND_OFFSET, TICK, IS_COUNT = range(4)
"""The column indices of `STEPS`."""
COUNTS = define_array("counts", np.int64)
"""The cooperator count of each round, starting at round `counted_from`."""

get_player_count = Intrinsic(lambda context: get_setting(context.builder, "player_count"))


def build_step_runner(kernels: Sequence[Function]) -> Function:
    def dispatch_kernel(context: Context, kernel_index: Value, *arguments: Value) -> Value:
        return _call_kernel(context.builder, kernels, kernel_index, arguments)

    run_kernel: Any = Intrinsic(dispatch_kernel)

    def run_steps(
        step_count: int, first_round: int, repeat_count: int, counted_from: int,
        low: int, high: int, slope: int, chunk_size: int, chunk_count: int, tile_width: int,
    ) -> None:  # fmt: skip
        """Run the steps on a trapezoid of chunks. If `slope` is 0, repeat them on one chunk for successive rounds.

        Tick t covers the chunks from `low + slope * t` up to `high - slope * t`. A tile of `tile_width` chunks goes
        through all the ticks, shifting back one chunk per tick, so its neighbours are complete and most of its players
        are still in the cache.
        """
        front_count = high + (1 - slope) * STEPS[4 * step_count - 4 + TICK] - low if slope else repeat_count
        for front in range(0, front_count, tile_width):
            if not slope and first_round + front - 1 > FAULT[ROUND]:
                break
            for row in range(0, 4 * step_count, 4):
                round = first_round + STEPS[row + ROUND_OFFSET] + (0 if slope else front)
                if round > FAULT[ROUND] or (STEPS[row + IS_COUNT] and round < counted_from):
                    continue
                tick = STEPS[row + TICK]
                corner = low + front - tick if slope else 0
                chunk, end = max(corner, low + slope * tick), min(corner + tile_width, high - slope * tick)
                while chunk < end:  # twice for a tile that wraps around, since negative chunks count from the end
                    reach, shift = (min(end, 0), chunk_count) if chunk < 0 else (end, 0)
                    stop = get_player_count() if reach + shift == chunk_count else (reach + shift) * chunk_size
                    count = run_kernel(STEPS[row + KERNEL], (chunk + shift) * chunk_size, stop, round)
                    if STEPS[row + IS_COUNT]:
                        COUNTS[round - counted_from] += count
                    chunk = reach

    return lower_engine_function(run_steps, [INT] * 10)


def _call_kernel(
    builder: Builder, kernels: Sequence[Function], kernel_index: Value, arguments: Sequence[Value]
) -> Value:
    count = builder.constant(0)
    for index, kernel in enumerate(kernels):
        is_selected = builder.equal(kernel_index, index)
        with builder.enter_scope() as scope:
            scope.block.outputs = builder.call(kernel, arguments)
        results = [builder.variable("count", INT) for _ in scope.block.outputs]
        builder.append(If(is_selected, scope.block, Block([], [count] * len(results)), results))
        count = results[0] if results else count
    return count
