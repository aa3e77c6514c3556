"""Executes tasks on the workers of a Dask scheduler."""

import logging
import time
from collections.abc import Iterator
from concurrent.futures import Future
from contextlib import contextmanager, suppress

from ...errors import CooplabError
from .remote_tasks import TaskFunction, execute_remote_task, serialize_task
from .tasks import Task, TaskResult, execute_task

POLL_SECONDS = 2.0
FIRST_WARNING_SECONDS, WARNING_INTERVAL_SECONDS = 10.0, 600.0

logger = logging.getLogger(__name__)


class DaskPool:
    def __init__(self, address: str) -> None:
        try:
            import distributed
        except ImportError:
            raise CooplabError('--scheduler requires Dask: install the extra, as in pip install ".[dask]"') from None
        logging.getLogger("distributed.client").setLevel(logging.CRITICAL)  # it logs a traceback for a lost scheduler
        try:
            self._client = distributed.Client(address, timeout=10, set_as_default=False)
        except (OSError, ValueError) as error:
            raise CooplabError(f"no Dask scheduler responds at {address}: {error}") from None
        self._executor = self._client.get_executor(pure=False)
        self.crash_errors: tuple[type[BaseException], ...] = (distributed.KilledWorker,)
        self._thread_counts: list[int] = []
        self._address, self._next_poll_time = address, 0.0
        self._next_warning_time = time.monotonic() + FIRST_WARNING_SECONDS

    @property
    def worker_count(self) -> int:
        return sum(self._poll_thread_counts())

    @property
    def process_count(self) -> int:
        return len(self._poll_thread_counts())

    def _poll_thread_counts(self) -> list[int]:
        """Return each worker's thread count, polled periodically because batch-queue workers may join at any time."""
        if time.monotonic() > self._next_poll_time:
            with self._require_connection():
                self._thread_counts = list(self._client.nthreads().values())
            self._next_poll_time = time.monotonic() + POLL_SECONDS
            self._warn_if_no_workers()
        return self._thread_counts

    def _warn_if_no_workers(self) -> None:
        """Log a warning if the scheduler has no workers. A job may be queued for hours, so this is not an error."""
        if self._thread_counts:
            self._next_warning_time = time.monotonic() + FIRST_WARNING_SECONDS
        elif time.monotonic() >= self._next_warning_time:
            self._next_warning_time = time.monotonic() + WARNING_INTERVAL_SECONDS
            logger.warning(
                f"the Dask scheduler at {self._address} has no workers, and the sweep is waiting for one. "
                "Batch jobs that reach their wall time are resubmitted only by cluster.adapt(), with processes=1"
            )

    def submit(self, task: Task, execute: TaskFunction = execute_task) -> Future[TaskResult]:
        remote_task = serialize_task(task, execute)
        with self._require_connection():
            future: Future[TaskResult] = self._executor.submit(execute_remote_task, remote_task)
        return future

    def close(self) -> None:
        with suppress(Exception):  # the scheduler may be unreachable
            self._client.close(timeout=5)

    @contextmanager
    def _require_connection(self) -> Iterator[None]:
        try:
            if self._client.status != "running":
                raise ConnectionError
            yield
        except Exception as error:  # Dask raises several exception types for a lost connection
            raise CooplabError(
                "the Dask scheduler disconnected. The finished runs are stored, and the same command resumes"
            ) from error
