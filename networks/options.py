"""Network names, size limits and read options. Imports no heavy library, so that `--help` stays fast."""

import re
from dataclasses import asdict, dataclass, replace
from typing import Literal, Self, get_args

from ..errors import CooplabError

LATTICE = "lattice"
WELL_MIXED, HYPERGRAPH = "well-mixed", "hypergraph"
GENERATORS = ("ring", "erdos-renyi", "watts-strogatz", "barabasi-albert")

MAX_PLAYERS = 2_000_000
MAX_EDGES = 10_000_000
MAX_MEMBERS = 2 * MAX_EDGES
"""The maximum number of members, summed over all groups."""
MAX_SPARSE_SIZE = 10_000
"""The maximum side length of a lattice with empty cells."""

type Layout = Literal["edges", "two-mode-edges", "matrix", "two-mode-matrix", "adjacency-list"]
LAYOUTS = get_args(Layout.__value__)

DELIMITERS = {"tab": "\t", "semicolon": ";", "comma": ",", "bar": "|", "space": " "}
"""The delimiter characters by name, in order of precedence: a cell is more likely to contain a later one."""


@dataclass(frozen=True)
class Limits:
    max_players: int = MAX_PLAYERS
    max_edges: int = MAX_EDGES
    max_megabytes: int = 256
    """The maximum size of a network file after decompression."""

    def check_graph_size(self, label: str, player_count: int, edge_count: int) -> None:
        if player_count > self.max_players or edge_count > self.max_edges:
            raise CooplabError(f"{label} is over the limit of {self.max_players:,} nodes and {self.max_edges:,} edges")

    def check_file_size(self, label: str, byte_count: int) -> None:
        if byte_count > self.max_megabytes * 2**20:
            raise CooplabError(f"{label} is over the limit of {self.max_megabytes} MB for a network file, uncompressed")


LIMITS = Limits()


@dataclass(frozen=True)
class ReadOptions:
    """The options for parsing a table. An option that is None is detected from the file."""

    layout: Layout | None = None
    columns: str | None = None
    """Comma-separated column names, or numbers from 1."""
    header: bool | None = None
    delimiter: str | None = None
    """A key of `DELIMITERS`, or one character."""

    def __post_init__(self) -> None:
        if self.layout not in (None, *LAYOUTS):
            raise CooplabError(f"network_layout must be one of {', '.join(LAYOUTS)}, not {self.layout!r:.40}")
        if not isinstance(self.columns, str | None):
            raise CooplabError(f'network_columns must be a string such as "2,3", not {self.columns!r:.40}')
        if not isinstance(self.header, bool | None):
            raise CooplabError(f"network_header must be a boolean, not {self.header!r:.40}")
        if self.columns is not None and self.layout in ("matrix", "two-mode-matrix"):
            raise CooplabError(f"network_columns does not apply to network_layout {self.layout!r}")
        if self.delimiter is not None and not re.fullmatch(r'[^"\r\n]', self.delimiter_character or ""):
            raise CooplabError(
                f"network_delimiter must be {', '.join(DELIMITERS)}, or one character other than a quote or a "
                f"line break, not {self.delimiter!r:.40}"
            )

    @property
    def delimiter_character(self) -> str | None:
        if not isinstance(self.delimiter, str):
            return None
        return DELIMITERS.get(self.delimiter, self.delimiter.replace("\\t", "\t"))  # a shell passes '\t' unexpanded

    def get_explicit_options(self) -> dict[str, str | bool]:
        return {name: value for name, value in asdict(self).items() if value is not None}

    def merge_overrides(self, overrides: ReadOptions) -> Self:
        return replace(self, **overrides.get_explicit_options())  # type: ignore[arg-type]

    def to_dict(self) -> dict[str, str | bool | None]:
        """Return the options as stored.

        Omitting an unset delimiter preserves the upload digests in existing dashboard URLs.
        """
        return {name: value for name, value in asdict(self).items() if name != "delimiter" or value is not None}


DEFAULT_READ_OPTIONS = ReadOptions()
