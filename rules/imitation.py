"""Imitation: the baselines of both papers.

The Fermi rule is Szabó and Tőke's (1998), copying the best is Nowak and May's (1992), and death-birth updating of
dual-process strategies follows Mosleh and Rand (Sci. Rep. 8, 6293).
"""

import math
from collections.abc import MutableSequence

type Matrix = tuple[float, float, float, float]
"""Payoffs for CC, CD, DC and DD."""

FIXED_POINT_ONE = 1 << 32
"""Probabilities are summed in fixed point, so that a sum does not depend on its order."""


def lattice_payoff(cooperates: bool, cooperating: int, degree: int, self_play: bool, matrix: Matrix) -> float:
    if self_play:
        cooperating, degree = cooperating + cooperates, degree + 1
    from_cooperator, from_defector = (matrix[0], matrix[1]) if cooperates else (matrix[2], matrix[3])
    return cooperating * from_cooperator + (degree - cooperating) * from_defector


def fermi_adopts(player_payoff: float, partner_payoff: float, noise: float, luck: float) -> bool:
    return luck < 1 / (1 + math.exp(min((player_payoff - partner_payoff) / noise, 700.0)))


def best_action(cooperates: bool, best_cooperator: float, best_defector: float) -> bool:
    """Whether the highest payoff among a player and its neighbours is a cooperator's. A tie keeps the action."""
    return cooperates if best_cooperator == best_defector else best_cooperator > best_defector


def pick(bits: int, count: int) -> int:
    """An index in `range(count)`, from 32 random bits."""
    return (int(bits) * count) >> 32


def helpfulness(p_intuitive: float, p_one_shot: float, p_repeated: float, threshold: float) -> tuple[int, int]:
    """The fixed-point probabilities that a dual-process player cooperates in a one-shot and in a repeated game."""
    intuitive_term = (1 - threshold) * p_intuitive
    one_shot_probability = intuitive_term + threshold * p_one_shot
    repeated_probability = intuitive_term + threshold * p_repeated
    return int(one_shot_probability * FIXED_POINT_ONE), int(repeated_probability * FIXED_POINT_ONE)


def expected_payoff(
    probabilities: tuple[int, int],
    neighbour_sums: tuple[int, int],
    degree: int,
    threshold: float,
    game: tuple[float, float, float],
) -> float:
    """The sum over a player's games, minus the cost of deliberation.

    `probabilities` is the player's `helpfulness`, and `neighbour_sums` is the sum of its neighbours' values.
    """
    benefit, cost, repeat_probability = game
    one_shot = benefit * (neighbour_sums[0] / FIXED_POINT_ONE) - cost * degree * (probabilities[0] / FIXED_POINT_ONE)
    repeated = (benefit - cost) * (probabilities[1] / FIXED_POINT_ONE) * (neighbour_sums[1] / FIXED_POINT_ONE)
    return (1 - repeat_probability) * one_shot + repeat_probability * repeated - degree * threshold * threshold / 2


def role_model(payoffs: MutableSequence[float], selection: float, luck: float) -> int:
    """The index of a neighbour, sampled with the weight exp(selection * payoff). Overwrites `payoffs`."""
    max_payoff, total_weight = payoffs[0], 0.0
    for payoff in payoffs:
        max_payoff = max(max_payoff, payoff)
    for index in range(len(payoffs)):
        total_weight += math.exp(selection * (payoffs[index] - max_payoff))
        payoffs[index] = total_weight
    sampled_index = 0
    for cumulative_weight in payoffs:
        sampled_index += cumulative_weight <= luck * total_weight
    return sampled_index
