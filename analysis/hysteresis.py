"""The hysteresis loop of a run in which one parameter was raised and lowered."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

from .presentation import RunChange

MIN_POINT_COUNT = 3


def find_hysteresis_loop(
    changes: Sequence[RunChange], current_round: int, current_cooperation: float
) -> tuple[str, list[tuple[float, float]]] | None:
    """Return the most frequent float parameter in `changes`, and (value, cooperation) at the end of each interval.

    The current interval is included, and an interval without rounds is not. None if there are too few points.
    """
    changes = [change for change in changes if isinstance(change.value, float) and change.before is not None]
    if not changes:
        return None
    ((name, _),) = Counter(change.name for change in changes).most_common(1)
    changes = [change for change in changes if change.name == name]

    points: list[tuple[float, Any]] = []
    start_round = 0
    for change in changes:
        if change.round > start_round:
            points.append((change.before, change.cooperation))
        start_round = change.round
    if current_round > start_round:
        points.append((changes[-1].value, current_cooperation))
    return (name, points) if len(points) >= MIN_POINT_COUNT else None
