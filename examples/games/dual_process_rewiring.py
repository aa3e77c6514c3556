"""Dual-process learners who also replace links that pay little, so that the network evolves with their strategies.

The games and the learning are those of Mastrandrea, Boncinelli and Bilancini (arXiv:2306.11376). The rewiring is ours.
"""

from cooplab.rules import Chance, Rewire, choice, per_end, per_link, per_model, rewires
from cooplab.rules.dual_process import INTUITIVE, ONE_SHOT, REPEATED, action_gain, nudge, pooled, threshold_gain

actions = ()
cooperative = "help_share"
defaults = {"network": "ring"}
labels = {
    "repeat_probability": ("Chance of repetition", "p_G", "Chance that a game is repeated, not one-shot"),
    "benefit": ("Benefit", "b", "What cooperation gives the partner"),
    "cost": ("Cost", "c", "What cooperation costs the player"),
    "learning_step": ("Learning step", "ε", "Step of each part of a strategy"),
    "mutation": ("Mutation", "μ", "Chance that a step goes the wrong way"),
    "switch_probability": ("Switching probability", "w", "Chance that a player reviews one of its links in a round"),
    "by_payoff": ("Rewiring by payoff", "", "If false, a reviewed link is replaced whatever it paid"),
    "p_intuitive": ("Intuitive cooperation", "p_int"),
    "p_one_shot": ("One-shot cooperation", "p_del^1s"),
    "p_repeated": ("Repeated cooperation", "p_del^rep"),
    "threshold": ("Threshold", "d"),
    "mean_is_repeated": "Share of repeated games",
    "share_switch": "Share who replace a link",
    "mean_is_isolated": "Share without a link",
    "help_share": "Cooperation",
    "deliberation": "Deliberation",
    "gain": "Payoff per game",
}


@rewires
def switch(partner_gain, mean_gain, degree, player_count, luck, switch_probability: Chance = 0.1, by_payoff=True):
    """Whether to move one random link to a stranger, because it paid less than the player's mean in this round."""
    is_reviewed = luck < switch_probability and 0 < degree < player_count - 1
    is_below_mean = partner_gain < mean_gain - 1e-9  # a mean of equal payoffs can be rounded up
    return Rewire.RANDOM if is_reviewed and (is_below_mean or not by_payoff) else Rewire.KEEP


def is_isolated(degree) -> bool:
    """Whether a player has no link, and so neither plays nor learns."""
    return degree == 0


@per_model
def help_share(global_mean_helps):
    """The share of this round's actions that were cooperative."""
    return global_mean_helps


@per_model
def deliberation(global_share_context):
    """The share of this round's actions that were deliberate."""
    return 1 - global_share_context[INTUITIVE]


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


def p_intuitive(
    previous_p_intuitive, count_case, sum_gain_by_case, luck, learning_step: Chance = 0.1, mutation: Chance = 0.05
):
    """The probability of cooperating by intuition."""
    advantage = action_gain(*get_tallies(count_case, sum_gain_by_case, INTUITIVE))
    return nudge(previous_p_intuitive, advantage, learning_step, luck < mutation)


def p_one_shot(previous_p_one_shot, count_case, sum_gain_by_case, luck, learning_step, mutation):
    """The probability of cooperating after deliberation, in a one-shot game."""
    advantage = action_gain(*get_tallies(count_case, sum_gain_by_case, ONE_SHOT))
    return nudge(previous_p_one_shot, advantage, learning_step, luck < mutation)


def p_repeated(previous_p_repeated, count_case, sum_gain_by_case, luck, learning_step, mutation):
    """The probability of cooperating after deliberation, in a repeated game."""
    advantage = action_gain(*get_tallies(count_case, sum_gain_by_case, REPEATED))
    return nudge(previous_p_repeated, advantage, learning_step, luck < mutation)


def threshold(previous_threshold, count_case, sum_gain_by_case, luck, learning_step, mutation):
    """The highest cost of thought at which a player deliberates."""
    intuitive, one_shot, repeated = tuple(get_tallies(count_case, sum_gain_by_case, context) for context in range(3))
    deliberate = pooled(one_shot[0], repeated[0]), pooled(one_shot[1], repeated[1])
    advantage = threshold_gain(previous_threshold, *intuitive, *deliberate, strict=False)
    return nudge(previous_threshold, advantage, learning_step, luck < mutation)


def start_p_intuitive(luck):
    return luck


def start_p_one_shot(luck):
    return luck


def start_p_repeated(luck):
    return luck


def start_threshold(luck):
    return luck
