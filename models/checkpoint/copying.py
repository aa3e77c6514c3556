"""Copies a model in memory, through a checkpoint that may refer to functions and classes."""

from typing import NamedTuple

from ..mesa_adapter.array_model import ArrayModel
from ..parameters.common import Parameters
from .attributes import list_agent_classes
from .file_format import Checkpoint
from .init_arguments import ModelFactory
from .serialization import create_checkpoint
from .value_codec import CodeObjects


class CopyArguments(NamedTuple):
    """The arguments for which `restore_model` returns a copy."""

    model_class: type[ArrayModel]
    checkpoint: Checkpoint
    overrides: dict[str, object]
    code_objects: CodeObjects


def get_copy_arguments(model: ArrayModel) -> CopyArguments:
    code_objects: CodeObjects = []
    checkpoint = create_checkpoint(model, code_objects)
    overrides: dict[str, object] = {"agent_class": list_agent_classes(model)}
    if code_parameter := model.model_spec.code_parameter:
        overrides[code_parameter] = vars(model.parameters)[code_parameter]
    if model._device != "cpu":
        overrides["device"] = model._device
    return CopyArguments(type(model), checkpoint, overrides, code_objects)


def restart_model[M: ArrayModel](model: M, parameters: Parameters, seed: int) -> M:
    """Create a new run with `parameters` and `seed`, passing `__init__` the same arguments as for `model`."""
    code_objects: CodeObjects = []
    checkpoint = create_checkpoint(model, code_objects)
    checkpoint.header["seed"] = seed
    checkpoint.header["agents"] = [model.agent_class.__name__]
    checkpoint.header["state"]["agents"] = None
    return ModelFactory(type(model), checkpoint, parameters, [model.agent_class], code_objects).create_model({})
