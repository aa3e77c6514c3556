"""Benchmarks Q-learners on the lattice against punishment.c and plain Mesa."""

import tracemalloc
from collections.abc import Iterator
from typing import Any

import mesa
from harness import BENCHMARK_DIRECTORY, Row, Timer, compare_timings, measure_seconds, run_baseline
from idiomatic_mesa import IdiomaticModel

from cooplab.models import PunishmentModel

UPDATES_PER_TIMING = 1e8


def create_timer(
    warm_up_rounds: float = 10,
    update_count: float = UPDATES_PER_TIMING,
    model_class: Any = PunishmentModel,
    **parameters: Any,
) -> Timer:
    """Return a timer of `model_class.advance`, in nanoseconds per player update."""
    model = model_class(rng=1, **{"threads": 1} | parameters)
    model.advance(warm_up_rounds)
    round_count = max(16, int(update_count / model.players))
    model.advance(round_count)
    return lambda: 1e9 * measure_seconds(model.advance, round_count) / round_count / model.players


def create_c_timer(size: int = 100, fine: float = 1, cost: float = 0.5) -> Timer:
    round_count = max(10, UPDATES_PER_TIMING / 2 // size**2)
    return lambda: run_baseline("punishment", size, round_count, fine, cost, 1)["ns_per_update"]


def create_step_timer(model: mesa.Model, step_count: int) -> Timer:
    """Return a timer of `step_count` calls of `model.step`, in milliseconds per call."""
    model.step()
    return lambda: 1e3 * measure_seconds(lambda: [model.step() for _ in range(step_count)]) / step_count


def compare_with_c(title: str, time_cooplab: Timer, time_c: Timer) -> Row:
    comparison = compare_timings(time_cooplab, time_c)
    return title, f"{comparison} C: {comparison.candidate:.2f} against {comparison.baseline:.1f} ns per update"


def generate_rows() -> Iterator[Row]:
    for regime, fine, cost in ("mixed", 0, 0), ("cooperative", 1, 0.2), ("defecting", 1, 0.8):
        time_cooplab = create_timer(1e5, fine=fine, cost=cost)
        yield compare_with_c(f"L = 100, {regime}", time_cooplab, create_c_timer(100, fine, cost))
    for size in 10, 30, 200, 1000:
        yield compare_with_c(f"L = {size}", create_timer(size=size), create_c_timer(size))
    thread_comparison = compare_timings(create_timer(size=1000, threads=2), create_timer(size=1000))
    yield "L = 1000, two threads", f"{thread_comparison} one thread"
    time_builtin_rules = create_timer()
    for path in sorted((BENCHMARK_DIRECTORY.parent / "examples" / "rules").glob("*.py")):
        comparison = compare_timings(create_timer(rules=path), time_builtin_rules)
        yield f"Rule file `{path.name}`", f"{comparison} the built-in speed"

    tracemalloc.start()
    large_model = PunishmentModel(size=1000, rng=1)
    large_model.advance(10)
    yield "Memory, L = 1000", f"{tracemalloc.get_traced_memory()[0] / large_model.players:.0f} bytes per player"
    tracemalloc.stop()

    time_plain_mesa = create_step_timer(IdiomaticModel(100), 5)
    for engine, step_count in ("compiled", 1000), ("agents", 5):
        time_engine = create_step_timer(PunishmentModel(rng=1, engine=engine), step_count)
        comparison = compare_timings(time_engine, time_plain_mesa)
        yield (
            f"`step()` of one round, `engine={engine!r}`",
            f"{comparison} plain Mesa: {comparison.candidate:.3g} against {comparison.baseline:.3g} ms",
        )
