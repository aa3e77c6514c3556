"""Groups of players: random ones, and those from a file or from lists."""

import csv
import io
import os
import re
import unicodedata
from collections import Counter
from collections.abc import Hashable, Iterable, Sequence
from pathlib import Path

import ftfy
import numpy as np

from ..engine.runtime.derived_topologies import Hypergraph
from ..errors import CooplabError
from .graph_builder import format_count
from .options import DEFAULT_READ_OPTIONS, DELIMITERS, HYPERGRAPH, LIMITS, MAX_MEMBERS, ReadOptions
from .space import Space

type Group = Sequence[Hashable]

_GROUP_HEADER = re.compile(r"(?i)(group|hyperedge|edge|team)[\W_]*(id|name|number)?")
_GROUP_TITLE = re.compile(r"(?i)(group|team)[\W_]*\w{1,3}")
_MEMBER_HEADER = re.compile(r"(?i)(member|player|node|person|name)s?[\W_]*(id|name|\d*)")
_MAX_VECTORISED_SIZE = 16


def generate_groups(player_count: int, group_count: int, group_size: int, seed: int) -> Space:
    """Generate a hypergraph of `group_count` independent samples of `group_size` distinct players."""
    generator = np.random.default_rng(seed)
    if group_size > _MAX_VECTORISED_SIZE:
        members = np.array([generator.choice(player_count, group_size, replace=False) for _ in range(group_count)])
    else:  # Floyd's algorithm, for all groups at once
        members = np.empty((group_count, group_size), np.int64)
        for slot, max_index in enumerate(range(player_count - group_size, player_count)):
            sampled_players = generator.integers(max_index + 1, size=group_count)
            members[:, slot] = np.where(
                (members[:, :slot] == sampled_players[:, None]).any(axis=1), max_index, sampled_players
            )
    topology = Hypergraph(player_count, members.astype(np.uint32).ravel(), np.full(group_count, group_size))
    return Space(HYPERGRAPH, topology)


def convert_groups(
    source: object, network: Space | None, player_count: int | None, options: ReadOptions = DEFAULT_READ_OPTIONS
) -> Space:
    """Convert the groups in `source` to a hypergraph.

    Its players are the nodes of `network`, or 0 to `player_count` - 1, or else all members of the groups.
    """
    is_file = isinstance(source, str | os.PathLike)
    if unsupported_options := options.get_explicit_options().keys() - ({"header", "delimiter"} if is_file else set()):
        raise CooplabError(
            f"network_{min(unsupported_options)} does not apply to {'a file of groups' if is_file else 'a list'}"
        )
    if isinstance(source, str | os.PathLike):
        label, (groups, format_description) = os.fspath(source), read_groups(source, options)
    elif isinstance(source, Iterable) and all(isinstance(group, list | tuple | set | range) for group in source):
        label, format_description = "groups", "lists of members"
        groups = [sorted(group, key=str) if isinstance(group, set) else list(group) for group in source]
    else:
        raise CooplabError(f"groups must be a file or a list of lists of players, not {source!r:.40}")
    member_count = sum(map(len, groups))
    if not groups:
        raise CooplabError(f"{label} must have at least one group, and has none")
    if not all(groups):
        raise CooplabError(f"group {groups.index([]) + 1} of {label} must have at least one member, and has none")
    if member_count > MAX_MEMBERS:
        raise CooplabError(f"{label} has {member_count:,} members in total, over the limit of {MAX_MEMBERS:,}")

    known_names = network.names if network else None if player_count is None else range(player_count)
    names = list(dict.fromkeys(name for group in groups for name in group)) if known_names is None else known_names
    LIMITS.check_graph_size(label, len(names), 0)
    indices = {str(name): index for index, name in enumerate(names)}
    for group_number, group in enumerate(groups, 1):
        if unknown_names := [name for name in group if str(name) not in indices]:
            expected_text = f"a node of {network}" if network else f"a number from 0 to {len(names) - 1}"
            raise CooplabError(
                f"group {group_number} of {label} has the member {unknown_names[0]!r:.40}, which is not {expected_text}"
            )
        if len(set(map(str, group))) < len(group):
            duplicate = next(name for name in group if list(map(str, group)).count(str(name)) > 1)
            raise CooplabError(f"group {group_number} of {label} lists the member {duplicate!r:.40} twice")
    members = np.fromiter((indices[str(name)] for group in groups for name in group), np.uint32, member_count)
    graph = network.topology.graph if network else None
    topology = Hypergraph(len(names), members, np.array(list(map(len, groups))), graph)
    size_text = f"{format_count(len(groups), 'group')} of {format_count(len(names), 'player')}"
    note = f"{label}: {size_text}, as {format_description}"
    if network:
        return Space(label, topology, names, (*network.notes, note), network.read_options)
    return Space(label, topology, names, (note,), options)


def read_groups(path: str | os.PathLike[str], options: ReadOptions = DEFAULT_READ_OPTIONS) -> tuple[list[Group], str]:
    """Return the groups in the file at `path`, and a description of its format."""
    try:
        LIMITS.check_file_size(os.fspath(path), Path(path).stat().st_size)
        if not Path(path).is_file():
            raise CooplabError(f"{path} is not a file")
        text, _ = ftfy.guess_bytes(Path(path).read_bytes())
        rows = _parse_rows(text, options.delimiter_character)
    except OSError as error:
        raise CooplabError(f"cannot read the groups in {path}: {error.strerror}") from None
    except csv.Error as error:
        raise CooplabError(f"cannot read the groups in {path}: {error}; save them as CSV") from None
    if not rows:
        return [], ""
    header = [cell for cell in rows[0] if cell] if options.header is not False else []
    group_columns = [index for index, cell in enumerate(rows[0]) if header and _GROUP_HEADER.fullmatch(cell)]
    member_column_count = sum(bool(_MEMBER_HEADER.fullmatch(cell)) for cell in header)
    if len(group_columns) == 1 and len(header) == 1 + member_column_count > 1:
        return _group_by_column(rows[1:], group_columns[0], path), f"a table with the header {','.join(header):.60}"
    if group_columns or (len(header) > 1 and all(map(_GROUP_TITLE.fullmatch, header))):
        raise CooplabError(
            f"{path} has the header {','.join(header):.60}; use the columns group and player and no others, "
            "or put a group in each row"
        )
    groups: list[Group] = [[cell for cell in row if cell] for row in rows]
    name_counts = Counter(name for group in groups[1:] for name in group)
    is_first_row_isolated = bool(header) and not name_counts.keys() & header
    if options.header or (is_first_row_isolated and member_column_count == len(header)):
        groups = groups[1:]
    elif is_first_row_isolated and _differs_from_members(header, name_counts):
        raise CooplabError(
            f"the first row of {path}, {','.join(header):.60}, may be a header or a group; "
            "pass network_header (--network-header) as true or false"
        )
    if groups and options.header is None and all(len(group) == 2 for group in groups):
        raise CooplabError(
            f"every row of {path} has two cells: if they are pairs, pass it as network=; "
            "if they are a group and its member, add the header group,player"
        )
    return groups, f"a group in each row, beginning with {','.join(map(str, groups[0] if groups else ())):.60}"


def _differs_from_members(row: list[str], name_counts: Counter[Hashable]) -> bool:
    """Return whether `row`, whose names occur in no other row, resembles a header.

    It does if the other rows overlap, or are numeric while `row` is not.
    """
    are_members_numbers = bool(name_counts) and all(str(name).isdigit() for name in name_counts)
    if are_members_numbers:
        return not all(cell.isdigit() for cell in row)
    return any(count > 1 for count in name_counts.values())


def _parse_rows(text: str, delimiter: str | None) -> list[list[str]]:
    if re.search("[\0-\x08]", text[:4096]):
        raise csv.Error("it is not a text file")
    text = unicodedata.normalize("NFC", text).removeprefix("\ufeff").rstrip("\x1a")
    lines = [line for line in text.splitlines() if not re.match(r"\s*([#%](\s|$)|sep=.$)", line)]
    unquoted_text = re.sub(r'"[^"]*"', "", "\n".join(line.strip() for line in lines))
    delimiter = delimiter or next((symbol for symbol in DELIMITERS.values() if symbol in unquoted_text), ",")
    reader = csv.reader(io.StringIO("\n".join(lines)), delimiter=delimiter, skipinitialspace=True, strict=True)
    rows = [[cell.strip() for cell in row] for row in reader]
    return [row for row in rows if any(row)]


def _group_by_column(rows: list[list[str]], column: int, path: str | os.PathLike[str]) -> list[Group]:
    groups: dict[str, list[Hashable]] = {}
    for row in rows:
        members = [cell for index, cell in enumerate(row) if cell and index != column]
        if not (members and any(row[column : column + 1])):
            raise CooplabError(f"the row {','.join(row)!r:.60} of {path} requires both a group and a member")
        groups.setdefault(row[column], []).extend(members)
    return list(groups.values())
