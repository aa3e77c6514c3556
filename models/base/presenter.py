"""A model's display adapter. Figures, commands and the dashboard query it, and never test a model's name."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from math import isnan
from typing import TYPE_CHECKING, Any

from numpy.typing import NDArray

from ...analysis.labels import Labels
from ...analysis.presentation import ChartSpec, Layer
from ..parameters.changes import format_changes, format_value, get_initial_values

if TYPE_CHECKING:
    from .model import Model

MAX_ROW_LENGTH = 10
MAIN_CHART_COUNT = 3


@dataclass(frozen=True)
class Inspection:
    """The description of one player."""

    details: list[str]
    rows: list[list[str]] = field(default_factory=list)
    """A small table, with the header in its first row."""
    highlighted_column: int | None = None


class Presenter(ABC):
    strategy_axes: tuple[str, str] | None = None
    """Two layers whose joint distribution is plotted instead of a snapshot."""

    @property
    def has_changing_links(self) -> bool:
        return False

    def __init__(self, model: Model) -> None:
        self.model = model

    @cached_property
    def labels(self) -> Labels:
        return self.model.model_spec.get_labels(self.model.parameters)

    @abstractmethod
    def get_description(self) -> str:
        """Return a few sentences that introduce the model."""

    @abstractmethod
    def get_layers(self) -> dict[str, Layer]:
        """Return the layers by key. The first is the default."""

    @abstractmethod
    def get_charts(self) -> dict[str, ChartSpec]:
        """Return the charts by key. The first shows the main measure."""

    @abstractmethod
    def get_snapshot(self) -> NDArray[Any]:
        """Return the array that a run records for the current round."""

    @abstractmethod
    def inspect_player(self, index: int) -> Inspection: ...

    @abstractmethod
    def get_status(self) -> str:
        """Return a short status text for the current state of the run."""

    @abstractmethod
    def get_report(self) -> dict[str, str]:
        """Return the lines of the command line's summary, by heading."""

    def get_result(self) -> dict[str, Any]:
        """Return the final measures, as JSON-serialisable values."""
        return self.model.summary()

    def get_main_charts(self) -> list[str]:
        """Return the keys of the charts that a page shows initially."""
        return list(self.get_charts())[:MAIN_CHART_COUNT]

    def get_payoff_tables(self) -> dict[str, list[list[str]]]:
        """Return the payoff matrices under the current parameters, by title."""
        return {}

    def get_paintable_actions(self) -> tuple[str, ...]:
        return ()

    def get_action_labels(self) -> tuple[str, ...]:
        """Return the label of each value in a snapshot, if a snapshot holds actions."""
        return tuple(label.title for label in self.labels.actions.values())

    def get_lock_in_reason(self) -> str | None:
        """Return the reason why a parameter change may no longer affect the run, or None."""
        return "All players now take the same action, and none can leave it." if self.model.absorbed else None

    def get_strategy_types(self) -> dict[tuple[bool, bool], tuple[str, str]]:
        """Return the name and description of each quadrant of `strategy_axes`, keyed by (x >= 0.5, y >= 0.5)."""
        return {}

    def get_caption(self) -> str:
        """Return a caption with the initial parameters, the seed, and the changes since round 0."""
        spec, parameters, changes = self.model.model_spec, self.model.parameters, self.model.change_log
        initial_values = get_initial_values(changes)
        visible_names = {*spec.caption_parameters, *parameters.get_identity(), *initial_values}
        visible_names -= {"rounds", *parameters.get_unused_parameters()}
        if spec.code_parameter == "game":
            visible_names.discard("game")  # the title names it
        values = parameters.to_dict() | initial_values
        settings = [f"{name} {format_value(value)}" for name, value in values.items() if name in visible_names]
        caption = f"{spec.get_title(parameters)}: {', '.join([*settings, f'seed {self.model.seed}'])}"
        return f"{caption}; then {format_changes(changes)}" if changes else caption


def format_payoff_table(matrix: Sequence[Sequence[float]]) -> list[list[str]]:
    """Format the 2×2 payoff `matrix` as table rows. Its first row and its first column are those of C."""
    rows = [
        [action, *(f"{payoff + 0:.4g}".replace("-", "−") for payoff in row)]
        for action, row in zip("CD", matrix, strict=True)
    ]
    return [["", "vs C", "vs D"], *rows]


def format_numbers(*values: float, format_spec: str = "7.3f") -> str:
    """Format `values` as one row of a report, truncated to `MAX_ROW_LENGTH` entries."""
    row = " ".join("      –" if isnan(value) else format(value, format_spec) for value in values[:MAX_ROW_LENGTH])
    return f"{row} …" if len(values) > MAX_ROW_LENGTH else row
