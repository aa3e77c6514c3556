"""Imitators who wander over a lattice with empty cells. A little mobility helps cooperators, and more destroys them.

Typical of the literature on mobility, with our own details.
"""

from cooplab.rules import Chance, Move, Positive, fermi, moves, pairwise

actions = "C", "D"
schedule = "random"
defaults = {"size": 50, "density": 0.7}
labels = {
    "noise": ("Noise", "K", "Temperature of the Fermi rule"),
    "temptation": ("Temptation", "b", "A defector earns 1 + b against a cooperator"),
    "mobility": ("Mobility", "m", "Chance that a player tries to move in its turn"),
    "share_move": "Share who try to move",
}


def action(
    previous_action, previous_payoff, partner_previous_action, partner_previous_payoff, luck, noise: Positive = 0.1
):
    """Copy a random neighbour, the more likely the more it earns."""
    if partner_previous_action != previous_action and fermi(previous_payoff, partner_previous_payoff, luck, noise):
        return partner_previous_action
    return previous_action


def payoff(cooperates, count_c, count_d, temptation=0.02):
    """The sum of a weak prisoner's dilemma with each neighbour."""
    return pairwise(cooperates, count_c, count_d, 1, 0, 1 + temptation, 0)


@moves
def move(luck, mobility: Chance = 0.01):
    """Sometimes try a random adjacent cell."""
    return Move.ADJACENT if luck < mobility else Move.STAY
