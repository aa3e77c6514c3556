"""Builds variable specifications from the annotations and decorators of a game's functions."""

import typing
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from ...errors import RuleError
from ...rules.markers import Move, Owner, Rewire, get_markers
from .rule import VALUE_TYPES, Rule

MAX_VARIABLES, MAX_ARRAY_LENGTH, MAX_ELEMENTS = 32, 64, 256


@dataclass(frozen=True)
class VariableSpec:
    name: str
    element_types: tuple[type, ...] = (float,)
    is_array: bool = False
    owner: Owner = Owner.PLAYER
    choices: tuple[str, ...] = ()
    """The names of the variable's values if it is an action or a choice; otherwise empty."""
    effect: type[Move | Rewire] | None = None
    decision: str = ""
    """For a state variable, the name of the decision whose table it indexes; otherwise empty."""

    @property
    def element_names(self) -> list[str]:
        """The names of the scalar elements, each of which later compiler passes treat as a separate variable."""
        return list_element_names(self.name, len(self.element_types)) if self.is_array else [self.name]


def list_element_names(name: str, length: int) -> list[str]:
    return [f"{name}[{index}]" for index in range(length)]


def build_variable_specs(
    definitions: Mapping[str, Sequence[Rule]],
    actions: tuple[str, ...],
    default_types: Mapping[str, type],
    source_name: str,
) -> dict[str, VariableSpec]:
    """Build a `VariableSpec` for each variable from its rule and/or start rule in `definitions`.

    `default_types` overrides their annotations.
    """
    variables = {name: _build_variable_spec(name, rules) for name, rules in definitions.items()}
    for name in variables.keys() & {*default_types, "action", "state"}:
        if replace(variables[name], element_types=(float,)) != VariableSpec(name):
            raise definitions[name][0].create_error("must return one number per player, and takes no decorator")
        choices, decision = actions if name == "action" else (), "action" if name == "state" else ""
        variables[name] = VariableSpec(name, (default_types.get(name, int),), choices=choices, decision=decision)
    element_count = sum(len(spec.element_types) for spec in variables.values())
    if len(variables) > MAX_VARIABLES or element_count > MAX_ELEMENTS:
        raise RuleError(
            f"{source_name} has {len(variables)} variables with {element_count} elements in total; "
            f"the limit is {MAX_VARIABLES} variables and {MAX_ELEMENTS} elements"
        )
    effects = [variable for variable in variables.values() if variable.effect]
    for variable in effects:
        rule = definitions[variable.name][0]
        if len(effects) > 1:
            raise rule.create_error(f"and {effects[1].name}() both change the space; a game may have one such function")
        if variable.owner is not Owner.PLAYER and (variable.effect, variable.owner) != (Rewire, Owner.MEMBER):
            raise rule.create_error("must belong to a player, or, to rewire, to an end of a link")
    return variables


def _build_variable_spec(name: str, rules: Sequence[Rule]) -> VariableSpec:
    """Build the spec of variable `name` from the decorators and annotations of `rules`; default to a player float."""
    markers: dict[str, Any] = {}
    for rule in rules:
        for field in "owner", "choices", "effect":
            value = getattr(get_markers(rule.function), field)
            if value and markers.setdefault(field, value) != value:
                raise rule.create_error(
                    f"has a decorator that conflicts with that of {rules[0].name}(): "
                    f"it sets {field} to {getattr(value, '__name__', value)}, "
                    f"not {getattr(markers[field], '__name__', markers[field])}"
                )
    variable = VariableSpec(name, **markers)
    for rule in rules:
        if element_types := _read_array_annotation(rule):
            if variable.choices:
                raise rule.create_error("cannot be both a choice and an array")
            return replace(variable, element_types=element_types, is_array=True)
        if rule.annotated_type and not variable.choices:
            return replace(variable, element_types=(rule.annotated_type,))
    return replace(variable, element_types=(int,)) if variable.choices else variable


def _read_array_annotation(rule: Rule) -> tuple[type, ...]:
    annotation = rule.signature.return_annotation
    if typing.get_origin(annotation) is not tuple:
        return ()
    element_types = typing.get_args(annotation)
    if not 0 < len(element_types) <= MAX_ARRAY_LENGTH or not set(element_types) <= set(VALUE_TYPES):
        raise rule.create_error(f"must return 1 to {MAX_ARRAY_LENGTH} floats, ints or bools, as in -> array(5)")
    return element_types
