"""A sweep's stored metadata, with which its results open without the sweep file or any user code."""

import json
from collections.abc import Mapping
from dataclasses import replace
from functools import reduce
from operator import or_
from typing import Any

from ...analysis.labels import Labels, create_action_labels
from ...models.parameters.declaration import Schema
from ...models.registry import MODEL_SPECS
from ...version import get_software_version
from ..definition.sweep_schema import AverageOptions, RecordOptions, StopOptions
lazy from ..definition.point import Wave
lazy from ..definition.sweep import Sweep

type Metadata = dict[str, Any]
"""A JSON object. Its keys are part of the stored format."""

_FILE_PARAMETERS = ("rules", "network", "game", "class", "agent")


def create_metadata(sweep: Sweep, wave: Wave) -> Metadata:
    parameters, job, code_parameter = sweep.points[0].parameters, sweep.points[0].job, sweep.model_spec.code_parameter
    ignored_names = sweep.ignored_parameters
    ignored_columns = dict.fromkeys(ignored_names) | {"unused": ", ".join(ignored_names)} if ignored_names else {}
    default_actions = ("C", "D") if sweep.model_spec.has_actions(parameters) else ()
    definition = dict(vars(sweep.definition))
    if job.average:  # its default measure depends on the game
        definition["average"] = definition["average"] | {"measures": job.average.measures}
    metadata = {
        "cooplab": get_software_version(),
        "kind": job.model_name,
        "definition": definition,
        "record": job.record.model_dump(mode="json"),
        "walk": [job.walk_parameter, *job.walk_values],
        **_collect_labels(sweep).to_dict(),
        "actions": list(getattr(vars(parameters).get("game"), "actions", default_actions)),
        "default_measure": sweep.default_measure,
        "fingerprints": {
            point.identity[code_parameter]: point.parameters.get_fingerprint()
            for point in sweep.points
            if code_parameter in point.identity
        },
        "modules": job.get_module_digests(),
        "points": [
            {
                "key": point.key,
                "parameters": point.to_dict() | ignored_columns,
                "identity": point.identity,
                "replicates": replicate_count,
            }
            for point, replicate_count in wave
        ],
    }
    return convert_to_json(metadata)


def read_labels(metadata: Metadata) -> Labels:
    """Return the labels in `metadata`, with defaults, because formats 1 and 2 stored only parameter labels."""
    default_labels = Labels(actions=create_action_labels(metadata["actions"], {}))
    return default_labels | MODEL_SPECS[metadata["kind"]].builtin_labels | Labels.from_dict(metadata)


def _collect_labels(sweep: Sweep) -> Labels:
    """Merge the labels of all points.

    If `sweep` varies the game, the first game that labels a name takes precedence.
    """
    parameter_sets = {type(point.parameters): point.parameters for point in sweep.points}
    labels = [sweep.model_spec.get_labels(parameters) for parameters in parameter_sets.values()]
    return replace(reduce(or_, reversed(labels)), actions=labels[0].actions)


def find_conflict(stored: Metadata, requested: Metadata) -> str | None:
    """Return the reason why the `requested` sweep cannot share a directory with the `stored` one, or None.

    Values and replicates may be added or removed, if every parameter retains at least one stored value.
    """
    return _find_option_conflict(stored, requested) or _find_parameter_conflict(stored, requested)


def _find_option_conflict(stored: Metadata, requested: Metadata) -> str | None:
    stored_definition, requested_definition = stored["definition"], requested["definition"]
    if stored["kind"] != requested["kind"]:
        return f"its model is {stored_definition['model']}"
    if stored_definition["seed"] != requested_definition["seed"]:
        return f"its seed is {stored_definition['seed']}"
    if not _are_equivalent(RecordOptions, stored["record"], requested["record"]) or stored["walk"] != requested["walk"]:
        return "its [record] or [walk] differs"
    if not _are_equivalent(AverageOptions, stored_definition["average"], requested_definition["average"]):
        return "its [average] differs"
    # A [stop] table may be added, because runs of full length remain valid under it.
    stored_stop = stored_definition["stop"]
    if stored_stop is not None and not _are_equivalent(StopOptions, stored_stop, requested_definition["stop"]):
        return "its [stop] differs"
    if (stored_definition["lengthen"] or 0) > (requested_definition["lengthen"] or 0):
        return f"its runs were lengthened, so it requires lengthen = {stored_definition['lengthen']:_} or more"
    return None


def _find_parameter_conflict(stored: Metadata, requested: Metadata) -> str | None:
    for identity, fingerprint in requested["fingerprints"].items():
        if stored["fingerprints"].get(identity) not in (None, fingerprint):
            return f"{MODEL_SPECS[requested['kind']].code_parameter} differs, or its file has been edited"

    for path, digest in requested["modules"].items():
        if stored.get("modules", {}).get(path, digest) != digest:
            return f"the imported module {path} has been edited"

    searches = [metadata["definition"]["search"] for metadata in (stored, requested)]
    names = {name for metadata in (stored, requested) for point in metadata["points"] for name in point["identity"]}
    for name in sorted(names - {search["parameter"] for search in searches if search}):
        if _get_identity_values(stored, name).isdisjoint(_get_identity_values(requested, name)):
            stored_parameters = stored["points"][0]["parameters"]
            if name == "network":
                return "network differs: its file has been edited, or is now read as another graph"
            if name in _FILE_PARAMETERS or name not in stored_parameters:
                return f"{name} differs, or its file has been edited"
            hint = "; to extend its runs, keep that value and set lengthen" if name == "rounds" else ""
            return f"its {name} is {stored_parameters[name]}{hint}"
    return None


def _get_identity_values(metadata: Metadata, name: str) -> set[str]:
    return {json.dumps(point["identity"].get(name)) for point in metadata["points"]}


def _are_equivalent(schema: type[Schema], left: Mapping[str, Any] | None, right: Mapping[str, Any] | None) -> bool:
    """Compare two optional tables after filling in their defaults."""
    if left is None or right is None:
        return left is right
    return schema.from_mapping(left) == schema.from_mapping(right)


def convert_to_json(content: Mapping[str, object]) -> dict[str, Any]:
    """Convert `content` to JSON types: an array to a list, and any other object, such as a graph, to its label."""
    text = json.dumps(content, default=lambda value: value.tolist() if hasattr(value, "tolist") else str(value))
    return dict(json.loads(text))
