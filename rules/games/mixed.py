"""Q-learners among conditional cooperators, or among zealots if the threshold is 0.

Typical of the literature on mixed populations, with our own details.
"""

from cooplab.rules import C, Chance, D, epsilon_greedy, pairwise, q_update

actions = "C", "D"
labels = {
    "temptation": ("Temptation", "b", "A defector earns 1 + b against a cooperator, who earns −b"),
    "share": ("Share of conditional players", "ρ", "Chance that a player is conditional"),
    "threshold": ("Threshold", "n", "Cooperating neighbours that a conditional player needs to cooperate"),
    "mean_conditional": "Share of conditional players",
}


def start_conditional(luck, share: Chance = 0.3) -> bool:
    """Whether the player only answers its neighbours, and never acts on what it learns."""
    return luck < share


def states(degree):
    return degree + 2


def state(cooperates, count_c):
    """The number of cooperators among the neighbours and the player itself."""
    return count_c + cooperates


def action(conditional, previous_state, cooperated, previous_action, q_c, q_d, luck, threshold=2, exploration=0.01):
    if conditional:
        return C if previous_state - cooperated >= threshold else D
    return epsilon_greedy((q_c, q_d), previous_action, luck, exploration)


def payoff(cooperates, count_c, count_d, temptation=0.1):
    """The sum of a prisoner's dilemma with each neighbour."""
    return pairwise(cooperates, count_c, count_d, 1, -temptation, 1 + temptation, 0)


def update(q, payoff, next_c, next_d, learning_rate=0.1, discount=0.9):
    return q_update(q, payoff, (next_c, next_d), learning_rate, discount)
