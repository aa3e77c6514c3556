"""Writes tables as CSV and Parquet files."""

from pathlib import Path

import pandas as pd
lazy import pyarrow as pa
lazy from pyarrow import csv

from .output_directory import open_output, write_output

_UTF8_BOM = b"\xef\xbb\xbf"


def encode_csv(table: pd.DataFrame) -> bytes:
    """Encode `table` as CSV, prefixing an apostrophe to text that a spreadsheet would evaluate as a formula."""
    escaped_columns = {
        name: table[name].astype("string").str.replace(r"^([=+\-@\t\r])", r"'\1", regex=True)
        for name in table
        if pd.api.types.is_string_dtype(table[name].dtype)
    }
    buffer = pa.BufferOutputStream()
    csv.write_csv(pa.Table.from_pandas(table.assign(**escaped_columns), preserve_index=False), buffer)
    content: bytes = buffer.getvalue().to_pybytes()
    return content if content.isascii() else _UTF8_BOM + content  # Excel detects UTF-8 only by its byte order mark


def write_csv(table: pd.DataFrame, path: Path) -> None:
    write_output(path, encode_csv(table))


def write_table(table: pd.DataFrame, directory: Path, stem: str) -> None:
    """Write `stem`.parquet, which preserves every value exactly, and `stem`.csv."""
    with open_output(directory / f"{stem}.parquet") as file:
        table.to_parquet(file, index=False)
    write_csv(table, directory / f"{stem}.csv")
