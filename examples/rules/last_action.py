"""The state is the player's last action: 1 after cooperating, and 0 after defecting."""


def states() -> int:
    return 2


def state(cooperates: bool) -> int:
    return 1 if cooperates else 0
