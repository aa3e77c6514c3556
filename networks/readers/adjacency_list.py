"""Reads a table in which each row is a node followed by its neighbours."""

import numpy as np

from ..graph_builder import RawGraph, assign_node_indices, format_count, format_names, sort_by_appearance
from .column_names import Columns
from .errors import LayoutError
from .table import BLANK, Table


def read_adjacency_list(header: list[str], body: Table, columns: Columns | None) -> RawGraph:
    requirement = "an adjacency list requires one node in each cell"
    if body.attribute_dict_count:
        raise LayoutError(f"{requirement}, without attributes (attribute dictionaries: {body.attribute_dict_count:,})")
    for group in columns or []:
        if len(group) != 1:
            raise LayoutError(f"{requirement}, not {len(group)} joined columns")
    node_column, *neighbour_columns = (group[0] for group in columns or [[0]])
    if BLANK in (nodes := body.get_column(node_column)):
        raise LayoutError(f"{body.describe_row(int(np.argmax(nodes == BLANK)))} does not start with a node")
    # Strip the colon that follows the source node in rows such as "Ann: Bob Cy".
    if body.texts[nodes[-1]].endswith(":"):
        codes_by_text = {text: code for code, text in enumerate(body.texts)}
        nodes = np.array([codes_by_text.get(body.texts[code].removesuffix(":"), code) for code in nodes.tolist()])
    rows, cell_columns, neighbours = body.get_cells()
    mask = np.isin(cell_columns, neighbour_columns) if columns else cell_columns > 0
    rows, neighbours, texts = rows[mask], neighbours[mask], body.texts
    graph = RawGraph([], [], "an adjacency list", None, list(body.dropped), list(body.remarks))
    if not any(text.endswith(".0") for text in texts[nodes]):
        texts, neighbours = body.strip_decimal_points(neighbours, graph.remarks)

    # A value that occurs in the node column is a node. Surveys, which have a header, also pad with 0 or -99.
    has_no_row = ~np.isin(neighbours, nodes)
    is_padding = has_no_row & (body.is_missing[neighbours] | (bool(header) & (body.numbers[neighbours] <= 0)))
    if len(padding := texts[neighbours[is_padding]]):
        graph.dropped.append(f"{format_count(len(padding), 'no-tie cell')} ({padding[0]})")
    if header and (names := texts[np.unique(neighbours[has_no_row & ~is_padding])].tolist()):
        graph.remarks.append(f"kept {format_count(len(names), 'node')} with no row ({format_names(names)})")
    distinct_codes, indices = np.unique(np.concatenate([nodes, neighbours[~is_padding]]), return_inverse=True)
    endpoints = np.column_stack([indices[rows[~is_padding]], indices[len(nodes) :]])
    graph.names, graph.endpoints = sort_by_appearance(
        [text.removesuffix(":") for text in texts[distinct_codes]], endpoints
    )
    return graph


def read_sif(table: Table) -> RawGraph:
    """Cytoscape's format: a node, an interaction type, and any number of targets."""
    if (is_invalid := (table.widths == 2) | (table.get_column(0) == BLANK)).any():
        raise LayoutError(f"{table.describe_row(int(is_invalid.argmax()))} is not SIF: a node, a type, and targets")
    rows, columns, codes = table.get_cells()
    rows, columns, codes = rows[columns != 1], columns[columns != 1], codes[columns != 1]
    indices, names = assign_node_indices(table.texts, codes)
    endpoints = np.column_stack([indices[columns == 0][rows[columns > 0]], indices[columns > 0]])
    return RawGraph(names, endpoints, "SIF", None, ["interaction types", *table.dropped], list(table.remarks))
