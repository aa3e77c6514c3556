"""Arranges a sweep's figure at its printed size: a legend, a grid of panels, and a note on the method."""

from itertools import chain
from string import ascii_lowercase

import pandas as pd

from ...analysis.statistics import Estimate
from ...analysis.style import SCREEN_DPI, StyledFigure, apply_style, wrap_text
from ...analysis.summaries import is_numeric
from ...errors import CooplabError
from .options import MAX_PIXEL_COUNT
from .panels import PANEL_KINDS, Panel
from .plot_data import PlotData
from .snapshot_grid import draw_snapshot_grid

MAX_PANEL_COUNT = 24
MAX_NOTED_RESULTS = 6
SINGLE_PANEL_WIDTH, MULTI_PANEL_WIDTH, MIN_PANEL_WIDTH = 120 / 25.4, 178 / 25.4, 2.2  # inches
PANEL_ASPECT, MIN_PANEL_HEIGHT = 0.72, 2.0


class SweepFigure(StyledFigure):
    values: pd.DataFrame | None = None
    """The plotted values."""
    estimates: dict[str, Estimate]
    """The transitions, crossings or exponents."""
    note: str
    """The caption text on the replicates and the intervals, with TeX symbols. It is set even if the figure omits it."""


def create_sweep_figure(data: PlotData) -> SweepFigure:
    options = data.options
    with apply_style():
        figure = SweepFigure(
            figsize=(options.width or MULTI_PANEL_WIDTH, 1), dpi=SCREEN_DPI
        )  # measuring text allocates a canvas
        figure.estimates = {}
        notes = draw_snapshot_grid(figure, data) if data.kind == "snapshots" else _draw_panels(figure, data)
        if fixed_values := data.get_fixed_values():
            notes.insert(0, f"{data.format_settings(fixed_values)}.")
        sweeps = filter(None, (data.results, data.overlay))
        warnings = [f"{results.unfinished_notice}." for results in sweeps if results.unfinished_notice]
        figure.note = " ".join([*warnings, *notes])
        if options.note or warnings:
            figure.add_note(figure.note if options.note else " ".join(warnings))
        figure.set_figheight(options.height or figure.get_figheight())
    if (pixel_count := figure.get_figwidth() * figure.get_figheight() * options.dpi**2) > MAX_PIXEL_COUNT:
        raise CooplabError(f"dpi {options.dpi} produces {pixel_count:,.0f} pixels; the limit is {MAX_PIXEL_COUNT:,}")
    figure.set_dpi(options.dpi)
    return figure


def _draw_panels(figure: SweepFigure, data: PlotData) -> list[str]:
    """Draw the panels of `data` on `figure`, and return the sentences of the note."""
    kind = PANEL_KINDS[data.kind]
    _check_parameters(data)
    plotted_names, panel_names = (
        data.parameters[: kind.max_parameter_count],
        data.parameters[kind.max_parameter_count :],
    )
    tables = list(data.table.groupby(panel_names)) if panel_names else [((), data.table)]
    if len(tables) > MAX_PANEL_COUNT:
        raise CooplabError(
            f"{', '.join(panel_names)} would produce {len(tables)} panels, and the limit is {MAX_PANEL_COUNT}; "
            "select some values with where"
        )

    width = data.options.width or (MULTI_PANEL_WIDTH if len(tables) > 1 else SINGLE_PANEL_WIDTH)
    row_count = -(-len(tables) // max(1, int(width / MIN_PANEL_WIDTH)))
    column_count = -(-len(tables) // row_count)
    panel_width = width / column_count
    panel_height = max(MIN_PANEL_HEIGHT, PANEL_ASPECT * panel_width)
    figure.set_size_inches(width, panel_height * row_count)
    grid, panels = figure.add_gridspec(row_count, column_count), []
    for index, (values, table) in enumerate(tables):
        panel = Panel(data, figure.add_subplot(grid[index]), table, dict(zip(panel_names, values, strict=True)))
        kind.draw(panel, *plotted_names)
        if panel_names:
            title = f"({ascii_lowercase[index]}) {data.format_settings(panel.settings)}"
            panel.axes.set_title(wrap_text(title, panel_width - 0.6))
        panels.append(panel)
    for axes in figure.axes:
        axes.set_xlabel(wrap_text(axes.get_xlabel(), panel_width - 0.4))
        axes.set_ylabel(wrap_text(axes.get_ylabel(), panel_height - 0.6))

    handles = {handle.get_label(): handle for panel in panels for handle in panel.handles}
    if handles:
        figure.add_legend(list(handles.values()), panels[0].legend_title)
    if values_by_panel := [values for panel in panels for values in panel.values]:
        figure.values = pd.concat(values_by_panel, ignore_index=True)
    figure.estimates = {name: estimate for panel in panels for name, estimate in panel.estimates.items()}
    result_texts = [result_text for panel in panels for result_text in panel.result_texts]
    result_notes = [f"{'; '.join(result_texts)}."] if 0 < len(result_texts) <= MAX_NOTED_RESULTS else []
    method_notes = dict.fromkeys(chain.from_iterable(panel.methods for panel in panels))
    return [*result_notes, _describe_replicates(data), *method_notes]


def _check_parameters(data: PlotData) -> None:
    kind = PANEL_KINDS[data.kind]
    if len(data.parameters) < kind.min_parameter_count:
        raise CooplabError(
            f"kind {data.kind!r} requires {kind.min_parameter_count} varied parameter(s), "
            f"but the selected runs vary {', '.join(data.parameters) or 'no parameter'}"
        )
    for name in data.parameters[: kind.min_parameter_count] if kind.needs_numbers else ():
        if not is_numeric(data.table[name]):
            raise CooplabError(f"kind {data.kind!r} requires numeric parameters, and {name} is not numeric")


def _describe_replicates(data: PlotData) -> str:
    if data.results.search or not data.parameters:
        run_count = data.table["seed"].nunique()
        return f"The figure shows {run_count:,} run{'s' * (run_count > 1)}."
    run_counts = data.table.groupby(data.parameters)["seed"].nunique().tolist()
    if data.overlay:
        run_counts += data.overlay.table.groupby(data.overlay.varied_parameters)["seed"].nunique().tolist()
    count_range = (
        f"{min(run_counts):,} to {max(run_counts):,}" if min(run_counts) < max(run_counts) else f"{max(run_counts):,}"
    )
    return f"Each point has {count_range} run{'s' * (max(run_counts) > 1)}."
