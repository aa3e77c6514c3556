"""Saves the arguments of a subclass's `__init__`, and repeats that call when a checkpoint is loaded."""

import inspect
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from ...agents.player import Player
from ...errors import CooplabError
from ..mesa_adapter.array_model import ArrayModel, Preset
from ..parameters.common import Parameters
from ..parameters.validation import parse_seed
from .file_format import Checkpoint
from .value_codec import CodeObjects, Decoder, Encoder, Json, UnencodableValue

_PLACEHOLDER = {"again": True}
"""The placeholder for an argument that cannot be encoded, such as a function. The caller must pass it again."""


def encode_init_arguments(model: ArrayModel, encoder: Encoder) -> list[Json]:
    """Encode the `__init__` arguments of `model` as two lists of [name, value]: positional and keyword arguments."""
    positional, keywords = vars(model).get("_init_arguments", ((), {}))
    if not positional and not keywords:
        return [[], []]

    def encode_argument(value: object) -> Json:
        try:
            return encoder.encode(value)
        except UnencodableValue:
            return _PLACEHOLDER

    argument_names = list(inspect.signature(type(model).__init__).parameters)[1:]
    last_index = len(argument_names) - 1  # the values of `*args` outnumber the names
    return [
        [[argument_names[min(index, last_index)], encode_argument(value)] for index, value in enumerate(positional)],
        [[name, encode_argument(value)] for name, value in keywords.items()],
    ]


@dataclass(frozen=True)
class ModelFactory[M: ArrayModel]:
    """A factory that creates models in round 0 by repeating the `__init__` call that a checkpoint records."""

    model_class: type[M]
    checkpoint: Checkpoint
    parameters: Parameters
    agent_classes: Sequence[type[Player]]
    code_objects: CodeObjects

    def create_model(self, new_arguments: Mapping[str, object], keep_stored_arguments: bool = False) -> M:
        """Create a model in which `new_arguments` replace the stored arguments.

        With `keep_stored_arguments`, they replace only placeholders.
        """
        header = self.checkpoint.header
        positional: list[Json]
        keywords: dict[str, Json]
        if header["arguments"] is None:  # format version 1 did not store them
            positional, keywords = [], self._get_version_1_keywords() | dict(new_arguments)
        else:
            positional, keywords = self._decode_arguments(new_arguments, keep_stored_arguments)

        model = self.model_class.__new__(self.model_class)
        agent_class = self._find_sole_agent_class() if header["state"]["agents"] is None else None
        model._preset = Preset(self.parameters, parse_seed(header["seed"]), agent_class)
        try:
            inspect.signature(self.model_class.__init__).bind(model, *positional, **keywords)
        except TypeError as error:
            raise CooplabError(
                f"{self.model_class.__name__}.__init__ does not accept the arguments in {self.checkpoint.name}: {error}"
            ) from None
        self.model_class.__init__(model, *positional, **keywords)
        return model

    def _find_sole_agent_class(self) -> type[Player] | None:
        """Return the class of all the stored agents, if they have only one and the caller has passed it."""
        class_names = self.checkpoint.header["agents"]
        return next((candidate for candidate in self.agent_classes if [candidate.__name__] == class_names), None)

    def _get_version_1_keywords(self) -> dict[str, Json]:
        formal_parameters = inspect.signature(self.model_class.__init__).parameters.values()
        if not any(parameter.kind is parameter.VAR_KEYWORD for parameter in formal_parameters):
            return {}
        stored_names = self.checkpoint.header["parameters"]
        return {name: value for name, value in vars(self.parameters).items() if name in stored_names}

    def _decode_arguments(
        self, new_arguments: Mapping[str, object], keep_stored_arguments: bool
    ) -> tuple[list[Json], dict[str, Json]]:
        header = self.checkpoint.header
        decoder = Decoder(None, self.checkpoint.arrays, self.code_objects, header["arguments"])
        substitutes = {
            **vars(self.parameters),
            "rng": parse_seed(header["seed"]),
            "agent_class": self._find_sole_agent_class(),
        }

        def decode_argument(name: str, encoded: Json) -> object:
            is_placeholder = encoded == _PLACEHOLDER
            if name in new_arguments and (is_placeholder or not keep_stored_arguments):
                return new_arguments[name]
            if not is_placeholder:
                return decoder.decode(encoded)
            if name not in substitutes:
                raise CooplabError(f"{self.checkpoint.name} could not store the argument {name!s:.40}; pass it again")
            return substitutes[name]

        encoded_positional, encoded_keywords = header["arguments"]
        positional = [decode_argument(name, encoded) for name, encoded in encoded_positional]
        keywords = {name: decode_argument(name, encoded) for name, encoded in encoded_keywords}
        if not keep_stored_arguments:
            positional_names = {name for name, _ in encoded_positional}
            keywords |= {name: value for name, value in new_arguments.items() if name not in positional_names}
        return positional, keywords
