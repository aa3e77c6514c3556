"""Worker pools: processes on this machine, or a Dask cluster."""

import gc
import os
import signal
import threading
import time
from concurrent.futures import BrokenExecutor, Future
from typing import Protocol

import loky
import psutil

from ...errors import CooplabError
from .dask_pool import DaskPool
from .remote_tasks import execute_remote_task, serialize_task
from .tasks import Task, TaskResult

_BLAS_THREAD_VARIABLES = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS")


class WorkerPool(Protocol):
    crash_errors: tuple[type[BaseException], ...]
    """The exceptions that a future raises if its worker crashed."""

    @property
    def worker_count(self) -> int: ...

    def submit(self, task: Task) -> Future[TaskResult]: ...

    def close(self) -> None: ...


class ProcessPool:
    crash_errors: tuple[type[BaseException], ...] = (BrokenExecutor,)

    def __init__(self, worker_count: int | None) -> None:
        self.worker_count = worker_count or int(loky.cpu_count())
        self._executor: loky.ProcessPoolExecutor | None = None

    def submit(self, task: Task) -> Future[TaskResult]:
        if self._executor is None:
            self._executor = loky.ProcessPoolExecutor(
                self.worker_count,
                initializer=_initialise_worker,
                initargs=(os.getpid(),),
                env=dict.fromkeys(_BLAS_THREAD_VARIABLES, "1"),  # idle BLAS threads would compete with other workers
            )
        try:
            future: Future[TaskResult] = self._executor.submit(execute_remote_task, serialize_task(task))
        except BrokenExecutor:
            self._shut_down_executor()
            return self.submit(task)
        return future

    def close(self) -> None:
        self._shut_down_executor()

    def _shut_down_executor(self) -> None:
        if self._executor is not None:
            self._executor.shutdown(kill_workers=True)
            self._executor = None


def _initialise_worker(parent_pid: int) -> None:
    def exit_with_parent() -> None:
        while psutil.pid_exists(parent_pid) and os.getppid() == parent_pid:
            time.sleep(0.5)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent process handles SIGINT
    threading.Thread(target=exit_with_parent, daemon=True).start()
    gc.disable()
    from ...models.base import model  # noqa: F401

    gc.freeze()  # excludes the imported libraries from later garbage collections
    gc.enable()


def create_worker_pool(worker_count: int | None, scheduler_address: str | None) -> WorkerPool:
    if worker_count is not None and worker_count < 1:
        raise CooplabError(f"workers must be at least 1, not {worker_count}")
    if worker_count is not None and scheduler_address:
        raise CooplabError(f"workers ({worker_count}) cannot be combined with a scheduler, which has its own workers")
    return DaskPool(scheduler_address) if scheduler_address else ProcessPool(worker_count)
