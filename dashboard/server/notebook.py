"""The dashboard in a notebook's cell. Its server is a child process, so it does not block the kernel."""

import os
import pickle
import subprocess
import sys
import threading
import weakref

lazy import cloudpickle

from ...errors import CooplabError
lazy from ...models.base.model import Model
lazy from .. import limits
lazy from ..session import uploads
lazy from ..session.model_registry import ModelEntry, register_default_entry
lazy from .http_server import READY_MESSAGE, run_server


class Dashboard:
    """A dashboard server that a notebook displays as an iframe. It exits with the kernel, or on `close()`."""

    def __init__(self, model: Model, height: int) -> None:
        # Unlike pickle, cloudpickle serialises the classes and functions that were defined in cells.
        serialised_model = cloudpickle.dumps(model)
        # Jupyter interrupts a cell by sending SIGINT to the kernel's process group, so the server needs its own.
        process = subprocess.Popen(
            [sys.executable, "-m", __name__], stdin=subprocess.PIPE, stdout=subprocess.PIPE,
            start_new_session=True, creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
        )  # fmt: skip
        self.close, self._height = weakref.finalize(self, _kill_process, process), height
        try:
            self.address = _send_model(process, serialised_model)
        except BaseException:  # including an interrupt during start-up
            self.close()
            raise

    def _repr_html_(self) -> str:
        return f'<iframe src="{self.address}/?paused=1" width="100%" height="{self._height}" frameborder="0"></iframe>'

    def __repr__(self) -> str:
        return f"<the dashboard at {self.address}>"


_open_dashboards: list[Dashboard] = []


def show(model: Model, height: int = 720) -> Dashboard:
    """Open the dashboard on a copy of `model` in its current state. This closes the previous dashboard."""
    while _open_dashboards:
        _open_dashboards.pop().close()
    _open_dashboards.append(Dashboard(model, height))
    return _open_dashboards[0]


def _send_model(process: subprocess.Popen[bytes], serialised_model: bytes) -> str:
    """Send `serialised_model` to `process`, and return the server's URL once it listens."""
    assert process.stdin
    assert process.stdout
    pickle.dump(serialised_model, process.stdin)
    process.stdin.flush()
    reply = process.stdout.readline().decode().strip()
    if not reply.startswith(READY_MESSAGE):
        raise CooplabError(reply or "the dashboard's server exited during start-up; its traceback is on stderr")
    return reply.removeprefix(READY_MESSAGE).split()[0]


def _kill_process(process: subprocess.Popen[bytes]) -> None:
    with process:
        process.kill()


def _run_child_process() -> None:
    def exit_with_parent() -> None:
        os.read(sys.stdin.fileno(), 1)  # returns when the parent's end of the pipe closes
        os._exit(0)

    def send_reply(text: str) -> None:
        print(text, file=sys.__stdout__, flush=True)

    sys.stdout = sys.stderr  # a model may print, and stdout carries the replies
    try:
        _register_model(pickle.loads(pickle.load(sys.stdin.buffer)))
        threading.Thread(target=exit_with_parent, daemon=True).start()
        run_server("127.0.0.1", 0, "", open_browser=False, print_message=send_reply)
    except CooplabError as error:
        send_reply(str(error))


def _register_model(model: Model) -> None:
    """Register `model` as the dashboard's default, starting from its current round."""
    spec, parameters = model.model_spec, model.parameters
    limits.check_size(parameters)
    user_code = spec.code_parameter and vars(parameters)[spec.code_parameter]
    code_values = {spec.code_parameter: user_code} if spec.code_parameter and user_code else {}
    entry = ModelEntry("your model", spec, code_values, None if model.is_unmodified else model)
    register_default_entry(entry)
    imported_run = uploads.ImportedRun.from_model(uploads.NOTEBOOK_KEY, entry, model)
    imported_run.parameters = entry.update_parameters(parameters, {})
    uploads.NOTEBOOK_RUNS[imported_run.key] = imported_run
    uploads.register_network_key(imported_run)


if __name__ == "__main__":
    _run_child_process()
