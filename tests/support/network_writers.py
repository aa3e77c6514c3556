"""Writes graphs in third-party file formats. Each writer takes a graph, a path and a random generator."""

import textwrap
from collections.abc import Callable
from itertools import permutations
from typing import NamedTuple

import igraph
import networkx as nx
import numpy as np
import pandas as pd
import scipy.io

WRITERS = {}


class Writer(NamedTuple):
    write: Callable
    suffix: str
    may_need_options: bool = False
    """Whether the writer's output format can be ambiguous."""
    requires_indices: bool = False
    """Whether the nodes must be 0 to n - 1."""


def register_writer(suffix, **properties):
    def add_writer(write):
        WRITERS[write.__name__.removeprefix("write_")] = Writer(write, suffix, **properties)
        return write

    return add_writer


def create_random_graph(seed, requires_indices):
    """Return a random weighted graph without isolated nodes, which may be disconnected or have hubs."""
    random = np.random.default_rng(seed)
    size = int(random.integers(12, 70))
    graph = [
        lambda: nx.gnm_random_graph(size, int(size * random.uniform(1.2, 4)), seed),
        lambda: nx.barabasi_albert_graph(size, int(random.integers(2, 4)), seed),
        lambda: nx.watts_strogatz_graph(size, 4, 0.2, seed),
        lambda: nx.random_geometric_graph(size, 0.35, seed=seed),
    ][seed % 4]()
    graph = nx.convert_node_labels_to_integers(nx.Graph(graph.edges), ordering="sorted")
    max_weight = random.choice([1, 5, 40, 1000, 0])
    for _, _, data in graph.edges(data=True):
        data["weight"] = int(random.integers(1, max_weight + 1)) if max_weight else round(random.uniform(0.1, 3), 3)
    names = [
        lambda node: node,
        lambda node: node + 1,
        lambda node: 1000 + 7 * node,
        lambda node: f"n{node}",
        lambda node: "".join("bcdfgklmöt"[int(digit)] + "a" for digit in str(node)).title(),
    ][0 if requires_indices else random.integers(5)]
    return nx.relabel_nodes(graph, names)


def tabulate_edges(graph):
    return nx.to_pandas_edgelist(graph)[["source", "target", "weight"]]


def convert_to_igraph(graph):
    converted = igraph.Graph.from_networkx(graph, vertex_attr_hashable="name")
    converted.vs["name"] = list(map(str, converted.vs["name"]))
    return converted


def tabulate_contacts(graph, random, start, step):
    """Return a contact table with several rows for each edge of `graph`."""
    rows = pd.concat([tabulate_edges(graph)] * 3).sample(frac=1, random_state=random)
    return rows.assign(time=start + step * np.sort(random.integers(0, len(rows) // 2, len(rows))))


@register_writer(".csv")
def write_pandas_edges(graph, path, random):
    tabulate_edges(graph).to_csv(path, index=random.random() < 0.5, sep=str(random.choice(list(",;\t"))))


@register_writer(".csv.gz")
def write_pandas_compressed(graph, path, random):
    tabulate_edges(graph).to_csv(path)


@register_writer(".zip")
def write_pandas_zipped(graph, path, random):
    tabulate_edges(graph).to_csv(path)


@register_writer(".csv")
def write_pandas_for_excel(graph, path, random):
    encoding = str(random.choice(["cp1252", "utf-16", "utf-8-sig"]))
    tabulate_edges(graph).to_csv(path, index=False, sep=";", decimal=",", encoding=encoding, lineterminator="\r\n")


@register_writer(".csv", may_need_options=True)
def write_pandas_weighted_without_header(graph, path, random):
    tabulate_edges(graph).to_csv(path, index=False, header=False)


@register_writer(".csv", may_need_options=True)
def write_pandas_shuffled_without_header(graph, path, random):
    tabulate_edges(graph).sample(frac=1, random_state=random).to_csv(path, index=False, header=False)


@register_writer(".csv", may_need_options=True)
def write_pandas_row_numbers(graph, path, random):
    tabulate_edges(graph).iloc[:, : random.integers(2, 4)].to_csv(path, header=False)


@register_writer(".csv")
def write_pandas_unnamed_columns(graph, path, random):
    pd.DataFrame(list(graph.edges)).to_csv(path)


@register_writer(".csv")
def write_pandas_with_zeros(graph, path, random):
    nx.to_pandas_adjacency(graph).rename_axis(index="from", columns="to").stack().rename("weight").to_csv(path)


@register_writer(".csv")
def write_pandas_matrix(graph, path, random):
    matrix = nx.to_pandas_adjacency(graph)
    [matrix, matrix > 0, matrix.replace(0, np.nan), (matrix > 0).astype(int)][random.integers(4)].to_csv(path)


@register_writer(".csv")
def write_pandas_matrix_without_index(graph, path, random):
    nx.to_pandas_adjacency(graph).to_csv(path, index=False)


@register_writer(".txt")
def write_r_matrix(graph, path, random):
    nx.to_pandas_adjacency(graph).to_csv(path, sep=" ", index_label=False, quoting=2)


@register_writer(".txt", may_need_options=True)
def write_r_table(graph, path, random):
    rows = tabulate_edges(graph).set_axis(["V1", "V2", "V3"], axis=1).iloc[:, : random.integers(2, 4)]
    rows.set_axis(map(str, range(1, len(rows) + 1))).to_csv(path, sep=" ", index_label=False, quoting=2)


@register_writer(".dat", may_need_options=True)
def write_time_first(graph, path, random):
    rows = tabulate_contacts(graph, random, *[(0, 1), (31_220, 20), (1_385_982_020, 20)][random.integers(3)])
    rows[["time", "source", "target"]].to_csv(path, sep="\t", index=False, header=False)


@register_writer(".dat")
def write_sociopatterns(graph, path, random):
    rows = tabulate_contacts(graph, random, 31_220, 20)
    classes = {node: f"{random.integers(1, 4)}A" for node in graph}
    rows = rows.assign(source_class=rows["source"].map(classes), target_class=rows["target"].map(classes))
    columns = ["time", "source", "target", "source_class", "target_class"][: random.choice([3, 5])]
    rows[columns].to_csv(path, sep=" ", index=False, header=False)


@register_writer(".txt", may_need_options=True)
def write_time_last(graph, path, random):
    rows = tabulate_contacts(graph, random, *[(0, 1), (0, 20), (1_385_982_020, 20)][random.integers(3)])
    columns = ["source", "target", *["weight"][: random.integers(2)], "time"]
    rows[columns].to_csv(path, sep=" ", index=False, header=False)


@register_writer(".txt", requires_indices=True)
def write_numpy_matrix(graph, path, random):
    style = [{}, {"delimiter": ","}, {"fmt": "%8.3f"}][random.integers(3)]
    np.savetxt(path, nx.to_numpy_array(graph, range(len(graph))), **style)


@register_writer(".txt", requires_indices=True)
def write_numpy_edges(graph, path, random):
    np.savetxt(path, list(graph.edges), fmt="%d", header=str(random.choice(["", "from to", "my network"])))


@register_writer(".mtx", requires_indices=True)
def write_scipy_matrix_market(graph, path, random):
    matrix = nx.to_scipy_sparse_array(graph, range(len(graph)))
    scipy.io.mmwrite(path, matrix if random.random() < 0.7 else matrix.toarray())


@register_writer(".txt", may_need_options=True)
def write_networkx_edges(graph, path, random):
    nx.write_edgelist(graph, path, data=[True, False, ["weight"]][random.integers(3)])


@register_writer(".txt", may_need_options=True)
def write_networkx_adjacency_list(graph, path, random):
    nx.write_adjlist(graph if random.random() < 0.5 else graph.to_directed(), path)


WRITERS["networkx_edges_with_suffix"] = Writer(write_networkx_edges, ".edgelist")
WRITERS["networkx_adjacency_list_with_suffix"] = Writer(write_networkx_adjacency_list, ".adjlist")


@register_writer(".csv", may_need_options=True)
def write_nominations(graph, path, random):
    """Write `graph` as a survey table: attributes, then neighbours, with pandas, R or questionnaire padding."""
    rows = pd.DataFrame([{f"friend{rank}": friend for rank, friend in enumerate(graph[node], 1)} for node in graph])
    if random.random() < 0.5:
        rows.insert(0, "gender", random.choice(["F", "M"], len(rows)))
    rows.insert(0, "id", list(graph))
    rows.to_csv(path, index=False, na_rep=str(random.choice(["", "NA", "-"])))


@register_writer(".csv", may_need_options=True)
def write_dyads(graph, path, random):
    """Write one row per ordered node pair in each of two survey waves, with an edge indicator column."""
    tie, no_tie = [(1, 0), ("yes", "no"), ("TRUE", "FALSE"), (1, "NA"), ("x", "")][random.integers(5)]
    rows = [
        (*pair, tie if graph.has_edge(*pair) else no_tie, wave) for wave in (0, 1) for pair in permutations(graph, 2)
    ]
    header = ["ego", "alter", str(random.choice(["tie", "friend", "likes"])), "wave"]
    pd.DataFrame(rows, columns=header).to_csv(path, index=False)


@register_writer(".csv")
def write_matrix_with_remarks(graph, path, random):
    matrix = nx.to_pandas_adjacency(graph, dtype=int, weight=None).iloc[:, random.permutation(len(graph))]
    matrix.insert(int(random.choice([0, len(graph)])), "Remarks", random.choice(["", "left in May", "new"], len(graph)))
    matrix.to_csv(path)


@register_writer(".sif")
def write_cytoscape_sif(graph, path, random):
    delimiter = str(random.choice(["\t", " "]))
    path.write_text("".join(delimiter.join(map(str, [node, "pp", *graph[node]])) + "\n" for node in graph), "utf-8")


@register_writer(".dl")
def write_ucinet_matrix(graph, path, random):
    format, has_diagonal = random.choice(["fullmatrix", "upperhalf", "lowerhalf"]), random.random() < 0.5
    matrix = nx.to_numpy_array(graph)
    mask = {"fullmatrix": np.asarray, "upperhalf": np.triu, "lowerhalf": np.tril}[format](np.ones_like(matrix, bool))
    np.fill_diagonal(mask, has_diagonal)
    lines = [f"DL N={len(graph)}", f"FORMAT = {format.upper()} DIAGONAL {'PRESENT' if has_diagonal else 'ABSENT'}"]
    lines += ["LABELS:", *(f'"{node}"' for node in graph), "DATA:", *textwrap.wrap(" ".join(map(str, matrix[mask])))]
    path.write_text("\n".join(lines), "utf-8")


@register_writer(".dl")
def write_ucinet_list(graph, path, random):
    format = random.choice(["edgelist1", "nodelist1"])
    rows = graph.edges(data="weight") if format == "edgelist1" else ([node, *graph[node]] for node in graph)
    header = f"dl n={len(graph)}, format={format}\nlabels embedded:\ndata:\n"
    path.write_text(header + "\n".join(" ".join(map(str, row)) for row in rows), "utf-8")


for format, suffix in ("gml", ".gml"), ("graphml", ".graphml.bz2"), ("gexf", ".gexf"), ("pajek", ".net"):
    write = getattr(nx, f"write_{format}")
    WRITERS[f"networkx_{format}"] = Writer(lambda graph, path, _, write=write: write(graph, path), suffix)

for format in "gml", "graphml", "ncol", "pajek", "edgelist", "adjacency":
    WRITERS[f"igraph_{format}"] = Writer(
        lambda graph, path, _, format=format: convert_to_igraph(graph).write(str(path), format),
        {"pajek": ".net", "edgelist": ".txt", "adjacency": ".txt"}.get(format, f".{format}"),
        requires_indices=True,
    )


def create_edge_set(pairs):
    return set(map(frozenset, pairs))


def is_same_graph(space, graph):
    """Return whether `space` equals `graph`: by node names if they are stored, otherwise up to isomorphism."""
    actual, expected = (nx.relabel_nodes(nx.Graph(source), str) for source in (space.to_networkx(), graph))
    if set(actual) == set(expected) and create_edge_set(actual.edges) == create_edge_set(expected.edges):
        return True
    return (
        all(name.isdigit() for name in actual)
        and nx.faster_could_be_isomorphic(actual, expected)
        and igraph.Graph.from_networkx(actual).isomorphic(igraph.Graph.from_networkx(expected))
    )
