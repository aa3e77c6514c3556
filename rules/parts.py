"""Functions that many games share. `values` is a tuple with a number for each action, such as `(q_c, q_d)`."""

import math

type Values = tuple[float, ...]


def greedy(values: Values, previous_action: int) -> int:
    """The action with the highest value. A tie goes to the previous action, or else to the lowest index."""
    best_action, best_value = 0, values[0]
    for action, value in enumerate(values):
        if (value > best_value) | ((value == best_value) & (action == previous_action)):
            best_action, best_value = action, value
    return best_action


def epsilon_greedy(values: Values, previous_action: int, luck: float, exploration: float) -> int:
    """With the probability `exploration`, a uniformly random action; otherwise the greedy one."""
    random_action = 0
    for action in range(1, len(values)):
        random_action += luck * len(values) >= action * exploration
    return random_action if luck < exploration else greedy(values, previous_action)


def softmax(values: Values, luck: float, temperature: float) -> int:
    """An action, with a probability proportional to exp(value / temperature)."""
    if len(values) == 2:  # the same probabilities, with a single call of exp()
        return int(not fermi(values[1], values[0], luck, temperature))
    max_value, total = max(values), 0.0
    for value in values:
        total += math.exp((value - max_value) / temperature)
    action, cumulative_weight = 0, 0.0
    for value in values[:-1]:
        cumulative_weight += math.exp((value - max_value) / temperature)
        action += cumulative_weight <= luck * total
    return action


def fermi(own: float, theirs: float, luck: float, noise: float) -> bool:
    """Whether to copy a partner: true with the probability 1 / (1 + exp((own − theirs) / noise))."""
    return luck * (1 + math.exp(min((own - theirs) / noise, 80.0))) < 1


def sarsa_update(q: float, reward: float, next_q: float, learning_rate: float, discount: float) -> float:
    """The new Q value of this round's state and action, given the Q value of the next state and action."""
    return q + learning_rate * (reward + discount * next_q - q)


def q_update(q: float, reward: float, next_values: Values, learning_rate: float, discount: float) -> float:
    """The new Q value of this round's state and action, given the Q values of the next state."""
    max_value = next_values[0]
    for value in next_values:
        max_value = value if value > max_value else max_value
    return sarsa_update(q, reward, max_value, learning_rate, discount)


def pairwise(cooperates: bool, count_c: int, count_d: int, cc: float, cd: float, dc: float, dd: float) -> float:
    """The sum of the games with all neighbours. `cd` is the payoff of C against D, and so on."""
    return count_c * (cc if cooperates else dc) + count_d * (cd if cooperates else dd)


def pot_share(contributors: int, members: int, synergy: float) -> float:
    """Each member's payoff from a group, when each contributor has paid 1 into its pot."""
    return synergy * contributors / members
