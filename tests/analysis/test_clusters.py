import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from cooplab.analysis.clusters import find_clusters, find_graph_clusters, find_torus_clusters
from cooplab.networks.generators import create_lattice


def test_torus_merges_the_four_corners_into_one_cluster():
    actions = np.zeros((5, 5), bool)
    actions[::4, ::4] = actions[2, 2] = True
    measures = find_torus_clusters(actions).to_measures()
    assert measures == {"clusters": 2, "largest_cluster": 4, "mean_cluster": 2.5, "interface": 8 + 4}


@given(st.integers(3, 8).flatmap(lambda size: arrays(bool, (size, size), elements=st.booleans(), fill=st.nothing())))
def test_clusters_match_networkx(actions):
    torus = nx.convert_node_labels_to_integers(nx.grid_2d_graph(*actions.shape, periodic=True), ordering="sorted")
    cooperators = np.flatnonzero(actions).tolist()
    expected_sizes = sorted(map(len, nx.connected_components(torus.subgraph(cooperators))), reverse=True)
    for clusters in find_torus_clusters(actions), find_graph_clusters(actions.ravel(), list(torus.edges)):
        assert clusters.sizes.tolist() == expected_sizes
        assert clusters.interface == nx.cut_size(torus, cooperators)


@pytest.mark.parametrize(("cooperates", "count", "largest_size"), [(False, 0, 0), (True, 1, 16)])
def test_uniform_lattice_has_no_interface(cooperates, count, largest_size):
    clusters = find_torus_clusters(np.full((4, 4), cooperates))
    assert (clusters.count, clusters.largest_size, clusters.interface) == (count, largest_size, 0)


def test_diagonal_is_one_cluster_only_with_eight_neighbours():
    diagonal = np.eye(5, dtype=bool)[::-1]
    clusters = find_clusters(create_lattice(5, 8), diagonal)
    assert (clusters.count, clusters.interface, clusters.labels.shape) == (1, 5 * 6, (5, 5))
    assert find_clusters(create_lattice(5, 4), diagonal).count == 5
