"""The presenter of a game. Each variable's description is the docstring of its function in the game file."""

import inspect
from collections.abc import Mapping
from functools import partial
from typing import Any

from numpy.typing import NDArray

from ...analysis.labels import to_noun
from ...analysis.palette import WHITE, get_colour
from ...analysis.presentation import ChartSpec, Layer, LayerSource
from ...networks.options import WELL_MIXED
from ..parameters.pairwise import PairwiseParameters
from .population_model import MEAN_WINDOW, PopulationModel
from .presenter import MAIN_CHART_COUNT, MAX_ROW_LENGTH, Inspection, Presenter, format_numbers, format_payoff_table

MAX_VISIBLE_STATES = 10
"""The number of distinguishable colours."""
MAX_INSPECTED_STATES = 8
_ACTION_VERBS = {"C": "cooperates", "D": "defects"}


class PopulationPresenter(Presenter):
    model: PopulationModel

    def __init__(self, model: PopulationModel) -> None:
        super().__init__(model)
        self.game = model.population.game
        tables = model.population.tables
        self.state_count = tables.max_state_count if tables else 0

    def get_description(self) -> str:
        return " ".join(self.game.declarations.description.split()) or f"The game in {self.game}."

    def get_layers(self) -> dict[str, Layer]:
        read_actions = partial(self.model.variable, "action")
        labels, colours = self.get_action_labels(), self.labels.get_action_colours()
        description = "What each player did in this round."
        source = LayerSource("action")
        layers = {"actions": Layer("Actions", description, read_actions, labels, action_colours=colours, source=source)}
        layers |= {name: self._create_variable_layer(name) for name in self._get_visible_variables()}
        if self.state_count:
            layers |= self._create_table_layers()
        if self.model.space.label == WELL_MIXED:  # all its cooperators are in one cluster
            return layers
        description = "Cooperators who are joined through neighbours share a colour."
        return layers | {"clusters": Layer("Clusters", description, lambda: self.model.actions, scale="clusters")}

    def get_charts(self) -> dict[str, ChartSpec]:
        charts = {"cooperation": self._create_action_chart()}
        for name in self._get_charted_variables():
            charts[f"mean_{name}"] = self._create_measure_chart(f"mean_{name}", name)
        if self.state_count:
            charts |= self._create_table_charts()
        return charts

    def get_main_charts(self) -> list[str]:
        """Return the keys of the first chart, and of the charts of persistent variables and of tables."""
        charts = self.get_charts()
        persistent_names = [name for name in self.game.starts if name not in ("action", "payoff")]
        keys = [*list(charts)[:1], *(key for key in charts if key.startswith("cooperation_"))]
        keys += [f"{prefix}{name}" for name in persistent_names for prefix in ("", "mean_", "share_")]
        keys += ["states", "delta_q"] if self.state_count > len(self.game.actions) else ["delta_q"]
        keys += [] if self.game.actions else charts
        selected_keys = [key for key in dict.fromkeys(keys) if key in charts]
        return selected_keys[:MAIN_CHART_COUNT]

    def get_payoff_tables(self) -> dict[str, list[list[str]]]:
        parameters = self.model.parameters
        if not isinstance(parameters, PairwiseParameters):
            return {}
        payoffs = parameters.get_payoff_matrix()
        if payoffs.keys() & parameters.get_unused_parameters():  # the user's rules have replaced the matrix
            return {}
        matrix = [[payoffs[f"payoff_{action}{other_action}"] for other_action in "cd"] for action in "cd"]
        return {"Payoff per neighbour": format_payoff_table(matrix)}

    def get_paintable_actions(self) -> tuple[str, ...]:
        return self.game.actions if self.model.can_paint else ()

    def get_snapshot(self) -> NDArray[Any]:
        """Return each player's action index, or with two actions a bool array that is True for C."""
        actions = self.model.variable("action")
        return actions == 0 if len(self.game.actions) == 2 else actions

    def inspect_player(self, index: int) -> Inspection:
        player_values = self.model.inspect(index)
        details = self._format_player_details(player_values)
        if not self.state_count:
            return Inspection(details)
        current_state = player_values["state"]
        tables = {name: player_values[f"{name}_table"] for name in self.game.updates}
        state_count = len(next(iter(tables.values())))
        first_state = max(0, min(current_state - MAX_INSPECTED_STATES // 2, state_count - MAX_INSPECTED_STATES))
        states = range(first_state, min(state_count, first_state + MAX_INSPECTED_STATES))
        rows = [["state", *(f"s{state}" for state in states)]]
        for name, table in tables.items():
            for column, action in enumerate(self.game.actions):
                rows.append([f"{name.upper()}({action})", *(f"{table[state][column]:.2f}" for state in states)])
        state_title = to_noun(self.labels.get_state(current_state).title)
        state_text = f"state s{current_state}" + ("" if state_title == f"s{current_state}" else f" ({state_title})")
        return Inspection([*details, state_text], rows, 1 + current_state - first_state)

    def get_status(self) -> str:
        return f"{self.model.cooperation:.1%} cooperate"

    def get_report(self) -> dict[str, str]:
        model = self.model
        mean = f"{model.cooperation_mean:.3f} over the last {min(model.round, MEAN_WINDOW)} rounds"
        rows = {"round": f"{model.round:,}", "cooperation": f"{model.cooperation:.3f} now, {mean}"}
        for name, value in model.measures().items():
            if name.startswith(("share_", "mean_")):
                rows[name] = f"{value:.3f}"
        if self.state_count:
            rows["state"] = format_numbers(*range(min(self.state_count, MAX_ROW_LENGTH + 1)), format_spec="7d")
            rows["density"] = format_numbers(*model.state_density)
            rows["ΔQ"] = format_numbers(*model.delta_q, format_spec="+7.2f")
        return rows

    def get_result(self) -> dict[str, Any]:
        """Return the model's summary, with the per-state columns replaced by two lists."""
        model = self.model
        result = {name: value for name, value in model.summary().items() if name not in model._state_columns}
        if self.state_count:
            result |= {"state_density": model.state_density.tolist(), "delta_q": model.delta_q.tolist()}
        return result

    def _get_visible_variables(self) -> list[str]:
        return [name for name in self.model.population.variables if name not in ("action", "state")]

    def _get_charted_variables(self) -> list[str]:
        return self._get_visible_variables()

    def _format_player_details(self, player_values: Mapping[str, Any]) -> list[str]:
        details = [self._format_action(player_values["action"])]
        for name in self._get_visible_variables():
            value = player_values[name]
            text = ("no", "yes")[value] if isinstance(value, bool) else f"{value:.4g}"
            details.append(f"{to_noun(self.labels.get_variable(name).title)}: {text}")
        return details

    def _format_action(self, index: int) -> str:
        action = self.game.actions[index]
        is_declared = action in self.game.declarations.labels
        return self.labels.actions[action].title if is_declared else _ACTION_VERBS.get(action, action)

    def _create_measure_chart(self, column: str, variable: str) -> ChartSpec:
        label, is_share = self.labels.get_measure(column), self.game.value_types[variable] is bool
        description = label.description or self._describe_variable(variable)
        return ChartSpec(label.title, description, {column: ""}, is_share, symbol=label.symbol)

    def _create_variable_layer(self, name: str) -> Layer:
        title, description = self.labels.get_variable(name).title, self._describe_variable(name)
        read_values = partial(self.model.variable, name)
        if self.game.value_types[name] is bool:
            return Layer(title, description, read_values, ("no", "yes"), "states", source=LayerSource(name))
        return Layer(title, description, read_values, scale="range", source=LayerSource(name))

    def _create_table_layers(self) -> dict[str, Layer]:
        visible_count = min(self.state_count, MAX_VISIBLE_STATES)
        labels = [self.labels.get_state(state).title for state in range(visible_count)]
        if visible_count < self.state_count:
            labels[-1] += "+"

        def read_clipped_states() -> NDArray[Any]:
            return self.model.variable("state").clip(max=visible_count - 1)

        layers = {
            "state": Layer(
                "State",
                self._describe_state(),
                read_clipped_states,
                tuple(labels),
                "states",
                self._get_state_colours(),
                source=LayerSource("state"),
            )
        }
        for state in range(visible_count):
            read_values = partial(self.model.preferences, state)
            layers[f"delta_q_{state}"] = Layer(
                f"ΔQ in {to_noun(self.labels.get_state(state).title)}",
                self._describe_delta_q(),
                read_values,
                scale="diverging",
                source=LayerSource(state=state),
            )
        return layers

    def _create_action_chart(self) -> ChartSpec:
        if len(self.game.actions) > 2:
            columns = {f"share_{action.lower()}": label.title for action, label in self.labels.actions.items()}
            description = "The share of players who take each action."
            return ChartSpec(
                "Share of each action", description, columns, action_colours=self.labels.get_action_colours()
            )
        baseline = self.model.model_spec.get_baseline(self.model.parameters)
        title, symbol, description, _ = self.labels.get_measure("cooperation")
        if baseline:
            description += f" The grey dashed line is its level with {baseline[1]}."
        return ChartSpec(title, description, {"cooperation": ""}, baseline=baseline, symbol=symbol)

    def _create_table_charts(self) -> dict[str, ChartSpec]:
        states = range(min(self.state_count, MAX_VISIBLE_STATES))
        density_columns = {f"state_density_{state}": self.labels.get_state(state).title for state in states}
        delta_q_columns = {f"delta_q_{state}": self.labels.get_state(state).title for state in states}
        density_description, colours = self._describe_state(), self._get_state_colours()
        if self.state_count > MAX_VISIBLE_STATES:
            density_description += f" The first {MAX_VISIBLE_STATES} of {self.state_count:,} states are drawn."
        delta_q_title = f"ΔQ = Q({self.game.actions[0]}) − Q({self.game.actions[1]})"
        return {
            "states": ChartSpec("Share in each state", density_description, density_columns, action_colours=colours),
            "delta_q": ChartSpec(
                delta_q_title,
                self._describe_delta_q(),
                delta_q_columns,
                is_share=False,
                baseline=(0, ""),
                action_colours=colours,
            ),
        }

    def _get_state_colours(self) -> tuple[str, ...]:
        """Return each state's declared colour. A state that is the player's last action defaults to its colour."""
        state_count, rule = min(self.state_count, MAX_VISIBLE_STATES), self.game.rules["state"]
        default_colours = self.labels.get_action_colours()
        is_last_action = state_count == len(default_colours) and tuple(rule.argument_names) == ("action",)
        if not is_last_action or WHITE in default_colours:
            default_colours = tuple(get_colour(state, state_count) for state in range(state_count))
        return tuple(self.labels.get_state(state).colour or colour for state, colour in enumerate(default_colours))

    def _describe_variable(self, name: str) -> str:
        rule = self.game.rules.get(name) or self.game.starts[name]
        docstring = inspect.getdoc(rule.function) or f"The result of {rule.name}() in {rule.source_name}."
        return self.labels.get_variable(name).description or " ".join(docstring.split())

    def _describe_state(self) -> str:
        description = self._describe_variable("state")
        return f"A player chooses by its state (s0, s1, …), which is {description[0].lower()}{description[1:]}"

    def _describe_delta_q(self) -> str:
        first_action, second_action = self.game.actions[:2]
        return (
            "Q is a player's estimate of the rewards to come if it takes an action in a state. "
            f"ΔQ is Q({first_action}) − Q({second_action}): above 0, the player prefers {first_action} there."
        )
