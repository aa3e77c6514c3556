"""Binder cumulants that pool replicates, and the critical point at which the curves of two system sizes cross."""

import numpy as np
import pandas as pd

from .crossing import NoisyCurve, locate_zero
from .statistics import NO_ESTIMATE, Estimate

BINDER_SUFFIX = "_binder"
MAX_BINDER_CUMULANT = 2 / 3


def is_binder_cumulant(table: pd.DataFrame, column: str) -> bool:
    return column.endswith(BINDER_SUFFIX) and f"{column.removesuffix(BINDER_SUFFIX)}_variance" in table


def pool_binder_cumulants(table: pd.DataFrame, keys: list[str], column: str) -> pd.Series:
    """Return a pseudo-value for each run, whose mean over the runs with equal `keys` is their pooled cumulant.

    The values are that cumulant plus each run's first-order influence on it, so their standard error is that of the
    delta method. An extinct run has no cumulant of its own, and contributes moments of 0.
    """
    measure = column.removesuffix(BINDER_SUFFIX)
    second_moments = (table[f"{measure}_variance"] + table[f"{measure}_average"] ** 2).astype(float)
    fourth_moments = (3 * (1 - table[column].astype(float)) * second_moments**2).mask(second_moments == 0, 0)
    second_moments = second_moments.where(fourth_moments.notna())
    groups = [table[key] for key in keys] or np.zeros(len(table))
    pooled_second, pooled_fourth = (
        moment.groupby(groups, dropna=False).transform("mean") for moment in (second_moments, fourth_moments)
    )
    influence = 2 * pooled_fourth * (second_moments / pooled_second - 1) - (fourth_moments - pooled_fourth)
    return 1 + (influence - pooled_fourth) / (3 * pooled_second**2)


def estimate_size_crossing(table: pd.DataFrame, x: str, measure: str, size_column: str) -> Estimate:
    """Estimate the `x` at which `measure` crosses for the two largest sizes, whose finite-size corrections are least.

    Return NaN unless the curves differ significantly on both sides, in opposite directions, which requires replicates.
    """
    cells = table.astype({measure: float}).groupby([x, size_column])[measure].agg(["mean", "var", "count"])
    pair_cells = cells[cells.index.isin(sorted(table[size_column].unique())[-2:], level=size_column)]
    pair_cells = pair_cells.unstack().dropna()
    if len(pair_cells) < 2 or pair_cells["mean"].shape[1] < 2:
        return NO_ESTIMATE
    means, variances, run_counts = (pair_cells[name].to_numpy(float) for name in ("mean", "var", "count"))
    gaps, variances = means[:, 1] - means[:, 0], variances / run_counts
    with np.errstate(invalid="ignore"):
        degrees_of_freedom = np.nan_to_num(
            variances.sum(axis=1) ** 2 / (variances**2 / (run_counts - 1)).sum(axis=1), nan=1
        )

    # Noise makes close curves cross repeatedly, so take the crossing that best separates positive from negative gaps.
    sign_changes = np.flatnonzero((gaps[:-1] < 0) != (gaps[1:] < 0))
    if not len(sign_changes):
        return NO_ESTIMATE
    left_sums = np.cumsum(gaps)[sign_changes]
    separations = np.sign(np.diff(gaps)[sign_changes]) * (gaps.sum() - 2 * left_sums)
    curve = NoisyCurve(pair_cells.index.to_numpy(float), gaps, variances.sum(axis=1), degrees_of_freedom)
    index = int(sign_changes[np.argmax(separations)])
    is_left = np.arange(len(gaps)) <= index
    side_weights = np.sign(gaps[index + 1] - gaps[index]) * np.array([1.0 * is_left, -1.0 * ~is_left])
    if not curve.is_negative(side_weights).all():
        return NO_ESTIMATE
    zero, low, high = locate_zero(curve, index)
    return Estimate(zero, max(low, float(curve.x[0])), min(high, float(curve.x[-1])))
