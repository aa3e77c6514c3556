"""The definition of a run without its seed, in a form that can be pickled for a worker."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from ...models.parameters.changes import Change
from ...models.parameters.common import Parameters
from ...models.parameters.model_spec import ModelSpec
from ...models.registry import MODEL_SPECS, get_model_class
from .sweep_schema import AverageOptions, RecordOptions, StopOptions
from .user_classes import UserClass
lazy from ...models.base.model import Model
lazy from ...models.checkpoint.file_format import Checkpoint

_OVERRIDABLE_ON_RESUME = ("engine", "threads", "rounds_per_step", "rounds")
"""The parameters that may differ from a checkpoint's, because they do not affect the rounds already played."""


@dataclass(frozen=True)
class Job:
    model_name: str
    explicit_values: dict[str, Any]
    """The parameters that were set, without the defaults."""
    record: RecordOptions = field(default_factory=RecordOptions)
    walk_parameter: str | None = None
    walk_values: tuple[float, ...] = ()
    """The successive values of `walk_parameter`. The run executes `rounds` rounds at each value."""
    average: AverageOptions | None = None
    stop: StopOptions | None = None
    lengthen: int | None = None
    changes: tuple[Change, ...] = ()
    user_model: UserClass | None = None
    user_arguments: dict[str, Any] = field(default_factory=dict)
    """Keyword arguments of `user_model` that are not model parameters."""
    user_agent: UserClass | None = None

    @property
    def model_spec(self) -> ModelSpec:
        return MODEL_SPECS[self.model_name]

    @property
    def default_measure(self) -> str:
        return self.model_spec.get_default_measure(self.parameters)

    @cached_property
    def parameters(self) -> Parameters:
        schema: type[Parameters] = self.model_spec.parameter_schema
        return schema.from_mapping(self.explicit_values | ({"rounds": self.lengthen} if self.lengthen else {}))

    def __getstate__(self) -> dict[str, Any]:
        """Omit the cached `parameters`: a game's schema is a dynamically created class, which cannot be pickled."""
        return {name: value for name, value in vars(self).items() if name != "parameters"}

    def get_module_digests(self) -> dict[str, str]:
        """Return the digests of the modules that the user's classes import.

        A game's fingerprint covers its own imports.
        """
        user_classes = filter(None, (self.user_model, self.user_agent))
        return {path: digest for user_class in user_classes for path, digest in user_class.module_digests.items()}

    def create_model(self, seed: int | None) -> Model:
        if not (self.user_model or self.user_agent):
            return self._model_class.from_parameters(self.parameters, seed)
        arguments = self.parameters.get_explicit_values() | self.user_arguments
        if self.user_agent:
            arguments["agent_class"] = self.user_agent.load()
        return self._model_class(rng=seed, **arguments)

    def restore_model(self, checkpoint: Checkpoint) -> Model:
        requested_values, stored_values = self.parameters.get_explicit_values(), checkpoint.header["parameters"]
        overrides = {
            name: requested_values[name]
            for name in _OVERRIDABLE_ON_RESUME
            if name in requested_values.keys() - self.parameters.user_parameter_names
            and requested_values[name] != stored_values[name]
        }
        if code_parameter := self.model_spec.code_parameter:
            overrides[code_parameter] = requested_values.get(code_parameter)
        overrides["agent_class"] = [
            defined_class
            for user_class in filter(None, (self.user_model, self.user_agent))
            for defined_class in user_class.load_all_classes().values()
            if defined_class.__name__ in checkpoint.header["agents"]
        ]
        return self._model_class.from_checkpoint(checkpoint, **overrides)

    @property
    def _model_class(self) -> type[Model]:
        return self.user_model.load() if self.user_model else get_model_class(self.model_name)
