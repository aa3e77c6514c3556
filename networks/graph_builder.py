"""Converts a source's nodes and edges to a simple undirected graph, with notes on what was dropped."""

import re
import unicodedata
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field

import networkx as nx
import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from ..engine.runtime.topology import Graph
from ..errors import CooplabError
from .options import DEFAULT_READ_OPTIONS, LIMITS, Limits, ReadOptions
from .space import Space
from .tie_values import parse_edge_weight

type Indices = NDArray[np.int64]

MAX_LISTED_NAMES = 4
WEIGHT_ATTRIBUTES = ("weight", "Weight", "value")


@dataclass
class RawGraph:
    """A graph as parsed from its source, which may contain duplicate edges, self-loops and edges of weight 0."""

    names: Sequence[Hashable]
    endpoints: ArrayLike
    """The endpoints of each edge as indices into `names`, with the shape (edge count, 2)."""
    format: str = ""
    """The detected file format. Empty if the source is not a file."""
    weights: ArrayLike | None = None
    dropped: list[str] = field(default_factory=list)
    remarks: list[str] = field(default_factory=list)

    def build_space(self, label: str, limits: Limits = LIMITS, options: ReadOptions = DEFAULT_READ_OPTIONS) -> Space:
        """Build a simple graph named `label`. Edges are sorted by node index, so only the node order affects a run."""
        node_count, endpoints = len(self.names), np.asarray(self.endpoints, np.int64).reshape(-1, 2)
        limits.check_graph_size(label, node_count, 0)
        ties = endpoints if self.weights is None else endpoints[np.asarray(self.weights, float) != 0]
        pairs = np.sort(ties[ties[:, 0] != ties[:, 1]], axis=1)
        keys = np.sort(pairs[:, 0] * node_count + pairs[:, 1])
        keys = keys[np.diff(keys, prepend=-1) > 0]
        limits.check_graph_size(label, node_count, len(keys))
        if not len(keys):
            raise CooplabError(f"{label} is empty: it has no edge between two different nodes")

        drop_counts = {
            "no-tie pair": len(endpoints) - len(ties),
            "duplicate or reversed edge": len(pairs) - len(keys),
            "self-loop": len(ties) - len(pairs),
        }
        dropped = [*self.dropped, *(format_count(count, noun) for noun, count in drop_counts.items() if count)]
        notes = [f"dropped {', '.join(dropped)}"] if dropped else []
        if self.weights is not None and (negative_count := np.count_nonzero(np.asarray(self.weights, float) < 0)):
            notes.append(f"kept {format_count(int(negative_count), 'edge')} of negative weight")
        if self.format:
            summary = f"read as {self.describe_result(len(keys))}"
            notes = [summary, *notes, *self.remarks, *_describe_similar_names(self.names)]
        graph = Graph(node_count, np.column_stack(np.divmod(keys, node_count)).astype(np.uint32))
        return Space(label, graph, self.names, tuple(f"{label}: {note}" for note in notes), options)

    def describe_result(self, edge_count: int) -> str:
        nodes = f"{format_count(len(self.names), 'node')} ({format_names(self.names)})"
        return f"{self.format}: {nodes} and {format_count(edge_count, 'link')}"


def convert_networkx(graph: nx.Graph, format: str = "") -> RawGraph:
    indices = {name: index for index, name in enumerate(graph)}
    edges = list(graph.edges(data=True))
    weights = [get_edge_weight(attributes) for *_, attributes in edges]
    dropped = ["direction"] if graph.is_directed() else []
    if any(weight is not None for weight in weights):
        dropped.append("weights")
    endpoints = [(indices[source], indices[target]) for source, target, _ in edges]
    return RawGraph(list(indices), endpoints, format, [1 if weight is None else weight for weight in weights], dropped)


def get_edge_weight(attributes: Mapping[str, object]) -> float | None:
    return next((parse_edge_weight(attributes[key]) for key in WEIGHT_ATTRIBUTES if key in attributes), None)


def join_modes(left: Sequence[str], right: Sequence[str], prefixes: Sequence[str] = ("row", "column")) -> list[str]:
    """Concatenate the node names `left` and `right` of two-mode data, adding `prefixes` if they share a name."""
    if set(left).isdisjoint(right):
        return [*left, *right]
    return [f"{prefix} {name}" for prefix, mode in zip(prefixes, (left, right), strict=True) for name in mode]


def assign_node_indices(texts: NDArray[np.object_], codes: Indices) -> tuple[Indices, list[str]]:
    """Number the nodes `texts[codes]` by their first occurrence. Code 0, a blank cell, gets the index -1."""
    indices, distinct_codes = pd.factorize(np.where(codes == 0, np.nan, codes))
    return indices, texts[distinct_codes.astype(int)].tolist()


def sort_by_appearance[Name](names: Sequence[Name], endpoints: Indices) -> tuple[list[Name], Indices]:
    """Renumber the nodes by their first occurrence in `endpoints`. Isolated nodes come last."""
    first_offsets = np.full(len(names), endpoints.size)
    np.minimum.at(first_offsets, endpoints.ravel(), np.arange(endpoints.size))
    order = np.argsort(first_offsets, kind="stable")
    return [names[index] for index in order.tolist()], np.argsort(order)[endpoints]


def make_unique_names[Node](labels: Mapping[Node, Hashable]) -> list[Hashable]:
    """Return the values of `labels`, each suffixed with its node's identifier if any two are equal."""
    if len(set(labels.values())) == len(labels):
        return list(labels.values())
    return [f"{label} ({node})" for node, label in labels.items()]


def format_count(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def format_names(names: Sequence[Hashable]) -> str:
    names_text = ", ".join(f"{name!s:.30}" for name in names[:MAX_LISTED_NAMES])
    return f"{names_text}, …" if len(names) > MAX_LISTED_NAMES else names_text


def _describe_similar_names(names: Sequence[Hashable]) -> list[str]:
    """Return a note on distinct `names` that probably denote the same node, or an empty list."""
    texts = [" ".join(str(name).splitlines()) for name in names]
    normalized = unicodedata.normalize("NFKC", "\n".join(texts)).casefold()
    keys = re.sub(r"(?m)\.0*$", "", normalized).split("\n")
    first_texts: dict[str, str] = {}
    pairs = [
        (first_texts[key], text)
        for key, text in zip(keys, texts, strict=True)
        if first_texts.setdefault(key, text) != text
    ]
    if not pairs:
        return []
    left, right = pairs[0]
    difference = "letter case" if left.casefold() == right.casefold() else "a period or character width"
    remainder = f" (and {format_count(len(pairs) - 1, 'more such pair')})" if len(pairs) > 1 else ""
    return [f"{left:.30} and {right:.30} differ only by {difference}, and are kept as two nodes{remainder}"]
