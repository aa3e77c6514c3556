"""Estimates the CPU time of runs and sweeps."""

import time

from ..definition.point import Point, derive_run_seed
from ..definition.sweep import Sweep
from .run import Run


def estimate_run_seconds(point: Point) -> float:
    """Estimate the duration of one run of `point` on a reference core, for load balancing and progress bars."""
    job = point.job
    parameters = point.parameters.model_copy(update={"engine": "agents"}) if job.user_agent else point.parameters
    length_factor = job.lengthen / (parameters.rounds or 1) if job.lengthen else 1
    return float(job.model_spec.estimate_seconds(parameters) * length_factor * max(1, len(job.walk_values)))


def estimate_sweep_seconds(sweep: Sweep) -> float:
    """Estimate the CPU time of `sweep` on a reference core, assuming the maximum run count and no early stop."""
    return sum(map(estimate_run_seconds, sweep.points)) * sweep.run_count / len(sweep.points)


def measure_slowdown(sweep: Sweep, trial_seconds: float = 0.15) -> float:
    """Return the ratio of this machine's time to `estimate_run_seconds`, from short trials of up to three points."""
    sorted_points = sorted(sweep.points, key=estimate_run_seconds)
    trial_points = dict.fromkeys(sorted_points[len(sorted_points) * sixths // 6] for sixths in (1, 3, 5))
    measured_seconds = sum(
        _extrapolate_run_seconds(point, derive_run_seed(sweep.definition.seed, point.key, 0), trial_seconds)
        for point in trial_points
    )
    return measured_seconds / sum(map(estimate_run_seconds, trial_points))


def _extrapolate_run_seconds(point: Point, seed: int, trial_seconds: float) -> float:
    Run(point.job, seed).advance_for(0.01)  # loads the compiled code
    start_time = time.perf_counter()
    run = Run(point.job, seed)
    run.advance_for(trial_seconds)
    # The series is sampled densely in the first rounds, so only the second interval measures the steady rate.
    middle_time, middle_progress = time.perf_counter(), run.progress
    run.advance_for(trial_seconds)
    end_time = time.perf_counter()
    remaining_seconds = (end_time - middle_time) * (1 - run.progress) / max(run.progress - middle_progress, 1e-15)
    return end_time - start_time + remaining_seconds
