"""The figure of one run, from its model's presenter, its series and its snapshots."""

import re
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import FigureBase

from ..networks.options import WELL_MIXED
from ..rules.labels import Label
from .hysteresis import find_hysteresis_loop
from .labels import Labels, to_noun
from .node_layout import compute_node_positions
from .palette import FOREGROUND, MUTED, get_colour, get_line_colours
from .presentation import ChartSpec, Layer, RunPresenter
from .snapshot_figures import Snapshot, SnapshotPainter
from .style import SCREEN_DPI, StyledFigure, apply_style, format_count, format_label, format_text, wrap_text

type Snapshots = Mapping[int, Snapshot]
"""A run's snapshots, keyed by round."""

MAX_DRAWN_NODES, MAX_DRAWN_EDGES = 2500, 20_000
MAX_MARKED_CHANGES = 200
MAX_LEGEND_ROW_LENGTH = 40
"""The maximum length of a legend row in characters. Each entry's handle counts as four."""
_PANEL_WIDTH, _PANEL_HEIGHT, _SNAPSHOT_ROW_HEIGHT = 2.9, 2.3, 2.0  # inches


def draw_time_series(axes: Axes, series: pd.DataFrame, column: str, **style: Any) -> None:
    rows = series[series["round"] > 0]  # a logarithmic axis has no round 0
    axes.plot(rows["round"], rows[column], marker="o" if len(rows) < 10 else None, **style)
    axes.set(xscale="log" if len(rows) else "linear", xlabel="Round")
    axes.tick_params(axis="x", which="minor", labelbottom=False)  # within one decade, those labels would overlap


def draw_baseline(axes: Axes, level: float, label: str | None = "no punishment") -> None:
    axes.axhline(level, color=MUTED, linestyle="--", linewidth=0.9, label=label)


def draw_columns(axes: Axes, series: pd.DataFrame, labels: Mapping[str, str], colours: Sequence[str] = ()) -> None:
    """Draw a time series for each column name in `labels`."""
    for colour, (column, label) in zip(colours or get_line_colours(len(labels)), labels.items(), strict=True):
        draw_time_series(axes, series, column, color=colour, label=format_text(label))


def draw_legend_above(axes: Axes) -> None:
    if labels := axes.get_legend_handles_labels()[1]:
        column_count = _count_legend_columns(labels)
        axes.legend(loc="lower left", bbox_to_anchor=(0, 1), ncols=column_count, borderaxespad=0, handlelength=0.9)


def _count_legend_columns(labels: Sequence[str]) -> int:
    return max(1, MAX_LEGEND_ROW_LENGTH // (4 + max(map(len, labels))))


def create_run_figure(presenter: RunPresenter, series: pd.DataFrame, snapshots: Snapshots) -> StyledFigure:
    """Create a figure with a row of `snapshots` above a grid of charts of `series`, which mark the run's changes."""
    snapshots = _select_snapshots(presenter, snapshots)
    panels = _list_chart_panels(presenter, series)
    if len(snapshots) == 1:
        panels.insert(0, lambda axes: _draw_snapshots([axes], presenter, snapshots))
    column_count = 2 if len(panels) == 4 else min(3 if len(panels) <= 9 else 4, max(len(panels), 1))
    row_count = max(1, -(-len(panels) // column_count))
    snapshot_height, grid_height = _SNAPSHOT_ROW_HEIGHT * (len(snapshots) > 1), _PANEL_HEIGHT * row_count
    width = max(_PANEL_WIDTH * max(column_count, 2), 1.6 * len(snapshots))

    with apply_style():
        figure = StyledFigure(figsize=(width, 0.4 + snapshot_height + grid_height), dpi=SCREEN_DPI)
        caption = _replace_identifiers(presenter.get_caption(), presenter.labels)
        figure.suptitle(wrap_text(caption, width), x=0.01, ha="left", fontsize=8)
        grid: FigureBase = figure
        if snapshot_height:
            heights = [snapshot_height, grid_height]
            snapshot_row, grid = figure.subfigures(2, 1, squeeze=False, height_ratios=heights).flat
            _draw_snapshots(list(snapshot_row.subplots(1, len(snapshots))), presenter, snapshots)
        for index, draw_panel in enumerate(panels):
            draw_panel(axes := grid.add_subplot(row_count, column_count, index + 1))
            axes.set_ylabel(wrap_text(axes.get_ylabel(), _PANEL_HEIGHT - 0.6))
    return figure


def _replace_identifiers(text: str, labels: Labels) -> str:
    """Return `text` escaped, with each parameter name that contains an underscore replaced by its title in `labels`."""
    titles = {name: to_noun(label.title) for name, label in labels.parameters.items() if "_" in name}
    return format_text(re.sub(r"\w+(?= )", lambda match: titles.get(match[0], match[0]), text))


def _list_chart_panels(presenter: RunPresenter, series: pd.DataFrame) -> list[Callable[[Axes], None]]:
    model = presenter.model
    charts = [chart for chart in presenter.get_charts().values() if {"round", *chart.columns} <= set(series)]
    panels: list[Callable[[Axes], None]] = [
        partial(_draw_chart, series=series, chart=chart, presenter=presenter, labels_changes=index == 0)
        for index, chart in enumerate(charts)
    ]
    if loop := find_hysteresis_loop(model.change_log, model.round, model.cooperation):
        panels.append(partial(_draw_hysteresis_loop, parameter=presenter.labels.get_parameter(loop[0]), points=loop[1]))
    if presenter.strategy_axes:
        x_layer, y_layer = (presenter.get_layers()[name] for name in presenter.strategy_axes)
        panels.append(partial(_draw_joint_histogram, x_layer=x_layer, y_layer=y_layer))
    if presenter.has_changing_links:
        panels.append(partial(_draw_degree_histogram, presenter=presenter))
    return panels


def _select_snapshots(presenter: RunPresenter, snapshots: Snapshots) -> Snapshots:
    """Return the first and the last four `snapshots`, or none if the space cannot be drawn or is too large."""
    space, labels, rounds = presenter.model.space, presenter.labels, sorted(snapshots)
    is_small = space.topology.player_count <= MAX_DRAWN_NODES and space.topology.edge_count <= MAX_DRAWN_EDGES
    is_drawable = space.lattice or (is_small and not space.has_groups and space.label != WELL_MIXED)
    if not (is_drawable and (labels.actions or labels.snapshot)):
        return {}
    if presenter.has_changing_links:  # a snapshot holds no links, so only the current round can be drawn
        rounds = [round for round in rounds if round == presenter.model.round]
    return {round: snapshots[round] for round in (*rounds[:1], *rounds[-4:])}


def _draw_snapshots(panels: Sequence[Axes], presenter: RunPresenter, snapshots: Snapshots) -> None:
    space, painter = presenter.model.space, SnapshotPainter(presenter.labels, snapshots.values())
    positions = None if space.lattice else compute_node_positions(space)
    for axes, (round, snapshot) in zip(panels, snapshots.items(), strict=True):
        if positions is None:
            painter.draw_lattice(axes, snapshot)
        else:
            painter.draw_network(axes, snapshot, positions, space.topology.graph.edges)
        axes.set_title(f"Round {format_count(round)}")
    if not painter.handles:
        painter.add_colour_bar(panels)
        return
    column_count = (
        8 if len(panels) > 1 else _count_legend_columns([str(patch.get_label()) for patch in painter.handles])
    )
    style: dict[str, Any] = {"title": painter.title, "alignment": "left", "ncols": column_count, "handlelength": 0.9}
    if len(panels) > 1:
        panels[0].figure.legend(handles=painter.handles, loc="outside lower left", borderaxespad=0.2, **style)
    else:
        panels[0].legend(handles=painter.handles, loc="upper left", bbox_to_anchor=(0, 0), borderaxespad=0, **style)


def _draw_chart(
    axes: Axes, series: pd.DataFrame, chart: ChartSpec, presenter: RunPresenter, labels_changes: bool
) -> None:
    draw_columns(axes, series, chart.columns, chart.get_colours())
    axes.set_ylabel(format_label(Label(chart.title, chart.symbol)))
    if chart.is_share:
        axes.set_ylim(-0.02, 1.02)
    if chart.baseline:
        level, label = chart.baseline
        draw_baseline(axes, level, label or None)
    draw_legend_above(axes)
    _mark_changes(axes, presenter, labels_changes)


def _mark_changes(axes: Axes, presenter: RunPresenter, is_labelled: bool) -> None:
    """Draw a vertical line at each change. Labelled rounds differ by a factor of 2, to avoid overlap on a log axis."""
    last_labelled_round = 0
    for change in presenter.model.change_log[-MAX_MARKED_CHANGES:]:
        round = max(change.round, 1)
        axes.axvline(round, color=MUTED, linestyle=":", linewidth=0.8)
        if is_labelled and round > 2 * last_labelled_round:
            last_labelled_round = round
            transform = axes.get_xaxis_transform()
            label = _replace_identifiers(str(change), presenter.labels)
            axes.text(round, 0.98, label, transform=transform, rotation=90, ha="right", va="top", fontsize=6)


def _draw_hysteresis_loop(axes: Axes, parameter: Label, points: list[tuple[float, float]]) -> None:
    axes.plot(*np.transpose(points), "o", color=FOREGROUND)
    for start, end in pairwise(points):
        is_decreasing = end[0] < start[0]
        axes.annotate("", end, start, arrowprops={"arrowstyle": "->", "color": get_colour(is_decreasing, 2)})
    axes.set(xlabel=format_label(parameter), ylabel="Cooperation on leaving each value", ylim=(-0.03, 1.03))


def _draw_joint_histogram(axes: Axes, x_layer: Layer, y_layer: Layer) -> None:
    x, y = x_layer.read_values().ravel(), y_layer.read_values().ravel()
    player_counts, _, _ = np.histogram2d(y, x, bins=10, range=[(0, 1), (0, 1)])
    image = axes.imshow(
        np.ma.masked_equal(player_counts, 0), origin="lower", extent=(0, 1, 0, 1), cmap="viridis_r", vmin=0
    )
    axes.set(xlabel=x_layer.title, ylabel=y_layer.title)
    axes.figure.colorbar(image, label="Players at the end")


def _draw_degree_histogram(axes: Axes, presenter: RunPresenter) -> None:
    """Draw a histogram of the players' degrees on `axes`, stacked by action if the game has actions."""
    degrees, layer = presenter.model.space.topology.degrees, presenter.get_layers().get("actions")
    bin_width = 1 + degrees.max() // 50
    bin_edges = [edge - 0.5 for edge in range(0, degrees.max() + 1 + bin_width, bin_width)]
    if layer is None:
        axes.hist(degrees, bin_edges, color=MUTED)
    else:
        actions = layer.read_values().ravel()
        samples = [degrees[actions == action] for action in range(len(layer.labels))]
        axes.hist(
            samples, bin_edges, stacked=True, color=layer.get_colours(), label=list(map(format_text, layer.labels))
        )
    axes.set(xlabel="Degree $k$", ylabel="Players at the end")
    draw_legend_above(axes)
