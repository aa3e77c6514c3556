"""Benchmarks games with links, groups or movement against extensions.c and dual_process.c, from 10² to 10⁶ players."""

import tracemalloc
from collections.abc import Iterator
from functools import partial
from typing import Any

from harness import Row, Timer, compare_timings, run_baseline
from lattice import create_timer

from cooplab.models import GameModel
from cooplab.rules import dual_process_game

BASELINE_ARGUMENTS = {
    "migration": (0.7, 0.01),
    "partner-choice": (0.2, 0.05),
    "hypergraph": (4, 5),
    "commons": (2, 0.1),
    "ultimatum": (0.1, 0.9),
}
"""The C program's two parameters, at the games' defaults."""
DUAL_PROCESS_GAME = dual_process_game.__file__
LEARNING_ROUNDS = 20
"""The number of timed rounds. In later rounds, the C program skips the random draws of converged players."""


def get_space_parameters(game: str, size: int) -> dict[str, Any]:
    return {"size": size} if game in ("migration", "ultimatum") else {"players": size**2}


def time_baseline(game: str, size: int) -> float:
    round_count = max(4, 5 * 10**6 // size**2)
    return run_baseline("extensions", game, size, round_count, 1, *BASELINE_ARGUMENTS[game])["ns_per_update"]


def time_dual_process_baseline(degree: int) -> float:
    return run_baseline("dual_process", degree, 0.5, 400, 1, LEARNING_ROUNDS)["ns_per_game"]


def create_link_timer(degree: int) -> Timer:
    """Return a timer in nanoseconds per link. The loops are branchless, so convergence does not affect the time."""
    time_update = create_timer(0, 4e6 / degree, GameModel, game=DUAL_PROCESS_GAME, players=100, degree=degree)
    return lambda: time_update() * 2 / degree


def measure_memory(game: str, size: int) -> float:
    """Return the allocated bytes per player of `game` with `size`² players."""
    tracemalloc.start()
    model = GameModel(game=game, rng=1, **get_space_parameters(game, size))
    model.advance(1)
    byte_count = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    return byte_count / model.players


def generate_rows() -> Iterator[Row]:
    for game in BASELINE_ARGUMENTS:
        timer, baseline_timer = create_timer(500, 5e6, GameModel, game=game), partial(time_baseline, game, 50)
        single_timer = create_timer(500, 5e6, GameModel, game=game, precision="single")
        double_comparison, single_comparison = (
            compare_timings(timer, baseline_timer),
            compare_timings(single_timer, baseline_timer),
        )
        yield f"`{game}`", f"{double_comparison} C; {single_comparison} in single precision"
    for degree in 2, 8, 40:
        comparison = compare_timings(create_link_timer(degree), partial(time_dual_process_baseline, degree))
        yield f"The dual-process game, degree {degree}", f"{comparison} C"
    for game in *BASELINE_ARGUMENTS, DUAL_PROCESS_GAME:
        sizes = 10, 100, 1000
        times = [create_timer(1, 3e6, GameModel, game=game, **get_space_parameters(game, size))() for size in sizes]
        result = f"{', '.join(f'{nanoseconds:.0f}' for nanoseconds in times)} ns an update"
        if game in BASELINE_ARGUMENTS:
            result += f" (C: {', '.join(f'{time_baseline(game, size):.0f}' for size in sizes)})"
        result += (
            f"; {measure_memory(game, 100):.0f} and {measure_memory(game, 1000):.0f} bytes a player at the last two"
        )
        yield (
            f"{f'`{game}`' if game in BASELINE_ARGUMENTS else 'The dual-process game'}, 10², 10⁴ and 10⁶ players",
            result,
        )
