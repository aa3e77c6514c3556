"""Dual-process learning (Mastrandrea, Boncinelli and Bilancini, arXiv:2306.11376).

A strategy is (p_intuitive, p_one_shot, p_repeated, threshold). docs/models.md lists the corrections to the paper.
"""

INTUITIVE, ONE_SHOT, REPEATED = 0, 1, 2
"""The contexts in which a player acts. Each is also the index of its cooperation probability in a strategy."""
THRESHOLD = 3
STRATEGY_COMPONENTS = ("p_intuitive", "p_one_shot", "p_repeated", "threshold")

TOLERANCE = 1e-9
"""A smaller difference is rounding error: it does not break a tie, and a value this close to 0 or 1 is clamped."""

CONVERGENCE_WINDOW = 100
"""A run has settled after this many consecutive rounds in which at most one player changed."""

type Tally = tuple[float, float]
"""The number of games in which one action was played in one context, and their total payoff."""


def deliberates(cost_of_thought: float, threshold: float) -> bool:
    return cost_of_thought < threshold


def cooperates(
    luck: float, p_intuitive: float, p_one_shot: float, p_repeated: float, is_deliberating: bool, is_repeated: bool
) -> bool:
    p_deliberate = p_repeated if is_repeated else p_one_shot
    return luck < (p_deliberate if is_deliberating else p_intuitive)


def context(is_deliberating: bool, is_repeated: bool) -> int:
    return (REPEATED if is_repeated else ONE_SHOT) if is_deliberating else INTUITIVE


def exchange(is_repeated: bool, player_cooperates: bool, partner_cooperates: bool) -> tuple[bool, bool]:
    """Whether a player pays the cost, and whether it receives the benefit. A repeated game needs both to cooperate."""
    pays_cost = player_cooperates & (partner_cooperates | (not is_repeated))
    receives_benefit = partner_cooperates & (player_cooperates | (not is_repeated))
    return pays_cost, receives_benefit


def tally(game_count: float, paid_count: float, received_count: float, benefit: float, cost: float) -> Tally:
    return game_count, received_count * benefit - paid_count * cost


def action_gain(tally_c: Tally, tally_d: Tally) -> float:
    """The mean payoff of C minus that of D, times a positive factor. 0 unless both actions were played."""
    (count_c, total_c), (count_d, total_d) = tally_c, tally_d
    difference = total_c * count_d - total_d * count_c
    return difference if abs(difference) > TOLERANCE * count_c * count_d else 0.0


def mode_payoff(tally_c: Tally, tally_d: Tally) -> float:
    """The average of the mean payoffs of C and of D. If only one action was played, its mean payoff."""
    (count_c, total_c), (count_d, total_d) = tally_c, tally_d
    count_product = count_c * count_d
    numerator = total_c * count_d + total_d * count_c if count_product else total_c + total_d
    denominator = 2 * count_product if count_product else max(count_c + count_d, 1.0)
    return numerator / denominator


def pooled(left: Tally, right: Tally) -> Tally:
    return left[0] + right[0], left[1] + right[1]


def threshold_gain(
    threshold: float, intuitive_c: Tally, intuitive_d: Tally, deliberate_c: Tally, deliberate_d: Tally, strict: bool
) -> float:
    """The payoff of deliberation, minus the threshold and the payoff of intuition. 0 unless both modes were used."""
    if strict:
        count_product = intuitive_c[0] * intuitive_d[0] * deliberate_c[0] * deliberate_d[0]
    else:
        count_product = (intuitive_c[0] + intuitive_d[0]) * (deliberate_c[0] + deliberate_d[0])
    gain = mode_payoff(deliberate_c, deliberate_d) - threshold - mode_payoff(intuitive_c, intuitive_d)
    return gain if (count_product > 0) & (abs(gain) > TOLERANCE) else 0.0


def nudge(value: float, gain: float, step: float, mutates: bool) -> float:
    """`value` after one step in the direction of the gain, or against it under mutation, clamped to [0, 1]."""
    new_value = value + (step if (gain > 0) != mutates else -step)
    new_value = 0.0 if new_value < TOLERANCE else 1.0 if new_value > 1 - TOLERANCE else new_value
    return value if gain == 0 else new_value


def frozen(
    p_intuitive: float, p_one_shot: float, p_repeated: float, threshold: float, repeat_probability: float
) -> bool:
    """Whether a player always uses one mode, and one action in each context, so that all its gains stay 0."""
    is_one_shot_fixed = certain(p_one_shot) | (repeat_probability == 1)
    is_repeated_fixed = certain(p_repeated) | (repeat_probability == 0)
    return ((threshold == 0) & certain(p_intuitive)) | ((threshold == 1) & is_one_shot_fixed & is_repeated_fixed)


def certain(probability: float) -> bool:
    return (probability == 0) | (probability == 1)


def quiet_rounds(previous_count: int, changed_player_count: int) -> int:
    """The new number of consecutive rounds in which at most one player changed."""
    return previous_count + 1 if changed_player_count <= 1 else 0
