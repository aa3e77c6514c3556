"""Tests that a worker rejects a task if its results would differ from the client's."""

import subprocess
import sys
from pathlib import Path

import cloudpickle
import pytest

from cooplab.batch.definition.job import Job
from cooplab.batch.execution.remote_tasks import execute_remote_task, serialize_task
from cooplab.batch.execution.sweep_loader import read_sweep
from cooplab.batch.execution.tasks import Task
from cooplab.errors import CooplabError

TASK = Task(Job("punishment", {"size": 4, "rounds": 1}), {0: 1}, 10)
USER_FILES = {
    "game.py": (
        "from shared_constants import VALUE\n"
        "def action(luck):\n"
        "    return 0 if luck < VALUE else 1\n"
    ),
    "model.py:Model": (
        "import shared_constants\n"
        "from cooplab.models import PunishmentModel\n"
        "class Model(PunishmentModel):\n"
        "    level = shared_constants.VALUE\n"
    ),
}  # fmt: skip
WORKER_SCRIPT = """
import pickle, sys
sys.path.insert(0, "worker")
from cooplab.batch.execution.remote_tasks import execute_remote_task
execute_remote_task(pickle.load(sys.stdin.buffer))
"""


def test_worker_rejects_task_on_library_version_mismatch():
    versions, *payload = serialize_task(TASK)
    assert len(execute_remote_task((versions, *payload)).finished_runs) == 1
    with pytest.raises(CooplabError, match=r"version mismatch: networkx \S+ \(the client has 1.0\)"):
        execute_remote_task((versions | {"networkx": "1.0"}, *payload))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("model", "message"),
    [("game.py", "game.py has the fingerprint"), ("model.py:Model", "shared_constants.py, which model.py imports")],
)
def test_worker_rejects_task_on_imported_constant_mismatch(working_directory, monkeypatch, model, message):
    for directory, value in ("client", 0.1), ("worker", 0.9):
        Path(directory).mkdir()
        Path(directory, "shared_constants.py").write_text(f"VALUE = {value}\n")
    Path(model.partition(":")[0]).write_text(USER_FILES[model])
    monkeypatch.syspath_prepend(working_directory / "client")
    job = read_sweep({"model": model, "fixed": {"size": 4, "rounds": 1}}).points[0].job
    pickled_task = cloudpickle.dumps(serialize_task(Task(job, {0: 1}, 10)))
    del sys.modules["shared_constants"]
    worker = subprocess.run([sys.executable, "-c", WORKER_SCRIPT], input=pickled_task, capture_output=True)
    assert message in worker.stderr.decode().splitlines()[-1]


def test_task_error_preserves_its_cause():
    def raise_chained_error(task):
        raise RuntimeError("x" * 300) from OSError("no such device")

    with pytest.raises(CooplabError, match=r"RuntimeError: x{300} \(.*line \d+\), caused by OSError: no such device"):
        execute_remote_task(serialize_task(TASK, raise_chained_error))
