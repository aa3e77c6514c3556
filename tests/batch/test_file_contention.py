"""Tests of files that another process has open, and of file systems without locks."""

import errno
import shutil
import sqlite3
import subprocess
import sys
from pathlib import Path

import pytest
from pandas.testing import assert_frame_equal

from cooplab import atomic_write
from cooplab.batch import run_sweep
from cooplab.batch.execution import dispatcher, single_run
from cooplab.batch.storage import database
from cooplab.errors import CooplabError
from cooplab.models import PunishmentModel
from support.commands import get_output

pytestmark = pytest.mark.usefixtures("shared_worker")

DEFINITION = {"model": "punishment", "fixed": {"size": 4, "rounds": 10}, "vary": {"cost": [0.1, 0.2, 0.3]}}
SLOW_MODEL = """
import time
from cooplab.models import PunishmentModel

class Slow(PunishmentModel):
    def step(self):
        time.sleep(0.06)  # longer than a task's minimum duration
        super().step()
"""
LOCKLESS_LIBRARY = """
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
enum { F_GETLK = 5, F_SETLK };
static int forward(int descriptor, int command, void *argument) {
    if (command == F_SETLK || command == F_GETLK) return errno = ENOSYS, -1;
    return ((int (*)(int, int, void *)) dlsym(RTLD_NEXT, "fcntl64"))(descriptor, command, argument);
}
extern __typeof(forward) replacement __asm__("fcntl") __attribute__((alias("forward")));
extern __typeof(forward) replacement64 __asm__("fcntl64") __attribute__((alias("forward")));
"""


@pytest.fixture
def deny_replacement(monkeypatch):
    """Return a function that injects failures into file replacement, as on Windows while the file is open."""

    def inject_failures(suffix, failure_count):
        denied_paths = []

        def replace_file(source, target, original=Path.replace):
            if target.name.endswith(suffix) and target.parent.name != ".written" and len(denied_paths) < failure_count:
                denied_paths.append(target)
                raise PermissionError(errno.EACCES, "Access is denied")
            return original(source, target)

        monkeypatch.setattr(Path, "replace", replace_file)
        return denied_paths

    monkeypatch.setattr(atomic_write, "RETRY_DELAYS", (0, 0))
    return inject_failures


def test_sweep_waits_for_a_reader_of_its_database(tmp_path, monkeypatch):
    readers, messages = [], []

    def begin_reading(progress):
        if not readers:
            readers.append(sqlite3.connect(tmp_path / "sweep.sqlite"))
            readers[0].execute("BEGIN")
            readers[0].execute("SELECT * FROM sweep").fetchall()

    def close_reader(message):
        messages.append(message)
        readers[0].close()

    monkeypatch.setattr(database, "BUSY_TIMEOUT_SECONDS", 0.001)
    monkeypatch.setattr(database.logger, "warning", close_reader)
    assert len(run_sweep(DEFINITION, tmp_path, workers=1, on_progress=begin_reading)) == 3
    assert messages == [f"waiting for another program to release its lock on {tmp_path / 'sweep.sqlite'}"]


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux" or not shutil.which("cc"), reason="needs LD_PRELOAD and a C compiler")
def test_file_system_without_locks_reports_a_hint(working_directory):
    Path("lockless.c").write_text(LOCKLESS_LIBRARY)
    subprocess.run(["cc", "-shared", "-fPIC", "-o", "lockless.so", "lockless.c"], check=True)
    script = f"from cooplab.batch import run_sweep; run_sweep({DEFINITION}, 'out')"
    command = ["env", f"LD_PRELOAD={working_directory / 'lockless.so'}", sys.executable, "-c", script]
    assert "must support file locks" in subprocess.run(command, capture_output=True, text=True).stderr.splitlines()[-1]


def test_sweep_continues_while_its_checkpoint_cannot_be_replaced(tmp_path, monkeypatch, deny_replacement):
    (tmp_path / "slow.py").write_text(SLOW_MODEL)
    definition = {"model": f"{tmp_path / 'slow.py'}:Slow", "fixed": {"size": 4, "rounds": 3}}
    expected = run_sweep(definition, tmp_path / "reference", workers=1)
    monkeypatch.setattr(dispatcher, "CHECKPOINT_SECONDS", 0)
    denied_paths = deny_replacement("-0.npz", failure_count=10**9)
    assert_frame_equal(run_sweep(definition, tmp_path / "out", workers=1), expected)
    assert denied_paths


def test_run_retries_its_checkpoint_until_it_is_written(tmp_path, monkeypatch, deny_replacement):
    monkeypatch.setattr(single_run, "RETRY_SECONDS", 0)
    deny_replacement("checkpoint.npz", failure_count=10)
    get_output("run", "punishment", "--size", 4, "--rounds", 10, "--out", tmp_path)
    assert PunishmentModel.load(tmp_path / "checkpoint.npz").round == 10


def test_export_to_an_open_file_reports_a_hint_and_preserves_the_runs(tmp_path, deny_replacement):
    deny_replacement("results.csv", failure_count=4)
    with pytest.raises(CooplabError, match="close any program that has it open"):
        run_sweep(DEFINITION, tmp_path, workers=1)
    progress_reports = []
    run_sweep(DEFINITION, tmp_path, workers=1, on_progress=progress_reports.append)
    assert progress_reports[-1].reused_count == 3
