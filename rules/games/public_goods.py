"""Imitators in a public goods game.

Each player hosts a group of itself and its neighbours. After Szolnoki, Perc and Szabó, Phys. Rev. E 80, 056109.
"""

from cooplab.rules import Positive, fermi, pot_share

actions = "C", "D"
schedule = "random"
absorbing = True  # once all take the same action, nothing changes
labels = {
    "synergy": ("Synergy", "r", "Factor by which a group multiplies its contributions"),
    "noise": ("Noise", "K", "Temperature of the Fermi rule"),
    "pot": "Group payout",
}


def action(
    previous_action,
    previous_payoff,
    partner_previous_action,
    partner_previous_payoff,
    luck,
    noise: Positive = 0.5,
):
    """Copy a random neighbour, the more likely the more it earns."""
    if partner_previous_action != previous_action and fermi(previous_payoff, partner_previous_payoff, luck, noise):
        return partner_previous_action
    return previous_action


def pot(cooperates, count_c, degree, synergy=4.0):
    """What the group that this player hosts pays each of its members."""
    return pot_share(count_c + cooperates, degree + 1, synergy)


def payoff(cooperates, pot, sum_pot, degree):
    """A share from each of the player's groups, less the 1 that a cooperator pays into each."""
    return pot + sum_pot - cooperates * (degree + 1)
