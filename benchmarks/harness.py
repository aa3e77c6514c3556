"""Timing helpers shared by the benchmark sections: interleaved comparisons, C baselines and subprocesses."""

import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import psutil

BENCHMARK_DIRECTORY = Path(__file__).resolve().parent
TEMPORARY_DIRECTORY = tempfile.TemporaryDirectory(prefix="cooplab-benchmark-")
COOPLAB_COMMAND = [sys.executable, "-m", "cooplab"]
REPEAT_COUNT = 9
"""A shared core can halve its speed for seconds at a time, which would bias the median of fewer repeats."""

type Row = tuple[str, str]
"""The title and the formatted result of one measurement."""
type Timer = Callable[[], float]
"""A function that performs one measurement per call and returns its duration."""


@dataclass
class Comparison:
    """The median timings of a candidate and a baseline, and the ratio baseline / candidate of each repeat."""

    candidate: float
    baseline: float
    ratios: list[float]

    def __str__(self) -> str:
        digits = 2 if max(self.ratios) < 10 else 0
        median, low, high = (f"{aggregate(self.ratios):.{digits}f}" for aggregate in (statistics.median, min, max))
        return f"**{median}×** ({low}–{high})"


def compare_timings(time_candidate: Timer, time_baseline: Timer, repeat_count: int = REPEAT_COUNT) -> Comparison:
    """Call `time_candidate` and `time_baseline` alternately, so that background load affects both equally."""
    pairs = [(time_candidate(), time_baseline()) for _ in range(repeat_count)]
    candidate_median, baseline_median = map(statistics.median, zip(*pairs, strict=True))
    return Comparison(candidate_median, baseline_median, [baseline / candidate for candidate, baseline in pairs])


def measure_seconds(function: Callable[..., Any], *arguments: Any, **keywords: Any) -> float:
    start_time = time.perf_counter()
    function(*arguments, **keywords)
    return time.perf_counter() - start_time


def get_temporary_path(name: str) -> Path:
    return Path(TEMPORARY_DIRECTORY.name) / name


@cache
def _compile_baseline(program: str) -> Path:
    source_path, executable_path = BENCHMARK_DIRECTORY / "baselines" / f"{program}.c", get_temporary_path(program)
    subprocess.run(["gcc", "-O3", "-march=native", source_path, "-o", executable_path, "-lm"], check=True)
    return executable_path


def run_baseline(program: str, *arguments: Any) -> dict[str, float]:
    """Run baselines/`program`.c with `arguments` and parse the name-value pairs that it prints."""
    tokens = subprocess.check_output([_compile_baseline(program), *map(str, arguments)], text=True).split()
    return dict(zip(tokens[::2], map(float, tokens[1::2]), strict=True))


@dataclass
class CommandCost:
    seconds: float
    peak_megabytes: float
    """The peak resident size of the main process."""


def measure_command(*arguments: Any, env: dict[str, str] | None = None) -> CommandCost:
    """Run `cooplab` with `arguments`, and return its duration and peak memory."""
    start_time, peak_bytes = time.perf_counter(), 0
    process = psutil.Popen(
        [*COOPLAB_COMMAND, *map(str, arguments)],
        cwd=TEMPORARY_DIRECTORY.name,
        env=env,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
    )
    while process.poll() is None:
        peak_bytes = max(peak_bytes, process.memory_info().rss)
        time.sleep(0.02)
    if process.returncode:
        raise RuntimeError(f"cooplab with arguments {arguments} exited with status {process.returncode}")
    return CommandCost(time.perf_counter() - start_time, peak_bytes / 1e6)


@contextmanager
def start_dashboard() -> Iterator[tuple[str, psutil.Process]]:
    """Start a dashboard server, and yield its URL and process."""
    command = [*COOPLAB_COMMAND, "app", "--port", "0", "--no-open"]
    server = psutil.Popen(command, stdout=subprocess.PIPE, cwd=TEMPORARY_DIRECTORY.name)
    try:
        yield server.stdout.readline().decode().split()[3], server
    finally:
        server.kill()
