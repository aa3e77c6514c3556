"""Executes one run, optionally in an output directory from which it can be resumed."""

import json
import logging
import math
import time
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path
from typing import Any, cast

import numpy as np
lazy import pandas as pd

from ...engine.backends.opencl.devices import select_devices
from ...errors import CooplabError, FileInUse
from ...interrupts import DeferredInterrupt
from ...models.checkpoint.file_format import Checkpoint
from ...models.parameters.changes import Change, add_change_columns, format_changes, get_initial_values
from ...models.parameters.common import Parameters
from ...version import get_software_version
from ..definition.job import Job
from ..definition.sweep_schema import RecordOptions
from ..storage.output_directory import check_replaceable, lock_directory, open_output, write_output
from ..storage.provenance import write_run_provenance
from ..storage.store import DATABASE_FILE
from .run import Run
lazy from ...analysis.run_figures import create_run_figure
lazy from ...analysis.style import render_figure
lazy from ...models.base.model import Model
lazy from ...models.mesa_adapter.collector import MeasureCollector
lazy from ..storage.table_io import write_csv, write_table

CHECKPOINT_FILE = "checkpoint.npz"
LATTICE_OUTPUT_FILES = ("run.json", "series.csv", "snapshots.npz", "figure.png")
OUTPUT_FILES = (*LATTICE_OUTPUT_FILES, "players.csv", "players.parquet")
SNAPSHOT_ROUNDS = (0, *(10**power for power in range(2, 16)))
CHECKPOINT_SECONDS = 30.0
RETRY_SECONDS = 5.0

logger = logging.getLogger(__name__)


def execute_run(
    parameters: Parameters,
    seed: int | None,
    changes: Sequence[Change],
    output_directory: Path | None,
    on_progress: Callable[[Run], None],
    device: str = "cpu",
) -> Model:
    """Run to the end and return the model. With an output directory, SIGINT first writes a checkpoint."""
    select_devices(device)  # raises before the output directory is created
    job = Job(parameters.model_name, parameters.get_explicit_values(), changes=tuple(changes))
    reserved_files = (*OUTPUT_FILES, DATABASE_FILE)
    with lock_directory(output_directory, CHECKPOINT_FILE, reserved_files) if output_directory else nullcontext():
        run = _open_run(job, seed, output_directory) if output_directory else Run(job, seed)
        run.select_device(device)
        next_checkpoint_time = 0.0
        with DeferredInterrupt() as interrupt:
            while True:
                is_stopping = run.is_done or interrupt.is_pending
                if output_directory and (is_stopping or time.monotonic() > next_checkpoint_time):
                    is_saved = _try_write_checkpoint(run, output_directory)
                    next_checkpoint_time = time.monotonic() + CHECKPOINT_SECONDS
                on_progress(run)
                if is_stopping:
                    break
                run.advance_for(0.1)
        if output_directory:
            while not is_saved:
                time.sleep(RETRY_SECONDS)
                is_saved = _try_write_checkpoint(run, output_directory)
            _write_outputs(run, output_directory)
    return run.model


def get_json_result(model: Model) -> dict[str, Any]:
    """Return the parameters, seed, version and final measures of `model`, with NaN replaced by None for JSON."""
    result = model.presenter.get_result() | {"notes": model.parameters.get_notes(), "version": get_software_version()}
    return {name: None if isinstance(value, float) and math.isnan(value) else value for name, value in result.items()}


def _open_run(job: Job, seed: int | None, output_directory: Path) -> Run:
    """Resume the run in `output_directory`, or start `job` if there is no checkpoint."""
    job = replace(job, record=RecordOptions(series=True, snapshots=SNAPSHOT_ROUNDS))
    has_checkpoint = (output_directory / CHECKPOINT_FILE).exists()
    run = _resume_run(job, seed, output_directory) if has_checkpoint else Run(job, seed)
    output_files = LATTICE_OUTPUT_FILES if run.model.space.is_lattice else OUTPUT_FILES
    check_replaceable(output_directory, output_files, legacy_marker="run.json")
    write_run_provenance(job, output_directory)
    return run


def _try_write_checkpoint(run: Run, output_directory: Path) -> bool:
    """Write the checkpoint of `run`, and return False if the file is in use.

    The series is first copied into the DataCollector, so that `Model.load` restores it.
    """
    cast(MeasureCollector, run.model.datacollector).replace_rows(run.get_series(), run.model)
    try:
        run.to_checkpoint().write(output_directory / CHECKPOINT_FILE)
    except FileInUse as error:
        logger.warning(f"{error}. The checkpoint will be retried")
        return False
    return True


def _resume_run(job: Job, seed: int | None, output_directory: Path) -> Run:
    checkpoint = Checkpoint.read(output_directory / CHECKPOINT_FILE)
    with checkpoint.translate_errors():
        parameters = job.parameters.match_stored_code([checkpoint.header["rules"]])
        job = replace(job, explicit_values=parameters.get_explicit_values())
        if difference := _find_difference(checkpoint, job, seed):
            raise CooplabError(
                f"{output_directory} contains another run ({difference}); choose another directory, or delete this one"
            )
        job = replace(job, explicit_values=job.explicit_values | {"rounds": job.parameters.rounds})
        return Run(job, checkpoint.header["seed"], checkpoint)


def _find_difference(checkpoint: Checkpoint, job: Job, seed: int | None) -> str | None:
    """Describe the first setting in which the checkpoint differs from the requested run."""
    header, parameters, code_parameter = checkpoint.header, job.parameters, job.model_spec.code_parameter
    for name, value in ("model", job.model_name), ("seed", seed):
        if value not in (None, header[name]):
            return f"{name} {header[name]}, not {value}"
    if header["fingerprint"] not in (None, parameters.get_fingerprint()):
        return f"other {code_parameter}"

    applied_changes = [Change.from_dict(change) for change in header["changes"]]
    if not _matches_schedule(applied_changes, job.changes, header["round"]):
        return f"with {format_changes(applied_changes) or 'no changes so far'}"
    network = checkpoint.read_network()
    if network and list(getattr(parameters.network, "names", network.names)) != list(network.names):
        return "other names in its network"

    stored_values = header["parameters"] | get_initial_values(applied_changes)
    stored_values["network"] = network.identity if network else header["parameters"]["network"]
    if code_parameter:
        stored_values[code_parameter] = header["rules"]
    for name, declaration in parameters.get_declarations().items():
        value = getattr(vars(parameters)[name], "identity", vars(parameters)[name])
        is_extension = name == "rounds" and parameters.is_live(name) and (value is None or value >= header["round"])
        if stored_values.get(name, declaration.default) != value and not (is_extension or declaration.neutral):
            is_file = name in (code_parameter, "network")
            return f"other {name}" if is_file else f"{name} {stored_values.get(name)}, not {value}"
    return None


def _matches_schedule(applied_changes: list[Change], scheduled_changes: Sequence[Change], current_round: int) -> bool:
    """Return whether `applied_changes` equal the `scheduled_changes` due by `current_round`.

    A checkpoint may precede or follow the changes of its own round.
    """
    includes_current_round = bool(applied_changes) and applied_changes[-1].round == current_round
    due_changes = [change for change in scheduled_changes if change.round < current_round + includes_current_round]
    applied, due = (
        [(change.round, change.name, change.value) for change in changes] for changes in (applied_changes, due_changes)
    )
    return applied == due


def _write_outputs(run: Run, output_directory: Path) -> None:
    model, series = run.model, pd.DataFrame(run.get_series())
    write_csv(add_change_columns(series, model.change_log), output_directory / "series.csv")
    with open_output(output_directory / "snapshots.npz") as file:
        snapshots: dict[str, Any] = {f"round_{round}": snapshot for round, snapshot in run.snapshots.items()}
        np.savez_compressed(file, **snapshots)
    if not model.space.is_lattice:
        write_table(model.player_table(), output_directory, "players")
    figure = create_run_figure(model.presenter, series, run.snapshots)
    write_output(output_directory / "figure.png", render_figure(figure))
    write_output(output_directory / "run.json", f"{json.dumps(get_json_result(model), indent=2)}\n".encode())
