"""Q-learning with peer punishment (Zhao, Zheng, Zhang, Zhang and Chen, arXiv:2401.16073).

Cooperators sometimes pay to fine the defectors among their neighbours.
"""

from cooplab.rules.actions import C, D

actions = "C", "D"
aliases = {
    "cooperating": "count_c",
    "defecting": "count_d",
    "punishing": "sum_punishes",
    "neighbour_payoff": "mean_payoff",
}


def states(degree: int) -> int:
    return degree + 2


def state(cooperates: bool, cooperating: int) -> int:
    """The number of cooperators among the neighbours and the player itself."""
    return cooperating + cooperates


def policy(q_c: float, q_d: float, cooperated: bool, luck: float, exploration: float = 0.01) -> bool:
    """Whether to cooperate: at random when exploring, otherwise greedily. A tie keeps the previous action."""
    if luck < exploration:
        return luck < exploration / 2
    return q_c > q_d or (q_c == q_d and cooperated)


def action(policy: bool) -> int:
    return C if policy else D


def punishment(cooperates: bool, luck: float, punish_probability: float = 0.2) -> bool:
    """Whether to punish: one draw, for all defecting neighbours."""
    return cooperates and luck < punish_probability


def punishes(cooperates: bool, punishment: bool) -> bool:
    """Only a cooperator can punish."""
    return cooperates and punishment


def payoff(
    cooperates: bool,
    punishes: bool,
    cooperating: float,
    defecting: float,
    punishing: float,
    payoff_cc: float = 1.0,
    payoff_cd: float = -0.1,
    payoff_dc: float = 1.1,
    payoff_dd: float = 0.0,
    fine: float = 1.0,
    cost: float = 0.5,
) -> float:
    """What the games with all neighbours bring, fines and costs included."""
    from_cooperator = payoff_cc if cooperates else payoff_dc
    from_defector = (payoff_cd - cost if punishes else payoff_cd) if cooperates else payoff_dd
    fines = 0.0 if cooperates else punishing * fine
    return cooperating * from_cooperator + defecting * from_defector - fines


def reward(payoff: float, degree: float, averaged: bool = False) -> float:
    """What the player learns from: its payoff, or that divided by its number of neighbours."""
    weight = 1 / degree if averaged and degree > 0 else 1.0
    return payoff * weight


def update(
    q: float, reward: float, next_c: float, next_d: float, learning_rate: float = 0.1, discount: float = 0.9
) -> float:
    """The new value of the entry just used, given both entries of the state it led to."""
    best = next_c if next_c > next_d else next_d
    return q + learning_rate * (reward + discount * best - q)
