"""`cooplab new`."""

from pathlib import Path

import click

from ..errors import CooplabError
from ..rules.games import CATALOGUE

_RULES_DIRECTORY = Path(__file__).parents[1] / "rules"
_TEMPLATES = {
    **CATALOGUE,
    "punishment": _RULES_DIRECTORY / "q_learning.py",
    "dual-process": _RULES_DIRECTORY / "dual_process_game.py",
}


@click.command("new")
@click.argument("file", type=click.Path(path_type=Path))
@click.option(
    "--like", type=click.Choice(list(_TEMPLATES)), default="reputation", show_default=True, help="The game to copy."
)
def create_game_file(file: Path, like: str) -> None:
    """Create a game file as a copy of a built-in game."""
    if file.suffix != ".py":
        raise CooplabError(f"FILE must end in .py, as in {file.stem}.py, not {file.name}")
    try:
        with file.open("x", encoding="utf-8") as stream:
            stream.write(_TEMPLATES[like].read_text("utf-8"))
    except OSError as error:
        raise CooplabError(f"cannot write {file}: {error.strerror}") from None
    click.echo(f"Wrote {file}. Edit it, and then:\n  cooplab run {file}\n  cooplab app {file}")
