"""Writes a sweep's figure, and its values, to files."""

import os
import re
from pathlib import Path

import pandas as pd

from ...analysis.style import render_figure
from ..storage.output_directory import check_replaceable, write_output
from ..storage.stored_results import StoredResults
from ..storage.table_io import write_csv
from .layout import SweepFigure, create_sweep_figure
from .options import KINDS_WITHOUT_MEASURE, PlotOptions
from .plot_data import PlotData

MAX_STEM_LENGTH = 160


def plot_sweep(
    directory: str | os.PathLike[str],
    measure: str | None = None,
    x: str | None = None,
    kind: str = "auto",
    against: str | os.PathLike[str] | None = None,
    **options: object,
) -> tuple[list[Path], SweepFigure]:
    """Write a figure into `directory`, with the options of `Results.plot`. Returns the files and the figure."""
    plot_options = PlotOptions.from_mapping({"measure": measure, "x": x, "kind": kind, **options})
    results = StoredResults.load(directory)
    data = PlotData(results, plot_options, None if against is None else StoredResults.load(against))
    figure, stem = create_sweep_figure(data), _create_stem(data)

    estimates = pd.DataFrame({"quantity": name, **vars(estimate)} for name, estimate in figure.estimates.items())
    contents = {
        f"{stem}-estimates.csv": None if estimates.empty else estimates,
        f"{stem}.png": render_figure(figure, "png"),
        f"{stem}.pdf": render_figure(figure, "pdf"),
        f"{stem}.csv": figure.values,
    }
    files = {results.directory / name: content for name, content in contents.items() if content is not None}
    check_replaceable(results.directory, [path.name for path in files], legacy_marker=f"{stem}.pdf")
    for path, content in files.items():
        if isinstance(content, bytes):
            write_output(path, content)
        else:
            write_csv(content, path)
    return list(files), figure


def _create_stem(data: PlotData) -> str:
    """Return a file name stem that identifies the plotted `data`. Figures that differ only in style share a stem."""
    options = data.options
    parts = [
        None if options.kind in KINDS_WITHOUT_MEASURE else data.measure,
        options.x,
        None if options.kind == "auto" else options.kind,
        f"against-{data.overlay.directory.resolve().name}" if data.overlay else None,
    ]
    for name in options.where:
        values = "_".join(map(str, data.table[name].drop_duplicates().sort_values()))
        parts.append(re.sub(r"[^\w.+-]", "_", f"{name}-{values}"))
    return "-".join(filter(None, parts))[:MAX_STEM_LENGTH]
