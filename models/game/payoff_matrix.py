"""Derives the payoff matrix of a game in which each player plays a two-player game with each neighbour."""

import math
from collections.abc import Mapping

from ...engine.frontend.game import Game

_TEST_COUNTS = (2, 1), (1, 3), (0, 4), (5, 0)


def find_payoff_matrix(game: Game, parameter_values: Mapping[str, object]) -> list[list[float]] | None:
    """Return the payoff matrix of `game` by own and neighbour's action.

    Return None unless `payoff` is the sum or the mean of such entries.
    """
    rule = game.rules.get("payoff")
    if rule is None or game.actions != ("C", "D"):
        return None
    parameters = {name: parameter_values[name] for name in game.declared_parameters}

    def evaluate_payoff(action: int, count_c: int, count_d: int) -> float:
        neighbourhood = {"count_c": count_c, "count_d": count_d, "degree": count_c + count_d}
        arguments = {**neighbourhood, "action": action, "cooperates": action == 0, **parameters}
        return float(rule.function(**{name: arguments[name] for name in rule.argument_names}))

    try:
        matrix = [[evaluate_payoff(action, 1, 0), evaluate_payoff(action, 0, 1)] for action in (0, 1)]
        cases = [
            (evaluate_payoff(action, count_c, count_d), count_c * row[0] + count_d * row[1], count_c + count_d)
            for action, row in enumerate(matrix)
            for count_c, count_d in _TEST_COUNTS
        ]
    except LookupError, ArithmeticError, ValueError:  # it reads another variable, or is undefined for these counts
        return None
    is_sum = all(math.isclose(payoff, total, abs_tol=1e-9) for payoff, total, _ in cases)
    is_mean = all(math.isclose(payoff * degree, total, abs_tol=1e-9) for payoff, total, degree in cases)
    return matrix if is_sum or is_mean else None
