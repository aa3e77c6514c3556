"""Reloads the game or rules file that the server was started with, whenever it is saved."""

import logging
import threading
import time
from dataclasses import replace
from functools import cache

from ...errors import CooplabError
from .model_registry import MODEL_ENTRIES, ModelEntry, compute_file_version, register_new_version

POLL_SECONDS = 0.25
SOURCE_ERRORS: dict[str, str] = {}
"""The error message for the latest version of each rejected file, keyed by entry name."""

_logger = logging.getLogger(__name__)


@cache
def start_source_watcher() -> None:
    for entry in MODEL_ENTRIES.values():
        if entry.source_path:
            threading.Thread(target=_watch_source, args=[entry], name="source-watcher", daemon=True).start()


def reload_source(name: str) -> None:
    """Register the file's current version. If that is invalid, record the error and keep the registered one."""
    entry = MODEL_ENTRIES[name]
    assert entry.source_path
    new_entry = replace(entry, version=compute_file_version(entry.source_path))
    try:
        if new_entry.version != entry.version:
            new_entry.compile_model()
            register_new_version(new_entry)
        SOURCE_ERRORS.pop(name, None)
    except CooplabError as error:
        SOURCE_ERRORS[name] = str(error).replace(str(entry.source_path), entry.source_path.name)
    except Exception, SystemExit:  # the file's top level is arbitrary code, and must not end this thread
        _logger.exception("Reloading %s failed", entry.source_path)
        SOURCE_ERRORS[name] = f"{entry.source_path.name} could not be loaded; the server's terminal has the traceback"


def _watch_source(entry: ModelEntry) -> None:
    """Poll the file of `entry`, and reload it when two consecutive polls return the same new version.

    An editor may truncate the file before it writes.
    """
    assert entry.source_path
    loaded_version = previous_version = entry.version
    while True:
        time.sleep(POLL_SECONDS)
        version = compute_file_version(entry.source_path)
        if loaded_version != version == previous_version:
            reload_source(entry.name)
            loaded_version = version
        previous_version = version
