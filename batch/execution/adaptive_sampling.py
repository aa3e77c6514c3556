"""Selects a sweep's runs. A grid has a single wave; a search or a refinement derives each wave from earlier results.

A wave depends only on those results, so the runs are the same for any worker count and after any interruption.
"""

import math
from collections.abc import Callable, Iterator
from decimal import Decimal
from itertools import product

from ..definition.point import Point, Wave
from ..definition.sweep import Sweep
from ..definition.sweep_schema import RefineOptions, SearchOptions
lazy from ...analysis.boundaries import classify_phase, infer_phases
lazy from ...analysis.thresholds import ThresholdPosterior

type MeasureReader = Callable[[Point, int, str], list[float]]
"""Maps (point, replicate count, measure) to that measure's value in each replicate."""

FIRST_WAVE_SIZE = 8


def generate_waves(sweep: Sweep, read_measure: MeasureReader) -> Iterator[Wave]:
    if sweep.search:
        return _generate_search_waves(sweep, sweep.search, read_measure)
    if sweep.refine:
        return _generate_refinement_waves(sweep, sweep.refine, read_measure)
    return iter([[(point, sweep.definition.replicates) for point in sweep.points]])


def select_next_values(search: SearchOptions, outcomes: list[tuple[float, bool]]) -> list[float]:
    """Return the parameter values of the next wave, or an empty list if the search is complete.

    `outcomes` holds each finished run's parameter value, and whether its measure reached `search.level`.
    """
    if not outcomes:
        span = search.to - search.start
        values = [search.start + span * index / (FIRST_WAVE_SIZE - 1) for index in range(FIRST_WAVE_SIZE)]
        return [_round_to_precision(search, value) for value in values]
    tested_values, is_above_level = zip(*outcomes, strict=True)
    posterior = ThresholdPosterior(tested_values, is_above_level, search.start, search.to, search.precision)
    estimate = posterior.estimate
    if not posterior.has_both_phases or estimate.high - estimate.low <= 2 * search.precision:
        return []
    run_count = min(search.wave, search.most_runs - len(outcomes))
    # Sampling at the posterior's quantiles also measures the width of the transition.
    quantiles = posterior.compute_quantiles([(index + 0.5) / run_count for index in range(run_count)])
    return [_round_to_precision(search, value) for value in quantiles]


def _round_to_precision(search: SearchOptions, value: float) -> float:
    """Round `value` to `search.precision`.

    The low-order bits may differ between machines, and would change the seeds.
    """
    step = Decimal(10) ** math.floor(math.log10(search.precision / 2))
    return min(max(float(Decimal(value).quantize(step.normalize())), search.start), search.to)


def _generate_search_waves(sweep: Sweep, search: SearchOptions, read_measure: MeasureReader) -> Iterator[Wave]:
    """Run one search for each combination in [vary], concurrently."""
    measure = search.measure or sweep.default_measure
    runs_by_search: dict[Point, dict[float, tuple[Point, int]]] = {point: {} for point in sweep.points}
    active_points = list(sweep.points)
    while True:
        for base_point in list(active_points):
            runs = runs_by_search[base_point]
            outcomes = [
                (value, result >= search.level) for value in runs for result in read_measure(*runs[value], measure)
            ]
            next_values = select_next_values(search, outcomes)
            for value in next_values:
                point, replicate_count = runs.get(value) or (base_point.with_value(search.parameter, value), 0)
                runs[value] = point, replicate_count + 1
            if not next_values:
                active_points.remove(base_point)
        if not active_points:
            return
        yield [runs[value] for runs in runs_by_search.values() for value in sorted(runs)]


def _generate_refinement_waves(sweep: Sweep, refine: RefineOptions, read_measure: MeasureReader) -> Iterator[Wave]:
    row_count, column_count = map(len, sweep.axes.values())
    points = dict(zip(product(range(row_count), range(column_count)), sweep.points, strict=True))
    measure, replicate_count = refine.measure or sweep.default_measure, sweep.definition.replicates
    known_phases: dict[tuple[int, int], int] = {}
    while required_cells := infer_phases((row_count, column_count), known_phases, refine.coarse)[1]:
        yield [(points[cell], replicate_count) for cell in sorted([*known_phases, *required_cells])]
        for cell in required_cells:
            known_phases[cell] = classify_phase(read_measure(points[cell], replicate_count, measure), refine.levels)
