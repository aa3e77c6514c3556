"""Converts a model to a checkpoint. A value that cannot be stored raises, so that nothing is silently lost."""

from ...networks.options import LATTICE, WELL_MIXED
from ..mesa_adapter.array_model import ArrayModel
from .attributes import encode_agents, encode_model_attributes, list_agent_class_names
from .collected_data import encode_collector
from .events import encode_events
from .file_format import Checkpoint
from .init_arguments import encode_init_arguments
from .value_codec import CodeObjects, Encoder, translate_encoding_errors


def create_checkpoint(model: ArrayModel, code_objects: CodeObjects | None = None) -> Checkpoint:
    """Create a checkpoint of `model`.

    For an in-memory copy, append the referenced functions and classes to `code_objects`.
    """
    model._require_between_rounds()
    model._validate_edits()
    parameters, arrays = model.parameters, model._get_state_arrays()
    encoder = Encoder(model, arrays, code_objects)
    header = {
        "model": parameters.model_name,
        "seed": model.seed,
        "round": model.round,
        "parameters": parameters.to_dict(),
        "given": sorted(parameters.model_fields_set),
        "rules": parameters.get_code_identity(),
        "fingerprint": parameters.get_fingerprint(),
        "changes": [change.to_dict() for change in model.change_log],
        "class": type(model).__name__,
        "agents": list_agent_class_names(model),
        "clock": [model.time, model._step_count, model._user_step_count, model._is_stopped],
        "arguments": encode_init_arguments(model, Encoder(None, arrays, code_objects)),
    }
    with translate_encoding_errors("model.random and model.rng", "use a random.Random and a NumPy Generator"):
        generators = [encoder.encode(model.random), encoder.encode(model.rng)]
    header["state"] = {
        "generators": generators,
        "agents": encode_agents(model, encoder),
        "attributes": encode_model_attributes(model, encoder),
        "events": encode_events(model, encoder),
        "collected": encode_collector(model, arrays, encoder),
    }
    checkpoint = Checkpoint(header, arrays)
    if model.space.label not in (LATTICE, WELL_MIXED):
        checkpoint.add_network(model._initial_space)
    return checkpoint
