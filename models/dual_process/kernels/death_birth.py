"""The kernel for dual-process players that imitate."""

from typing import NamedTuple

import numpy as np
from numpy import float64, int64, uint32
from numpy.typing import NDArray

from ....engine.runtime.topology import Graph
from ....rules import imitation as rules
from ....rules.dual_process import THRESHOLD
from ....rules.randomness import StreamId, companion, draw, stream, uniform
from .numba_jit import compile_inline, compile_kernel
from .statistics import add_strategy_sums

type GamePayoffs = tuple[float, float, float]
"""The benefit, the cost and the repeat probability."""


class Arrays(NamedTuple):
    offsets: NDArray[int64]
    neighbours: NDArray[uint32]
    degrees: NDArray[int64]
    probabilities: NDArray[int64]  # (players, 2): the result of `rules.helpfulness`
    neighbour_sums: NDArray[int64]  # (players, 2): the sum of `probabilities` over a player's neighbours
    payoffs: NDArray[float64]  # a scratch buffer for the neighbours of one player


def allocate_arrays(graph: Graph) -> Arrays:
    probabilities, neighbour_sums = np.zeros((2, graph.player_count, 2), int64)
    payoffs = np.zeros(graph.degrees.max())
    return Arrays(graph.offsets, graph.neighbours, graph.degrees, probabilities, neighbour_sums, payoffs)


@compile_inline
def propagate_strategy(player: int, strategies: NDArray[float64], arrays: Arrays) -> None:
    """Update `probabilities` and `neighbour_sums` after a change to the player's strategy."""
    one_shot, repeated = rules.helpfulness(
        strategies[0, player], strategies[1, player], strategies[2, player], strategies[3, player]
    )
    one_shot_delta = one_shot - arrays.probabilities[player, 0]
    repeated_delta = repeated - arrays.probabilities[player, 1]
    arrays.probabilities[player, 0], arrays.probabilities[player, 1] = one_shot, repeated
    if one_shot_delta or repeated_delta:
        for neighbour in arrays.neighbours[arrays.offsets[player] : arrays.offsets[player + 1]]:
            arrays.neighbour_sums[neighbour, 0] += one_shot_delta
            arrays.neighbour_sums[neighbour, 1] += repeated_delta


@compile_inline
def copy_neighbour(
    player: int, strategies: NDArray[float64], arrays: Arrays, game: GamePayoffs, selection: float, luck: float
) -> None:
    neighbours = arrays.neighbours[arrays.offsets[player] : arrays.offsets[player + 1]]
    for index, neighbour in enumerate(neighbours):
        probabilities = arrays.probabilities[neighbour, 0], arrays.probabilities[neighbour, 1]
        neighbour_sums = arrays.neighbour_sums[neighbour, 0], arrays.neighbour_sums[neighbour, 1]
        degree, threshold = arrays.degrees[neighbour], strategies[THRESHOLD, neighbour]
        arrays.payoffs[index] = rules.expected_payoff(probabilities, neighbour_sums, degree, threshold, game)
    role_model = neighbours[rules.role_model(arrays.payoffs[: len(neighbours)], selection, luck)]
    for component in range(4):
        strategies[component, player] = strategies[component, role_model]


@compile_kernel
def play_rounds(
    arrays: Arrays,
    strategies: NDArray[float64],
    game: GamePayoffs,
    selection: float,
    innovation: float,
    seed: int,
    first_round: int,
    round_count: int,
    burn_in_rounds: int,
    totals: NDArray[float64],
) -> None:
    """Play `round_count` death-birth rounds, adding the strategy sums of those after `burn_in_rounds` to `totals`."""
    player_count = len(arrays.degrees)
    for player in range(player_count):
        propagate_strategy(player, strategies, arrays)
    for round in range(first_round, first_round + round_count):
        turn_key, adoption_key = stream(seed, round, StreamId.TURN), stream(seed, round, StreamId.ADOPTION)
        for turn in range(player_count):
            player = rules.pick(draw(turn_key, turn), player_count)
            bits = draw(adoption_key, turn)
            if uniform(bits) < innovation:
                strategy_key = stream(seed, round, StreamId.NEW_STRATEGY)
                for component in range(4):
                    strategies[component, player] = uniform(draw(strategy_key, 4 * turn + component))
            elif arrays.degrees[player]:
                copy_neighbour(player, strategies, arrays, game, selection, float64(uniform(companion(bits))))
            propagate_strategy(player, strategies, arrays)
        if round > burn_in_rounds:
            add_strategy_sums(strategies, arrays.degrees, totals)
