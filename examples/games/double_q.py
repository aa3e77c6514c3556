"""Double Q-learners in the prisoner's dilemma.

Each player has two tables, q and b, and updates a random one in each round. That table selects the best next action,
and the other evaluates it, which removes Q-learning's maximisation bias.
"""

from cooplab.rules import C, epsilon_greedy, greedy, pairwise, sarsa_update

actions = "C", "D"


def states(degree):
    return degree + 2


def state(cooperates, count_c):
    """The number of cooperators among the neighbours and the player itself."""
    return count_c + cooperates


def action(q_c, q_d, b_c, b_d, previous_action, luck, exploration=0.02):
    """Mostly the best action by the sum of the two tables."""
    return epsilon_greedy((q_c + b_c, q_d + b_d), previous_action, luck, exploration)


def payoff(cooperates, count_c, count_d, temptation=0.1):
    """The sum of a prisoner's dilemma with each neighbour."""
    return pairwise(cooperates, count_c, count_d, 1, -temptation, 1 + temptation, 0)


def heads(luck) -> bool:
    """The coin, which both updates must share: heads updates q, and tails b."""
    return luck < 0.5


def update(q, heads, payoff, action, next_c, next_d, next_b_c, next_b_d, learning_rate=0.1, discount=0.9):
    """On heads, q learns from b's value of q's best action."""
    future = next_b_c if greedy((next_c, next_d), action) == C else next_b_d
    return sarsa_update(q, payoff, future, learning_rate, discount) if heads else q


def update_b(b, heads, payoff, action, next_c, next_d, next_b_c, next_b_d, learning_rate, discount):
    """On tails, b learns from q's value of b's best action."""
    future = next_c if greedy((next_b_c, next_b_d), action) == C else next_d
    return b if heads else sarsa_update(b, payoff, future, learning_rate, discount)
