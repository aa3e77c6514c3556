"""Reads a table with one row per edge."""

import re

import numpy as np

from ..graph_builder import Indices, RawGraph, assign_node_indices, join_modes
from ..options import ReadOptions
from .column_names import Columns, format_columns, has_role
from .errors import FormatError, LayoutError
from .table import BLANK, Table, encode_table

MAX_INSPECTED_COLUMNS = 30


def read_edge_list(header: list[str], body: Table, columns: Columns, is_two_mode: bool, is_explicit: bool) -> RawGraph:
    if len(columns) > 3 or sum(map(len, columns[2:])) > 1:
        raise LayoutError(
            "for a list of edges, columns must list two endpoints and at most one tie column, "
            f"not {sum(map(len, columns[2:]))} tie columns"
        )
    titles = ["+".join(header[i] if header[i:] and header[i] else str(i + 1) for i in group) for group in columns]
    format = f"a {'two-mode ' * is_two_mode}list of edges in columns {titles[0]:.30} and {titles[1]:.30}"
    dropped = [*["weights or other extra columns"] * (body.width > 2), *body.dropped]
    graph = RawGraph([], [], format, None, dropped, list(body.remarks))
    if len(columns[0]) + len(columns[1]) > 2:
        cells = [zip(*(body.texts[body.get_column(i)] for i in group), strict=True) for group in columns if group]
        rows = zip(*(map(" ".join, group) for group in cells), strict=True)
        body, header = encode_table(rows, body.line_numbers.tolist(), body.delimiter), []
        columns = [[0], [1], [2][: len(cells) - 2]]

    (source,), (target,), *tie = columns
    endpoints = _get_endpoints(body, source, target, graph)
    pairs = body.select_rows(is_pair := (endpoints != BLANK).all(axis=1))
    for column in tie[0] if tie else _choose_tie_column(header, pairs, source, target, is_explicit):
        graph.weights = np.nan_to_num(body.weights[pairs.get_column(column)], nan=1)
        graph.format += f", with ties in column {titles[2] if tie else format_columns(header, column)}"
    texts = body.texts
    is_decimal = [
        all(re.fullmatch(r"-?\d+[.,]0", text) for text in texts[body.get_distinct_codes(i)]) for i in (source, target)
    ]
    if is_decimal[0] != is_decimal[1]:
        texts, endpoints = body.strip_decimal_points(endpoints, graph.remarks)
    if is_two_mode:
        (left, left_names), (right, right_names) = (assign_node_indices(texts, codes) for codes in endpoints.T)
        prefixes = titles[:2] if header and titles[0] != titles[1] else ["left", "right"]
        graph.names = join_modes(left_names, right_names, prefixes)
        graph.endpoints = np.column_stack([left, right + len(left_names)])[is_pair]
    else:
        indices, graph.names = assign_node_indices(texts, endpoints.ravel())
        graph.endpoints = indices.reshape(-1, 2)[is_pair]
    if not header and body.get_row(0)[:2] == ["0", "1"] and body.delimiter == ",":
        graph.remarks.append("its first row (0, 1) was read as an edge; if pandas wrote it, set the header option")
    return graph


def _get_endpoints(body: Table, source: int, target: int, graph: RawGraph) -> Indices:
    """Return the codes in columns `source` and `target`. A row with one endpoint declares a node, or is a footer."""
    endpoints = np.column_stack([body.get_column(source), body.get_column(target)])
    is_pair = (endpoints != BLANK).all(axis=1)
    nodes = body.select_rows(is_pair).get_distinct_codes(source, target)
    words = nodes[np.isnan(body.numbers[nodes])]
    could_end_in_footer = len(nodes) > 20 or body.get_row(-1)[0].lower() == "total"
    if not len(words):
        endpoints[body.is_missing[endpoints]] = BLANK  # among numbers, NA is a missing endpoint
    elif could_end_in_footer and body.select_rows(slice(-1)).is_numeric(source, target):
        raise FormatError(f"{body.describe_row(-1)} is not an edge like the others; delete it, or start it with '# '")
    elif "NA" in body.texts[endpoints[body.is_missing[endpoints]]]:
        graph.remarks.append("NA was read as a node's name; a missing endpoint must be blank")

    is_declaration = ~is_pair & ~np.isin(names := endpoints.max(axis=1), nodes)
    if 2 * (~is_pair & ~is_declaration).sum() > len(body):
        raise FormatError("most of its rows have one endpoint; save it with one edge per line")
    for row in np.flatnonzero(is_declaration & np.isnan(body.numbers[names]) & (names != BLANK)).tolist():
        text = body.texts[names[row]]
        is_footer = not len(words) or re.search(r"(?i)^total\b|: |\S+ \S+ \S+ ", text)
        if body.cell_counts[row] == 1 and re.fullmatch(r"\S+[\s,;|]+\S+", text) and ": " not in text:
            alternatives = [ReadOptions(delimiter="space")] * (body.delimiter == "\t")
            raise FormatError(f"{body.describe_row(row)} lacks the delimiter {body.delimiter!r}", *alternatives)
        if is_footer and row >= len(body) - 3:
            graph.dropped.append(f"the footer in {body.describe_row(row)}")
            endpoints[row] = BLANK
    return endpoints


def find_tie_columns(header: list[str], body: Table, source: int, target: int) -> list[int]:
    """Return the columns of `body`, other than `source` and `target`, that could mark some rows as no tie."""
    columns = []
    for column, name in enumerate((header or ["?"] * body.width)[:MAX_INSPECTED_COLUMNS]):
        weights = body.weights[codes := body.get_column(column)]
        if column not in (source, target) and weights.any() and not weights.all():
            steps = np.diff(weights)  # row numbers and timestamps can start at 0
            is_regular = (steps == 1).all() or ((steps >= 0) & (steps % 10 == 0)).all()
            is_counter = is_regular and np.count_nonzero(steps) > 1
            could_be_tie = not is_counter and not has_role(name, "time", "identifier", "row number")
            has_negation = not {"no", "none"}.isdisjoint(map(str.lower, body.texts[np.unique(codes[weights == 0])]))
            if has_role(name, "weight", "relation") or has_negation or (could_be_tie and body.contains_weights(column)):
                columns.append(column)
    return columns


def _choose_tie_column(header: list[str], body: Table, source: int, target: int, is_explicit: bool) -> list[int]:
    """Return the weight column of `body`, if any. Raise `FormatError` if another column may mark rows as no tie."""
    weight_columns = [i for i, name in enumerate(header) if i not in (source, target) and has_role(name, "weight")]
    selected_columns = list(filter(body.contains_weights, weight_columns))[:1]
    if body.attribute_dict_count and not header and len(body):
        selected_columns = [body.width - 1]
    ties = body.select_rows(body.weights[body.get_column(selected_columns[0])] != 0) if selected_columns else body
    for column in find_tie_columns(header, body, source, target):
        is_named = bool(header) and has_role(header[column], "weight", "relation")
        if (is_named or not (is_explicit or selected_columns)) and not body.weights[ties.get_column(column)].all():
            specifications = [format_columns(header, source, target, tie) for tie in (column, *selected_columns)]
            specifications.append(format_columns(header, source, target) + ",none")
            reason = f"column {format_columns(header, column)} has values such as 0, no or blank, which may mean no tie"
            raise FormatError(reason, *(ReadOptions(columns=specification) for specification in specifications))
    return selected_columns
