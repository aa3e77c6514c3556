"""Benchmarks the catalogue against catalogue.c, and times large state counts, a softmax policy and compilation."""

import os
from collections.abc import Iterator
from functools import partial

from harness import Row, compare_timings, get_temporary_path, measure_command, run_baseline
from lattice import compare_with_c, create_timer

from cooplab.models import GameModel
from cooplab.rules.games import CATALOGUE

BASELINE_ARGUMENTS = {
    "loners": (3, 1), "bush-mosteller": (1.5, 0.4), "mixed": (0.3, 2), "reputation": (0.1, 0.1), "sarsa": (0.01, 0.1),
    "public-goods": (4, 0.5), "turns": (0.1, 0.9),
}  # fmt: skip
"""The arguments X and Y of catalogue.c, at each game's defaults."""
MEMORY_RULES_TEMPLATE = """
def states(): return {0}
def state(previous_state, cooperates, cooperating): return (6 * previous_state + cooperating + cooperates) % {0}
"""
"""The state encodes the last two rounds with 36 states, and nearly four with 1,000."""
SOFTMAX_RULES = """
from cooplab.rules import fermi
def policy(q_c, q_d, luck, temperature=0.1): return fermi(q_d, q_c, luck, temperature)
"""
OTHER_SPACES = {"size": 50}, {"size": 1000}, {"network": "barabasi-albert", "players": 10_000}


def time_baseline(game: str) -> float:
    return run_baseline("catalogue", game, 100, 2000, 1, *BASELINE_ARGUMENTS[game])["ns_per_update"]


def measure_compilation_seconds(game: str) -> float:
    """Return the time of a short run of `game` with a cold code cache, minus its time with a warm cache."""
    environment = os.environ | {"NUMBA_CACHE_DIR": str(get_temporary_path("games"))}
    cold_run, warm_run = (measure_command("run", game, "--size", 10, "--rounds", 10, env=environment) for _ in range(2))
    return cold_run.seconds - warm_run.seconds


def generate_rows() -> Iterator[Row]:
    for game in BASELINE_ARGUMENTS:
        if game == "turns":
            title, parameters = "Q-learners, random schedule", {"schedule": "random", "fine": 0, "cost": 0}
        else:
            title, parameters = f"`{game}`", {"model_class": GameModel, "game": game}
        time_game = create_timer(warm_up_rounds=500, update_count=2e7, **parameters)
        _, result = compare_with_c(title, time_game, partial(time_baseline, game))
        timings = ", ".join(f"{create_timer(update_count=1e7, **parameters, **space)():.1f}" for space in OTHER_SPACES)
        yield title, f"{result}; {timings} at L = 50, at L = 1000 and on barabasi-albert"

    time_builtin_rules = create_timer(2e4)
    for state_count in 36, 64, 1000:
        path = get_temporary_path(f"memory_{state_count}.py")
        path.write_text(MEMORY_RULES_TEMPLATE.format(state_count))
        comparison = compare_timings(time_builtin_rules, create_timer(2e4, 3e7, rules=path))
        yield f"{state_count:,} states", f"{comparison} the time of 6 states"
    path = get_temporary_path("softmax.py")
    path.write_text(SOFTMAX_RULES)
    comparison = compare_timings(time_builtin_rules, create_timer(2e4, rules=path))
    yield "Softmax, with `fermi`", f"{comparison} the time of the built-in policy"

    durations = [measure_compilation_seconds(game) for game in CATALOGUE]
    yield "First compilation of a game", f"{min(durations):.1f} to {max(durations):.1f} s"
