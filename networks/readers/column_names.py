"""Column names with a known meaning, and the syntax of the `columns` option."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from ...errors import format_unknown_name
from .errors import LayoutError

type Columns = list[list[int]]
"""Groups of column indices, each of which is joined into one value. The group for `none` is empty."""

_ENDPOINT_PAIRS = """
    source/target from/to src/dst src/dest src/tgt src/trg source/destination origin/destination origin/dest ego/alter
    ego/friend sender/receiver sender/recipient head/tail u/v i/j parent/child citing/cited follower/followed
    follower/followee nominator/nominee von/nach quelle/ziel de/à de/vers de/para source/cible origen/destino
    origem/destino da/a van/naar bron/doel fra/til från/till start/end
"""
_PAIRS = [pair.split("/") for pair in _ENDPOINT_PAIRS.split()]
_WEAK_WORDS = {"u", "i", "start", "head", "de", "da"}
_SUFFIX_SERIES = [("1", "2", "3"), ("a", "b", "c"), ("i", "j", "k"), ("x", "y", "z")]
_PATTERNS = {
    "weight": r".*weight.*|w|wt|value|strength|count|n|freq|frequency|tie|gewicht|poids|peso",
    "relation": r"link|edge|relation(ship)?|friend(ship)?",
    "nomination": r".*(friend|alter|target|nominee|nomination|choice|peer)[\W_]?\d+",
    "time": r"(.*[_ ])?(time(stamp)?|date(time)?|year)([_ ].*)?|t|ts|day|week|month|step|wave|round|period|start|end",
    "identifier": r"(.*[_ ])?id|key|layer|label|index|(.*[_ ])?type",
    "row number": r"|#|unnamed: 0|index|row",
    "node attribute": r"group|class|club|team|community|cluster|category|type|label|age|grade|gender|sex|is[ _]\w+",
    "node key": r"id|node|name|label|vertex|student|pupil|(node|vertex)[ _]?id",
    "placeholder": r"(v|x|col|column)?[ _]?\d*",
    "second mode": r"(item|movie|film|event|group|club|paper|article|product|board|project|course|song|book|tag|team)s?"
    r"[\W_]?(node|id|name)*",
}


class EndpointColumns(NamedTuple):
    source: int
    target: int
    is_conclusive: bool
    """Whether the names identify endpoints unambiguously, unlike `start,end` or `friend1,friend2`."""


def has_role(name: str, *roles: str) -> bool:
    return any(re.fullmatch(_PATTERNS[role], name[:60].lower()) for role in roles)


def find_endpoint_columns(header: Sequence[str]) -> EndpointColumns | None:
    # FromNodeId, from_id and From all reduce to "from".
    stems = [re.sub(r"(?<=.)(node|id|name)+$", "", re.sub(r"[\W_]", "", name[:60].lower())) for name in header[:100]]
    for source, target in _PAIRS:
        if source in stems and target in stems:
            return EndpointColumns(stems.index(source), stems.index(target), source not in _WEAK_WORDS)
    spaced_names = (re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name[:60]).lower() for name in header[:8])
    words = [re.findall(r"[^\W\d_]+|\d+", name) for name in spaced_names]
    for column, name in enumerate(words):
        # The names differ in one word, as in from_user,to_user or person1,person2. V1,V2 can head any columns.
        for source_word, *series_words in (*_PAIRS, *_SUFFIX_SERIES) if len(name) > 1 and len(name[0]) > 1 else ():
            target_name, *third_names = (
                [replacement if word == source_word else word for word in name] for replacement in series_words
            )
            if source_word in name and target_name in words and not any(series in words for series in third_names):
                return EndpointColumns(column, words.index(target_name), name[0] in ("node", "vertex"))
    return None


def are_two_modes(left: str, right: str) -> bool:
    """Return whether exactly one of the column names `left` and `right` denotes a second mode, such as events."""
    return has_role(left, "second mode") != has_role(right, "second mode")


def parse_columns(specification: str, header: list[str], width: int) -> Columns:
    def find_column(name: str) -> int:
        if name.isdigit() and 1 <= int(name) <= max(width, len(header)):
            return int(name) - 1
        if name.isdigit() or not header:
            raise LayoutError(f"it has no column {name!r:.30}; its columns are numbered from 1 to {width}")
        if name not in header:
            raise LayoutError(format_unknown_name("column", name[:30], header[:20]))
        return header.index(name)

    entries = [entry.strip() for entry in specification.split(",")]
    groups = [[entry] if entry in header else [] if entry == "none" else entry.split("+") for entry in entries]
    columns = [[find_column(name.strip()) for name in group] for group in groups]
    indices = [column for group in columns for column in group]
    if len(columns) < 2 or not all(columns[:2]) or len(set(indices)) < len(indices):
        raise LayoutError(f"columns must list at least two different columns, not {specification!r:.40}")
    return columns


def format_columns(header: list[str], *columns: int) -> str:
    """Format `columns` as the inverse of `parse_columns`, using the names in `header` if they are unambiguous."""
    names = [header[column] if column < len(header) else "" for column in columns]
    has_names = all(re.fullmatch(r"[^\W\d][\w .-]{0,40}", name) and header.count(name) == 1 for name in names)
    return ",".join(names if has_names else (str(column + 1) for column in columns))
