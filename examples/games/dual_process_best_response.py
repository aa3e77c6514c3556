"""Dual-process players whose intuition learns by reinforcement, while their deliberation plays a best response.

The games and the learning are those of Mastrandrea, Boncinelli and Bilancini (arXiv:2306.11376). The best response
needs no belief about the partner: defection dominates in a one-shot game, and cooperation weakly dominates in a
repeated one if benefit > cost.
"""

from cooplab.rules import Chance, Positive, choice, per_end, per_link
from cooplab.rules.dual_process import action_gain, nudge, threshold_gain

actions = ()
cooperative = "helps"
defaults = {"network": "ring"}
labels = {
    "repeat_probability": ("Chance of repetition", "p_G", "Chance that a game is repeated, not one-shot"),
    "benefit": ("Benefit", "b", "What cooperation gives the partner"),
    "cost": ("Cost", "c", "What cooperation costs the player"),
    "learning_step": ("Learning step", "ε", "Step of each part of a strategy"),
    "mutation": ("Mutation", "μ", "Chance that a step goes the wrong way"),
    "p_intuitive": ("Intuitive cooperation", "p_int"),
    "threshold": ("Threshold", "d"),
    "mean_is_repeated": "Share of repeated games",
    "mean_deliberates": "Deliberation",
    "gain": "Payoff per game",
}


@per_link
def is_repeated(luck, repeat_probability: Chance = 0.5) -> bool:
    """Whether this round's game on a link is repeated."""
    return luck < repeat_probability


@per_end
def deliberates(previous_threshold, luck) -> bool:
    """A player deliberates if its cost of thought is below its threshold."""
    return luck < previous_threshold


@per_end
def helps(deliberates, is_repeated, previous_p_intuitive, luck, benefit=4.0, cost: Positive = 1.0) -> bool:
    """Whether a player cooperates on this link: as a best response, or with its learned probability."""
    return (is_repeated and benefit > cost) if deliberates else luck < previous_p_intuitive


@per_end
def gain(is_repeated, helps, other_helps, benefit, cost):
    """The payoff from one game. In a repeated game, only mutual help lasts."""
    return 0.0 if is_repeated and helps != other_helps else benefit * other_helps - cost * helps


@per_end
@choice("intuitive_c", "intuitive_d", "deliberate_c", "deliberate_d")
def case(deliberates, helps):
    """The mode and the action of one game."""
    return 2 * deliberates + (not helps)


def get_tallies(count_case, sum_gain_by_case):
    """For each case, the number of a player's games and their total payoff."""
    return tuple((float(count_case[case]), sum_gain_by_case[case]) for case in range(4))


def p_intuitive(
    previous_p_intuitive, count_case, sum_gain_by_case, luck, learning_step: Chance = 0.1, mutation: Chance = 0.05
):
    """The probability of cooperating by intuition."""
    advantage = action_gain(*get_tallies(count_case, sum_gain_by_case)[:2])
    return nudge(previous_p_intuitive, advantage, learning_step, luck < mutation)


def threshold(previous_threshold, count_case, sum_gain_by_case, luck, learning_step, mutation):
    """The highest cost of thought at which a player deliberates."""
    advantage = threshold_gain(previous_threshold, *get_tallies(count_case, sum_gain_by_case), strict=False)
    return nudge(previous_threshold, advantage, learning_step, luck < mutation)


def start_p_intuitive(luck):
    return luck


def start_threshold(luck):
    return luck
