"""Submits a sweep's missing runs to the workers, and stores each result as it arrives."""

from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import FIRST_COMPLETED, CancelledError, Future, wait
from dataclasses import dataclass, replace
from itertools import batched

from ...errors import CooplabError, DeviceError
from ..definition.point import Point, Wave, derive_run_seed
from ..definition.sweep import Sweep
from ..storage.store import Store
from .runtime_estimates import estimate_run_seconds
from .tasks import Task, TaskResult, format_exception
from .workers import WorkerPool

CHECKPOINT_SECONDS = 10.0
"""The checkpoint interval. It grows with the population above 10⁵ players, which bounds the cost of saving."""
BATCH_SECONDS = 0.25
"""The target duration of a task that groups several short runs."""
MIN_RETAINED_SECONDS = 0.05
"""The minimum duration of a run that retains a checkpoint for `lengthen`. A shorter run is as fast to recompute."""
MAX_CRASH_COUNT = 3

type PendingRuns = list[tuple[Point, list[int]]]
"""Pairs of a point and the indices of its missing replicates."""


@dataclass
class Progress:
    run_count: int = 0
    """The total number of runs. In a search or a refinement, it counts the runs selected so far."""
    finished_count: int = 0
    reused_count: int = 0
    remaining_work: float = 0.0
    """The estimated seconds of pending runs. Like `completed_work`, it excludes previously stored runs."""
    completed_work: float = 0.0


type ProgressCallback = Callable[[Progress], None]


@dataclass(frozen=True)
class _Batch:
    point: Point
    replicates: tuple[int, ...]
    crash_count: int = 0
    """The number of times that a worker crashed while this batch was in flight."""

    @property
    def needs_isolation(self) -> bool:
        """Whether the batch must run in isolation, because it may cause the worker crashes."""
        return self.crash_count >= 2


class Dispatcher:
    def __init__(self, sweep: Sweep, store: Store, pool: WorkerPool, on_progress: ProgressCallback) -> None:
        self.sweep, self.store, self.pool, self.on_progress = sweep, store, pool, on_progress
        self.failures: list[str] = []
        self.progress = Progress()
        self._checkpoint_progress: dict[tuple[str, int], float | None] = dict.fromkeys(store.list_checkpoints())
        """The progress of each (point key, replicate) that has a checkpoint. None if an earlier process wrote it."""
        self._requeued_batches: deque[_Batch] = deque()
        self._in_flight: dict[Future[TaskResult], _Batch] = {}
        self._replicate_counts: dict[str, int] = {}
        """The replicate count of each point in the earlier waves, keyed by point key."""

    def register_wave(self, wave: Wave) -> PendingRuns:
        """Add the new runs of `wave` to the progress totals, and return those that are not stored yet."""
        pending_runs = []
        for point, replicate_count in wave:
            new_replicates = range(self._replicate_counts.get(point.key, 0), replicate_count)
            if not new_replicates:
                continue
            self._replicate_counts[point.key] = replicate_count
            finished_replicates = self.store.get_finished_replicates(point.key, point.job.lengthen)
            missing_replicates = [replicate for replicate in new_replicates if replicate not in finished_replicates]
            reused_count = len(new_replicates) - len(missing_replicates)
            self.progress.run_count += len(new_replicates)
            self.progress.reused_count += reused_count
            self.progress.finished_count += reused_count
            self.progress.remaining_work += len(missing_replicates) * estimate_run_seconds(point)
            if missing_replicates:
                pending_runs.append((point, missing_replicates))
        return pending_runs

    def execute_runs(self, pending_runs: PendingRuns) -> None:
        new_batches = self._interleave_batches(pending_runs)
        while True:
            self._submit_batches(new_batches)
            self.on_progress(self.progress)
            if not self._in_flight:
                return
            for future in wait(self._in_flight, timeout=1, return_when=FIRST_COMPLETED).done:
                batch = self._in_flight.pop(future)
                try:
                    result = future.result()
                except self.pool.crash_errors:
                    self._retry_batch(batch)
                except DeviceError as error:
                    raise DeviceError(f"{error}. The stored runs resume on any device") from error
                except (Exception, CancelledError) as error:
                    raise CooplabError(f"{format_exception(error)}. The finished runs are stored") from error
                else:
                    self._store_result(batch, result)

    def _interleave_batches(self, pending_runs: PendingRuns) -> Iterator[_Batch]:
        """Yield batches round-robin over the points, so that an interrupted sweep has runs of every point."""
        queues = deque(self._create_batches(point, replicates) for point, replicates in pending_runs)
        while queues:
            queue = queues.popleft()
            if batch := next(queue, None):
                queues.append(queue)
                yield batch

    def _create_batches(self, point: Point, replicates: list[int]) -> Iterator[_Batch]:
        resumed_replicates = [replicate for replicate in replicates if self._has_checkpoint(point, replicate)]
        unstarted_replicates = [replicate for replicate in replicates if not self._has_checkpoint(point, replicate)]
        for replicate in resumed_replicates:
            yield _Batch(point, (replicate,))
        for batch_replicates in batched(unstarted_replicates, max(1, int(BATCH_SECONDS / estimate_run_seconds(point)))):
            yield _Batch(point, batch_replicates)

    def _submit_batches(self, new_batches: Iterator[_Batch]) -> None:
        """Keep one task running and one queued for each worker."""
        # With no worker, tasks are still submitted, because an adaptive Dask cluster scales up only for those.
        capacity = 2 * max(1, self.pool.worker_count)  # raises if the connection to a Dask scheduler is lost
        while len(self._in_flight) < capacity and not any(batch.needs_isolation for batch in self._in_flight.values()):
            if self._requeued_batches and self._requeued_batches[0].needs_isolation and self._in_flight:
                return
            batch = self._requeued_batches.popleft() if self._requeued_batches else next(new_batches, None)
            if batch is None:
                return
            self._in_flight[self.pool.submit(self._create_task(batch))] = batch

    def _create_task(self, batch: _Batch) -> Task:
        point, first_replicate = batch.point, batch.replicates[0]
        player_count = point.parameters.count_players_and_edges()[0]
        checkpoint = None
        if self._has_checkpoint(point, first_replicate):
            checkpoint = self.store.read_checkpoint(point.key, first_replicate)
        may_be_lengthened = bool(point.job.stop or point.job.lengthen)
        return Task(
            point.job,
            seeds={replicate: self._derive_seed(point, replicate) for replicate in batch.replicates},
            time_limit=CHECKPOINT_SECONDS * max(1, player_count / 100_000),
            checkpoint=checkpoint,
            retains_final_checkpoints=may_be_lengthened and estimate_run_seconds(point) > MIN_RETAINED_SECONDS,
        )

    def _store_result(self, batch: _Batch, result: TaskResult) -> None:
        point = batch.point
        self.store.add_runs(point.key, result.finished_runs)
        for replicate, error_message in result.failures.items():
            self._record_failure(point, replicate, error_message)
        for run in result.finished_runs:
            self._update_progress(point, run.replicate, 1.0)
            if self._has_checkpoint(point, run.replicate):
                del self._checkpoint_progress[point.key, run.replicate]
                self.store.delete_checkpoint(point.key, run.replicate)
        for replicate, checkpoint in result.final_checkpoints.items():
            self.store.write_checkpoint(point.key, replicate, checkpoint)
        self.progress.finished_count += len(result.finished_runs)
        if paused_run := result.paused_run:
            self.store.write_checkpoint(point.key, paused_run.replicate, paused_run.checkpoint)
            self._update_progress(point, paused_run.replicate, paused_run.progress)
            self._checkpoint_progress[point.key, paused_run.replicate] = paused_run.progress
        # If the task reached its time limit, split the remainder into batches of the completed size.
        remaining_replicates = batch.replicates[len(result.finished_runs) + len(result.failures) :]
        for replicates in batched(remaining_replicates, max(1, len(result.finished_runs))):
            self._requeued_batches.append(_Batch(point, replicates))

    def _retry_batch(self, batch: _Batch) -> None:
        """Requeue `batch` after a worker crash. After repeated crashes, bisect it to find the failing replicate."""
        if batch.crash_count < MAX_CRASH_COUNT:
            self._requeued_batches.append(replace(batch, crash_count=batch.crash_count + 1))
        elif len(batch.replicates) > 1:
            halves = batched(batch.replicates, (len(batch.replicates) + 1) // 2)
            self._requeued_batches.extend(replace(batch, replicates=half) for half in halves)
        else:
            message = f"its worker process crashed in all {MAX_CRASH_COUNT + 1} attempts, possibly out of memory"
            self._record_failure(batch.point, batch.replicates[0], message)

    def _update_progress(self, point: Point, replicate: int, run_progress: float) -> None:
        previous_progress = self._checkpoint_progress.get((point.key, replicate), 0.0)
        work = (run_progress - (previous_progress or 0.0)) * estimate_run_seconds(point)
        if previous_progress is not None:  # work by an earlier process would inflate the measured rate
            self.progress.completed_work += work
        self.progress.remaining_work -= work

    def _record_failure(self, point: Point, replicate: int, error_message: str) -> None:
        self._update_progress(point, replicate, 1.0)
        varied_names = [*self.sweep.axes, *([self.sweep.search.parameter] if self.sweep.search else [])]
        settings = [f"{name}={point.to_dict()[name]}" for name in varied_names]
        settings += [f"replicate {replicate}", f"seed {self._derive_seed(point, replicate)}"]
        self.failures.append(f"{', '.join(settings)}: {error_message}")

    def _has_checkpoint(self, point: Point, replicate: int) -> bool:
        return (point.key, replicate) in self._checkpoint_progress

    def _derive_seed(self, point: Point, replicate: int) -> int:
        return derive_run_seed(self.sweep.definition.seed, point.key, replicate)
