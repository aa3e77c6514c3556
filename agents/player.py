"""The base class of all agents: an index into the population, neighbours, and guards against ineffective edits."""

import difflib
import dis
import inspect
from collections.abc import Callable, Mapping
from functools import cache, cached_property
from operator import attrgetter
from typing import Any, ClassVar, NoReturn, Protocol

import mesa
import numpy as np

from ..errors import CooplabError, format_unknown_name
from ..rules.actions import Action, C


class ParameterFlags(Protocol):
    @property
    def live(self) -> bool: ...
    @property
    def neutral(self) -> bool: ...


class ModelParameters(Protocol):
    """A model's parameters. `vars()` of an instance maps each parameter name to its value."""

    user_parameter_names: ClassVar[frozenset[str]]

    def get_declarations(self) -> Mapping[str, ParameterFlags]: ...


class PlayerModel(Protocol):
    """The model interface that a `Player` requires."""

    @property
    def parameters(self) -> ModelParameters: ...
    @property
    def seats(self) -> list[Any]: ...
    def neighbours_of(self, index: int) -> list[int]: ...
    def begin_registration(self, agent: Player, index: object) -> None: ...
    def finish_registration(self, agent: Player) -> None: ...
    def mark_instance_override(self) -> None: ...


def _reject_list_edit(*_: Any, **__: Any) -> NoReturn:
    raise CooplabError("this list is read-only, because an edit would not affect the run; copy it with list()")


class ReadOnlyList(list[Any]):
    __setitem__ = __delitem__ = __iadd__ = append = extend = insert = pop = remove = _reject_list_edit
    clear = sort = reverse = _reject_list_edit

    def __reduce__(self) -> tuple[type, tuple[list[Any]]]:
        return list, (list(self),)


class Player(mesa.Agent[Any]):
    """The player at `index` in the model's arrays. A new agent replaces the previous agent with that index."""

    _builtin_class: ClassVar[Any]
    """The closest base class that cooplab defines, whose behaviour the compiled engine implements."""
    _builtin_members: ClassVar[dict[str, object]]
    """The public members of `_builtin_class` at its definition, for detecting overrides and monkey patches."""
    _read_members: ClassVar[Callable[[type], tuple[object, ...]]]
    _builtin_member_values: ClassVar[tuple[object, ...]]
    _internal_names: ClassVar[tuple[str, ...]] = (
        *("model", "unique_id", "pos", "index"),
        *("neighbours", "neighbour_indices", "_is_registered"),
    )
    """The attribute names that cooplab and Mesa set. All others are user-defined, and stored in a checkpoint."""

    model: PlayerModel
    index: int
    _is_registered: bool

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()  # type: ignore[no-untyped-call]
        if cls.__module__.startswith(f"{__package__}."):
            cls._builtin_class = cls
            cls._builtin_members = {name: getattr(cls, name) for name in dir(cls) if name[0] != "_"}
            cls._read_members = attrgetter(*cls._builtin_members)  # fast, because every step calls `is_unmodified`
            cls._builtin_member_values = tuple(cls._builtin_members.values())

    def __init__(self, model: PlayerModel, index: int) -> None:
        for name in vars(self):  # a subclass may have set attributes before this call
            self._reject_unread_parameter(model, name)
        model.begin_registration(self, index)
        self.__dict__["index"] = int(index)
        super().__init__(model)
        model.finish_registration(self)

    @cached_property
    def neighbour_indices(self) -> list[int]:
        return ReadOnlyList(self.model.neighbours_of(self.index))

    @cached_property
    def neighbours(self) -> list[Any]:
        seats = self.model.seats
        return ReadOnlyList(seats[index] for index in self.neighbour_indices)

    def remove(self) -> None:
        raise CooplabError(f"an agent cannot be removed; to replace it, create an agent with the index {self.index}")

    def __setattr__(self, name: str, value: object) -> None:
        if name not in _find_settable_properties(self._builtin_class):
            self._check_assignment(name, value)
        object.__setattr__(self, name, value)

    def _check_assignment(self, name: str, value: object) -> None:
        attributes = vars(self)
        if "_is_registered" not in attributes or name[0] == "_":
            return
        if name in ("index", "pos", "neighbours", "neighbour_indices", "model"):
            if name in attributes and attributes[name] == value:
                return
            raise CooplabError(f"an agent's {name} is read-only; for another topology, pass network= to the model")
        if callable(self._builtin_members.get(name)) or name.startswith("find_"):
            self.model.mark_instance_override()
        elif name not in attributes and type(self) is self._builtin_class:
            self._reject_ineffective_attribute(name)
        elif name not in attributes:
            self._reject_unread_parameter(self.model, name)

    @classmethod
    def _reject_unread_parameter(cls, model: PlayerModel, name: str) -> None:
        """Raise if the attribute `name` shadows a model parameter and no method of this class reads it."""
        parameters = model.parameters
        if name not in vars(parameters) or name in cls._builtin_members:
            return
        if name in _find_read_attributes(cls):  # type: ignore[arg-type]
            return
        declaration = parameters.get_declarations()[name]
        affects_dynamics = declaration.live and not declaration.neutral and name != "rounds"
        if affects_dynamics or name in parameters.user_parameter_names:
            raise CooplabError(
                f"{cls.__name__}.{name} would be ignored, since {name} is the same for all players: "
                f"set model.{name}, read self.{name} in a method that you override, "
                f"or write a game with a function start_{name}()"
            )

    def _reject_ineffective_attribute(self, name: str) -> None:
        """Raise if the new attribute `name` resembles a parameter or state variable; a built-in class ignores it."""
        if name in vars(self.model.parameters):
            raise CooplabError(
                f"{name} is the same for all players: set model.{name}, or write a game with a function start_{name}()"
            )
        state_names = self._list_state_attributes()
        if name in ("action", "strategy") or difflib.get_close_matches(name, state_names, cutoff=0.8):
            raise CooplabError(format_unknown_name("attribute", name, state_names))

    def _list_state_attributes(self) -> list[str]:
        return sorted(_find_settable_properties(self._builtin_class))

    @classmethod
    def check_overrides(cls, model: PlayerModel) -> None:
        """Raise if this class defines a member that the engine would ignore."""
        for name in vars(model.parameters):
            if hasattr(cls, name) and not callable(getattr(cls, name)):
                cls._reject_unread_parameter(model, name)
        for name, member in cls._builtin_members.items():
            is_array_view = isinstance(member, property | cached_property) and not hasattr(mesa.Agent, name)
            if is_array_view and getattr(cls, name) is not member:
                raise CooplabError(
                    f"{cls.__name__} overrides {name}, which the engine reads from the model's arrays; "
                    "override a method such as choose() instead"
                )

    @classmethod
    def is_unmodified(cls) -> bool:
        """Return whether this is a built-in class in which no member has been replaced."""
        return cls is cls._builtin_class and cls._read_members(cls) == cls._builtin_member_values


@cache
def _find_read_attributes(agent_class: Any) -> frozenset[str]:
    """Return the attribute names that the user's methods in `agent_class` load, directly or with getattr()."""
    user_classes = [base for base in agent_class.__mro__ if base not in agent_class._builtin_class.__mro__]
    members = [member for base in user_classes for member in vars(base).values()]
    functions = [inspect.unwrap(getattr(member, "fget", None) or getattr(member, "func", member)) for member in members]
    pending_code = [function.__code__ for function in functions if inspect.isfunction(function)]
    attribute_names = set()
    while pending_code:
        code = pending_code.pop()
        pending_code += filter(inspect.iscode, code.co_consts)
        for instruction in dis.get_instructions(code):
            if instruction.opname in ("LOAD_ATTR", "LOAD_CONST") and isinstance(instruction.argval, str):
                attribute_names.add(instruction.argval)
    return frozenset(attribute_names)


@cache
def _find_settable_properties(builtin_class: Any) -> frozenset[str]:
    """Return the names of the properties of `builtin_class` that have a setter, which validates new values."""
    members = builtin_class._builtin_members.items()
    return frozenset(name for name, member in members if isinstance(member, property) and member.fset)


def is_cooperation(action: object, subject: str) -> bool:
    """Return True if `action` is True or C, and False if False or D. An int raises, since True is 1 but C is 0.

    `subject` names the value in the error message.
    """
    if action is True or action is False:
        return action
    if isinstance(action, Action):
        return action is C
    if isinstance(action, np.bool_):
        return bool(action)
    raise CooplabError(f"{subject} must be C, D, True or False, not {action!r:.40}; for a column index, use Action(n)")
