"""Instantiates a sweep's smallest model, to find the errors that parameter validation cannot."""

import logging
import warnings
from dataclasses import replace

from ...errors import CooplabError, UnusedParameter, format_unknown_name
from ..definition.job import Job
from ..definition.sweep import Sweep
from .run import Run

logger = logging.getLogger(__name__)


def check_sweep_runs(sweep: Sweep) -> None:
    """Report an error in user code, or an unknown measure, once for the sweep file rather than once for each run."""
    variants = {(point.parameters.get_fingerprint(), point.identity.get("schedule")): point for point in sweep.points}
    for point in variants.values():
        point.parameters.check_code()

    job = min(sweep.points, key=lambda point: point.parameters.count_players_and_edges()).job
    game = job.explicit_values.get("game")
    uses_measures = job.average or job.stop or sweep.search or sweep.refine or job.record.payoff or job.record.policies
    if uses_measures or job.user_model or job.user_agent or (game and game.declarations.absorbing):
        final_measures = [options.measure for options in (sweep.search, sweep.refine) if options and options.measure]
        _check_job(job, final_measures)
    if job.average:
        for point in sweep.points:
            job.average.get_sample_rounds(point.parameters.rounds or job.create_model(0).last_round or 0, 1)


def _check_job(job: Job, final_measures: list[str]) -> None:
    """Execute `job` for zero rounds, and raise unless each of `final_measures` is a numeric column."""
    try:
        with warnings.catch_warnings(action="ignore", category=UnusedParameter):  # `run_sweep` issues these once
            run = Run(replace(job, walk_parameter=None, walk_values=()), 0)
        series = run.get_series() if job.stop else {}
        run.model.running = False
        run.advance_for(0)
    except CooplabError:
        raise
    except Exception as error:
        user_class = job.user_model or job.user_agent
        name = user_class.name if user_class else job.model_name
        raise CooplabError(f"{name} cannot be instantiated with the sweep's parameters: {error!r}") from error
    collector = run.model.datacollector
    if unstored_names := [*collector.agent_reporters, *collector.agenttype_reporters, *collector.tables]:
        logger.warning(f"a sweep stores only model reporters, not the agent reporters or tables {unstored_names}")
    series_columns = _list_numeric_columns({name: values[0] for name, values in series.items()})
    if job.stop and job.stop.measure not in (None, *series_columns):
        raise CooplabError(f"[stop] has an {format_unknown_name('measure', str(job.stop.measure), series_columns)}")
    numeric_columns = _list_numeric_columns(run.rows[0])
    for name in final_measures:
        if name not in numeric_columns:
            raise CooplabError(format_unknown_name("measure", name, numeric_columns))


def _list_numeric_columns(row: dict[str, object]) -> list[str]:
    return [name for name, value in row.items() if isinstance(value, int | float | None)]
