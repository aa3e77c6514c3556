"""Panels that the figures of both papers use. Each drawing function returns the plotted values."""

from collections.abc import Mapping

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ..analysis import sweep_figures
from ..analysis.palette import FOREGROUND
from ..analysis.statistics import Estimate
from ..analysis.style import format_label
from ..analysis.summaries import name_summary_columns
from ..batch.results import Results

PAGE_WIDTH = 7.0  # inches
SINGLE_PANEL_SIZE, ROW_HEIGHT = (4.4, 3.1), 2.7


def format_parameter(results: Results, name: str) -> str:
    return format_label(results.labels.get_parameter(name))


def format_measure(results: Results, name: str) -> str:
    return format_label(results.labels.get_measure(name))


def create_single_axes(figure: Figure) -> Axes:
    figure.set_size_inches(SINGLE_PANEL_SIZE)
    return figure.add_subplot()


def create_axes_grid(
    figure: Figure, row_count: int, column_count: int, row_height: float = ROW_HEIGHT, shares_axes: bool = False
) -> list[Axes]:
    """Create a page-wide grid of `row_count` × `column_count` axes, and return them in row-major order."""
    figure.set_size_inches(PAGE_WIDTH, row_count * row_height)
    return list(figure.subplots(row_count, column_count, sharex=shares_axes, sharey=shares_axes, squeeze=False).flat)


def draw_curves(
    axes: Axes, results: Results, x: str, measure: str, by: str, table: pd.DataFrame | None = None
) -> pd.DataFrame:
    """Draw `measure` against `x` for each value of `by`, and return the values. `table` defaults to `results.table`."""
    groups = sweep_figures.split_groups(results.table if table is None else table, by)
    splits_phases = results.model_name == "punishment"  # the other paper reports means over all runs
    summaries = sweep_figures.draw_curves(axes, groups, x, measure, splits_phases)
    axes.set(xlabel=format_parameter(results, x), ylabel=format_measure(results, measure))
    return pd.concat(
        name_summary_columns(summary, x, {by: group.value, "measure": measure})
        for group, summary in zip(groups, summaries, strict=True)
    )


def draw_against_degree(
    axes: Axes, estimates: Mapping[int, Estimate], quantity: str, label: str | None = None, colour: str = FOREGROUND
) -> pd.DataFrame:
    points = pd.DataFrame(
        {"degree": degree, "mean": point.value, "low": point.low, "high": point.high}
        for degree, point in estimates.items()
    )
    errors = sweep_figures.compute_error_bars(points)
    axes.errorbar(points["degree"], points["mean"], errors, marker="o", elinewidth=0.7, color=colour, label=label)
    axes.set(xscale="log", xlabel="Degree $k$", ylabel=quantity)
    axes.set_xticks(points["degree"], map(str, points["degree"]))
    axes.minorticks_off()
    return points.assign(measure=quantity.replace("$", ""))
