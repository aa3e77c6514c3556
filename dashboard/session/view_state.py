"""The display settings of a tab, which do not affect its runs."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

type Panel = Literal["curves", "clusters", "sweep", "history"]
type TimeScale = Literal["auto", "log", "linear", "recent"]


class Selection(NamedTuple):
    run_index: int
    player: int | None
    """The index of the selected player, or None for an empty cell."""
    site: int
    """The cell or node that was selected. The player may have left it since."""


@dataclass
class ViewState:
    layer: str = ""
    panel: Panel = "curves"
    time_scale: TimeScale = "auto"
    zoom: tuple[int, int] | None = None
    """The first and the last round of the time axis."""
    shows_all_charts: bool = False
    selection: Selection | None = None
    sweep_parameter: str = ""
    sweep_measure: str = ""
