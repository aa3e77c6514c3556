"""`cooplab export`: one HTML file that plays a model or a game in a browser."""

from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path

import click

from ..atomic_write import open_atomically
from ..errors import CooplabError, format_unknown_name
from ..models.parameters.common import format_ignored_parameters
from ..models.parameters.validation import parse_seed
from .model_command import ModelCommand, ModelGroup, create_change_option, get_explicit_values, parse_changes
lazy from ..dashboard.session.lessons import LESSONS, Lesson
lazy from ..dashboard.session.model_registry import ModelEntry
lazy from ..dashboard.session.run_spec import RunSpec
lazy from ..dashboard.session.session_config import SessionConfig, generate_seed
lazy from ..dashboard.session.url_state import get_default_speed
lazy from ..dashboard.standalone.page import render_page

LESSON_SEED = 1


class _ExportCommand(ModelCommand):
    omitted_parameters = "rounds", "rounds_per_step", "engine", "threads", "device"

    def create_common_options(self) -> list[click.Parameter]:
        return [
            click.Option(["--seed"], metavar="N", help="If unset, a lesson's seed is 1, and any other is random."),
            click.Option(
                ["--out", "output_path"],
                type=click.Path(dir_okay=False, path_type=Path),
                required=True,
                metavar="FILE.html",
                help="The file to write.",
            ),
            click.Option(["--lesson", "lesson_name"], metavar="NAME", help="Take a lesson's text and parameters."),
            create_change_option(),
        ]

    def execute(
        self,
        seed: str | None,
        output_path: Path,
        lesson_name: str | None,
        change_options: Sequence[tuple[str, str]],
        **parameter_options: str | bool | None,
    ) -> None:
        if output_path.suffix.lower() not in (".html", ".htm"):
            raise CooplabError(f"--out must name an .html file, not {output_path}")
        lesson = None if lesson_name is None else _get_lesson(lesson_name)
        if lesson and lesson.model != self.name:
            raise CooplabError(f"the lesson {lesson_name} is for the model {lesson.model}, not {self.name}")
        entry = ModelEntry(str(self.name), self.model_spec, self.game_values)
        parsed_seed = parse_seed(seed) if seed is not None else LESSON_SEED if lesson else generate_seed()
        values = {**self.game_values, **(lesson.values if lesson else {}), **get_explicit_values(parameter_options)}
        run_specs = []
        for overrides in [{}, lesson.secondary_values] if lesson and lesson.secondary_values else [{}]:
            parameters = self.model_spec.parameter_schema.from_mapping(values | overrides)
            changes = tuple(parse_changes(parameters, change_options))
            run_specs.append(
                RunSpec(entry, parameters, parsed_seed, changes, lesson.scripted_changes if lesson else ())
            )
        if note := format_ignored_parameters(parameters.get_ignored_parameters()):
            click.echo(note, err=True)

        content = render_page(
            run_specs, get_default_speed(SessionConfig(run_specs[0], lesson_name=lesson_name)), lesson
        )
        with open_atomically(output_path) as file:
            file.write(content)
        click.echo(f"wrote {output_path} ({len(content) / 1000:.0f} kB, seed {parsed_seed})")


class _ExportGroup(ModelGroup):
    model_command_class = _ExportCommand

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        """Parse `args`, taking the model from `--lesson` if it is omitted."""
        if args and args[0].startswith("--"):
            tokens = [token for argument in args for token in argument.split("=", 1)]
            if lesson_names := [value for option, value in pairwise(tokens) if option == "--lesson"]:
                args = [_get_lesson(lesson_names[-1]).model, *args]
            elif "--help" not in args:
                raise click.UsageError("the first argument must be a model or a game file, unless --lesson NAME is set")
        return super().parse_args(ctx, args)


def _get_lesson(name: str) -> Lesson:
    if name not in LESSONS:
        raise CooplabError(format_unknown_name("lesson", name[:40], LESSONS))
    return LESSONS[name]


export_group = _ExportGroup(
    "export",
    help="Write one HTML file that plays a model, a game or a lesson in any browser.",
    subcommand_metavar="(MODEL | --lesson NAME) [OPTIONS] --out FILE.html",
)
