"""The reward is a weighted mean of the player's payoff and its neighbours' mean payoff."""


def reward(payoff: float, neighbour_payoff: float, share: float = 0.25) -> float:
    return payoff + share * (neighbour_payoff - payoff)
