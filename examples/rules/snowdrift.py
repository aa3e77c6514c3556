"""The snowdrift game, without punishment. Both players gain 1 if either cooperates; cooperators share `effort`."""


def payoff(cooperates: bool, cooperating: float, defecting: float, effort: float = 0.6) -> float:
    if cooperates:
        return cooperating * (1 - effort / 2) + defecting * (1 - effort)
    return cooperating
