"""Checks the expected effect of each dashboard lesson for several seeds, and measures the playback time to it."""

import time
from collections.abc import Callable, Iterator

import numpy as np
from harness import Row
from numpy.typing import NDArray

from cooplab.dashboard.server.tab import FRAME_SECONDS
from cooplab.dashboard.session.lessons import LESSONS
from cooplab.dashboard.session.session import Session

SEEDS = 1, 2, 3, 4
TIMEOUT_SECONDS = 90

type Levels = NDArray[np.float64]


def get_cooperation_series(session: Session, run_index: int) -> Levels:
    """Return the time series of f_C for the run at `run_index`."""
    cursor = session.cursors[run_index]
    return cursor.get_series("measures", cursor.round)[:, cursor.columns.index("cooperation")]


def has_hysteresis_loop(session: Session, levels: Levels, _: Levels) -> bool:
    changes = session.cursors[0].model.change_log
    cooperation_at_cost = [change.cooperation or 0 for change in changes if change.before == 0.4]
    return (
        len(cooperation_at_cost) == 2
        and cooperation_at_cost[0] > 0.8
        and cooperation_at_cost[1] < 0.1
        and levels[-1] > 0.8
    )


def has_switched(session: Session, *_: Levels) -> bool:
    model_a, model_b = (cursor.model for cursor in session.cursors)
    return model_a.round >= 100 and model_a.p_intuitive < 0.4 and model_b.p_intuitive > 0.6


# A description, and a predicate on the session and the levels of runs A and B.
EFFECTS: dict[str, tuple[str, Callable[[Session, Levels, Levels], bool]]] = {
    "no-punishment": (
        "f_C is 0.47 ± 0.03 after 10⁵ rounds",
        lambda session, levels, _: session.playback.round >= 100_000 and abs(levels[-1] - 0.47) < 0.03,
    ),
    "gradual": ("f_C passes 0.8 with no dip under 0.4", lambda _, levels, __: levels[-1] > 0.8 and levels.min() > 0.4),
    "nucleation": (
        "f_C dips under 0.35, then passes 0.7",
        lambda _, levels, __: levels.min() < 0.35 and levels[-1] > 0.7,
    ),
    "collapse": ("f_C falls under 0.05", lambda _, levels, __: levels[-1] < 0.05),
    "planted": (
        "the disc shrinks, then doubles",
        lambda _, levels, __: levels.min() < 0.8 * levels[0] and levels[-1] > 2 * levels[0],
    ),
    "hysteresis": (
        "at c = 0.4, f_C is over 0.8 while the cost rises and under 0.1 while it falls; then it recovers",
        has_hysteresis_loop,
    ),
    "switch": ("p_intuitive is under 0.4 in run A and over 0.6 in run B", has_switched),
    "public-goods": (
        "f_C dips under 0.1, then passes 0.4 in run A and reaches 0 in run B",
        lambda _, levels_a, levels_b: levels_a.min() < 0.1 and levels_a[-1] > 0.4 and levels_b[-1] == 0,
    ),
    "reputation": (
        "f_C falls under 0.35 in run A and stays over 0.55 in run B",
        lambda _, levels_a, levels_b: levels_a[-1] < 0.35 and levels_b[-1] > 0.55,
    ),
}


def measure_time_to_effect(lesson_name: str, seed: int) -> float | None:
    """Return the playback seconds until the effect of `lesson_name` occurs, or None after `TIMEOUT_SECONDS`."""
    session, elapsed_seconds = Session(), 0.0
    session.open_url(f"lesson={lesson_name}&seed={seed}")
    playback, (_, has_effect) = session.playback, EFFECTS[lesson_name]
    playback.try_finish_replay(1)
    while not has_effect(session, get_cooperation_series(session, 0), get_cooperation_series(session, -1)):
        if elapsed_seconds > TIMEOUT_SECONDS:
            return None
        start_time = time.perf_counter()
        playback.begin_frame(session.speed, FRAME_SECONDS)
        while playback.has_work:
            playback.compute(FRAME_SECONDS)
        elapsed_seconds += max(FRAME_SECONDS, time.perf_counter() - start_time)
    return elapsed_seconds


def generate_rows() -> Iterator[Row]:
    for name in LESSONS:
        times = [seconds for seed in SEEDS if (seconds := measure_time_to_effect(name, seed)) is not None]
        time_text = f", within {max(times):.0f} s" if times else ""
        yield f"Lesson `{name}`: {EFFECTS[name][0]}", f"{len(times)} of {len(SEEDS)} seeds{time_text}"
