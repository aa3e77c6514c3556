"""Q-learners among imitators in the prisoner's dilemma.

A learner acts on its Q table. An imitator copies a neighbour of either type, by the Fermi rule.
"""

from cooplab.rules import Chance, Positive, epsilon_greedy, fermi, pairwise, q_update

actions = "C", "D"


def start_imitator(luck, imitator_share: Chance = 0.5) -> bool:
    """Whether the player is an imitator, for life."""
    return luck < imitator_share


def states(degree):
    return degree + 2


def state(cooperates, count_c):
    """The number of cooperators among the neighbours and the player itself."""
    return count_c + cooperates


def copies(previous_payoff, partner_previous_payoff, luck, noise: Positive = 0.1) -> bool:
    """Whether an imitator would copy its random neighbour: the more that one earned, the likelier."""
    return fermi(previous_payoff, partner_previous_payoff, luck, noise)


def action(imitator, copies, partner_previous_action, previous_action, q_c, q_d, luck, exploration=0.02):
    """An imitator copies or stays as it is. A learner mostly takes the best action in its table."""
    if imitator:
        return partner_previous_action if copies else previous_action
    return epsilon_greedy((q_c, q_d), previous_action, luck, exploration)


def payoff(cooperates, count_c, count_d, temptation=0.1):
    """The sum of a prisoner's dilemma with each neighbour."""
    return pairwise(cooperates, count_c, count_d, 1, -temptation, 1 + temptation, 0)


def update(q, imitator, payoff, next_c, next_d, learning_rate=0.1, discount=0.9):
    return q if imitator else q_update(q, payoff, (next_c, next_d), learning_rate, discount)
