"""Dual-process learners (Mastrandrea, Boncinelli and Bilancini, arXiv:2306.11376), written as a game.

On each link a player acts by intuition, or deliberates and learns whether the game is repeated. It then moves each part
of its strategy toward what paid better in this round. A seed gives another run here than in `DualProcessModel`.
"""

from cooplab.rules import Chance, choice, per_end, per_link, per_model
from cooplab.rules.dual_process import INTUITIVE, ONE_SHOT, REPEATED, action_gain, nudge, pooled, threshold_gain

actions = ()
cooperative = "helps"
defaults = {"network": "ring"}
SETTLING_ROUNDS = 100
labels = {
    "repeat_probability": ("Chance of repetition", "p_G", "Chance that a game is repeated, not one-shot"),
    "benefit": ("Benefit", "b", "What cooperation gives the partner"),
    "cost": ("Cost", "c", "What cooperation costs the player"),
    "learning_step": ("Learning step", "ε", "Step of each part of a strategy"),
    "mutation": ("Mutation", "μ", "Chance that a step goes the wrong way"),
    "p_intuitive": ("Intuitive cooperation", "p_int"),
    "p_one_shot": ("One-shot cooperation", "p_del^1s"),
    "p_repeated": ("Repeated cooperation", "p_del^rep"),
    "threshold": ("Threshold", "d"),
    "mean_is_repeated": "Share of repeated games",
    "mean_has_changed": "Share who changed strategy",
    "gain": "Payoff per game",
}


@per_link
def is_repeated(luck, repeat_probability: Chance = 0.5) -> bool:
    """Whether this round's game on a link is repeated."""
    return luck < repeat_probability


@per_end
@choice("intuitive", "one_shot", "repeated")
def context(is_repeated, previous_threshold, luck):
    """A player deliberates if its cost of thought is below its threshold."""
    return (REPEATED if is_repeated else ONE_SHOT) if luck < previous_threshold else INTUITIVE


@per_end
def helps(context, previous_p_intuitive, previous_p_one_shot, previous_p_repeated, luck) -> bool:
    """Whether a player cooperates on this link."""
    return luck < (previous_p_intuitive, previous_p_one_shot, previous_p_repeated)[context]


@per_end
def gain(is_repeated, helps, other_helps, benefit=4.0, cost=1.0):
    """The payoff from one game. In a repeated game, only mutual help lasts."""
    return 0.0 if is_repeated and helps != other_helps else benefit * other_helps - cost * helps


@per_end
@choice("intuitive_d", "intuitive_c", "one_shot_d", "one_shot_c", "repeated_d", "repeated_c")
def case(context, helps):
    """The context and the action of one game."""
    return 2 * context + helps


def get_tallies(count_case, sum_gain_by_case, context):
    """For C and for D in one context, the number of a player's games and their total payoff."""
    return tuple((float(count_case[case]), sum_gain_by_case[case]) for case in (2 * context + 1, 2 * context))


@per_model
def step_size(previous_quiet_rounds, learning_step: Chance = 0.1):
    """Learning ends once the population has settled."""
    return learning_step if previous_quiet_rounds < SETTLING_ROUNDS else 0.0


def p_intuitive(previous_p_intuitive, count_case, sum_gain_by_case, step_size, luck, mutation: Chance = 0.05):
    """The probability of cooperating by intuition."""
    advantage = action_gain(*get_tallies(count_case, sum_gain_by_case, INTUITIVE))
    return nudge(previous_p_intuitive, advantage, step_size, luck < mutation)


def p_one_shot(previous_p_one_shot, count_case, sum_gain_by_case, step_size, luck, mutation):
    """The probability of cooperating after deliberation, in a one-shot game."""
    advantage = action_gain(*get_tallies(count_case, sum_gain_by_case, ONE_SHOT))
    return nudge(previous_p_one_shot, advantage, step_size, luck < mutation)


def p_repeated(previous_p_repeated, count_case, sum_gain_by_case, step_size, luck, mutation):
    """The probability of cooperating after deliberation, in a repeated game."""
    advantage = action_gain(*get_tallies(count_case, sum_gain_by_case, REPEATED))
    return nudge(previous_p_repeated, advantage, step_size, luck < mutation)


def threshold(previous_threshold, count_case, sum_gain_by_case, step_size, luck, mutation):
    """The highest cost of thought at which a player deliberates."""
    intuitive, one_shot, repeated = tuple(get_tallies(count_case, sum_gain_by_case, context) for context in range(3))
    deliberate = pooled(one_shot[0], repeated[0]), pooled(one_shot[1], repeated[1])
    advantage = threshold_gain(previous_threshold, *intuitive, *deliberate, strict=False)
    return nudge(previous_threshold, advantage, step_size, luck < mutation)


def start_p_intuitive(luck):
    return luck


def start_p_one_shot(luck):
    return luck


def start_p_repeated(luck):
    return luck


def start_threshold(luck):
    return luck


def has_changed(
    p_intuitive,
    p_one_shot,
    p_repeated,
    threshold,
    previous_p_intuitive,
    previous_p_one_shot,
    previous_p_repeated,
    previous_threshold,
) -> bool:
    """Whether a player's strategy changed in this round."""
    previous_strategy = previous_p_intuitive, previous_p_one_shot, previous_p_repeated, previous_threshold
    return (p_intuitive, p_one_shot, p_repeated, threshold) != previous_strategy


@per_model
def quiet_rounds(previous_quiet_rounds, global_sum_has_changed) -> int:
    """The consecutive rounds in which at most one player changed. At 100 the run has settled."""
    return min(previous_quiet_rounds + 1, SETTLING_ROUNDS) if global_sum_has_changed <= 1 else 0


@per_model
def learning_rounds(previous_learning_rounds, previous_quiet_rounds) -> int:
    """The rounds that the run took to settle, or has taken so far."""
    return previous_learning_rounds + (previous_quiet_rounds < SETTLING_ROUNDS)
