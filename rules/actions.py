"""The two actions."""

from enum import IntEnum


class Action(IntEnum):
    """An action, and its column in a Q-table."""

    C = 0
    D = 1


C, D = Action.C, Action.D
