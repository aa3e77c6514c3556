"""The presenter of the punishment model."""

import inspect
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from ...analysis.palette import COLOURS
from ...analysis.presentation import Layer, LayerSource
from ..base.population_presenter import PopulationPresenter

if TYPE_CHECKING:
    from .model import PunishmentModel


class PunishmentPresenter(PopulationPresenter):
    model: PunishmentModel

    def get_description(self) -> str:
        rules = self.model.parameters.rules
        if rules:
            overrides = " ".join(f"{name}: {self._describe_override(name)}" for name in rules.replacements)
            return f"Q-learners who may fine defectors, with the rules in {rules}. {overrides}"
        return (
            "Each player learns from its own rewards whether to cooperate (C) or defect (D), "
            "and cooperators sometimes pay to fine defectors. At the default cost, cooperation falls near round "
            "10,000, because a cooperator among defectors pays to punish each of them. Wait for white clusters, "
            "inside which nobody needs to punish: they grow slowly, over a million rounds and more."
        )

    def get_layers(self) -> dict[str, Layer]:
        layers = super().get_layers()
        labels = (*self.get_action_labels(), "Punishers")
        colours = (*self.labels.get_action_colours(), COLOURS[0])
        description = "Cooperators who paid to fine their defecting neighbours."
        punisher_layer = Layer(
            "Punishers",
            description,
            self._read_punisher_layer,
            labels,
            action_colours=colours,
            source=LayerSource("action", overlay="punishes"),
        )
        return {"actions": layers["actions"], "punishers": punisher_layer} | layers

    def _read_punisher_layer(self) -> NDArray[Any]:
        """Return each player's category: 0 for a cooperator, 1 for a defector and 2 for a punisher."""
        return np.where(self.model.punishers, 2, self.model.variable("action"))

    def _get_visible_variables(self) -> list[str]:
        return ["payoff"]

    def _get_charted_variables(self) -> list[str]:
        return []

    def _format_player_details(self, player_values: Mapping[str, Any]) -> list[str]:
        action = "punishes" if player_values["punishes"] else self._format_action(not player_values["cooperates"])
        return [action, f"reward {player_values['reward']:.2f}"]

    def _describe_override(self, name: str) -> str:
        docstring = inspect.getdoc(self.game.all_rules[name].function) or "replaced."
        return " ".join(docstring.split())
