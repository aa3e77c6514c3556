"""The model metadata that `cooplab describe` requires, extracted while the model's code is loaded."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from ..definition.point import Point


@dataclass(frozen=True)
class ModelSummary:
    """The content of provenance/model.json."""

    descriptions: list[str]
    """The descriptions of the rules: more than one if a sweep varies the rules."""
    parameters: dict[str, dict[str, Any]]
    """The `title`, `symbol` and distinct `values` of each parameter that affects the results."""
    user_classes: list[str]
    changes: list[dict[str, Any]]


def summarize_model(points: Sequence[Point]) -> ModelSummary:
    job = points[0].job
    model_spec = job.model_spec
    descriptions: dict[str, None] = {}
    labels_by_schema = {}
    entries: dict[str, dict[str, Any]] = {}
    for point in points:
        parameters = point.parameters
        descriptions[model_spec.describe_rules(parameters)] = None
        if type(parameters) not in labels_by_schema:
            labels_by_schema[type(parameters)] = model_spec.get_labels(parameters)
        declarations, unused_names = parameters.get_declarations(), parameters.get_unused_parameters()
        # `groups` is neutral only because its content is part of `network`.
        values = {
            name: value
            for name, value in parameters.to_dict().items()
            if not (value is None or (declarations[name].neutral and name != "groups") or name in unused_names)
        }
        for name, value in (values | point.job.user_arguments).items():
            if name not in entries:
                label = labels_by_schema[type(parameters)].get_parameter(name)
                entries[name] = {"title": label.title, "symbol": label.symbol, "values": {}}
            entries[name]["values"][repr(value)] = value
    return ModelSummary(
        descriptions=list(descriptions),
        parameters={name: entry | {"values": list(entry["values"].values())} for name, entry in entries.items()},
        user_classes=[user_class.name for user_class in (job.user_model, job.user_agent) if user_class],
        changes=[change.to_dict() for change in job.changes],
    )
