"""Draws curves from a table with one row for each run. The caller labels the axes and places the legend."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.patheffects import withStroke
from matplotlib.ticker import MaxNLocator
from numpy.typing import NDArray

from .palette import FOREGROUND, MUTED, get_colour, is_light
from .statistics import Estimate, estimate_survival
from .style import format_count, format_text
from .summaries import is_numeric, summarise_runs

MIN_FULL_SCALE_RANGE = 0.4
"""The minimum range of shares for which the vertical axis spans 0 to 1."""
_MARKERS = "os^vD<>p"
_DIRECTION_STYLES = {"up": (">", "-", get_colour(0, 2)), "down": ("<", "--", get_colour(1, 2))}
"""The marker, line style and colour of each direction of a walk."""


class Group(NamedTuple):
    """The runs of one curve."""

    rows: pd.DataFrame
    label: str | None = None
    colour: str = get_colour(0, 1)
    rank: int = 0
    value: object = None
    """The group's value in the column by which the runs were grouped."""

    def get_style(self, **options: object) -> dict[str, Any]:
        """Return the Matplotlib style, updated by `options`.

        Markers differ for greyscale; light colours are outlined.
        """
        style: dict[str, Any] = {"color": self.colour, "marker": _MARKERS[self.rank % len(_MARKERS)]}
        if is_light(self.colour):
            style["path_effects"] = [withStroke(linewidth=2.1, foreground=FOREGROUND)]
        return style | options


def split_groups(table: pd.DataFrame, by: str | None, all_runs: pd.DataFrame | None = None) -> list[Group]:
    """Split `table` by the column `by`, or return one group. A value's style depends on its rank in `all_runs`."""
    if not by:
        return [Group(table)]
    values = sorted((table if all_runs is None else all_runs)[by].dropna().unique())
    return [
        Group(rows, format_text(value), get_colour(values.index(value), len(values)), values.index(value), value)
        for value, rows in table.groupby(by)
    ]


def compute_error_bars(
    summary: pd.DataFrame, value: str = "mean", low: str = "low", high: str = "high"
) -> NDArray[np.float64]:
    """Return the distances from the column `value` to the columns `low` and `high`, as `errorbar` takes them."""
    return np.asarray(np.abs([summary[value] - summary[low], summary[high] - summary[value]]))


def draw_curves(
    axes: Axes,
    groups: Sequence[Group],
    x: str,
    measure: str,
    splits_phases: bool = False,
    share_axes: Axes | None = None,
) -> list[pd.DataFrame]:
    """Draw the means of `measure` against `x` with intervals.

    Two phases become two branches, with the upper one's share on `share_axes`.

    Return the summary of each group.
    """
    x_values = pd.concat([group.rows[x] for group in groups])
    summaries = [summarise_runs(group.rows, x, measure, splits_phases) for group in groups]
    has_numeric_x = is_numeric(x_values)
    for group, summary in zip(groups, summaries, strict=True):
        points = summary if has_numeric_x else summary.assign(x=summary["x"].map(format_text))
        upper_phase, style = points[points["phase"] == "high"], group.get_style(elinewidth=0.7)
        for index, branch in enumerate(_split_branches(points) if len(upper_phase) else [points]):
            label, linestyle = None if index else group.label, "-" if has_numeric_x else "none"
            errors = compute_error_bars(branch)
            axes.errorbar(branch["x"], branch["mean"], errors, label=label, linestyle=linestyle, **style)
        if share_axes is not None and len(upper_phase):
            errors = compute_error_bars(upper_phase, "share", "share_low", "share_high")
            share_axes.errorbar(upper_phase["x"], upper_phase["share"], errors, linestyle="none", **style)
    if has_numeric_x:
        _set_x_scale(axes, x_values)
    else:
        axes.set_xlim(-0.5, x_values.nunique() - 0.5)
    fit_y_limits(axes, pd.concat(summaries))
    if share_axes is not None:
        share_axes.set(ylabel="Upper\nphase", ylim=(-0.08, 1.08), yticks=[0, 1])
    return summaries


def _set_x_scale(axes: Axes, values: pd.Series) -> None:
    if 0 < 100 * values.min() <= values.max() and values.median() < values.max() / 5:
        axes.set_xscale("log")
    else:
        axes.xaxis.set_major_locator(MaxNLocator(6, steps=[1, 2, 5, 10], integer=values.dtype.kind == "i"))


def fit_y_limits(axes: Axes, summary: pd.DataFrame) -> None:
    """Fit the y limits to the means in `summary`, because the wide interval of a few runs would flatten all curves."""
    means = summary["mean"].dropna()
    mean_range = means.max() - means.min()
    if means.between(0, 1).all() and mean_range >= MIN_FULL_SCALE_RANGE:
        axes.set_ylim(-0.03, 1.03)
    elif mean_range > 0:
        margin = np.fmax(mean_range / 4, (summary["high"] - summary["low"]).median())
        low, high = axes.get_ylim()
        axes.set_ylim(max(low, means.min() - margin), min(high, means.max() + margin))


def _split_branches(summary: pd.DataFrame) -> list[pd.DataFrame]:
    """Split `summary` into a low and a high branch, each with the single-phase points on its side and NaN elsewhere."""
    is_two_phase = summary["phase"] != "all"
    midpoint = summary[is_two_phase].groupby("phase")["mean"].mean().mean()
    branch_names = summary["phase"].where(is_two_phase, np.where(summary["mean"] < midpoint, "low", "high"))
    x_values = summary[["x"]].drop_duplicates()
    return [x_values.merge(summary[branch_names == name], how="left") for name in ("low", "high")]


def draw_walk(axes: Axes, groups: Sequence[Group], x: str, measure: str) -> list[Artist]:
    """Draw the hysteresis loop of a `[walk]`, with markers that point along each leg. Return the legend handles."""
    is_grouped = groups[0].label is not None
    handles: list[Artist] = [Line2D([], [], color=group.colour, label=group.label) for group in groups if is_grouped]
    for direction, (marker, linestyle, direction_colour) in _DIRECTION_STYLES.items():
        style: dict[str, Any] = {"linestyle": linestyle, "color": FOREGROUND if is_grouped else direction_colour}
        handles.append(
            Line2D([], [], marker=marker, label="increasing" if direction == "up" else "decreasing", **style)
        )
        for rows, _, colour, *_ in groups:
            legs = rows.groupby("leg").agg(x=(x, "first"), direction=("direction", "first"), mean=(measure, "mean"))
            # The leg before the turning point belongs to both directions.
            branch = legs[(legs["direction"] == direction) | (legs["direction"].shift(-1) == direction)]
            style["color"] = colour if is_grouped else direction_colour
            axes.plot(branch["x"], branch["mean"], marker=marker, markersize=4.5, **style)
            if rows["replicate"].nunique() > 1:
                for _, run in rows[rows["leg"].isin(branch.index)].groupby("seed"):
                    axes.plot(run[x], run[measure], alpha=0.25, linewidth=0.6, **style)
    return handles


def draw_survival_curves(axes: Axes, groups: Sequence[Group]) -> None:
    """Draw each group's share of runs that have not nucleated, against the round. Censored runs are marked +."""
    earliest_round = min(group.rows["nucleation_round"].min() for group in groups)
    first_round = 10 ** np.floor(np.log10(max(1, earliest_round) / 4))
    for rows, label, colour, *_ in groups:
        curve = estimate_survival(rows["nucleation_round"], rows["nucleated"])
        median = curve.median.value
        median_text = f"median {format_count(float(f'{median:.2g}'))}" if np.isfinite(median) else "median not reached"
        curve_label = f"{label}: {median_text}" if label else median_text
        axes.step([first_round, *curve.times], [1, *curve.probabilities], where="post", color=colour, label=curve_label)
        axes.fill_between(curve.times, curve.low, curve.high, step="post", color=colour, alpha=0.12, linewidth=0)
        is_censored = np.isin(curve.times, rows.loc[~rows["nucleated"], "nucleation_round"])
        axes.plot(curve.times[is_censored], curve.probabilities[is_censored], "+", color=colour, markersize=7)
    axes.set(xscale="log", xlabel="Round", ylabel="Share of runs not yet nucleated", ylim=(-0.03, 1.03))
    axes.tick_params(axis="x", which="minor", labelbottom=False)


def draw_transition(axes: Axes, point: Estimate, colour: str, level: float = 0.5) -> None:
    """Draw `point` as a diamond at the height `level`, with a horizontal error bar."""
    if not np.isnan(point.value):
        errors = [[point.value - point.low], [point.high - point.value]]
        style: dict[str, Any] = {"marker": "D", "markersize": 5, "capsize": 2.5, "elinewidth": 0.8, "zorder": 3}
        axes.errorbar(point.value, level, xerr=errors, color=FOREGROUND, markerfacecolor=colour, **style)


def draw_estimate(axes: Axes, point: Estimate, colour: str = MUTED) -> None:
    """Draw `point` as a vertical line, with a band for its interval."""
    if not np.isnan(point.value):
        axes.axvline(point.value, color=colour, linestyle="--", linewidth=0.8)
        axes.axvspan(point.low, point.high, color=colour, alpha=0.15, linewidth=0)
