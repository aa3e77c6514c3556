"""The Ising model with Glauber dynamics, as a coordination game. Its critical point and exponents are known exactly."""

import math

from cooplab.rules import C, D, Positive, per_model

schedule = "random"
labels = {"temperature": ("Temperature", "T"), "magnetisation": ("Magnetisation", "|m|")}


def start_action():
    return C


def action(count_previous_c, count_previous_d, luck, temperature: Positive = 2.27):
    return C if luck < 1 / (1 + math.exp(-2 * (count_previous_c - count_previous_d) / temperature)) else D


@per_model
def magnetisation(global_share_c):
    return abs(2 * global_share_c - 1)
