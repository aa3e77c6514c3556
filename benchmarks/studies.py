"""The cost of recording, and of sweeps on large graphs and of game files."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import networkx as nx
from harness import BENCHMARK_DIRECTORY, Row, compare_timings, get_temporary_path, measure_command, measure_seconds

from cooplab.batch.execution.run import Run
from cooplab.batch.execution.sweep_loader import read_sweep
from cooplab.models import PunishmentModel

RECORDING_OPTIONS = {
    "Average of cooperation": {"average": {}},
    "Averages of cooperation, payoff and one policy": {
        "average": {"measures": ["cooperation", "mean_payoff", "policy_DDDDDD"]}
    },
    "Series with payoffs and policies": {"record": {"series": True, "payoff": True, "policies": True}},
}


def time_run(options: dict[str, Any], size: int) -> float:
    parameters = {"size": size, "rounds": 10**9 // size**2}
    sweep = read_sweep({"model": "punishment", "fixed": parameters, **options})
    return measure_seconds(Run(sweep.points[0].job, 1).advance_for, 1000)


def time_sweep(name: str, text: str) -> float:
    path = get_temporary_path(f"{name}.toml")
    path.write_text(text)
    return measure_command("sweep", path, "--workers", 1, "--out", get_temporary_path(name)).seconds


def generate_rows() -> Iterator[Row]:
    for title, options in RECORDING_OPTIONS.items():
        comparisons = (
            compare_timings(partial(time_run, {}, size), partial(time_run, options, size)) for size in (20, 100)
        )
        yield f"{title}, L = 20 and 100", f"{' and '.join(map(str, comparisons))} the time without recording"

    edge_path = get_temporary_path("large.txt")
    nx.write_edgelist(nx.barabasi_albert_graph(100_000, 4, seed=1), edge_path, data=False)
    model = PunishmentModel(network=edge_path, rng=1)
    model.advance(1)
    sweep_seconds = time_sweep(
        "large-graph", f'model = "punishment"\nreplicates = 20\n[fixed]\nnetwork = "{edge_path}"\nrounds = 1000'
    )
    yield (
        "Sweep of 20 runs, barabasi-albert, 10⁵ players",
        f"{sweep_seconds:.0f} s, against {20 * measure_seconds(model.advance, 1000):.0f} s for 20 times one `advance`",
    )
    game_path = BENCHMARK_DIRECTORY.parent / "examples" / "games" / "double_q.py"
    measure_command("run", game_path, "--size", 20, "--rounds", 10)
    sweep_seconds = time_sweep(
        "game-file", f'model = "{game_path}"\nreplicates = 2000\n[fixed]\nsize = 20\nrounds = 1000'
    )
    yield "Sweep of 2,000 short runs of a game file", f"{sweep_seconds:.0f} s"
