"""Benchmarks built-in models and games at each supported vector width, against release 0.2.0 and double precision."""

import io
import os
import statistics
import subprocess
import sys
import tarfile
from collections.abc import Iterator
from contextlib import ExitStack
from functools import partial
from typing import Any

from harness import BENCHMARK_DIRECTORY, Row, compare_timings, get_temporary_path
from lattice import create_c_timer

from cooplab.engine.backends.cpu.target import VECTOR_BITS

RELEASE_COMMIT = "1e9748f"
WIDTH_ENVIRONMENTS = {
    512: {},
    256: {"NUMBA_CPU_NAME": "znver3", "NUMBA_CPU_FEATURES": "+avx,+avx2,+fma,+bmi,+bmi2,+sse4.2"},
    128: {"NUMBA_CPU_NAME": "nehalem", "NUMBA_CPU_FEATURES": "+sse4.2,+popcnt"},
}
GAMES = "bush-mosteller", "loners", "mixed", "public-goods", "reputation", "sarsa"
MODELS = {
    "punishment": "model_class=PunishmentModel",
    **{game: f"model_class=GameModel, game={game!r}" for game in GAMES},
}
SETUPS = {
    "lattice": "schedule='synchronous'",
    "network": "schedule='synchronous', network='barabasi-albert', players=10_000",
    "random schedule": "schedule='random'",
}
PUBLIC_GOODS_SETUPS = {
    "lattice": "schedule='synchronous', synergy=4.5",
    "network": "schedule='synchronous', network='ring', players=10_000, noise=1e6",
    "random schedule": "schedule='random', synergy=4.0",
}
"""At these values, `public-goods` does not reach an absorbing state while it is timed."""
REPEAT_COUNT = 41
"""Many short interleaved timings have less variance on a shared core than a few long ones."""
TIMING_SERVER = """
import functools, sys
from cooplab.models import GameModel, PunishmentModel
from lattice import create_timer
create_timer = functools.cache(create_timer)
for line in sys.stdin:
    print(eval(f"create_timer({line})")(), flush=True)
"""


def request_timing(process: Any, arguments: str) -> float:
    print(arguments, file=process.stdin, flush=True)
    return float(process.stdout.readline())


def list_cases(setup: str) -> dict[str, str]:
    update_count = 5e5 if setup == "random schedule" else 3e6
    cases = {
        name: f"warm_up_rounds=300, update_count={update_count}, {model}, {SETUPS[setup]}"
        for name, model in MODELS.items()
    }
    return cases | {"public-goods": cases["public-goods"].replace(SETUPS[setup], PUBLIC_GOODS_SETUPS[setup])}


def summarise_ratios(ratios: dict[str, float]) -> str:
    min_case, max_case = min(ratios, key=ratios.__getitem__), max(ratios, key=ratios.__getitem__)
    extremes = f"{ratios[min_case]:.2f} for {min_case} to {ratios[max_case]:.2f} for {max_case}"
    return f"**{statistics.median(ratios.values()):.2f}×** ({extremes})"


def generate_rows() -> Iterator[Row]:
    archive = subprocess.check_output(["git", "archive", RELEASE_COMMIT], cwd=BENCHMARK_DIRECTORY.parent)
    with tarfile.open(fileobj=io.BytesIO(archive)) as tar_file:
        tar_file.extractall(get_temporary_path("release") / "cooplab", filter="data")
    pipes: Any = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True, "cwd": BENCHMARK_DIRECTORY}
    for width in (width for width in WIDTH_ENVIRONMENTS if width <= VECTOR_BITS):
        with ExitStack() as stack:
            current, release = (
                stack.enter_context(
                    subprocess.Popen(
                        [sys.executable, "-c", TIMING_SERVER],
                        env=os.environ | WIDTH_ENVIRONMENTS[width] | path_environment,
                        **pipes,
                    )
                )
                for path_environment in ({}, {"PYTHONPATH": str(get_temporary_path("release"))})
            )
            for setup in SETUPS:
                speedups, double_costs = {}, {}
                for name, arguments in list_cases(setup).items():
                    time_single = partial(request_timing, current, arguments)
                    time_double = partial(request_timing, current, f"{arguments}, precision='double'")
                    time_release = partial(request_timing, release, arguments)
                    speedups[name] = statistics.median(compare_timings(time_single, time_release, REPEAT_COUNT).ratios)
                    double_costs[name] = statistics.median(
                        compare_timings(time_single, time_double, REPEAT_COUNT).ratios
                    )
                yield f"{width} bits, {setup}: speed against 0.2.0", summarise_ratios(speedups)
                yield f"{width} bits, {setup}: time in double against single", summarise_ratios(double_costs)
            arguments = "warm_up_rounds=1e5, update_count=5e7"
            comparison = compare_timings(partial(request_timing, current, arguments), create_c_timer())
            yield (
                f"{width} bits, punishment, nucleating",
                f"{comparison} C: {comparison.candidate:.2f} against {comparison.baseline:.1f} ns per update",
            )
