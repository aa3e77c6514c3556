"""Benchmarks both papers' models on networks against dual_process.c and punishment.c."""

import tracemalloc
from collections.abc import Iterator
from functools import partial
from typing import Any

from harness import Row, Timer, compare_timings, measure_seconds, run_baseline
from lattice import compare_with_c, create_c_timer, create_timer

from cooplab.models import DualProcessModel, PunishmentModel

DEGREES = 2, 4, 6, 8, 20, 40
REPEAT_PROBABILITIES = [step / 10 for step in range(11)]
RUN_COUNT = 40


def run_replicates(degree: int, run_count: int) -> None:
    for index, probability in enumerate(REPEAT_PROBABILITIES):
        for run in range(run_count):
            DualProcessModel(degree=degree, repeat_probability=probability, rng=index * run_count + run).run_model()


def time_c_replicates(degree: int, run_count: int) -> float:
    results = (run_baseline("dual_process", degree, probability, run_count, 1) for probability in REPEAT_PROBABILITIES)
    return sum(result["seconds"] for result in results)


def create_game_timer(network: str) -> Timer:
    """Return a timer in nanoseconds per game on `network`, for the first 40 rounds, before most players converge."""

    def time_games() -> float:
        model = DualProcessModel(network=network, players=10_000, degree=8, rng=1)
        return 1e9 * measure_seconds(model.advance, 40) / 40 / model.edges

    return time_games


def measure_time_and_memory(model_class: Any, player_count: int) -> tuple[float, float]:
    """Return the duration of 60 rounds on barabasi-albert, and the model's bytes without its network."""
    space = DualProcessModel(network="barabasi-albert", players=player_count, rng=1).space
    tracemalloc.start()
    model = model_class(network=space, rng=1)
    byte_count = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    return measure_seconds(model.advance, 60), byte_count


def generate_rows() -> Iterator[Row]:
    run_replicates(2, 1)
    cooplab_seconds = c_seconds = 0.0
    for degree in DEGREES:
        comparison = compare_timings(
            partial(measure_seconds, run_replicates, degree, RUN_COUNT), partial(time_c_replicates, degree, RUN_COUNT)
        )
        cooplab_seconds += comparison.candidate
        c_seconds += comparison.baseline
        to_ms_per_run = 1e3 / RUN_COUNT / len(REPEAT_PROBABILITIES)
        yield (
            f"Dual-process replicates, degree {degree}",
            f"{comparison} C: {to_ms_per_run * comparison.candidate:.2f}"
            f" against {to_ms_per_run * comparison.baseline:.2f} ms per run",
        )
    yield "Dual-process replicates, all degrees", f"**{c_seconds / cooplab_seconds:.2f}×** C"
    for network in "erdos-renyi", "barabasi-albert":
        comparison = compare_timings(create_game_timer("ring"), create_game_timer(network))
        yield f"One dual-process game, {network}", f"{comparison} the time on a ring: {comparison.baseline:.1f} ns"
    for network in "erdos-renyi", "barabasi-albert":
        time_cooplab = create_timer(network=network, players=10_000)
        yield compare_with_c(f"Q-learners, {network}, 10⁴ players", time_cooplab, create_c_timer())
    for model_class in PunishmentModel, DualProcessModel:
        small_seconds, small_bytes = measure_time_and_memory(model_class, 10**4)
        large_seconds, large_bytes = measure_time_and_memory(model_class, 10**5)
        yield (
            f"`{model_class.__name__}`, barabasi-albert, 10⁴ to 10⁵ players",
            f"{large_seconds / small_seconds:.1f}× the time, {large_bytes / small_bytes:.1f}× the memory",
        )
