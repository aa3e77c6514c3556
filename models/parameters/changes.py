"""External changes to a run. Together with its parameters and its seed, they determine the run."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import groupby
from typing import Any

lazy from pandas import DataFrame

PAINT = "paint"


@dataclass(frozen=True)
class Change:
    """A change that was made after `round`, and before the next round."""

    round: int
    name: str
    """The name of a parameter, or "paint"."""
    value: Any
    """The parameter's new value, or the name of the painted action."""
    before: Any = None
    """The parameter's previous value."""
    players: tuple[int, ...] = ()
    """The indices of the painted players."""
    cooperation: float | None = field(default=None, compare=False)
    """The cooperation level at the time of a parameter change, for plotting a hysteresis loop."""

    def __str__(self) -> str:
        if self.players:
            return f"painted {len(self.players):,} {self.value}"
        return f"{self.name} {format_value(self.before)} → {format_value(self.value)}"

    def to_dict(self) -> dict[str, Any]:
        """Return the JSON form that checkpoints and results store."""
        common_fields = {"round": self.round, "name": self.name, "value": self.value}
        if self.players:
            return common_fields | {"players": list(self.players)}
        return common_fields | {"before": self.before, "cooperation": self.cooperation}

    @classmethod
    def from_dict(cls, fields: Mapping[str, Any]) -> Change:
        cooperation = fields.get("cooperation")
        return cls(
            round=int(fields["round"]),
            name=str(fields["name"]),
            value=fields["value"],
            before=fields.get("before"),
            players=tuple(map(int, fields.get("players", ()))),
            cooperation=None if cooperation is None else float(cooperation),
        )


def get_initial_values(changes: Sequence[Change]) -> dict[str, Any]:
    """Return the value in round 0 of each parameter that occurs in `changes`."""
    return {change.name: change.before for change in reversed(changes) if not change.players}


def add_change_columns(series: DataFrame, changes: Sequence[Change]) -> DataFrame:
    """Return a copy of `series` with a column for each parameter in `changes`, and a text column `change`."""
    if not changes or "round" not in series:
        return series
    initial_values = get_initial_values(changes)
    series = series.assign(**initial_values, change="").astype(dict.fromkeys(initial_values, object))
    for change in changes:
        if not change.players:
            series.loc[series["round"] > change.round, change.name] = change.value
        preceding_row = series.index[max(0, series["round"].searchsorted(change.round, "right") - 1)]
        descriptions = series.loc[preceding_row, "change"], format_changes([change])
        series.loc[preceding_row, "change"] = "; ".join(filter(None, descriptions))
    return series.infer_objects()


def format_changes(changes: Iterable[Change], max_items: int = 10) -> str:
    """Format `changes` as a list.

    Above `max_items`, consecutive steps in one direction are merged before any is omitted.
    """
    groups = [[change] for change in changes]
    if len(groups) > max_items:
        groups = [list(group) for _, group in groupby((change for (change,) in groups), _get_direction)]
    items = list(map(_format_steps, groups))
    if len(items) > max_items:
        items = [*items[: max_items - 1], f"{sum(map(len, groups[max_items - 1 :])):,} more changes"]
    return "; ".join(items)


def _get_direction(change: Change) -> tuple[str, object]:
    is_numeric = all(isinstance(value, int | float) for value in (change.before, change.value))
    return change.name, change.value > change.before if is_numeric else change.value


def _format_steps(changes: Sequence[Change]) -> str:
    first_change, last_change = changes[0], changes[-1]
    if len(changes) == 1:
        return f"{first_change} at round {first_change.round:,}"
    players = tuple({player for change in changes for player in change.players})
    merged_change = Change(first_change.round, first_change.name, last_change.value, first_change.before, players)
    return f"{merged_change} in {len(changes)} steps over rounds {first_change.round:,} to {last_change.round:,}"


def format_value(value: object) -> str:
    if value is None:
        return "unset"
    return f"{value:.10g}" if isinstance(value, float) else str(value)
