"""An SQLite connection that retries indefinitely while another process holds a lock."""

import itertools
import logging
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

BUSY_TIMEOUT_SECONDS = 0.5
"""The timeout of one lock attempt. It is short, because SQLite cannot be interrupted while it blocks."""
ATTEMPTS_BEFORE_WARNING = 10
LOCK_HINT = (
    "The file system must support file locks: choose an output directory on a local disk, "
    "or have it mounted with locks (the option flock on Lustre, the lock service on NFS)"
)

_LOCK_ERROR_NAMES = {f"SQLITE_IOERR_{name}" for name in ("LOCK", "RDLOCK", "UNLOCK", "CHECKRESERVEDLOCK")}

logger = logging.getLogger(__name__)


class Database:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._connection = sqlite3.connect(path, timeout=BUSY_TIMEOUT_SECONDS, autocommit=True)

    def execute(self, query: str, *arguments: object) -> sqlite3.Cursor:
        attempts = itertools.count(1)
        while True:
            try:
                return self._connection.execute(query, arguments)
            except sqlite3.OperationalError as error:
                if error.sqlite_errorcode != sqlite3.SQLITE_BUSY:
                    raise
            if next(attempts) == ATTEMPTS_BEFORE_WARNING:
                logger.warning(f"waiting for another program to release its lock on {self._path}")

    def read_value(self, query: str, *arguments: object) -> Any:
        """Execute `query`, and return the first column of the first row, or None if there is no row."""
        row = self.execute(query, *arguments).fetchone()
        return row[0] if row else None

    @contextmanager
    def begin_transaction(self) -> Iterator[None]:
        """Open a transaction that acquires the exclusive lock immediately.

        Other readers can proceed while it waits for the lock.
        """
        self.execute("BEGIN EXCLUSIVE")
        try:
            yield
            self.execute("COMMIT")
        finally:
            if self._connection.in_transaction:
                self.execute("ROLLBACK")

    def close(self) -> None:
        self._connection.close()


def is_lock_error(error: Exception) -> bool:
    return getattr(error, "sqlite_errorname", None) in _LOCK_ERROR_NAMES
