"""Q-learners whose reward is relative to a moving aspiration."""

import math

from cooplab.rules import Chance, epsilon_greedy, pairwise, q_update

LOW, HIGH = (0.1, 0.2), (0.7,)


def _squash(value):
    return math.tanh(value / 3)


def states(degree):
    return degree + 2


def state(cooperates, count_c):
    return count_c + cooperates


def action(q_c, q_d, previous_action, luck, exploration=0.05):
    return epsilon_greedy((q_c, q_d), previous_action, luck, exploration)


def payoff(cooperates, count_c, count_d, temptation=0.1):
    return pairwise(cooperates, count_c, count_d, 1, -temptation, 1 + temptation, 0)


def aspiration(previous_aspiration, payoff, mean_payoff, habit: Chance = 0.1):
    return previous_aspiration + habit * (max(HIGH) * payoff + max(LOW) * mean_payoff - previous_aspiration)


def streak(previous_streak, cooperates) -> int:
    return previous_streak + 1 if cooperates else 0


def update(q, payoff, aspiration, next_c, next_d, learning_rate=0.1, discount=0.9):
    return q_update(q, _squash(payoff - aspiration), (next_c, next_d), learning_rate, discount)
