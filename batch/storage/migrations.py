"""Upgrades the metadata and the rows of earlier sweep formats when they are read."""

from typing import Any

from ...models.registry import MODEL_SPECS
from ...rules.games import CATALOGUE
from ..definition.sweep_schema import SweepDefinition
from .metadata import Metadata


def migrate_metadata(metadata: Metadata) -> Metadata:
    if "kind" not in metadata:
        metadata = _migrate_version_1(metadata)
    if "fingerprints" not in metadata:
        metadata = _migrate_version_2(metadata)
    return {"default_measure": MODEL_SPECS[metadata["kind"]].default_measure} | metadata


def _migrate_version_1(metadata: Metadata) -> Metadata:
    """Upgrade `metadata` of format 1, which had only full grids of the punishment, imitation and dual-process runs."""
    definition = vars(SweepDefinition.from_mapping(metadata["definition"]))
    model_spec = MODEL_SPECS[definition["model"]]
    declarations = model_spec.parameter_schema.get_declarations()
    return metadata | {
        "kind": model_spec.name,
        "definition": definition,
        "labels": {name: [declaration.title, declaration.symbol] for name, declaration in declarations.items()},
        "actions": [] if model_spec.name == "dual-process" else ["C", "D"],
        "points": [point | {"replicates": definition["replicates"]} for point in metadata["points"]],
        "is_complete": True,
    }


def _migrate_version_2(metadata: Metadata) -> Metadata:
    """Upgrade `metadata` of format 2, which identified user code by its source and had only single precision."""
    code_parameter, points = MODEL_SPECS[metadata["kind"]].code_parameter, metadata["points"]
    identities = [point["identity"][code_parameter] for point in points if code_parameter in point["identity"]]
    if code_parameter:
        for point in points:
            point["parameters"].setdefault("precision", "single")
    return metadata | {"fingerprints": dict.fromkeys(identities)}


def migrate_row(row: dict[str, Any]) -> dict[str, Any]:
    """Return `row` with the columns that earlier formats did not store."""
    if "samples" in row and any(name.endswith("_susceptibility") for name in row):
        row = row | {"average_version": row.get("average_version", 1)}
    if "stop_reason" in row:
        return row
    nucleation = {"nucleation_version": 1} if "nucleated" in row else {}
    return row | nucleation | {"stop_reason": "settled" if row.get("settled") else "length", "stop_round": row["round"]}


def describe_legacy_arithmetic(model_name: str, identity: dict[str, Any]) -> str:
    """Return the column `arithmetic` for a row of format 1 or 2, in which Numba inferred the types of user code."""
    if "rules" in identity:
        return "mixed (0.2.0)"
    if model_name == "game":
        return "single" if identity["game"] in CATALOGUE else "single (0.2.0)"
    return "single" if model_name == "punishment" else "double"
