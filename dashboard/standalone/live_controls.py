"""The controls of an exported page, with the limits and the derived values that Python would otherwise supply."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from itertools import pairwise

from ...engine.ir.types import INT32_BOUNDS, Scalar
from ...engine.runtime.javascript_export import JsonObject
from ...errors import CooplabError
from ...models.base.population_model import PopulationModel
from ...models.parameters.changes import Change
from ..session.model_registry import ModelEntry
from ..views.controls import create_controls

type GameValues = dict[str, Scalar]

MAX_TABULATED_STEPS = 1000
"""The maximum number of tabulated slider steps. An integer parameter can have billions, and requires no table."""
_PROBE_VALUES = -1000, 0, 1, 1000


def serialize_live_controls(model: PopulationModel, entry: ModelEntry, changes: Sequence[Change]) -> list[JsonObject]:
    """Describe the controls of the live parameters by updating `model`, which invalidates its change log.

    Most parameters are passed to the game unchanged. Any other, such as `temptation`, which sets two payoffs, has a
    table of the game's values for each value that its control can take.
    """
    controls: list[JsonObject] = []
    assigned_names: set[str] = set()
    for control in create_controls(model.parameters, entry):
        if not model.parameters.is_live(name := str(control["name"])):
            continue
        values, is_number = [control["value"], *_list_values(control)], control["type"] == "number"
        table = _tabulate_game_values(model, name, [*values[:3], *values[-2:]])
        affected_names = _find_varying_names(table)
        if affected_names == {name} and all(row[name] == value for value, row in table.items()):
            fields: JsonObject = {"limits": _serialize_limits(model, name)} if is_number else {}
        elif affected_names and (control.get("slider") or not is_number):
            scripted_values = [change.value for change in changes if change.name == name and not change.players]
            table = _tabulate_game_values(model, name, [*values, *scripted_values])
            affected_names = _find_varying_names(table)
            names = sorted(affected_names)
            fields = {"gameValues": [(value, {key: row[key] for key in names}) for value, row in table.items()]}
        else:
            continue
        if affected_names.isdisjoint(assigned_names):  # a derived value can follow only one control
            controls.append(control | fields)
            assigned_names |= affected_names
    return controls


def _find_varying_names(table: dict[object, GameValues]) -> set[str]:
    return {name for left, right in pairwise(table.values()) for name in left if left[name] != right[name]}


def _list_values(control: JsonObject) -> list[object]:
    if control["type"] != "number":
        return [value for value, _ in control.get("choices", ())] or [False, True]
    if not control["slider"]:
        return list(_PROBE_VALUES)
    low, high, step = control["slider"]
    step_count = min(round((high - low) / step), MAX_TABULATED_STEPS)
    return [round(low + index * step, 12) for index in range(step_count + 1)]


def _tabulate_game_values(model: PopulationModel, name: str, values: Iterable[object]) -> dict[object, GameValues]:
    """Return the game's parameters for each valid value of `name` in `values`.

    The result is empty if `name` selects another game, as an imitation rule does.
    """
    game, initial_value, table = model.population.game, vars(model.parameters)[name], {}
    for value in values:
        with suppress(CooplabError):
            model.update(**{name: value})
            table[value] = model.population.parameters
        if model.population.game is not game:
            table.clear()
            break
    model.update(**{name: initial_value})
    return table


def _serialize_limits(model: PopulationModel, name: str) -> JsonObject:
    """Return the declared range of parameter `name`, clamped to the range that the generated kernels support."""
    declaration = model.parameters.get_declarations()[name]
    is_integer = declaration.value_type is int
    magnitude = INT32_BOUNDS.high if is_integer else model.population.layout.parameter_limit
    low = -magnitude if declaration.low is None else max(declaration.low, -magnitude)
    high = magnitude if declaration.high is None else min(declaration.high, magnitude)
    constraints = type(model.parameters).model_fields[name].metadata
    excluded_bounds = [
        getattr(constraint, operator)
        for constraint in constraints
        for operator in ("gt", "lt")
        if hasattr(constraint, operator)
    ]
    return {"min": low, "max": high, "excluded": excluded_bounds, "isInteger": is_integer}
