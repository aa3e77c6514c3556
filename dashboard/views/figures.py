"""A PNG figure of one run, or of runs A and B together."""

import textwrap
from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import Patch

from ...analysis.palette import FOREGROUND, MUTED
from ...analysis.presentation import ChartSpec
from ...analysis.run_figures import create_run_figure
from ...analysis.style import SCREEN_DPI, StyledFigure, apply_style, format_text, render_figure
from ..session.run_cursor import RunCursor
from ..session.session import Session
from .captions import format_run_name
from .charts import RUN_COLOURS
from .layers import GRADIENT_STEP_COUNT, colour_layer, get_layer
from .population_image import PopulationRenderer
from .run_history import create_series_table, open_history_cursor, select_past_rounds

PAST_SNAPSHOT_COUNT = 4
_CAPTION_LINE_LENGTH = 130
_IMAGE_SIDE = 500


def create_png(session: Session, cursors: Sequence[RunCursor]) -> bytes:
    return render_figure(create_figure(session, cursors))


def create_figure(session: Session, cursors: Sequence[RunCursor]) -> StyledFigure:
    if len(cursors) > 1:
        return _create_comparison_figure(session)
    (cursor,) = cursors
    figure = create_run_figure(cursor.presenter, create_series_table(cursor), _collect_snapshots(cursor))
    if len(session.cursors) > 1:
        run_index = session.cursors.index(cursor)
        note = (
            f"This is run {format_run_name(session, run_index)}. Compare run {format_run_name(session, 1 - run_index)}."
        )
        figure.add_note(format_text(note))
    return figure


def _collect_snapshots(cursor: RunCursor) -> dict[int, np.ndarray]:
    snapshots = {}
    with open_history_cursor(cursor) as history_cursor:
        for round in select_past_rounds([cursor], PAST_SNAPSHOT_COUNT):
            history_cursor.seek(round, max_seconds=0)
            snapshots[history_cursor.round] = history_cursor.presenter.get_snapshot()
    return snapshots | {cursor.round: cursor.presenter.get_snapshot()}


def _create_comparison_figure(session: Session) -> StyledFigure:
    """Create a figure with both populations above the main charts, in which run B is dashed."""
    cursors, presenter = session.cursors, session.cursors[0].presenter
    specs = [presenter.get_charts()[key] for key in presenter.get_main_charts()]
    captions = [f"{name}. {cursor.presenter.get_caption()}" for name, cursor in zip("AB", cursors, strict=True)]
    lines = [line for caption in captions for line in textwrap.wrap(caption, _CAPTION_LINE_LENGTH)]
    with apply_style():
        figure = StyledFigure(figsize=(10.5, 6.8 + 0.2 * len(lines)), dpi=SCREEN_DPI)
        figure.suptitle(format_text("\n".join(lines)), x=0.01, ha="left", fontsize=10)
        population_row, chart_row = figure.subfigures(2, 1, squeeze=False, height_ratios=[4, 3]).flat
        for run_index, axes in enumerate(population_row.subplots(1, 2, squeeze=False).flat):
            _draw_population(axes, session, run_index)
        for spec, axes in zip(specs, chart_row.subplots(1, max(len(specs), 1), squeeze=False).flat, strict=False):
            _draw_chart(axes, spec, cursors)
    return figure


def _draw_population(axes: Axes, session: Session, run_index: int) -> None:
    cursor = session.cursors[run_index]
    layer = get_layer(cursor.presenter, session.view.layer)
    coloured_layer = colour_layer(cursor.model, layer)
    axes.imshow(PopulationRenderer(cursor, _IMAGE_SIDE).render_layer(coloured_layer))
    title = f"{textwrap.fill(format_run_name(session, run_index), 45)}\nround {cursor.round:,}"
    axes.set(title=format_text(title), xticks=[], yticks=[])
    axes.spines[:].set_visible(True)
    tick_codes = np.linspace(0, GRADIENT_STEP_COUNT - 1, len(coloured_layer.ticks)).astype(int)
    entries = [
        (coloured_layer.palette[code], tick) for code, tick in zip(tick_codes, coloured_layer.ticks, strict=True)
    ]
    handles = [
        Patch(facecolor=colour, edgecolor=FOREGROUND, label=format_text(label))
        for colour, label in (*entries, *coloured_layer.entries)
    ]
    axes.legend(handles=handles, title=format_text(layer.title), loc="upper left", bbox_to_anchor=(1, 1))


def _draw_chart(axes: Axes, spec: ChartSpec, cursors: Sequence[RunCursor]) -> None:
    for run_index, cursor in enumerate(cursors):
        table, line_style = create_series_table(cursor).query("round > 0"), ("-", "--")[run_index]
        for colour, (column, label) in zip(spec.get_colours(), spec.columns.items(), strict=True):
            if column in table:
                legend_label = "AB"[run_index] if not label else "" if run_index else format_text(label)
                line_colour = colour if label else RUN_COLOURS[run_index]
                axes.plot(table["round"], table[column], line_style, color=line_colour, label=legend_label)
        for round in {change.round for change in cursor.model.change_log}:
            axes.axvline(max(round, 1), color=MUTED, linestyle=":", linewidth=0.8, zorder=0)
    axes.set(xlabel="Round (run B is dashed)", ylabel=format_text(spec.title))
    axes.set_xscale("log" if any(cursor.round for cursor in cursors) else "linear")
    if spec.is_share:
        axes.set_ylim(-0.02, 1.02)
    axes.legend(loc="lower left", bbox_to_anchor=(0, 1), ncols=3, columnspacing=0.7, handlelength=1.5)
