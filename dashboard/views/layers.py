"""Converts a presenter's layer to a colour code for each site, with a palette and a legend."""

from dataclasses import dataclass, replace
from functools import cache

import numpy as np
from matplotlib import colormaps
from matplotlib.colors import to_hex
from numpy.typing import NDArray

from ...analysis.clusters import find_clusters
from ...analysis.palette import BLACK, COLOURS, EMPTY_CELL_COLOUR, WHITE
from ...analysis.presentation import Layer
from .messages import Message
lazy from ...models.base.model import Model
lazy from ...models.base.presenter import Presenter

GRADIENT_STEP_COUNT = 255
"""The number of colours in a gradient, which leaves one 8-bit code for empty cells."""
_CLUSTER_COLOURS = COLOURS[:5]


@dataclass(frozen=True)
class ColouredLayer:
    codes: NDArray[np.uint8]
    """The index into `palette` of each site."""
    palette: tuple[str, ...]
    entries: tuple[tuple[str, str], ...] = ()
    """The colours and labels of a categorical legend."""
    ticks: tuple[str, ...] = ()
    """The evenly spaced labels of a gradient legend."""

    @property
    def legend(self) -> Message:
        """The legend, in the input format of `renderLegend` in dom.js."""
        if self.ticks:
            return {"gradient": self.palette[: GRADIENT_STEP_COUNT : GRADIENT_STEP_COUNT // 16], "ticks": self.ticks}
        return {"entries": self.entries}


def get_layer(presenter: Presenter, name: str) -> Layer:
    """Return the layer `name` of `presenter`, or the default layer, because run B's model may not define `name`."""
    layers = presenter.get_layers()
    return layers.get(name) or next(iter(layers.values()))


def colour_layer(model: Model, layer: Layer) -> ColouredLayer:
    coloured_layer = _colour_players(model, layer)
    if not model.space.has_empty_cells:
        return coloured_layer
    return replace(
        coloured_layer,
        codes=model.space.arrange_in_cells(coloured_layer.codes, len(coloured_layer.palette)).ravel(),
        palette=(*coloured_layer.palette, EMPTY_CELL_COLOUR),
        entries=(*coloured_layer.entries, (EMPTY_CELL_COLOUR, "empty")),
    )


def _colour_players(model: Model, layer: Layer) -> ColouredLayer:
    values = layer.read_values()
    if layer.scale == "clusters":
        clusters = find_clusters(model.space, values)
        labels = clusters.labels.ravel()
        codes = np.where(labels < 2, labels, 2 + labels % len(_CLUSTER_COLOURS))
        entries = (WHITE, f"largest: {clusters.largest_size:,}"), (COLOURS[1], f"{clusters.count:,} clusters in all")
        return ColouredLayer(codes.astype(np.uint8), (BLACK, WHITE, *_CLUSTER_COLOURS), entries)
    if layer.labels:
        palette = layer.get_colours()
        return ColouredLayer(values.astype(np.uint8).ravel(), palette, tuple(zip(palette, layer.labels, strict=True)))
    numbers = np.nan_to_num(values.astype(float).ravel())
    if layer.scale == "diverging":
        # x / (1 + |x|) maps every ΔQ to one fixed scale, so that colours are comparable across rounds and runs.
        fractions = (1 + numbers / (1 + np.abs(numbers))) / 2
        return _apply_gradient(fractions, "RdBu", ("prefers D", "−1", "0", "+1", "prefers C"))
    low, high = (0.0, 1.0) if layer.scale == "share" else (float(numbers.min()), float(numbers.max()))
    ticks = tuple(f"{round(tick, 6):.3g}" for tick in (low, (low + high) / 2, high))
    return _apply_gradient((numbers - low) / (high - low or 1), "viridis", ticks)


def _apply_gradient(fractions: NDArray[np.floating], colour_map: str, ticks: tuple[str, ...]) -> ColouredLayer:
    codes = np.rint((GRADIENT_STEP_COUNT - 1) * fractions).astype(np.uint8)
    return ColouredLayer(codes, get_gradient_palette(colour_map), ticks=ticks)


@cache
def get_gradient_palette(colour_map: str) -> tuple[str, ...]:
    return tuple(map(to_hex, colormaps[colour_map](np.linspace(0, 1, GRADIENT_STEP_COUNT))))
