"""Reads adjacency matrices, and two-mode matrices, whose rows and columns are different nodes."""

import re
from dataclasses import replace
from itertools import zip_longest

import numpy as np
from numpy.typing import NDArray

from ..graph_builder import RawGraph, format_names, join_modes
from ..options import ReadOptions
from .errors import FormatError, LayoutError
from .table import Table

type Matrix = tuple[NDArray[np.float64], list[str], list[str]]
"""A parsed matrix: its weights (NaN for text), row labels and column labels."""

_MAX_AMBIGUOUS_SIZE = 5
"""The maximum size at which a square table may also be a short edge list."""


def read_square_matrix(table: Table, options: ReadOptions) -> RawGraph | None:
    """Parse `table` as an adjacency matrix.

    Return None if it is not square, or is ambiguous and `options.layout` is unset.
    """
    if len(table) > table.width + 2:
        return None
    if table.get_row(len(table) // 2)[0] in table.get_row(0):
        _reject_totals(table.get_row(-1)[0])
    has_numeric_corner = not np.isnan(table.numbers[table.get_column(0)[0]]) and table.cell_counts[0] >= table.width
    for has_header, has_labels in (True, True), (False, False), (True, False), (False, True):
        if options.header not in (None, has_header) or not (matrix := _parse_matrix(table, has_header, has_labels)):
            continue
        weights, row_labels, column_labels = matrix
        size, order = len(weights), _match_labels(row_labels, column_labels)
        is_undecided = has_header and has_labels and has_numeric_corner and options.header is None
        extra_columns = sorted(set(range(len(column_labels))) - set(order)) if order else []
        # A numeric extra column could be a node without a row.
        has_numeric_extra = not np.isnan(weights[:, extra_columns]).any(axis=0).all()
        weights = weights[:, order] if order else weights
        if order and 0 < np.isnan(weights).mean() < 0.1:
            row = 1 + int(np.isnan(weights).any(axis=1).argmax())
            raise FormatError(f"{table.describe_row(row)} has a matrix cell that is neither a number nor a boolean")
        if size < 2 or weights.shape[1] != size or np.isnan(weights).any() or (is_undecided and not order):
            continue
        if is_undecided:
            alternatives = ReadOptions(header=False), ReadOptions(header=True)
            raise FormatError(f"{table.describe_row(0)} could be a matrix's labels or data", *alternatives)
        is_symmetric, has_loops = np.array_equal(weights, weights.T), weights.diagonal().any()
        is_typical = size > _MAX_AMBIGUOUS_SIZE or np.isin(weights, (0, 1)).all()
        if order:
            is_evident = not has_numeric_extra and (is_typical or not has_loops or not row_labels[0].isdigit())
        else:
            is_plausible = is_typical and not has_loops and not (has_header and has_labels)
            is_evident = size > 2 and np.ptp(table.cell_counts[1:]) == 0 and (is_symmetric or is_plausible)
        if weights.any() and (is_evident or options.layout):
            note = f"the columns that name no row ({format_names([column_labels[column] for column in extra_columns])})"
            table = replace(table, dropped=table.dropped + (note,) * bool(extra_columns))
            names = row_labels or column_labels or list(map(str, range(size)))
            format = f"an adjacency matrix {'with' if has_header or has_labels else 'without'} labels"
            return _build_graph(table, np.triu(weights) if is_symmetric else weights, names, 0, format)
    return None


def read_two_mode_matrix(table: Table, header: bool | None) -> RawGraph:
    """Parse `table` as a two-mode matrix. The first row and column are labels, unless they consist of weights."""
    first_row, is_binary = table.get_row_codes(0), np.isin(table.weights, (0, 1))
    has_corner = bool(table.get_row(0)[0]) and table.cell_counts[0] >= table.width
    if header is None:
        is_counter = table.get_row(0) == list(map(str, range(max(3, table.width))))  # pandas
        header = not has_corner or is_counter or bool(np.isnan(table.weights[first_row[1:]]).any())
    labels = table.get_column(0)[int(header) :]
    are_keys = (np.diff(table.numbers[labels]) == 1).all() or is_binary[table.get_cells(1)[2][len(first_row) :]].all()
    has_keys = header and are_keys and table.is_key(0) and not is_binary[labels].all()
    has_labels = has_keys or (header and not has_corner) or bool(np.isnan(table.weights[labels]).any())
    if not (matrix := _parse_matrix(table, header, has_labels)):
        raise LayoutError(
            f"cannot read the {len(table):,} rows as a two-mode matrix, which requires aligned rows "
            "and distinct, non-empty labels"
        )
    weights, *label_lists = matrix
    if np.isnan(weights).any():
        row = int(header) + int(np.isnan(weights).any(axis=1).argmax())
        raise LayoutError(
            f"a two-mode matrix requires a number in each cell, but {table.describe_row(row)} has a non-numeric cell"
        )
    modes = (names or list(map(str, range(size))) for names, size in zip(label_lists, weights.shape, strict=True))
    format = f"a two-mode matrix {'with' if header or has_labels else 'without'} labels"
    return _build_graph(table, weights, join_modes(*modes), len(weights), format)


def _parse_matrix(table: Table, has_header: bool, has_labels: bool) -> Matrix | None:
    """Parse `table` into weights and labels. Return None if rows are misaligned, or labels are repeated or missing."""
    body, header = table.select_rows(slice(int(has_header), None)), table.get_row(0) if has_header else []
    row_labels = list(table.texts[body.get_column(0)]) if has_labels else []
    names_rows = has_labels and set(row_labels) <= set(header[1:])
    column_labels = (
        header[1:] if names_rows or (has_labels and len(header) >= body.width) else header
    )  # R omits the corner
    if names_rows:  # a column of remarks may have no label
        column_labels = [label or str(i) for i, label in zip_longest(range(2, body.width + 1), column_labels)]
    shape = len(body), max(len(column_labels), body.width - has_labels)
    for labels, size, is_expected in zip((row_labels, column_labels), shape, (has_labels, has_header), strict=True):
        if not size or (is_expected and len(set(labels) - {""}) != size):
            return None
    # Spaces cannot mark a blank cell, so with them only a lower triangle may have short rows.
    is_aligned = table.delimiter != " " or set(np.diff(body.cell_counts).tolist()) in (set(), {0}, {1})
    if not is_aligned or 3 * body.cell_counts.sum() < shape[0] * shape[1]:
        return None
    rows, columns, codes = body.get_cells(int(has_labels))
    weights = np.zeros(shape)
    weights[rows, columns] = table.weights[codes]
    return weights, row_labels, column_labels


def _match_labels(row_labels: list[str], column_labels: list[str]) -> list[int]:
    """Return the index in `column_labels` of each of `row_labels`, or [] if one is missing.

    Labels are also compared after normalisation, because R writes `Ann Lee` as `Ann.Lee` and `1` as `X1` in a header.
    """
    for normalize in str, lambda label: re.sub(r"^[XV](?=\d)|[\W_]", "", label).casefold():
        columns = {normalize(label): column for column, label in enumerate(column_labels)}
        order = [columns.get(normalize(label), -1) for label in row_labels]
        if len(set(order) - {-1}) == len(order):
            return order
    return []


def _reject_totals(*labels: str) -> None:
    if any(re.fullmatch(r"(?i)(grand )?total|sum", label) for label in labels):
        raise FormatError("its last row or column holds totals; delete them")


def _build_graph(table: Table, weights: NDArray[np.float64], names: list[str], offset: int, format: str) -> RawGraph:
    _reject_totals(names[len(weights) - 1], names[-1])
    rows, columns = np.nonzero(weights)
    dropped = [*["weights"] * bool((weights[rows, columns] != 1).any()), *table.dropped]
    endpoints = np.column_stack([rows, columns + offset])
    return RawGraph(names, endpoints, format, weights[rows, columns], dropped, list(table.remarks))
