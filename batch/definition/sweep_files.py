"""Parses a sweep file, applies a scale to it, and expands its lists and ranges of values."""

import tomllib
from collections.abc import Mapping
from decimal import Decimal
from pathlib import Path
from typing import Any

from pydantic import Field

from ...errors import CooplabError, format_unknown_name
from ...models.parameters.declaration import Schema
from .sweep_schema import SweepDefinition

MAX_POINTS = 100_000
MAX_FILE_BYTES = 2**22


class ValueRange(Schema):
    start: float = Field(alias="from")
    to: float
    step: float = Field(gt=0)


def read_toml(path: Path) -> dict[str, Any]:
    try:
        if (byte_count := path.stat().st_size) > MAX_FILE_BYTES:
            raise CooplabError(
                f"{byte_count:,} bytes exceeds the limit of {MAX_FILE_BYTES // 2**20} MB for a sweep file"
            )
        return tomllib.loads(path.read_text("utf-8-sig"))
    except OSError as error:
        raise CooplabError(str(error.strerror)) from None
    except UnicodeError:
        raise CooplabError("not UTF-8 text; save it again as UTF-8") from None
    except tomllib.TOMLDecodeError as error:
        raise CooplabError(f"not valid TOML: {error}") from None


def apply_scale(content: Mapping[str, Any], scale: str | None) -> SweepDefinition:
    """Merge the table `[scales.<scale>]` into the rest of the file."""
    definition = SweepDefinition.from_mapping(content)
    if scale is None:
        return definition.model_copy(update={"scales": {}})
    if not definition.scales:
        raise CooplabError(f"unknown scale {scale!r}; the file has no [scales] table")
    if scale not in definition.scales:
        raise CooplabError(format_unknown_name("scale", scale, definition.scales))
    merged = {**definition.model_dump(), "scales": {}}
    for key, override in definition.scales[scale].items():
        is_table = isinstance(merged.get(key), dict) and isinstance(override, dict)
        merged[key] = merged[key] | override if is_table else override
    return SweepDefinition.from_mapping(merged)


def expand_values(name: str, values: Any) -> list[Any]:
    """Expand `values`, a list or an inclusive range, to the list of values of the parameter `name`."""
    if name in ("seed", "replicates", "lengthen", "model"):
        raise CooplabError(f"{name} must be at the top of the file, before the first [table]")
    if isinstance(values, Mapping):
        return _expand_range(name, values)
    is_graph = hasattr(values, "edges")
    if isinstance(values, str) or is_graph or not hasattr(values, "__len__") or not len(values):
        raise CooplabError(
            f"{name} requires a list of values, or a range {{ from = 0, to = 1, step = 0.1 }}, not {values!r:.60}"
        )
    return [value.item() if hasattr(value, "item") else value for value in values]


def _expand_range(name: str, table: Mapping[str, Any]) -> list[float]:
    if set(table) != {"from", "to", "step"}:
        raise CooplabError(f"the range of {name} requires exactly from, to and step, not {', '.join(table)}")
    bounds = ValueRange.from_mapping(table)
    # Decimal arithmetic yields 0.3 where floats yield 0.30000000000000004.
    start, end, step = (Decimal(repr(value)) for value in (bounds.start, bounds.to, bounds.step))
    step_count = abs(end - start) / step
    if step_count > MAX_POINTS:
        raise CooplabError(f"the range of {name} has {step_count:.3g} values; the limit is {MAX_POINTS:,}")
    if step_count % 1:
        raise CooplabError(
            f"in the range of {name}, step {bounds.step:g} does not divide the interval "
            f"from {bounds.start:g} to {bounds.to:g}"
        )
    return [float(start + step.copy_sign(end - start) * index) for index in range(int(step_count) + 1)]
