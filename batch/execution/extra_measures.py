"""Measures that are too expensive for a model to collect by default, and those of user-defined reporters."""

import json
import math
from collections.abc import Collection
from numbers import Real
from typing import Any

import mesa

from ...errors import CooplabError, format_unknown_name
from ...models.mesa_adapter.collector import MeasureCollector
lazy from ...analysis.clusters import find_clusters
lazy from ...models.base.model import Model
lazy from ...models.base.population_model import PopulationModel

CLUSTER_MEASURES = ("clusters", "largest_cluster", "mean_cluster", "interface")


def compute_extra_measures(
    model: Model, payoff: bool = False, policies: bool = False, clusters: bool = False
) -> dict[str, Any]:
    if payoff and isinstance(model, PopulationModel) and "payoff" not in model.population.game.functions:
        raise CooplabError(f"the measure mean_payoff requires payoff(), which {model.population.game} does not define")
    measures = {"mean_payoff": model.mean_payoff} if payoff else {}
    if not (policies or clusters):
        return measures
    requirement = "the cluster and policy measures require a model with one action per player and round"
    if not isinstance(model, PopulationModel):
        raise CooplabError(f"{requirement}, not {type(model).__name__}")
    if not model.model_spec.has_actions(model.parameters):
        raise CooplabError(f"{requirement}, which {model.population.game} does not define")
    if policies:
        measures |= {f"policy_{name}": share for name, share in model.policies().items()}
    if clusters:
        measures |= find_clusters(model.space, model.actions).to_measures()
    return measures


def evaluate_user_reporters(model: Model) -> dict[str, Any]:
    """Return the current values of the model reporters that a subclass has added or replaced, as JSON types."""
    collector = model.datacollector
    builtin_reporters = collector.builtin_reporters if isinstance(collector, MeasureCollector) else {}
    if collector.model_reporters == builtin_reporters:
        return {}

    temporary_collector = mesa.DataCollector()  # avoids adding a row to the model's collector
    temporary_collector.model_reporters = {
        name: reporter
        for name, reporter in collector.model_reporters.items()
        if builtin_reporters.get(name) is not reporter
    }
    temporary_collector.model_vars = {name: [] for name in temporary_collector.model_reporters}
    temporary_collector.collect(model)
    return {name: _convert_reported_value(name, column[0]) for name, column in temporary_collector.model_vars.items()}


def _convert_reported_value(name: str, value: object) -> object:
    def convert_element(element: Any) -> object:
        return float(element) if isinstance(element, Real) and not hasattr(element, "tolist") else element.tolist()

    try:
        return json.loads(json.dumps(value, default=convert_element))
    except AttributeError, TypeError, ValueError:
        raise CooplabError(
            f"the reporter {name!r} returned {value!r:.60}; a sweep can store numbers, strings, arrays, "
            "and lists or dictionaries of those"
        ) from None


def evaluate_measures(model: Model, names: Collection[str]) -> list[float]:
    """Return the current values of the built-in, extra or user-defined measures in `names`."""
    if list(names) == ["cooperation"] and not math.isnan(cooperation := model.cooperation):
        return [cooperation]  # the common case skips the statistics of the Q tables
    measures = model.measures() | evaluate_user_reporters(model)
    missing_names = set(names) - measures.keys()
    measures |= compute_extra_measures(
        model,
        payoff="mean_payoff" in missing_names,
        policies=any(name.startswith("policy_") for name in missing_names),
        clusters=not missing_names.isdisjoint(CLUSTER_MEASURES),
    )
    for name in names:
        if name not in measures:
            raise CooplabError(format_unknown_name("measure", name, [*measures, "mean_payoff", *CLUSTER_MEASURES]))
        if not isinstance(measures[name], Real | None):
            raise CooplabError(f"the measure {name!r} must be a number to be averaged, not {measures[name]!r:.60}")
    return [float("nan" if measures[name] is None else measures[name]) for name in names]


def convert_numpy_scalar(value: Any) -> Any:
    """Convert `value` to its Python equivalent if it is a NumPy scalar, and otherwise return it unchanged."""
    return value.item() if getattr(value, "shape", None) == () else value
