"""Saves and restores a model's `datacollector`."""

import inspect
from collections.abc import Mapping
from typing import Any

import mesa
import numpy as np
from numpy.typing import NDArray

from ...errors import CooplabError
from ..mesa_adapter.array_model import ArrayModel
from ..mesa_adapter.collector import MeasureCollector
from .value_codec import Arrays, Decoder, Encoder, Json, UnencodableValue, translate_encoding_errors


def encode_collector(model: ArrayModel, arrays: Arrays, encoder: Encoder) -> dict[str, Json]:
    """Encode the DataCollector of `model` as JSON, and add its numeric columns to `arrays`."""
    collector = model.datacollector
    object_columns = {}
    for name, values in collector.model_vars.items():
        column = _convert_to_numeric_column(values)
        if column is None:
            object_columns[name] = values
        else:
            arrays[f"series/{name}"] = column
    arrays["collected_at"] = np.array(collector._collection_steps, float)

    class_names = [agent_class.__name__ for agent_class in collector.agenttype_reporters]
    class_records = {time: list(records.values()) for time, records in collector._agenttype_records.items()}
    with translate_encoding_errors("the collected data", "report numbers, strings, lists or arrays"):
        data = encoder.encode((object_columns, collector._agent_records, class_records, collector.tables))
    encoded = {"columns": list(collector.model_vars), "classes": class_names, "data": data}
    if not _is_recreated_by_init(model):
        encoded["reporters"] = _encode_reporters(collector, encoder)
    return encoded


def _convert_to_numeric_column(values: list[Any]) -> NDArray[Any] | None:
    value_types = set(map(type, values))
    if not (value_types <= {bool} or value_types <= {int, float, np.float64}):
        return None
    column = np.array(values)
    return None if column.dtype.hasobject else column


def _is_recreated_by_init(model: ArrayModel) -> bool:
    """Return whether calling the `__init__` of `model` again creates a collector with the same reporters."""
    collector = model.datacollector
    if collector is not model._initial_attributes["datacollector"]:
        return False
    is_builtin_class = type(model) is model._builtin_class
    return not (is_builtin_class and isinstance(collector, MeasureCollector) and collector.has_user_reporters)


def _encode_reporters(collector: mesa.DataCollector, encoder: Encoder) -> Json:
    hint = "specify each reporter as an attribute name, or create the collector in a subclass's __init__"
    with translate_encoding_errors("the DataCollector", hint):
        if collector.agenttype_reporters:
            raise UnencodableValue("agenttype_reporters")
        builtin_reporters = collector.builtin_reporters if isinstance(collector, MeasureCollector) else {}
        model_reporters = {
            name: reporter
            for name, reporter in collector.model_reporters.items()
            if reporter is not builtin_reporters.get(name)
        }
        agent_reporters = {name: _unwrap_reporter(reporter) for name, reporter in collector.agent_reporters.items()}
        return encoder.encode((isinstance(collector, MeasureCollector), model_reporters, agent_reporters))


def _unwrap_reporter(reporter: Any) -> object:
    """Return the attribute name that Mesa wrapped in the closure `reporter`, or else `reporter` itself."""
    is_wrapped = getattr(reporter, "__name__", "") == "attr_reporter"
    return inspect.getclosurevars(reporter).nonlocals["attribute_name"] if is_wrapped else reporter


def restore_collector(model: ArrayModel, encoded: Mapping[str, Json], arrays: Arrays, decoder: Decoder) -> None:
    if "reporters" in encoded:
        _restore_reporters(model, encoded["reporters"], decoder)
    collector = model.datacollector
    times = arrays["collected_at"].tolist()
    data: Json = decoder.decode(encoded["data"]) if "data" in encoded else ({}, {}, {}, {})
    object_columns, agent_records, class_records, tables = data

    columns = {}
    for name in encoded["columns"]:
        columns[name] = object_columns[name] if name in object_columns else arrays[f"series/{name}"].tolist()
        if len(columns[name]) > len(times):
            raise ValueError(f"the series {name} has {len(columns[name])} values for {len(times)} rows")
        if name not in collector.model_reporters:
            raise CooplabError(
                f"the checkpoint has the series {name!s:.40}, which is not among the model's reporters "
                f"({', '.join(map(str, collector.model_reporters))}); load it with the model class that saved it"
            )

    # A reporter that was added after the checkpoint was saved has no values for the stored rows.
    collector.model_vars = {name: columns.get(name, [None] * len(times)) for name in collector.model_reporters}
    collector._collection_steps = times
    collector._agent_records = agent_records
    collector.tables.update(tables)
    agent_classes = list(collector.agenttype_reporters)
    collector._agenttype_records = {
        time: dict(zip(agent_classes, records, strict=True)) for time, records in class_records.items()
    }


def _restore_reporters(model: ArrayModel, encoded_reporters: Json, decoder: Decoder) -> None:
    is_measure_collector, model_reporters, agent_reporters = decoder.decode(encoded_reporters)
    model.datacollector = MeasureCollector(model) if is_measure_collector else mesa.DataCollector()
    for name, reporter in model_reporters.items():
        model.datacollector._new_model_reporter(name, reporter)
    for name, reporter in agent_reporters.items():
        model.datacollector._new_agent_reporter(name, reporter)
