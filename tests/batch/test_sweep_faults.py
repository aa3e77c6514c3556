"""Tests that a sweep resumed after an interruption or fault produces the same result table."""

import io
import json
import os
import signal
import subprocess
import sys
from contextlib import ExitStack

import psutil
import pytest
from pandas.testing import assert_frame_equal

from cooplab.batch import load_results, run_sweep
from cooplab.batch.definition.point import derive_run_seed
from cooplab.batch.execution import dispatcher
from cooplab.batch.execution.run import Job, Run
from cooplab.batch.execution.runtime_estimates import estimate_sweep_seconds
from cooplab.batch.execution.sweep_loader import read_sweep
from cooplab.batch.execution.tasks import Task, execute_task
from cooplab.batch.storage.store import Store
from cooplab.errors import CooplabError
from cooplab.rules.games import CATALOGUE
from support.commands import get_error_line, get_output
from support.paths import EXAMPLES
from support.polling import wait_until

SWEEP_TOML = f"""
model = "punishment"
replicates = 6
[fixed]
network = "wheel.csv"
rules = {json.dumps(str(EXAMPLES / "rules" / "sharing.py"))}
rounds = 300_000
[record]
series = true
"""
FREQUENT_CHECKPOINT_SCRIPT = "from cooplab.batch.execution import dispatcher; dispatcher.CHECKPOINT_SECONDS = 0.05\n"
FREQUENT_CHECKPOINT_SCRIPT += "from cooplab.cli.main import main; main()"


@pytest.fixture(scope="module")
def sweep_file(tmp_path_factory):
    directory = tmp_path_factory.mktemp("definition")
    (directory / "wheel.csv").write_text("".join(f"0,{i}\n{i},{i % 60 + 1}\n" for i in range(1, 61)))
    (directory / "sweep.toml").write_text(SWEEP_TOML)
    return directory / "sweep.toml"


@pytest.fixture(scope="module")
def assert_matches_reference(sweep_file):
    run_sweep(sweep_file, sweep_file.parent / "reference", workers=2)
    expected = load_results(sweep_file.parent / "reference")

    def assert_matches(directory):
        assert_frame_equal(load_results(directory).table, expected.table, check_exact=True)
        assert_frame_equal(load_results(directory).series, expected.series, check_exact=True)
        assert not list(directory.glob("checkpoints/*.npz"))

    return assert_matches


@pytest.fixture
def frequent_checkpoints(monkeypatch):
    """Reduce the checkpoint interval, so that short runs are checkpointed."""
    monkeypatch.setattr(dispatcher, "CHECKPOINT_SECONDS", 0.05)


def has_checkpoint(directory):
    return any(directory.glob("checkpoints/*.npz"))


def has_exited(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


@pytest.mark.parametrize(("signal_number", "exit_status"), [(signal.SIGINT, 130), (signal.SIGKILL, -9)])
@pytest.mark.slow
def test_interrupted_sweep_resumes(sweep_file, assert_matches_reference, tmp_path, signal_number, exit_status):
    with psutil.Popen(
        [sys.executable, "-c", FREQUENT_CHECKPOINT_SCRIPT, "sweep", sweep_file, "--out", tmp_path, "--workers", "1"]
    ) as process:
        wait_until(lambda: has_checkpoint(tmp_path))
        child_processes = process.children(recursive=True)
        process.send_signal(signal_number)
        assert process.wait(60) == exit_status
    wait_until(lambda: all(map(has_exited, child_processes)))
    get_output("sweep", sweep_file, "--out", tmp_path)
    assert_matches_reference(tmp_path)


@pytest.mark.slow
def test_killed_worker_is_replaced(sweep_file, assert_matches_reference, tmp_path, frequent_checkpoints):
    killed_workers, other_children = [], set(psutil.Process().children())

    def kill_one_worker(progress):
        if has_checkpoint(tmp_path) and not killed_workers:
            killed_workers.append(
                next(
                    child
                    for child in set(psutil.Process().children()) - other_children
                    if "LokyProcess" in " ".join(child.cmdline())
                )
            )
            killed_workers[0].kill()

    run_sweep(sweep_file, tmp_path, workers=1, on_progress=kill_one_worker)
    assert killed_workers
    assert_matches_reference(tmp_path)


@pytest.mark.slow
def test_sweep_resumes_after_write_failure(sweep_file, assert_matches_reference, tmp_path):
    """RLIMIT_FSIZE makes writes fail as they would on a full disk."""
    script = (
        "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (400_000, 400_000)); " + FREQUENT_CHECKPOINT_SCRIPT
    )
    result = subprocess.run([sys.executable, "-c", script, "sweep", sweep_file, "--out", tmp_path], capture_output=True)
    assert result.returncode == 1
    assert result.stderr.decode().splitlines()[-1].startswith("error: cannot")
    assert 0 < len(load_results(tmp_path).table) < 6
    get_output("sweep", sweep_file, "--out", tmp_path)
    assert_matches_reference(tmp_path)


def test_checkpointed_work_is_excluded_from_the_progress_rate(tmp_path):
    definition = read_sweep({"model": "punishment", "fixed": {"size": 4, "rounds": 100}})
    (point,) = definition.points
    run, progress_reports = Run(point.job, derive_run_seed(0, point.key, 0)), []
    run.model.advance(90)
    with Store.open(tmp_path, create=True) as store:
        store.write_metadata(definition, [(point, 1)], is_complete=True)
        run.to_checkpoint().write(store.get_checkpoint_path(point.key, 0))
    run_sweep(definition, tmp_path, workers=1, on_progress=progress_reports.append)
    assert progress_reports[-1].completed_work <= 0.1 * estimate_sweep_seconds(definition)
    assert progress_reports[-1].remaining_work == pytest.approx(0)
    assert not list(tmp_path.glob("checkpoints/*"))


def test_walk_resumes_within_a_leg():
    walk = {"model": "punishment", "fixed": {"size": 20, "rounds": 9000}, "walk": {"cost": [0.1, 0.9]}}
    job = read_sweep(walk).points[0].job
    uninterrupted, resumed, checkpoint_count = Run(job, 1), Run(job, 1), 0
    uninterrupted.advance_for(100)
    while not resumed.is_done:
        resumed, checkpoint_count = Run(job, 1, resumed.to_checkpoint()), checkpoint_count + 1
        resumed.advance_for(0.001)
    assert checkpoint_count > 3
    assert resumed.rows == uninterrupted.rows


@pytest.fixture
def cluster(tmp_path):
    """Start a scheduler and two workers in a separate working directory, and yield the address and processes."""

    def start_process(*arguments):
        process = stack.enter_context(
            subprocess.Popen([sys.executable, "-m", *arguments], cwd=cluster_directory, env=environment)
        )
        stack.callback(process.kill)
        return process

    (cluster_directory := tmp_path / "cluster").mkdir()
    environment = os.environ | {
        "DASK_LOGGING__DISTRIBUTED": "critical",
        "DASK_TEMPORARY_DIRECTORY": str(cluster_directory),
    }
    common_options = (
        "--host",
        "127.0.0.1",
        "--no-dashboard",
        "--dashboard-address",
        "127.0.0.1:0",
        "--scheduler-file",
        "scheduler.json",
    )
    with ExitStack() as stack:
        scheduler = start_process("distributed.cli.dask_scheduler", "--port", "0", *common_options)
        workers = [
            start_process("distributed.cli.dask_worker", "--nthreads", "1", "--no-nanny", *common_options)
            for _ in range(2)
        ]
        wait_until(
            lambda: (
                (cluster_directory / "scheduler.json").exists()
                and (cluster_directory / "scheduler.json").read_text().endswith("}")
            )
        )
        yield json.loads((cluster_directory / "scheduler.json").read_text())["address"], scheduler, workers


@pytest.mark.slow
def test_dask_sweep_requires_no_shared_files_and_recovers_from_killed_workers(
    sweep_file, assert_matches_reference, tmp_path, frequent_checkpoints, cluster
):
    (address, scheduler, workers), sweep, output_directory = cluster, read_sweep(sweep_file), tmp_path / "results"

    def kill_worker_after_checkpoint(progress):
        if has_checkpoint(output_directory) and progress.finished_count:
            workers[0].kill()

    renamed_network = (sweep_file.parent / "wheel.csv").rename(sweep_file.parent / "renamed.csv")
    try:
        run_sweep(sweep, output_directory, scheduler=address, on_progress=kill_worker_after_checkpoint)
    finally:
        renamed_network.rename(sweep_file.parent / "wheel.csv")
    assert workers[0].poll() is not None
    assert_matches_reference(output_directory)

    (game := tmp_path / "game.py").write_text(CATALOGUE["public-goods"].read_text("utf-8"), "utf-8")
    search = {"parameter": "synergy", "from": 3.0, "to": 6.0, "precision": 0.3}
    search_sweep = read_sweep({"model": str(game), "fixed": {"size": 8, "rounds": 100}, "search": search})
    game.unlink()
    dask_table = run_sweep(search_sweep, tmp_path / "on-dask", scheduler=address)
    assert_frame_equal(dask_table, run_sweep(search_sweep, tmp_path / "on-processes", workers=1), check_exact=True)

    with pytest.raises(CooplabError, match="The finished runs are stored"):
        run_sweep(sweep, tmp_path / "lost", scheduler=address, on_progress=lambda progress: scheduler.kill())


def test_invalid_scheduler_address_is_rejected(sweep_file, tmp_path):
    assert "no Dask scheduler" in get_error_line(
        "sweep", sweep_file, "--out", tmp_path, "--scheduler", "nonsense://127.0.0.1:1"
    )


def test_checkpoint_applies_only_to_the_first_replicate(monkeypatch):
    job = Job("punishment", {"size": 4, "rounds": 50})
    Run(job, 1).to_checkpoint().write(buffer := io.BytesIO())
    monkeypatch.setattr(Run, "_restore_state", lambda *_: 1 / 0)
    result = execute_task(Task(job, {0: 1, 1: 2}, 10, buffer.getvalue()))
    assert list(result.failures) == [0]
    assert result.finished_runs == execute_task(Task(job, {1: 2}, 10)).finished_runs
