"""Reads a run's earlier rounds for the downloads."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import numpy as np
import pandas as pd

from ..session.history_cache import select_spaced_indices
from ..session.run_cursor import RunCursor


def create_series_table(cursor: RunCursor) -> pd.DataFrame:
    """Return the measures up to the displayed round."""
    return pd.DataFrame(cursor.get_series("measures", cursor.round), columns=cursor.columns).astype({"round": int})


def select_past_rounds(cursors: Sequence[RunCursor], max_count: int) -> list[int]:
    """Return at most `max_count` cached rounds of `cursors` before the displayed round."""
    rounds = {round for cursor in cursors for round in cursor.list_cached_rounds(cursor.round) if round < cursor.round}
    sorted_rounds = np.array(sorted(rounds), int)
    indices = select_spaced_indices(sorted_rounds - min(rounds, default=0), max_count - 1)
    return [int(round) for round in sorted_rounds[indices]]


@contextmanager
def open_history_cursor(cursor: RunCursor) -> Iterator[RunCursor]:
    """Yield a second cursor in the run of `cursor`, which can seek without changing the displayed round."""
    history_cursor = RunCursor(cursor.run_spec)
    try:
        yield history_cursor
    finally:
        history_cursor.close()
