"""The sweep panel: its form, its list of curves and its charts."""

import math

import numpy as np

from ...analysis.labels import to_noun
from ...analysis.palette import COLOURS
from ..session.parameter_ranges import find_sweep_range
from ..session.run_cursor import RunCursor
from ..session.session import Session
from ..session.sweeps import SweepCurve, list_sweepable_parameters
from ..session.url_state import format_run_spec
from .captions import format_sweep_names, get_measure_title, get_parameter_title
from .controls import create_controls
from .messages import Message

SWEEP_COLOURS = [COLOURS[index] for index in (5, 0, 3, 2, 1, 6, 4, 7, 8, 9)]
_CHART_DESCRIPTION = "A point is the mean final value of several runs, with its 95% interval. Click one to open a run."


def create_sweep_form(session: Session, cursor: RunCursor) -> Message:
    """Return the parameters that the run can be swept over, and valid default values for the selected one."""
    entry, parameters = cursor.run_spec.entry, cursor.model.parameters
    sweepable_names = list_sweepable_parameters(entry, parameters)
    titles = {
        str(control["name"]): control["title"]
        for control in create_controls(parameters, entry)
        if control["name"] in sweepable_names
    }
    if not titles:
        return {"parameters": [], "defaults": {}}
    name = session.view.sweep_parameter if session.view.sweep_parameter in titles else next(iter(titles))
    rounds = entry.spec.default_rounds
    point_count, replicates = (11, 2) if rounds else (21, 30)  # runs that terminate by themselves are short
    start, end, point_count = find_sweep_range(entry, parameters, name, point_count)
    defaults = {"from": start, "to": end, "points": point_count, "replicates": replicates, "rounds": rounds}
    return {"parameters": list(titles.items()), "defaults": {"parameter": name, **defaults}}


def serialize_sweeps(session: Session) -> list[Message]:
    return [
        {
            "name": name,
            "colour": colour,
            "status": _format_status(sweep),
            "isStopped": not (sweep.is_running or sweep.is_complete),
        }
        for sweep, name, colour in zip(session.sweeps, format_sweep_names(session), SWEEP_COLOURS, strict=False)
    ]


def serialize_saved_sweeps(session: Session) -> list[Message]:
    """Return the arguments of `restore_sweep` for the sweeps of every model. The page stores them for a reload."""
    return [
        {
            "model": sweep.run_spec.entry.name,
            "version": sweep.run_spec.entry.version,
            "query": format_run_spec(sweep.run_spec),
            "form": sweep.request.model_dump(by_alias=True),
            "run_limit": sweep.run_limit,
        }
        for sweep in session.all_sweeps
    ]


def get_sweep_measure(session: Session) -> str:
    cursor = session.cursors[0]
    if session.view.sweep_measure in cursor.columns:
        return session.view.sweep_measure
    return cursor.model.model_spec.get_default_measure(cursor.model.parameters)


def create_sweep_charts(session: Session) -> list[Message]:
    """Create one chart for each swept parameter, the most recent first."""
    names = dict.fromkeys(sweep.request.parameter for sweep in reversed(session.sweeps))
    return [_create_sweep_chart(session, name) for name in names]


def _create_sweep_chart(session: Session, name: str) -> Message:
    measure = get_sweep_measure(session)
    sweeps = {index: sweep for index, sweep in enumerate(session.sweeps) if sweep.request.parameter == name}
    sweep_names = format_sweep_names(session)
    lines = [
        {
            "name": sweep_names[index],
            "curveIndex": index,
            "colour": SWEEP_COLOURS[index],
            "hasMarkers": True,
            "points": np.array([(value, mean.value) for value, mean in means.items()], float),
            "intervals": np.array([(value, mean.low, mean.high) for value, mean in means.items()], float),
        }
        for index, sweep in sweeps.items()
        if (means := sweep.estimate_means(measure))
    ]
    run_names = "AB" if len(session.cursors) > 1 else ["current value"]
    marks = [
        (value, run_name)
        for run_name, cursor in zip(run_names, session.cursors, strict=True)
        if (value := vars(cursor.model.parameters).get(name)) is not None
    ]
    values = [value for sweep in sweeps.values() for value in sweep.values]
    first_sweep = next(iter(sweeps.values()))
    parameter_title = get_parameter_title(first_sweep.run_spec.parameters, name)
    return {
        "key": f"sweep-{name}",
        "title": f"{get_measure_title(session.cursors[0].presenter.labels, measure)}, by {to_noun(parameter_title)}",
        "description": _CHART_DESCRIPTION,
        "x": {"name": parameter_title, "min": min(values), "max": max(values)},
        "y": {"min": 0, "max": 1} if measure == _find_transition_measure(first_sweep) else {},
        "lines": lines,
        "marks": [{"x": value, "label": label} for value, label in sorted(marks)],
        "hasMarkLane": True,
    }


def _find_transition_measure(sweep: SweepCurve) -> str | None:
    """Return the default measure, if it is a share of cooperation."""
    spec = sweep.run_spec.entry.spec
    measure = spec.get_default_measure(sweep.run_spec.parameters)
    return measure if measure in (spec.default_measure, "cooperation") else None


def _format_status(sweep: SweepCurve) -> str:
    if sweep.is_running:
        return "running"
    if not sweep.is_complete:
        return f"stopped after {len(sweep.rows)} of {sweep.run_count} runs"
    measure = _find_transition_measure(sweep)
    if measure is None:
        return "finished"
    title = to_noun(sweep.run_spec.entry.spec.get_labels(sweep.run_spec.parameters).get_measure(measure).title)
    transition = sweep.estimate_transition(measure)
    if math.isnan(transition.value):
        return f"{title} never crosses 0.5"
    return f"{title} crosses 0.5 at {transition.value:.3g} ({transition.low:.3g} to {transition.high:.3g})"
