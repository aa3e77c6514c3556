"""Values that both a figure and a claim take from a sweep's results."""

import pandas as pd

from ..analysis.statistics import Estimate, estimate_transition
from ..batch.results import Results

F_C = "cooperation_mean"
P_G = "repeat_probability"


def get_extreme_seeds(results: Results) -> tuple[int, int]:
    """Return the seeds of the runs with the highest and the lowest final f_C."""
    seeds = results.table.sort_values(F_C)["seed"]
    return int(seeds.iloc[-1]), int(seeds.iloc[0])


def get_highest_series(results: Results) -> pd.DataFrame:
    """Return the series of the run with the highest final f_C."""
    return results.series[results.series["seed"] == get_extreme_seeds(results)[0]]


def estimate_critical_points(table: pd.DataFrame) -> dict[int, Estimate]:
    """Estimate, for each degree in `table`, the p_G at which p_intuitive crosses 0.5."""
    return {
        int(degree): estimate_transition(rows[P_G], rows["p_intuitive"]) for degree, rows in table.groupby("degree")
    }
