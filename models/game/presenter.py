"""The presenter of a game, with its choices, its links, groups and model variables, and its empty cells."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...analysis.labels import to_noun
from ...analysis.presentation import EMPTY_CELL, ChartSpec, Layer
from ...engine.frontend.features import Feature
from ...rules.markers import Owner
from ..base.population_presenter import PopulationPresenter
from ..base.presenter import format_payoff_table
from .labels import list_layer_variables
from .measures import get_value_names
from .payoff_matrix import find_payoff_matrix


class GamePresenter(PopulationPresenter):
    @property
    def has_changing_links(self) -> bool:
        return Feature.REWIRING in self.game.features

    def get_layers(self) -> dict[str, Layer]:
        if self.game.actions:
            layers = super().get_layers()
        else:
            layers = {name: self._create_variable_layer(name) for name in self._get_visible_variables()}
        degrees = Layer("Degree", "The number of neighbours.", lambda: self.model.space.topology.degrees, scale="range")
        has_changing_degrees = bool(self.model.population.space.arrays)
        return layers | {"degree": degrees} if has_changing_degrees or not layers else layers

    def get_payoff_tables(self) -> dict[str, list[list[str]]]:
        matrix = find_payoff_matrix(self.game, vars(self.model.parameters))
        return {"Payoff per neighbour": format_payoff_table(matrix)} if matrix else {}

    def get_charts(self) -> dict[str, ChartSpec]:
        game, charts = self.game, {}
        if game.actions:
            charts["cooperation"] = self._create_action_chart()
        for name in game.declarations.cooperative if not game.actions else ():
            charts["cooperation"] = self._create_measure_chart("cooperation", name)
        for name in game.declarations.measure_by:
            column_names = [f"cooperation_{name}_{value}" for value in get_value_names(game.variables[name])]
            columns = dict(zip(column_names, self._get_choice_titles(name) or ("no", "yes"), strict=True))
            if game.actions:
                description = self._describe_variable(name)
                charts[f"cooperation_{name}"] = ChartSpec(
                    f"Cooperation by {to_noun(self.labels.get_variable(name).title)}", description, columns
                )
        charted_names = [
            name for name, spec in game.variables.items() if not (spec.is_array or spec.decision or spec.effect)
        ]
        for name in (name for name in charted_names if name not in ("action", *game.declarations.cooperative)):
            chart = self._create_variable_chart(name)
            charts[f"share_{name}" if len(chart.columns) > 1 else next(iter(chart.columns))] = chart
        return charts | (self._create_table_charts() if self.state_count else {})

    def get_snapshot(self) -> NDArray[Any]:
        """Return the actions, or the values of the first layer if the game has no actions.

        An empty cell is `EMPTY_CELL` among actions, and NaN otherwise.
        """
        model = self.model
        if not self.game.actions:
            values = np.array(next(iter(self.get_layers().values())).read_values())
            return model.space.arrange_in_cells(values.astype(float), np.nan) if model.space.has_empty_cells else values
        if model.space.has_empty_cells:
            return model.space.arrange_in_cells(model.variable("action"), EMPTY_CELL)
        return super().get_snapshot()

    def get_status(self) -> str:
        if self.game.actions:
            return super().get_status()
        name = self.model.model_spec.get_default_measure(self.model.parameters)
        return f"{to_noun(self.labels.get_measure(name).title)} {self.model.measures()[name]:.3g}"

    def get_report(self) -> dict[str, str]:
        rows = super().get_report() if self.game.actions else {"round": f"{self.model.round:,}"}
        hidden_names = {*rows, "cooperation_mean", *self.model._state_columns}
        return rows | {
            name: f"{value:.3f}" for name, value in self.model.measures().items() if name not in hidden_names
        }

    def _get_visible_variables(self) -> list[str]:
        return list_layer_variables(self.game)

    def _format_player_details(self, player_values: Mapping[str, Any]) -> list[str]:
        details = [self._format_action(player_values["action"])] if self.game.actions else []
        for name in self._get_visible_variables():
            value, choices = player_values[name], self._get_choice_titles(name)
            text = choices[value] if choices else ("no", "yes")[value] if isinstance(value, bool) else f"{value:.4g}"
            details.append(f"{to_noun(self.labels.get_variable(name).title)}: {text}")
        return details

    def _create_variable_layer(self, name: str) -> Layer:
        layer, choices = super()._create_variable_layer(name), self._get_choice_titles(name)
        if not choices:
            return layer
        return replace(layer, read_values=partial(self.model.variable, name), labels=choices, scale="states")

    def _create_variable_chart(self, name: str) -> ChartSpec:
        spec = self.game.variables[name]
        if spec.owner is Owner.MODEL or not spec.choices:
            return self._create_measure_chart(name if spec.owner is Owner.MODEL else f"mean_{name}", name)
        column_names = [f"share_{name}_{value}" for value in get_value_names(spec)]
        columns = dict(zip(column_names, self._get_choice_titles(name), strict=True))
        title = f"Share of each {to_noun(self.labels.get_variable(name).title)}"
        return ChartSpec(title, self._describe_variable(name), columns)

    def _get_choice_titles(self, name: str) -> tuple[str, ...]:
        choices = self.game.variables[name].choices
        return tuple(to_noun(self.labels.get_variable(f"{name}.{choice}").title) for choice in choices)
