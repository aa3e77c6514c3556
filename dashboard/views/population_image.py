"""Renders a population as an image, for figures and animations."""

import numpy as np
from PIL import Image, ImageDraw

from ...analysis.palette import FOREGROUND, WHITE
from ...engine.runtime.derived_topologies import Hypergraph
from ...networks.space import Space
from ..session.run_cursor import RunCursor
from .layers import ColouredLayer
from .layouts import get_node_radius, list_drawn_edges

_EDGE_COLOUR = "#ccd2da"


class PopulationRenderer:
    def __init__(self, cursor: RunCursor, side: int) -> None:
        """Create a renderer of the population of `cursor`, for square images of `side` pixels."""
        self._cursor, self._side = cursor, side
        self._background: tuple[Space, Image.Image] | None = None

    def render_layer(self, layer: ColouredLayer) -> Image.Image:
        space, side = self._cursor.model.space, self._side
        if space.lattice:
            image = Image.fromarray(layer.codes.reshape(space.lattice.shape))
            image.putpalette(bytes.fromhex("".join(layer.palette).replace("#", "")))
            return image.convert("RGB").resize((side, side), Image.Resampling.NEAREST)
        if self._background is None or self._background[0] is not space:
            self._background = space, self._render_edges(space)
        image = self._background[1].copy()
        draw, radius = ImageDraw.Draw(image), side * get_node_radius(space)
        for position, code in zip((side * self._cursor.node_positions).tolist(), layer.codes.tolist(), strict=True):
            colour = layer.palette[code]
            draw.circle(position, radius, colour, FOREGROUND if radius > 5 or colour == WHITE else None)
        return image

    def _render_edges(self, space: Space) -> Image.Image:
        """Render the edges of `space`, and each group as a line from each member to the group's centroid."""
        positions, topology = self._side * self._cursor.node_positions, space.topology
        segments = positions[list_drawn_edges(space)].reshape(-1, 4)
        if isinstance(topology, Hypergraph):
            member_positions = positions[topology.member_players]
            centroids = np.add.reduceat(member_positions, topology.first_members) / topology.group_sizes[:, None]
            segments = np.concatenate([segments, np.hstack([member_positions, centroids[topology.member_groups]])])
        image = Image.new("RGB", (self._side, self._side), "white")
        draw = ImageDraw.Draw(image)
        for segment in segments.tolist():
            draw.line(segment, _EDGE_COLOUR)
        return image
