"""The on-disk cache of compiled code. If a cache file cannot be read or written, the code is recompiled."""

import gzip
import hashlib
import os
import sys
import zlib
from contextlib import suppress
from pathlib import Path

import llvmlite
from platformdirs import user_cache_path

from ....atomic_write import open_atomically
from ....errors import CooplabError
from .target import CPU_FEATURES, CPU_NAME

MAX_CACHE_BYTES = 64 * 2**20
"""The cache size above which the least recently used files are deleted. One game's code is about 20 kB."""
_HEX_DIGEST = "[0-9a-f]" * 16


def get_cache_path(name: str, key: str) -> Path:
    """Return the cache file path for `name` on this machine. `key` must contain every input of the compilation."""
    root = Path(os.environ.get("NUMBA_CACHE_DIR") or user_cache_path("cooplab"))
    machine = hashlib.sha256(repr((sys.version, llvmlite.__version__, CPU_NAME, CPU_FEATURES)).encode())
    return root / machine.hexdigest()[:16] / f"{name}-{hashlib.sha256(key.encode()).hexdigest()[:32]}.gz"


def read_cached_code(path: Path) -> bytes | None:
    """Return the decompressed code at `path`, or None if the file is missing or fails gzip's checksum."""
    try:
        code = gzip.decompress(path.read_bytes())
    except OSError, EOFError, zlib.error:
        return None
    with suppress(OSError):
        path.touch()
    return code or None


def write_cached_code(path: Path, code: bytes) -> None:
    with suppress(OSError, CooplabError):
        path.parent.mkdir(parents=True, exist_ok=True)
        with open_atomically(path) as file:
            file.write(gzip.compress(code, compresslevel=1))
        _evict_oldest(path.parents[1])


def _evict_oldest(root: Path) -> None:
    statistics = {path: path.stat() for path in root.glob(f"{_HEX_DIGEST}/*-{_HEX_DIGEST}*.gz")}
    total_bytes = 0
    for path in sorted(statistics, key=lambda path: statistics[path].st_mtime, reverse=True):
        total_bytes += max(statistics[path].st_size, 4096)  # a file occupies at least one block
        if total_bytes > MAX_CACHE_BYTES:
            path.unlink(missing_ok=True)
