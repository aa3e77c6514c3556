"""Sums over all players, from which the model computes its measures."""

from numpy import float64, int64, uint64
from numpy.typing import NDArray

from ....rules.dual_process import INTUITIVE, ONE_SHOT, REPEATED, THRESHOLD
from .numba_jit import compile_inline, compile_kernel
from .tallies import FIELD_MASK, TALLY_COUNT

# Indices into `totals`. Entries 0 to 3 are the sums of a strategy's components. Checkpoints store this layout.
WEIGHTED_INTUITIVE, WEIGHTED_ONE_SHOT, WEIGHTED_REPEATED = 4, 5, 6
INTUITION_WEIGHT, DELIBERATION_WEIGHT = 7, 8
PLAYER_COUNT, COOPERATION_COUNT, DELIBERATION_COUNT = 9, 10, 11
STATISTIC_COUNT = 12


@compile_inline
def add_strategy_sums(strategies: NDArray[float64], degrees: NDArray[int64], totals: NDArray[float64]) -> None:
    """Add the sums of `strategies` to `totals`.

    A player's weight for a mode is its expected game count in that mode.
    """
    for player in range(len(degrees)):
        deliberation_weight = degrees[player] * strategies[THRESHOLD, player]
        intuition_weight = degrees[player] - deliberation_weight
        for component in range(4):
            totals[component] += strategies[component, player]
        totals[WEIGHTED_INTUITIVE] += intuition_weight * strategies[INTUITIVE, player]
        totals[WEIGHTED_ONE_SHOT] += deliberation_weight * strategies[ONE_SHOT, player]
        totals[WEIGHTED_REPEATED] += deliberation_weight * strategies[REPEATED, player]
        totals[INTUITION_WEIGHT] += intuition_weight
        totals[DELIBERATION_WEIGHT] += deliberation_weight
    totals[PLAYER_COUNT] += len(degrees)


@compile_kernel
def add_statistics(
    strategies: NDArray[float64], tallies: NDArray[uint64], degrees: NDArray[int64], totals: NDArray[float64]
) -> None:
    """Add the strategy sums, and the last round's counts of cooperative and deliberated actions, to `totals`."""
    add_strategy_sums(strategies, degrees, totals)
    for row in range(TALLY_COUNT):
        game_count = uint64(0)
        for word in tallies[row]:
            game_count += word & uint64(FIELD_MASK)
        totals[COOPERATION_COUNT] += game_count if row % 2 == 0 else uint64(0)
        totals[DELIBERATION_COUNT] += game_count if row >= 2 else uint64(0)
