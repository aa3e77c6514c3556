"""Lets many runs wait for a device at once, each in a thread, while only one of them executes Python."""

import heapq
import itertools
import threading
from collections.abc import Iterator
from concurrent.futures import CancelledError, Future
from contextlib import contextmanager
from contextvars import ContextVar
from typing import NamedTuple


class _PriorityLock:
    """A lock that is granted to the waiter with the lowest priority value."""

    def __init__(self) -> None:
        self._mutex, self._is_held = threading.Lock(), False
        self._waiters: list[tuple[int, threading.Lock]] = []

    def acquire(self, priority: int) -> None:
        with self._mutex:
            if not self._is_held:
                self._is_held = True
                return
            (signal := threading.Lock()).acquire()
            heapq.heappush(self._waiters, (priority, signal))
        signal.acquire()

    def release(self) -> None:
        with self._mutex:
            if self._waiters:
                heapq.heappop(self._waiters)[1].release()
            else:
                self._is_held = False


class _Member(NamedTuple):
    priority: int
    cancellation: threading.Event


_host_lock = _PriorityLock()
"""The lock that serialises host code, so that neither the compiler nor a user's model must be thread-safe.

The oldest run has priority. Its early rounds are sampled densely, so finishing them first supplies the device with
long requests while the host serves the newer runs.
"""
_priorities = itertools.count()
_member: ContextVar[_Member | None] = ContextVar("member", default=None)


@contextmanager
def join_run_group(cancellation: threading.Event) -> Iterator[None]:
    """Hold the host lock as a group member. Once `cancellation` is set, requests raise `CancelledError`."""
    member = _Member(next(_priorities), cancellation)
    _host_lock.acquire(member.priority)
    try:
        if cancellation.is_set():
            raise CancelledError
        with _member.set(member):
            yield
    finally:
        _host_lock.release()


@contextmanager
def keep_host_lock() -> Iterator[None]:
    """Retain the host lock while this run waits for the device, which blocks the other runs."""
    with _member.set(None):
        yield


def get_cancellation() -> threading.Event | None:
    return member.cancellation if (member := _member.get()) else None


def wait_for_result[T](future: Future[T]) -> T:
    if not (member := _member.get()):
        return future.result()
    _host_lock.release()
    try:
        return future.result()
    finally:
        _host_lock.acquire(member.priority)
