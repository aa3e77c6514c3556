"""Imitators who can drop a defecting neighbour, and link to a stranger instead.

Typical of the literature on coevolving networks, with our own details.
"""

from cooplab.rules import C, Chance, D, Positive, Rewire, fermi, pairwise, rewires

actions = "C", "D"
schedule = "random"
defaults = {"network": "erdos-renyi", "players": 2500, "degree": 8}
labels = {
    "temptation": ("Temptation", "b", "A defector earns 1 + b against a cooperator, who earns −b"),
    "noise": ("Noise", "K", "Temperature of the Fermi rule"),
    "mutation": ("Mutation", "μ", "Chance of a random action"),
    "switch_probability": ("Switching probability", "w", "Chance to replace a link to a defector"),
    "share_switch": "Share who switch partners",
}


@rewires
def switch(degree, player_count, partner_cooperated, luck, switch_probability: Chance = 0.2):
    """Whether to replace the link to a random neighbour who defects."""
    can_switch = 0 < degree < player_count - 1 and not partner_cooperated
    return Rewire.RANDOM if luck < switch_probability and can_switch else Rewire.KEEP


def action(
    switch,
    previous_action,
    previous_payoff,
    partner_previous_action,
    partner_previous_payoff,
    luck,
    luck_mutation,
    mutation: Chance = 0.01,
    noise: Positive = 1.0,
):
    """A player who keeps the link copies that neighbour, the more likely the more it earns."""
    if switch:
        return previous_action
    if luck_mutation < mutation:
        return C if luck < 0.5 else D
    if partner_previous_action != previous_action and fermi(previous_payoff, partner_previous_payoff, luck, noise):
        return partner_previous_action
    return previous_action


def payoff(cooperates, count_c, count_d, temptation=0.05):
    """The sum of a prisoner's dilemma with each neighbour."""
    return pairwise(cooperates, count_c, count_d, 1, -temptation, 1 + temptation, 0)
