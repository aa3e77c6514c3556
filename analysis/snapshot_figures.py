"""Draws snapshots of a lattice or a network, in the colours of the model's labels."""

from collections.abc import Collection, Sequence
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.collections import LineCollection
from matplotlib.colors import Colormap, ListedColormap, Normalize
from matplotlib.patches import Patch
from numpy.typing import NDArray

from .labels import Labels, to_noun
from .node_layout import MAX_SPRING_LAYOUT_NODES, compute_node_radius
from .palette import EMPTY_CELL_COLOUR, FOREGROUND, get_colour
from .presentation import EMPTY_CELL
from .style import format_label, format_text

type Snapshot = NDArray[Any]

MAX_UNSMOOTHED_SIZE = 300


class SnapshotPainter:
    """A renderer with one colour scale for a set of snapshots of actions, or of the variable in `labels.snapshot`."""

    def __init__(self, labels: Labels, snapshots: Collection[Snapshot]) -> None:
        variable_labels = list(labels.snapshot.values())
        self.title, choice_labels = format_label(variable_labels[0]) if variable_labels else None, variable_labels[1:]
        self._holds_actions = bool(labels.actions)
        values = np.concatenate([self._to_values(snapshot).ravel() for snapshot in snapshots])
        titles = [label.title for label in labels.actions.values()] or [to_noun(label.title) for label in choice_labels]
        colours = labels.get_action_colours() or [get_colour(index, len(titles)) for index in range(len(titles))]
        entries = list(zip(titles, colours, strict=True))
        if entries and np.isnan(values).any():
            entries.append(("Empty", EMPTY_CELL_COLOUR))
        self.handles = [
            Patch(facecolor=colour, edgecolor=FOREGROUND, linewidth=0.5, label=format_text(title))
            for title, colour in entries
        ]
        """The legend handles. Empty for a continuous variable, which requires a colour bar."""
        colour_map: Colormap = ListedColormap(colours) if entries else matplotlib.colormaps["viridis"]
        self._colour_map = colour_map.with_extremes(bad=EMPTY_CELL_COLOUR)
        self._norm = Normalize(-0.5, len(titles) - 0.5) if entries else Normalize(np.nanmin(values), np.nanmax(values))

    def draw_lattice(self, axes: Axes, snapshot: Snapshot) -> None:
        interpolation = "nearest" if len(snapshot) <= MAX_UNSMOOTHED_SIZE else "antialiased"
        values = self._to_values(snapshot)
        axes.imshow(values, self._colour_map, self._norm, interpolation=interpolation, interpolation_stage="rgba")
        axes.set(xticks=[], yticks=[])
        axes.spines[:].set_visible(True)

    def draw_network(
        self, axes: Axes, snapshot: Snapshot, positions: NDArray[np.float64], edges: NDArray[np.integer]
    ) -> None:
        is_dense = len(positions) > MAX_SPRING_LAYOUT_NODES  # its edges would form a grey background
        if not is_dense:
            axes.add_collection(LineCollection(list(positions[edges]), color="#ccd2da", linewidth=0.3, zorder=0))
        marker_area = ((420 if is_dense else 210) * compute_node_radius(len(positions))) ** 2
        colours = self._colour_map(self._norm(self._to_values(snapshot)))
        axes.scatter(positions[:, 0], positions[:, 1], marker_area, colours, edgecolors=FOREGROUND, linewidths=0.1)
        axes.set_aspect(1)
        axes.set_axis_off()

    def add_colour_bar(self, panels: Sequence[Axes]) -> None:
        panels[0].figure.colorbar(ScalarMappable(self._norm, self._colour_map), ax=panels, label=self.title, shrink=0.8)

    def _to_values(self, snapshot: Snapshot) -> NDArray[np.float32]:
        """Convert `snapshot` to floats, with NaN for an empty cell. In a bool snapshot, True is action 0."""
        if not self._holds_actions:
            return snapshot.astype(np.float32)
        indices = (~snapshot if snapshot.dtype == bool else snapshot).astype(np.float32)
        indices[indices == EMPTY_CELL] = np.nan
        return indices
