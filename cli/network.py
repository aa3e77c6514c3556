"""`cooplab network`."""

from pathlib import Path

import click

from ..networks.options import DELIMITERS, LAYOUTS, Layout, ReadOptions
lazy from ..networks.readers.files import load_network
lazy from ..networks.summary import summarize_network


@click.command("network")
@click.argument("file", type=click.Path(path_type=Path))
@click.option(
    "--network-layout", "--layout", "layout", type=click.Choice(LAYOUTS), help="The layout of the file's table."
)
@click.option(
    "--network-columns", "--columns", "columns", metavar="A,B[,TIE]",
    help="An edge's two endpoints and any tie column, by name or number.",
)  # fmt: skip
@click.option("--network-header/--no-network-header", "header", default=None, help="Whether its first row is a header.")
@click.option(
    "--network-delimiter", "--delimiter", "delimiter", metavar="NAME",
    help=f"The cell delimiter: {', '.join(DELIMITERS)}, or any one character.",
)  # fmt: skip
def inspect_network(
    file: Path, layout: Layout | None, columns: str | None, header: bool | None, delimiter: str | None
) -> None:
    """Show how a network file is parsed, without running a model."""
    space = load_network(file, ReadOptions(layout, columns, header, delimiter))
    click.echo("\n".join([*space.notes, *summarize_network(space)]))
