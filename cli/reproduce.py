"""`cooplab reproduce`."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import click

from .devices import report_idle_gpu
from .progress import format_duration, open_progress_bar, print_on_interrupt
from .sweep import INTERRUPT_MESSAGE, add_worker_options, create_progress_callback, get_worker_count
lazy from ..papers import reproduce as experiments
lazy from ..papers.catalogue import FigureSpec

SCALES = ("quick", "medium", "paper")


@click.command("reproduce")
@click.argument("figure_names", nargs=-1, metavar="[FIGURE]...")
@click.option(
    "--scale", type=click.Choice(SCALES), default="quick", show_default=True, help="The size and length of the runs."
)
@click.option(
    "--out", "output_directory", type=click.Path(path_type=Path), metavar="DIR",
    help="Output directory for the figures, data and report.",
)  # fmt: skip
@click.option("--list", "is_listing", is_flag=True, help="Show each figure and its estimated time.")
@add_worker_options
def reproduce_figures(
    figure_names: tuple[str, ...],
    scale: str,
    output_directory: Path | None,
    is_listing: bool,
    workers: int | None,
    scheduler: str | None,
    device: str | None,
) -> None:
    """Redraw the papers' figures and test their claims.

    With no FIGURE, all of them. A prefix such as "dual" or "punishment-2" selects several.
    """
    figures = experiments.select_figures(figure_names)
    if is_listing:
        if device not in (None, "cpu"):
            raise click.UsageError(f"--list estimates CPU time; for --device {device}, use `cooplab sweep --dry-run`")
        _print_time_estimates(figures, get_worker_count(workers))
        return
    if output_directory is None:
        raise click.UsageError("--out DIR is required")
    if device is None and not scheduler:
        report_idle_gpu(experiments.load_sweeps(figures, scale), get_worker_count(workers))
    with print_on_interrupt(INTERRUPT_MESSAGE), open_progress_bar() as report_progress:
        claim_results = experiments.reproduce_figures(
            figures,
            scale,
            output_directory,
            workers=workers,
            scheduler=scheduler,
            device="cpu" if device is None else device,
            create_progress_callback=lambda sweep_name: create_progress_callback(sweep_name, report_progress),
        )
    for verdict, count in Counter(result.verdict for result in claim_results).most_common():
        click.echo(f"{count:3} × {verdict}")
    click.echo(output_directory / "report.html")


def _print_time_estimates(figures: Sequence[FigureSpec], worker_count: int) -> None:
    def print_row(name: str, cells: Sequence[str], note: str) -> None:
        click.echo(f"{name:<22}{''.join(f'{cell:>10}' for cell in cells)}  {note}")

    def format_estimates(group: Sequence[FigureSpec]) -> list[str]:
        return [format_duration(experiments.estimate_total_seconds(group, scale, worker_count)) for scale in SCALES]

    print_row("figure", SCALES, f"(on {worker_count} cores, from short trials)")
    for figure in figures:
        print_row(figure.name, format_estimates([figure]), figure.title)
    print_row("together", format_estimates(figures), "Figures share runs")
