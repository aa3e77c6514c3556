"""The plotted values of a sweep, from a table with one row for each run."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from .finite_size import MAX_BINDER_CUMULANT, is_binder_cumulant, pool_binder_cumulants
from .statistics import Estimate, estimate_mean, estimate_share, split_phases

_SUMMARY_COLUMNS = ["x", "phase", "runs", "mean", "low", "high", "share", "share_low", "share_high"]


def is_numeric(column: pd.Series) -> bool:
    return bool(pd.api.types.is_numeric_dtype(column) and column.dtype != bool)


def is_share(column: pd.Series) -> bool:
    return bool(column.astype(float).dropna().between(0, 1).all())


def find_two_phase_points(table: pd.DataFrame, keys: list[str], measure: str) -> pd.Series:
    """Return, for each combination of `keys`, whether the runs form two phases in `measure`."""
    can_split = table[measure].dtype != bool and not is_binder_cumulant(table, measure) and is_share(table[measure])
    return table.groupby(keys)[measure].agg(lambda runs: can_split and len(split_phases(runs)) == 2).astype(bool)


def summarise_runs(table: pd.DataFrame, x: str, measure: str, splits_phases: bool = True) -> pd.DataFrame:
    """Return the mean of `measure` and its interval for each `x`. Two phases yield one row each, with its share.

    The first column is named "x", because the parameter may have the same name as one of the other columns.
    """
    is_binder = is_binder_cumulant(table, measure)
    values = pool_binder_cumulants(table, [x], measure) if is_binder else table[measure]
    is_bounded = is_share(values) and not is_binder
    is_two_phase = find_two_phase_points(table, [x], measure)
    may_miss_phase = is_two_phase.rolling(3, center=True, min_periods=1).max().astype(bool) & (not splits_phases)
    rows = []
    for x_value, runs in values.groupby(table[x]):
        phase_levels = (values.min(), values.max()) if may_miss_phase[x_value] else ()
        samples = split_phases(runs) if splits_phases and is_two_phase[x_value] else [runs.dropna().to_numpy()]
        for phase, sample in zip(("low", "high") if len(samples) == 2 else ("all",), samples, strict=True):
            mean = estimate_share(sample) if runs.dtype == bool else estimate_mean(sample, is_bounded, phase_levels)
            is_in_phase = np.arange(runs.count()) < len(sample)
            share = Estimate(1, np.nan, np.nan) if phase == "all" else estimate_share(is_in_phase)
            high = np.minimum(mean.high, MAX_BINDER_CUMULANT) if is_binder else mean.high
            rows.append((x_value, phase, len(sample), mean.value, mean.low, high, share.value, share.low, share.high))
    return pd.DataFrame(rows, columns=_SUMMARY_COLUMNS)


def name_summary_columns(summary: pd.DataFrame, x: str, constants: Mapping[str, object]) -> pd.DataFrame:
    """Rename the column "x" to `x`, and add `constants` as columns. A colliding statistic is suffixed `_of_runs`."""
    new_names = {name: f"{name}_of_runs" for name in (x, *constants)} | {"x": x}
    return summary.rename(columns=new_names).assign(**constants)


def find_survivors(table: pd.DataFrame, keys: list[str], shares: pd.DataFrame, min_share: float) -> pd.DataFrame:
    """Return, for each combination of `keys`, the most frequent set of `survivors` ("C+D") and its share of the runs.

    `shares` has a column for each action. An action survives a run if its share is above `min_share`.
    """
    is_surviving = shares.to_numpy() > min_share
    outcomes = pd.Series(["+".join(shares.columns[mask]) for mask in is_surviving], table.index)
    outcomes_by_point = outcomes.groupby([table[key] for key in keys])
    return outcomes_by_point.agg(
        survivors=lambda runs: runs.mode()[0], share_of_runs=lambda runs: runs.value_counts().max() / len(runs)
    ).reset_index()


def compute_punishment_baseline(
    table: pd.DataFrame, measure: str = "cooperation_mean", margin: float = 0.03
) -> float | None:
    """Return the mean of `measure` in the runs with fine = cost = 0, minus `margin`; None if `table` has no such run.

    `margin` allows for the variance between runs.
    """
    baseline_runs = table[(table["fine"] == 0) & (table["cost"] == 0)]
    return float(baseline_runs[measure].mean()) - margin if len(baseline_runs) else None
