"""Defers SIGINT to the end of a critical section."""

import _signal  # type: ignore[import-not-found]
import signal
import threading
from typing import Self

# `signal.signal` converts each handler to an enum, which would take a third of the time of a short step.
_SIGINT = int(signal.SIGINT)


class DeferredInterrupt:
    """A context manager in which SIGINT only sets `is_pending`. On exit, the signal is raised again."""

    def __init__(self) -> None:
        self.is_pending = False
        self._previous_handler: object = None

    def __enter__(self) -> Self:
        # A shell's background job ignores SIGINT. Recording the signal there would end its run early and silently.
        is_main_thread = threading.current_thread() is threading.main_thread()
        if is_main_thread and _signal.getsignal(_SIGINT) != _signal.SIG_IGN:
            self._previous_handler = _signal.signal(_SIGINT, self._record_signal)
        return self

    def __exit__(self, *exception_info: object) -> None:
        if self._previous_handler is not None:
            _signal.signal(_SIGINT, self._previous_handler)
            if self.is_pending:
                signal.raise_signal(signal.SIGINT)

    def _record_signal(self, *_: object) -> None:
        self.is_pending = True
