"""A tab's position in a run. It reaches any round by restoring a cached snapshot and computing the remainder."""

import math
import time
from functools import cached_property
from typing import cast

import numpy as np
from numpy.typing import NDArray

from ...analysis.clusters import find_clusters
from ...analysis.node_layout import compute_node_positions
from ...errors import CooplabError, format_unknown_name
from ...models.base.population_model import PopulationModel
from ...models.checkpoint.snapshot import Snapshot
from ...models.parameters.changes import Change
from ...models.parameters.common import Parameters
from .. import limits
from .history_cache import SegmentCache, TableName, get_segment_caches
from .run_spec import RunSpec
lazy from ...models.base.model import Model
lazy from ...models.base.presenter import Presenter

INFINITE_ROUND = 2**62
ROWS_PER_DECADE = 20
"""The rows per decade of rounds since the latest change, so that every segment starts with dense sampling."""
CLUSTER_COLUMNS = ["round", "largest_cluster", "clusters"]
MAX_SNAPSHOT_INTERVAL, MAX_CLUSTER_INTERVAL = 5000, 10_000
"""The maximum intervals in rounds. A snapshot costs about as much as 30 rounds, and cluster detection 100."""
PLAYERS_PER_SKIPPED_ROUND = 1000
"""The divisor of the player count for the minimum row interval. Measuring a large lattice every round is slow."""
MIN_SHARED_SECONDS = 0.001
"""The minimum duration of a computation that tabs share. A shorter computation is cheaper to repeat."""


class RunCursor:
    def __init__(self, run_spec: RunSpec) -> None:
        self.model: Model = run_spec.entry.create_model(run_spec.parameters, run_spec.seed)
        self._initial_space = self.model.space
        self._initial_snapshot = run_spec.imported_run.snapshot if run_spec.imported_run else Snapshot(self.model)
        if (byte_count := self._initial_snapshot.byte_count) > limits.MAX_SNAPSHOT_BYTES:
            raise CooplabError(
                f"a run's state must be at most {limits.MAX_SNAPSHOT_BYTES >> 20} MB in the dashboard, "
                f"not {byte_count / 2**20:.1f} MB; use fewer players"
            )
        self.columns = [name for name in self.model.measures() if name != "settled"]
        self.has_clusters = "clusters" in self.model.presenter.get_layers()
        self.max_round = run_spec.start_round
        """The highest round that the cursor has reached."""
        self._caches: list[SegmentCache] = []
        self._last_measured_round = 0
        self._cached_presenter: tuple[Parameters, Presenter] | None = None
        self._snapshot_before_changes = self._initial_snapshot
        """The state just before the changes of the current segment."""
        self._set_run_spec(run_spec)
        self._restore_snapshot(0, self._initial_snapshot)
        self._record_initial_rows()
        self._apply_due_changes()

    @property
    def round(self) -> int:
        return self.model.round

    @property
    def is_finished(self) -> bool:
        """Whether the run has settled or been absorbed in its last segment."""
        is_last_segment = self._segment_index + 1 == len(self._caches)
        return is_last_segment and (self.model.settled or self.model.absorbed)

    @property
    def presenter(self) -> Presenter:
        cached = self._cached_presenter
        if cached is None or cached[0] is not self.model.parameters or cached[1].model is not self.model:
            cached = self._cached_presenter = self.model.parameters, self.model.presenter
        return cached[1]

    @cached_property
    def node_positions(self) -> NDArray[np.float64]:
        """The node coordinates of the initial network, which remain fixed while edges change."""
        return compute_node_positions(self._initial_space)

    @property
    def changes(self) -> list[Change]:
        """All changes up to `max_round`, including those after the current round."""
        later_segments = self.run_spec.segments[self._segment_index + 1 :]
        later_changes = [change for segment in later_segments for change in segment.changes]
        return [*self.model.change_log, *(change for change in later_changes if change.round <= self.max_round)]

    @property
    def cached_rounds_per_second(self) -> float:
        """The rate at which the following rounds were computed, or 0 if they are not cached."""
        cache = self._caches[self._segment_index]
        return cache.rounds_per_second if cache.find_next_snapshot(self.round) else 0.0

    def get_series(self, table_name: TableName, last_round: int) -> NDArray[np.float64]:
        """Return the cached rows up to `last_round`, and a newly measured row for the current round."""
        current_row = self._measure_row(table_name)
        parts = [np.empty((0, len(current_row)))]
        for index, cache in enumerate(self._caches):
            if (rows := cache.tables.get(table_name)) is not None:
                parts.append(rows[rows[:, 0] <= min(self._get_segment_end(index), last_round)])
        rows = np.concatenate(parts)
        return np.concatenate([rows[rows[:, 0] < self.round], [current_row], rows[rows[:, 0] > self.round]])

    def list_cached_rounds(self, last_round: int) -> list[int]:
        """Return the rounds that can be reached without computing."""
        rounds = {self.run_spec.start_round}
        for index, cache in enumerate(self._caches):
            end_round = min(self._get_segment_end(index), last_round)
            rounds.update(snapshot.round for snapshot in cache.snapshots if snapshot.round <= end_round)
        return sorted(rounds)

    def switch_run_spec(self, run_spec: RunSpec) -> None:
        """Replace the run spec by `run_spec`, which must equal the current spec before the current round."""
        segment_index = self._segment_index
        if segment_index > 0 and self.run_spec.segments[segment_index].start_round == self.round:
            # This round already has changes, so they are all reapplied to the state before them.
            segment_index, snapshot = segment_index - 1, self._snapshot_before_changes
        else:
            snapshot = Snapshot(self.model)
        self._set_run_spec(run_spec)
        self._restore_snapshot(segment_index, snapshot)
        self._apply_due_changes(snapshot)
        self.max_round = self.round

    def close(self) -> None:
        for cache in self._caches:
            cache.readers.discard(self)
        vars(self.model).clear()  # a Mesa model has reference cycles, which would delay freeing its arrays

    def seek(self, target_round: int, max_seconds: float, tolerance: float = 0) -> bool:
        """Restore the nearest snapshot at or before `target_round`, and return the result of `advance`."""
        self._restore_nearest_snapshot(max(target_round, self.run_spec.start_round))
        return self.advance(target_round, max_seconds, tolerance)

    def advance(self, target_round: int, max_seconds: float, tolerance: float = 0) -> bool:
        """Advance toward `target_round` for up to `max_seconds`. Return False if another tab computes those rounds.

        It also returns False if the next cached snapshot is at most `tolerance` rounds after the target.
        """
        deadline = time.perf_counter() + max_seconds
        while self.round < target_round and not self.is_finished:
            remaining_seconds = deadline - time.perf_counter()
            if remaining_seconds <= max_seconds / 4:
                break
            cache = self._caches[self._segment_index]
            end_round = min(target_round, self._get_segment_end(self._segment_index))
            if end_round - self.round < MIN_SHARED_SECONDS * cache.rounds_per_second:
                self._compute_rounds(end_round, remaining_seconds, is_shared=False)
                continue
            next_snapshot = cache.find_next_snapshot(self.round)
            if tolerance and next_snapshot and end_round < next_snapshot.round <= target_round + tolerance:
                return False
            previous_snapshot = cache.find_previous_snapshot(self.round)
            claimed_round = previous_snapshot.round if previous_snapshot else -1
            if not cache.try_claim_round(claimed_round):
                return False
            try:
                self._compute_rounds(end_round, remaining_seconds, is_shared=len(cache.readers) > 1)
            finally:
                cache.release_claim(claimed_round)
        return True

    def _get_segment_end(self, index: int) -> int:
        segments = self.run_spec.segments
        return segments[index + 1].start_round if index + 1 < len(segments) else INFINITE_ROUND

    def _measure_row(self, table_name: TableName) -> list[float]:
        if table_name == "measures":
            measures = self.model.measures()
            return [measures[name] for name in self.columns]
        clusters = find_clusters(self.model.space, cast(PopulationModel, self.model).actions)
        return [self.round, clusters.largest_size, clusters.count]

    def _set_run_spec(self, run_spec: RunSpec) -> None:
        actions = self.presenter.get_paintable_actions()
        for change in run_spec.changes:
            if change.players and not actions:
                raise CooplabError(f"{run_spec.entry.name} has no action that can be painted")
            if change.players and change.value not in actions:
                raise CooplabError(format_unknown_name("action", str(change.value), actions))
        caches = get_segment_caches(run_spec, self)
        for cache in set(self._caches) - set(caches):
            cache.readers.discard(self)
        self.run_spec, self._caches = run_spec, caches

    def _restore_nearest_snapshot(self, target_round: int) -> None:
        """Restore the last snapshot at or before `target_round`, unless the cursor is between the two."""
        for index, cache in reversed(list(enumerate(self._caches))):
            end_round = self._get_segment_end(index)
            if end_round == INFINITE_ROUND:
                end_round = cache.settled_round or INFINITE_ROUND
            snapshot = cache.find_previous_snapshot(min(target_round, end_round))
            if snapshot or index == 0:
                snapshot = snapshot or self._initial_snapshot
                if not snapshot.round <= self.round <= target_round:
                    self._restore_snapshot(index, snapshot)
                    self._apply_due_changes(snapshot)
                return

    def _restore_snapshot(self, segment_index: int, snapshot: Snapshot) -> None:
        self.model = snapshot.restore(self.model, self.run_spec.segments[segment_index].parameters)
        self._segment_index = segment_index

    def _apply_due_changes(self, current_snapshot: Snapshot | None = None) -> None:
        self.max_round = max(self.max_round, self.round)
        if self.round != self._get_segment_end(self._segment_index):
            return
        self._snapshot_before_changes = current_snapshot or Snapshot(self.model)
        cache = self._caches[self._segment_index]
        cache.add_snapshot(self._snapshot_before_changes)
        cache.add_rows("measures", [self._measure_row("measures")])
        self._segment_index += 1
        for change in self.run_spec.segments[self._segment_index].changes:
            self.model.apply(change)

    def _compute_rounds(self, end_round: int, max_seconds: float, is_shared: bool) -> None:
        model, cache = self.model, self._caches[self._segment_index]
        start_round, start_time = self.round, time.perf_counter()
        rows = []
        while model.round < end_round and not self.is_finished:
            remaining_seconds = start_time + max_seconds - time.perf_counter()
            if remaining_seconds <= max_seconds / 4:
                break
            stride = math.ceil((model.round - cache.start_round) * (10 ** (1 / ROWS_PER_DECADE) - 1)) or 1
            model.play_slice(min(stride, end_round - model.round), remaining_seconds)
            min_row_interval = min(stride, model.players // PLAYERS_PER_SKIPPED_ROUND)
            if not 0 < model.round - self._last_measured_round < min_row_interval:
                rows.append(self._measure_row("measures"))
                self._last_measured_round = model.round
            if model.settled:
                cache.settled_round = min(model.round, cache.settled_round or INFINITE_ROUND)
            self._record_due_samples(cache)
        if rows:
            cache.add_rows("measures", rows)
        if model.round > start_round:
            rounds_per_second = (model.round - start_round) / (time.perf_counter() - start_time)
            cache.rounds_per_second = max(rounds_per_second, 0.9 * cache.rounds_per_second)
            if is_shared:
                cache.add_snapshot(Snapshot(model))
        self._apply_due_changes()

    def _record_due_samples(self, cache: SegmentCache) -> None:
        """Add a snapshot and a row of cluster measures, at intervals that grow with the segment's length."""

        def is_due(last_round: float, max_interval: int) -> bool:
            return self.round - last_round >= min(max_interval, (self.round - cache.start_round) / 4)

        snapshot = cache.find_previous_snapshot(self.round)
        if is_due(snapshot.round if snapshot else cache.start_round, MAX_SNAPSHOT_INTERVAL):
            cache.add_snapshot(Snapshot(self.model))
        if self.has_clusters:
            rounds = cache.tables["clusters"][:, 0] if "clusters" in cache.tables else np.empty(0)
            if is_due(rounds[rounds <= self.round].max(initial=cache.start_round), MAX_CLUSTER_INTERVAL):
                cache.add_rows("clusters", [self._measure_row("clusters")])

    def _record_initial_rows(self) -> None:
        """Add the measures of the initial round, and the series of an imported run, to the first segment's cache."""
        series = self.run_spec.imported_run.series if self.run_spec.imported_run else {}
        imported_rows = []
        if {*self.columns} <= series.keys():
            rows = np.array([series[name] for name in self.columns], float).T
            imported_rows = rows[(rows[:, 0] >= 0) & (rows[:, 0] < self.round)].tolist()
        self._caches[0].add_rows("measures", [*imported_rows, self._measure_row("measures")])
