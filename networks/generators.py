"""The lattice, and networks generated from parameters and a seed."""

import random
from functools import lru_cache

import networkx as nx
import numpy as np
from numpy.typing import ArrayLike, NDArray
lazy import pandas as pd

from ..engine.runtime.topology import Graph, Torus, create_ring_edges
from .graph_builder import RawGraph
from .options import LATTICE
from .space import Space

_MAX_WORDS_PER_DRAW = 2**25


def create_lattice(size: int, degree: int) -> Space:
    return Space(LATTICE, Torus(size, degree))


def generate_network(generator: str, player_count: int, degree: int, rewiring: float, seed: int) -> Space:
    if generator == "ring":
        return _create_ring(player_count, degree)
    if generator == "erdos-renyi":
        edges: ArrayLike = draw_random_edges(player_count, (player_count * degree + 1) // 2, seed)
    elif generator == "watts-strogatz":
        edges = list(nx.watts_strogatz_graph(player_count, degree, rewiring, seed=seed).edges)
    else:
        # An initial clique of degree + 1 nodes makes the mean degree exact. The default star gives a lower one.
        clique = nx.complete_graph(degree + 1)
        edges = list(nx.barabasi_albert_graph(player_count, degree // 2, seed=seed, initial_graph=clique).edges)
    return Space(generator, RawGraph(range(player_count), edges).build_space(generator).topology)


def draw_random_edges(node_count: int, edge_count: int, seed: int) -> NDArray[np.int64]:
    """Return the same edges as `networkx.gnm_random_graph` for `seed`, in a tenth of its time."""
    if edge_count >= node_count * (node_count - 1) // 2:
        return np.column_stack(np.triu_indices(node_count, 1))
    generator, nodes, keys = random.Random(seed), np.zeros(0, np.int64), np.zeros(0, np.int64)
    while len(keys) < edge_count:
        # `Random.choice` takes the leading bits of a 32-bit word, and rejects a value that is out of range.
        word_count = min(max(len(nodes), 4 * edge_count), _MAX_WORDS_PER_DRAW)
        values = np.frombuffer(generator.randbytes(4 * word_count), "<u4") >> 32 - node_count.bit_length()
        nodes = np.concatenate([nodes, values[values < node_count]])
        sources, targets = nodes[:-1:2], nodes[1::2]
        keys = pd.unique((np.minimum(sources, targets) * node_count + np.maximum(sources, targets))[sources != targets])
    return np.column_stack(np.divmod(keys[:edge_count], node_count))


@lru_cache(maxsize=8)
def _create_ring(player_count: int, degree: int) -> Space:
    return Space("ring", Graph(player_count, create_ring_edges(player_count, degree // 2)))
