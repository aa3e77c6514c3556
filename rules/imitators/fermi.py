"""Copy a random neighbour, the more likely the more it earns (Szabó and Tőke, 1998)."""

from ..imitation import fermi_adopts
from .common import payoff, start_action  # noqa: F401

schedule = "random"
absorbing = True


def action(
    previous_action: int, previous_payoff: float, partner_previous_action: int, partner_previous_payoff: float,
    luck: float, noise: float,
) -> int:  # fmt: skip
    differs = partner_previous_action != previous_action
    if differs and fermi_adopts(previous_payoff, partner_previous_payoff, noise, luck):
        return partner_previous_action
    return previous_action
