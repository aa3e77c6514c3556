"""Rejects an allocation that would exceed the available memory, before it is attempted."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import psutil

from ...errors import CooplabError

_UNCHECKED_BYTES = 2**27
"""The largest allocation, in bytes, for which the memory check and its system calls are skipped."""
CGROUP_MEMBERSHIP_FILE = Path("/proc/self/cgroup")
CGROUP_ROOT = Path("/sys/fs/cgroup")
_CGROUP_FILES = {
    "": ("memory.max", "memory.current", "inactive_file"),
    "memory": ("memory.limit_in_bytes", "memory.usage_in_bytes", "total_inactive_file"),
}
"""The limit file, usage file and reclaimable key of memory.stat, by controller (empty in cgroup v2)."""


def require_memory(byte_count: int, description: str) -> None:
    if byte_count <= _UNCHECKED_BYTES:
        return
    host_bytes = psutil.virtual_memory().available
    available_bytes = min([host_bytes, *_read_cgroup_headrooms()])
    if byte_count > available_bytes:
        scope = " within this job's memory limit" if available_bytes < host_bytes else ""
        raise CooplabError(
            f"{description} would require {byte_count / 1e9:.1f} GB of memory, "
            f"and {available_bytes / 1e9:.1f} GB is available{scope}"
        )


def _read_cgroup_headrooms() -> Iterator[int]:
    """Yield the unused bytes of this process's control group and of each ancestor.

    SLURM and containers set their limits.
    """
    memberships = CGROUP_MEMBERSHIP_FILE.read_text().splitlines() if CGROUP_MEMBERSHIP_FILE.exists() else []
    for _, controller, group_name in (line.split(":", 2) for line in memberships):
        if controller not in _CGROUP_FILES:
            continue
        limit_file, usage_file, reclaimable_key = _CGROUP_FILES[controller]
        group = Path(group_name.lstrip("/"))
        for directory in (CGROUP_ROOT / controller / ancestor for ancestor in (group, *group.parents)):
            with suppress(OSError, ValueError):  # a group without a limit has no such file, or the value "max"
                limit, usage = (int((directory / name).read_text()) for name in (limit_file, usage_file))
                statistics = dict(map(str.split, (directory / "memory.stat").read_text().splitlines()))
                yield max(0, limit - usage + int(statistics.get(reclaimable_key, 0)))
