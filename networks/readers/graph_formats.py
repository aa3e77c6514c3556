"""GML and Matrix Market, which networkx and SciPy parse."""

import io
import re

import networkx as nx
import numpy as np
from scipy.io import mminfo, mmread
from scipy.sparse import coo_array

from ..graph_builder import RawGraph, convert_networkx, join_modes, make_unique_names, sort_by_appearance
from ..options import Limits


def read_gml(text: str) -> RawGraph:
    # networkx rejects a duplicate edge unless the file declares a multigraph, and accepts only INF and NAN.
    text = re.sub(r"(?m)^([ \t]*graph\s*\[)", r"\1 multigraph 1 ", text, count=1)
    text = re.sub(r"(?m)(?<=[ \t-])(Inf|NaN)$", lambda match: match[0].upper(), text)
    parsed_graph = nx.parse_gml(text, label=None)
    graph = convert_networkx(parsed_graph, "GML")
    graph.names = make_unique_names(
        {
            node: next((data[key] for key in ("label", "name") if data.get(key) not in (None, "")), node)
            for node, data in parsed_graph.nodes(data=True)
        }
    )
    return graph


def infer_matrix_market_banner(text: str, has_suffix: bool) -> str | None:
    """Return a Matrix Market banner if `text` starts with a size line, or else None.

    Some repositories name plain edge lists `.mtx`.
    """
    match = re.match(r"(?:\s*%.*\n)*+\s*(\d+)[ \t]+(\d+)[ \t]+(\d+)[ \t]*\n\s*(.*)", text)
    if match is None:
        return None
    is_pattern = len(match[4].split()) == 2
    count_matches = int(match[3]) == text[match.start(4) :].rstrip().count("\n") + 1
    if (is_pattern or count_matches) if has_suffix else (is_pattern and count_matches and match[1] == match[2]):
        return f"%%MatrixMarket matrix coordinate {'pattern' if is_pattern else 'real'} general"
    return None


def read_matrix_market(text: str, label: str, limits: Limits) -> RawGraph:
    # Network Repository omits one % of the banner, and SciPy requires a final line break.
    content = ("%%" + text.lstrip().lstrip("%") + "\n").encode()
    row_count, column_count, _, _, field, symmetry = mminfo(io.BytesIO(content))
    is_square = row_count == column_count
    limits.check_graph_size(label, row_count if is_square else row_count + column_count, 0)
    matrix = coo_array(mmread(io.BytesIO(content), spmatrix=False))
    # SciPy mirrors a symmetric matrix, of which the file lists the lower triangle.
    mask = matrix.row >= matrix.col if symmetry != "general" else slice(None)
    endpoints = np.column_stack([matrix.row, matrix.col])[mask].astype(np.int64)
    names = [str(index + 1) for index in range(row_count)]
    if not is_square:
        names = join_modes(names, [str(index + 1) for index in range(column_count)])
        endpoints[:, 1] += row_count
    format = "Matrix Market" if is_square else "two-mode Matrix Market"
    dropped = [] if field == "pattern" else ["weights"]
    return RawGraph(*sort_by_appearance(names, endpoints), format, matrix.data[mask] != 0, dropped)
