"""`cooplab describe`."""

from pathlib import Path

import click

lazy from ..batch.methods_text import describe_directory


@click.command("describe")
@click.argument("directory", type=click.Path(path_type=Path), metavar="DIR")
def print_methods(directory: Path) -> None:
    """Print a methods paragraph for the run or the sweep in DIR."""
    click.echo(describe_directory(directory))
