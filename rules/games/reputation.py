"""Q-learners who value their good name. Typical of the literature on reputation, with our own details."""

from cooplab.rules import Chance, epsilon_greedy, pairwise, q_update

actions = "C", "D"
labels = {
    "temptation": ("Temptation", "b", "A defector earns 1 + b against a cooperator, who earns −b"),
    "forgetting": ("Forgetting", "λ", "Weight of the last action in a reputation"),
    "weight": ("Weight of reputation", "w", "Share of the reward that comes from reputation"),
    "reputation": ("Reputation", "R"),
    "s0": "Bad among bad",
    "s1": "Bad among good",
    "s2": "Good among bad",
    "s3": "Good among good",
}


def action(q_c, q_d, previous_action, luck, exploration=0.01):
    return epsilon_greedy((q_c, q_d), previous_action, luck, exploration)


def start_reputation():
    return 0.5


def reputation(previous_reputation, cooperates, forgetting: Chance = 0.1):
    """It moves toward 1 when the player cooperates, and toward 0 when it defects."""
    return previous_reputation + forgetting * (cooperates - previous_reputation)


def states():
    return 4


def state(reputation, mean_reputation):
    """2 if the player has a good name, plus 1 if its neighbours have."""
    return 2 * (reputation >= 0.5) + (mean_reputation >= 0.5)


def payoff(cooperates, count_c, count_d, temptation=0.1):
    """The sum of a prisoner's dilemma with each neighbour."""
    return pairwise(cooperates, count_c, count_d, 1, -temptation, 1 + temptation, 0)


def reward(payoff, reputation, weight: Chance = 0.1):
    """What the player learns from: a mix of its payoff and its reputation."""
    return (1 - weight) * payoff + 4 * weight * reputation


def update(q, reward, next_c, next_d, learning_rate=0.1, discount=0.9):
    return q_update(q, reward, (next_c, next_d), learning_rate, discount)
