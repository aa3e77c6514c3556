"""Overheads outside the kernels: start-up, `batch_run`, checkpoints and cluster analysis."""

import os
import signal
import statistics
import subprocess
import time
from collections.abc import Iterator
from functools import partial
from typing import Any

import mesa
import numpy as np
from harness import (
    COOPLAB_COMMAND,
    Comparison,
    Row,
    compare_timings,
    get_temporary_path,
    measure_command,
    measure_seconds,
)

from cooplab.analysis.clusters import find_graph_clusters, find_torus_clusters
from cooplab.models import DualProcessModel, ImitationModel, PunishmentModel

SHORT_RUN_ARGUMENTS = "run", "punishment", "--size", 30, "--rounds", 1000


def compare_batch_run(model_class: Any, parameters: dict[str, int], seeds: list[int]) -> Comparison:
    def advance_models() -> None:
        for seed in seeds:
            model_class(rng=seed, **parameters).advance(parameters.get("rounds", 10_000))

    run_batch = partial(mesa.batch_run, model_class, parameters, rng=seeds, display_progress=False)
    return compare_timings(partial(measure_seconds, run_batch), partial(measure_seconds, advance_models))


def measure_interrupt_seconds() -> float:
    """Return the time from SIGINT until the process has saved its checkpoint and exited."""
    output_directory = get_temporary_path("interrupted")
    command = [*COOPLAB_COMMAND, "run", "punishment", "--rounds", "1e12", "--out", str(output_directory)]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        while not (output_directory / "checkpoint.npz").exists():
            time.sleep(0.1)
        time.sleep(2)
        process.send_signal(signal.SIGINT)
        return measure_seconds(process.wait)


def generate_command_rows() -> Iterator[Row]:
    cold_cache = os.environ | {"NUMBA_CACHE_DIR": str(get_temporary_path("cache"))}
    yield "First run, with compilation", f"{measure_command(*SHORT_RUN_ARGUMENTS, env=cold_cache).seconds:.1f} s"
    measure_command(*SHORT_RUN_ARGUMENTS)
    for title, arguments in ("Short run", SHORT_RUN_ARGUMENTS), ("`--help`", ["--help"]):
        yield title, f"{statistics.median(measure_command(*arguments).seconds for _ in range(3)):.2f} s"
    yield "Exit after Ctrl-C", f"{measure_interrupt_seconds():.2f} s"
    short_run, long_run, large_run = (
        measure_command("run", "punishment", "--size", size, "--rounds", rounds, "--out", get_temporary_path(name))
        for name, size, rounds in (("short", 10, "1e4"), ("long", 10, "1e7"), ("large", 2000, 10))
    )
    yield (
        "Peak memory of `cooplab run --out`",
        f"{short_run.peak_megabytes:.0f} MB for 10⁴ rounds, {long_run.peak_megabytes:.0f} MB for 10⁷",
    )
    yield "`cooplab run --out`, L = 2000, 10 rounds, with its figure", f"{large_run.seconds:.1f} s"


def format_file_timings(model: PunishmentModel, cluster_seconds: float) -> str:
    path = get_temporary_path("large.npz")
    durations = measure_seconds(model.save, path), measure_seconds(PunishmentModel.load, path), cluster_seconds
    return ", ".join(f"{duration:.2f} s" for duration in durations)


def generate_rows() -> Iterator[Row]:
    yield from generate_command_rows()

    for model_class, parameters, run_count in [
        (PunishmentModel, {"rounds": 20_000}, 1),
        (DualProcessModel, {"degree": 8}, 200),
        (DualProcessModel, {"degree": 8, "rounds_per_step": 10_000}, 200),
    ]:
        comparison = compare_batch_run(model_class, parameters, list(range(run_count)))
        yield f"`batch_run({model_class.__name__}, {parameters})`", f"{comparison} the speed of `advance`"

    for rule in "fermi", "best":
        model = ImitationModel(size=128, rule=rule, temptation=0.01, rng=1)
        model.advance(10)
        nanoseconds = 1e9 * measure_seconds(model.advance, 1000) / 1000 / model.players
        yield f"Imitators, `{rule}`", f"{nanoseconds:.1f} ns per update"

    lattice_model = PunishmentModel(size=2000, rng=1)
    cluster_seconds = measure_seconds(find_torus_clusters, lattice_model.actions)
    yield "Save, load, find clusters: L = 2000", format_file_timings(lattice_model, cluster_seconds)
    edge_path = get_temporary_path("edges.txt")
    np.savetxt(edge_path, np.random.default_rng(1).integers(0, 200_000, (10**6, 2)), "%d")
    network_model = PunishmentModel(network=edge_path, rng=1)
    cluster_seconds = measure_seconds(find_graph_clusters, network_model.actions, network_model.space.topology.edges)
    yield "Save, load, find clusters: 10⁶ edges", format_file_timings(network_model, cluster_seconds)
