"""Converts each column to a single scalar type, which Parquet, CSV and grouping require."""

import json
from collections.abc import Collection

import pandas as pd
lazy import pyarrow as pa

_INT64_RANGE = range(-(2**63), 2**63)


def get_value_type(value: object) -> type:
    """Return the type of `value`, or `object` for an integer that does not fit in 64 bits."""
    return object if type(value) is int and value not in _INT64_RANGE else type(value)


def needs_text(value_types: Collection[type]) -> bool:
    """Return whether a column with values of `value_types` can be stored only as text."""
    scalar_types = set(value_types) - {type(None)}
    return not (scalar_types <= {int, float} or scalar_types <= {bool} or scalar_types <= {str})


def select_arrow_type(value_types: Collection[type]) -> pa.DataType:
    if str in value_types or needs_text(value_types):
        return pa.large_string()
    if bool in value_types:
        return pa.bool_()
    return pa.int64() if int in value_types and float not in value_types else pa.float64()


def convert_to_text(value: object) -> str | None:
    """Return `value` unchanged if it is a string or None, and otherwise encoded as JSON."""
    return value if value is None or isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def convert_mixed_columns(table: pd.DataFrame) -> pd.DataFrame:
    """Convert each column that holds lists, dictionaries or values of several types to text."""
    for name in table.columns[table.dtypes == "object"]:
        values = table[name].dropna()
        if needs_text(set(map(get_value_type, values))):
            table[name] = values.map(convert_to_text).astype("str")
    return table
