"""Pajek networks and projects. networkx would merge vertices that share a label, and misread most sections."""

import re
from collections.abc import Iterator

import numpy as np

from ..graph_builder import RawGraph, format_count, make_unique_names
from ..options import Limits
from .errors import FormatError

type Line = tuple[int, list[str]]
type Section = tuple[list[str], list[Line]]
type Tie = tuple[int, int, float]

_OTHER_OBJECT_KEYWORDS = ("*partition", "*vector", "*permutation", "*cluster", "*hierarchy")
_TIE_KEYWORDS = ("*edges", "*arcs", "*edgeslist", "*arcslist", "*matrix")


def read_pajek(text: str, label: str, limits: Limits) -> RawGraph:
    """Parse the Pajek file `text`. Only the first network of a project file is read."""
    networks = _split_networks(text)
    if not networks:
        raise FormatError("a Pajek file requires a network with a *Vertices line")
    (heading, vertices), *sections = networks[0]
    if len(heading) < 2 or not all(word.isdigit() for word in heading[1:3]):
        raise FormatError(f"*Vertices must be followed by the vertex count, not {' '.join(heading[1:3])!r:.40}")
    vertex_count, first_mode_size = int(heading[1]), int(heading[2]) if len(heading) > 2 else 0
    limits.check_graph_size(label, vertex_count, 0)

    labels = {vertex: str(vertex) for vertex in range(1, vertex_count + 1)}
    for line_number, fields in vertices:
        if not fields[0].isdigit() or int(fields[0]) not in labels:
            raise _create_line_error(line_number, fields, "*vertices")
        labels[int(fields[0])] = fields[1] if len(fields) > 1 else fields[0]
    ties = np.array(
        [tie for (keyword, *_), lines in sections for tie in _parse_ties(keyword, lines, vertex_count, first_mode_size)]
    )
    ties = ties.reshape(-1, 3)

    dropped = ["direction"] if any(keyword.startswith("*arcs") and lines for (keyword, *_), lines in sections) else []
    if not np.isin(ties[:, 2], (0, 1)).all():
        dropped.append("weights")
    if len(networks) > 1:
        dropped.append(format_count(len(networks) - 1, "further network"))
    return RawGraph(
        make_unique_names(labels),
        ties[:, :2] - 1,
        "two-mode Pajek" if first_mode_size else "Pajek",
        ties[:, 2],
        dropped,
    )


def _split_networks(text: str) -> list[list[Section]]:
    """Split `text` into networks, each a list of sections that starts with *Vertices."""
    networks: list[list[Section]] = []
    lines: list[Line] = []
    in_network = True
    for line_number, line in enumerate(text.split("\n"), 1):
        fields = (
            line.split()
            if '"' not in line
            else [quoted or bare for quoted, bare in re.findall(r'"([^"]*)"|(\S+)', line)]
        )
        if not fields or fields[0].startswith(("%", "#")):
            continue
        if not fields[0].startswith("*"):
            lines.append((line_number, fields))
            continue
        keyword, lines = fields[0].lower(), []
        if keyword == "*network" or keyword in _OTHER_OBJECT_KEYWORDS:
            in_network = keyword == "*network"
        elif in_network and keyword == "*vertices":
            networks.append([([keyword, *fields[1:]], lines)])
        elif in_network and networks and keyword in _TIE_KEYWORDS:
            networks[-1].append(([keyword], lines))
    return networks


def _parse_ties(keyword: str, lines: list[Line], vertex_count: int, first_mode_size: int) -> Iterator[Tie]:
    if keyword == "*matrix":
        yield from _parse_matrix(lines, vertex_count, first_mode_size)
        return
    for line_number, line in lines:
        fields = line[1:] if line[0].endswith(":") else line  # skip the relation number
        try:
            if keyword.endswith("list"):
                ties = [(abs(int(fields[0])), abs(int(target)), 1.0) for target in fields[1:]]
            else:
                has_weight = len(fields) > 2 and not fields[2][0].isalpha() and fields[2][0] != "["
                ties = [(int(fields[0]), int(fields[1]), float(fields[2]) if has_weight else 1.0)]
        except ValueError, IndexError:
            raise _create_line_error(line_number, line, keyword) from None
        for tie in ties:
            if not (0 < tie[0] <= vertex_count and 0 < tie[1] <= vertex_count):
                raise _create_line_error(line_number, line, keyword)
            yield tie


def _parse_matrix(lines: list[Line], vertex_count: int, first_mode_size: int) -> Iterator[Tie]:
    """Yield the ties of a *Matrix section. In a two-mode network, rows are the first mode and columns the second."""
    shape = first_mode_size or vertex_count, vertex_count - first_mode_size
    cells = np.array([cell for _, fields in lines for cell in fields], float)
    if len(cells) != shape[0] * shape[1]:
        raise FormatError(f"its *Matrix has {len(cells):,} cells, expected {shape[0]} rows of {shape[1]}")
    for row, column in np.argwhere(cells.reshape(shape)).tolist():
        yield row + 1, first_mode_size + column + 1, cells[row * shape[1] + column]


def _create_line_error(line_number: int, fields: list[str], section: str) -> FormatError:
    return FormatError(f"line {line_number} ({' '.join(fields):.40}) is not valid in a {section} section")
