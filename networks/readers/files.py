"""Opens a network file, identifies its format, and calls that format's reader."""

import io
import logging
import os
import re
import zipfile
from functools import lru_cache
from pathlib import Path, PurePosixPath

import filetype
import ftfy
import networkx as nx
from pandas.io.common import get_handle, infer_compression

from ...errors import CooplabError
from ..graph_builder import RawGraph, convert_networkx, format_names
from ..options import DEFAULT_READ_OPTIONS, LIMITS, Layout, Limits, ReadOptions
from ..space import Space
from . import graph_formats, xml_formats
from .errors import FormatError, NetworkFileError
from .pajek import read_pajek
from .suggestions import read_table_or_suggest
from .ucinet import DL_BANNER, read_dl

log = logging.getLogger(__name__)

_SAVE_AS = "save the network as CSV, GML, GraphML, GEXF or Pajek"
_UNSUPPORTED_FORMATS = {
    r"(?s).*<svg\b": "a picture",
    r"(?i)\s*<(!doctype )?html": "a web page",
    r"\s*<\?xml": "XML, but neither GraphML nor GEXF",
    r'\s*(\{\s*"|\[\s*[\[{])': "JSON",
    r"(?i)\s*(strict\s+)?(di)?graph\b[^\n,;]*\s*\{": "a Graphviz drawing",
    r"(?i)\s*(nodedef>|\*node data)": "in GDF or VNA format",
    r"%PDF": "a PDF document",
}
"""The description of each unsupported format, keyed by a pattern for the start of the text."""


def convert_to_space(source: object, options: ReadOptions = DEFAULT_READ_OPTIONS) -> Space:
    if isinstance(source, Space):
        return source
    if isinstance(source, nx.Graph):
        return convert_networkx(source).build_space("networkx graph")
    if isinstance(source, str | os.PathLike):
        return _log_notes(load_network(source, options))
    raise CooplabError(
        f"network must be a name, a file or a networkx graph, not {source!r:.40} (for batch_run, list the graph)"
    )


def read_network(
    path: str | os.PathLike[str],
    layout: Layout | None = None,
    columns: str | None = None,
    header: bool | None = None,
    delimiter: str | None = None,
) -> Space:
    """Read a network file. The result's `notes`, which are also logged, state the format and what was dropped."""
    try:
        return _log_notes(load_network(path, ReadOptions(layout, columns, header, delimiter)))
    except NetworkFileError as error:
        raise error.translate_options("read_network") from None


def load_network(path: str | os.PathLike[str], options: ReadOptions) -> Space:
    try:
        LIMITS.check_file_size(os.fspath(path), Path(path).stat().st_size)
        if not Path(path).is_file():
            raise CooplabError(f"{path} is not a file")
        return _parse_network_cached(Path(path).read_bytes(), os.fspath(path), options)
    except OSError as error:
        raise CooplabError(f"cannot read the network {path}: {error.strerror}") from None


@lru_cache(maxsize=1)  # batch_run passes the same file to every run
def _parse_network_cached(data: bytes, name: str, options: ReadOptions) -> Space:
    return parse_network(data, name, options)


@lru_cache(maxsize=1)
def _log_notes(space: Space) -> Space:
    log.warning("\n".join(space.notes))
    return space


def parse_network(
    data: bytes, name: str, options: ReadOptions = DEFAULT_READ_OPTIONS, limits: Limits = LIMITS
) -> Space:
    """Parse `data`, the content of the file `name`, into a space."""
    label = name if Path(name).suffix else f"{name} (file)"  # distinguishes a file called "ring" from the generator
    try:
        content, member_name = _decompress_file(data, name, limits.max_megabytes * 2**20 + 1)
        limits.check_file_size(label, len(content))
        suffixes = {suffix.lower() for path in (name, member_name) for suffix in Path(path).suffixes[-2:]}
        return _read_content(content, label, suffixes, options, limits).build_space(label, limits, options)
    except CooplabError:
        raise
    except Exception as error:  # library parsers raise arbitrary exception types on malformed input
        raise CooplabError(f"cannot read {label}: {' '.join(str(error).split()):.600}") from error


def _decompress_file(data: bytes, name: str, max_bytes: int) -> tuple[bytes, str]:
    """Return up to `max_bytes` of decompressed `data`, and the name of the ZIP member or else `name`."""
    compression = infer_compression(name, "infer")
    if compression != "zip":
        with get_handle(io.BytesIO(data), "rb", compression=compression, is_text=False) as file:
            return file.handle.read(max_bytes), name
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        members = [
            member
            for member in archive.namelist()
            # macOS adds __MACOSX/._NAME and .DS_Store.
            if not member.endswith("/") and not PurePosixPath(member).name.startswith(".")
        ]
        if len(members) != 1:
            raise FormatError(f"the archive has {len(members)} files ({format_names(members)}); extract the network")
        with archive.open(members[0]) as member_file:
            return member_file.read(max_bytes), members[0]


def _read_content(content: bytes, label: str, suffixes: set[str], options: ReadOptions, limits: Limits) -> RawGraph:
    text, encoding = ftfy.guess_bytes(content)
    if re.search("[\0-\x08]", text[:4096]):
        raise FormatError(_describe_binary_file(content, suffixes))
    text = text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")
    if DL_BANNER.match(text):
        graph = read_dl(text, options, label, limits)
    elif declared_graph := _read_graph_format(content, text, label, suffixes, limits):
        graph = declared_graph
        if option_names := " and ".join(options.get_explicit_options()):
            raise FormatError(f"it is {graph.format}, which declares its own structure; do not set {option_names}")
    else:
        _reject_unsupported_format(text, suffixes)
        graph = read_table_or_suggest(text, label, suffixes, options, limits)
    if not encoding.startswith("utf"):
        graph.remarks.append(f"it is not UTF-8, and was decoded as {encoding.removeprefix('sloppy-')}")
    return graph


def _read_graph_format(content: bytes, text: str, label: str, suffixes: set[str], limits: Limits) -> RawGraph | None:
    """Parse `content` in the graph format that its suffix or banner identifies. Return None if neither does."""
    prefix = text[:4096]
    if "<graphml" in prefix or ".graphml" in suffixes:
        return xml_formats.read_graphml(content)
    if "<gexf" in prefix or ".gexf" in suffixes:
        return xml_formats.read_gexf(content)
    if re.search(r"\bgraph\s*\[\s", prefix) or ".gml" in suffixes:
        return graph_formats.read_gml(text)
    if re.match(r"\s*%%?MatrixMarket", prefix):
        return graph_formats.read_matrix_market(text, label, limits)
    if re.search(r"(?im)^[ \t]*\*vertices\s", text[: 2**20]) or ".paj" in suffixes:
        return read_pajek(text, label, limits)
    if banner := graph_formats.infer_matrix_market_banner(text, ".mtx" in suffixes):
        return graph_formats.read_matrix_market(f"{banner}\n{text.lstrip()}", label, limits)
    return None


def _reject_unsupported_format(text: str, suffixes: set[str]) -> None:
    """Raise `FormatError` if `text` is in a known unsupported format, which would otherwise parse as a table."""
    for pattern, description in _UNSUPPORTED_FORMATS.items():
        if re.match(pattern, text[:1000]):
            raise FormatError(f"it is {description}; {_SAVE_AS}")
    if ".lgl" in suffixes:
        raise FormatError(f"it is in LGL format; {_SAVE_AS}")


def _describe_binary_file(content: bytes, suffixes: set[str]) -> str:
    file_type = filetype.guess(content)
    if suffixes & {".xlsx", ".xls", ".ods"}:
        return "it is a spreadsheet; save it as CSV"
    if filetype.is_image(content):
        return f"it is a picture ({file_type.extension}), which lists no nodes or edges; {_SAVE_AS}"
    if file_type and file_type.extension in ("gz", "bz2", "xz", "zip"):
        return f"it is compressed; decompress it, or end its name with .{file_type.extension}"
    return f"it is a binary file{f' ({file_type.extension})' if file_type else ''}, not text; {_SAVE_AS}"
