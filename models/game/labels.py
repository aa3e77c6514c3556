"""The labels of a game: those that its file declares, and those that follow from them."""

import re
from functools import lru_cache

import numpy as np

from ...analysis.labels import STANDARD_MEASURES, Labels, create_action_labels, format_name, to_noun
from ...engine.frontend.game import Game
from ...errors import RuleError, format_unknown_name
from ...rules.labels import Label
from ...rules.markers import Owner
from .measures import get_value_names, measure_variables


@lru_cache(maxsize=32)
def create_game_labels(game: Game) -> Labels:
    """Create the labels of `game`, except those of its parameters, which are in the parameter schema."""
    declared_labels = game.declarations.labels
    labels = Labels(
        actions=create_action_labels(game.actions, declared_labels),
        states={name: label for name, label in declared_labels.items() if _is_state_name(game, name)},
        variables=_create_variable_labels(game),
    )
    measures = _create_measure_labels(game, labels)
    measures |= _create_type_labels(game, labels, measures)
    overridden_names = (measures.keys() | STANDARD_MEASURES.keys()) & declared_labels.keys() - game.variables.keys()
    measures |= {name: _complete_label(declared_labels[name], measures.get(name)) for name in sorted(overridden_names)}
    if "cooperation" in measures and "cooperation_mean" not in declared_labels:
        measures["cooperation_mean"] = measures["cooperation"]
    return labels | Labels(measures=measures, snapshot={} if game.actions else _select_snapshot_labels(game, labels))


def list_layer_variables(game: Game) -> list[str]:
    """Return the names of the numeric and choice variables of a player in `game`, except its action and states."""
    return [
        name
        for name, spec in game.variables.items()
        if spec.owner is Owner.PLAYER and not (spec.is_array or spec.decision or name == "action")
    ]


def _select_snapshot_labels(game: Game, labels: Labels) -> dict[str, Label]:
    layer_names = list_layer_variables(game)[:1]
    return {name: label for name, label in labels.variables.items() if name.partition(".")[0] in layer_names}


def check_label_names(game: Game, parameter_names: list[str]) -> None:
    """Raise `RuleError` if `game` labels an unknown name, assigns a colour to a non-action, or repeats a colour."""
    labels = create_game_labels(game)
    known_names = [*parameter_names, *labels.actions, *labels.states, *labels.variables, *labels.measures]
    for name, label in game.declarations.labels.items():
        if name not in known_names:
            raise RuleError(f"labels in {game} has an {format_unknown_name('name', name, known_names)}")
        if label.colour and name not in game.actions:
            raise RuleError(f"labels in {game} assigns {name!r} the colour {label.colour}, but only an action has one")
    colours = [colour.lower() for colour in labels.get_action_colours()]
    if duplicates := [colour for colour in colours if colours.count(colour) > 1]:
        raise RuleError(f"labels in {game} assigns two actions the colour {duplicates[0]}")


def _is_state_name(game: Game, name: str) -> bool:
    if not (game.updates and re.fullmatch(r"s(0|[1-9]\d{0,7})", name)):
        return False
    has_fixed_count = game.states_rule is None or not game.states_rule.argument_names
    return not has_fixed_count or int(name[1:]) < game.count_states(0, {})


def _complete_label(declared_label: Label, default_label: Label | None) -> Label:
    return declared_label._replace(
        description=declared_label.description or (default_label.description if default_label else "")
    )


def _create_variable_labels(game: Game) -> dict[str, Label]:
    """Create the label of each variable of `game`. The default description is the docstring of its function."""
    labels = {}
    for name, spec in game.variables.items():
        rule = game.functions.get(name) or game.functions[f"start_{name}"]
        labels[name] = Label(format_name(name), "", " ".join((rule.function.__doc__ or "").split()))
        if spec.choices and name != "action":
            labels |= {f"{name}.{choice}": Label(format_name(choice)) for choice in spec.choices}
    declared_labels = game.declarations.labels
    return labels | {
        name: _complete_label(declared_labels[name], labels[name]) for name in labels if name in declared_labels
    }


def _create_measure_labels(game: Game, labels: Labels) -> dict[str, Label]:
    measures = {}
    for name in game.declarations.cooperative if not game.actions else ():
        measures["cooperation"] = Label("Cooperation", "f_C", labels.variables[name].description)
    for element_name, spec in game.specs.items():
        columns = list(measure_variables(game, {element_name: np.zeros(1)}))
        title, symbol, description, _ = labels.variables[spec.name]
        if spec.is_array:
            title, symbol = title + element_name.removeprefix(spec.name), ""
        if spec.name == "action":
            column_labels = [
                Label(f"Share of {to_noun(action.title)}", _get_share_symbol(action), action.description)
                for action in labels.actions.values()
            ]
        elif spec.owner is Owner.MODEL:
            column_labels = [Label(title, symbol, description)]
        elif spec.choices and not spec.effect:
            choice_titles = [labels.variables[f"{spec.name}.{choice}"].title for choice in spec.choices]
            column_labels = [Label(f"Share with {to_noun(title)}: {to_noun(text)}") for text in choice_titles]
        elif spec.effect or game.value_types[element_name] is bool:
            column_labels = [Label(f"Share: {to_noun(title)}", symbol, description)]
        else:
            column_labels = [Label(f"Mean {to_noun(title)}", symbol and f"⟨{symbol}⟩", description)]
        measures |= zip(columns, column_labels, strict=False)  # a state has no column, and nor have two actions
    return measures


def _get_share_symbol(action: Label) -> str:
    return f"f_{action.symbol}" if action.symbol.isalnum() else ""


def _create_type_labels(game: Game, labels: Labels, measures: dict[str, Label]) -> dict[str, Label]:
    """Create the labels of the columns that `measure_by` adds for each of `measures`."""
    type_labels = {}
    for name in game.declarations.measure_by:
        spec, title = game.variables[name], to_noun(labels.variables[name].title)
        value_titles = [to_noun(labels.variables[f"{name}.{choice}"].title) for choice in spec.choices] or ["no", "yes"]
        for value_name, value_title in zip(get_value_names(spec), value_titles, strict=True):
            for column, label in ({"cooperation": STANDARD_MEASURES["cooperation"]} | measures).items():
                type_title = f"{label.title} ({title}: {value_title})"
                type_labels[f"{column}_{name}_{value_name}"] = Label(type_title, "", label.description)
    return type_labels
