"""The protocols and data classes through which figures and pages read a model. The presenters implement them."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple, Protocol

from numpy.typing import NDArray

from ..networks.space import Space
from .labels import Labels
from .palette import get_colour, get_line_colours

EMPTY_CELL = 255
"""The value that marks an empty cell in a lattice snapshot of actions."""


class LayerSource(NamedTuple):
    """The location of a layer's values in a game's arrays. An exported page uses it instead of `read_values`."""

    variable: str = ""
    overlay: str = ""
    """The name of a bool variable. A player for whom it is true is drawn with the layer's last label."""
    state: int | None = None
    """The state whose ΔQ the layer shows, or None for a layer of a variable."""


@dataclass(frozen=True)
class Layer:
    """A per-player value that determines the players' colours."""

    title: str
    description: str
    read_values: Callable[[], NDArray[Any]]
    """The callback that returns each player's value, in the shape of the space."""
    labels: tuple[str, ...] = ()
    """The category labels that the values index. Empty for a continuous layer."""
    scale: Literal["actions", "states", "clusters", "share", "diverging", "range"] = "actions"
    """The colour scale: categorical (first three), 0 to 1 ("share"), centred on 0 ("diverging") or fitted ("range")."""
    action_colours: tuple[str, ...] = ()
    source: LayerSource | None = None
    """The location of the values in the game's arrays. If None, an exported page omits the layer."""

    def get_colours(self) -> tuple[str, ...]:
        """Return the colour of each of `labels`."""
        return self.action_colours or tuple(get_colour(index, len(self.labels)) for index in range(len(self.labels)))


@dataclass(frozen=True)
class ChartSpec:
    """The measures that are plotted on one pair of axes."""

    title: str
    description: str
    columns: dict[str, str]
    """The label of each measure."""
    is_share: bool = True
    baseline: tuple[float, str] | None = None
    """The level and label of a horizontal reference line."""
    action_colours: tuple[str, ...] = ()
    symbol: str = ""
    """The mathematical symbol of the quantity on the vertical axis."""

    def get_colours(self) -> tuple[str, ...]:
        """Return the colour of each of `columns`."""
        return self.action_colours or tuple(get_line_colours(len(self.columns)))


class RunChange(Protocol):
    @property
    def round(self) -> int: ...
    @property
    def name(self) -> str: ...
    @property
    def value(self) -> Any: ...
    @property
    def before(self) -> Any: ...
    @property
    def cooperation(self) -> float | None: ...


class RunModel(Protocol):
    @property
    def round(self) -> int: ...
    @property
    def cooperation(self) -> float: ...
    @property
    def space(self) -> Space: ...
    @property
    def change_log(self) -> Sequence[RunChange]: ...


class RunPresenter(Protocol):
    @property
    def model(self) -> RunModel: ...
    @property
    def strategy_axes(self) -> tuple[str, str] | None: ...
    @property
    def labels(self) -> Labels: ...
    @property
    def has_changing_links(self) -> bool: ...
    def get_caption(self) -> str: ...
    def get_layers(self) -> Mapping[str, Layer]: ...
    def get_charts(self) -> Mapping[str, ChartSpec]: ...
