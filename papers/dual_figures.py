"""The figures of the dual-process model. Each function draws one, and returns the plotted values."""

import pandas as pd
from matplotlib.axes import Axes

from ..analysis import interval_methods, phase_figures
from ..analysis.palette import COLOURS, FOREGROUND
from ..analysis.statistics import Estimate
from ..analysis.style import StyledFigure
from ..batch.results import Results
from .panels import PAGE_WIDTH, create_axes_grid, draw_against_degree, draw_curves, format_measure, format_parameter
from .selections import P_G, estimate_critical_points

_MAIN_MEASURES = "p_intuitive", "threshold"
_NETWORK_TITLES = {
    "ring": "Ring",
    "barabasi-albert": "Barabási–Albert",
    "erdos-renyi": "Erdős–Rényi",
    "watts-strogatz": "Watts–Strogatz",
}
_MEAN_NOTE = f"{interval_methods.MEAN_INTERVAL} {interval_methods.TWO_PHASE_INTERVAL}"
INTERVAL_NOTES = {
    "dual-networks": _MEAN_NOTE,
    **dict.fromkeys(("dual-1", "dual-imitation"), f"{_MEAN_NOTE} {interval_methods.TRANSITION_INTERVAL}"),
}
"""The note on the interval method of each figure that shows intervals, keyed by figure name."""


def _draw_strategy_curves(
    axes: Axes, results: Results, measure: str, table: pd.DataFrame | None = None
) -> pd.DataFrame:
    values = draw_curves(axes, results, P_G, measure, "degree", table)
    axes.set_ylim(-0.03, 1.03)
    return values


def _add_degree_legend(figure: StyledFigure, axes: Axes, results: Results) -> None:
    figure.add_legend(axes.get_legend_handles_labels()[0], format_parameter(results, "degree"))


def draw_dual_1(figure: StyledFigure, results: Results, fine_grid: Results) -> pd.DataFrame:
    panels = dict(zip("abcdef", create_axes_grid(figure, 2, 3, row_height=2.25), strict=True))
    measures = {"a": "p_intuitive", "c": "p_repeated", "d": "p_one_shot", "e": "threshold"}
    values = [_draw_strategy_curves(panels[letter], results, measure) for letter, measure in measures.items()]
    peaks = {
        int(degree): Estimate(*rows.nlargest(1, "mean")[["mean", "low", "high"]].iloc[0])
        for degree, rows in values[-1].groupby("degree")
    }
    values.append(draw_against_degree(panels["b"], estimate_critical_points(fine_grid.table), "Critical $p_G$"))
    values.append(draw_against_degree(panels["f"], peaks, "Peak threshold"))
    for letter, axes in panels.items():
        axes.set_title(f"({letter})")
    _add_degree_legend(figure, panels["a"], results)
    return pd.concat(values)


def draw_dual_2(figure: StyledFigure, results: Results) -> pd.DataFrame:
    for axes, measure, letter in zip(create_axes_grid(figure, 1, 2), _MAIN_MEASURES, "ab", strict=True):
        label = format_measure(results, measure)
        phase_figures.draw_heat_map(axes, results.table, P_G, "degree", measure, label, marks_phases=False)
        axes.set(title=f"({letter})", xlabel=format_parameter(results, P_G), ylabel=format_parameter(results, "degree"))
    return results.table.groupby(["degree", P_G], as_index=False)[list(_MAIN_MEASURES)].mean()


def draw_dual_networks(figure: StyledFigure, ring: Results, other_networks: Results) -> pd.DataFrame:
    panels, values = create_axes_grid(figure, 2, 4, row_height=1.9, shares_axes=True), []
    for index, (name, table) in enumerate([("ring", ring.table), *other_networks.table.groupby("network")]):
        for axes, measure in zip(panels[index::4], _MAIN_MEASURES, strict=True):
            values.append(_draw_strategy_curves(axes, ring, measure, table).assign(network=name))
            axes.label_outer()
        panels[index].set_title(_NETWORK_TITLES[name])
    _add_degree_legend(figure, panels[0], ring)
    return pd.concat(values)


def draw_dual_imitation(figure: StyledFigure, learners: Results, imitators: Results) -> pd.DataFrame:
    figure.set_size_inches(PAGE_WIDTH, 4.3)
    panels, values = figure.subplot_mosaic("ABE;CDE"), []
    columns = (learners, "AC", "learning", FOREGROUND), (imitators, "BD", "imitation", COLOURS[7])
    for results, letters, name, colour in columns:
        for letter, measure in zip(letters, _MAIN_MEASURES, strict=True):
            values.append(_draw_strategy_curves(panels[letter], results, measure).assign(learning=name))
            panels[letter].set_title(name.capitalize())
        points = estimate_critical_points(results.table)
        values.append(draw_against_degree(panels["E"], points, "Critical $p_G$", name, colour).assign(learning=name))
    panels["E"].legend()
    panels["E"].set_title("Transition, if there is one")
    _add_degree_legend(figure, panels["A"], learners)
    return pd.concat(values)
