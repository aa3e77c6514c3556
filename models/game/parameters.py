"""The parameters of a catalogue game or a game file."""

import os
from collections.abc import Mapping
from functools import cache
from typing import TYPE_CHECKING, Annotated, Any, Literal, Self, cast

from pydantic import Field, TypeAdapter, ValidationError
from pydantic.fields import FieldInfo

from ...errors import CooplabError, RuleError, format_unknown_name
from ...rules.games import CATALOGUE
from ..parameters.code_parameters import Precision, declare_precision
from ..parameters.common import Schedule, declare_schedule, declare_threads
from ..parameters.declaration import Count, declare_parameter
from ..parameters.user_parameters import RESERVED_NAMES, extend_schema
from .space_parameters import GAME_SPACES, SPACE_NAMES, GameSpaceParameters
lazy from ...engine.frontend.loader import GameFile, read_game
lazy from .labels import check_label_names

if TYPE_CHECKING:
    _GameField = GameFile
else:  # pydantic would evaluate the annotation, and import the engine
    _GameField = Any

_STANDARD_FIELDS = {
    name: Field(description=description, ge=0, le=1, json_schema_extra={"symbol": symbol})
    for name, symbol, description in (
        ("learning_rate", "α", "Weight of new experience"),
        ("discount", "γ", "Weight of future rewards"),
        ("exploration", "ε", "Chance of a random action"),
    )
}


class GameParameters(GameSpaceParameters):
    model_name = "game"
    code_parameter = "game"

    game: _GameField = declare_parameter(None, "Game", f"{', '.join(CATALOGUE)}, or a game file")
    schedule: Schedule = declare_schedule("synchronous")
    precision: Precision = declare_precision("double")
    threads: Count | None = declare_threads()

    @classmethod
    def from_mapping(cls, values: Mapping[str, object]) -> Self:
        game = _load_game(values.get("game"))
        _check_parameter_names(game)
        if game.declarations.labels:
            check_label_names(game, [*game.declared_parameters, *GameParameters.model_fields])
        schema = extend_schema(
            GameParameters,
            game,
            _STANDARD_FIELDS,
            schedule=(Schedule, declare_schedule(game.declarations.schedule)),
            precision=(Precision, declare_precision(game.default_precision)),
            **_declare_defaults(game),
        )
        return cast(Self, super(GameParameters, schema).from_mapping({**values, "game": game}))

    def get_precision(self) -> str:
        return self.game.default_precision if "precision" in self.user_parameter_names else self.precision


_BUILTIN_NAMES = {*GameParameters.model_fields, *dir(GameParameters), "finished", "settled", "space", "changes", "leg"}
# Game files predate these parameters, so a user parameter may shadow them.
_BUILTIN_NAMES -= {"precision", "density", "group_size", "groups"}


def _load_game(source: object) -> GameFile:
    if source is None:
        raise CooplabError(f"game is missing: pass one of {', '.join(CATALOGUE)}, or a file")
    if isinstance(source, str | os.PathLike):
        return read_game(os.fspath(source))
    if not isinstance(source, GameFile):
        raise RuleError(f"game must be a name or a Python file, not {source!r:.60}")
    return source


def _declare_defaults(game: GameFile) -> dict[str, tuple[object, FieldInfo]]:
    """Return the schema fields whose defaults `game` overrides."""
    fields: dict[str, tuple[object, FieldInfo]] = {}
    for name, value in game.declarations.defaults.items():
        if name not in SPACE_NAMES or name in game.declared_parameters:
            allowed_names = [key for key in SPACE_NAMES if key not in game.declared_parameters]
            raise RuleError(f"defaults in {game} has an {format_unknown_name('name', str(name), allowed_names)}")
        field: Any = GameParameters.model_fields[name]
        try:
            default = _create_type_adapter(name).validate_python(value)
        except ValidationError as error:
            raise RuleError(
                f"defaults in {game} sets {name} to the invalid value {value!r:.40}: {error.errors()[0]['msg']}"
            ) from None
        fields[name] = Annotated[field.annotation, field], Field(default)
    return fields


@cache
def _create_type_adapter(name: str) -> TypeAdapter[Any]:
    field = GameParameters.model_fields[name]
    annotation: Any = Literal[*GAME_SPACES] if name == "network" else field.rebuild_annotation()
    return TypeAdapter(annotation)


def _check_parameter_names(game: GameFile) -> None:
    measure_names = [f"mean_{name}" for name in game.value_types]
    measure_names += [f"share_{action.lower()}" for action in game.actions]
    for name in game.declared_parameters:
        if name in (*RESERVED_NAMES, *_BUILTIN_NAMES, *measure_names) or name.startswith("_"):
            rule = next(rule for rule in game.functions.values() if name in rule.argument_names)
            raise rule.create_error(f"cannot declare the parameter {name!r}: that name is reserved")
