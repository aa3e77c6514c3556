"""How all imitators start, and what they earn."""

import numpy as np

from ..actions import C, D
from ..imitation import lattice_payoff


def start_action(luck: float, initial_cooperation: float) -> int:
    return C if luck < np.float32(initial_cooperation) else D


def payoff(
    cooperates: bool, count_c: int, degree: int, self_play: bool,
    payoff_cc: float, payoff_cd: float, payoff_dc: float, payoff_dd: float,
) -> float:  # fmt: skip
    """The sum of the games with all neighbours."""
    return lattice_payoff(cooperates, count_c, degree, self_play, (payoff_cc, payoff_cd, payoff_dc, payoff_dd))
