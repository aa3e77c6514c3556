"""A text summary of a network's degrees and components."""

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from .space import Space


def summarize_network(space: Space) -> list[str]:
    graph = space.topology.graph
    degrees, hub = graph.degrees, space.names[int(graph.degrees.argmax())]
    adjacency = coo_array((np.ones(graph.edge_count, bool), graph.edges.T), (graph.player_count, graph.player_count))
    sizes = np.bincount(connected_components(adjacency, directed=False)[1])
    averages = f"mean {degrees.mean():.2f}, median {np.median(degrees):g}"
    isolated_count = np.count_nonzero(degrees == 0)
    return [
        f"degrees: from {degrees.min():,} to {degrees.max():,} ({hub!s:.40}), {averages}",
        f"components: {len(sizes):,}, the largest with {sizes.max():,} nodes; {isolated_count:,} isolated",
    ]
