"""Exports a sweep's database as CSV, Parquet and NumPy files."""

import io
import zipfile
from collections import defaultdict
from itertools import batched

import pandas as pd
lazy import pyarrow as pa
lazy from pyarrow import parquet

from .column_types import convert_to_text, get_value_type, needs_text, select_arrow_type
from .output_directory import open_output, write_output
from .store import Store
from .stored_results import StoredResults
from .table_io import write_csv, write_table


def export_results(store: Store, failures: list[str]) -> pd.DataFrame:
    """Write every export file, and return the results table."""
    results = StoredResults(store)
    table, directory, record = results.table, store.directory, results.metadata["record"]
    write_table(table, directory, "results")
    if not table.empty:
        if record["series"]:
            _export_series(results, store)
        if results.search:
            write_csv(results.transitions, directory / "transitions.csv")
        if results.refine:
            write_csv(results.phases(), directory / "phases.csv")
    if record["snapshots"]:
        _export_snapshots(results, store)
    if failures:
        write_output(directory / "failures.txt", "".join(f"{failure}\n" for failure in failures).encode())
    else:
        (directory / "failures.txt").unlink(missing_ok=True)
    return table


def _export_series(results: StoredResults, store: Store) -> None:
    """Write series.parquet in batches, because the series of all runs may not fit in memory."""
    # Infer the schema first: networks and games differ in their measures, and a reporter may change its type.
    value_types: dict[str, set[type]] = defaultdict(set)
    for columns in results.iterate_series(store):
        for name, values in columns.items():
            value_types[name].update(map(get_value_type, values))
    schema = pa.schema({name: select_arrow_type(types) for name, types in value_types.items()})
    with open_output(store.directory / "series.parquet") as file, parquet.ParquetWriter(file, schema) as writer:
        for runs in batched(results.iterate_series(store), 200):
            batch_columns = {}
            for name, types in value_types.items():
                values = [value for columns in runs for value in columns.get(name, [None] * len(columns["round"]))]
                batch_columns[name] = list(map(convert_to_text, values)) if needs_text(types) else values
            writer.write_table(pa.table(batch_columns, schema))


def _export_snapshots(results: StoredResults, store: Store) -> None:
    with (
        open_output(store.directory / "snapshots.npz") as file,
        zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as sweep_archive,
    ):
        for run in results.iterate_runs(store, "snapshots"):
            with zipfile.ZipFile(io.BytesIO(run.value)) as run_archive:
                for name in run_archive.namelist():
                    entry = zipfile.ZipInfo(f"seed_{run.seed}_round_{name}")  # undated, so the archive is deterministic
                    sweep_archive.writestr(entry, run_archive.read(name), zipfile.ZIP_DEFLATED)
