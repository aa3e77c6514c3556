"""A random player takes a neighbour's action, with a chance in proportion to its fitness (Ohtsuki et al., 2006)."""

from ..actions import C, D
from .common import payoff, start_action  # noqa: F401

schedule = "random"
absorbing = True


def fitness(payoff: float, selection: float) -> float:
    return max(0.0, 1 - selection + selection * payoff)


def cooperator_fitness(cooperates: bool, fitness: float) -> float:
    return fitness if cooperates else 0.0


def action(
    count_previous_c: int, count_previous_d: int, sum_previous_cooperator_fitness: float, sum_previous_fitness: float,
    partner_previous_action: int, luck: float,
) -> int:  # fmt: skip
    """Where the neighbours agree, or none is fit, each is as good as another."""
    if count_previous_c == 0 or count_previous_d == 0 or sum_previous_fitness == 0:
        return partner_previous_action
    return C if luck * sum_previous_fitness < sum_previous_cooperator_fitness else D
