"""Time and peak memory to read an edge list. Each repeat runs in a new process, to isolate its peak memory."""

import multiprocessing
import resource
import statistics
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import numpy as np
import pandas as pd
from harness import Row, get_temporary_path, measure_seconds

from cooplab.networks.options import DEFAULT_READ_OPTIONS
from cooplab.networks.readers.errors import NetworkFileError
from cooplab.networks.readers.files import load_network

REPEAT_COUNT = 3


def try_load_network(path: Path) -> None:
    with suppress(NetworkFileError):
        load_network(path, DEFAULT_READ_OPTIONS)


def measure_reading(path: Path) -> tuple[float, float]:
    """Return the seconds to read `path`, and the increase of the peak resident size in megabytes."""
    initial_peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    duration = measure_seconds(try_load_network, path)
    return duration, (resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - initial_peak) * 1024 / 1e6


def write_edge_lists(edge_count: int) -> Iterator[tuple[str, Path]]:
    rng, path = np.random.default_rng(1), get_temporary_path("edges.txt")
    edges = pd.DataFrame(rng.integers(0, edge_count // 5, (edge_count, 2)), columns=["source", "target"])
    edges.to_csv(path, sep=" ", header=False, index=False)
    yield "two columns of numbers", path
    weights = rng.random(edge_count).round(4)
    edges.map("user{}".format).assign(weight=weights).to_csv(path, index=False)
    yield "CSV with names and weights", path
    edges.assign(weight=weights).to_csv(path, sep=" ", header=False, index=False)
    yield "rejected, with verified suggestions", path


def generate_rows() -> Iterator[Row]:
    with multiprocessing.get_context("forkserver").Pool(1, maxtasksperchild=1) as pool:
        for edge_count in 250_000, 1_000_000:
            for description, path in write_edge_lists(edge_count):
                results = [pool.apply(measure_reading, [path]) for _ in range(REPEAT_COUNT)]
                duration, megabytes = map(statistics.median, zip(*results, strict=True))
                yield f"{edge_count:,} edges: {description}", f"{duration:.1f} s, {megabytes:.0f} MB"
