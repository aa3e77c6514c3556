"""Sweeps of one parameter, computed in time slices beside the live run. Their runs are those of `cooplab sweep`."""

import time
from collections.abc import Mapping
from functools import lru_cache
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from pydantic import Field

from ...analysis.statistics import Estimate, estimate_mean, estimate_transition
from ...batch.definition.job import Job
from ...batch.definition.point import Point, derive_run_seed
from ...batch.execution.run import Run
from ...errors import CooplabError
from ...models.parameters.common import Parameters
from ...models.parameters.declaration import Count, Schema
from .. import limits
from .model_registry import MODEL_ENTRIES, ModelEntry
from .parameter_ranges import list_sweep_values
from .run_spec import RunSpec

type Row = dict[str, Any]

_ESTIMATED_ROUNDS = 10_000
"""The assumed round count of a self-terminating run."""


class SweepRequest(Schema):
    parameter: Annotated[str, Field(max_length=200)]
    start: float = Field(alias="from")
    end: float = Field(alias="to")
    points: Count = Field(ge=2, le=41)
    replicates: Count = Field(ge=1, le=50)
    rounds: Count | None = Field(None, ge=1)
    """The round count of each run, or None for a model with self-terminating runs."""


class SweepCurve:
    def __init__(self, run_spec: RunSpec, request: SweepRequest) -> None:
        """Create the sweep for `request`. `run_spec` supplies the other parameters and the seed."""
        entry, parameters, name = run_spec.entry, run_spec.parameters, request.parameter
        _validate_request(entry, parameters, request)
        is_integer = parameters.get_declarations()[name].value_type is int
        self.values = list_sweep_values(request.start, request.end, request.points, is_integer)
        point_parameters = [entry.update_parameters(parameters, {name: value}) for value in self.values]
        player_count = sum(point.count_players_and_edges()[0] for point in point_parameters)
        limits.check_update_count(player_count * request.replicates * (request.rounds or _ESTIMATED_ROUNDS))

        self.run_spec, self.request = run_spec, request
        self.fixed_values = _get_fixed_values(run_spec, request)
        # `default_parameters` holds the loaded game and rules. Reuse them, because their files may have changed.
        server_values = entry.default_parameters.get_explicit_values()
        server_values.pop("rounds", None)
        self._points = [
            Point(Job(entry.spec.name, server_values | self.fixed_values | {name: value})) for value in self.values
        ]
        self.rows: list[Row] = []
        """One row per finished run, in replicate-major order, so that an approximate curve is available early."""
        self.run_limit = self.run_count
        """The number of runs to compute, which is below `run_count` if the sweep was stopped."""
        self._run: Run | None = None
        self._estimates: dict[tuple[str, int, int], Estimate] = {}
        self._cached_rows = _get_row_cache(run_spec.key, tuple(point.key for point in self._points))

    @property
    def run_count(self) -> int:
        return self.request.replicates * len(self.values)

    @property
    def is_running(self) -> bool:
        return len(self.rows) < self.run_limit

    @property
    def is_complete(self) -> bool:
        return len(self.rows) == self.run_count

    def compute_slice(self, max_seconds: float) -> None:
        deadline = time.perf_counter() + max_seconds
        while self.is_running and (remaining_seconds := deadline - time.perf_counter()) > 0:
            run_index = len(self.rows)
            if run_index not in self._cached_rows:
                replicate, point_index = divmod(run_index, len(self.values))
                self._run = self._run or Run(self._points[point_index].job, self.get_seed(point_index, replicate))
                self._run.advance_for(remaining_seconds)
                if not self._run.is_done:
                    return
                self._cached_rows[run_index] = self._run.rows[0]
            self.rows.append(self._cached_rows[run_index])
            self._run = None

    def stop(self) -> None:
        self.run_limit, self._run = len(self.rows), None

    def get_seed(self, point_index: int, replicate: int) -> int:
        return derive_run_seed(self.run_spec.seed, self._points[point_index].key, replicate)

    def estimate_means(self, measure: str) -> dict[float, Estimate]:
        """Return the estimated mean of `measure`, keyed by each parameter value that has a finished run."""
        estimates = {}
        is_share = all(0 <= row.get(measure, 0) <= 1 for row in self.rows)
        for point_index, value in enumerate(self.values[: len(self.rows)]):
            rows = self.rows[point_index :: len(self.values)]
            key = measure, point_index, len(rows)
            if key not in self._estimates:
                self._estimates[key] = estimate_mean([row.get(measure, np.nan) for row in rows], is_share)
            estimates[value] = self._estimates[key]
        return estimates

    def estimate_transition(self, measure: str) -> Estimate:
        """Return the parameter value at which `measure` crosses 0.5."""
        key = measure, -1, len(self.rows)
        if key not in self._estimates:
            values = [self.values[index % len(self.values)] for index in range(len(self.rows))]
            self._estimates[key] = estimate_transition(values, [row[measure] for row in self.rows])
        return self._estimates[key]

    def to_sweep_file(self) -> dict[str, object]:
        """Return the content of a sweep file with the same runs.

        It refers to other files by name, in its own directory.
        """
        entry, network = self.run_spec.entry, self.run_spec.parameters.network
        if entry.version != MODEL_ENTRIES[entry.name].version:
            raise CooplabError(
                f"this sweep used an earlier version of {entry.name}, which a sweep file cannot reference"
            )
        fixed_values = dict(self.fixed_values)
        if not isinstance(network, str):
            if network.has_groups:
                raise CooplabError("this sweep used the groups in a checkpoint, which a sweep file cannot reference")
            fixed_values["network"] = str(network).removesuffix(" (file)")
            fixed_values |= {
                f"network_{name}": value for name, value in network.read_options.get_explicit_options().items()
            }
        file_names = {name: Path(str(vars(entry.default_parameters)[name])).name for name in entry.code}
        return {
            "model": file_names.pop("game", entry.spec.name),
            "seed": self.run_spec.seed,
            "replicates": self.request.replicates,
            "fixed": fixed_values | file_names,
            "vary": {self.request.parameter: self.values},
        }


def list_sweepable_parameters(entry: ModelEntry, parameters: Parameters) -> list[str]:
    unused_names = parameters.get_unused_parameters()
    return [
        name
        for name, declaration in parameters.get_declarations().items()
        if declaration.value_type in (int, float)
        and not declaration.choices
        and entry.is_editable(name)
        and name not in unused_names
    ]


def _validate_request(entry: ModelEntry, parameters: Parameters, request: SweepRequest) -> None:
    if entry.prototype is not None:
        raise CooplabError(
            f"the dashboard cannot sweep a subclass, as used by this {type(entry.prototype).__name__} instance; "
            "set the subclass as model in a sweep file instead"
        )
    names = list_sweepable_parameters(entry, parameters)
    if request.parameter not in names:
        raise CooplabError(f"parameter must be one of {', '.join(names)}, not {request.parameter!r:.40}")
    if request.end <= request.start:
        raise CooplabError(f"to must be greater than from ({request.start:g}), not {request.end:g}")
    if request.rounds is None and entry.spec.default_rounds:
        raise CooplabError("rounds must be an integer of at least 1, not empty")


def _get_fixed_values(run_spec: RunSpec, request: SweepRequest) -> dict[str, object]:
    parameters = run_spec.parameters
    omitted_names = {request.parameter, *parameters.get_unused_parameters()}
    values: Mapping[str, object] = run_spec.entry.filter_editable_values(parameters.get_explicit_values())
    values = {**values, "rounds": request.rounds}
    return {name: value for name, value in values.items() if name not in omitted_names and value is not None}


@lru_cache(maxsize=32)
def _get_row_cache(run_key: str, point_keys: tuple[str, ...]) -> dict[int, Row]:
    """Return the mutable row cache, keyed by run index, that equal sweeps share.

    A reloaded page restores its curves from it.
    """
    return {}
