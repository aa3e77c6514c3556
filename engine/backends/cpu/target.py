"""The target CPU. Numba's environment variables NUMBA_CPU_NAME and NUMBA_CPU_FEATURES override the host's values."""

import os

from llvmlite import binding

CPU_NAME = os.environ.get("NUMBA_CPU_NAME") or binding.get_host_cpu_name()
CPU_FEATURES = os.environ.get("NUMBA_CPU_FEATURES", "" if CPU_NAME == "generic" else None)
if CPU_FEATURES is None:
    CPU_FEATURES = binding.get_host_cpu_features().flatten()

VECTOR_BITS = 512 if "+avx512f" in CPU_FEATURES else 256 if "+avx2" in CPU_FEATURES else 128
CACHE_LINE = 64


def round_up(count: int, multiple: int) -> int:
    return -(-count // multiple) * multiple
