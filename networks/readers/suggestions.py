"""Finds options that read a rejected table. Each one is verified by reading the table with it."""

import re
from collections.abc import Iterator
from dataclasses import replace
from functools import cache, partial
from itertools import combinations, islice

import numpy as np

from ...errors import CooplabError
from ..graph_builder import RawGraph
from ..options import Limits, ReadOptions
from .column_names import format_columns, has_role
from .delimited_text import parse_table
from .edge_list import MAX_INSPECTED_COLUMNS, find_tie_columns
from .errors import FormatError, LayoutError, NetworkFileError, Suggestion, format_first_rows
from .format_detection import read_table
from .header_detection import split_header
from .table import Table

MAX_SUGGESTIONS = 6
MAX_ATTEMPTS = 24


@np.errstate(invalid="ignore")  # a cell can be inf
def read_table_or_suggest(text: str, label: str, suffixes: set[str], options: ReadOptions, limits: Limits) -> RawGraph:
    get_table, attempted_options, results = cache(partial(parse_table, text)), {options}, set()

    def search_options(base: ReadOptions, error: FormatError) -> Iterator[Suggestion]:
        """Yield the alternatives to `base` that resolve `error`, recursing if one raises another error."""
        alternatives = error.alternatives
        if isinstance(error, LayoutError) and (base.layout, base.columns) == (options.layout, options.columns):
            is_edge_list = base.layout in ("edges", "two-mode-edges")
            base = replace(base, layout=base.layout if is_edge_list else None, columns=None)
            alternatives = tuple(_list_candidate_options(get_table(base.delimiter_character), base))
        for candidate in map(base.merge_overrides, alternatives):
            if candidate in attempted_options or len(attempted_options) > MAX_ATTEMPTS:
                continue
            attempted_options.add(candidate)
            try:
                graph = read_table(get_table(candidate.delimiter_character), suffixes, candidate)
                space = replace(graph, format="").build_space(label, limits)  # without a format, notes cost less
            except FormatError as next_error:
                yield from islice(search_options(candidate, next_error), MAX_SUGGESTIONS // 2)
            except CooplabError:
                continue  # the graph is empty, or over the limit
            else:
                if (result := (space.identity, hash(space.names))) not in results:
                    results.add(result)
                    yield Suggestion(candidate, graph.describe_result(space.topology.edge_count))

    try:
        return read_table(get_table(options.delimiter_character), suffixes, options)
    except FormatError as error:
        suggestions = list(islice(search_options(options, error), MAX_SUGGESTIONS))
        raise NetworkFileError(f"cannot read {label}: {error}", format_first_rows(text), suggestions) from None


def _list_candidate_options(table: Table, options: ReadOptions) -> Iterator[ReadOptions]:
    """Yield candidate options for reading `table`, in descending order of likelihood."""
    try:
        header, body = split_header(table, options)
    except FormatError as error:
        yield from error.alternatives
        return
    if not header and body.delimiter == " " and not np.ptp(body.widths) and not body.is_numeric(0):
        yield from _list_joined_candidates(body)
    if body.attribute_dict_count and not header:
        return
    if body.width < 3 or options.layout:
        yield from _list_edge_candidates(header, body)
    elif not header and body.widths.min() < body.width and body.is_key(0):
        yield from (ReadOptions("matrix"), ReadOptions("adjacency-list"), ReadOptions(columns="1,2"))
    else:
        is_binary = np.isin(body.weights[body.get_cells(1)[2]], (0, 1)).all()
        yield from [ReadOptions("matrix")] * bool(is_binary or body.width > 5 or body.get_row(0)[0] in header)
        yield from [ReadOptions("two-mode-matrix")] * bool(is_binary)
        if not all(has_role(name, "placeholder") for name in header):
            yield from _list_survey_candidates(header, body)
        yield from _list_edge_candidates(header, body) if body.width < 5 or not is_binary else ()
        yield from [ReadOptions("adjacency-list")] * (not header and bool(body.is_key(0) or np.ptp(body.widths)))
        yield from [ReadOptions("two-mode-matrix")] * (body.width > 4 or not body.is_numeric(0))
        yield ReadOptions("matrix")


def _list_joined_candidates(body: Table) -> Iterator[ReadOptions]:
    """Yield options for each way to join the cells of `body` into two names, unless two cells resemble endpoints."""
    cells = [str(column) for column in range(1, min(body.width - body.is_numeric(body.width - 1), 8) + 1)]
    if len(cells) > 2 and (
        body.attribute_dict_count or not any(body.count_shared_values(0, i) for i in (1, len(cells) - 1))
    ):
        for split in sorted(range(1, len(cells)), key=lambda split: abs(len(cells) + 0.5 - 2 * split)):
            tie_column = f",{body.width}" * bool(body.attribute_dict_count)
            yield ReadOptions(columns=f"{'+'.join(cells[:split])},{'+'.join(cells[split:])}{tie_column}")


def _list_survey_candidates(header: list[str], body: Table) -> Iterator[ReadOptions]:
    """Yield adjacency-list options for a survey.

    Nominations are in numbered columns such as friend1,friend2, or else in the columns that repeat values of the first.
    """
    stems = [re.sub(r"[\W_]*\d+", "", name) for name in header]
    columns = range(min(len(header), MAX_INSPECTED_COLUMNS))
    groups = [
        [i for i, column_stem in enumerate(stems) if column_stem == stem]
        for stem in dict.fromkeys(stems[: len(columns)])
    ]
    nominees = [
        i for i in columns if body.is_key(0) and 2 * body.count_shared_values(0, i) > len(body.get_distinct_codes(i))
    ]
    for group in [group for group in groups if 1 < len(group) < len(header)] or [nominees]:
        node_columns = [
            i for i in columns if i not in group and len(group) > 1 and body.count_shared_values(i, group[0])
        ]
        for node_column in sorted(node_columns, key=lambda i: (not header[i], not body.is_key(i)))[:1]:
            uses_all_columns = [node_column, *group] == list(range(len(header)))
            specification = None if uses_all_columns else format_columns(header, node_column, *group)
            yield ReadOptions("adjacency-list", specification, header=True)


def _list_edge_candidates(header: list[str], body: Table) -> Iterator[ReadOptions]:
    """Yield options for the likely endpoint columns of `body`.

    These are the pair that shares the largest fraction of its values, the first two columns, and the first two text
    columns.
    """
    first_column = int(header[:1] == [""] and body.width > 2)
    columns = list(range(first_column, min(body.width, 8)))
    scores = {
        pair: shared_count / len(body.get_distinct_codes(*pair)) / (3 if body.has_loops(*pair) else 1)
        for pair in combinations(columns, 2)
        if (shared_count := body.count_shared_values(*pair))
        and len(body.get_distinct_codes(*pair)) > 2  # not two boolean columns
    }
    ranked_pairs = sorted(scores, key=lambda pair: -scores[pair])
    text_pairs = combinations([column for column in columns if not body.is_numeric(column)][:2], 2)
    pairs = [
        *ranked_pairs[:1],
        *combinations(columns[:2], 2),
        *text_pairs,
        *(ranked_pairs[1:2] or combinations(columns[1:3], 2)),
    ]
    for source, target in dict.fromkeys(pairs):
        ties = [column for column in find_tie_columns(header, body, source, target) if column > target]
        yield from (ReadOptions(columns=format_columns(header, source, target, column)) for column in ties[:1])
        specification = format_columns(header, source, target) + ",none" * bool(ties)
        yield ReadOptions(columns=specification)
        if (
            (source, target) == (first_column, first_column + 1)
            and body.has_loops(source, target)
            and body.is_numeric(source)
        ):
            yield ReadOptions("two-mode-edges", specification)
