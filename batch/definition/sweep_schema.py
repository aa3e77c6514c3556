"""The schemas of a sweep file's tables, apart from the model's parameters."""

import math
from collections.abc import Mapping
from typing import Annotated, Any, Self

from pydantic import Field, model_validator

from ...errors import CooplabError
from ...models.parameters.declaration import Count, Schema
from ...models.parameters.validation import MAX_ROUNDS

Round = Annotated[Count, Field(ge=0, le=MAX_ROUNDS)]
MIN_DEFAULT_SAMPLES, MAX_DEFAULT_SAMPLES = 50, 2000
MAX_SAMPLES = 10**6

_INCOMPATIBLE_OPTIONS = {
    ("average", "stop"): "a run that stops early never reaches the averaging window",
    ("average", "lengthen"): "the averaging window would move",
    ("walk", "stop"): "every leg requires its full length",
    ("walk", "lengthen"): "every leg starts from the final state of the previous leg",
    ("walk", "search"): "a walk is a single run through all its values",
    ("walk", "refine"): "a walk is a single run through all its values",
    ("search", "refine"): "both select the points to run",
}


class RecordOptions(Schema):
    """`[record]`: what to store besides the final measures."""

    series: bool = False
    snapshots: bool | tuple[Round, ...] = False
    clusters: bool = False
    nucleation: bool = False
    payoff: bool = False
    policies: bool = False

    @model_validator(mode="before")
    @classmethod
    def _check_snapshots(cls, values: Mapping[str, object]) -> Mapping[str, object]:
        snapshots = values.get("snapshots", False)
        is_round_list = isinstance(snapshots, list | tuple) and all(map(_is_round_number, snapshots))
        if not (isinstance(snapshots, bool) or is_round_list):
            raise CooplabError(f"snapshots must be true, or a list of non-negative rounds, not {snapshots!r:.60}")
        return values

    @property
    def snapshot_rounds(self) -> tuple[int, ...]:
        """The rounds to record in addition to the last one."""
        return () if isinstance(self.snapshots, bool) else self.snapshots


def _is_round_number(value: Any) -> bool:
    return not isinstance(value, bool | str) and hasattr(value, "real") and 0 <= value <= MAX_ROUNDS and value % 1 == 0


class AverageOptions(Schema):
    """`[average]`: time averages over the end of each run, or of each leg of a walk."""

    measures: tuple[str, ...] = Field(("cooperation",), min_length=1)
    start: Count | None = Field(None, alias="from", ge=0)
    last: Count | None = Field(None, ge=1)
    every: Count | None = Field(None, ge=1)

    def get_sample_rounds(self, round_count: int, player_count: int) -> range:
        """Return the rounds to sample.

        Unless `every` is set, the interval limits the overhead to about 5% of the run.
        """
        if self.start is not None and self.last is not None:
            raise CooplabError(f"[average] accepts from or last, not both (from = {self.start}, last = {self.last})")
        window = self.last or round_count - (round_count // 2 if self.start is None else self.start)
        if not 0 < window <= round_count:
            setting = f"last = {self.last:,}" if self.last else f"from = {round_count - window:,}"
            raise CooplabError(f"the window of [average] ({setting}) must lie within the run's {round_count:,} rounds")
        # The cost of a sample in player updates. Measures other than cooperation read all variables.
        sample_cost = (5 * 10**4 + 5 * player_count) * (1 if list(self.measures) == ["cooperation"] else 3)
        sample_budget = round_count * player_count // (20 * sample_cost)
        interval = self.every or math.ceil(window / min(max(sample_budget, MIN_DEFAULT_SAMPLES), MAX_DEFAULT_SAMPLES))
        if window // interval > MAX_SAMPLES:
            raise CooplabError(
                f"every = {interval} in [average] produces {window // interval:,} samples; the limit is {MAX_SAMPLES:,}"
            )
        return range(round_count - (window - 1) // interval * interval, round_count + 1, interval)


class StopOptions(Schema):
    """`[stop]`: conditions that end a run early. They are evaluated at 40 rounds per decade."""

    measure: str | None = None
    extinct: float | None = None
    saturated: float | None = None
    steady: float | None = Field(None, ge=0)
    after: Count = Field(500, ge=0)

    @model_validator(mode="after")
    def _check_conditions(self) -> Self:
        if self.extinct is None and self.saturated is None and self.steady is None:
            raise CooplabError("[stop] requires a condition: extinct, saturated or steady")
        if self.extinct is not None and self.saturated is not None and self.extinct >= self.saturated:
            raise CooplabError(f"in [stop], extinct ({self.extinct}) must be below saturated ({self.saturated})")
        return self

    def get_stop_reason(self, rounds: list[int], values: list[float]) -> str | None:
        """Return the stop condition that the time series `values` meets, or None if the run should continue."""
        if rounds[-1] < self.after:
            return None
        if self.extinct is not None and values[-1] <= self.extinct:
            return "extinct"
        if self.saturated is not None and values[-1] >= self.saturated:
            return "saturated"
        if self.steady is None:
            return None
        second_half = [value for round, value in zip(rounds, values, strict=True) if 2 * round >= rounds[-1]]
        return "steady" if len(second_half) > 2 and max(second_half) - min(second_half) <= self.steady else None


class SearchOptions(Schema):
    """`[search]`: finds the value of `parameter` at which half of the runs end with `measure` at or above `level`."""

    parameter: str
    start: float = Field(alias="from")
    to: float
    precision: float = Field(gt=0)
    measure: str | None = None
    level: float = 0.5
    wave: Count = Field(4, ge=1, le=1000)
    most_runs: Count = Field(400, ge=8, le=10_000)

    @model_validator(mode="after")
    def _check_range(self) -> Self:
        if not 2 * self.precision < self.to - self.start <= 10**6 * self.precision:
            raise CooplabError(
                f"in [search], to ({self.to:g}) must exceed from ({self.start:g}) by between 2 and 1e6 times "
                f"the precision ({self.precision:g})"
            )
        return self


class RefineOptions(Schema):
    """`[refine]`: runs a grid of two parameters at full resolution only near phase boundaries."""

    measure: str | None = None
    levels: tuple[float, ...] = Field((0.5,), min_length=1, max_length=5)
    coarse: Count = Field(4, ge=2)

    @model_validator(mode="after")
    def _check_levels(self) -> Self:
        if list(self.levels) != sorted(set(self.levels)):
            raise CooplabError(f"levels in [refine] must be strictly increasing, not {list(self.levels)}")
        return self


class SweepDefinition(Schema):
    """The top level of a sweep file."""

    model: str
    agent: str | None = None
    seed: Count = Field(0, ge=0)
    replicates: Count = Field(1, ge=1)
    lengthen: Count | None = Field(None, ge=1, le=MAX_ROUNDS)
    fixed: dict[str, Any] = Field(default_factory=dict)
    vary: dict[str, Any] = Field(default_factory=dict)
    walk: dict[str, Any] = Field(default_factory=dict)
    record: dict[str, Any] = Field(default_factory=dict)
    average: dict[str, Any] | None = None
    stop: dict[str, Any] | None = None
    search: dict[str, Any] | None = None
    refine: dict[str, Any] | None = None
    scales: dict[str, dict[str, Any]] = Field(default_factory=dict)

    def check_compatibility(self) -> None:
        options = vars(self) | {"walk": self.walk or None}
        for (left_name, right_name), explanation in _INCOMPATIBLE_OPTIONS.items():
            if options[left_name] is not None and options[right_name] is not None:
                raise CooplabError(f"{left_name} cannot be combined with {right_name}: {explanation}")
        if self.search is not None and self.replicates != 1:
            raise CooplabError(
                f"replicates = {self.replicates} cannot be combined with [search], which selects its own runs; "
                "set wave or precision instead"
            )
