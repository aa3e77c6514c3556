"""Converts a checkpoint to a model. Its content is untrusted, so every value is validated."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any

import numpy as np

from ...agents.player import Player
from ...errors import CooplabError
from ...networks.options import LATTICE, WELL_MIXED
from ...rules.games import CATALOGUE
from ..mesa_adapter.array_model import ArrayModel
from ..parameters.changes import Change
from ..parameters.common import Parameters
from ..parameters.validation import parse_round_count
from .attributes import list_agent_class_names, list_agent_classes, restore_agents, restore_attributes
from .collected_data import restore_collector
from .events import restore_events
from .file_format import Checkpoint
from .init_arguments import ModelFactory
from .value_codec import CodeObjects, Decoder


def restore_model[M: ArrayModel](
    model_class: type[M], checkpoint: Checkpoint, overrides: Mapping[str, Any], code_objects: CodeObjects | None = None
) -> M:
    """Create a `model_class` instance from `checkpoint`.

    `overrides` has the keywords of `Model.load`: code, agent classes, parameters, and arguments of `__init__`.
    """
    spec, overrides, code_objects = model_class.model_spec, dict(overrides), code_objects or []
    device = overrides.pop("device") if isinstance(overrides.get("device"), str) else None
    with checkpoint.translate_errors():
        _check_model_class(model_class, checkpoint)
        agent_classes = overrides.pop("agent_class", None) or []
        if not isinstance(agent_classes, list | tuple):
            agent_classes = [agent_classes]
        code = overrides.pop(spec.code_parameter, None) if spec.code_parameter else None
        parameters = _restore_parameters(spec.parameter_schema, checkpoint, code)
        parameter_names = {*vars(parameters), "rng", "seed"}
        new_arguments = {name: value for name, value in overrides.items() if name not in parameter_names}
        parameter_changes = {name: value for name, value in overrides.items() if name in parameter_names}

        factory = ModelFactory(model_class, checkpoint, parameters, agent_classes, code_objects)
        model = factory.create_model(new_arguments)
        changed_attributes: set[str] = set()
        if new_arguments and checkpoint.header["arguments"] is not None:
            # Comparing with a model from the stored arguments shows what the new arguments affect.
            original_model = factory.create_model(new_arguments, keep_stored_arguments=True)
            changed_attributes = _find_changed_values(vars(model), vars(original_model)).keys() - model._internal_names
            parameter_changes = (
                _find_changed_values(model._parameter_keywords, original_model._parameter_keywords)
                | _find_changed_values(vars(model.parameters), vars(original_model.parameters))
                | parameter_changes
            )
        model._store_parameters(parameters)  # a subclass's `__init__` may have changed some
        model._apply_parameters(list(vars(parameters)))
        _restore_state(model, checkpoint, agent_classes, changed_attributes, code_objects)
    model.update(**parameter_changes)
    if device:
        model._select_device(device)
    return model


def _check_model_class(model_class: type[ArrayModel], checkpoint: Checkpoint) -> None:
    header, model_name = checkpoint.header, model_class.model_spec.name
    if header["model"] != model_name:
        raise CooplabError(f"{checkpoint.name} holds a {header['model']!s:.20} model, not {model_name}")
    if model_class is model_class._builtin_class and header["class"] not in (None, model_class.__name__):
        raise CooplabError(f"{checkpoint.name} was saved by a {header['class']!s:.40}; load it with that class")


def _restore_parameters(schema: type[Parameters], checkpoint: Checkpoint, code: object) -> Parameters:
    """Return the parameters in `checkpoint`, with the caller's game or rules `code`. A stored path is only a label."""
    header, code_parameter = checkpoint.header, schema.code_parameter
    stored_values = dict(header["parameters"])
    code_label = stored_values.pop(code_parameter, None)
    if not code and code_parameter == "game" and code_label in CATALOGUE:
        code = code_label
    if header["rules"] and not code:
        raise CooplabError(
            f"{checkpoint.name} was saved with {code_parameter} {code_label!s:.80}; pass that file as {code_parameter}="
        )

    defaults = schema.from_mapping({code_parameter: code} if code_parameter and code else {})
    defaults = defaults.match_stored_code([header["rules"]])
    has_same_fingerprint = header["fingerprint"] in (None, defaults.get_fingerprint())
    if defaults.get_code_identity() != header["rules"] or not has_same_fingerprint:
        raise CooplabError(f"{checkpoint.name} was saved with other rules than {code}, or that file has been edited")

    # Only built-in space names are restored, because any other `network` label could be a file path.
    named_space = WELL_MIXED if stored_values.get("network") == WELL_MIXED else LATTICE
    stored_values["network"] = network = checkpoint.read_network() or named_space
    if isinstance(stored_values.get("groups"), str):
        stored_values["groups"] = network.label if not isinstance(network, str) and network.has_groups else None
    default_values = vars(defaults)
    explicit_values = {
        name: value
        for name, value in stored_values.items()
        if name in header["given"] or name not in default_values or value != default_values[name]
    }
    return defaults.with_values(**explicit_values)


def _find_changed_values(new_values: Mapping[str, object], old_values: Mapping[str, object]) -> dict[str, object]:
    return {name: value for name, value in new_values.items() if _is_different(value, old_values.get(name))}


def _is_different(left: object, right: object) -> bool:
    """Return whether `left` and `right` differ.

    Objects that compare only by identity count as equal, because two `__init__` calls never share them.
    """
    try:
        np.testing.assert_equal(left, right)
    except AssertionError:
        return type(left).__eq__ is not object.__eq__
    return False


def _restore_state(
    model: ArrayModel,
    checkpoint: Checkpoint,
    agent_classes: Sequence[type[Player]],
    skipped_attributes: Collection[str],
    code_objects: CodeObjects,
) -> None:
    state = checkpoint.header["state"]
    decoder = Decoder(model, checkpoint.arrays, code_objects, state)
    _restore_clock(model, checkpoint.header)
    _restore_agent_classes(model, checkpoint, agent_classes, decoder)
    _restore_arrays(model, checkpoint)
    if state["generators"]:
        python_generator, numpy_generator = map(decoder.decode, state["generators"])
        model.random.setstate(python_generator.getstate())  # in place, because the AgentSets share this object
        model.rng = numpy_generator
    restore_attributes(model, state["attributes"], decoder, skipped_attributes)
    if state["events"] is not None:
        restore_events(model, state["events"], decoder)
    restore_collector(model, state["collected"], checkpoint.arrays, decoder)


def _restore_clock(model: ArrayModel, header: Mapping[str, Any]) -> None:
    model._round = parse_round_count(header["round"])
    model.change_log[:] = map(Change.from_dict, header["changes"])
    time, model._step_count, model._user_step_count, model._is_stopped = header["clock"]
    if not model.round <= time < model.round + 1:
        raise ValueError(f"time {time} is not within round {model.round}")
    model._set_time(time)


def _restore_agent_classes(
    model: ArrayModel, checkpoint: Checkpoint, explicit_classes: Sequence[type[Player]], decoder: Decoder
) -> None:
    stored_names, encoded_agents = checkpoint.header["agents"], checkpoint.header["state"]["agents"]
    candidates = [model._builtin_class.agent_class, *list_agent_classes(model), *explicit_classes]
    classes_by_name = {agent_class.__name__: agent_class for agent_class in candidates}
    for name in stored_names:
        if name not in classes_by_name:
            raise CooplabError(f"{checkpoint.name} has agents of the class {name!s:.40}; pass it as agent_class=")
    for agent_class in explicit_classes:
        if agent_class.__name__ not in stored_names:
            raise CooplabError(
                f"{checkpoint.name} has no agents of the class {agent_class.__name__}; create them after loading"
            )
    if encoded_agents:
        restore_agents(model, encoded_agents, [classes_by_name[name] for name in stored_names], decoder)
    elif list_agent_class_names(model) != stored_names:
        raise CooplabError(
            f"{checkpoint.name} does not store the indices of its agents {stored_names}; create them in __init__"
        )


def _restore_arrays(model: ArrayModel, checkpoint: Checkpoint) -> None:
    targets = model._get_state_arrays()
    for name, target in targets.items():
        source = checkpoint.arrays.get(name)
        if source is None:
            continue
        # An unsigned target accepts any dtype whose values convert without loss.
        is_convertible = target.dtype.kind in ("u", source.dtype.kind)
        if source.size != target.size or not is_convertible:
            raise ValueError(f"{name} has {source.size} {source.dtype} values, not {target.size} {target.dtype}")
        target[...] = source.reshape(target.shape)
        if source.dtype != target.dtype and not np.array_equal(target.ravel(), source.ravel()):
            raise ValueError(f"{name} has values outside the range of {target.dtype}")
    if error_message := model._find_invalid_state():
        raise ValueError(error_message)
    model._finish_loading(targets.keys() - checkpoint.arrays.keys())
