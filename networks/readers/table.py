"""A dictionary-encoded table with rows of varying length."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import batched

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray
from pyarrow.compute import utf8_trim_whitespace

from ..graph_builder import Indices
from ..tie_values import MISSING_WORDS, WORD_WEIGHTS

BLANK = 0
"""The code of an empty cell, and of a cell past the end of a row."""
_BATCH_ROWS = 500
"""The number of rows per Arrow batch. Larger batches of lists would trigger the garbage collector."""


@dataclass(frozen=True)
class Table:
    """A table whose rows are concatenated in `codes`, so that one long row does not cause quadratic memory use."""

    codes: Indices
    offsets: Indices
    cell_counts: Indices
    widths: Indices
    """The cell count of each row, excluding trailing blanks."""
    line_numbers: Indices
    texts: NDArray[np.object_]
    """The text of each code. `numbers`, `weights` and `is_missing` are also indexed by code."""
    numbers: NDArray[np.float64]
    weights: NDArray[np.float64]
    """The edge weight of each code: 0 for no tie, and NaN for text that is neither a number nor a boolean."""
    is_missing: NDArray[np.bool_]
    delimiter: str
    leading_comments: tuple[str, ...] = ()
    attribute_dict_count: int = 0
    """The number of networkx attribute dictionaries, which were replaced by their weights."""
    dropped: tuple[str, ...] = ()
    remarks: tuple[str, ...] = ()

    def __len__(self) -> int:
        return len(self.offsets)

    @property
    def width(self) -> int:
        return int(self.widths.max(initial=0))

    def select_rows(self, rows: slice | NDArray[np.bool_]) -> Table:
        field_names = "offsets", "cell_counts", "widths", "line_numbers"
        return replace(self, **{name: getattr(self, name)[rows] for name in field_names})

    def get_row_codes(self, row: int) -> Indices:
        return self.codes[self.offsets[row] : self.offsets[row] + self.widths[row]]

    def get_row(self, row: int) -> list[str]:
        return list(self.texts[self.get_row_codes(row)])

    def get_column(self, column: int) -> Indices:
        return np.where(column < self.widths, self.codes.take(self.offsets + column, mode="clip"), BLANK)

    def get_cells(self, first_column: int = 0) -> tuple[Indices, Indices, Indices]:
        """Return the row, column and code of each non-blank cell. Columns are relative to `first_column`."""
        lengths = np.maximum(self.widths - first_column, 0)
        rows = np.repeat(np.arange(len(self)), lengths)
        columns = np.arange(len(rows)) - (np.cumsum(lengths) - lengths)[rows]
        codes = self.codes[self.offsets[rows] + first_column + columns]
        return rows[codes != BLANK], columns[codes != BLANK], codes[codes != BLANK]

    def get_distinct_codes(self, *columns: int) -> Indices:
        """Return the codes in `columns`, without missing values. Several times faster than `np.unique`."""
        is_present = np.zeros(len(self.texts), bool)
        for column in columns:
            is_present[self.get_column(column)] = True
        return np.flatnonzero(is_present & ~self.is_missing)

    def is_numeric(self, *columns: int) -> bool:
        return not np.isnan(self.numbers[self.get_distinct_codes(*columns)]).any()

    def contains_weights(self, column: int) -> bool:
        """Return whether most distinct values in `column` are numbers or booleans."""
        is_text = np.isnan(self.weights[self.get_distinct_codes(column)])
        return bool(2 * is_text.sum() < len(is_text))

    def is_key(self, column: int) -> bool:
        return len(pd.unique(self.get_column(column))) == len(self)

    def count_shared_values(self, left: int, right: int) -> int:
        """Count the values that occur in both columns `left` and `right`, ignoring rows in which the two are equal."""
        rows = self.select_rows(self.get_column(left) != self.get_column(right))
        return len(np.intersect1d(rows.get_distinct_codes(left), rows.get_distinct_codes(right), assume_unique=True))

    def has_loops(self, left: int, right: int) -> bool:
        codes = self.get_column(left)
        return bool(((codes == self.get_column(right)) & ~self.is_missing[codes]).any())

    def strip_decimal_points(self, codes: Indices, remarks: list[str]) -> tuple[NDArray[np.object_], Indices]:
        """Merge names such as 1.0 and 1, and return the new texts and `codes`.

        This is required because pandas writes 1 as 1.0 in a column that has a missing value.
        """
        texts = pd.Series(self.texts).str.replace(r"^(-?\d+)[.,]0$", r"\1", regex=True).to_numpy(object)
        if (texts[codes] != self.texts[codes]).any():
            remarks.append("names such as 1 and 1.0 were read as the same node")
        merged_codes = pd.factorize(texts)[0]
        return texts, np.unique(merged_codes, return_index=True)[1][merged_codes[codes]]

    def describe_row(self, row: int) -> str:
        return f"line {self.line_numbers[row]} ({', '.join(self.get_row(row)[:8]):.50})"


def encode_table(rows: Iterable[Sequence[str]], line_numbers: Sequence[int], delimiter: str) -> Table:
    """Dictionary-encode `rows` as a table, omitting blank rows.

    `line_numbers` is read only once `rows` is exhausted.
    """
    row_type = pa.list_(pa.large_string())
    # The extra first row assigns the code BLANK to the empty string.
    batches = [pa.array([[""]], row_type), *(pa.array(batch, row_type) for batch in batched(rows, _BATCH_ROWS))]
    cell_counts = np.concatenate([np.diff(batch.offsets) for batch in batches])[1:].astype(np.int64)
    encoded = utf8_trim_whitespace(pa.concat_arrays([batch.values for batch in batches])).dictionary_encode()
    codes, texts = encoded.indices.to_numpy()[1:].astype(np.int64), encoded.dictionary.to_pandas()
    offsets = np.cumsum(cell_counts) - cell_counts
    filled_ends = np.maximum.accumulate(np.where(np.append(BLANK, codes) != BLANK, np.arange(len(codes) + 1), 0))
    widths = np.maximum(filled_ends[offsets + cell_counts] - offsets, 0)

    decimals = texts if delimiter == "," else texts.str.replace(",", ".")
    decimals = decimals if texts.str.isascii().all() else decimals.str.normalize("NFKC")  # full-width digits
    numbers = pd.to_numeric(decimals, errors="coerce").to_numpy(float, na_value=np.nan)
    words, weights = texts.str.lower(), numbers.copy()
    is_word = words.isin(list(WORD_WEIGHTS)).to_numpy()
    weights[is_word] = words[is_word].map(WORD_WEIGHTS)
    values = texts.to_numpy(object), numbers, weights, words.isin(MISSING_WORDS).to_numpy()
    table = Table(codes, offsets, cell_counts, widths, np.array(line_numbers, np.int64), *values, delimiter)
    return table.select_rows(widths > 0)
