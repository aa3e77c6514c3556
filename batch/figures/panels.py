"""One drawing function for each kind of figure. Each draws a panel, and records its values, estimates and notes."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes

from ...analysis import interval_methods as methods
from ...analysis import phase_figures, sweep_figures
from ...analysis.finite_size import estimate_size_crossing, is_binder_cumulant, pool_binder_cumulants
from ...analysis.labels import to_noun
from ...analysis.palette import get_colour
from ...analysis.scaling import fit_scaling
from ...analysis.statistics import Estimate, estimate_transition
from ...analysis.style import format_label, format_symbol, format_text
from ...analysis.summaries import (
    compute_punishment_baseline,
    find_survivors,
    find_two_phase_points,
    name_summary_columns,
    summarise_runs,
)
from ...analysis.sweep_figures import Group
from ...errors import CooplabError
from ..definition.sweep_schema import RefineOptions
from .plot_data import PlotData, select_rows

MAX_GOOD_CHI_SQUARE = 3


@dataclass
class Panel:
    data: PlotData
    axes: Axes
    table: pd.DataFrame
    settings: dict[str, object]
    """The values of the parameters that distinguish this panel from the others."""
    values: list[pd.DataFrame] = field(default_factory=list)
    """The plotted values."""
    estimates: dict[str, Estimate] = field(default_factory=dict)
    result_texts: list[str] = field(default_factory=list)
    """The estimates as mathtext, for the note."""
    methods: list[str] = field(default_factory=list)
    handles: list[Artist] = field(default_factory=list)
    legend_title: str | None = None

    def split_groups(self, by: str | None) -> list[Group]:
        self.legend_title = by and self.data.format_parameter(by)
        return sweep_figures.split_groups(self.table, by, self.data.table)

    def add_summary(self, summary: pd.DataFrame, x: str, constants: dict[str, object]) -> None:
        self.values.append(name_summary_columns(summary, x, constants | self.settings))

    def add_estimate(self, name: str, mathtext: str, estimate: Estimate, settings: dict[str, object]) -> None:
        settings = settings | self.settings
        location = ", ".join(f"{parameter} = {value}" for parameter, value in settings.items())
        self.estimates[f"{name} at {location}" if location else name] = estimate
        suffix = f" at {self.data.format_settings(settings)}" if settings else ""
        self.result_texts.append(f"{mathtext} = {estimate.to_text()}{suffix}")

    def get_symbol(self, parameter: str) -> str:
        label = self.data.labels.get_parameter(parameter)
        return format_symbol(label.symbol) or format_text(to_noun(label.title))


def _to_settings(by: str | None, group: Group) -> dict[str, object]:
    return {by: group.value} if by else {}


def _add_interval_method_note(panel: Panel, measure: str) -> None:
    if panel.table[measure].dtype == bool:
        panel.methods.append(methods.SHARE_INTERVAL)
    elif any(summary.filter(regex="^low").notna().any(axis=None) for summary in panel.values):
        is_binder = is_binder_cumulant(panel.table, measure)
        panel.methods.append(methods.BINDER_INTERVAL if is_binder else methods.MEAN_INTERVAL)


def _draw_means(panel: Panel, groups: Sequence[Group], x: str, by: str | None, measure: str, may_split: bool) -> None:
    axes, share_axes = panel.axes, None
    has_two_phases = any(find_two_phase_points(group.rows, [x], measure).any() for group in groups)
    if splits_phases := has_two_phases and may_split and panel.data.options.split_phases:
        subplot_spec = axes.get_subplotspec()
        assert subplot_spec is not None, "a panel is a subplot"
        grid = subplot_spec.subgridspec(2, 1, height_ratios=[4, 1], hspace=0)
        axes.set_subplotspec(grid[0])
        share_axes = axes.figure.add_subplot(grid[1], sharex=axes)
        axes.tick_params(labelbottom=False)
    summaries = sweep_figures.draw_curves(axes, groups, x, measure, splits_phases, share_axes)
    for group, summary in zip(groups, summaries, strict=True):
        panel.add_summary(summary, x, _to_settings(by, group))
    panel.handles += axes.get_legend_handles_labels()[0]
    axes.set_ylabel(panel.data.format_measure())
    (share_axes or axes).set_xlabel(panel.data.format_parameter(x))
    panel.table = pd.concat([group.rows for group in groups])
    _add_interval_method_note(panel, measure)
    if has_two_phases:
        panel.methods.append(methods.PHASE_SPLIT if splits_phases else methods.TWO_PHASE_INTERVAL)


def draw_curves(panel: Panel, x: str | None = None, by: str | None = None) -> None:
    data, axes = panel.data, panel.axes
    if x is None:
        axes.hist(panel.table[data.measure].astype(float).dropna(), bins=20)
        axes.set(xlabel=data.format_measure(), ylabel="Runs")
    elif data.results.walk_parameter:
        _draw_walk(panel, x, by)
    elif data.results.search and x == data.results.search.parameter:
        _draw_search(panel, x, by)
    else:
        _draw_means(panel, panel.split_groups(by), x, by, data.measure, may_split=True)


def _draw_walk(panel: Panel, x: str, by: str | None) -> None:
    data, groups = panel.data, panel.split_groups(by)
    panel.handles += sweep_figures.draw_walk(panel.axes, groups, x, data.measure)
    panel.axes.set(xlabel=data.format_parameter(x), ylabel=data.format_measure())
    if panel.table["replicate"].nunique() > 1:
        panel.methods.append("Markers are means over runs, and faint lines are single runs.")
    for group in groups:
        for direction, rows in group.rows.groupby("direction"):
            summary = summarise_runs(rows, x, data.measure, data.options.split_phases)
            panel.add_summary(summary, x, _to_settings(by, group) | {"direction": direction})


def _draw_search(panel: Panel, x: str, by: str | None) -> None:
    data, results = panel.data, panel.data.results
    for group in panel.split_groups(by):
        style = group.get_style(linestyle="none", alpha=0.5, label=group.label)
        panel.axes.plot(group.rows[x], group.rows[data.measure], **style)
        panel.add_summary(summarise_runs(group.rows, x, data.measure, False), x, _to_settings(by, group))
        grid_values = {
            name: group.rows[name].iloc[0] for name in results.axes[:-1] if name in results.varied_parameters
        }
        point = Estimate(*select_rows(results.transitions, grid_values)[[x, "interval_low", "interval_high"]].iloc[0])
        sweep_figures.draw_estimate(panel.axes, point, group.colour)
        panel.add_estimate(f"transition in {x}", f"Transition {panel.get_symbol(x)}", point, _to_settings(by, group))
    panel.handles += panel.axes.get_legend_handles_labels()[0]
    panel.axes.set(xlabel=data.format_parameter(x), ylabel=data.format_measure())
    panel.methods += ["Each marker is one run.", methods.SEARCH_INTERVAL]


def draw_transition(panel: Panel, x: str, by: str | None = None) -> None:
    data, level = panel.data, panel.data.options.get_level()
    if data.results.search and x == data.results.search.parameter:
        reason = "a [search], whose transition uses its own values"
        if data.options.level is not None:
            raise CooplabError(f"level = {data.options.level} cannot be set for {reason}")
        if data.measure != data.results.default_measure:
            raise CooplabError(f"measure = {data.measure!r} cannot be set for {reason}")
        _draw_search(panel, x, by)
        return
    draw_curves(panel, x, by)
    for group in panel.split_groups(by):
        point = estimate_transition(group.rows[x], _get_run_values(group.rows, [x], data.measure), level)
        sweep_figures.draw_transition(panel.axes, point, group.colour, level)
        mathtext = f"Crossing of {level:g}: {panel.get_symbol(x)}"
        panel.add_estimate(f"transition in {x}", mathtext, point, _to_settings(by, group))
    panel.methods.append(methods.TRANSITION_INTERVAL)


def _get_run_values(table: pd.DataFrame, keys: list[str], measure: str) -> pd.Series:
    """Return one value of `measure` per run, such that their mean is the plotted value."""
    return pool_binder_cumulants(table, keys, measure) if is_binder_cumulant(table, measure) else table[measure]


def draw_sizes(panel: Panel, x: str, size: str) -> None:
    measure = panel.data.measure
    _draw_means(panel, panel.split_groups(size), x, size, measure, may_split=False)
    runs = panel.table.assign(**{measure: _get_run_values(panel.table, [x, size], measure)})
    point = estimate_size_crossing(runs, x, measure, size)
    sweep_figures.draw_estimate(panel.axes, point)
    mathtext = f"The two largest sizes cross at {panel.get_symbol(x)}"
    panel.add_estimate(f"crossing of the two largest sizes in {x}", mathtext, point, {})
    if np.isnan(point.value):
        location = f" at {panel.data.format_settings(panel.settings)}" if panel.settings else ""
        panel.result_texts[-1] = f"The curves of the two largest sizes do not cross significantly{location}"
    else:
        panel.methods.append(methods.TRANSITION_INTERVAL)


def draw_scaling(panel: Panel, x: str, scale: str) -> None:
    """Fit the scaling exponents in `x` and `scale`, and draw the data collapse."""
    data, measure, axes = panel.data, panel.data.measure, panel.axes
    is_binder = is_binder_cumulant(panel.table, measure)
    runs = panel.table.assign(**{measure: _get_run_values(panel.table, [x, scale], measure)})
    fit = fit_scaling(runs, x, measure, scale, is_dimensionless=is_binder)
    for group in panel.split_groups(scale):
        summary, scale_value = summarise_runs(group.rows, x, measure, False), float(group.rows[scale].iloc[0])
        factor = scale_value**fit.amplitude_exponent.value
        summary["scaled_x"] = (summary["x"] - fit.critical_point.value) * scale_value ** (1 / fit.nu.value)
        summary["scaled_mean"] = summary["mean"] * factor
        style = group.get_style(linestyle="none", elinewidth=0.7, label=group.label)
        errors = sweep_figures.compute_error_bars(summary) * factor
        axes.errorbar(summary["scaled_x"], summary["scaled_mean"], errors, **style)
        panel.add_summary(summary, x, {scale: group.value})
    panel.handles += axes.get_legend_handles_labels()[0]

    x_symbol = format_symbol(data.labels.get_parameter(x).symbol).strip("$") or "x"
    scale_symbol = format_symbol(data.labels.get_parameter(scale).symbol).strip("$") or "t"
    panel.legend_title = f"{format_text(data.labels.get_parameter(scale).title)} ${scale_symbol}$"
    critical_symbol = rf"{{{x_symbol}}}_\mathrm{{c}}"
    nu_name, nu = ("nu_parallel", r"\nu_\parallel") if scale == "rounds" else ("nu", r"\nu")
    panel.add_estimate(f"critical {x}", f"${critical_symbol}$", fit.critical_point, {})
    panel.add_estimate(nu_name, f"${nu}$", fit.nu, {})
    y_label = data.format_measure()
    if not is_binder:
        name, sign = ("gamma", -1) if measure.endswith("_susceptibility") else ("beta", 1)
        for suffix, estimate in ("", fit.beta), (f"/{nu_name}", fit.amplitude_exponent):
            signed_estimate = estimate if sign > 0 else Estimate(-estimate.value, -estimate.high, -estimate.low)
            panel.add_estimate(name + suffix, rf"$\{name}{suffix and '/' + nu}$", signed_estimate, {})
        y_label += rf" × ${{{scale_symbol}}}^{{{'-' * (sign < 0)}\{name}/{nu}}}$"
    x_title = format_text(to_noun(data.labels.get_parameter(x).title))
    scaled_x = rf"$({x_symbol}-{critical_symbol})\,{{{scale_symbol}}}^{{1/{nu}}}$"
    axes.set(xlabel=f"Scaled {x_title} {scaled_x}", ylabel=y_label)
    quality = ": the collapse is poor" if fit.reduced_chi_square > MAX_GOOD_CHI_SQUARE else ""
    panel.result_texts.append(rf"reduced $\chi^2$ = {fit.reduced_chi_square:.1f}{quality}")
    _add_interval_method_note(panel, measure)
    panel.methods.append(methods.SCALING_INTERVAL)


def draw_shares(panel: Panel, x: str) -> None:
    shares, actions = panel.data.get_action_shares(panel.table), panel.data.labels.actions
    groups = [
        Group(panel.table.assign(_share=shares[name]), format_text(label.title), label.colour, rank, name)
        for rank, (name, label) in enumerate(actions.items())
    ]
    _draw_means(panel, groups, x, "curve", "_share", may_split=False)
    panel.axes.set(ylabel="Share of players", ylim=(-0.03, 1.03))


def draw_overlay(panel: Panel, x: str) -> None:
    data, overlay = panel.data, panel.data.overlay
    assert overlay is not None, "this kind is chosen only with an overlay"
    varied_names = overlay.varied_parameters
    if x not in varied_names or not set(varied_names) <= set(data.results.varied_parameters):
        raise CooplabError(
            f"{overlay.directory} must vary {x}, and only parameters that {data.results.directory} varies; "
            f"it varies {', '.join(varied_names) or 'no parameter'}"
        )
    where = {name: value for name, value in (data.options.where | panel.settings).items() if name in varied_names}
    tables = panel.table, select_rows(overlay.table, where)
    groups = [
        Group(table, format_text(title), get_colour(rank, 2), rank, name)
        for rank, (table, (name, title)) in enumerate(zip(tables, data.sweep_titles.items(), strict=True))
    ]
    _draw_means(panel, groups, x, "curve", data.measure, may_split=False)


def draw_survival(panel: Panel, by: str | None = None) -> None:
    sweep_figures.draw_survival_curves(panel.axes, panel.split_groups(by))
    panel.axes.legend(title=panel.legend_title)  # the medians differ between panels
    panel.methods.append(methods.SURVIVAL_INTERVAL)


def _label_map(panel: Panel, x: str, y: str) -> None:
    panel.axes.set(xlabel=panel.data.format_parameter(x), ylabel=panel.data.format_parameter(y))


def draw_heat_map(panel: Panel, x: str, y: str) -> None:
    data, table, splits_phases = panel.data, panel.table, panel.data.options.split_phases
    for value, rows in table.groupby(y):
        panel.add_summary(summarise_runs(rows, x, data.measure, splits_phases), x, {y: value})
    has_baseline = {x, y} == {"fine", "cost"} and data.measure in ("cooperation", "cooperation_mean")
    baseline = compute_punishment_baseline(table, data.measure) if has_baseline else None
    label = data.format_measure()
    panel.handles += phase_figures.draw_heat_map(panel.axes, table, x, y, data.measure, label, baseline, splits_phases)
    _label_map(panel, x, y)


def draw_phases(panel: Panel, x: str, y: str) -> None:
    data = panel.data
    panel.values.append(cells := select_rows(data.results.phases(data.measure), data.options.where))
    levels = (data.results.refine or RefineOptions.from_mapping({})).levels
    panel.handles += phase_figures.draw_phases(panel.axes, cells, x, y, levels)
    panel.legend_title = format_label(data.labels.get_measure(data.measure))
    _label_map(panel, x, y)


def draw_survivors(panel: Panel, x: str, y: str) -> None:
    level = panel.data.options.get_level()
    cells = find_survivors(panel.table, [x, y], panel.data.get_action_shares(panel.table), level)
    panel.values.append(cells.assign(**panel.settings))
    panel.handles += phase_figures.draw_survivors(panel.axes, cells, x, y, panel.data.labels)
    panel.methods.append(f"A cell shows the most frequent set of actions that end with a share above {level:g}.")
    _label_map(panel, x, y)


class PanelKind(NamedTuple):
    draw: Callable[..., None]
    """The drawing function. Its arguments are the panel and the names of the plotted parameters."""
    min_parameter_count: int
    max_parameter_count: int
    needs_numbers: bool = False
    """Whether its required parameters must be numeric."""


PANEL_KINDS = {
    "curves": PanelKind(draw_curves, 0, 2),
    "survival": PanelKind(draw_survival, 0, 1),
    "transition": PanelKind(draw_transition, 1, 2, needs_numbers=True),
    "shares": PanelKind(draw_shares, 1, 1),
    "overlay": PanelKind(draw_overlay, 1, 1),
    "sizes": PanelKind(draw_sizes, 2, 2, needs_numbers=True),
    "scaling": PanelKind(draw_scaling, 2, 2, needs_numbers=True),
    "heat-map": PanelKind(draw_heat_map, 2, 2),
    "phases": PanelKind(draw_phases, 2, 2, needs_numbers=True),
    "survivors": PanelKind(draw_survivors, 2, 2, needs_numbers=True),
}
