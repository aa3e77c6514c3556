"""Imitators in a public goods game with cooperators (C), defectors (D) and punishers (P).

Each player forms a group with its neighbours. A punisher contributes as a cooperator does, and also fines each
defector in its groups, at a cost to itself. `cooperation` counts only C, so the contributors are `share_c + share_p`.
"""

from cooplab.rules import Positive, fermi, pot_share

actions = "C", "D", "P"
C, D, P = 0, 1, 2
absorbing = True  # no action changes once all players take the same one


def action(
    previous_action, previous_payoff, partner_previous_action, partner_previous_payoff, luck, noise: Positive = 0.5
):
    """Copy a random neighbour, the more likely the more it earns."""
    return partner_previous_action if fermi(previous_payoff, partner_previous_payoff, luck, noise) else previous_action


def defectors(action, count_d):
    """The number of defectors in the group that this player hosts."""
    return count_d + (action == D)


def punishers(action, count_p):
    """The number of punishers in that group."""
    return count_p + (action == P)


def pot(defectors, degree, synergy=3.5):
    """What that group pays each of its members."""
    return pot_share(degree + 1 - defectors, degree + 1, synergy)


def payoff(action, pot, sum_pot, defectors, sum_defectors, punishers, sum_punishers, degree, fine=0.15, cost=0.05):
    """A share from each of the player's groups, less its contributions, fines and costs in them."""
    if action == D:
        return pot + sum_pot - fine * (punishers + sum_punishers)
    return pot + sum_pot - (degree + 1) - (action == P) * cost * (defectors + sum_defectors)
