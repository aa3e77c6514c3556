"""Read-only Mesa spaces and networkx graphs. Only a game's rules move players or links, so every edit raises.

Mesa 4 removes `MultiGrid` and `NetworkGrid`, so only this module refers to them.
"""

from collections.abc import Collection, Iterator, Mapping
from itertools import chain
from typing import Any, NoReturn

import networkx as nx
from mesa.space import MultiGrid, NetworkGrid

from ...agents.player import Player
from ...errors import CooplabError
from ...networks.space import Space

_GRAPH_MUTATORS = (
    *("add_node", "add_nodes_from", "remove_node", "remove_nodes_from", "add_edge", "add_edges_from"),
    *("add_weighted_edges_from", "remove_edge", "remove_edges_from", "clear", "clear_edges"),
)


def _reject_move(*_: Any, **__: Any) -> NoReturn:
    raise CooplabError("the grid cannot move a player; use a game function with @moves, or swap two agents' attributes")


def _reject_graph_edit(*_: Any, **__: Any) -> NoReturn:
    raise CooplabError(
        "a model's edges are fixed and unweighted, unless a game function with @rewires changes them; "
        "edit model.graph.copy(), and pass it as network="
    )


class FixedTorus(MultiGrid):
    place_agent = remove_agent = move_agent = move_agent_to_one_of = move_to_empty = swap_pos = _reject_move

    def replace_agent(self, old_agent: Player | None, new_agent: Player, position: Any) -> None:
        if old_agent is not None:
            MultiGrid.remove_agent(self, old_agent)
        MultiGrid.place_agent(self, new_agent, position)

    def relocate_agents(self, moves: Collection[tuple[Player, Any]]) -> None:
        """Move each agent in `moves`, a collection of (agent, new cell) pairs."""
        for agent, _ in moves:
            del agent._is_registered  # which makes `pos` writable
            MultiGrid.remove_agent(self, agent)
        for agent, position in moves:
            MultiGrid.place_agent(self, agent, position)
            agent._is_registered = True


class FixedNetwork(NetworkGrid):
    place_agent = remove_agent = move_agent = _reject_move

    def replace_agent(self, old_agent: Player | None, new_agent: Player, position: Any) -> None:
        if old_agent is not None:
            NetworkGrid.remove_agent(self, old_agent)
        NetworkGrid.place_agent(self, new_agent, position)


class _EmptyEdgeData(dict[str, object]):
    __setitem__ = setdefault = _reject_graph_edit

    def update(self, *mappings: Any, **items: object) -> None:
        if dict(*mappings, **items):
            _reject_graph_edit()


def create_frozen_graph(space: Space) -> nx.Graph:
    """Create a read-only graph of `space`. As after `networkx.freeze`, copies and node attributes are writable."""
    graph = space.to_networkx(edge_data=_EmptyEdgeData)
    vars(graph).update(dict.fromkeys(_GRAPH_MUTATORS, _reject_graph_edit), frozen=True)
    return graph


class _AllOtherNodes(Mapping[int, _EmptyEdgeData]):
    """One node's adjacency in a complete graph."""

    def __init__(self, node: int, node_count: int) -> None:
        self._node, self._nodes = node, range(node_count)

    def __getitem__(self, neighbour: int) -> _EmptyEdgeData:
        if neighbour == self._node or neighbour not in self._nodes:
            raise KeyError(neighbour)
        return _EmptyEdgeData()

    def __iter__(self) -> Iterator[int]:
        return chain(self._nodes[self._node + 1 :], self._nodes[: self._node])

    def __len__(self) -> int:
        return len(self._nodes) - 1


def create_complete_graph(node_count: int) -> nx.Graph:
    """Create a frozen complete graph of `node_count` nodes, whose memory is linear in the node count."""
    graph = nx.empty_graph(node_count)
    graph._adj = {node: _AllOtherNodes(node, node_count) for node in range(node_count)}
    vars(graph).update(dict.fromkeys(_GRAPH_MUTATORS, _reject_graph_edit), frozen=True)
    return graph


def update_edges(graph: nx.Graph, old_space: Space, new_space: Space) -> None:
    """Replace the edges of `graph` that differ between `old_space` and `new_space`. Rewiring preserves edge indices."""
    old_edges, new_edges = old_space.topology.graph.edges, new_space.topology.graph.edges
    is_changed, names = (old_edges != new_edges).any(axis=1), new_space.names
    for edges, change_edges in (old_edges, nx.Graph.remove_edges_from), (new_edges, nx.Graph.add_edges_from):
        change_edges(graph, [(names[source], names[target]) for source, target in edges[is_changed].tolist()])
