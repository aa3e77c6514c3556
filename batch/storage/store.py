"""A sweep's persistent state: an SQLite database of finished runs, and a checkpoint for each unfinished long run."""

import json
import logging
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from ...atomic_write import open_atomically
from ...errors import CooplabError, FileInUse
from ...version import get_software_version
from .database import LOCK_HINT, Database, is_lock_error
from .metadata import Metadata, create_metadata, find_conflict
from .migrations import migrate_metadata, migrate_row
lazy from ..definition.point import Wave
lazy from ..definition.sweep import Sweep

DATABASE_FILE = "sweep.sqlite"
FULL_LENGTH_REASONS = "length", "absorbed"
"""The values of `stop_reason` for a run that reached its last round. `lengthen` extends these runs."""
FORMAT_VERSION = 3
"""The version of the stored format. Earlier versions have the same tables, and `migrations` adds their missing keys."""

type Column = Literal["rows", "series", "snapshots"]

_SCHEMA_STATEMENTS = (
    "CREATE TABLE sweep (description TEXT NOT NULL)",
    """CREATE TABLE runs (
        point TEXT, replicate INTEGER, cooplab TEXT NOT NULL, rows TEXT NOT NULL, series TEXT, snapshots BLOB,
        PRIMARY KEY (point, replicate)
    )""",
    f"PRAGMA user_version = {FORMAT_VERSION}",
)

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class StoredRun:
    """A finished run. `rows` and `series` are JSON, and `snapshots` is a NumPy archive."""

    replicate: int
    rows: str
    series: str | None
    snapshots: bytes | None


def read_fingerprints(output_directory: Path) -> set[str]:
    """Return the identities of the games and rules stored in `output_directory`, or an empty set."""
    path = output_directory / DATABASE_FILE
    if not path.is_file() or not path.stat().st_size:
        return set()
    with Store.open(output_directory) as store:
        return set(store.read_metadata().get("fingerprints", ()))


class Store:
    def __init__(self, directory: Path, database: Database) -> None:
        self.directory, self._database = directory, database
        self._unsaved_checkpoints: dict[Path, bytes] = {}
        """The checkpoints whose file could not be replaced, because another program has it open."""

    @classmethod
    @contextmanager
    def open(cls, directory: Path, create: bool = False) -> Iterator[Store]:
        path, database = directory / DATABASE_FILE, None
        if not create and not path.is_file():
            raise CooplabError(f"{directory} contains no sweep")
        try:
            database = Database(path)
            if (version := database.read_value("PRAGMA user_version")) > FORMAT_VERSION:
                raise CooplabError(f"{path} has format version {version}; upgrade cooplab to open it")
            if create and not database.read_value("SELECT 1 FROM sqlite_master"):
                with database.begin_transaction():
                    for statement in _SCHEMA_STATEMENTS:
                        database.execute(statement)
            expected_size = database.read_value("PRAGMA page_count") * database.read_value("PRAGMA page_size")
            if path.stat().st_size < expected_size:  # SQLite would silently pad the last page with zeros
                raise sqlite3.DatabaseError("the file is truncated")
            yield cls(directory, database)
        except (sqlite3.Error, json.JSONDecodeError) as error:
            hint = LOCK_HINT if is_lock_error(error) else "The stored runs are unchanged"
            raise CooplabError(f"cannot use {path}: {error}. {hint}") from error
        finally:
            if database:
                database.close()

    def read_metadata(self) -> Metadata:
        """Return the migrated metadata, or an empty dictionary if no sweep has started."""
        text = self._database.read_value("SELECT description FROM sweep")
        return migrate_metadata(json.loads(text)) if text else {}

    def write_metadata(self, sweep: Sweep, wave: Wave, is_complete: bool) -> None:
        """Store which runs form the results table. `is_complete` is false if further waves may follow."""
        metadata = create_metadata(sweep, wave) | {"is_complete": is_complete}
        with self._database.begin_transaction():
            self._database.execute("DELETE FROM sweep")
            self._database.execute("INSERT INTO sweep VALUES (?)", json.dumps(metadata))
            self._database.execute(f"PRAGMA user_version = {FORMAT_VERSION}")

    def check_same_sweep(self, sweep: Sweep) -> None:
        """Raise if the directory holds runs or checkpoints of a different sweep."""
        if not (self._database.read_value("SELECT 1 FROM runs") or self.list_checkpoints()):
            return
        full_grid = [(point, sweep.definition.replicates) for point in sweep.points]
        if conflict := find_conflict(self.read_metadata(), create_metadata(sweep, full_grid)):
            raise CooplabError(f"{self.directory} contains a different sweep ({conflict}); choose another directory")

    def get_finished_replicates(self, point_key: str, min_rounds: int | None = None) -> set[int]:
        """Return the stored replicates of `point_key`; with `min_rounds`, those that reached it or stopped early."""
        if min_rounds is None:
            cursor = self._database.execute("SELECT replicate FROM runs WHERE point = ?", point_key)
            return {replicate for (replicate,) in cursor}
        finished_replicates = set()
        for replicate, rows in self.read_column("rows", point_key, 2**62):
            row = migrate_row(json.loads(rows)[0])
            if row["stop_reason"] not in FULL_LENGTH_REASONS or row["round"] >= min_rounds:
                finished_replicates.add(replicate)
        return finished_replicates

    def add_runs(self, point_key: str, runs: Iterable[StoredRun]) -> None:
        version = get_software_version()
        records = [(point_key, run.replicate, version, run.rows, run.series, run.snapshots) for run in runs]
        with self._database.begin_transaction():
            for record in records:
                self._database.execute("INSERT OR REPLACE INTO runs VALUES (?, ?, ?, ?, ?, ?)", *record)

    def read_column(self, column: Column, point_key: str, replicate_count: int) -> Iterator[tuple[int, Any]]:
        """Yield (replicate, value) for the stored replicates below `replicate_count`."""
        query = f"SELECT replicate, {column} FROM runs WHERE point = ? AND replicate < ? ORDER BY replicate"
        return self._database.execute(query, point_key, replicate_count)

    def read_snapshots(self, point_key: str, replicate: int) -> bytes | None:
        query = "SELECT snapshots FROM runs WHERE point = ? AND replicate = ?"
        archive: bytes | None = self._database.read_value(query, point_key, replicate)
        return archive

    def list_software_versions(self) -> list[str]:
        """Return the releases of cooplab that computed the stored runs."""
        return [version for (version,) in self._database.execute("SELECT DISTINCT cooplab FROM runs ORDER BY 1")]

    def get_checkpoint_path(self, point_key: str, replicate: int) -> Path:
        return self.directory / "checkpoints" / f"{point_key}-{replicate}.npz"

    def list_checkpoints(self) -> set[tuple[str, int]]:
        """Return the point key and replicate of each checkpoint."""
        name_parts = (path.stem.rpartition("-") for path in self.directory.glob("checkpoints/*-*.npz"))
        return {(point_key, int(replicate)) for point_key, _, replicate in name_parts if replicate.isdigit()}

    def write_checkpoint(self, point_key: str, replicate: int, checkpoint: bytes) -> None:
        path = self.get_checkpoint_path(point_key, replicate)
        try:
            with open_atomically(path) as file:
                file.write(checkpoint)
            self._unsaved_checkpoints.pop(path, None)
        except FileInUse as error:
            logger.warning(f"{error}. The run continues without this checkpoint")
            self._unsaved_checkpoints[path] = checkpoint

    def read_checkpoint(self, point_key: str, replicate: int) -> bytes | None:
        """Return the checkpoint's bytes, or None if the file is unreadable. The run then restarts from its seed."""
        path = self.get_checkpoint_path(point_key, replicate)
        with suppress(OSError):
            return self._unsaved_checkpoints.get(path) or path.read_bytes()
        return None

    def delete_checkpoint(self, point_key: str, replicate: int) -> None:
        path = self.get_checkpoint_path(point_key, replicate)
        self._unsaved_checkpoints.pop(path, None)
        with suppress(PermissionError):  # Windows cannot delete an open file, and a finished run's is never read
            path.unlink(missing_ok=True)
