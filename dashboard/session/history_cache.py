"""The snapshots and series of all runs on the server, under one memory limit.

The cache has an entry for each segment, keyed by the history that led to it. Tabs with the same run therefore compute
it once, and a branch shares the segments before it.
"""

import bisect
import hashlib
import threading
from collections import OrderedDict
from operator import attrgetter
from typing import Literal
from weakref import WeakSet

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ...models.checkpoint.snapshot import Snapshot
from ..limits import MAX_CACHE_BYTES
from .run_spec import RunSpec

type TableName = Literal["measures", "clusters"]

SPACED_ROW_COUNT, RECENT_ROW_COUNT = 400, 150
"""The numbers of evenly spaced rows and of most recent rows that a long segment retains."""
MAX_SNAPSHOT_COUNT = 2000
_ENTRY_OVERHEAD_BYTES = 2000

_get_round = attrgetter("round")
_lock = threading.RLock()
_entries: OrderedDict[str, SegmentCache] = OrderedDict()
"""The caches in LRU order. A segment precedes the earlier segments of its run, so it is evicted before them."""
_used_bytes = 0


class SegmentCache:
    """The snapshots and rows of one segment. Each holds the state of its round before the changes of that round."""

    def __init__(self, start_round: int) -> None:
        self.start_round = start_round
        self.byte_count = 0
        self.snapshots: list[Snapshot] = []
        self.tables: dict[TableName, NDArray[np.float64]] = {}
        """The rows of each table, with the round in column 0.

        A write replaces the array, so a read requires no lock.
        """
        self.readers: WeakSet[object] = WeakSet()
        self.rounds_per_second = 0.0
        self.settled_round: int | None = None
        """The round at which a run without later changes ends. Later snapshots belong to runs with such changes."""
        self._claimed_rounds: set[int] = set()

    def find_previous_snapshot(self, round: int) -> Snapshot | None:
        """Return the last snapshot at or before `round`."""
        snapshots = self.snapshots
        index = bisect.bisect_right(snapshots, round, key=_get_round)
        return snapshots[index - 1] if index else None

    def find_next_snapshot(self, round: int) -> Snapshot | None:
        snapshots = self.snapshots
        index = bisect.bisect_right(snapshots, round, key=_get_round)
        return snapshots[index] if index < len(snapshots) else None

    def try_claim_round(self, round: int) -> bool:
        """Reserve the computation that starts at `round`. Return False if another tab has reserved it."""
        with _lock:
            is_available = round not in self._claimed_rounds
            self._claimed_rounds.add(round)
            return is_available

    def release_claim(self, round: int) -> None:
        self._claimed_rounds.discard(round)

    def add_snapshot(self, snapshot: Snapshot) -> None:
        with _lock:
            previous = self.find_previous_snapshot(snapshot.round)
            if previous is None or previous.round < snapshot.round:
                self.snapshots = sorted([*self.snapshots, snapshot], key=_get_round)
                if len(self.snapshots) > MAX_SNAPSHOT_COUNT:
                    self._downsample_history()
                self._update_byte_count()
                _enforce_memory_limit()

    def add_rows(self, table_name: TableName, new_rows: list[list[float]]) -> None:
        with _lock:
            rows = np.array(new_rows, float)
            if table_name in self.tables:
                rows = np.concatenate([self.tables[table_name], rows])
            if (np.diff(rows[:, 0]) <= 0).any():
                _, unique_indices = np.unique(rows[:, 0], return_index=True)
                rows = rows[unique_indices]
            if len(rows) > SPACED_ROW_COUNT + 2 * RECENT_ROW_COUNT:
                older_rounds = rows[:-RECENT_ROW_COUNT, 0] - min(self.start_round, rows[0, 0])
                older_indices = select_spaced_indices(older_rounds, SPACED_ROW_COUNT)
                rows = np.concatenate([rows[older_indices], rows[-RECENT_ROW_COUNT:]])
            self.tables = self.tables | {table_name: rows}
            self._update_byte_count()
            _enforce_memory_limit()

    def _downsample_history(self) -> None:
        """Discard some snapshots, or half of the rows if no snapshot remains. Snapshots can be recomputed on demand."""
        snapshot_count = len(self.snapshots)
        if snapshot_count > 3:
            rounds = [snapshot.round - self.start_round for snapshot in self.snapshots]
            indices = select_spaced_indices(rounds, snapshot_count * 3 // 4 - 1)
            self.snapshots = [self.snapshots[index] for index in indices]
        elif snapshot_count:
            self.snapshots = self.snapshots[1:]
        else:
            self.tables = {name: rows[::2].copy() for name, rows in self.tables.items()}
        self._update_byte_count()

    def _update_byte_count(self) -> None:
        global _used_bytes
        snapshot_bytes = sum(snapshot.byte_count for snapshot in self.snapshots)
        byte_count = _ENTRY_OVERHEAD_BYTES + snapshot_bytes + sum(rows.nbytes for rows in self.tables.values())
        _used_bytes += byte_count - self.byte_count
        self.byte_count = byte_count


def get_segment_caches(run_spec: RunSpec, reader: object) -> list[SegmentCache]:
    """Return the cache of each segment of `run_spec`, and register `reader`, which prevents their eviction."""
    keys: list[str] = []
    key = run_spec.key
    with _lock:
        for segment in run_spec.segments:
            key = hashlib.sha256(f"{key}{segment.digest}".encode()).hexdigest()
            keys.append(key)
            if key not in _entries:
                _entries[key] = SegmentCache(segment.start_round)
                _entries[key]._update_byte_count()
            _entries[key].readers.add(reader)
        for key in reversed(keys):
            _entries.move_to_end(key)
        return [_entries[key] for key in keys]


def get_used_bytes() -> int:
    return _used_bytes


def select_spaced_indices(rounds: ArrayLike, count: int) -> NDArray[np.intp]:
    """Return the indices of at most `count` + 1 of `rounds`, including the first and the last.

    They are evenly spaced on a half-logarithmic, half-linear scale, which retains both early and recent rounds.
    """
    times = np.asarray(rounds, float)
    if len(times) <= count:
        return np.arange(len(times))
    last_time = max(times.max(), 1)
    bins = np.floor(count * (np.log1p(times) / np.log1p(last_time) + times / last_time) / 2)
    _, first_indices = np.unique(bins[:-1], return_index=True)
    return np.union1d(first_indices, [len(times) - 1])


def _enforce_memory_limit() -> None:
    """Evict entries without readers, and then downsamples the largest."""
    global _used_bytes
    if _used_bytes <= MAX_CACHE_BYTES:
        return
    for key in [key for key, entry in _entries.items() if not entry.readers]:
        if _used_bytes > MAX_CACHE_BYTES:
            _used_bytes -= _entries.pop(key).byte_count
    while _used_bytes > MAX_CACHE_BYTES:
        previous_bytes = _used_bytes
        max(_entries.values(), key=attrgetter("byte_count"))._downsample_history()
        if _used_bytes == previous_bytes:
            return
