"""Extends a schema by the parameters that user-supplied functions declare as argument defaults."""

from collections.abc import Hashable, Mapping
from typing import Annotated, Any, cast

from pydantic import Field, create_model
from pydantic.fields import FieldInfo

from .common import Parameters
from .declaration import INTEGER_PARSER
lazy from ...engine.frontend.game import Game

RESERVED_NAMES = {
    *("seed", "rng", "round", "replicate", "model", "cooperation", "edges", "step", "steps", "time", "random"),
    *("agents", "grid", "running", "out", "json", "help", "names", "graph", "actions", "direction", "parameters"),
}
"""The names that Mesa, a command-line flag or a result column already uses."""

_TYPE_LIMITS = {int: [Field(gt=-(2**31), lt=2**31), INTEGER_PARSER], float: [Field(gt=-1e38, lt=1e38)], bool: []}
"""The ranges of int32 and float32."""

_schema_cache: dict[Hashable, type[Parameters]] = {}


def extend_schema[P: Parameters](
    base: type[P], game: Game, standard_fields: Mapping[str, FieldInfo], **fields: Any
) -> type[P]:
    """Return a subclass of `base` with the parameters of `game`, and with `fields` as in pydantic's `create_model`.

    `standard_fields` specifies the range and description of conventional probabilities, such as `learning_rate`.
    """
    annotations = [declaration.annotation for declaration in game.declared_parameters.values()]
    cache_key = (
        base,
        game.fingerprint,
        repr((annotations, game.declarations.labels)),
        *(field.default for _, field in fields.values()),
    )
    if cache_key not in _schema_cache:
        for name, declaration in game.declared_parameters.items():
            fields[name] = _create_annotation(game, name, standard_fields.get(name)), declaration.default
        schema = create_model(f"User{base.__name__}", __base__=base, **fields)
        schema.user_parameter_names = frozenset(game.declared_parameters)
        schema.declared_labels = game.declarations.labels
        _schema_cache[cache_key] = schema
    return cast(type[P], _schema_cache[cache_key])


def _create_annotation(game: Game, name: str, standard_field: FieldInfo | None) -> object:
    declaration = game.declared_parameters[name]
    readers = [f"{rule.name}()" for rule in game.functions.values() if name in rule.argument_names]
    default_field = Field(
        description=f"A parameter of {' and '.join(readers)}", json_schema_extra={"live": game.is_live(name)}
    )
    # Later entries override earlier ones, so the user's annotation comes last.
    metadata = [*_TYPE_LIMITS[declaration.value_type], default_field]
    if standard_field is not None and declaration.value_type is float and 0 <= declaration.default <= 1:
        metadata.append(standard_field)
    metadata += getattr(declaration.annotation, "__metadata__", ())
    return Annotated[declaration.value_type, *metadata]
