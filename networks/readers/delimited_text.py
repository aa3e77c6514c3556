"""Parses delimited text with the `csv` module, and separates comments from rows."""

import csv
import io
import re
import unicodedata
from array import array
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import islice

import numpy as np

from ..graph_builder import format_count
from ..options import DELIMITERS
from .column_names import find_endpoint_columns
from .errors import FormatError
from .table import Table, encode_table

MAX_CELLS = 50_000_000
_SAMPLE_ROWS = 250
_COMMENT = re.compile(r'\s*("# |[#%](\s|$|[-#%!=*])|//|```)')
"""The pattern of a comment line. Other lines that start with # or % are classified by `_drop_marked_comments`."""
_INLINE_COMMENT = re.compile(r'(?m)^([^#"\n]*[^#"\s,;|])[ \t]+(#[ \t].*)')
_ATTRIBUTE_DICT = re.compile(r"(?m)(?<=\S)([ \t,;|])\{(?:'.*)?\}[ \t]*$")


class _RecordReader:
    """A CSV reader that skips comment lines between records, but not inside a quoted cell."""

    def __init__(self, text: str, delimiter: str) -> None:
        self._text, self._delimiter = text.replace("\t", " ") if delimiter == " " else text, delimiter
        self._is_at_record_start = True
        self.line_numbers = array("q")
        self.comments: dict[int, str] = {}
        self.marked_lines: dict[int, str] = {}

    def __iter__(self) -> Iterator[list[str]]:
        for record in csv.reader(self._iterate_lines(), delimiter=self._delimiter, skipinitialspace=True, strict=True):
            self._is_at_record_start = True
            yield record

    def _iterate_lines(self) -> Iterator[str]:
        for line_number, line in enumerate(io.StringIO(self._text), 1):
            if self._is_at_record_start:
                if not line[0].isalnum():  # skips the regular expression for most lines
                    if _COMMENT.match(line):
                        self.comments[line_number] = line.strip()
                        continue
                    if line.lstrip().startswith(("#", "%")):
                        self.marked_lines[line_number] = line.strip()
                self.line_numbers.append(line_number)
                self._is_at_record_start = False
            yield line if line[-2:] != " \n" else line.rstrip(" \n") + "\n"


def parse_table(text: str, delimiter: str | None) -> Table:
    text = (text if text.isascii() else unicodedata.normalize("NFC", text)).rstrip(" \x1a")
    inline_comments = [comment for _, comment in _INLINE_COMMENT.findall(text)] if "#" in text else []
    text = _INLINE_COMMENT.sub(r"\1", text) if inline_comments else text
    text, dict_count = _ATTRIBUTE_DICT.subn(_extract_weight, text) if "}" in text else (text, 0)
    if re.search(r"(?m)^\([^()\n]*\)[ \t,;]\(", text):  # networkx writes a tuple node unquoted
        text = re.sub(r'\([^()\n"]*\)', r'"\g<0>"', text)
    delimiter = delimiter or max(DELIMITERS.values(), key=lambda candidate: _score_delimiter(text, candidate))
    if text.count(delimiter) > MAX_CELLS:
        raise FormatError(f"it is over the limit of {MAX_CELLS:,} cells; save it with one edge per line")

    reader = _RecordReader(text, delimiter)
    try:
        table = encode_table(reader, reader.line_numbers, delimiter)
    except csv.Error as error:
        raise FormatError(f"line {reader.line_numbers[-1]} has an unbalanced quote ({error})") from None
    table = _drop_marked_comments(table, reader)
    if not len(table):
        raise FormatError("it is empty, or has only comments (quote names that start with # or %)")
    comments = dict(sorted(reader.comments.items()))
    comment_texts = [*comments.values(), *inline_comments]
    dropped = tuple(f"{format_count(len(comment_texts), 'comment')} ({example:.30})" for example in comment_texts[-1:])
    leading_comments = tuple(line for line_number, line in comments.items() if line_number < table.line_numbers[0])
    return replace(table, leading_comments=leading_comments, attribute_dict_count=dict_count, dropped=dropped)


def _extract_weight(attributes: re.Match[str]) -> str:
    weight = re.search(r"'weight': (?:np\.\w+\()?([-+.\de]+|False)", attributes[0])
    return attributes[1] + (weight[1] if weight else "1")


def _score_delimiter(text: str, delimiter: str) -> tuple[bool, bool, bool, bool]:
    """Score `delimiter` on `text`, as a sort key.

    In order: it yields a known header, yields names that recur across columns, splits most rows, splits any.
    """
    rows: list[list[str]] = []
    with suppress(csv.Error):
        rows.extend(islice((row for row in _RecordReader(text[: 2**20], delimiter) if any(row)), _SAMPLE_ROWS))
    split_rows = [row for row in rows if len(row) > 1]
    splits_majority = bool(split_rows) and 2 * len(split_rows) >= len(rows)
    has_header = any(len(row) == len(rows[-1]) and find_endpoint_columns(row) for row in split_rows[:10])
    cells = {(name.strip(), column) for row in split_rows for column, name in enumerate(row[:6]) if name.strip()}
    names_recur = len({name for name, _ in cells}) < len(cells)
    if delimiter == " " and '"' not in text[-200:]:  # the spaces may be inside names
        names_recur &= not any(re.search("[,;|]", "".join(row[:2])) for row in split_rows[len(split_rows) // 2 :])
    return splits_majority and has_header, splits_majority and names_recur, splits_majority, bool(split_rows)


def _drop_marked_comments(table: Table, reader: _RecordReader) -> Table:
    """Remove the rows of `table` that start with # or % and are comments.

    `#rain,#snow` is data; `#1,2` among numbers, and `#Ann,Bob` among rows with `Ann`, are comments.
    """
    is_marked = np.isin(table.line_numbers, list(reader.marked_lines))
    if not is_marked.any():
        return table
    unmarked_rows = table.select_rows(~is_marked)
    marked_names = table.texts[table.get_column(0)[is_marked]]
    is_data = table.widths[is_marked] > 1
    is_data &= table.widths[is_marked] <= (unmarked_rows.cell_counts.max() if len(unmarked_rows) else 2)
    if not any(re.fullmatch(r"[#%]\w+", name) for name in table.texts[table.get_distinct_codes(1)]):
        unmarked_names = set(table.texts[unmarked_rows.get_distinct_codes(0, 1)])
        could_be_names = table.delimiter != " " and not unmarked_rows.select_rows(slice(1, None)).is_numeric(0)
        could_be_names &= 2 * sum(name[1:] in unmarked_names for name in marked_names) <= len(marked_names)
        # A cell that is only "#" is the header of a column of row numbers.
        is_data &= [name == "#" or (could_be_names and " " not in name) for name in marked_names]
    is_comment = is_marked.copy()
    is_comment[is_marked] = ~is_data
    reader.comments |= {
        line_number: reader.marked_lines[line_number] for line_number in table.line_numbers[is_comment].tolist()
    }
    remark = f"read {format_count(int(is_data.sum()), 'line')} starting with # or % as data; start a comment with '# '"
    return replace(table.select_rows(~is_comment), remarks=(remark,) * bool(is_data.any()))
