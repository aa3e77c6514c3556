"""One run with its recorded data. It can be checkpointed at any round, and resumed in another process."""

import bisect
import math
import time
from typing import Any

lazy from numpy.typing import NDArray

from ...engine.backends.opencl.devices import CPU
from ...errors import CooplabError
from ..definition.job import Job
lazy from ...analysis.nucleation import measure_nucleation
lazy from ...analysis.time_averages import AVERAGE_VERSION, compute_time_statistics
lazy from ...models.base.model import Model
lazy from ...models.checkpoint.file_format import Checkpoint
lazy from .extra_measures import (
    compute_extra_measures,
    convert_numpy_scalar,
    evaluate_measures,
    evaluate_user_reporters,
)

SERIES_ROWS_PER_DECADE = 40
MAX_SLICE_SECONDS = 0.2
MAX_DEVICE_SLICE_SECONDS = 10.0
"""The maximum slice duration on a device. State is transferred once per slice, and cancellation interrupts a slice."""
NEVER = 2**62


def get_next_series_round(current_round: int) -> int:
    """Return the first round after `current_round` on a logarithmic grid that is independent of interruptions."""
    index = math.floor(SERIES_ROWS_PER_DECADE * math.log10(current_round + 1)) - 1
    while (next_round := round(10 ** (index / SERIES_ROWS_PER_DECADE))) <= current_round:
        index += 1
    return int(next_round)


class Run:
    def __init__(self, job: Job, seed: int | None, checkpoint: Checkpoint | None = None) -> None:
        self.job = job
        self.rows: list[dict[str, Any]] = []
        """The measures at the end of each leg. A run without a walk has a single leg."""
        self.snapshots: dict[int, NDArray[Any]] = {}
        self._series: dict[str, list[Any]] = {}
        self._samples: list[list[float]] = []
        """The values of the measures in [average], for the current leg."""
        self._absorption_round: int | None = None
        self._stop_reason: str | None = None
        """The [stop] condition that was met, if any."""
        self._max_slice_seconds = MAX_SLICE_SECONDS
        self._records_series = job.record.series or job.record.nucleation or job.stop is not None
        if checkpoint is None:
            self.model: Model = job.create_model(seed)
            self._record_scheduled_snapshot()
            self._record_series_row()
            self._apply_changes()
        else:
            self._restore_state(checkpoint)
        population = getattr(self.model, "population", None)
        self._can_absorb = population is not None and population.absorption is not None
        self._sample_rounds = (
            job.average.get_sample_rounds(self._leg_length, self.model.players) if job.average else range(0)
        )
        """The rounds that [average] samples, relative to the start of a leg."""

    @property
    def is_done(self) -> bool:
        return len(self.rows) == self._leg_count

    @property
    def progress(self) -> float:
        """The completed fraction of the run, from 0 to 1. It is 1 if the run has stopped early."""
        leg_progress = (self.model.round - self._leg_start) / max(1, self._leg_length)
        return 1.0 if self.is_done else float((len(self.rows) + leg_progress) / self._leg_count)

    def select_device(self, name: str) -> None:
        if name != CPU:
            self.model._select_device(name)
            self._max_slice_seconds = MAX_DEVICE_SLICE_SECONDS

    def advance_for(self, seconds: float) -> None:
        """Advance the model for about `seconds` seconds, or until the run is done."""
        model, deadline = self.model, time.perf_counter() + seconds
        scheduled_rounds = [*self.job.record.snapshot_rounds, *(change.round for change in self.job.changes)]
        while not self.is_done:
            leg_end = self._leg_start + self._leg_length
            if model.round >= leg_end or self._get_early_stop_reason():
                self._finish_leg()
                continue
            if time.perf_counter() >= deadline:
                return
            series_round, sample_round = self._get_next_series_round(), self._get_next_sample_round()
            upcoming_rounds = (round for round in scheduled_rounds if round > model.round)
            target_round = min(leg_end, series_round, sample_round, *upcoming_rounds)
            model.play_slice(target_round - model.round, min(seconds, self._max_slice_seconds))
            if model.round >= sample_round:
                self._record_sample()
            self._record_scheduled_snapshot()
            if model.round >= series_round or (model.round == target_round and target_round in scheduled_rounds):
                self._record_series_row()
            if model.round >= series_round:
                self._evaluate_stop_conditions()
            self._apply_changes()

    def get_series(self) -> dict[str, list[Any]]:
        """Return the recorded columns, ending with the current round."""
        if self._series["round"][-1] == self.model.round:
            return self._series
        measures = self._compute_measures()
        return {name: [*values, measures.get(name)] for name, values in self._series.items()}

    def to_checkpoint(self) -> Checkpoint:
        """Return the run's state as a checkpoint. A finished run can be resumed from it with a larger `rounds`."""
        checkpoint: Checkpoint = self.model.to_checkpoint()
        state = {
            "series": self._series,
            "samples": self._samples,
            "absorbed_at": self._absorption_round,
            "reason": self._stop_reason,
        }
        checkpoint.header |= {"legs": self.rows if self.job.walk_values else [], "run": state}
        for round, snapshot in self.snapshots.items():
            if not self.is_done or round in self.job.record.snapshot_rounds:  # a longer run has another final snapshot
                checkpoint.arrays[f"snapshot/{round}"] = snapshot
        return checkpoint

    def _restore_state(self, checkpoint: Checkpoint) -> None:
        self.model, header = self.job.restore_model(checkpoint), checkpoint.header
        with checkpoint.translate_errors():
            self.rows = header.get("legs", [])
            if state := header.get("run"):
                self._series, self._samples = state["series"], state["samples"]
                self._absorption_round, self._stop_reason = state["absorbed_at"], state["reason"]
            else:  # written by `Model.save`, or in format 1, which stored the series in the collector
                columns = self.model.datacollector.model_vars
                self._series = {name: list(columns[name]) for name in self._compute_measures() if name in columns}
            for name, snapshot in checkpoint.arrays.items():
                if name.startswith("snapshot/"):
                    self.snapshots[int(name.removeprefix("snapshot/"))] = snapshot
        if not self.model.change_log or self.model.change_log[-1].round < self.model.round:
            self._apply_changes()

    @property
    def _leg_count(self) -> int:
        return max(1, len(self.job.walk_values))

    @property
    def _leg_length(self) -> int:
        assert self.model.last_round is not None, "a job always sets rounds"
        return self.model.last_round

    @property
    def _leg_start(self) -> int:
        return int(self.rows[-1]["round"]) if self.rows else 0

    def _get_next_series_round(self) -> int:
        is_monitored = self._records_series or (self._can_absorb and self._absorption_round is None)
        return get_next_series_round(self.model.round) if is_monitored else NEVER

    def _get_next_sample_round(self) -> int:
        index = bisect.bisect_right(self._sample_rounds, self.model.round - self._leg_start)
        return self._leg_start + self._sample_rounds[index] if index < len(self._sample_rounds) else NEVER

    def _get_early_stop_reason(self) -> str | None:
        model = self.model
        pending_rounds = [change.round for change in self.job.changes if change.round > model.round]
        if model.settled and pending_rounds:
            raise CooplabError(
                f"the run settled at round {model.round:,}, before the change scheduled for round {pending_rounds[0]:,}"
            )
        # Actions remain random after the strategies have settled, so [average] uses the remaining rounds. In a
        # subclass, `settled` may be the user's stop condition, and an overriding `step` plays no further round.
        stops_when_settled = not self.job.average or self.job.user_model
        if self._stop_reason or (model.settled and stops_when_settled):
            return self._stop_reason or "settled"
        return "stopped" if model._is_stopped else None

    def _evaluate_stop_conditions(self) -> None:
        if self._absorption_round is None and self._can_absorb and self.model.absorbed:
            self._absorption_round = self.model.round
        if (stop := self.job.stop) and self._absorption_round is None:
            values = self._series[stop.measure or self.job.default_measure]
            self._stop_reason = stop.get_stop_reason(self._series["round"], values)

    def _apply_changes(self) -> None:
        for change in self.job.changes:
            if change.round == self.model.round:
                self.model.apply(change)

    def _compute_measures(self) -> dict[str, Any]:
        model, record = self.model, self.job.record
        measures = model.measures() | compute_extra_measures(model, record.payoff, record.policies)
        if not self.job.user_model:
            return measures
        measures |= evaluate_user_reporters(model)
        return {name: convert_numpy_scalar(value) for name, value in measures.items()}

    def _record_series_row(self) -> None:
        if self._records_series and self._series.get("round", [None])[-1] != self.model.round:
            measures = self._compute_measures()
            for name in self._series or measures:
                self._series.setdefault(name, []).append(measures.get(name))

    def _record_sample(self) -> None:
        assert self.job.average
        self._samples.append(evaluate_measures(self.model, self.job.average.measures))

    def _record_scheduled_snapshot(self) -> None:
        if self.model.round in self.job.record.snapshot_rounds:
            self._record_snapshot()

    def _record_snapshot(self) -> None:
        self.snapshots[self.model.round] = self.model.presenter.get_snapshot()

    def _finish_leg(self) -> None:
        model, job = self.model, self.job
        row = {"players": model.players, "edges": model.edges, **self._compute_measures()}
        row |= self._compute_final_measures()
        row["arithmetic"] = model.parameters.describe_arithmetic()
        if job.record.snapshots:
            self._record_snapshot()
        if job.user_model:  # its `__init__` may set parameters that the sweep file does not
            planned_values = job.parameters.to_dict()
            row["parameters"] = {
                name: value
                for name, value in model.parameters.to_dict().items()
                if name not in job.explicit_values and value != planned_values.get(name)
            }
        if job.walk_parameter:
            leg, values = len(self.rows), job.walk_values
            is_increasing = values[leg] > values[leg - 1] if leg else values[1] > values[0]
            row |= {job.walk_parameter: values[leg], "leg": leg, "direction": "up" if is_increasing else "down"}
            self._record_series_row()
            self._samples = []
            model.update(**{job.walk_parameter: values[min(leg + 1, len(values) - 1)]})
        self.rows.append(row)

    def _compute_final_measures(self) -> dict[str, Any]:
        """Return the columns that are computed only at the end of a leg."""
        model, job = self.model, self.job
        measures = compute_extra_measures(model, clusters=job.record.clusters)
        if job.record.nucleation:
            series = self.get_series()
            paint_rounds = [change.round for change in model.change_log if change.players]
            measures |= measure_nucleation(series["round"], series["cooperation_mean"], paint_rounds)
        if job.average:
            measures |= self._compute_averages(job.average.measures)
        if self._can_absorb and (self._absorption_round is not None or model.absorbed):
            return measures | {"stop_reason": "absorbed", "stop_round": self._absorption_round or model.round}
        return measures | {"stop_reason": self._get_early_stop_reason() or "length", "stop_round": model.round}

    def _compute_averages(self, measure_names: tuple[str, ...]) -> dict[str, Any]:
        """Return the time statistics of `measure_names`.

        If a subclass ends the run early, its final values pad the window, and only the average is defined.
        """
        model = self.model
        columns: dict[str, Any] = {}
        missing_count = len(self._sample_rounds) - len(self._samples)
        padding_samples = [evaluate_measures(model, measure_names)] * missing_count if missing_count else []
        for name, samples in zip(measure_names, zip(*self._samples, *padding_samples, strict=True), strict=True):
            statistics = compute_time_statistics(samples, model.players)
            if missing_count:
                statistics = dict.fromkeys(statistics, math.nan) | {"average": statistics["average"]}
            elif len(set(samples)) == 1 and self._can_absorb and model.absorbed:
                statistics["error"] = 0.0
            columns |= {f"{name}_{statistic}": value for statistic, value in statistics.items()}
        return columns | {"samples": len(self._samples), "average_version": AVERAGE_VERSION}
