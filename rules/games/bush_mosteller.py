"""Players who repeat what satisfied them, and avoid what did not.

Bush and Mosteller's learning, after Ezaki, Horita, Takezawa and Masuda, PLoS Comput. Biol. 12, e1005034.
"""

import math

from cooplab.rules import C, Chance, D, pairwise

actions = "C", "D"
labels = {
    "slip": ("Error rate", "ε", "Chance of doing the opposite of what was meant"),
    "aspiration": ("Aspiration", "A", "The payoff above which a player is satisfied"),
    "sensitivity": ("Sensitivity", "β", "How strongly a payoff moves the inclination"),
    "inclination": ("Inclination", "p"),
}


def action(previous_inclination, luck, slip: Chance = 0.05):
    """Cooperate as inclined, but sometimes do the opposite by mistake."""
    chance = previous_inclination * (1 - slip) + (1 - previous_inclination) * slip
    return C if luck < chance else D


def payoff(cooperates, count_c, count_d, degree):
    """The mean over the neighbours of a prisoner's dilemma."""
    return pairwise(cooperates, count_c, count_d, 3, 0, 5, 1) / max(degree, 1)


def start_inclination():
    return 0.5


def inclination(previous_inclination, cooperates, payoff, aspiration=1.5, sensitivity=0.4):
    """The chance of meaning to cooperate. It moves toward an action that paid more than the aspiration."""
    satisfaction = math.tanh(sensitivity * (payoff - aspiration))
    push = satisfaction if cooperates else -satisfaction
    room = 1 - previous_inclination if push > 0 else previous_inclination
    return previous_inclination + push * room
