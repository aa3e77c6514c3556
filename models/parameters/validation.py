"""Validates values that are passed outside a parameter schema: a seed, a round count, or read options."""

from collections.abc import Mapping
from typing import Any

from ...networks.options import ReadOptions
from .declaration import Count, Schema, declare_parameter

MAX_ROUNDS = 10**15
READ_OPTIONS = ("network_layout", "network_columns", "network_header", "network_delimiter")


class _StandaloneValues(Schema):
    rounds: Count = declare_parameter(0, "", "", ge=0, le=MAX_ROUNDS)
    seed: Count = declare_parameter(0, "", "", ge=0, lt=2**63)
    network_columns: str | None = None
    network_header: bool | None = None
    network_delimiter: str | None = None


def join_columns(columns: object) -> object:
    """Convert a list of `columns` to the comma-separated form of `network_columns`."""
    return ",".join(map(str, columns)) if isinstance(columns, list | tuple) else columns


def parse_read_options(values: Mapping[str, Any]) -> ReadOptions:
    layout, columns, header, delimiter = map(values.get, READ_OPTIONS)
    options = _StandaloneValues.from_mapping(
        {"network_columns": join_columns(columns), "network_header": header, "network_delimiter": delimiter}
    )
    return ReadOptions(layout, options.network_columns, options.network_header, options.network_delimiter)


def parse_round_count(value: object) -> int:
    if type(value) is int and 0 <= value <= MAX_ROUNDS:  # a fast path, because every step calls this
        return value
    return _StandaloneValues.from_mapping({"rounds": value}).rounds


def parse_seed(value: object) -> int:
    if type(value) is int and 0 <= value < 2**63:
        return value
    return _StandaloneValues.from_mapping({"seed": value}).seed
