"""All play with the actions as they stand, and then copy whoever earned most nearby (Nowak and May, 1992)."""

import math

from ..actions import C, D
from ..imitation import best_action
from .common import payoff, start_action  # noqa: F401

absorbing = True
aliases = {"cooperates": "cooperated", "count_c": "count_previous_c"}


def earned_by_c(cooperated: bool, payoff: float) -> float:
    return payoff if cooperated else -math.inf


def earned_by_d(cooperated: bool, payoff: float) -> float:
    return -math.inf if cooperated else payoff


def action(
    cooperated: bool, earned_by_c: float, earned_by_d: float, max_earned_by_c: float, max_earned_by_d: float
) -> int:
    return C if best_action(cooperated, max(earned_by_c, max_earned_by_c), max(earned_by_d, max_earned_by_d)) else D
