"""The options of a sweep's figure. This module imports no plotting library, so that `--help` stays fast."""

import re
from typing import Annotated, Self

from pydantic import BeforeValidator, Field, model_validator

from ...errors import CooplabError, format_unknown_name
from ...models.parameters.declaration import Count, Schema

FIGURE_KINDS = (
    *("auto", "curves", "heat-map", "transition", "sizes", "scaling"),
    *("shares", "phases", "survivors", "snapshots"),
)
KINDS_WITHOUT_MEASURE = "shares", "survivors", "snapshots"
DEFAULT_LEVELS = {"transition": 0.5, "survivors": 0.01}
COLUMN_WIDTHS = {"single": "86mm", "double": "178mm"}
"""The column widths of the Physical Review journals."""
MIN_MILLIMETRES, MAX_MILLIMETRES = 50, 600
MAX_PIXEL_COUNT = 10**8
_MILLIMETRES_PER_UNIT = {"mm": 1, "cm": 10, "in": 25.4, "pt": 25.4 / 72.27}  # TeX's point, as in \the\columnwidth


def _parse_length(value: object) -> float:
    """Parse `value`, a column width name or a length with a unit, and return it in inches."""
    match = re.fullmatch(r"(\d+\.?\d*) ?(mm|cm|in|pt)", COLUMN_WIDTHS.get(str(value), str(value)))
    if not match:
        raise ValueError("should be single, double, or a length in mm, cm, in or pt, such as 86mm")
    millimetres = float(match[1]) * _MILLIMETRES_PER_UNIT[match[2]]
    if not MIN_MILLIMETRES <= millimetres <= MAX_MILLIMETRES:
        raise ValueError(f"should be from {MIN_MILLIMETRES}mm to {MAX_MILLIMETRES}mm")
    return millimetres / 25.4


Inches = Annotated[float, BeforeValidator(_parse_length)]


class PlotOptions(Schema):
    measure: str | None = None
    x: str | None = None
    kind: str = "auto"
    level: float | None = None
    """The level that a transition crosses, or the share above which an action survives."""
    width: Inches | None = None
    height: Inches | None = None
    dpi: Count = Field(300, ge=50, le=2400)
    labels: dict[str, object] = Field(default_factory=dict)
    """Label overrides in the format of a game file. A key may also be the directory name of an overlaid sweep."""
    where: dict[str, object] = Field(default_factory=dict)
    """The filter of each varied parameter: a value, a list of values, or an inclusive slice."""
    split_phases: bool = True
    note: bool = True
    """Whether the figure itself states its replicates and intervals."""

    @model_validator(mode="after")
    def _check_kind(self) -> Self:
        if self.kind not in FIGURE_KINDS:
            raise CooplabError(format_unknown_name("kind", self.kind, FIGURE_KINDS))
        if self.measure and self.kind in KINDS_WITHOUT_MEASURE:
            raise CooplabError(f"kind {self.kind!r} accepts no measure, but got {self.measure!r}")
        if self.level is not None and self.kind not in DEFAULT_LEVELS:
            raise CooplabError(f"level applies only to kind {' or '.join(DEFAULT_LEVELS)}, not to {self.kind!r}")
        if self.kind == "survivors" and not 0 <= self.get_level() < 1:
            raise CooplabError(f"level must be at least 0 and below 1 for kind 'survivors', not {self.level}")
        return self

    def get_level(self) -> float:
        return DEFAULT_LEVELS[self.kind] if self.level is None else self.level
