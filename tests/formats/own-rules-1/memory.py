"""Many states, and literals, which compute in 64 bits."""

import math

WEIGHTS = (0.3, 0.7)


def states(degree):
    return 2 * (degree + 1) * 2


def state(cooperates, cooperating, punishing, previous_state):
    return 4 * cooperating + 2 * (previous_state % 2) + (cooperates or punishing > 1)


def reward(payoff, punishes, degree, cooperating):
    return WEIGHTS[1] * math.tanh(payoff / 3) + WEIGHTS[0] * cooperating / (degree + 1) - 0.1 * punishes
