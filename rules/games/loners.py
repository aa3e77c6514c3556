"""Q-learners in a public goods game that they may stay out of.

Typical of the literature on voluntary participation, with our own details.
"""

from cooplab.rules import epsilon_greedy, pot_share, q_update

actions = "C", "D", "L"
C, D, L = 0, 1, 2
labels = {
    "L": ("Loners", "L", "Players who stay out of the game"),
    "synergy": ("Synergy", "r", "Factor by which a group multiplies its contributions"),
    "loner_payoff": ("Loner's payoff", "σ", "What a loner earns for each group"),
    "meets": "Group meets",
    "pot": "Group payout",
    "s0": "After C",
    "s1": "After D",
    "s2": "After L",
}


def states():
    return 3


def state(action):
    """The player's last action."""
    return action


def action(q_c, q_d, q_l, previous_action, luck, exploration=0.01):
    return epsilon_greedy((q_c, q_d, q_l), previous_action, luck, exploration)


def meets(action, count_c, count_d) -> bool:
    """Whether at least two take part in the group that this player hosts."""
    return count_c + count_d + (action != L) > 1


def pot(action, meets, count_c, count_d, synergy=3.0, loner_payoff=1.0):
    """What that group pays each who takes part. One left alone earns as a loner does."""
    return pot_share(count_c + (action == C), count_c + count_d + (action != L), synergy) if meets else loner_payoff


def payoff(action, pot, sum_pot, meets, sum_meets, degree, loner_payoff):
    """A cooperator pays 1 into each of its groups that meets."""
    return (degree + 1) * loner_payoff if action == L else pot + sum_pot - (action == C) * (meets + sum_meets)


def update(q, payoff, next_c, next_d, next_l, learning_rate=0.1, discount=0.9):
    return q_update(q, payoff, (next_c, next_d, next_l), learning_rate, discount)
