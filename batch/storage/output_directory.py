"""Locks an output directory, and writes files without overwriting those that the user has created or edited."""

import errno
import hashlib
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from filelock import FileLock, Timeout

from ...atomic_write import open_atomically, write_text
from ...errors import CooplabError
from .database import LOCK_HINT

CHECKSUM_DIRECTORY = ".written"
"""The subdirectory that stores the checksum of each output file at the time of writing."""


@contextmanager
def lock_directory(directory: Path, marker_file: str, output_files: Iterable[str]) -> Iterator[None]:
    """Create and lock `directory`. Raise if any of `output_files` exists and `marker_file` does not."""
    lock = FileLock(directory / ".lock")
    try:
        directory.mkdir(parents=True, exist_ok=True)
        existing_files = [name for name in output_files if (directory / name).exists()]
        if existing_files and not (directory / marker_file).exists():
            raise CooplabError(
                f"{directory} already contains {existing_files[0]} from another command; choose another directory"
            )
        lock.acquire(blocking=False)
    except Timeout:
        raise CooplabError(f"{directory} is in use by another cooplab process") from None
    except OSError as error:
        hint = f". {LOCK_HINT}" if error.errno in (errno.ENOLCK, errno.ENOSYS, errno.EOPNOTSUPP) else ""
        raise CooplabError(f"cannot write to {directory}: {error.strerror}{hint}") from None
    try:
        yield
    finally:
        lock.release()


def check_replaceable(directory: Path, file_names: Iterable[str], legacy_marker: str) -> None:
    """Raise unless each file is absent, or unchanged since cooplab wrote it.

    Release 0.1 stored no checksums. If the file `legacy_marker` exists without one, that release wrote the files,
    and their checksums are added now.
    """
    existing_paths = [directory / name for name in file_names if (directory / name).exists()]
    if (directory / legacy_marker).exists() and not _get_checksum_path(directory / legacy_marker).exists():
        for path in sorted(existing_paths, key=lambda path: path.name == legacy_marker):
            _store_checksums(path, path)
    for path in existing_paths:
        with suppress(PermissionError):  # another program has it open; `open_output` repeats this check
            _check_unmodified(path)


def open_output(path: Path) -> AbstractContextManager[BinaryIO]:
    """Open a file for an atomic write, which also stores its checksum."""

    def prepare_replacement(temporary_path: Path) -> None:
        _check_unmodified(path)
        _store_checksums(path, temporary_path)

    return open_atomically(path, prepare_replacement)


def write_output(path: Path, content: bytes) -> None:
    with open_output(path) as file:
        file.write(content)


def _check_unmodified(path: Path) -> None:
    checksum_path = _get_checksum_path(path)
    if path.exists() and not (checksum_path.exists() and _compute_checksum(path) in checksum_path.read_text().split()):
        raise CooplabError(
            f"{path} was created or modified outside cooplab, and would be overwritten; move or rename it, and retry"
        )


def _store_checksums(path: Path, replacement_path: Path) -> None:
    """Store the checksums of both `path` and `replacement_path`, because the replacement may be interrupted."""
    checksums = [_compute_checksum(version) for version in (path, replacement_path) if version.exists()]
    write_text(_get_checksum_path(path), "\n".join(checksums))


def _get_checksum_path(path: Path) -> Path:
    return path.parent / CHECKSUM_DIRECTORY / path.name


def _compute_checksum(path: Path) -> str:
    if not path.is_file():
        return "not a file"  # contains spaces, so it matches no stored checksum
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
