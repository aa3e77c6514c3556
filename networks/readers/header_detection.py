"""Splits a table into title lines, a header and a body."""

import re
from dataclasses import replace

import numpy as np

from ..graph_builder import format_count
from ..options import ReadOptions
from .column_names import are_two_modes, find_endpoint_columns, has_role
from .errors import FormatError
from .table import Table

MAX_TITLE_ROWS = 30


def split_header(table: Table, options: ReadOptions) -> tuple[list[str], Table]:
    """Return the header of `table` (empty if none) and its body. Raise `FormatError` if the first row is ambiguous."""
    if (header_row := find_known_header(table, options)) is not None:
        table = _drop_first_rows(table, header_row)
    else:
        # In an adjacency list, a row with one word is an isolated node.
        if options.layout != "adjacency-list" or options.header or " " in table.get_row(0)[0]:
            table = drop_titles(table)
        if not (_detect_header(table) if options.header is None else options.header):
            return _parse_commented_header(table, options), table
    has_only_words = np.isnan(table.numbers[table.get_row_codes(0)]).all()
    header, body = (
        table.get_row(0),
        _drop_header_copies(table, 0) if has_only_words else table.select_rows(slice(1, None)),
    )
    if not len(body):
        raise FormatError("it has a header, and no edges")
    if (body.cell_counts == table.cell_counts[0] + 1).all() and body.width > len(header) and body.is_key(0):
        is_ascending = (np.diff(body.numbers[body.get_column(0)]) > 0).all()
        if is_ascending or body.width != 3 or not body.is_numeric(2):
            return ["", *header], body  # R writes no header for row names
    return header, body


def find_known_header(table: Table, options: ReadOptions) -> int | None:
    """Return the index of the first row that names two endpoints or a column in `options.columns`, or None."""
    requested_names = {name.strip() for name in (options.columns or "").split(",") if not name.strip().isdigit()}
    requested_names -= {"", "none"}
    for row in range(0 if options.header is False else min(MAX_TITLE_ROWS, len(table))):
        if requested_names.intersection(names := table.get_row(row)):
            return row
        if (endpoints := find_endpoint_columns(names)) and (row == 0 or len(names) <= table.cell_counts[-1]):
            body = _drop_header_copies(table, row).select_rows(slice(row, None))
            # The row is data if its names, or those at the start of the rows above it, are also nodes.
            codes = [*table.get_row_codes(row)[list(endpoints[:2])], *table.get_column(0)[:row]]
            if not np.isin(codes, body.get_distinct_codes(0, *endpoints[:2])).any():
                return row
    return None


def drop_titles(table: Table) -> Table:
    """Remove the leading one-cell rows of `table` (titles or counts), unless they match a node name's pattern."""
    if not (row_count := min(MAX_TITLE_ROWS, int(np.argmax(table.widths > 1)))):
        return table
    node_names = set(table.texts[table.select_rows(slice(row_count, None)).get_distinct_codes(0, 1)])
    count_texts, name_patterns = (
        {str(len(table) - row_count), str(len(node_names))} - node_names,
        set(map(_get_name_pattern, node_names)),
    )
    titles = table.texts[table.get_column(0)[:row_count]]
    is_node = [title not in count_texts and _get_name_pattern(title) in name_patterns for title in titles]
    return _drop_first_rows(table, [*is_node, True].index(True))


def _get_name_pattern(name: str) -> str:
    return "letter" if len(name) == 1 and name.isalpha() else re.sub(r"\d+", "0", name)


def _drop_first_rows(table: Table, title_count: int) -> Table:
    note = f"{format_count(title_count, 'title line')} ({' '.join(table.get_row(0)):.30})"
    return replace(table.select_rows(slice(title_count, None)), dropped=table.dropped + (note,) * bool(title_count))


def _drop_header_copies(table: Table, row: int) -> Table:
    """Remove every copy of the header `row` from `table`, since concatenated files repeat their header."""
    matches = [table.get_column(column) == code for column, code in enumerate(table.get_row_codes(row)[:8])]
    return table.select_rows(~np.all([table.widths == table.widths[row], *matches], axis=0))


def _parse_commented_header(table: Table, options: ReadOptions) -> list[str]:
    for comment in reversed(table.leading_comments):
        names = re.split(r"[\s,;|]+", comment.replace('"', "").strip("#%/ \t,;|"))
        is_requested = options.columns and set(options.columns.split(",")) <= set(names)
        if len(names) == table.width and (is_requested or find_endpoint_columns(names)):
            return names
    return []


def _detect_header(table: Table) -> bool:
    first_row, codes, body = table.get_row(0), table.get_row_codes(0), _drop_header_copies(table, 0)
    if not len(body) or len(first_row) < 2:
        return False
    recurs = np.isin(codes, body.get_cells()[2]) & ~table.is_missing[codes]
    is_new_word = np.isnan(table.numbers[codes]) & ~table.is_missing[codes] & ~recurs
    heads_numbers = any(body.is_numeric(column) for column in np.flatnonzero(is_new_word[: body.width])[:8])
    is_counter = first_row == list(map(str, range(len(first_row))))  # the default column names of pandas
    if (len(first_row) > 2 and not first_row[0]) or (is_counter and not body.is_numeric(0)):
        return True
    if is_new_word.all() and (heads_numbers or has_role(first_row[0], "node key") or are_two_modes(*first_row[:2])):
        return True
    if is_new_word.any() and not recurs.any():
        is_ambiguous = (
            heads_numbers or len({_get_name_pattern(name) for name in [*first_row[:2], *body.get_row(-1)[:2]]}) > 1
        )
    else:
        nodes = table.numbers[body.get_distinct_codes(0, 1)]
        has_counts = first_row[-1] == str(len(table) - 1) and table.numbers[codes[0]] >= nodes.max(initial=len(nodes))
        names_endpoints = find_endpoint_columns(first_row) is not None and min(map(len, first_row)) > 1
        is_counter &= table.delimiter != " " and not recurs[0]
        is_ambiguous = heads_numbers or has_counts or names_endpoints or is_counter
    if is_ambiguous:
        alternatives = ReadOptions(header=True), ReadOptions(header=False)
        raise FormatError(f"{table.describe_row(0)} could be a header or data", *alternatives)
    return False
