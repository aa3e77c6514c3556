"""The files that a tab can download. Each covers its runs up to the displayed round, and states their changes."""

import io
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple, cast

import pandas as pd
import tomli_w

from ...batch.storage.table_io import encode_csv
from ...errors import CooplabError, format_unknown_name
from ...models.mesa_adapter.collector import MeasureCollector
from ...models.parameters.changes import add_change_columns
from ..session.run_cursor import RunCursor
from ..session.session import Session
from .animation import create_animation
from .captions import find_differences, list_run_settings
from .figures import create_png
from .run_history import create_series_table


class Download(NamedTuple):
    file_name: str
    content: bytes


@dataclass(frozen=True)
class DownloadFormat:
    title: str
    suffix: str
    create_content: Callable[[Session, Sequence[RunCursor]], bytes]
    supports_both_runs: bool = False
    """Whether one file can hold runs A and B. If False, `create_content` receives exactly one cursor."""


def create_download(session: Session, format_name: str, run_index: int | None) -> Download:
    """Create the file of format `format_name` for run `run_index`, or for all runs if `run_index` is None."""
    if format_name not in DOWNLOAD_FORMATS:
        raise CooplabError(format_unknown_name("format", format_name[:40], DOWNLOAD_FORMATS))
    file_format, cursors = DOWNLOAD_FORMATS[format_name], session.cursors
    run_suffix = ""
    if len(cursors) > 1:
        if run_index is None and not file_format.supports_both_runs:
            raise CooplabError(f"{file_format.title} supports only one run; select run A or run B")
        run_suffix = "-AB" if run_index is None else f"-{'AB'[run_index]}"
        cursors = cursors if run_index is None else [cursors[run_index]]
    model_name = cursors[0].run_spec.entry.name.removesuffix(".py")
    round = max(cursor.round for cursor in cursors)
    file_name = f"{model_name}{run_suffix}-seed-{cursors[0].model.seed}-round-{round}.{file_format.suffix}"
    return Download(file_name, file_format.create_content(session, cursors))


def create_sweep_download(session: Session, sweep_index: int) -> Download:
    sweep = session.get_sweep(sweep_index)
    file_name = f"sweep-{sweep_index + 1}-{sweep.request.parameter}.toml"
    return Download(file_name, tomli_w.dumps(sweep.to_sweep_file()).encode())


def _create_csv(session: Session, cursors: Sequence[RunCursor]) -> bytes:
    """Return the series of `cursors` as CSV. A comparison adds columns for the run's name and the differing values."""
    differences, tables = find_differences(list_run_settings(session)), []
    for cursor in cursors:
        table = add_change_columns(create_series_table(cursor), cursor.model.change_log)
        if len(session.cursors) > 1:
            run_index = session.cursors.index(cursor)
            changed_names = {change.name for run_cursor in session.cursors for change in run_cursor.model.change_log}
            values = {name: value for name, value in cursor.model.parameters.to_dict().items() if name in changed_names}
            values |= differences[run_index] | {"run": "AB"[run_index]}
            table = table.assign(**{name: value for name, value in values.items() if name not in table})
        tables.append(table)
    return encode_csv(pd.concat(tables, ignore_index=True))


def _create_checkpoint(session: Session, cursors: Sequence[RunCursor]) -> bytes:
    (cursor,) = cursors
    model, series = cursor.model, create_series_table(cursor).to_dict("list")
    if "settled" in model.measures():
        series["settled"] = [False] * (len(series["round"]) - 1) + [model.settled]
    cast(MeasureCollector, model.datacollector).replace_rows(series, model)
    checkpoint, file = model.to_checkpoint(), io.BytesIO()
    is_script_disabled = not cursor.run_spec.scripted_changes
    checkpoint.header["dashboard"] = {"lesson": session.config.lesson_name, "by_hand": is_script_disabled}
    checkpoint.write(file)
    return file.getvalue()


DOWNLOAD_FORMATS = {
    "series": DownloadFormat("Series (CSV)", "csv", _create_csv, supports_both_runs=True),
    "figure": DownloadFormat("Figure (PNG)", "png", create_png, supports_both_runs=True),
    "animation": DownloadFormat("Animation (GIF)", "gif", create_animation, supports_both_runs=True),
    "checkpoint": DownloadFormat("Checkpoint", "npz", _create_checkpoint),
}
