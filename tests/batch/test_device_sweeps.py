"""Tests that stored results are device-independent, and that a sweep resumes on a different device."""

import json
import signal
import subprocess
import time
from dataclasses import replace

import pytest

from cooplab.batch import run_sweep
from cooplab.batch.execution import device_estimates, dispatcher, tasks
from cooplab.batch.execution.sweep_loader import read_sweep
from cooplab.cli.sweep import INTERRUPT_MESSAGE
from cooplab.engine.backends.opencl import batch, devices
from cooplab.engine.runtime import device_runner
from cooplab.errors import DeviceError, StaysOnCpu
from cooplab.papers import reproduce
from support.commands import COOPLAB, get_error_line, get_output, run_command
from support.opencl import get_device
from support.polling import wait_until

pytestmark = pytest.mark.usefixtures("shared_worker")

RESULT_FILES = "results.csv", "results.parquet", "series.parquet", "snapshots.npz", "transitions.csv", "phases.csv"
BASE = {"model": "punishment", "seed": 3, "fixed": {"size": 10, "rounds": 600}}
GRID = BASE | {"replicates": 2, "vary": {"cost": [0.1, 0.5, 0.9]}, "record": {"series": True}}
SWEEPS = {
    "records": GRID | {"record": {"series": True, "snapshots": [7, 600], "payoff": True, "policies": True}},
    "average": GRID | {"average": {"measures": ["cooperation", "mean_payoff"], "last": 300, "every": 50}},
    "stop": GRID | {"stop": {"extinct": 0.3, "after": 100}},
    "walk": BASE | {"walk": {"cost": [0.1, 0.5, 0.9]}},
    "search": BASE | {"search": {"parameter": "fine", "from": 0, "to": 1, "precision": 0.2, "most_runs": 8}},
}
LONG_GRID = GRID | {"fixed": {"size": 10, "rounds": 4000}}
SWEEP_FILE = 'model = "punishment"\nreplicates = 3\n[fixed]\nsize = 10\nrounds = {}\n'


@pytest.fixture
def device_name():
    return get_device().identifier


@pytest.fixture
def launch_devices(monkeypatch):
    """Return a list that records the device identifier of each kernel launch in this process."""
    identifiers, launch = [], batch.Batch.launch_kernel

    def record_launch(self, max_round_count):
        identifiers.append(self._program.device.identifier)
        return launch(self, max_round_count)

    monkeypatch.setattr(batch.Batch, "launch_kernel", record_launch)
    return identifiers


def read_result_files(directory):
    return {name: (directory / name).read_bytes() for name in RESULT_FILES if (directory / name).exists()}


def assert_equals_cpu_sweep(definition, directory):
    run_sweep(definition, directory.with_name("expected"))
    assert read_result_files(directory) == read_result_files(directory.with_name("expected")) != {}


@pytest.mark.parametrize("name", SWEEPS)
def test_device_and_cpu_result_files_are_byte_identical(name, tmp_path, device_name, launch_devices):
    run_sweep(SWEEPS[name], tmp_path / "out", device=device_name)
    assert launch_devices
    assert_equals_cpu_sweep(SWEEPS[name], tmp_path / "out")


@pytest.mark.slow
def test_single_run_writes_the_same_files_and_checkpoint(tmp_path, device_name, launch_devices):
    arguments = "run", "punishment", "--size", 10, "--rounds", 300, "--seed", 1, "--change-at", 50, "cost=0.2", "--json"
    actual = get_output(*arguments, "--out", tmp_path / "actual", "--device", device_name)
    assert launch_devices
    assert json.loads(actual) == json.loads(get_output(*arguments, "--out", tmp_path / "expected"))
    for name in "series.csv", "snapshots.npz", "run.json", "checkpoint.npz":
        assert (tmp_path / "actual" / name).read_bytes() == (tmp_path / "expected" / name).read_bytes()


def test_sweep_resumes_on_the_cpu_after_its_device_is_lost(tmp_path, device_name, monkeypatch):
    monkeypatch.setattr(dispatcher, "CHECKPOINT_SECONDS", 0)
    definition, output_directory = LONG_GRID | {"walk": {"fine": [0.1, 0.2, 0.3, 0.4]}}, tmp_path / "out"

    def fail_transfer(self):
        raise devices.import_opencl().RuntimeError("clWaitForEvents failed")

    def lose_device_on_resume(job, seed, checkpoint, start_run=tasks._start_run):
        if checkpoint:
            monkeypatch.setattr(batch.Batch, "_finish_transfers", fail_transfer)
        return start_run(job, seed, checkpoint)

    monkeypatch.setattr(tasks, "_start_run", lose_device_on_resume)
    with pytest.raises(DeviceError, match=r"opencl:0 .* was lost .* resume on any device"):
        run_sweep(definition, output_directory, device=device_name)
    assert any(output_directory.glob("checkpoints/*.npz"))
    run_sweep(definition, output_directory)
    assert_equals_cpu_sweep(definition, output_directory)


def test_cpu_runs_are_extended_on_a_device(tmp_path, device_name, monkeypatch):
    monkeypatch.setattr(dispatcher, "MIN_RETAINED_SECONDS", 0)
    (path := tmp_path / "sweep.toml").write_text(SWEEP_FILE.format(300) + "[stop]\nextinct = 0.001\n")
    first_rounds, play_rounds = [], device_runner.DeviceRunner.play_rounds
    for name, options in ("expected", []), ("actual", ["--device", device_name]):
        get_output("sweep", path, "--out", tmp_path / name)
        monkeypatch.setattr(
            device_runner.DeviceRunner,
            "play_rounds",
            lambda *arguments: first_rounds.append(arguments[1][0]) or play_rounds(*arguments),
        )
        get_output("sweep", path, "--out", tmp_path / name, "--lengthen", 900, *options)
    assert first_rounds.count(301) == 3
    assert read_result_files(tmp_path / "actual") == read_result_files(tmp_path / "expected")


def test_sweep_is_distributed_over_gpus_and_random_schedule_runs_on_cpu(tmp_path, monkeypatch, launch_devices):
    gpus = tuple(get_device(identifier=f"opencl:{index}", is_gpu=True) for index in range(2))
    monkeypatch.setattr(devices, "list_devices", lambda: gpus)
    definition = GRID | {"vary": GRID["vary"] | {"schedule": ["synchronous", "random"]}}
    with pytest.warns(StaysOnCpu, match="random turns") as issued_warnings:
        run_sweep(definition, tmp_path / "out", device="gpu")
    assert sum(warning.category is StaysOnCpu for warning in issued_warnings) == 1
    assert set(launch_devices) == {"opencl:0", "opencl:1"}
    assert_equals_cpu_sweep(definition, tmp_path / "out")


@pytest.mark.slow
def test_dask_workers_use_their_local_devices(tmp_path, device_name):
    import distributed

    def count_programs():
        from cooplab.engine.runtime.device_runner import _get_scheduler

        return _get_scheduler.cache_info().currsize

    options = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    with distributed.LocalCluster(**options, local_directory=tmp_path) as cluster, cluster.get_client() as client:
        run_sweep(LONG_GRID, tmp_path / "out", scheduler=cluster.scheduler_address, device=device_name)
        assert list(client.run(count_programs).values()) == [1, 1]
        with pytest.raises(DeviceError, match="no OpenCL device matches 'opencl:99'"):
            run_sweep(GRID, tmp_path / "missing", scheduler=cluster.scheduler_address, device="opencl:99")
    assert_equals_cpu_sweep(LONG_GRID, tmp_path / "out")


@pytest.mark.slow
def test_sigint_terminates_a_device_sweep(tmp_path, device_name):
    (path := tmp_path / "sweep.toml").write_text(SWEEP_FILE.format(10**13))
    command = [*COOPLAB, "sweep", path, "--out", tmp_path / "out", "--device", device_name]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            wait_until((tmp_path / "out" / "sweep.sqlite").exists)
            time.sleep(2)
            process.send_signal(signal.SIGINT)
            assert process.communicate(timeout=60)[1].strip() == INTERRUPT_MESSAGE
        finally:
            process.kill()
    assert process.returncode == 130


def test_devices_command_reports_a_self_check_and_a_speed(monkeypatch):
    monkeypatch.setattr("cooplab.cli.devices.TRIAL_SIZE", 10)
    monkeypatch.setattr(device_estimates, "TRIAL_SECONDS", 0.01)
    device, lines = get_device(), get_output("devices").splitlines()
    assert lines[0].startswith("cpu ") and lines[1].startswith(f"opencl:0  {device.name}")
    assert "self-check passed" in lines[2] and float(lines[2].split()[2]) > 0


@pytest.mark.slow
def test_reproduce_runs_its_sweeps_on_the_device(tmp_path, device_name, launch_devices, monkeypatch):
    def read_small_sweep(name, scale, read_paper_sweep=reproduce.load_sweep):
        definition = read_paper_sweep(name, scale).definition.model_dump()
        return read_sweep(definition | {"fixed": definition["fixed"] | {"size": 10, "rounds": 50}})

    monkeypatch.setattr(reproduce, "load_sweep", read_small_sweep)
    get_output("reproduce", "punishment-2b", "--out", tmp_path / "out", "--device", device_name)
    assert launch_devices
    assert_equals_cpu_sweep(read_small_sweep("hysteresis", "quick"), tmp_path / "out" / "sweeps" / "hysteresis-quick")


def test_dry_run_measures_the_device(tmp_path, device_name, monkeypatch):
    monkeypatch.setattr(device_estimates, "TRIAL_SECONDS", 0.01)
    (path := tmp_path / "sweep.toml").write_text(SWEEP_FILE.format(10**6))
    assert f"of kernel time on {get_device()}" in get_output("sweep", path, "--dry-run", "--device", device_name)


def test_idle_gpu_hint_is_printed_only_for_long_sweeps_without_device_option(tmp_path, monkeypatch):
    gpu = get_device(is_gpu=True, name="Example")
    monkeypatch.setattr(devices, "list_devices", lambda: (gpu,))
    monkeypatch.setattr("cooplab.cli.sweep._print_estimate", lambda *arguments: None)

    def get_notes(round_count, *options, text=""):
        (path := tmp_path / "sweep.toml").write_text(SWEEP_FILE.format(round_count) + text)
        return run_command("sweep", path, "--dry-run", "--workers", 1, *options).stderr

    assert "opencl:0 (Example) is not used; with --device gpu" in get_notes(10**11)
    assert get_notes(100) == get_notes(10**11, "--device", "cpu") == get_notes(10**11, text='schedule = "random"') == ""
    gpu = replace(gpu, is_gpu=False)
    assert get_notes(10**11) == ""


def test_unknown_device_is_rejected_before_any_output(tmp_path):
    (path := tmp_path / "sweep.toml").write_text(SWEEP_FILE.format(10))
    for arguments in ("sweep", path), ("run", "punishment"), ("reproduce", "punishment-1"):
        assert "unknown device 'cuda'" in get_error_line(*arguments, "--out", tmp_path / "out", "--device", "cuda")
        assert not (tmp_path / "out").exists()
