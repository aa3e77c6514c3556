"""Q-learners who make two decisions: how much to offer their neighbours, and how little to accept from them.

Typical of the literature on fairness, with our own details.
"""

from cooplab.rules import choice, epsilon_greedy, q_update

actions = ()
defaults = {"size": 50}
LEVELS = 0.3, 0.5, 0.8
labels = {
    "bid": "Offer level",
    "demand": "Demand level",
    "offer": ("Offer", "p", "The share of the stake that a player offers."),
    "threshold": ("Acceptance threshold", "q", "The lowest offer that a player accepts."),
}


@choice("low", "fair", "high")
def bid(bid_row, previous_bid, luck, exploration=0.01):
    """The level of the player's offer."""
    return epsilon_greedy(bid_row, previous_bid, luck, exploration)


@choice("low", "fair", "high")
def demand(demand_row, previous_demand, luck, exploration):
    """The level of the lowest offer that the player accepts."""
    return epsilon_greedy(demand_row, previous_demand, luck, exploration)


def bid_state(bid):
    return bid


def demand_state(demand):
    return demand


def offer(bid):
    return LEVELS[bid]


def threshold(demand):
    return LEVELS[demand]


def update_bid(bid_entry, next_bid_row, bid, offer, share_demand, learning_rate=0.1, discount=0.9):
    reward = (1 - offer) * sum(share * (level <= bid) for level, share in enumerate(share_demand))
    return q_update(bid_entry, reward, next_bid_row, learning_rate, discount)


def update_demand(demand_entry, next_demand_row, demand, share_bid, learning_rate, discount):
    reward = sum(LEVELS[level] * share * (level >= demand) for level, share in enumerate(share_bid))
    return q_update(demand_entry, reward, next_demand_row, learning_rate, discount)
