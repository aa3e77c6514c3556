"""The unit of work of a worker. A task and its result are self-contained, so a worker uses no shared files."""

import gc
import io
import json
import math
import time
import traceback
import warnings
from concurrent.futures import CancelledError
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

lazy import numpy as np

from ...engine.backends.opencl.devices import CPU
from ...errors import CooplabError, DeviceError, UnusedParameter
from ..definition.job import Job
from ..storage.store import StoredRun
from .run import Run
lazy from ...models.checkpoint.file_format import Checkpoint


@dataclass(frozen=True)
class Task:
    job: Job
    seeds: dict[int, int]
    """The seed of each run, keyed by replicate index."""
    time_limit: float
    """The number of seconds after which the current run is returned as a checkpoint."""
    checkpoint: bytes | None = None
    """The state from which the first replicate resumes."""
    retains_final_checkpoints: bool = False
    """Whether a run that reaches its last round also returns a checkpoint, from which `lengthen` resumes."""
    device: str = CPU


@dataclass(frozen=True)
class PausedRun:
    replicate: int
    checkpoint: bytes
    progress: float


@dataclass
class TaskResult:
    finished_runs: list[StoredRun] = field(default_factory=list)
    failures: dict[int, str] = field(default_factory=dict)
    """Error messages by replicate."""
    paused_run: PausedRun | None = None
    final_checkpoints: dict[int, bytes] = field(default_factory=dict)
    """The serialized final checkpoints, keyed by replicate index."""


def execute_task(task: Task) -> TaskResult:
    warnings.simplefilter("ignore", UnusedParameter)  # the client has issued these
    result, deadline = TaskResult(), None
    for index, (replicate, seed) in enumerate(task.seeds.items()):
        try:
            run = _start_run(task.job, seed, task.checkpoint if index == 0 else None)
            run.select_device(task.device)
            deadline = deadline or time.perf_counter() + task.time_limit
            run.advance_for(max(0.05, deadline - time.perf_counter()))
            _record_run(task, replicate, run, result)
            if run.model.players > 20_000:
                del run
                gc.collect()  # a Mesa model has reference cycles, which would keep its arrays allocated
        except DeviceError, CancelledError:  # these abort the sweep, and are not failures of this run
            raise
        except Exception as error:
            result.failures[replicate] = format_exception(error)
        if result.paused_run or (deadline and time.perf_counter() > deadline):
            break
    return result


def format_exception(error: BaseException) -> str:
    """Format `error` and its chain of causes as one line. A `CooplabError` already summarises its cause."""
    if isinstance(error, CooplabError):
        return str(error)
    text = f"{type(error).__name__}: {' '.join(str(error).split())}".removesuffix(": ")
    if frames := traceback.extract_tb(error.__traceback__):
        text += f" ({frames[-1].filename}, line {frames[-1].lineno})"
    cause = error.__cause__ or (None if error.__suppress_context__ else error.__context__)
    return f"{text}, caused by {format_exception(cause)}" if cause else text


def _start_run(job: Job, seed: int, checkpoint: bytes | None) -> Run:
    if checkpoint:
        with suppress(CooplabError):  # if the checkpoint is corrupt, the seed reproduces the run from round 0
            return Run(job, seed, Checkpoint.read(io.BytesIO(checkpoint)))
    return Run(job, seed)


def _record_run(task: Task, replicate: int, run: Run, result: TaskResult) -> None:
    """Add the run to `result`, as a checkpoint if it is unfinished."""
    if not run.is_done and (checkpoint := _serialize_checkpoint(run)):
        result.paused_run = PausedRun(replicate, checkpoint, run.progress)
        return
    run.advance_for(math.inf)  # completes a run that cannot be checkpointed
    result.finished_runs.append(_serialize_finished_run(replicate, run))
    can_be_lengthened = task.retains_final_checkpoints and run.rows[0]["stop_reason"] == "length"
    if can_be_lengthened and (checkpoint := _serialize_checkpoint(run)):
        result.final_checkpoints[replicate] = checkpoint


def _serialize_checkpoint(run: Run) -> bytes | None:
    """Return the checkpoint of `run` as bytes, or None if a subclass has an attribute that cannot be serialized."""
    buffer = io.BytesIO()
    try:
        run.to_checkpoint().write(buffer)
    except CooplabError:
        return None
    return buffer.getvalue()


def _serialize_finished_run(replicate: int, run: Run) -> StoredRun:
    snapshot_archive = None
    if run.snapshots:
        arrays: dict[str, Any] = {str(round): snapshot for round, snapshot in run.snapshots.items()}
        np.savez_compressed(buffer := io.BytesIO(), **arrays)
        snapshot_archive = buffer.getvalue()
    series = json.dumps(run.get_series()) if run.job.record.series else None
    return StoredRun(replicate, json.dumps(run.rows), series, snapshot_archive)
