"""The coordinates at which the nodes of a network are drawn."""

import networkx as nx
import numpy as np
from numpy.typing import NDArray

from ..networks.options import WELL_MIXED
from ..networks.space import Space

MAX_SPRING_LAYOUT_NODES = 400
"""The maximum node count for a spring layout, which takes seconds and is unreadable on larger networks."""
GOLDEN_ANGLE = np.pi * (3 - np.sqrt(5))

type UnitDiscPoints = NDArray[np.complex128]


def compute_node_positions(space: Space) -> NDArray[np.float64]:
    """Return the drawing coordinates of the nodes of `space`, with the shape (players, 2), in the unit square."""
    if space.label in ("ring", "watts-strogatz"):
        points = _compute_ring_layout(space.topology.player_count)
    elif space.topology.player_count <= MAX_SPRING_LAYOUT_NODES and space.label != WELL_MIXED:
        points = _compute_spring_layout(space)
    else:
        points = _compute_spiral_layout(space.topology.degrees)
    return np.column_stack([points.real * 0.46 + 0.5, points.imag * 0.46 + 0.5])


def compute_node_radius(node_count: int) -> float:
    return float(min(0.03, 0.2 / np.sqrt(node_count)))


def _compute_ring_layout(node_count: int) -> UnitDiscPoints:
    """Return `node_count` points on alternating concentric circles, to fit larger nodes and show short edges."""
    indices = np.arange(node_count)
    circle_count = min(8, -(-node_count // 40))
    radii = 1 - 0.32 / max(circle_count, 2) * (indices % circle_count)
    return np.asarray(radii * np.exp(2j * np.pi * indices / node_count))


def _compute_spring_layout(space: Space) -> UnitDiscPoints:
    coordinates = np.array(list(nx.spring_layout(space.to_networkx(), seed=0).values()))
    points = coordinates @ [1, 1j]
    points -= np.median(points.real) + 1j * np.median(points.imag)
    # Radii by rank keep a few outliers from compressing the other nodes into the centre.
    ranks = np.abs(points).argsort().argsort()
    return np.asarray(np.sqrt((ranks + 0.5) / len(points)) * np.exp(1j * np.angle(points)))


def _compute_spiral_layout(degrees: NDArray[np.int64]) -> UnitDiscPoints:
    """Return points on a Fermat spiral, with the nodes of highest `degrees` in the centre."""
    ranks = np.argsort(-degrees, kind="stable").argsort()
    return np.asarray(np.sqrt((ranks + 0.5) / len(degrees)) * np.exp(1j * GOLDEN_ANGLE * ranks))
