"""Imitators who share a resource. Cooperation restores it, and pays only while it is scarce.

Typical of the literature on environmental feedback, with our own details.
"""

from cooplab.rules import C, Chance, D, Positive, fermi, per_model

actions = "C", "D"
defaults = {"network": "well-mixed", "players": 2500}
stored = "payoff"  # under the random schedule too, a player compares what it earned in its last turn
labels = {
    "mutation": ("Mutation", "μ", "Chance of a random action"),
    "noise": ("Noise", "K", "Temperature of the Fermi rule"),
    "enhancement": ("Enhancement", "θ", "What a cooperator restores, relative to what a defector depletes"),
    "regrowth": ("Regrowth", "ε", "Speed of the resource, relative to that of imitation"),
    "resource": ("Resource", "n"),
}


def action(
    previous_action,
    previous_payoff,
    partner_previous_action,
    partner_previous_payoff,
    luck,
    luck_mutation,
    mutation: Chance = 0.01,
    noise: Positive = 1.0,
):
    """Copy a random other player, the more likely the more it earned."""
    if luck_mutation < mutation:
        return C if luck < 0.5 else D
    return partner_previous_action if fermi(previous_payoff, partner_previous_payoff, luck, noise) else previous_action


def start_resource():
    return 0.5


@per_model
def resource(previous_resource, global_share_c, enhancement=2.0, regrowth=0.1):
    """The stock, from 0 to 1. Cooperators restore it, and defectors deplete it."""
    net_effect = enhancement * global_share_c - (1 - global_share_c)
    stock = previous_resource + regrowth * previous_resource * (1 - previous_resource) * net_effect
    return min(max(stock, 0.01), 0.99)


def start_payoff():
    return 0.0


def payoff(cooperates, global_share_c, resource):
    """A cooperator's advantage over a defector."""
    return (1 + global_share_c) * (1 - 2 * resource) if cooperates else 0.0
