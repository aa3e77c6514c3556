"""Saves and restores the user-defined attributes of a model, and its agents with their classes and attributes."""

import inspect
from collections.abc import Collection, Mapping, Sequence

import numpy as np

from ...agents.player import Player
from ...errors import CooplabError
from ..mesa_adapter.array_model import ArrayModel
from .value_codec import Decoder, Encoder, Json, translate_encoding_errors


def encode_model_attributes(model: ArrayModel, encoder: Encoder) -> list[Json]:
    # Loading calls `__init__` again, which recreates the functions that it has assigned.
    recreated_names = {
        name
        for name, value in model._initial_attributes.items()
        if inspect.isroutine(value) and vars(model).get(name) is value
    }
    return _encode_attributes(model, encoder, model._internal_names | recreated_names)


def _encode_attributes(owner: ArrayModel | Player, encoder: Encoder, excluded_names: Collection[str]) -> list[Json]:
    encoded_attributes = []
    hint = "use numbers, strings, lists, dictionaries or arrays"
    for name, value in vars(owner).items():
        if name not in excluded_names:
            with translate_encoding_errors(f"{type(owner).__name__}.{name}", hint):
                encoded_attributes.append([name, encoder.encode(value)])
    return encoded_attributes


def restore_attributes(
    owner: ArrayModel | Player, encoded_attributes: list[Json], decoder: Decoder, skipped_names: Collection[str] = ()
) -> None:
    for name, encoded in encoded_attributes:
        # Only an in-memory copy may replace a built-in member, and only by a function.
        if name in owner._internal_names or (hasattr(owner._builtin_class, name) and "code" not in encoded):
            raise ValueError(f"{name} is not a user-defined attribute")
        if name not in skipped_names:
            setattr(owner, name, decoder.decode(encoded))


def list_agent_classes(model: ArrayModel) -> list[type[Player]]:
    """Return the classes of the model's agents, sorted by name."""
    classes = [agent_class for agent_class, agents in model._agents_by_type.items() if len(agents)]
    return sorted(classes or [model.agent_class], key=lambda agent_class: agent_class.__name__)


def list_agent_class_names(model: ArrayModel) -> list[str]:
    return [agent_class.__name__ for agent_class in list_agent_classes(model)]


def encode_agents(model: ArrayModel, encoder: Encoder) -> dict[str, Json] | None:
    """Encode the agents of `model`. Return None if they equal those that a new model would create."""
    if model._seats is None:
        return None
    classes, class_names = list_agent_classes(model), list_agent_class_names(model)
    for name in class_names:
        if class_names.count(name) > 1:
            raise CooplabError(f"cannot save agents of two classes with the same name, {name}; rename one")
    rows = [(agent.index, agent.unique_id, classes.index(type(agent))) for agent in model.agents]
    attributes = [_encode_attributes(agent, encoder, agent._internal_names) for agent in model.seats]
    default_rows = [(index, index + 1, 0) for index in range(len(rows))]
    if classes == [model._builtin_class.agent_class] and not any(attributes) and rows == default_rows:
        return None
    return {"rows": encoder.encode(np.array(rows)), "attributes": attributes, "next_id": model.agent_id_counter}


def restore_agents(
    model: ArrayModel, encoded_agents: Mapping[str, Json], classes: Sequence[type[Player]], decoder: Decoder
) -> None:
    """Recreate `encoded_agents` in `model`. A subclass's `__init__` is skipped, since its attributes are restored."""
    rows = decoder.decode(encoded_agents["rows"]).tolist()
    if sorted(index for index, _, _ in rows) != list(range(model.players)):
        raise ValueError(f"the agents' indices must be 0 to {model.players - 1}")
    for index, unique_id, class_index in rows:
        agent_class = classes[class_index]
        agent = agent_class.__new__(agent_class)
        agent_class._builtin_class.__init__(agent, model, index)
        agent.unique_id = unique_id
    model.agent_id_counter = int(encoded_agents["next_id"])
    for agent, attributes in zip(model.seats, encoded_agents["attributes"], strict=True):
        restore_attributes(agent, attributes, decoder)
