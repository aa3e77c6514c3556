"""The figures of the punishment model. Each function draws one, and returns the plotted values."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from ..analysis import interval_methods, phase_figures, sweep_figures
from ..analysis.palette import FOREGROUND, MUTED, WHITE
from ..analysis.run_figures import draw_baseline, draw_columns, draw_legend_above, draw_time_series
from ..analysis.snapshot_figures import SnapshotPainter
from ..analysis.statistics import Estimate, estimate_transition
from ..analysis.style import StyledFigure, format_count
from ..batch.results import Results
from ..models.punishment.spec import BASELINE_COOPERATION
from .panels import (
    PAGE_WIDTH,
    create_axes_grid,
    create_single_axes,
    draw_against_degree,
    draw_curves,
    format_measure,
    format_parameter,
)
from .selections import F_C, estimate_critical_points, get_extreme_seeds, get_highest_series


def _draw_cooperation_curves(axes: Axes, results: Results, x: str, by: str) -> pd.DataFrame:
    values = draw_curves(axes, results, x, F_C, by)
    axes.set_ylim(-0.03, 1.03)
    axes.legend(title=format_parameter(results, by))
    return values


def _draw_cooperation_series(axes: Axes, results: Results, series: pd.DataFrame, by: str) -> pd.DataFrame:
    for group in sweep_figures.split_groups(series, by):
        draw_time_series(axes, group.rows, F_C, color=group.colour, label=group.label)
    first_round = min(100, series["round"].max() / 10)
    axes.set(ylabel=format_measure(results, F_C), ylim=(-0.03, 1.03), xlim=(first_round, None))
    axes.legend(title=format_parameter(results, by), ncols=2)
    return series[[by, "seed", "round", F_C]]


def _draw_snapshot_row(panels: Sequence[Axes], results: Results, seed: int, label: str) -> pd.DataFrame:
    snapshots = dict(sorted(results.snapshots(seed).items())[-len(panels) :])
    painter = SnapshotPainter(results.labels, snapshots.values())
    for axes, (round, actions) in zip(panels, snapshots.items(), strict=False):
        painter.draw_lattice(axes, actions)
        axes.set_title(f"$t$ = {format_count(round)},  $f_C$ = {actions.mean():.2f}")
    for axes in panels[len(snapshots) :]:
        axes.set_axis_off()
    panels[0].set_ylabel(label.replace(", ", ",\n"))
    return pd.DataFrame(
        {"run": label, "seed": seed, "round": round, "cooperation": actions.mean()}
        for round, actions in snapshots.items()
    )


def draw_no_punishment(figure: StyledFigure, results: Results) -> pd.DataFrame:
    axes = create_single_axes(figure)
    for _, series in results.series.groupby("seed"):
        draw_time_series(axes, series, F_C, color=FOREGROUND, linewidth=0.8)
    draw_baseline(axes, BASELINE_COOPERATION, "as stated")
    axes.set(ylabel=format_measure(results, F_C), ylim=(0, 1))
    axes.legend()
    return results.series[["seed", "round", F_C]]


def draw_punishment_1a(figure: StyledFigure, results: Results, baseline: Results) -> pd.DataFrame:
    axes = create_single_axes(figure)
    draw_baseline(axes, baseline.table[F_C].mean())
    return _draw_cooperation_curves(axes, results, "fine", "cost")


def draw_punishment_1a_kinds(figure: StyledFigure, results: Results) -> pd.DataFrame:
    return _draw_cooperation_curves(create_single_axes(figure), results, "fine", "cost")


def draw_punishment_1b(figure: StyledFigure, results: Results) -> pd.DataFrame:
    return _draw_cooperation_series(create_single_axes(figure), results, results.series, "fine")


def draw_punishment_2a(figure: StyledFigure, results: Results) -> pd.DataFrame:
    return _draw_cooperation_curves(create_single_axes(figure), results, "cost", "fine")


def draw_punishment_2b(figure: StyledFigure, walk: Results) -> pd.DataFrame:
    axes = create_single_axes(figure)
    axes.legend(handles=sweep_figures.draw_walk(axes, [sweep_figures.Group(walk.table)], "cost", F_C))
    axes.set(xlabel=format_parameter(walk, "cost"), ylabel=format_measure(walk, F_C))
    return walk.table[["seed", "leg", "direction", "cost", F_C]]


def draw_punishment_3(figure: StyledFigure, gradual: Results, bistable: Results) -> pd.DataFrame:
    panels = create_axes_grid(figure, 3, 4, row_height=1.85)
    (highest_seed, lowest_seed), run_count = get_extreme_seeds(bistable), len(bistable.table)
    rows = [
        _draw_snapshot_row(panels[:4], gradual, get_extreme_seeds(gradual)[0], "c = 0.2"),
        _draw_snapshot_row(panels[4:8], bistable, highest_seed, f"c = 0.525, highest of {run_count} runs"),
        _draw_snapshot_row(panels[8:], bistable, lowest_seed, f"c = 0.525, lowest of {run_count} runs"),
    ]
    figure.add_legend(SnapshotPainter(gradual.labels, [np.zeros(1)]).handles)
    return pd.concat(rows)


def draw_punishment_4(figure: StyledFigure, bistable: Results) -> pd.DataFrame:
    series = get_highest_series(bistable)
    labels = {"state_density": "(a) Share of players in each state", "delta_q": r"(b) $\Delta Q = Q_C - Q_D$"}
    for axes, (measure, label) in zip(create_axes_grid(figure, 1, 2, 2.9), labels.items(), strict=True):
        draw_columns(axes, series, {f"{measure}_{state}": f"s{state}" for state in range(6)})
        draw_legend_above(axes)
        axes.set_ylabel(label)
    draw_baseline(axes, 0, None)
    figure.suptitle(f"The highest of {len(bistable.table)} runs at c = 0.525", fontsize=8)
    return series


def draw_punishment_5(figure: StyledFigure, results: Results) -> pd.DataFrame:
    figure.set_size_inches(PAGE_WIDTH, 4.3)
    snapshot_row, chart_row = figure.subfigures(2, squeeze=False).flat
    _draw_snapshot_row(list(snapshot_row.subplots(1, 4)), results, get_extreme_seeds(results)[0], "c = 0.5")
    axes = chart_row.subplots()
    draw_time_series(axes, results.series, F_C, color=FOREGROUND)
    axes.set(ylabel=format_measure(results, F_C), ylim=(0, 1.03))
    return results.series[["seed", "round", F_C]]


def draw_punishment_6a(figure: StyledFigure, by_fine: Results, by_cost: Results) -> pd.DataFrame:
    left, right = create_axes_grid(figure, 1, 2)
    left.set_title("As in the caption: c = 0.2")
    right.set_title("As in the text: p = 1")
    fine_values = _draw_cooperation_curves(left, by_fine, "temptation", "fine")
    return pd.concat([fine_values, _draw_cooperation_curves(right, by_cost, "temptation", "cost")])


def draw_punishment_6b(figure: StyledFigure, results: Results) -> pd.DataFrame:
    *series_panels, final_panel = create_axes_grid(figure, 1, 3)
    for axes, cost, source in zip(series_panels, (0.3, 0.2), ("Caption", "Text"), strict=True):
        _draw_cooperation_series(axes, results, results.series[results.series["cost"] == cost], "punish_probability")
        axes.set_title(f"{source}: c = {cost}, p = 0.6")
    _draw_cooperation_curves(final_panel, results, "punish_probability", "cost")
    final_panel.set_title("At the end")
    return results.series[["cost", "punish_probability", "seed", "round", F_C]]


def draw_critical_nucleus(figure: StyledFigure, results: Results) -> pd.DataFrame:
    (left, right), table = create_axes_grid(figure, 1, 2), results.table
    radius_label = format_parameter(results, "radius")
    sweep_figures.draw_curves(left, [sweep_figures.Group(table)], "radius", "grows")
    point = estimate_transition(table["radius"], table["grows"])
    sweep_figures.draw_transition(left, point, WHITE)
    left.set(xlabel=radius_label, ylabel=format_measure(results, "grows"), title=f"Critical radius: {point:.1f}")

    right.plot(table["radius"], table["largest_cluster"] / table["players"], "o", color=FOREGROUND, alpha=0.5)
    radii = np.linspace(0, table["radius"].max())
    planted_shares = np.minimum(1, np.pi * radii**2 / table["players"].iloc[0])
    right.plot(radii, planted_shares, "--", color=MUTED, label="the disc as planted")
    right.set(xlabel=radius_label, ylabel="Share in the largest final cluster", title="Each run")
    right.legend()
    return table[["radius", "seed", "grows", F_C, "largest_cluster"]]


def draw_nucleation_time(figure: StyledFigure, results: Results) -> pd.DataFrame:
    axes = create_single_axes(figure)
    sweep_figures.draw_survival_curves(axes, sweep_figures.split_groups(results.table, "cost"))
    axes.legend(title=format_parameter(results, "cost"), loc="lower left")
    return results.table[["cost", "seed", "nucleated", "nucleation_round"]]


def draw_phase_diagram(figure: StyledFigure, results: Results) -> pd.DataFrame:
    axes, cells = create_single_axes(figure), results.phases()
    handles = phase_figures.draw_phases(axes, cells, "fine", "cost", results.definition["refine"]["levels"])
    figure.add_legend(handles, format_measure(results, F_C))
    axes.set(xlabel=format_parameter(results, "fine"), ylabel=format_parameter(results, "cost"))
    return cells


def draw_transition_points(figure: StyledFigure, search: Results, ring: Results) -> pd.DataFrame:
    left, right = create_axes_grid(figure, 1, 2)
    point = Estimate(*search.transitions[["fine", "interval_low", "interval_high"]].iloc[0])
    left.plot(search.table["fine"], search.table[F_C], "o", color=FOREGROUND, alpha=0.5)
    sweep_figures.draw_estimate(left, point)
    left.set(xlabel=format_parameter(search, "fine"), ylabel="$f_C$ when each run stopped")
    left.set_title(f"Q-learners at c = 0.4: p = {point:.3f}")
    right.set_title("Dual-process learners")
    fine_values = pd.DataFrame(
        [{"measure": "Critical fine", "mean": point.value, "low": point.low, "high": point.high}]
    )
    return pd.concat([fine_values, draw_against_degree(right, estimate_critical_points(ring.table), "Critical $p_G$")])


INTERVAL_NOTES = {
    "critical-nucleus": f"{interval_methods.SHARE_INTERVAL} {interval_methods.TRANSITION_INTERVAL}",
    "nucleation-time": interval_methods.SURVIVAL_INTERVAL,
    "transition-points": f"{interval_methods.SEARCH_INTERVAL} {interval_methods.TRANSITION_INTERVAL}",
}
"""The note on the interval method of each figure that shows intervals, keyed by figure name."""
