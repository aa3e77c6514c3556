import gc
import signal
from contextlib import closing

import pytest
from hypothesis import HealthCheck, settings
from hypothesis.internal.conjecture import providers

from cooplab.batch.execution import sweep_runner
from cooplab.batch.execution.workers import create_worker_pool

pytest.register_assert_rewrite("support")
settings.register_profile(
    "quick", max_examples=25, deadline=None, derandomize=True, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("quick")
# Hypothesis also draws the literals of the modules imported so far, which would make examples depend on the test order.
providers._get_local_constants = lambda: providers._local_constants
signal.signal(signal.SIGINT, signal.default_int_handler)  # in a background job, subprocesses would inherit SIG_IGN
gc.set_threshold(100_000)  # the compiler allocates millions of objects, so frequent collections are slow


@pytest.fixture
def working_directory(tmp_path, monkeypatch):
    """Change the working directory to the empty directory `tmp_path`."""
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.fixture(scope="session")
def pool():
    with closing(create_worker_pool(1, None)) as workers:
        yield workers


@pytest.fixture
def shared_worker(pool, monkeypatch):
    """Reuse the process of `pool` for all single-worker sweeps, which avoids its start-up time."""

    def open_shared_workers(worker_count, scheduler):
        is_single_worker = worker_count in (None, 1) and scheduler is None
        return pool if is_single_worker else create_worker_pool(worker_count, scheduler)

    monkeypatch.setattr(sweep_runner, "create_worker_pool", open_shared_workers)
    monkeypatch.setattr(pool, "close", lambda: None)
