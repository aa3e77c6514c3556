"""Sends a task to another process, which first verifies that it would compute the same results as the client."""

import pickle
import socket
from collections.abc import Callable, Mapping
from concurrent.futures import CancelledError

lazy import cloudpickle

from ...errors import CooplabError, DeviceError
from ...version import get_library_versions
from ..definition.job import Job
from ..definition.user_classes import compute_module_digests
from .tasks import Task, TaskResult, execute_task, format_exception

type TaskFunction = Callable[[Task], TaskResult]
type RemoteTask = tuple[dict[str, str], str | None, bytes]
"""The client's versions, the fingerprint of its game or rules, and the pickled task with its function.

Unpickling executes the user's files. As bytes, the task passes through a scheduler that lacks the modules they import.
"""


def serialize_task(task: Task, execute: TaskFunction = execute_task) -> RemoteTask:
    return _get_required_versions(), task.job.parameters.get_fingerprint(), cloudpickle.dumps((execute, task))


def execute_remote_task(remote_task: RemoteTask) -> TaskResult:
    """Verify and execute `remote_task`.

    Exceptions are formatted on the worker, because pickling may drop their cause and traceback.
    """
    client_versions, client_fingerprint, pickled_task = remote_task
    try:
        _check_versions(client_versions)
        execute, task = pickle.loads(pickled_task)
        _check_user_code(task.job, client_fingerprint)
        result: TaskResult = execute(task)
    except DeviceError, CancelledError:
        raise
    except Exception as error:
        raise CooplabError(f"worker on {socket.gethostname()}: {format_exception(error)}") from None
    return result


def _get_required_versions() -> dict[str, str]:
    versions = get_library_versions()
    return versions | {"python": versions["python"].rpartition(".")[0]}


def _check_versions(client_versions: Mapping[str, str]) -> None:
    worker_versions = _get_required_versions()
    differences = [
        f"{name} {worker_versions.get(name)} (the client has {client_version})"
        for name, client_version in client_versions.items()
        if worker_versions.get(name) != client_version
    ]
    if differences:
        raise CooplabError(f"version mismatch: {', '.join(differences)}; install the same versions on every machine")


def _check_user_code(job: Job, client_fingerprint: str | None) -> None:
    """Raise if the modules or data files that the user's code loads differ from the client's.

    The task includes only the user's main file.
    """
    hint = "install the same copy on every machine, and restart the workers"
    if (fingerprint := job.parameters.get_fingerprint()) != client_fingerprint:
        code = vars(job.parameters)[job.model_spec.code_parameter or ""]
        raise CooplabError(
            f"{code} has the fingerprint {fingerprint}, and {client_fingerprint} on the client, "
            f"so a module or a file that it loads differs; {hint}"
        )
    for user_class in filter(None, (job.user_model, job.user_agent)):
        user_class.load()  # reports a missing module
        worker_digests = compute_module_digests(user_class.source)
        for path, digest in user_class.module_digests.items():
            # A module that is installed as a library on the worker has no digest there.
            if worker_digests.get(path, digest) != digest:
                raise CooplabError(f"{path}, which {user_class.source_path} imports, differs from the client's; {hint}")
