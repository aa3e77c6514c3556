"""The time axis that a tab's charts share, and the rows that are drawn on it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ..session.view_state import ViewState
from .messages import Message

MAX_POINT_COUNT = 300
"""The maximum number of points in one line of a chart."""
RECENT_SHARE = 0.1
MIN_DEPARTURE, MIN_RELATIVE_DEPARTURE = 0.1, 0.25
"""The minimum change from a measure's initial value that counts as a departure: absolute, and relative to its range."""


@dataclass(frozen=True)
class TimeAxis:
    first_round: int
    last_round: int
    is_log: bool

    def to_message(self) -> Message:
        return {"name": "round", "isLog": self.is_log, "min": self.first_round, "max": self.last_round, "isTime": True}

    def downsample_rows(self, rows: NDArray[np.float64]) -> NDArray[np.float64]:
        """Return up to about `MAX_POINT_COUNT` evenly spaced `rows`, including one beyond each end of the axis."""
        if self.is_log and len(rows) > 1:
            rows = rows[rows[:, 0] > 0]
        first_index, last_index = np.searchsorted(rows[:, 0], [self.first_round, self.last_round])
        rows = rows[max(0, first_index - 1) : last_index + 1]
        if len(rows) <= MAX_POINT_COUNT:
            return rows
        transform = np.log if self.is_log else np.asarray
        start, end = transform([self.first_round, self.last_round])
        bins = np.floor(MAX_POINT_COUNT * (transform(rows[:, 0]) - start) / (end - start))
        _, indices = np.unique(bins, return_index=True)
        return rows[np.union1d(indices, [len(rows) - 1])]


def create_time_axis(view: ViewState, last_round: int, event_rounds: Sequence[float]) -> TimeAxis:
    """Create the time axis for `view`.

    The scale "auto" is logarithmic, and starts shortly before `min(event_rounds)`.
    """
    last_round = max(10, last_round)
    is_log = view.time_scale in ("auto", "log")
    if view.zoom:
        first_round, last_round = view.zoom
        is_log = is_log and last_round > 20 * first_round
        return TimeAxis(max(first_round, int(is_log)), last_round, is_log)
    if view.time_scale == "recent":
        return TimeAxis(int((1 - RECENT_SHARE) * last_round) - 1, last_round, is_log=False)
    if not is_log:
        return TimeAxis(0, last_round, is_log=False)
    power = 10 ** len(str(last_round - 1))
    axis_end = 3 * power // 10 if 3 * power >= 10 * last_round else power
    if view.time_scale == "log":
        return TimeAxis(1, axis_end, is_log=True)
    first_event_round = min(event_rounds, default=1)
    return TimeAxis(10 ** int(math.log10(max(1, first_event_round / 5))), axis_end, is_log=True)


def find_departure_round(rounds: NDArray[np.float64], values: NDArray[np.float64]) -> float | None:
    """Return the first of `rounds` at which a column of `values` departs from its initial value, or None."""
    values = np.nan_to_num(values)
    thresholds = np.maximum(MIN_DEPARTURE, MIN_RELATIVE_DEPARTURE * np.ptp(values, axis=0))
    departed_rounds = rounds[(np.abs(values - values[0]) > thresholds).any(axis=1)]
    return float(departed_rounds[0]) if len(departed_rounds) else None
