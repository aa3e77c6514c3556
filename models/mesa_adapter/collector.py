"""The default `datacollector` of every model."""

from collections.abc import Mapping
from functools import partial
from typing import Any, Protocol

import mesa

from ..parameters.common import Parameters


class MeasuredModel(Protocol):
    @property
    def parameters(self) -> Parameters: ...
    @property
    def running(self) -> bool: ...
    @property
    def time(self) -> float: ...
    def measures(self) -> dict[str, Any]: ...


class MeasureCollector(mesa.DataCollector):
    """A DataCollector that calls `measures()` once per row.

    The column `finished` distinguishes a complete run from a truncated one.
    """

    _collection_steps: list[float]

    def __init__(self, model: MeasuredModel) -> None:
        self._status_column = "run_finished" if "finished" in vars(model.parameters) else "finished"
        self._row = self._compute_row(model)
        super().__init__({name: partial(_read_column, self._row, name) for name in self._row})  # type: ignore[no-untyped-call]
        self.builtin_reporters = dict(self.model_reporters)
        self._append_row(model)

    @property
    def has_user_reporters(self) -> bool:
        return bool(self.agent_reporters) or self.model_reporters != self.builtin_reporters

    def collect(self, model: MeasuredModel) -> None:
        """Add a row for the current round. It replaces an earlier row of the same round."""
        self._row.update(self._compute_row(model))
        self._append_row(model)
        times = self._collection_steps
        if len(times) > 1 and times[-1] == times[-2]:
            for column in (times, *self.model_vars.values()):
                del column[-2:-1]

    def replace_rows(self, series: Mapping[str, list[Any]], model: MeasuredModel) -> None:
        """Replace the collected rows by `series`, whose last row must be that of the current round."""
        rounds = series["round"]
        columns = {**series, self._status_column: [False] * (len(rounds) - 1) + [not model.running]}
        self.model_vars = {name: list(columns.get(name, [None] * len(rounds))) for name in self.model_reporters}
        self._collection_steps = list(map(float, rounds))

    def _compute_row(self, model: MeasuredModel) -> dict[str, Any]:
        return {**model.measures(), self._status_column: not model.running}

    def _append_row(self, model: MeasuredModel) -> None:
        if self.has_user_reporters or self.agenttype_reporters:
            row_count = len(self._collection_steps)
            for name in self.model_reporters:  # a reporter that was added later has no values for earlier rows
                column = self.model_vars.setdefault(name, [])
                column[:0] = [None] * (row_count - len(column))
            super().collect(model)  # type: ignore[no-untyped-call]
        else:  # Mesa's validation and deep copies would double the time of a short run
            for name in self.builtin_reporters:
                self.model_vars[name].append(self._row[name])
            self._collection_steps.append(model.time)


def _read_column(row: Mapping[str, object], name: str, model: MeasuredModel) -> object:
    return row[name]
