"""Parameter declarations. Validation, flags, sweep files, dashboard controls and the reference page all read them."""

import re
import types
from collections.abc import Mapping
from dataclasses import dataclass, replace
from decimal import Decimal, InvalidOperation
from functools import cache
from numbers import Integral
from typing import Annotated, Any, ClassVar, Literal, Self, Union, get_args, get_origin

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, ValidationInfo, field_validator
from pydantic.fields import FieldInfo
lazy from pydantic_core import ErrorDetails

from ...errors import CooplabError, format_unknown_name
from ...rules.labels import Label


def _parse_integer(value: object) -> object:
    """Convert `value` to an int, accepting scientific notation such as 1e7.

    Any other value is passed on for pydantic to validate.
    """
    if isinstance(value, bool):
        raise ValueError("should be an integer")
    if isinstance(value, Integral):
        return int(value)  # pydantic would convert a NumPy integer through a float, and lose its last digits
    if isinstance(value, float) and 2**53 < abs(value) < 2**64:
        raise ValueError("should be an int, because a float above 2**53 has lost digits")
    if not isinstance(value, str):
        return value
    if re.fullmatch(r"\s*\d{1,3}([.,]\d{3})+\s*", value):
        raise ValueError("should be written without separators, as in 100000 or 1e5")
    try:
        decimal = Decimal(value)
    except InvalidOperation:
        return value
    is_integer = decimal.is_finite() and decimal.adjusted() < 30 and decimal == decimal.to_integral()
    return int(decimal) if is_integer else value


INTEGER_PARSER = BeforeValidator(_parse_integer)
Count = Annotated[int, INTEGER_PARSER]


def declare_parameter(
    default: object,
    title: str,
    help: str,
    *,
    symbol: str = "",
    live: bool | None = None,
    neutral: bool = False,
    slider: tuple[float, float, float] | None = None,
    **limits: Any,
) -> Any:
    """Create a pydantic field for a parameter. `limits` are keywords of `Field`, such as `ge` and `le`.

    A `live` parameter may change during a run. A `neutral` one never affects a result, and is live by default.
    `slider` is the (minimum, maximum, step) of a control, for a parameter whose valid range is too wide for one.
    """
    metadata: dict[str, Any] = {
        "symbol": symbol,
        "live": neutral if live is None else live,
        "neutral": neutral,
        "slider": slider,
    }
    return Field(default, title=title, description=help, json_schema_extra=metadata, **limits)


@dataclass(frozen=True)
class Declaration:
    name: str
    value_type: type
    default: Any
    title: str
    help: str
    choices: tuple[Any, ...]
    low: float | None
    high: float | None
    symbol: str = ""
    live: bool = True
    neutral: bool = False
    slider: tuple[float, float, float] | None = None


class Schema(BaseModel):
    """Immutable validated values. A validation failure is a `CooplabError` with a one-line message."""

    model_config = ConfigDict(
        extra="forbid", frozen=True, allow_inf_nan=False, arbitrary_types_allowed=True, defer_build=True
    )
    declared_labels: ClassVar[Mapping[str, Label]] = {}
    """The labels from a user's file, which replace the titles, symbols and descriptions of the fields."""

    @field_validator("*", mode="before")
    @classmethod
    def _reject_bool_for_number(cls, value: object, info: ValidationInfo) -> object:
        is_bool = type(value).__name__ == "bool"  # Python's or NumPy's
        if is_bool and cls.get_declarations()[str(info.field_name)].value_type in (int, float):
            raise ValueError("should be a number")
        return value

    @classmethod
    def from_mapping(cls, values: Mapping[str, object]) -> Self:
        try:
            return cls.model_validate(values)
        except ValidationError as error:
            first_error = error.errors()[0]
        # Raised outside the handler: the ValidationError refers to `cause`, and Dask cannot pickle such a cycle.
        cause = first_error.get("ctx", {}).get("error")
        raise cause if isinstance(cause, CooplabError) else CooplabError(cls._format_error(first_error))

    @classmethod
    def _format_error(cls, error: ErrorDetails) -> str:
        name = str(error["loc"][0]) if error["loc"] else ""
        if error["type"] == "extra_forbidden":
            return format_unknown_name("name", name, cls.model_fields)
        if error["type"] == "missing":
            return f"{name} is missing"
        requirement = error["msg"].removeprefix("Value error, ").removeprefix("Input ").partition(", unable")[0]
        requirement = requirement.replace("a valid integer", "an integer").replace("a valid tuple", "a list")
        return f"{name} {requirement}, not {error['input']!r:.60}"

    @classmethod
    @cache
    def get_declarations(cls) -> dict[str, Declaration]:
        declarations = {name: _create_declaration(name, field) for name, field in cls.model_fields.items()}
        for name in declarations.keys() & cls.declared_labels.keys():
            default, (title, symbol, description, _) = declarations[name], cls.declared_labels[name]
            declarations[name] = replace(
                default, title=title, symbol=symbol or default.symbol, help=description or default.help
            )
        return declarations


def _create_declaration(name: str, field: FieldInfo) -> Declaration:
    annotation: Any = field.annotation
    if get_origin(annotation) in (Union, types.UnionType):
        annotation = get_args(annotation)[0]
    if get_origin(annotation) is Annotated:
        annotation = get_args(annotation)[0]
    choices = get_args(annotation) if get_origin(annotation) is Literal else ()
    if annotation is Any:  # a name or a path, which a validator replaces by the loaded object
        annotation = str
    value_type = type(choices[0]) if choices else annotation
    metadata: Any = field.json_schema_extra or {}
    return Declaration(
        name=name,
        value_type=value_type,
        default=field.default,
        title=field.title or name.replace("_", " ").capitalize(),
        help=field.description or "",
        choices=choices,
        low=max(_find_bounds(field, "ge", "gt"), default=None),
        high=min(_find_bounds(field, "le", "lt"), default=None),
        **metadata,
    )


def _find_bounds(field: FieldInfo, *operators: str) -> list[float]:
    return [
        getattr(constraint, operator)
        for constraint in field.metadata
        for operator in operators
        if hasattr(constraint, operator)
    ]
