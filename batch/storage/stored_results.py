"""A sweep's results as tables. They are read from the database alone, without the sweep file or any user code."""

import io
import json
import logging
import os
from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property
from itertools import batched
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ...errors import CooplabError
from ...models.registry import MODEL_SPECS
from ..definition.point import derive_run_seed
from ..definition.sweep_files import expand_values
from ..definition.sweep_schema import AverageOptions, RefineOptions, SearchOptions
from .column_types import convert_mixed_columns, convert_to_text, get_value_type, needs_text
from .metadata import read_labels
from .migrations import describe_legacy_arithmetic, migrate_row
from .store import FULL_LENGTH_REASONS, Column, Store
lazy from ...analysis.boundaries import classify_phase, infer_phases
lazy from ...analysis.thresholds import ThresholdPosterior
lazy from ...analysis.time_averages import AVERAGE_VERSION, are_errors_consistent

logger = logging.getLogger(__name__)


class RunRecord(NamedTuple):
    point: dict[str, Any]
    """The point's entry in the metadata."""
    replicate: int
    seed: int
    value: Any
    """The content of the requested column."""


class StoredResults:
    """The results of a sweep.

    `table` has one row per run or walk leg, and `seed` identifies a run's series and snapshots.
    """

    def __init__(self, store: Store) -> None:
        self.directory, self.metadata = store.directory, store.read_metadata()
        definition = self.definition = self.metadata["definition"]
        self.model_spec = MODEL_SPECS[self.metadata["kind"]]
        self.model_name: str = definition["model"]
        """The value of `model` in the sweep file: a model name, a catalogue game or a file name."""
        self.labels = read_labels(self.metadata)
        self.walk_parameter: str | None = self.metadata["walk"][0]
        self.search = None if definition["search"] is None else SearchOptions.from_mapping(definition["search"])
        self.refine = None if definition["refine"] is None else RefineOptions.from_mapping(definition["refine"])
        self._points = _convert_mixed_parameters(_disambiguate_labels(self.metadata["points"]))
        self._runs_by_seed: dict[int, tuple[str, int]] = {}
        """The point key and replicate of each run."""
        self.table = self._read_table(store)
        if definition["average"] is not None and not self.table.empty:
            self._discard_inconsistent_errors(AverageOptions.from_mapping(definition["average"]).measures)
        self.axes = [*definition["vary"], *([self.search.parameter] if self.search else [])]
        self.varied_parameters = [name for name in self.axes if name in self.table and self.table[name].nunique() > 1]
        if self.has_mixed_nucleation_versions:
            logger.warning(
                f"{self.directory} has runs under two definitions of nucleation; see its column nucleation_version"
            )

    @classmethod
    def load(cls, directory: str | os.PathLike[str]) -> Self:
        with Store.open(Path(directory)) as store:
            results = cls(store) if store.read_metadata() else None
        if results is None or results.table.empty:
            raise CooplabError(f"{directory} has no finished run yet")
        return results

    @property
    def has_mixed_nucleation_versions(self) -> bool:
        return "nucleation_version" in self.table and bool(self.table["nucleation_version"].nunique() > 1)

    @property
    def unfinished_notice(self) -> str:
        """A message with the finished run count, or an empty string if the sweep is finished."""
        finished_count, planned_count = len(self._runs_by_seed), sum(point["replicates"] for point in self._points)
        if lengthen := self.definition["lengthen"]:
            awaits_extension = self.table["stop_reason"].isin(FULL_LENGTH_REASONS) & (self.table["round"] < lengthen)
            finished_count -= int(awaits_extension.sum())
        if not self.metadata["is_complete"]:
            return f"Unfinished: {finished_count:,} runs so far"
        return f"Unfinished: {finished_count:,} of {planned_count:,} runs" if finished_count < planned_count else ""

    @property
    def update_count(self) -> int:
        """The product of rounds and players, summed over all runs."""
        last_rows = self.table.groupby("seed").last()
        return int((last_rows["stop_round"].astype(float) * last_rows["players"]).sum())

    @cached_property
    def series(self) -> pd.DataFrame:
        """The time series of all runs, with `seed`, `replicate` and the varied parameters."""
        with Store.open(self.directory) as store:
            return convert_mixed_columns(pd.concat(map(pd.DataFrame, self.iterate_series(store)), ignore_index=True))

    def snapshots(self, seed: int) -> dict[int, NDArray[Any]]:
        """Return the snapshots of the run with `seed`, keyed by round."""
        with Store.open(self.directory) as store:
            archive = store.read_snapshots(*self._runs_by_seed[seed]) if seed in self._runs_by_seed else None
        if not archive:
            raise CooplabError(f"{self.directory} has no snapshots of a run with seed {seed}")
        return {int(round): snapshot for round, snapshot in np.load(io.BytesIO(archive)).items()}

    @cached_property
    def transitions(self) -> pd.DataFrame:
        """The result of [search]: one row for each combination in [vary], with a 95% interval."""
        if (search := self.search) is None:
            raise CooplabError(f"{self.directory} contains no [search]")
        grid_names, rows = self.axes[:-1], []
        for values, runs in self.table.groupby(grid_names, dropna=False) if grid_names else [((), self.table)]:
            is_above_level = runs[self.default_measure] >= search.level
            estimate = ThresholdPosterior(
                runs[search.parameter], is_above_level, search.start, search.to, search.precision
            ).estimate
            rows.append(
                {
                    **dict(zip(grid_names, values, strict=True)),
                    search.parameter: estimate.value,
                    "interval_low": estimate.low,
                    "interval_high": estimate.high,
                    "runs_made": len(runs),
                    "is_precise": estimate.high - estimate.low <= 2 * search.precision,
                }
            )
        return pd.DataFrame(rows)

    def phases(self, measure: str | None = None) -> pd.DataFrame:
        """Return one row per cell of a two-parameter grid: its `phase`, and whether it was `computed` or inferred.

        The phase is the number of levels reached: those of [refine], or 0.5. It is −2 where runs differ, −1 if unknown.
        """
        if len(self.definition["vary"]) != 2 or self.search or self.walk_parameter:
            raise CooplabError("phases require a sweep of exactly two parameters, without [search] or [walk]")
        refine = self.refine or RefineOptions.from_mapping({})
        phase_measure = refine.measure or self.metadata["default_measure"]
        if self.refine and measure not in (None, phase_measure):
            raise CooplabError(f"this sweep refined the phases of {phase_measure}, not of {measure}")
        axes = {name: expand_values(name, values) for name, values in self.definition["vary"].items()}
        cells = pd.MultiIndex.from_product(list(axes.values()), names=list(axes))
        row_count, column_count = map(len, axes.values())
        runs_by_cell = self.table.groupby(list(axes))[measure or phase_measure]
        known_phases = {
            divmod(cells.get_loc(cell), column_count): classify_phase(runs, refine.levels)
            for cell, runs in runs_by_cell
        }
        phases = infer_phases((row_count, column_count), known_phases, refine.coarse if self.refine else 1)[0]
        is_computed = cells.isin(list(runs_by_cell.groups))
        return pd.DataFrame({"phase": phases.ravel(), "computed": is_computed}, cells).reset_index()

    @property
    def default_measure(self) -> str:
        """The column that a plot shows by default."""
        model_measure: str = self.metadata["default_measure"]
        if adaptive_options := self.search or self.refine:
            return adaptive_options.measure or model_measure
        average = self.definition["average"]
        return model_measure if average is None else f"{AverageOptions.from_mapping(average).measures[0]}_average"

    def __repr__(self) -> str:
        return f"<{len(self._runs_by_seed):,} runs of {self.model_name} in {self.directory}>"

    def iterate_runs(self, store: Store, column: Column) -> Iterator[RunRecord]:
        for point in self._points:
            for replicate, value in store.read_column(column, point["key"], point["replicates"]):
                seed = derive_run_seed(self.definition["seed"], point["key"], replicate)
                yield RunRecord(point, replicate, seed, value)

    def iterate_series(self, store: Store) -> Iterator[dict[str, list[Any]]]:
        """Yield the columns of each run."""
        for point, replicate, seed, series in self.iterate_runs(store, "series"):
            if series is None:
                raise CooplabError(f"{self.directory} has no time series: set series = true under [record]")
            labels = {name: point["parameters"][name] for name in self.axes} | {"replicate": replicate, "seed": seed}
            columns = json.loads(series)
            yield {name: [value] * len(columns["round"]) for name, value in labels.items()} | columns

    def _read_table(self, store: Store) -> pd.DataFrame:
        frames = []
        for runs in batched(self.iterate_runs(store, "rows"), 5000):
            self._runs_by_seed |= {run.seed: (run.point["key"], run.replicate) for run in runs}
            frames.append(pd.DataFrame([self._create_row(run, row) for run in runs for row in json.loads(run.value)]))
        return convert_mixed_columns(pd.concat(frames, ignore_index=True).infer_objects()) if frames else pd.DataFrame()

    def _discard_inconsistent_errors(self, measures: tuple[str, ...]) -> None:
        """Set the standard errors of `measures` to NaN at each point whose replicates are inconsistent with them."""
        table = self.table
        is_current = table["average_version"] == AVERAGE_VERSION
        if not is_current.all():
            logger.warning(f"{self.directory} has errors of time averages that may be too small: average_version is 1")
        point_keys = table["seed"].map(lambda seed: self._runs_by_seed[seed][0])
        groups = table[is_current].groupby([point_keys, "leg"] if self.walk_parameter else point_keys)
        for measure in measures:
            averages, errors = (table[f"{measure}_{name}"].to_numpy(float, copy=True) for name in ("average", "error"))
            for labels in groups.groups.values():
                if not are_errors_consistent(averages[labels], errors[labels]):
                    errors[labels] = np.where(errors[labels] == 0, 0, np.nan)  # an absorbed run is exact
            table[f"{measure}_error"] = errors

    def _create_row(self, run: RunRecord, stored_row: dict[str, Any]) -> dict[str, Any]:
        measures = migrate_row(stored_row)
        if "arithmetic" not in measures:
            measures["arithmetic"] = describe_legacy_arithmetic(self.model_spec.name, run.point["identity"])
        parameters = run.point["parameters"] | measures.pop("parameters", {})
        if lengthen := self.definition["lengthen"]:
            parameters["rounds"] = measures["round"] if measures["stop_reason"] in FULL_LENGTH_REASONS else lengthen
        for name in (measures.keys() & {*parameters, "replicate", "seed"}) - {"players", self.walk_parameter}:
            measures[f"{name}_measured"] = measures.pop(name)  # user code has declared the same name
        return {**parameters, "replicate": run.replicate, "seed": run.seed, **measures}


def _disambiguate_labels(points: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """Append a number to the labels of networks, rules or games that have the same label but different content."""
    numbers_by_label: dict[tuple[str, str], dict[str, int]] = defaultdict(dict)
    entries = [(point, name) for point in points for name in ("network", "rules", "game") if name in point["identity"]]
    for point, name in entries:
        numbers = numbers_by_label[name, point["parameters"][name]]
        numbers.setdefault(point["identity"][name], len(numbers) + 1)
    for point, name in entries:
        if len(numbers := numbers_by_label[name, point["parameters"][name]]) > 1:
            point["parameters"][name] += f" {numbers[point['identity'][name]]}"
    return points


def _convert_mixed_parameters(points: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """Convert a parameter with nested or mixed values to text, so that the table and the series agree on it."""
    value_types: dict[str, set[type]] = defaultdict(set)
    for point in points:
        for name, value in point["parameters"].items():
            value_types[name].add(get_value_type(value))
    text_names = [name for name in value_types if needs_text(value_types[name])]
    for point in points:
        parameters = point["parameters"]
        parameters |= {name: convert_to_text(parameters[name]) for name in text_names if name in parameters}
    return points
