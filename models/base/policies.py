"""The distribution of greedy policies in a population of Q-learners."""

from collections.abc import Sequence
from itertools import product

import numpy as np

from ...engine.runtime.tables import Tables
from ...errors import CooplabError

MAX_POLICIES = 256
"""The maximum number of distinct policies, so that a policy's index fits a uint8."""


def compute_policy_shares(tables: Tables | None, actions: Sequence[str]) -> dict[str, float]:
    """Return the share of players with each policy in `tables`.

    A policy's name lists its greedy action in each state.
    """
    if tables is None:
        raise CooplabError("policies() requires Q tables, and this game has none")
    if tables.values.ndim < 3:
        raise CooplabError("policies() requires Q tables that all have the same number of states")
    action_count, state_count = len(actions), tables.max_state_count
    if action_count ** min(state_count, 9) > MAX_POLICIES:
        raise CooplabError(
            f"{action_count} actions in {state_count:,} states exceed the limit of {MAX_POLICIES} policies"
        )

    player_count = len(tables.values)
    policy_indices = np.zeros(player_count, np.uint8)  # in base `action_count`, with one digit for each state
    for q_values in tables.values.transpose(1, 2, 0):
        max_values, greedy_actions = q_values[0], np.uint8(0)
        for action in range(1, action_count):  # several times faster than argmax along so short an axis
            greedy_actions = np.maximum(greedy_actions, (q_values[action] > max_values) * np.uint8(action))
            if action + 1 < action_count:
                max_values = np.maximum(max_values, q_values[action])
        policy_indices = policy_indices * np.uint8(action_count) + greedy_actions

    shares = np.bincount(policy_indices, minlength=action_count**state_count) / player_count
    separator = "" if max(map(len, actions)) == 1 else "_"
    policy_names = map(separator.join, product(actions, repeat=state_count))
    return dict(zip(policy_names, shares.tolist(), strict=True))
