"""The base of the commands that take a model's name, and have an option for each of its parameters."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

import click

from ..errors import CooplabError
from ..models.parameters.changes import Change
from ..models.parameters.common import Parameters
from ..models.parameters.declaration import Declaration
from ..models.parameters.validation import parse_round_count
from ..models.registry import MODEL_SPECS, find_model, list_model_names
from ..rules.games import CATALOGUE
from .devices import DEVICE_HELP

_PARAMETER_PREFIX = "parameter:"


class _ParameterOption(click.Option):
    """The option of one model parameter.

    Its value remains a string, which the parameter schema parses and validates.
    """

    def __init__(self, declaration: Declaration, default: object, is_file: bool) -> None:
        name = declaration.name.replace("_", "-")
        symbol = f" ({declaration.symbol})" if declaration.symbol else ""
        help_text = f"{declaration.help or declaration.title}{symbol}."
        if default is not None:
            help_text += f"  [default: {default}]"
        if declaration.value_type is bool:
            super().__init__([f"--{name}/--no-{name}"], default=None, help=help_text)
        else:
            type_metavar = "FILE" if is_file else {int: "N", float: "X"}.get(declaration.value_type, "NAME")
            metavar = "|".join(map(str, declaration.choices)) or type_metavar
            super().__init__([f"--{name}"], metavar=metavar, help=help_text)
        self.name = _PARAMETER_PREFIX + declaration.name  # click would convert a user-declared name to lower case


class ModelCommand(click.Command):
    """A command for one model.

    A subclass defines `create_common_options`, and `execute`, which receives all option values.
    """

    omitted_parameters: tuple[str, ...] = ()
    execute: Callable[..., None]

    def __init__(self, name: str) -> None:
        self.model_spec, self.game_values = find_model(name)
        description = _read_docstring_summary(CATALOGUE[name]) if name in CATALOGUE else self.model_spec.description
        super().__init__(name, callback=self.execute, help=description)

    def create_common_options(self) -> list[click.Parameter]:
        raise NotImplementedError

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        """Create the options and then parse `args`, because a game or a rules file declares additional parameters."""
        model_spec = self.model_spec
        code_values = self.game_values or self._find_code_option(args)
        schema = model_spec.parameter_schema.from_mapping(code_values) if code_values else model_spec.parameter_schema
        if self.game_values:
            self.help = getattr(schema, str(model_spec.code_parameter)).declarations.description or self.help
        omitted_names = {*self.game_values, *self.omitted_parameters} - {*schema.user_parameter_names}
        declarations = [
            declaration for name, declaration in schema.get_declarations().items() if name not in omitted_names
        ]
        declarations.sort(key=lambda declaration: declaration.name not in schema.user_parameter_names)
        self.params = self.create_common_options()
        if "device" not in schema.user_parameter_names:
            self.params.append(click.Option(["--device"], metavar="NAME", help=DEVICE_HELP))
        for declaration in declarations:
            default = model_spec.default_rounds if declaration.name == "rounds" else declaration.default
            is_file = declaration.name in {model_spec.code_parameter, "groups"} - schema.user_parameter_names
            self.params.append(_ParameterOption(declaration, default, is_file))
        return super().parse_args(ctx, args)

    def _find_code_option(self, args: list[str]) -> dict[str, str]:
        """Return the last `--rules FILE` or `--rules=FILE` in `args`, as a parameter value."""
        name = str(self.model_spec.code_parameter)
        code_values = {}
        for argument, next_argument in zip(args, [*args[1:], None], strict=False):
            if argument.startswith(f"--{name}="):
                code_values[name] = argument.partition("=")[2]
            elif argument == f"--{name}" and next_argument is not None:
                code_values[name] = next_argument
        return code_values


def get_explicit_values(parameter_options: Mapping[str, str | bool | None]) -> dict[str, str | bool]:
    """Return the values in `parameter_options` that are not None, keyed by parameter name."""
    return {
        name.removeprefix(_PARAMETER_PREFIX): value for name, value in parameter_options.items() if value is not None
    }


def create_change_option() -> click.Option:
    return click.Option(
        ["--change-at", "change_options"],
        nargs=2,
        multiple=True,
        metavar="ROUND NAME=VALUE",
        help="Change a live parameter during the run.",
    )


def parse_changes(parameters: Parameters, change_options: Sequence[tuple[str, str]]) -> list[Change]:
    """Validate each `--change-at` against the parameter values that are in effect at its round."""
    assignments = [(parse_round_count(round), assignment) for round, assignment in change_options]
    changes = []
    for round, assignment in sorted(assignments, key=lambda entry: entry[0]):
        option_name, _, value = assignment.partition("=")
        name = option_name.replace("-", "_")
        previous_parameters, parameters = parameters, parameters.with_values(**{name: value})
        if not parameters.is_live(name) or name == "rounds" or parameters.get_declarations()[name].neutral:
            raise CooplabError(f"{name} cannot change during a run")
        if name in parameters.get_unused_parameters() or (parameters.rounds is not None and round >= parameters.rounds):
            raise CooplabError(f"{assignment} at round {round:,} has no effect on this run")
        if getattr(parameters, name) != getattr(previous_parameters, name):
            changes.append(Change(round, name, getattr(parameters, name)))
    return changes


def _read_docstring_summary(game_path: Path) -> str:
    return game_path.read_text("utf-8").partition("\n")[0].strip('"')


class ModelGroup(click.Group):
    model_command_class: type[ModelCommand]

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list_model_names()

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command:
        return self.model_command_class(cmd_name)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        rows = [(name, self.get_command(ctx, name).get_short_help_str(90)) for name in list_model_names()]
        with formatter.section("Models"):
            formatter.write_dl([*rows, ("FILE.py", MODEL_SPECS["game"].description)])
