"""The geometry of a space, in the input format of `PopulationCanvas.setLayout`."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from ...analysis.node_layout import MAX_SPRING_LAYOUT_NODES, compute_node_radius
from ...engine.runtime.derived_topologies import Hypergraph, WellMixed
from ...networks.space import Space
from ..session.sites import format_site_name
from .messages import Message


def create_layout(space: Space, get_positions: Callable[[], NDArray[np.float64]]) -> Message:
    """Create the layout of `space`. `get_positions` returns the node coordinates, and is not called for a lattice."""
    topology = space.topology
    if space.lattice:
        return {"side": space.lattice.size}
    layout: Message = {"positions": get_positions().ravel(), "radius": get_node_radius(space)}
    if not isinstance(space.names, range):
        layout["names"] = [format_site_name(space, site) for site in range(topology.player_count)]
    if isinstance(topology, Hypergraph):
        layout |= {"members": topology.member_players, "groupSizes": topology.group_sizes}
    return layout | {"edges": list_drawn_edges(space).ravel()}


def get_node_radius(space: Space) -> float:
    """Return the node radius for `space` in the unit square.

    The spiral layout of a large network allows a larger radius.
    """
    node_count = space.topology.player_count
    is_spiral = node_count > MAX_SPRING_LAYOUT_NODES and space.label not in ("ring", "watts-strogatz")
    return compute_node_radius(node_count) * (1.6 if is_spiral else 1)


def list_drawn_edges(space: Space) -> NDArray[np.uint32]:
    """Return the edges of `space` to draw, excluding the implicit edges of well-mixed populations and groups."""
    topology = space.topology
    if isinstance(topology, WellMixed) or (isinstance(topology, Hypergraph) and not topology.network):
        return np.empty((0, 2), np.uint32)
    return topology.graph.edges
