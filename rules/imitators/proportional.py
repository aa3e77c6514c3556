"""Copy a random neighbour who earns more, with a chance in proportion to the gap (Santos and Pacheco, 2005)."""

from .common import payoff, start_action  # noqa: F401

schedule = "random"
absorbing = True


def action(
    previous_action: int, previous_payoff: float, partner_previous_action: int, partner_previous_payoff: float,
    degree: int, partner_degree: int, luck: float, self_play: bool, payoff_range: float,
) -> int:  # fmt: skip
    """`payoff_range` runs from the lowest to the highest of 0 and the four payoffs, so no gap can be wider."""
    widest_gap = payoff_range * (max(degree, partner_degree) + self_play)
    if partner_previous_action != previous_action and luck * widest_gap < partner_previous_payoff - previous_payoff:
        return partner_previous_action
    return previous_action
