"""A grid of lattice snapshots, from the first replicate of each point."""

from collections.abc import Sequence
from itertools import batched
from typing import NamedTuple

from ...analysis.snapshot_figures import Snapshot, SnapshotPainter
from ...analysis.style import SMALL_FONT_SIZE, StyledFigure, format_count, wrap_text
from ...errors import CooplabError
from ...networks.options import LATTICE
from .plot_data import PlotData

MAX_COLUMN_COUNT, MAX_ROW_COUNT = 8, 8
MIN_CELL_WIDTH, MAX_CELL_WIDTH = 0.8, 1.6  # inches
_LINE_HEIGHT = 1.3 * SMALL_FONT_SIZE / 72


class _Cell(NamedTuple):
    column_title: str
    row_title: str
    snapshot: Snapshot


def draw_snapshot_grid(figure: StyledFigure, data: PlotData) -> list[str]:
    """Draw a row per point and a column per round, and return the notes.

    With a single round, the parameters span both the rows and the columns.
    """
    results, labels = data.results, data.labels
    if not results.metadata["record"]["snapshots"]:
        raise CooplabError(f"{results.directory} has no snapshots: set snapshots = true under [record]")
    hint = "results.snapshots(seed) returns the arrays"
    if not (labels.actions or labels.snapshot):
        raise CooplabError(
            f"kind 'snapshots' requires a model with actions or a snapshot variable, "
            f"and the model in {results.directory} has neither; {hint}"
        )
    if networks := [network for network in data.table["network"].unique() if network != LATTICE]:
        raise CooplabError(f"kind 'snapshots' requires a game on the lattice, not on {networks[0]}; {hint}")

    max_column_count = min(MAX_COLUMN_COUNT, max(1, int((figure.get_figwidth() - 0.3) / MIN_CELL_WIDTH)))
    rows, notes = _select_cells(data, max_column_count)
    column_count = max(map(len, rows))
    if data.options.width is None:
        figure.set_figwidth(max(3, min(figure.get_figwidth(), 0.4 + MAX_CELL_WIDTH * column_count)))
    row_label_width = _LINE_HEIGHT * max(row[0].row_title.count("=") for row in rows)
    cell_width = (figure.get_figwidth() - row_label_width) / column_count - 0.08

    painter, title_line_count = SnapshotPainter(labels, [cell.snapshot for row in rows for cell in row]), 0
    previous_titles: list[str] = []
    for row_index, row in enumerate(rows):
        titles = [wrap_text(cell.column_title, cell_width, SMALL_FONT_SIZE) for cell in row]
        has_titles = titles != previous_titles[: len(titles)]
        title_line_count += has_titles * max(1 + title.count("\n") for title in titles)
        previous_titles = titles
        for column_index, (cell, title) in enumerate(zip(row, titles, strict=True)):
            axes = figure.add_subplot(len(rows), column_count, row_index * column_count + column_index + 1)
            painter.draw_lattice(axes, cell.snapshot)
            if has_titles:
                axes.set_title(title, loc="center", size=SMALL_FONT_SIZE, pad=3)
            if column_index == 0:
                axes.set_ylabel(wrap_text(cell.row_title, cell_width, SMALL_FONT_SIZE), size=SMALL_FONT_SIZE)
    figure.set_figheight((cell_width + 0.08) * len(rows) + _LINE_HEIGHT * title_line_count + 0.05)
    if painter.handles:
        figure.add_legend(painter.handles, painter.title)
    else:
        painter.add_colour_bar(figure.axes)
    return notes


def _select_cells(data: PlotData, max_column_count: int) -> tuple[list[list[_Cell]], list[str]]:
    """Return the rows of the grid, with at most `max_column_count` cells each, and the notes for the caption."""
    names = [name for name in data.parameters if name != data.results.walk_parameter]
    runs = data.table.sort_values([*names[::-1], "replicate"]).drop_duplicates(names or "network").to_dict("records")
    notes = ["The first replicate of each point."]

    def format_run(run: dict[str, object], parameters: Sequence[str]) -> str:
        return data.format_settings({name: run[name] for name in parameters})

    rows, visible_runs = [], _select_evenly(runs, MAX_ROW_COUNT)
    if len(data.results.snapshots(runs[0]["seed"])) > 1 or not names:
        for run in visible_runs:
            snapshots = _select_evenly(sorted(data.results.snapshots(run["seed"]).items()), max_column_count)
            row_title = format_run(run, names)
            rows.append([_Cell(f"Round {format_count(round)}", row_title, array) for round, array in snapshots])
    else:
        run_rows: dict[str, list[dict[str, object]]] = {}
        for run in runs:
            run_rows.setdefault(format_run(run, names[1:]), []).append(run)
        if len(run_rows) == 1:  # one parameter wraps over several rows
            grid = list(
                map(
                    list,
                    batched(_select_evenly(runs, MAX_ROW_COUNT * max_column_count), max_column_count, strict=False),
                )
            )
        else:
            grid = [
                _select_evenly(row, max_column_count) for row in _select_evenly([*run_rows.values()], MAX_ROW_COUNT)
            ]
        visible_runs = [run for row in grid for run in row]
        for row in grid:
            arrays = [max(data.results.snapshots(run["seed"]).items())[1] for run in row]
            row_title = format_run(row[0], names[1:])
            rows.append(
                [_Cell(format_run(run, names[:1]), row_title, array) for run, array in zip(row, arrays, strict=True)]
            )
        notes = [f"The first replicate of each point, at round {format_count(data.table['round'].max())}."]
    if len(visible_runs) < len(runs):
        notes.append(f"The figure shows {len(visible_runs)} of the {len(runs):,} points.")
    return rows, notes


def _select_evenly[T](items: list[T], max_count: int) -> list[T]:
    """Return at most `max_count` evenly spaced `items`, including the first and the last."""
    if len(items) <= max_count:
        return items
    return [items[index * (len(items) - 1) // max(1, max_count - 1)] for index in range(max_count)]
