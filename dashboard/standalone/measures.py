"""A game's measures as data, which `Run.measure` in web/run.js evaluates. models/game/measures.py names them."""

from collections.abc import Sequence

from ...engine.frontend.game import Game
from ...engine.runtime.javascript_export import JsonObject
from ...models.game.measures import get_column_stem, get_value_names
from ...rules.markers import Owner


def serialize_mean(variable: str, choices: Sequence[int] | None = None) -> JsonObject:
    """Describe the mean of `variable`, or the share of its values that are in `choices`."""
    return {"variable": variable, "choices": choices}


def serialize_measures(game: Game, state_count: int) -> dict[str, JsonObject]:
    """Describe the chartable measures of `game`, keyed by column. The table statistics cover `state_count` states."""
    measures = {}
    for name in game.value_types:
        spec, stem = game.specs[name], get_column_stem(name)
        if spec.owner is Owner.MODEL or not spec.choices:
            measures[stem if spec.owner is Owner.MODEL else f"mean_{stem}"] = serialize_mean(name)
        else:
            prefix = "share" if name == "action" else f"share_{name}"
            for index, choice in enumerate(get_value_names(spec)):
                measures[f"{prefix}_{choice}"] = serialize_mean(name, [index])
    if cooperation := _serialize_cooperation(game):
        measures["cooperation"] = cooperation
        for name in game.declarations.measure_by:
            for index, choice in enumerate(get_value_names(game.variables[name])):
                measures[f"cooperation_{name}_{choice}"] = cooperation | {"subset": (name, index)}
    for state in range(state_count):
        measures[f"state_density_{state}"] = {"statistic": "densities", "state": state}
        measures[f"delta_q_{state}"] = {"statistic": "preferences", "state": state}
    return measures


def _serialize_cooperation(game: Game) -> JsonObject | None:
    if game.actions:
        return serialize_mean("action", [index for index in range(len(game.actions)) if game.is_cooperative(index)])
    return serialize_mean(game.declarations.cooperative[0]) if game.declarations.cooperative else None
