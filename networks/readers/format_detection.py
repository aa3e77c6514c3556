"""The table formats that identify themselves, as docs/networks.md lists them. Any other table needs options."""

import re
from dataclasses import replace

import numpy as np

from ..graph_builder import RawGraph
from ..options import ReadOptions
from .adjacency_list import read_adjacency_list, read_sif
from .column_names import are_two_modes, find_endpoint_columns, has_role, parse_columns
from .edge_list import read_edge_list
from .errors import FormatError, LayoutError
from .header_detection import drop_titles, find_known_header, split_header
from .matrix import read_square_matrix, read_two_mode_matrix
from .table import Table

_EDGE_LIST_SUFFIXES = {".edgelist", ".edges", ".ncol"}
_MIN_UNIX_TIME = 1e8


def read_table(table: Table, suffixes: set[str], options: ReadOptions) -> RawGraph:
    if table.width < 2:
        alternatives = [ReadOptions(delimiter=symbol) for symbol in re.findall(r'[^\w\s"]', table.get_row(-1)[0])]
        raise FormatError("it has a single column: no line has two cells", *alternatives)
    is_automatic = options.layout is None and options.columns is None
    if is_automatic and ".adjlist" in suffixes:
        options = replace(options, layout="adjacency-list", header=bool(options.header))
    elif options.layout == "two-mode-matrix":
        return read_two_mode_matrix(drop_titles(table), options.header)
    elif options.layout == "matrix" or (is_automatic and find_known_header(table, options) is None):
        if is_automatic and ".sif" in suffixes:
            return read_sif(table.select_rows(slice(int(bool(options.header)), None)))
        if not table.attribute_dict_count and (matrix := read_square_matrix(drop_titles(table), options)):
            return matrix
        if options.layout:
            raise LayoutError(f"with {len(table):,} rows and {table.width:,} columns, it is not a square matrix")

    header, body = split_header(table, options)
    columns = None if options.columns is None else parse_columns(options.columns, header, body.width)
    if options.layout == "adjacency-list":
        return read_adjacency_list(header, body, columns)
    source, target = (columns[0][0], columns[1][0]) if columns else _find_endpoints(header, body, suffixes, options)
    is_two_mode = _detect_two_modes(header, body, source, target, options)
    return read_edge_list(header, body, columns or [[source], [target]], is_two_mode, is_explicit=bool(columns))


def _find_endpoints(header: list[str], body: Table, suffixes: set[str], options: ReadOptions) -> tuple[int, int]:
    if header and body.width > len(header):
        row = body.describe_row(int(np.argmax(body.widths > len(header))))
        raise LayoutError(f"{row} has more cells than the header; quote cells that contain {body.delimiter!r}")
    if any(has_role(name, "nomination") for name in header[2:]):
        raise LayoutError("it looks like a survey, with several nominations in each row")
    if endpoints := find_endpoint_columns(header):
        source, target, is_conclusive = endpoints
        is_leading = all(has_role(name, "row number", "time") for name in header[: min(source, target)])
        evidence = is_conclusive, is_leading, not _contains_dates(body, source)
        if (is_conclusive or body.count_shared_values(source, target)) and sum(evidence) >= 2:
            return source, target

    width, is_rectangular = max(len(header), body.width), not header and body.widths.min() == body.width
    is_declared = body.attribute_dict_count or suffixes & _EDGE_LIST_SUFFIXES or _has_konect_banner(body, "a?sym|bip")
    if is_declared and not header:
        has_intact_names = body.delimiter != " " or body.is_numeric(0) or body.count_shared_values(0, 1) or width == 2
        if body.attribute_dict_count:
            has_intact_names = width == 3
        if is_rectangular and has_intact_names and body.is_numeric(*range(2, min(width, 8))):
            return 0, 1
        if body.attribute_dict_count or (width > 2 and body.delimiter == " " and not body.is_numeric(0)):
            raise LayoutError('its node names may contain spaces; networkx preserves them with delimiter="\\t"')
    first_column = int(width == 3 and bool(header) and has_role(header[0], "row number"))
    if width - first_column == 2:
        has_attribute = bool(header) and has_role(header[-1], "node attribute") and body.is_key(first_column)
        if options.layout is None and (has_attribute or _is_node_table(body, first_column)):
            raise LayoutError("it appears to be a table of nodes or measurements, not of edges")
        return first_column, first_column + 1
    # A contact list is `t i j` or `t i j class class`, as SocioPatterns writes it, or `i j t`.
    for time_column, source in {3: [(0, 1), (2, 0)], 5: [(0, 1)]}.get(width, []) if is_rectangular else []:
        is_network = body.count_shared_values(source, source + 1) > body.count_shared_values(time_column, 1)
        if is_network and _contains_timestamps(body, time_column) and not body.has_loops(source, source + 1):
            return source, source + 1
    if header and has_role(header[0], "node key") and body.is_key(0):
        raise LayoutError(f"it appears to be a table of nodes, with one row for each {header[0]}")
    raise LayoutError(f"no header, suffix or banner identifies the endpoints among its {width:,} columns")


def _has_konect_banner(table: Table, graph_types: str) -> bool:
    return any(re.match(rf"%\s*({graph_types})\b", comment) for comment in table.leading_comments[:1])


def _is_node_table(body: Table, first_column: int) -> bool:
    """Return whether `body` lists nodes in `first_column`, followed by an attribute.

    One row per node is not sufficient, since a path, a ring or a tree also has that.
    """
    shared_count, value_codes = (
        body.count_shared_values(first_column, first_column + 1),
        body.get_distinct_codes(first_column + 1),
    )
    if not shared_count and (np.modf(body.numbers[value_codes])[0] > 0).any():
        return True
    has_row_per_node = len(body) > 2 and len(value_codes) > 1 and body.is_key(first_column)
    return has_row_per_node and (4 * shared_count < len(body) or body.has_loops(first_column, first_column + 1))


def _contains_dates(body: Table, column: int) -> bool:
    pattern = r"\d+[-/.]\d+[-/.]\d+( |T|$)|\d+:\d\d|(1[89]|20)\d\d$"
    return all(re.match(pattern, text) for text in body.texts[body.get_distinct_codes(column)])


def _contains_timestamps(body: Table, column: int) -> bool:
    """Return whether `column` holds dates, ascending Unix times, or ascending sensor ticks at multiples of 10 s."""
    steps = np.diff(times := body.numbers[body.get_column(column)])
    if np.isnan(times).all():
        return _contains_dates(body, column)
    has_ticks = np.count_nonzero(steps) >= 3 and (steps % 10 == 0).all()
    return bool((steps >= 0).all() and (has_ticks or times[0] >= _MIN_UNIX_TIME))


def _detect_two_modes(header: list[str], body: Table, source: int, target: int, options: ReadOptions) -> bool:
    """Return whether equal values in the columns `source` and `target` denote different nodes."""
    if options.layout or _has_konect_banner(body, "bip"):
        return options.layout != "edges"
    column_names = [header[column] for column in (source, target) if column < len(header)]
    if (
        len(column_names) < 2
        or find_endpoint_columns(column_names)
        or all(has_role(name, "placeholder") for name in column_names)
    ):
        return False
    if are_two_modes(*column_names):
        return True
    are_ids = all(name.lower().endswith("id") for name in column_names)
    shares_values = body.count_shared_values(source, target) or body.has_loops(source, target)
    if shares_values and body.is_numeric(source, target) and (are_ids or options.columns is None):
        alternatives = [ReadOptions("two-mode-edges"), ReadOptions("edges")]
        reason = (
            f"a number in {column_names[0]:.30} and the same number in {column_names[1]:.30} could be one node or two"
        )
        raise FormatError(reason, *(alternatives if are_ids else reversed(alternatives)))
    if not shares_values and options.columns is None and options.header is None:
        raise LayoutError(
            f"no known header identifies {column_names[0]:.30} and {column_names[1]:.30} as the endpoints of edges"
        )
    return False
