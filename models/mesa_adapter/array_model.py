"""A Mesa model whose state is in arrays. Every assignment or override either takes effect or raises."""

import difflib
import functools
import os
import secrets
import warnings
from collections.abc import Callable, Collection, Mapping
from pathlib import Path
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from ...agents.player import Player
from ...engine.backends.opencl.devices import CPU, Device, select_devices
from ...errors import CooplabError, StaysOnCpu, UnusedParameter, format_unknown_name
from ..parameters.changes import Change
from ..parameters.common import Parameters, format_cpu_reason, format_ignored_parameters
from ..parameters.model_spec import ModelSpec
from ..parameters.validation import parse_seed
from .agent_registry import AgentRegistry
from .clock import Clock
from .collector import MeasureCollector

type SeedSource = int | np.integer | np.random.Generator | np.random.BitGenerator | np.random.SeedSequence | None

_READ_ONLY_ATTRIBUTES = {
    **dict.fromkeys(("time", "steps", "round"), "it advances when rounds are played"),
    **dict.fromkeys(("seed", "space", "edges", "agent_class"), "create a new model"),
    "parameters": "use update()",
    "change_log": "it records the calls of update() and paint()",
    "step": "override it in a subclass",
}
"""The error hint for an assignment to each read-only attribute."""
_FINAL_MEMBERS = ("neighbours_of", "names", "graph", "grid", "agents", "seats", "round", "running", "finished")
_IS_JIT_DISABLED = os.environ.get("NUMBA_DISABLE_JIT", "0") not in ("", "0")
"""Numba's switch for debugging in plain Python."""
_MODELS_DIRECTORY = f"{Path(__file__).parents[1]}{os.sep}"


class Preset(NamedTuple):
    """Validated values that take precedence over the arguments of `__init__`."""

    parameters: Parameters
    seed: int
    agent_class: type[Player] | None = None


class ArrayModel(Clock, AgentRegistry):
    model_spec: ClassVar[ModelSpec]
    _builtin_class: ClassVar[type[ArrayModel]]
    """The closest base class that cooplab defines, whose behaviour the compiled engine implements."""
    _builtin_members: ClassVar[dict[str, Any]]
    """The members of `_builtin_class` at its definition, for detecting overrides and monkey patches."""

    change_log: list[Change]
    _parameter_names: Collection[str] = ()
    _preset: Preset | None = None

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()  # type: ignore[no-untyped-call]
        if "model_spec" in vars(cls):
            cls._builtin_class = cls
            cls._builtin_members = {name: getattr(cls, name) for name in dir(cls)}
        elif "__init__" in vars(cls):
            cls.__init__ = _record_arguments(cls.__init__)  # type: ignore[method-assign]

    def __init__(self, *, rng: SeedSource = None, agent_class: type[Player] | None = None, **parameters: Any) -> None:
        """Create a run in round 0. A string `device` keyword selects the device; a numeric one is a game parameter."""
        device = parameters.pop("device") if isinstance(parameters.get("device"), str) else CPU
        if "seed" in parameters:
            raise CooplabError(f"seed is not a parameter; pass rng={parameters['seed']!r:.40}, as in Mesa")
        preset = self._preset or Preset(self._resolve_parameters(parameters), _resolve_seed(rng))
        parameter_names = vars(preset.parameters).keys()
        for name in parameters:
            if name not in parameter_names:
                raise CooplabError(format_unknown_name("name", name, parameter_names))
        self._check_overrides(parameter_names)
        user_attribute_names = set(vars(self)) - {*parameter_names, "_preset", "_init_arguments", "agent_class"}

        super().__init__(rng=preset.seed)
        self._initialise_clock()
        self._initialise_agent_registry()
        self.seed = preset.seed
        self.change_log = []
        self._parameter_keywords = parameters
        self._preset = None
        self._has_exposed_arrays = False
        self.agent_class = preset.agent_class or agent_class or self.agent_class
        self.space = self._initial_space = preset.parameters.create_space(preset.seed)
        self.players = self.space.topology.player_count
        self.edges = self.space.topology.edge_count
        self._store_parameters(preset.parameters)
        self._initialise_state()
        self._parameter_names = set(parameter_names)  # from here on, `__setattr__` validates assignments

        if self.agent_class is not self._builtin_class.agent_class:
            self._validate_agent_class(self.agent_class)
            self._ensure_agents()  # the `__init__` of an agent subclass may edit the arrays
        self.__dict__["datacollector"] = MeasureCollector(self)
        self._device = CPU
        if device != CPU:
            self._select_device(device)
        late_names = {"_internal_names", "_initial_attributes", "_init_arguments"}
        self._internal_names = {*vars(self), *late_names} - user_attribute_names
        """The attribute names that cooplab and Mesa set. All others are user-defined, and stored in a checkpoint."""
        self._initial_attributes = dict(vars(self))

    @classmethod
    def from_parameters(cls, parameters: Parameters, seed: int | None) -> Self:
        """Create a run from validated `parameters`. A built-in class skips their validation and warnings."""
        model = cls.__new__(cls)
        if cls is cls._builtin_class:
            model._preset = Preset(parameters, _resolve_seed(seed))
        cls.__init__(model, rng=seed, **parameters.get_explicit_values())
        return model

    # Hooks for the concrete models, in addition to those of `Clock`.

    def _initialise_state(self) -> None:
        """Allocate the arrays, and fill them for round 0."""
        raise NotImplementedError

    def _apply_parameters(self, changed_names: Collection[str]) -> None:
        """Pass the new values of the parameters in `changed_names` to the engine."""

    def play_round(self) -> None:
        """Play one round in the agents engine. Overriding this method selects that engine."""
        raise NotImplementedError

    def measures(self) -> dict[str, Any]:
        """Return the DataCollector's row for the current round."""
        raise NotImplementedError

    def _get_state_arrays(self) -> dict[str, NDArray[Any]]:
        """Return writable views of all arrays that a checkpoint must hold, by their key in it."""
        raise NotImplementedError

    def _finish_loading(self, missing_arrays: Collection[str]) -> None:
        """Recompute `missing_arrays`, which an older checkpoint lacks, or raise `KeyError`."""
        if missing_arrays:
            raise KeyError(*missing_arrays)

    def _find_invalid_state(self) -> str | None:
        """Return an error message if an edit or a corrupt file has left an invalid value in the arrays, or None."""
        raise NotImplementedError

    # Parameters.

    def update(self, **changes: object) -> None:
        """Change live parameters between steps, keeping the players' state. `model.cost = 0.6` is equivalent."""
        old_parameters = self.parameters
        old_values = vars(old_parameters)
        if "seed" in changes or "rng" in changes:
            raise CooplabError("the seed cannot change during a run; create a new model with rng=")
        for name, value in changes.items():
            if name in old_values and not old_parameters.is_live(name) and not _is_same_value(value, old_values[name]):
                raise CooplabError(f"{name} cannot change during a run; create a new model with {name}={value!r:.40}")
        new_parameters = old_parameters.with_values(**changes)
        new_values = vars(new_parameters)
        cooperation = self.cooperation if self.round and not self._is_in_user_code else None
        changed_names = [name for name in changes if new_values[name] != old_values[name]]
        _warn_about_ignored_parameters(
            [name for name in changed_names if name in new_parameters.get_ignored_parameters()]
        )

        self._store_parameters(new_parameters)
        try:
            self._apply_parameters(changed_names)
        except CooplabError:
            self._store_parameters(old_parameters)
            raise
        for name in filter(self._affects_dynamics, changed_names):
            self._log_change(Change(self.round, name, new_values[name], old_values[name], cooperation=cooperation))

    def apply(self, change: Change) -> None:
        """Apply `change`, an entry of a `change_log`. Applying each change at its round reproduces that run."""
        self.update(**{change.name: change.value})

    @property
    def cooperation(self) -> float:
        """The share of cooperation in the current round."""
        raise NotImplementedError

    @property
    def _is_in_user_code(self) -> bool:
        return self._is_in_user_step or self._is_in_round

    def _affects_dynamics(self, parameter_name: str) -> bool:
        return parameter_name != "rounds" and not self.parameters.get_declarations()[parameter_name].neutral

    def _log_change(self, change: Change) -> None:
        if not self._is_in_user_code:  # a replay repeats the changes that the model's own methods make
            self.change_log.append(change)

    def _resolve_parameters(self, keywords: Mapping[str, object]) -> Parameters:
        """Return the validated parameters.

        `keywords` take precedence over the values that a subclass defines, or assigns before `super().__init__`.
        """
        schema: type[Parameters] = self.model_spec.parameter_schema
        if type(self) is self._builtin_class and not vars(self):
            parameters = schema.from_mapping(keywords)
        else:
            parameters = schema.from_mapping({**self._get_subclass_values(schema.model_fields), **keywords})
            # The names of the user parameters are known only once the game or the rules have been loaded.
            if user_values := self._get_subclass_values(parameters.user_parameter_names - keywords.keys()):
                parameters = parameters.with_values(**user_values)
        _warn_about_ignored_parameters(parameters.get_ignored_parameters())
        return parameters

    def _get_subclass_values(self, parameter_names: Collection[str]) -> dict[str, object]:
        """Return the class and instance attributes that set one of the parameters in `parameter_names`."""
        class_attributes = {name: getattr(type(self), name) for name in parameter_names if hasattr(type(self), name)}
        class_values = {
            name: value
            for name, value in class_attributes.items()
            if value is not self._builtin_members.get(name) and not callable(value) and type(value) is not property
        }
        return class_values | {name: value for name, value in vars(self).items() if name in parameter_names}

    def _store_parameters(self, parameters: Parameters) -> None:
        """Store `parameters`, and expose each as an attribute unless the model has a member of that name."""
        member_names = {"players", "space", "change_log", *self._builtin_members}
        values = {name: value for name, value in vars(parameters).items() if name not in member_names}
        if type(self) is not self._builtin_class:
            values = {name: value for name, value in values.items() if not callable(getattr(type(self), name, None))}
        self.__dict__.update(values, parameters=parameters)

    # Guards against overrides and assignments that would have no effect.

    def _check_overrides(self, parameter_names: Collection[str]) -> None:
        model_class = type(self)
        for name in parameter_names:
            if isinstance(getattr(model_class, name, None), property) and name not in self._builtin_members:
                raise CooplabError(f"{name} cannot be a property; to change it during a run, set it in step()")
        for name in _FINAL_MEMBERS:
            if getattr(model_class, name) is not self._builtin_members[name]:
                raise CooplabError(
                    f"{model_class.__name__} overrides {name}, which the engine does not call; "
                    "pass network= for other neighbours, and set running = False to stop"
                )

    def __setattr__(self, name: str, value: object) -> None:
        if name[0] != "_" and self._parameter_names:
            if name in self._parameter_names:
                self.update(**{name: value})
                return
            self._check_assignment(name)
        object.__setattr__(self, name, value)

    def _check_assignment(self, name: str) -> None:
        member = self._builtin_members.get(name)
        is_read_only_property = isinstance(member, property) and (member.fset is None or name == "agents")
        if name in _READ_ONLY_ATTRIBUTES or is_read_only_property:
            hint = _READ_ONLY_ATTRIBUTES.get(name, "edit the agents, or create a new model")
            raise CooplabError(f"{name} cannot be set; {hint}")
        # A subclass may use any attribute name, so only a built-in class is checked for misspelt parameters.
        is_new_attribute = name not in self._builtin_members and name not in vars(self)
        is_checked = is_new_attribute and type(self) is self._builtin_class
        if is_checked and difflib.get_close_matches(name, self._parameter_names, cutoff=0.8):
            raise CooplabError(format_unknown_name("parameter", name, self._parameter_names))

    # The choice of engine.

    @property
    def uses_agents_engine(self) -> bool:
        """Whether rounds are played agent by agent: on request, or because user code has modified them."""
        overrides_round = getattr(self.play_round, "__func__", None) is not self._builtin_members["play_round"]
        return self._requests_python or overrides_round or not self._has_only_builtin_agents()

    @property
    def _requests_python(self) -> bool:
        return self.parameters.engine == "agents" or _IS_JIT_DISABLED

    @property
    def device(self) -> str:
        """The compute device: "cpu", "gpu", "opencl", or a name from `cooplab devices`. It does not affect results."""
        return self._device

    @device.setter
    def device(self, name: str) -> None:
        self._select_device(name)

    def _select_device(self, name: str) -> None:
        devices = select_devices(name)
        if devices and (reason := self.parameters.find_cpu_reason()):
            warnings.warn(format_cpu_reason(reason), StaysOnCpu, skip_file_prefixes=(_MODELS_DIRECTORY,))
        else:
            self.attach_device(next(iter(devices), None))
            self._rounds_per_second = 0.0  # discards the speed that was measured on the previous device
        self._device = name

    def attach_device(self, device: Device | None) -> None:
        """Play subsequent rounds on `device`, or on the CPU if None. `find_cpu_reason()` must have returned None."""

    @property
    def is_unmodified(self) -> bool:
        """Whether this is a built-in class that runs in the compiled engine, so that its arrays are its whole state."""
        return type(self) is self._builtin_class and not self.uses_agents_engine

    def mark_arrays_exposed(self) -> None:
        """Record that user code holds a writable view, so the arrays must be validated before each slice."""
        self._has_exposed_arrays = True

    def _validate_edits(self) -> None:
        if self._has_exposed_arrays and (error_message := self._find_invalid_state()):
            raise CooplabError(f"after an edit, {error_message}; correct that value to continue")


def _record_arguments(init: Callable[..., None]) -> Any:
    """Wrap a subclass's `init` to record its arguments and attributes, so that loading can repeat the call."""

    @functools.wraps(init)
    def init_and_record(self: ArrayModel, *positional: object, **keywords: object) -> None:
        self.__dict__.setdefault("_init_arguments", (positional, keywords))
        init(self, *positional, **keywords)
        self._initial_attributes = dict(vars(self))

    return init_and_record


def _is_same_value(new_value: object, old_value: object) -> bool:
    return new_value is old_value or (isinstance(new_value, int | float | str) and new_value == old_value)


def _warn_about_ignored_parameters(parameter_names: list[str]) -> None:
    if parameter_names:
        message = format_ignored_parameters(parameter_names)
        warnings.warn(message, UnusedParameter, skip_file_prefixes=(_MODELS_DIRECTORY,))


def _resolve_seed(rng: SeedSource) -> int:
    if rng is None:
        return secrets.randbits(48)  # a spreadsheet stores 48 bits without rounding
    if isinstance(rng, np.random.Generator | np.random.BitGenerator | np.random.SeedSequence):
        return int(np.random.default_rng(rng).integers(2**48))
    return parse_seed(rng)
