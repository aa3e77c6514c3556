"""The Mesa agents. Each is a view of its model's arrays, and calls the functions in `rules`."""

from ..rules.actions import Action, C, D
from .dual_process import DualProcessPlayer
from .game_player import GamePlayer
from .imitator import Imitator
from .q_learner import QLearner

__all__ = ["Action", "C", "D", "DualProcessPlayer", "GamePlayer", "Imitator", "QLearner"]
