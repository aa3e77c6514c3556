"""The charts of a tab's runs, in the input format of `ChartPanel` in charts.js."""

import math
from collections.abc import Sequence
from itertools import product
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...analysis.hysteresis import find_hysteresis_loop
from ...analysis.labels import to_noun
from ...analysis.nucleation import find_nucleation_round
from ...analysis.palette import FOREGROUND, get_colour
from ...analysis.presentation import ChartSpec, Layer
from ..session.run_cursor import CLUSTER_COLUMNS, RunCursor
from ..session.session import Session
from ..session.view_state import Panel
from .captions import format_change, get_parameter_title, get_short_label
from .messages import Message
from .sweep_views import create_sweep_charts
from .time_axis import TimeAxis, create_time_axis, find_departure_round

RUN_COLOURS = (FOREGROUND, get_colour(0))
SHARE_AXIS: Message = {"min": 0, "max": 1}
MAX_MARKED_CHANGES = 100
STRATEGY_BIN_COUNT = 11
_CLUSTER_CHARTS = {
    "largest_cluster": ChartSpec(
        "Players in the largest cluster",
        "A cluster is a connected set of cooperators. The axis is logarithmic, so that a small nucleus is visible.",
        {"largest_cluster": ""},
        is_share=False,
    ),
    "clusters": ChartSpec(
        "Number of clusters", "It falls as small clusters die out or merge.", {"clusters": ""}, is_share=False
    ),
}


class Series(NamedTuple):
    columns: list[str]
    rows: NDArray[np.float64]
    """The data rows, with the round in column 0."""


class Mark(NamedTuple):
    round: int
    label: str


def list_panels(session: Session) -> list[Panel]:
    has_clusters = all(cursor.has_clusters for cursor in session.cursors)
    return ["curves", "clusters", "sweep", "history"] if has_clusters else ["curves", "sweep", "history"]


def get_panel(session: Session) -> Panel:
    return session.view.panel if session.view.panel in list_panels(session) else "curves"


def serialize_chart(key: str, spec: ChartSpec) -> Message:
    """Return the fields of a time series chart that do not depend on a run."""
    return {
        "key": key,
        "title": f"{spec.title} {spec.symbol}".strip(),
        "description": spec.description,
        "y": SHARE_AXIS if spec.is_share else {},
        "baseline": spec.baseline and {"y": spec.baseline[0], "label": spec.baseline[1]},
    }


def create_charts(session: Session) -> list[Message]:
    """Create the charts of the panel that `session` displays."""
    panel, cursors, presenter = get_panel(session), session.cursors, session.cursors[0].presenter
    if panel == "sweep":
        return create_sweep_charts(session)
    specs = presenter.get_charts()
    if not session.view.shows_all_charts:
        specs = {key: specs[key] for key in presenter.get_main_charts()}
    series = [Series(cursor.columns, cursor.get_series("measures", cursor.max_round)) for cursor in cursors]
    marks = _create_marks(cursors, series)
    axis = _fit_time_axis(session, list(specs.values())[:1], series, marks)
    has_later_rounds = any(cursor.max_round > session.playback.round for cursor in cursors)
    shared_fields: Message = {
        "x": axis.to_message(),
        "cursor": session.playback.round if has_later_rounds else None,
        "marks": [{"x": round, "label": label} for round, label in marks],
    }

    def create_time_charts(chart_specs: dict[str, ChartSpec], tables: list[Series]) -> list[Message]:
        tables = [Series(columns, axis.downsample_rows(rows)) for columns, rows in tables]
        return [
            serialize_chart(key, spec) | shared_fields | {"lines": _create_lines(spec, tables)}
            for key, spec in chart_specs.items()
        ]

    charts = create_time_charts(specs, series)
    main_charts, other_charts = charts[:1], charts[1:]
    if panel == "history":
        other_charts = []
    elif panel == "clusters":
        tables = [Series(CLUSTER_COLUMNS, cursor.get_series("clusters", cursor.max_round)) for cursor in cursors]
        other_charts = create_time_charts(_CLUSTER_CHARTS, tables)
        other_charts[0]["y"] = {"min": 1, "isLog": True}
    elif presenter.strategy_axes:
        other_charts.insert(0, _create_strategy_chart(cursors))
    return [
        *(chart | {"hasMarkLane": True} for chart in main_charts),
        *_create_hysteresis_charts(cursors),
        *other_charts,
    ]


def _fit_time_axis(session: Session, specs: list[ChartSpec], series: list[Series], marks: list[Mark]) -> TimeAxis:
    event_rounds: list[float] = [mark.round for mark in marks if mark.round]
    for spec, (columns, rows) in product(specs, series):
        indices = [columns.index(name) for name in spec.columns if name in columns]
        if departure_round := find_departure_round(rows[:, 0], rows[:, indices]):
            event_rounds.append(departure_round)
    return create_time_axis(session.view, max(cursor.max_round for cursor in session.cursors), event_rounds)


def _create_lines(spec: ChartSpec, series: list[Series]) -> list[Message]:
    return [
        {
            "name": label,
            "run": run_index,
            "colour": colour if label else RUN_COLOURS[run_index],
            "isDashed": run_index > 0,
            "points": rows[:, [0, columns.index(column)]],
        }
        for run_index, (columns, rows) in enumerate(series)
        for colour, (column, label) in zip(spec.get_colours(), spec.columns.items(), strict=True)
        if column in columns
    ]


def _create_marks(cursors: Sequence[RunCursor], series: list[Series]) -> list[Mark]:
    """Create the marks for the changes and the nucleation of `cursors`, merging an event that both runs share."""
    run_names: dict[Mark, list[str]] = {}
    for run_name, cursor, (columns, rows) in zip("AB", cursors, series, strict=False):
        changes, parameters = cursor.changes[-MAX_MARKED_CHANGES:], cursor.model.parameters
        marks = [Mark(change.round, format_change(change, parameters, is_short=True)) for change in changes]
        if cursor.model.space.is_lattice and "cooperation_mean" in columns:
            paint_rounds = [change.round for change in cursor.changes if change.players]
            levels = rows[:, columns.index("cooperation_mean")]
            round, has_nucleated = find_nucleation_round(rows[:, 0], levels, paint_rounds)
            if has_nucleated:
                marks.append(Mark(round, "nucleation"))
        for mark in dict.fromkeys(marks):
            run_names.setdefault(mark, []).append(run_name)
    if len(cursors) == 1:
        return sorted(run_names)
    return [Mark(round, f"{', '.join(names)}: {label}") for (round, label), names in sorted(run_names.items())]


def _create_hysteresis_charts(cursors: Sequence[RunCursor]) -> list[Message]:
    """Return a list with one hysteresis chart if a parameter has had enough values, or else an empty list."""
    loops = {}
    for run_index, cursor in enumerate(cursors):
        model = cursor.model
        loop = model.change_log and find_hysteresis_loop(model.change_log, model.round, model.cooperation)
        if loop and not math.isnan(model.cooperation):
            loops[run_index] = loop
    if not loops:
        return []
    first_index = min(loops)
    name, parameters = loops[first_index][0], cursors[first_index].model.parameters
    title = to_noun(get_parameter_title(parameters, name))
    lines = [
        {
            "colour": RUN_COLOURS[run_index],
            "hasMarkers": True,
            "emphasisesLast": True,
            "points": np.array(points, float),
        }
        for run_index, (loop_name, points) in loops.items()
        if loop_name == name
    ]
    chart: Message = {
        "key": "hysteresis",
        "title": f"f_C against {get_short_label(parameters, name)}",
        "description": f"Cooperation just before each change of the {title}. A loop means that history matters.",
        "x": {"name": title},
        "y": SHARE_AXIS,
        "lines": lines,
    }
    return [chart]


def _create_strategy_chart(cursors: Sequence[RunCursor]) -> Message:
    strategy_types = cursors[0].presenter.get_strategy_types()
    bin_centres = np.array(list(product(np.linspace(0, 1, STRATEGY_BIN_COUNT), repeat=2)))
    bubbles = []
    type_shares: dict[tuple[bool, bool], list[str]] = {corner: [] for corner in strategy_types}
    for colour, cursor in zip(RUN_COLOURS, cursors, strict=False):
        strategies = np.column_stack([layer.read_values().ravel() for layer in _get_strategy_layers(cursor)])
        bins = np.rint((STRATEGY_BIN_COUNT - 1) * strategies).astype(int) @ [STRATEGY_BIN_COUNT, 1]
        shares = np.bincount(bins, minlength=len(bin_centres)) / len(strategies)
        bubbles.append({"colour": colour, "points": np.column_stack([bin_centres, shares])[shares > 0]})
        for corner, texts in type_shares.items():
            texts.append(f"{((strategies >= 0.5) == corner).all(axis=1).mean():.0%}")
    x_axis, y_axis = (SHARE_AXIS | {"name": to_noun(layer.title)} for layer in _get_strategy_layers(cursors[0]))
    definitions = [f"{name.capitalize()} {description}." for name, description in strategy_types.values()]
    return {
        "key": "strategies",
        "title": "Current strategies",
        "description": " ".join(["A circle's area is its share of the players.", *definitions]),
        "x": x_axis,
        "y": y_axis,
        "bubbles": bubbles,
        "corners": [
            {"x": corner[0], "y": corner[1], "label": f"{name}\n{' · '.join(type_shares[corner])}"}
            for corner, (name, _) in strategy_types.items()
        ],
    }


def _get_strategy_layers(cursor: RunCursor) -> list[Layer]:
    layers = cursor.presenter.get_layers()
    return [layers[name] for name in cursor.presenter.strategy_axes or ()]
