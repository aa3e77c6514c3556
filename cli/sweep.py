"""`cooplab sweep`."""

import math
from collections.abc import Callable
from pathlib import Path

import click
lazy from loky import cpu_count

from .devices import DEVICE_HELP, print_kernel_time, report_idle_gpu
from .progress import ProgressReporter, format_duration, open_progress_bar, print_on_interrupt
lazy from ..batch.definition.sweep import Sweep
lazy from ..batch.execution.dispatcher import Progress, ProgressCallback
lazy from ..batch.execution.runtime_estimates import estimate_sweep_seconds, measure_slowdown
lazy from ..batch.execution.sweep_loader import read_sweep
lazy from ..batch.execution.sweep_runner import run_sweep
lazy from ..batch.results import load_results

INTERRUPT_MESSAGE = "Interrupted. The finished runs are stored, and the same command resumes."
STARTUP_SECONDS = 2


def add_worker_options[F: Callable[..., object]](command: F) -> F:
    command = click.option("--device", metavar="NAME", help=DEVICE_HELP)(command)
    command = click.option("--scheduler", metavar="ADDRESS", help="Run on this Dask scheduler's workers.")(command)
    return click.option(
        "--workers", type=click.IntRange(1, 4096), metavar="N", help="Worker processes.  [default: all cores]"
    )(command)


def get_worker_count(workers: int | None) -> int:
    return workers or int(cpu_count())


def create_progress_callback(sweep_name: str, report_progress: ProgressReporter) -> ProgressCallback:
    def on_progress(progress: Progress) -> None:
        fraction = progress.completed_work / ((progress.completed_work + progress.remaining_work) or 1)
        report_progress(f"{sweep_name}: {progress.finished_count:,} of {progress.run_count:,} runs", fraction)

    return on_progress


@click.command("sweep")
@click.argument("file", type=click.Path(path_type=Path))
@click.option("--out", "output_directory", type=click.Path(path_type=Path), metavar="DIR", help="Output directory.")
@click.option("--scale", metavar="NAME", help="Apply the file's [scales.NAME] table.")
@click.option("--lengthen", metavar="ROUNDS", help="Extend the runs that did not stop early to this many rounds.")
@click.option("--dry-run", is_flag=True, help="Validate the file, and print the run count and the estimated time.")
@add_worker_options
def run_sweep_file(
    file: Path,
    output_directory: Path | None,
    scale: str | None,
    lengthen: str | None,
    dry_run: bool,
    workers: int | None,
    scheduler: str | None,
    device: str | None,
) -> None:
    """Run every combination in a sweep file.

    The same command resumes after any interruption, and computes only the missing runs.
    """
    sweep = read_sweep(file, scale, lengthen, output_directory)
    for note in sweep.get_notes():
        click.echo(note, err=True)
    if device is None and not scheduler:
        report_idle_gpu([sweep], get_worker_count(workers))
    device_name = "cpu" if device is None else device
    if dry_run:
        _print_estimate(sweep, min(get_worker_count(workers), sweep.run_count))
        print_kernel_time(sweep, device_name)
        return
    if output_directory is None:
        raise click.UsageError("--out DIR is required")

    final_progress = Progress()
    with print_on_interrupt(INTERRUPT_MESSAGE), open_progress_bar() as report_progress:
        update_progress_bar = create_progress_callback(file.stem, report_progress)

        def on_progress(progress: Progress) -> None:
            nonlocal final_progress
            final_progress = progress
            update_progress_bar(progress)

        run_sweep(
            sweep, output_directory, workers=workers, scheduler=scheduler, device=device_name, on_progress=on_progress
        )
    run_summary = f"{final_progress.run_count:,} runs ({final_progress.reused_count:,} already there)"
    click.echo(f"{run_summary}: {output_directory / 'results.csv'} and results.parquet")
    if _is_adaptive(sweep):
        _print_adaptive_summary(output_directory)


def _is_adaptive(sweep: Sweep) -> bool:
    """Return whether the number or the length of the runs of `sweep` depends on their results."""
    return bool(sweep.search or sweep.refine or sweep.definition.stop)


def _print_estimate(sweep: Sweep, worker_count: int) -> None:
    point_count, replicate_count = len(sweep.points), sweep.definition.replicates
    if sweep.search:
        combinations = f"{point_count:,} combination{'s' * (point_count > 1)}"
        click.echo(f"at most {sweep.run_count:,} runs, to search in {combinations}")
    else:
        qualifier = "at most " if sweep.refine else ""
        click.echo(
            f"{qualifier}{sweep.run_count:,} runs: {point_count:,} combinations × {replicate_count:,} replicates"
        )
    cpu_seconds = estimate_sweep_seconds(sweep) * measure_slowdown(sweep)
    wall_time = format_duration(STARTUP_SECONDS + cpu_seconds / worker_count)
    qualifier = "at most" if _is_adaptive(sweep) else "about"
    click.echo(f"{qualifier} {wall_time} with --workers {worker_count} ({format_duration(cpu_seconds)} of CPU time)")


def _print_adaptive_summary(output_directory: Path) -> None:
    results = load_results(output_directory)
    reasons = ", ".join(f"{count:,} {reason}" for reason, count in results.table["stop_reason"].value_counts().items())
    click.echo(f"{results.update_count:.2e} updates; stop reasons: {reasons}")
    if not (search := results.search):
        return
    for transition in results.transitions.to_dict("records"):
        settings = "".join(f" at {name} = {transition[name]}" for name in results.axes[:-1])
        if math.isnan(value := transition[search.parameter]):
            summary = "none in this range"
        else:
            summary = f"{value:.6g} ± {(transition['interval_high'] - transition['interval_low']) / 2:.2g} (95%)"
            if not transition["is_precise"]:
                summary += f"; most_runs = {search.most_runs} was reached before precision = {search.precision:g}"
        click.echo(f"transition in {search.parameter}{settings}: {summary}")
