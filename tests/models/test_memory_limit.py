from types import SimpleNamespace

import pytest

from cooplab.errors import CooplabError
from cooplab.models.mesa_adapter import memory

GIGABYTE = 10**9
CGROUP_FILES = {
    "0::/slurm/job_1/step_0": {
        "slurm/job_1/step_0/memory.max": "max",
        "slurm/job_1/memory.max": 4 * GIGABYTE,
        "slurm/job_1/memory.current": 3 * GIGABYTE,
        "slurm/job_1/memory.stat": f"anon 1\ninactive_file {GIGABYTE}",
    },
    "4:memory:/slurm/job_1\n3:cpu,cpuacct:/": {
        "memory/slurm/job_1/memory.limit_in_bytes": 4 * GIGABYTE,
        "memory/slurm/job_1/memory.usage_in_bytes": 3 * GIGABYTE,
        "memory/slurm/job_1/memory.stat": f"total_inactive_file {GIGABYTE}",
    },
}


@pytest.mark.parametrize("membership", CGROUP_FILES, ids=["cgroup v2", "cgroup v1"])
def test_memory_check_enforces_the_limit_of_the_job(tmp_path, monkeypatch, membership):
    for name, content in (CGROUP_FILES[membership] | {"membership": membership}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{content}\n")
    monkeypatch.setattr(memory, "CGROUP_ROOT", tmp_path)
    monkeypatch.setattr(memory, "CGROUP_MEMBERSHIP_FILE", tmp_path / "membership")
    monkeypatch.setattr("psutil.virtual_memory", lambda: SimpleNamespace(available=500 * GIGABYTE))
    memory.require_memory(2 * GIGABYTE, "the tables")
    with pytest.raises(CooplabError, match=r"2\.0 GB is available within this job's memory limit"):
        memory.require_memory(3 * GIGABYTE, "the tables")
