"""Writes a file atomically, so that a crash or a full disk leaves the previous version intact."""

import os
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from .errors import CooplabError, FileInUse

RETRY_DELAYS = (0.05, 0.1, 0.2, 0.4, 0.8)
"""The delays between attempts to replace a file, in seconds.

On Windows, a virus scanner or an indexer opens each new file briefly.
"""


@contextmanager
def open_atomically(path: Path, on_written: Callable[[Path], None] | None = None) -> Iterator[BinaryIO]:
    """Yield a temporary file that replaces `path` on exit. `on_written` receives its path just before that."""
    temporary_path = path.with_name(f".{path.name}.{os.getpid()}.partial")
    try:
        try:
            path.parent.mkdir(exist_ok=True)
            with temporary_path.open("wb") as file:
                yield file
                file.flush()
                os.fsync(file.fileno())
            _replace_file(temporary_path, path, on_written)
        finally:
            temporary_path.unlink(missing_ok=True)
    except OSError as error:
        raise CooplabError(f"cannot write {path}: {error.strerror or error}") from error


def _replace_file(temporary_path: Path, path: Path, on_written: Callable[[Path], None] | None) -> None:
    for delay in (*RETRY_DELAYS, 0):
        with suppress(PermissionError):
            if on_written:
                on_written(temporary_path)
            temporary_path.replace(path)
            return
        time.sleep(delay)
    raise FileInUse(f"cannot replace {path}: permission denied; close any program that has it open")


def write_text(path: Path, text: str) -> None:
    with open_atomically(path) as file:
        file.write(text.encode())
