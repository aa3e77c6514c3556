"""Players who learn by SARSA: from what they will really do next, exploration included.

Typical of the literature on learning rules, with our own details.
"""

from cooplab.rules import C, epsilon_greedy, pairwise, sarsa_update

actions = "C", "D"
labels = {
    "temptation": ("Temptation", "b", "A defector earns 1 + b against a cooperator, who earns −b"),
    "plan": "Planned action",
    "mean_plan": "Share who plan to defect",
}


def states(degree):
    return degree + 2


def state(cooperates, count_c):
    """The number of cooperators among the neighbours and the player itself."""
    return count_c + cooperates


def action(previous_plan):
    return previous_plan


def start_plan(action):
    return action


def plan(next_c, next_d, action, luck, exploration=0.01) -> int:
    """The next action, which is chosen before the table is updated."""
    return epsilon_greedy((next_c, next_d), action, luck, exploration)


def payoff(cooperates, count_c, count_d, temptation=0.1):
    """The sum of a prisoner's dilemma with each neighbour."""
    return pairwise(cooperates, count_c, count_d, 1, -temptation, 1 + temptation, 0)


def update(q, payoff, plan, next_c, next_d, learning_rate=0.1, discount=0.9):
    return sarsa_update(q, payoff, next_c if plan == C else next_d, learning_rate, discount)
