"""Q-learners who play a public goods game in each of their groups, with one action for all of them.

Typical of the literature on higher-order interactions, with our own details.
"""

from cooplab.rules import epsilon_greedy, per_group, pot_share, q_update

actions = "C", "D"
defaults = {"network": "hypergraph", "players": 2500, "group_size": 5}
labels = {
    "synergy": ("Synergy", "r", "Factor by which a group multiplies its contributions"),
    "group_size": ("Group size", "G"),
    "pot": "Group payout",
    "s0": "After C",
    "s1": "After D",
}


def states():
    return 2


def state(action):
    """The player's last action."""
    return action


def action(q_row, previous_action, luck, exploration=0.01):
    return epsilon_greedy(q_row, previous_action, luck, exploration)


@per_group
def pot(count_c, member_count, synergy=4.0):
    """What a group pays each of its members."""
    return pot_share(count_c, member_count, synergy)


def payoff(cooperates, mean_pot, group_count):
    """The mean over the player's groups, less the 1 that a cooperator pays into each."""
    return mean_pot - cooperates if group_count else 0.0


def update(q, payoff, next_q_row, learning_rate=0.1, discount=0.9):
    return q_update(q, payoff, next_q_row, learning_rate, discount)
