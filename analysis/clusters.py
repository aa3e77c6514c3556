"""Clusters of cooperators: the connected components of the subgraph that the cooperators induce."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import ndimage
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from ..engine.runtime.topology import Torus
from ..networks.space import Space


@dataclass(frozen=True)
class Clusters:
    labels: NDArray[np.int32]
    """Each player's cluster rank, shaped like the actions: 1 for the largest cluster, and 0 for a defector."""
    sizes: NDArray[np.int64]
    """The number of players in each cluster, in descending order."""
    interface: int
    """The number of edges between a cooperator and a defector."""

    @property
    def count(self) -> int:
        return len(self.sizes)

    @property
    def largest_size(self) -> int:
        return int(self.sizes[0]) if self.count else 0

    def to_measures(self) -> dict[str, float]:
        return {
            "clusters": self.count,
            "largest_cluster": self.largest_size,
            "mean_cluster": float(self.sizes.mean()) if self.count else 0.0,
            "interface": self.interface,
        }


def find_clusters(space: Space, actions: ArrayLike) -> Clusters:
    """Return the cooperator clusters in `space`. `actions` has the shape of `space`, and is True for cooperators."""
    topology = space.topology
    if isinstance(topology, Torus) and topology.degree == 4:
        return find_torus_clusters(actions)
    clusters = find_graph_clusters(np.ravel(actions), topology.graph.edges)
    return replace(clusters, labels=clusters.labels.reshape(np.shape(actions)))


def find_torus_clusters(actions: ArrayLike) -> Clusters:
    """Return the cooperator clusters in `actions`, an (L, L) lattice with four neighbours and periodic boundaries."""
    is_cooperator = np.asarray(actions, bool)
    planar_labels, planar_count = ndimage.label(is_cooperator)
    boundary_pairs = np.concatenate([planar_labels[[0, -1]].T, planar_labels[:, [0, -1]]])
    merged_labels = _label_components(planar_count + 1, boundary_pairs[boundary_pairs.all(axis=1)])
    interface = sum(np.count_nonzero(is_cooperator != np.roll(is_cooperator, 1, axis)) for axis in (0, 1))
    return _rank_clusters(merged_labels[planar_labels], is_cooperator, int(interface))


def find_graph_clusters(actions: ArrayLike, edges: ArrayLike) -> Clusters:
    """Return the cooperator clusters of a graph. `edges` has the shape (edge count, 2), and indexes `actions`."""
    is_cooperator, endpoints = np.asarray(actions, bool), np.asarray(edges, np.int64).reshape(-1, 2)
    source_cooperates, target_cooperates = is_cooperator[endpoints].T
    labels = _label_components(len(is_cooperator), endpoints[source_cooperates & target_cooperates])
    return _rank_clusters(labels, is_cooperator, int(np.count_nonzero(source_cooperates != target_cooperates)))


def _label_components(node_count: int, edges: NDArray[np.integer]) -> NDArray[np.int32]:
    adjacency = coo_array((np.ones(len(edges), bool), edges.T), (node_count, node_count))
    _, labels = connected_components(adjacency, directed=False)
    return np.asarray(labels)


def _rank_clusters(labels: NDArray[np.int32], is_cooperator: NDArray[np.bool_], interface: int) -> Clusters:
    sizes = np.bincount(labels[is_cooperator], minlength=labels.max() + 1)
    order = np.argsort(-sizes, kind="stable")[: np.count_nonzero(sizes)]
    ranks = np.zeros(len(sizes), np.int32)
    ranks[order] = np.arange(1, len(order) + 1)
    return Clusters(ranks[labels], sizes[order], interface)
