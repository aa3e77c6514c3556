"""Pure functions for one player, and the games that are composed of them. Both engines run this code."""

from .actions import C, D
from .labels import Label
from .markers import Move, Rewire, array, choice, moves, per_end, per_group, per_link, per_member, per_model, rewires
from .parts import epsilon_greedy, fermi, greedy, pairwise, pot_share, q_update, sarsa_update, softmax
from .ranges import Chance, Positive

__all__ = [
    "C",
    "Chance",
    "D",
    "Label",
    "Move",
    "Positive",
    "Rewire",
    "array",
    "choice",
    "epsilon_greedy",
    "fermi",
    "greedy",
    "moves",
    "pairwise",
    "per_end",
    "per_group",
    "per_link",
    "per_member",
    "per_model",
    "pot_share",
    "q_update",
    "rewires",
    "sarsa_update",
    "softmax",
]
