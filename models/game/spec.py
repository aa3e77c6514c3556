"""The registry's description of the game model."""

from pathlib import Path

lazy import numpy as np

from ...analysis.labels import Labels
from ...networks.options import LATTICE
from ...rules.markers import Owner
from ..parameters.common import Parameters
from ..parameters.model_spec import ModelSpec
from .parameters import GameParameters
lazy from .labels import create_game_labels
lazy from .measures import measure_variables


class GameSpec(ModelSpec[GameParameters]):
    parameter_schema = GameParameters
    description = "Any game that is written as a file of plain functions."
    default_rounds = 10_000

    def get_title(self, parameters: GameParameters) -> str:
        return str(parameters.game)

    def get_labels(self, parameters: GameParameters) -> Labels:
        return super().get_labels(parameters) | create_game_labels(parameters.game)

    def describe_rules(self, parameters: GameParameters) -> str:
        """Return a methods paragraph, built from the docstrings of the game's file and of its functions."""
        game = parameters.game
        sentences = [f"We simulated the game {Path(game.source_name).name}.", game.declarations.description]
        if game.actions:
            sentences.append(f"The actions are {', '.join(game.actions)}.")
        rule_descriptions = [
            f"{rule.name} ({docstring[0].lower()}{docstring[1:].rstrip().removesuffix('.')})"
            if docstring
            else rule.name
            for rule in game.round_rules
            for docstring in [rule.function.__doc__]
        ]
        sentences.append(f"The rules of a round are, in order: {'; '.join(rule_descriptions)}.")
        return " ".join(" ".join(sentences).split())

    def has_actions(self, parameters: GameParameters) -> bool:
        return bool(parameters.game.actions)

    def get_default_measure(self, parameters: GameParameters) -> str:
        """Return the cooperation measure if the game defines one, or else the mean of its first numeric variable."""
        game = parameters.game
        if game.actions or game.declarations.cooperative:
            return self.default_measure if game.actions else "cooperation"
        measure_names = list(measure_variables(game, dict.fromkeys(game.value_types, np.zeros(1))))
        return next((name for name in measure_names if name.startswith("mean_")), next(iter(measure_names), "round"))

    def estimate_round_nanoseconds(self, parameters: GameParameters) -> float:
        game, (player_count, edge_count) = parameters.game, parameters.count_players_and_edges()
        link_value_count = sum(spec.owner in (Owner.GROUP, Owner.MEMBER) for spec in game.specs.values())
        extra_nanoseconds = 1.0 * link_value_count * edge_count + 4.0 * player_count * bool(
            game.features or game.decisions
        )
        return estimate_game_round_nanoseconds(parameters) + extra_nanoseconds


def estimate_game_round_nanoseconds(parameters: Parameters) -> float:
    player_count, edge_count = parameters.count_players_and_edges()
    if parameters.get_builtin_value("schedule") == "random":
        return 6 * player_count + 2 * edge_count
    return 0.72 * player_count if parameters.network == LATTICE else 1.2 * player_count + 0.5 * edge_count
