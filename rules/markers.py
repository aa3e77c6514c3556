"""Decorators that declare the owner, choices and effect of the variable that a game function defines."""

from collections.abc import Callable
from enum import IntEnum, StrEnum
from typing import Any, NamedTuple

type RuleFunction = Callable[..., Any]
type Decorator = Callable[[RuleFunction], RuleFunction]


class Owner(StrEnum):
    """The entity type that stores one value of a variable. A link is a group of two members, which are its ends."""

    MODEL = "model"
    GROUP = "group"
    MEMBER = "member"
    PLAYER = "player"


class Move(IntEnum):
    """The return value of a `@moves` function: the target cell. A move to an occupied cell fails."""

    STAY = 0
    ADJACENT = 1
    """A random adjacent cell."""
    EMPTY_ADJACENT = 2
    """A random empty adjacent cell."""
    ANYWHERE = 3
    """A random cell of the lattice."""
    NORTH = 4
    WEST = 5
    EAST = 6
    SOUTH = 7


class Rewire(IntEnum):
    """The return value of a `@rewires` function: the replacement for the player at the link's opposite end."""

    KEEP = 0
    RANDOM = 1
    """A random player who is not yet a neighbour."""
    NEIGHBOUR_OF_NEIGHBOUR = 2
    """A random neighbour of the replaced player who is not yet a neighbour. If none exists, the link is unchanged."""


class Markers(NamedTuple):
    owner: Owner | None = None
    needs_links: bool = False
    """Whether every group must have two members."""
    choices: tuple[str, ...] = ()
    effect: type[Move | Rewire] | None = None


def get_markers(function: RuleFunction) -> Markers:
    return getattr(function, "cooplab_markers", Markers())


def _create_decorator(**markers: Any) -> Decorator:
    def mark_function(function: RuleFunction | None = None) -> RuleFunction:
        if function is None:
            raise TypeError(
                "this decorator was called without a function; remove the parentheses, which only @choice accepts"
            )
        existing_markers = get_markers(function)
        if any(getattr(existing_markers, name) for name in markers):
            hint = "; define the choice in one function, and convert it in a second function" * ("choices" in markers)
            raise TypeError(f"{function.__name__}() has two mutually exclusive decorators{hint}")
        function.cooplab_markers = existing_markers._replace(**markers)  # type: ignore[attr-defined]
        return function

    return mark_function


per_model = _create_decorator(owner=Owner.MODEL)
per_group = _create_decorator(owner=Owner.GROUP)
per_member = _create_decorator(owner=Owner.MEMBER)
per_link = _create_decorator(owner=Owner.GROUP, needs_links=True)
per_end = _create_decorator(owner=Owner.MEMBER, needs_links=True)
moves = _create_decorator(effect=Move, choices=tuple(move.name.lower() for move in Move))
rewires = _create_decorator(effect=Rewire, choices=tuple(rewiring.name.lower() for rewiring in Rewire))


def choice(*names: str) -> Decorator:
    """Return a decorator that declares a variable whose value is an index into `names`.

    If the variable has an update function, it is a decision with a separate table.
    """
    is_valid = all(isinstance(name, str) and name.isidentifier() for name in names)
    if not (is_valid and 2 <= len({name.lower() for name in names}) == len(names) <= 32):
        raise TypeError(f'choice() requires 2 to 32 distinct identifiers, as in choice("low", "high"), not {names}')
    return _create_decorator(choices=names)


def array(length: int, element_type: type = float) -> Any:
    """Return the annotation for a tuple of `length` values of `element_type`."""
    if type(length) is not int or length < 1:
        raise TypeError(f"the length of an array must be a positive int, not {length!r}")
    return tuple[(element_type,) * min(length, 10**4)]  # type: ignore[misc]
