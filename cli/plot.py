"""`cooplab plot`."""

from pathlib import Path

import click

from ..batch.figures.options import FIGURE_KINDS
lazy from ..batch.figures.plot import plot_sweep


def _split_assignments(parameter: click.Parameter, assignments: tuple[str, ...]) -> dict[str, str]:
    texts: dict[str, str] = {}
    for assignment in assignments:
        name, separator, text = assignment.partition("=")
        if not separator or name.strip() in texts:
            raise click.BadParameter(f"expected {parameter.metavar} once for each name, not {assignment!r}")
        texts[name.strip()] = text.strip()
    return texts


def _parse_labels(_: click.Context, parameter: click.Parameter, assignments: tuple[str, ...]) -> dict[str, list[str]]:
    return {name: text.split(";") for name, text in _split_assignments(parameter, assignments).items()}


def _parse_where(_: click.Context, parameter: click.Parameter, assignments: tuple[str, ...]) -> dict[str, list[object]]:
    def parse_choice(text: str) -> object:
        low, separator, high = text.partition("..")
        return slice(low or None, high or None) if separator and "/" not in text else text.strip()

    texts = _split_assignments(parameter, assignments)
    return {name: list(map(parse_choice, text.split(","))) for name, text in texts.items()}


@click.command("plot")
@click.argument("directory", type=click.Path(path_type=Path), metavar="DIR")
@click.option("--measure", metavar="COLUMN", help="The column to plot.  [default: the model's default measure]")
@click.option("--x", metavar="PARAMETER", help="The horizontal axis.  [default: the parameter with the most values]")
@click.option(
    "--kind", type=click.Choice(FIGURE_KINDS), default="auto", metavar="KIND",
    help=f"{', '.join(FIGURE_KINDS)}. 'sizes' finds where the sizes' curves cross, and 'scaling' fits exponents.",
)  # fmt: skip
@click.option("--against", type=click.Path(path_type=Path), metavar="DIR", help="Another sweep to overlay.")
@click.option(
    "--where", multiple=True, callback=_parse_where, metavar="NAME=VALUES",
    help="Plot only these points, as in size=50,100 or cost=0.2..0.6. Repeatable.",
)  # fmt: skip
@click.option(
    "--level", type=float,
    help="The level that a transition crosses (0.5), or the share above which an action survives (0.01).",
)  # fmt: skip
@click.option("--width", metavar="LENGTH", help="single (86mm), double (178mm), or a length in mm, cm, in or pt.")
@click.option("--height", metavar="LENGTH", help="[default: to suit the panels]")
@click.option("--dpi", type=int, default=300, show_default=True, help="The resolution of the PNG.")
@click.option(
    "--label", "labels", multiple=True, callback=_parse_labels, metavar="NAME=TITLE[;SYMBOL]",
    help="Relabel a parameter, a measure, an action or an overlaid directory. Repeatable.",
)  # fmt: skip
@click.option(
    "--split-phases/--no-split-phases", default=True, help="Draw runs that end in two phases as two branches."
)
@click.option("--note/--no-note", default=True, help="State the replicates and intervals below the figure.")
def plot_results(
    directory: Path, measure: str | None, x: str | None, kind: str, against: Path | None, **options: object
) -> None:
    """Plot the results of a sweep."""
    explicit_options = {name: value for name, value in options.items() if value is not None}
    paths, figure = plot_sweep(directory, measure, x, kind, against, **explicit_options)
    for name, estimate in figure.estimates.items():
        click.echo(f"{name}: {estimate.to_text()}")
    if not options["note"]:
        click.echo(f"For the caption: {figure.note}")
    click.echo("\n".join(map(str, paths)))
