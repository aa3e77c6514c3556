"""Reports progress on standard error: a bar in a terminal, and a periodic line in a log file."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stderr

import click
lazy from tqdm import tqdm
lazy from tqdm.contrib import DummyTqdmFile

LOG_INTERVAL_SECONDS = 30

type ProgressReporter = Callable[[str, float], None]
"""A callback of a status text and the completed fraction. A decrease of the fraction resets the time estimate."""


def format_duration(seconds: float) -> str:
    for unit, unit_seconds in ("days", 86_400), ("h", 3600), ("min", 60):
        if seconds >= 2 * unit_seconds:
            decimal_places = 1 if seconds < 10 * unit_seconds else 0
            return f"{seconds / unit_seconds:,.{decimal_places}f} {unit}"
    return f"{max(seconds, 1):.0f} s"


@contextmanager
def open_progress_bar() -> Iterator[ProgressReporter]:
    first_report: tuple[float, float] | None = None
    previous_fraction, last_log_time = 0.0, time.monotonic()

    with _open_terminal_bar() as bar:

        def report_progress(text: str, fraction: float) -> None:
            nonlocal first_report, previous_fraction, last_log_time
            current_time = time.monotonic()
            if first_report is None or fraction < previous_fraction:
                first_report = current_time, fraction
            previous_fraction = fraction
            start_time, start_fraction = first_report
            remaining_time = ""
            if fraction > start_fraction:
                remaining_seconds = (1 - fraction) * (current_time - start_time) / (fraction - start_fraction)
                remaining_time = f"{format_duration(remaining_seconds)} left"
            if bar is not None:
                bar.desc, bar.unit, bar.n = text, remaining_time, min(fraction, 1)
                bar.update(0)
            elif current_time > last_log_time + LOG_INTERVAL_SECONDS:
                last_log_time = current_time
                click.echo(f"{text} ({fraction:.0%}) {remaining_time}", err=True)

        yield report_progress


@contextmanager
def _open_terminal_bar() -> Iterator[tqdm | None]:
    """Yield a progress bar if stderr is a terminal, or else None. Other stderr output is printed above the bar."""
    if not sys.stderr.isatty():
        yield None
        return
    bar_format = "{desc} {bar} {percentage:3.0f}% {unit}"  # `unit` holds the remaining time
    with (
        tqdm(desc="starting", total=1, unit="", bar_format=bar_format, leave=False, miniters=0) as bar,
        redirect_stderr(DummyTqdmFile(sys.stderr)),
    ):
        yield bar


@contextmanager
def print_on_interrupt(message: str) -> Iterator[None]:
    try:
        yield
    except KeyboardInterrupt:
        click.echo(message, err=True)
        raise
