"""Draws maps of two parameters: heat maps and phase diagrams. Each function returns its legend handles."""

from collections.abc import Mapping, Sequence
from itertools import pairwise

import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.colors import ListedColormap, to_hex, to_rgb
from matplotlib.lines import Line2D
from matplotlib.patches import Patch, Rectangle
from numpy.typing import NDArray
from scipy import ndimage

from .boundaries import MIXED, UNKNOWN
from .finite_size import is_binder_cumulant, pool_binder_cumulants
from .labels import Labels
from .palette import FOREGROUND, MUTED, WHITE, get_colour, is_dark
from .style import SMALL_FONT_SIZE, format_text
from .summaries import find_two_phase_points, is_share

MAX_TICK_COUNT = 6
MIN_LABELLED_AREA = 0.04
"""The minimum fraction of the cells that a region must cover to be labelled inside the diagram."""
_CHARACTER_SHARE = 0.035
"""The width of one character, as a fraction of the width of a narrow panel."""
_MIXED_COLOUR = "#b9c2cd"


def draw_heat_map(
    axes: Axes,
    table: pd.DataFrame,
    x: str,
    y: str,
    measure: str,
    colour_bar_label: str,
    baseline: float | None = None,
    marks_phases: bool = True,
) -> list[Artist]:
    """Draw the mean of `measure` over `x` and `y`. Mark two-phase cells, and hatch cells below `baseline`."""
    is_binder = is_binder_cumulant(table, measure)
    values = pool_binder_cumulants(table, [x, y], measure) if is_binder else table[measure].astype(float)
    means = values.groupby([table[y], table[x]]).mean().unstack()
    vmin, vmax = (0, 1) if is_share(values) and not is_binder else (None, None)
    image = axes.imshow(means, origin="lower", aspect="auto", interpolation="none", vmin=vmin, vmax=vmax)
    axes.figure.colorbar(image, ax=axes, label=colour_bar_label)
    for axis, tick_values in (axes.xaxis, means.columns), (axes.yaxis, means.index):
        stride = -(-len(tick_values) // MAX_TICK_COUNT)
        axis.set_ticks(range(0, len(tick_values), stride), map(format_text, tick_values[::stride]))

    handles: list[Artist] = []
    if baseline is not None:
        for row, column in np.argwhere(means.to_numpy() < baseline):
            corner = column - 0.5, row - 0.5
            axes.add_patch(Rectangle(corner, 1, 1, fill=False, hatch="//", color=WHITE, linewidth=0))
        handles.append(Patch(facecolor=MUTED, edgecolor=WHITE, hatch="///", label="worse than no punishment"))
    rows, columns = np.nonzero(find_two_phase_points(table, [y, x], measure).unstack(fill_value=False).to_numpy())
    if marks_phases and len(rows):
        handles += axes.plot(columns, rows, "o", color=WHITE, markeredgecolor=FOREGROUND, label="two phases")
    return handles


def draw_phases(axes: Axes, cells: pd.DataFrame, x: str, y: str, levels: Sequence[float]) -> list[Artist]:
    """Draw a phase diagram from `cells`, which has one row per grid cell with the columns `phase` and `computed`."""
    level_ranges = [f"{low:g} to {high:g}" for low, high in pairwise(levels)]
    names = dict(enumerate([f"below {levels[0]:g}", *level_ranges, f"{levels[-1]:g} or more"]))
    colours = {phase: _mix_colours([get_colour(phase, len(names))] * 2 + [WHITE]) for phase in names}
    colours = {MIXED: _MIXED_COLOUR, UNKNOWN: WHITE} | colours
    special_phase_labels = {MIXED: "runs differ", UNKNOWN: "undefined or not run"}
    names |= {phase: name for phase, name in special_phase_labels.items() if (cells["phase"] == phase).any()}
    _draw_regions(axes, cells.pivot(index=y, columns=x, values="phase"), colours)
    handles: list[Artist] = [_create_patch(colours[phase], name) for phase, name in names.items()]
    computed_cells = cells[cells["computed"]]
    return handles + axes.plot(computed_cells[x], computed_cells[y], ".", color=FOREGROUND, markersize=2, label="run")


def draw_survivors(axes: Axes, cells: pd.DataFrame, x: str, y: str, labels: Labels) -> list[Artist]:
    """Draw the regions in `cells`, the result of `find_survivors`, each in the mean colour of its actions."""
    outcomes = sorted(cells["survivors"].unique())
    action_sets = [[labels.actions[name] for name in outcome.split("+") if name] for outcome in outcomes]
    names = ["+".join(format_text(action.symbol) for action in actions) or "none" for actions in action_sets]
    colours = [_mix_colours([action.colour for action in actions] or [WHITE]) for actions in action_sets]
    phases = cells.set_index([y, x])["survivors"].map(outcomes.index).unstack(fill_value=UNKNOWN)
    _draw_regions(axes, phases, {UNKNOWN: WHITE} | dict(enumerate(colours)))

    for phase, (name, colour) in enumerate(zip(names, colours, strict=True)):
        depths = ndimage.distance_transform_edt(np.pad(phases.to_numpy() == phase, 1))
        if np.count_nonzero(depths) >= MIN_LABELLED_AREA * phases.size:
            deepest_cells = np.argwhere(depths == depths.max()) - 1
            row, column = deepest_cells[len(deepest_cells) // 2]
            text_colour = WHITE if is_dark(colour) else FOREGROUND
            position = phases.columns[column], phases.index[row]
            is_narrow = np.mean(phases.iloc[row] == phase) < _CHARACTER_SHARE * len(name)
            text = axes.text(*position, name, ha="center", va="center", rotation=90 * is_narrow)
            text.set(color=text_colour, size=SMALL_FONT_SIZE, bbox={"facecolor": colour, "linewidth": 0, "pad": 0})

    handles: list[Artist] = list(map(_create_patch, colours, names, strict=True))
    if len(mixed_cells := cells[cells["share_of_runs"] < 1]):
        marker = Line2D(mixed_cells[x], mixed_cells[y], marker="o", markersize=2.5, linestyle="none", color=WHITE)
        marker.set(markeredgecolor=FOREGROUND, markeredgewidth=0.5, label="runs differ")
        handles.append(axes.add_line(marker))
    return handles


def _create_patch(colour: str, label: str) -> Patch:
    return Patch(facecolor=colour, edgecolor=FOREGROUND, linewidth=0.5, label=label)


def _mix_colours(colours: Sequence[str]) -> str:
    return to_hex(tuple(np.mean([to_rgb(colour) for colour in colours], axis=0)))


def _draw_regions(axes: Axes, phases: pd.DataFrame, colours: Mapping[int, str]) -> None:
    """Draw `phases` as outlined regions. The keys of `colours` must be consecutive and increasing."""
    colour_map, vmin, vmax = ListedColormap(list(colours.values())), min(colours) - 0.5, max(colours) + 0.5
    mesh = axes.pcolormesh(
        phases.columns, phases.index, phases, shading="nearest", cmap=colour_map, vmin=vmin, vmax=vmax, edgecolor="face"
    )
    segments = _find_boundary_segments(phases.to_numpy(), np.asarray(mesh.get_coordinates()))
    axes.add_collection(LineCollection(segments, color=FOREGROUND, linewidth=0.9, capstyle="projecting"), autolim=False)
    axes.spines[:].set_visible(True)


def _find_boundary_segments(phases: NDArray[np.int64], corners: NDArray[np.float64]) -> list[NDArray[np.float64]]:
    """Return the line segment between each pair of adjacent cells whose `phases` are known and differ."""
    (row_count, column_count), segments = phases.shape, []
    for row_step, column_step in (1, 0), (0, 1):
        cells = phases[: row_count - row_step, : column_count - column_step]
        next_cells = phases[row_step:, column_step:]
        for row, column in np.argwhere((cells != next_cells) & (cells != UNKNOWN) & (next_cells != UNKNOWN)):
            segments.append(corners[[row + row_step, row + 1], [column + column_step, column + 1]])
    return segments
