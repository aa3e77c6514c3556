"""UCINET DL files: matrices, edge lists and node lists, with one mode or two."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ..graph_builder import RawGraph, join_modes, sort_by_appearance
from ..options import Layout, Limits, ReadOptions
from ..tie_values import WORD_WEIGHTS
from .errors import FormatError

DL_BANNER = re.compile(r"(?i)\s*dl[\s,]+(n[rcm]?[\s=]+\d|format\b)")

type Tie = tuple[int, int, float]

_ABBREVIATIONS = {"fm": "fullmatrix", "uh": "upperhalf", "lh": "lowerhalf", "el1": "edgelist1", "el2": "edgelist2"}
_ABBREVIATIONS |= {"nl1": "nodelist1", "nl2": "nodelist2", "edgelist": "edgelist1", "nodelist": "nodelist1"}
_LABEL_KEYWORD = re.compile(r"(?i)\b(?:(row|col(?:umn)?|matrix|level)\s+)?labels\s*(?:=?\s*(embedded)\s*:?|:)")
_SETTING = re.compile(r"(?i)\b(n[rcm]?(?=[\s=]+\d)|format|diagonal)[\s=]+(\w+)")


@dataclass
class _Mode:
    """The nodes that index the rows or the columns."""

    size: int
    indices: dict[str, int]
    """The index of each node, keyed by its label."""

    def get_index(self, token: str, is_label: bool) -> int:
        if is_label:
            index = self.indices.setdefault(token, len(self.indices))
        else:
            index = int(token) - 1 if token.isdigit() else -1
        if not 0 <= index < self.size:
            raise FormatError(f"{token:.30} is not one of the {self.size:,} nodes that its DL header declares")
        return index

    def get_names(self, first_number: int) -> list[str]:
        node_numbers = (str(index + first_number) for index in range(len(self.indices), self.size))
        return [
            *self.indices,
            *(f"unlabelled {node_number}" if self.indices else node_number for node_number in node_numbers),
        ]


def read_dl(text: str, options: ReadOptions, label: str, limits: Limits) -> RawGraph:
    header, *data = re.split(r"(?i)\bdata\s*:", text, maxsplit=1)
    settings = {name.lower(): value.lower() for name, value in reversed(_SETTING.findall(header))}  # labels come later
    sizes = [settings.get(name, settings.get("n", "")) for name in ("nr", "nc")]
    if not data:
        raise FormatError("a UCINET DL file requires a DATA: line after its header")
    if not all(map(str.isdigit, sizes)):
        raise FormatError(
            f"a UCINET DL file requires N, or NR and NC, as integers, "
            f"not {sizes[0]!r:.30} rows and {sizes[1]!r:.30} columns"
        )
    format = settings.get("format", "fullmatrix")
    format = _ABBREVIATIONS.get(format, format)
    if format not in _ABBREVIATIONS.values():
        raise FormatError(f"the DL format {format:.30} is not supported; export a fullmatrix or an edgelist1")
    is_list = "list" in format
    labels, embedded_axes = _parse_labels(header)
    has_common_labels = bool(labels["row"]) and labels["row"] == labels["col"]
    is_two_mode = format.endswith("2") or ("nr" in settings and not is_list and not has_common_labels)
    if sizes[0] != sizes[1] and not is_two_mode:
        raise FormatError(f"the DL format {format} requires NR equal to NC, not {sizes[0]} and {sizes[1]}")
    limits.check_graph_size(label, int(sizes[0]) + is_two_mode * int(sizes[1]), 0)
    _check_options(options, format, is_two_mode)
    rows = _create_mode(int(sizes[0]), labels["row"] or ([] if is_two_mode else labels["col"]))
    columns = _create_mode(int(sizes[1]), labels["col"]) if is_two_mode else rows
    matrix_count = int(settings.get("nm", 1))
    if is_list:
        entries = _parse_list(data[0], format, rows, columns, embedded_axes)
    else:
        has_diagonal = settings.get("diagonal") != "absent"
        entries = _parse_matrices(data[0], format, rows, columns, embedded_axes, has_diagonal, matrix_count)
    ties = np.array(list(entries)).reshape(-1, 3)

    names, endpoints = rows.get_names(int(is_list)), ties[:, :2].astype(np.int64)
    if is_two_mode:
        column_names = columns.get_names(int(is_list))
        if is_list:
            names, endpoints[:, 0] = sort_by_appearance(names, endpoints[:, 0])
            column_names, endpoints[:, 1] = sort_by_appearance(column_names, endpoints[:, 1])
        names, endpoints = join_modes(names, column_names), endpoints + np.array([0, rows.size])
    elif is_list:
        names, endpoints = sort_by_appearance(names, endpoints)
    dropped = [] if np.isin(ties[:, 2], (0, 1)).all() else ["weights"]
    remarks = [f"its {matrix_count} relations were merged"] if matrix_count > 1 else []
    return RawGraph(names, endpoints, f"{'two-mode ' * is_two_mode}UCINET DL ({format})", ties[:, 2], dropped, remarks)


def _check_options(options: ReadOptions, format: str, is_two_mode: bool) -> None:
    """Raise `FormatError` if `options` sets anything other than the layout that the DL header declares."""
    layout: Layout = "two-mode-matrix" if is_two_mode else "matrix"
    if "list" in format:
        layout = "two-mode-edges" if is_two_mode else "edges" if format == "edgelist1" else "adjacency-list"
    if option_names := [
        name for name, value in options.get_explicit_options().items() if (name, value) != ("layout", layout)
    ]:
        raise FormatError(
            f"it is UCINET DL ({format}), which declares its own structure; do not set {' and '.join(option_names)}"
        )


def _split_tokens(text: str) -> list[str]:
    return [quoted or bare for quoted, bare in re.findall(r'"([^"\n]*)"|([^\s,]+)', text)]


def _parse_labels(header: str) -> tuple[dict[str, list[str]], set[str]]:
    """Return the listed labels of "row" and "col", and which of the two have labels embedded in the data."""
    labels: dict[str, list[str]] = {"row": [], "col": []}
    embedded_axes: set[str] = set()
    _, *parts = _LABEL_KEYWORD.split(header)
    for target, is_embedded, section in zip(parts[::3], parts[1::3], parts[2::3], strict=True):
        for axis in labels.keys() & ({target[:3].lower()} if target else labels.keys()):
            if is_embedded:
                embedded_axes.add(axis)
            else:
                labels[axis] = _split_tokens(re.sub(r"(?i)\b(format|diagonal|n[rcm]?)\s*=\s*\w+", "", section))
    return labels, embedded_axes


def _create_mode(size: int, labels: list[str]) -> _Mode:
    if labels and not len(labels) == len(set(labels)) == size:
        raise FormatError(f"its DL header lists {len(set(labels)):,} distinct labels for {size:,} nodes")
    return _Mode(size, {label: index for index, label in enumerate(labels)})


def _parse_weight(token: str) -> float:
    try:
        return WORD_WEIGHTS[token.lower()] if token.lower() in WORD_WEIGHTS else float(token)
    except ValueError:
        raise FormatError(f"its DL data have {token:.30} where a number is expected") from None


def _parse_list(data: str, format: str, rows: _Mode, columns: _Mode, embedded_axes: set[str]) -> Iterator[Tie]:
    for line in data.split("\n"):
        tokens = _split_tokens(line)
        if tokens in ([], ["!"]):  # ! separates relations
            continue
        row, is_edge = rows.get_index(tokens[0], "row" in embedded_axes), format.startswith("edge")
        if is_edge and len(tokens) > 3:
            raise FormatError(
                f"the DL edge {line.strip():.50} has more than 3 fields; quote labels that contain spaces"
            )
        weight = _parse_weight(tokens[2]) if is_edge and len(tokens) == 3 else 1.0
        for token in tokens[1:2] if is_edge else tokens[1:]:
            yield row, columns.get_index(token, "col" in embedded_axes), weight


def _parse_matrices(
    data: str, format: str, rows: _Mode, columns: _Mode, embedded_axes: set[str], has_diagonal: bool, matrix_count: int
) -> Iterator[Tie]:
    """Yield the ties of the `matrix_count` matrices in `data`, ignoring line breaks, since UCINET wraps long rows."""
    tokens = iter(_split_tokens(data))

    def read_token() -> str:
        if (token := next(tokens, None)) is None:
            raise FormatError(f"its data have fewer cells than the {format} that its DL header declares")
        return token

    for _ in range(matrix_count):
        indices = [
            columns.get_index(read_token(), True) if "col" in embedded_axes else index for index in range(columns.size)
        ]
        for position in range(rows.size):
            row = rows.get_index(read_token(), True) if "row" in embedded_axes else position
            start, stop = (
                position if format == "upperhalf" else 0,
                position + 1 if format == "lowerhalf" else columns.size,
            )
            for column in range(start, stop):
                if (has_diagonal or column != position) and (weight := _parse_weight(read_token())):
                    yield row, indices[column], weight
    if next(tokens, None) is not None:
        raise FormatError(f"its data have more cells than the {format} that its DL header declares")
