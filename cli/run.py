"""`cooplab run`: one run of a model or a game, with an option for each of its parameters."""

import json
from collections.abc import Sequence
from pathlib import Path

import click

from ..models.parameters.common import format_ignored_parameters
from ..models.parameters.validation import parse_seed
from .model_command import ModelCommand, ModelGroup, create_change_option, get_explicit_values, parse_changes
from .progress import open_progress_bar, print_on_interrupt
lazy from ..batch.execution.single_run import execute_run, get_json_result
lazy from ..models.base.model import Model


class _RunCommand(ModelCommand):
    def create_common_options(self) -> list[click.Parameter]:
        return _create_common_options()

    def execute(
        self,
        seed: str | None,
        output_directory: Path | None,
        as_json: bool,
        change_options: Sequence[tuple[str, str]],
        device: str | None = None,
        **parameter_options: str | bool | None,
    ) -> None:
        values = {
            "rounds": self.model_spec.default_rounds,
            **self.game_values,
            **get_explicit_values(parameter_options),
        }
        parameters = self.model_spec.parameter_schema.from_mapping(values)
        parsed_seed = None if seed is None else parse_seed(seed)
        changes = parse_changes(parameters, change_options)
        if note := format_ignored_parameters(parameters.get_ignored_parameters()):
            click.echo(note, err=True)

        hint = "With --out, a run can be resumed."
        if output_directory:
            hint = f"The same command resumes the run in {output_directory}."
        with print_on_interrupt(f"Interrupted. {hint}"), open_progress_bar() as report_progress:
            model = execute_run(
                parameters,
                parsed_seed,
                changes,
                output_directory,
                lambda run: report_progress(f"seed {run.model.seed}, round {run.model.round:,}", run.progress),
                "cpu" if device is None else device,
            )
        click.echo(json.dumps(get_json_result(model)) if as_json else _format_summary(model, output_directory))


def _create_common_options() -> list[click.Parameter]:
    return [
        click.Option(["--seed"], metavar="N", help="If unset, a random seed is drawn and reported."),
        click.Option(
            ["--out", "output_directory"],
            type=click.Path(path_type=Path),
            metavar="DIR",
            help="Output directory for the series, snapshots, figure and checkpoint. The same command resumes the run.",
        ),
        click.Option(["--json", "as_json"], is_flag=True, help="Print one JSON object instead of the summary."),
        create_change_option(),
    ]


def _format_summary(model: Model, output_directory: Path | None) -> str:
    rows = {"players": f"{model.players:,}, with {model.edges:,} edges", **model.presenter.get_report()}
    if output_directory:
        rows["saved in"] = str(output_directory)
    width = max(12, *map(len, rows))
    return "\n".join([model.presenter.get_caption(), *(f"  {name:<{width}} {value}" for name, value in rows.items())])


class _RunGroup(ModelGroup):
    model_command_class = _RunCommand


run_group = _RunGroup("run", help="Run one model, or one game, once.", subcommand_metavar="MODEL [OPTIONS]")
