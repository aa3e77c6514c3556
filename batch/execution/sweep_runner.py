"""Executes a sweep wave by wave, in an output directory from which it can be resumed."""

import json
import os
import warnings
from contextlib import closing
from pathlib import Path

lazy import pandas as pd

from ...errors import CooplabError, UnusedParameter
from ...notebook_progress import NotebookProgressBar
from ..definition.point import Point
from ..definition.sweep import Sweep
from ..storage.output_directory import check_replaceable, lock_directory
from ..storage.provenance import write_sweep_provenance
from ..storage.store import DATABASE_FILE, Store
from .adaptive_sampling import generate_waves
from .device_pool import open_device_pool
from .dispatcher import Dispatcher, Progress, ProgressCallback
from .sweep_loader import SweepSource, read_sweep
from .workers import WorkerPool, create_worker_pool
lazy from ..storage.exports import export_results

EXPORT_FILES = (
    "results.csv",
    "results.parquet",
    "series.parquet",
    "snapshots.npz",
    "failures.txt",
    "transitions.csv",
    "phases.csv",
)


class RunsFailed(CooplabError):
    """The error raised if some runs of a sweep fail. `table` holds the successful runs, which are stored."""

    def __init__(self, failures: list[str], table: pd.DataFrame) -> None:
        suffix = f" (and {len(failures) - 1:,} more, all in failures.txt)" if len(failures) > 1 else ""
        super().__init__(f"{len(failures):,} failed, the rest are stored: {failures[0]}{suffix}")
        self.failures, self.table = failures, table


def run_sweep(
    source: SweepSource | Sweep,
    out: str | os.PathLike[str],
    *,
    workers: int | None = None,
    scheduler: str | None = None,
    device: str = "cpu",
    on_progress: ProgressCallback | None = None,
) -> pd.DataFrame:
    """Run a sweep file, or the same content as a dictionary, and return its table.

    Runs that the directory `out` already holds are not computed again.
    """
    sweep = source if isinstance(source, Sweep) else read_sweep(source, output_directory=Path(out))
    for note in sweep.get_notes():
        warnings.warn(note, UnusedParameter, stacklevel=2)
    with closing(create_worker_pool(workers, scheduler)) as pool, NotebookProgressBar("runs") as progress_bar:

        def update_progress_bar(progress: Progress) -> None:
            progress_bar.update_progress(progress.finished_count, progress.run_count)

        return execute_sweep(pool, sweep, Path(out), on_progress or update_progress_bar, device)


def execute_sweep(
    pool: WorkerPool, sweep: Sweep, output_directory: Path, on_progress: ProgressCallback, device: str = "cpu"
) -> pd.DataFrame:
    """Execute `sweep` on `pool`, which the caller can reuse for further sweeps, and return the results table."""
    with (
        open_device_pool(pool, sweep, device) as device_pool,
        lock_directory(output_directory, DATABASE_FILE, (*EXPORT_FILES, "checkpoints", "checkpoint.npz")),
        Store.open(output_directory, create=True) as store,
    ):
        store.check_same_sweep(sweep)
        check_replaceable(output_directory, EXPORT_FILES, legacy_marker="results.parquet")
        write_sweep_provenance(sweep, output_directory)
        dispatcher = Dispatcher(sweep, store, device_pool, on_progress)

        def read_measure(point: Point, replicate_count: int, measure: str) -> list[float]:
            return [json.loads(rows)[0][measure] for _, rows in store.read_column("rows", point.key, replicate_count)]

        is_adaptive = bool(sweep.search or sweep.refine)
        for wave in generate_waves(sweep, read_measure):
            if pending_runs := dispatcher.register_wave(wave):
                store.write_metadata(sweep, wave, is_complete=not is_adaptive)
            dispatcher.execute_runs(pending_runs)
            if dispatcher.failures:
                break
        else:
            store.write_metadata(sweep, wave, is_complete=True)

        table = export_results(store, dispatcher.failures)
    if dispatcher.failures:
        raise RunsFailed(dispatcher.failures, table)
    return table
