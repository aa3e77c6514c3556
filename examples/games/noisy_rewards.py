"""Q-learners in the prisoner's dilemma, with a decaying exploration rate and noisy rewards.

The noise has a Cauchy distribution, which has no mean, so averaging does not reduce it.
"""

import math
from typing import Annotated

from pydantic import Field

from cooplab.rules import Positive, epsilon_greedy, pairwise, q_update

actions = "C", "D"
Width = Annotated[float, Field(ge=0, description="Half of all errors in the reward are smaller than this")]


def states(degree):
    return degree + 2


def state(cooperates, count_c):
    """The number of cooperators among the neighbours and the player itself."""
    return count_c + cooperates


def action(q_c, q_d, previous_action, luck, round, exploration=0.5, halving_round: Positive = 200.0):
    """Mostly the best action. The chance of a random one has halved by `halving_round`, and falls as 1 / round."""
    return epsilon_greedy((q_c, q_d), previous_action, luck, exploration / (1 + round / halving_round))


def payoff(cooperates, count_c, count_d, temptation=0.1):
    """The sum of a prisoner's dilemma with each neighbour."""
    return pairwise(cooperates, count_c, count_d, 1, -temptation, 1 + temptation, 0)


def reward(payoff, luck, noise: Width = 0.1):
    """The payoff as the player perceives it."""
    return payoff + noise * math.tan(math.pi * (luck - 0.5))


def update(q, reward, next_c, next_d, learning_rate=0.1, discount=0.9):
    return q_update(q, reward, (next_c, next_d), learning_rate, discount)
