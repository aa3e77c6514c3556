"""The claims of Zhao et al. "About" allows 0.03 in f_C, and a jump is a change of over 0.4 between two values."""

from collections.abc import Collection, Mapping
from itertools import pairwise

import numpy as np
import pandas as pd

from ..analysis.nucleation import NOISE_FLOOR, is_rising
from ..analysis.statistics import estimate_mean, estimate_share
from ..analysis.style import format_count
from ..batch.results import Results
from .claims import Check, Evidence, is_within, register_claim
from .selections import F_C, get_highest_series

TOLERANCE = 0.03
MIN_JUMP = 0.4


def _compute_curves(table: pd.DataFrame, by: str, x: str, by_values: Collection[float] = ()) -> dict[float, pd.Series]:
    """Return the mean f_C against `x`, for each of `by_values` or else for every value of `by`."""
    groups = table[table[by].isin(by_values)].groupby(by) if by_values else table.groupby(by)
    return {value: rows.groupby(x)[F_C].mean() for value, rows in groups}


def _is_decreasing(curve: pd.Series) -> bool:
    return bool((curve - curve.cummin()).max() <= TOLERANCE and curve.iloc[0] - curve.iloc[-1] > TOLERANCE)


def _compute_largest_step(curve: pd.Series) -> float:
    return float(curve.diff().abs().max())


def _format_by_value(symbol: str, values: Mapping[float, float]) -> str:
    return ", ".join(f"{value:.2f} at {symbol} = {key:g}" for key, value in values.items())


def _check_final_state(series: pd.DataFrame, is_reached: bool) -> Check:
    """Return `is_reached`, or None (inconclusive) if it is false and f_C in `series` is still increasing."""
    return None if not is_reached and is_rising(series["round"], series[F_C]) else is_reached


@register_claim("no-punishment", "Without punishment, about half cooperate", "f_C ≈ 0.47", "no-punishment")
def check_baseline_level(results: Results) -> Evidence:
    level = estimate_mean(results.table[F_C])
    return f"f_C = {level:.3f}", [is_within(level, 0.47 - TOLERANCE, 0.47 + TOLERANCE)]


@register_claim(
    "punishment-1a-kinds",
    "The transition in the fine is continuous at a low cost and abrupt at a high one",
    "qualitative",
    "two-cuts",
    needs_full_lattice=True,
)
def check_transition_types_in_fine(results: Results) -> Evidence:
    steps = {
        cost: _compute_largest_step(curve)
        for cost, curve in _compute_curves(results.table, "cost", "fine", [0.1, 0.4]).items()
    }
    return f"largest step in f_C: {_format_by_value('c', steps)}", [steps[0.1] < MIN_JUMP < steps[0.4]]


@register_claim(
    "punishment-1a",
    "A weak fine at a high cost does worse than no punishment",
    "f_C ≈ 0",
    "fine-cuts",
    "no-punishment",
)
def check_weak_fine_is_harmful(results: Results, baseline: Results) -> Evidence:
    levels = results.table.query("0 < fine <= 0.4 and cost >= 0.4")[F_C]
    summary = f"f_C from {levels.min():.3f} to {levels.max():.3f} over {len(levels)} runs with p ≤ 0.4 and c ≥ 0.4"
    return summary, levels < baseline.table[F_C].mean() - TOLERANCE


@register_claim(
    "punishment-1b",
    "At c = 0.4, cooperation dies out up to p = 0.62 and recovers from 0.63",
    "0.62 < p_c < 0.63",
    "fine-threshold",
    needs_full_lattice=True,
)
def check_fine_threshold(results: Results) -> Evidence:
    table = results.table
    summary = ", ".join(
        f"{run.fine:.2f}: {getattr(run, F_C):.2f}{' (grows)' * run.grows}" for run in table.itertuples()
    )
    return f"final f_C of single runs, by p: {summary}", table["grows"] == (table["fine"] > 0.625)


@register_claim(
    "punishment-2a", "Cooperation falls as the cost rises", "qualitative", "cost-cuts", needs_full_lattice=True
)
def check_decrease_with_cost(results: Results) -> Evidence:
    checks = [
        _is_decreasing(curve)
        for curve in _compute_curves(results.table, "fine", "cost", [0.2, 0.6, 0.7, 0.8, 1.0]).values()
    ]
    return f"in {sum(checks)} of {len(checks)} curves", checks


@register_claim(
    "punishment-2a",
    "That fall is continuous at p = 0.2 and abrupt from p = 0.6",
    "qualitative",
    "cost-cuts",
    needs_full_lattice=True,
)
def check_transition_types_in_cost(results: Results) -> Evidence:
    steps = {
        fine: _compute_largest_step(curve)
        for fine, curve in _compute_curves(results.table, "fine", "cost", [0.2, 0.6, 0.8, 1.0]).items()
    }
    return f"largest step in f_C: {_format_by_value('p', steps)}", [
        (step > MIN_JUMP) == (fine > 0.5) for fine, step in steps.items()
    ]


@register_claim("punishment-2b", "Raising and lowering the cost gives a hysteresis loop", "qualitative", "hysteresis")
def check_hysteresis(walk: Results) -> Evidence:
    branches = walk.table.pivot_table(F_C, "cost", "direction")
    gap = (branches["up"] - branches["down"]).dropna()
    loop_costs = gap[gap > MIN_JUMP].index
    extent = (
        f"over {MIN_JUMP} from c = {loop_costs.min():g} to {loop_costs.max():g}"
        if len(loop_costs)
        else f"never over {MIN_JUMP}"
    )
    return f"the branches differ by up to {gap.max():.2f}; {extent}", [len(loop_costs) > 0]


@register_claim("punishment-3", "At c = 0.2, cooperation grows without first collapsing", "qualitative", "gradual")
def check_gradual_growth(results: Results) -> Evidence:
    levels = results.series.query("round >= 500")[F_C]
    return f"f_C never below {levels.min():.2f}; ends at {levels.iloc[-1]:.2f}", [
        levels.min() > 0.4 and levels.iloc[-1] > 0.8
    ]


@register_claim(
    "punishment-3",
    "At c = 0.525, some runs nucleate and others die out",
    "both occur",
    "bistable",
    needs_full_lattice=True,
)
def check_bistability(results: Results) -> Evidence:
    has_grown, is_extinct = results.table["grows"], results.table[F_C] < NOISE_FLOOR
    growth = f"{has_grown.sum()} grow (share {estimate_share(has_grown):.2f})"
    summary = f"of {len(has_grown)} runs, {growth} and {is_extinct.sum()} are extinct"
    return summary, [has_grown.any() and is_extinct.any()]


@register_claim(
    "punishment-4", "State 0 first prevails, and state 5 in the end", "qualitative", "bistable", needs_full_lattice=True
)
def check_dominant_states(results: Results) -> Evidence:
    series = get_highest_series(results)
    densities = series.filter(like="state_density")
    dominant_states, final_densities = densities.to_numpy().argmax(axis=1), densities.iloc[-1].to_numpy()
    peak = densities["state_density_0"].max()
    ending = f"it ends at {final_densities[0]:.2f}, state 5 at {final_densities[5]:.2f}"
    summary = f"highest run: state 0 peaks at {peak:.2f}; {ending}"
    return summary, [(dominant_states == 0).any(), _check_final_state(series, dominant_states[-1] == 5)]


@register_claim(
    "punishment-4",
    "All ΔQ turn negative; then those of states 2 to 5 turn positive",
    "signs − − + + + +",
    "bistable",
    needs_full_lattice=True,
)
def check_delta_q_signs(results: Results) -> Evidence:
    series = get_highest_series(results)
    delta_q = series.filter(like="delta_q").to_numpy()
    negative_count = (delta_q < 0).sum(axis=1).max()
    final_values = ", ".join(f"{value:+.2f}" for value in delta_q[-1])
    summary = f"highest run: at most {negative_count} of 6 negative at once; final ΔQ {final_values}"
    return summary, [
        negative_count == 6,
        *(_check_final_state(series, sign) for sign in (delta_q[-1] > 0) == (np.arange(6) >= 2)),
    ]


@register_claim(
    "punishment-5", "A planted disc expands all the time", "qualitative", "planted", needs_full_lattice=True
)
def check_disc_expansion(results: Results) -> Evidence:
    levels = results.series.set_index("round")[F_C]
    initial_level, min_level, final_level = levels.iloc[0], levels.min(), levels.iloc[-1]
    min_round = format_count(float(f"{levels.idxmin():.1g}"))
    minimum = f"is lowest ({min_level:.2f}) near round {min_round}"
    summary = f"f_C starts at {initial_level:.2f}, {minimum} and ends at {final_level:.2f}"
    return summary, [final_level > initial_level + TOLERANCE, (levels.cummax() - levels).max() <= TOLERANCE]


@register_claim(
    "punishment-6a",
    "Cooperation collapses abruptly as the temptation rises",
    "qualitative",
    "temptation-by-fine",
    "temptation-by-cost",
    needs_full_lattice=True,
)
def check_collapse_with_temptation(by_fine: Results, by_cost: Results) -> Evidence:
    curves = [
        *_compute_curves(by_fine.table, "fine", "temptation").values(),
        *_compute_curves(by_cost.table, "cost", "temptation").values(),
    ]
    steps = list(map(_compute_largest_step, curves))
    decreasing_count = sum(map(_is_decreasing, curves))
    summary = (
        f"{decreasing_count} of {len(curves)} curves fall; largest steps from {min(steps):.2f} to {max(steps):.2f}"
    )
    return summary, [_is_decreasing(curve) and step > MIN_JUMP for curve, step in zip(curves, steps, strict=True)]


@register_claim(
    "punishment-6a", "A higher cost brings the collapse at a lower temptation", "qualitative", "temptation-by-cost"
)
def check_collapse_shifts_with_cost(results: Results) -> Evidence:
    collapse_points = {
        cost: curve.diff().idxmin() for cost, curve in _compute_curves(results.table, "cost", "temptation").items()
    }
    checks = [None if right == left else right < left for left, right in pairwise(collapse_points.values())]
    return f"steepest fall by b = {_format_by_value('c', collapse_points)}", checks


@register_claim(
    "punishment-6b",
    "Punishing more often raises cooperation",
    "qualitative",
    "punish-probability",
    needs_full_lattice=True,
)
def check_increase_with_punish_probability(results: Results) -> Evidence:
    summaries: list[str] = []
    checks: list[Check] = []
    for cost, curve in _compute_curves(results.table, "cost", "punish_probability").items():
        low_probabilities = curve.index[curve.cummax() - curve > TOLERANCE]
        low_series = results.series[
            (results.series["cost"] == cost) & results.series["punish_probability"].isin(low_probabilities)
        ]
        are_rising = {is_rising(series["round"], series[F_C]) for _, series in low_series.groupby("seed")} == {True}
        levels = (
            f"{level:.2f}{' (still rising)' * (are_rising and rho in low_probabilities)}"
            for rho, level in curve.items()
        )
        summaries.append(f"c = {cost:g}: {', '.join(levels)}")
        checks.append(None if are_rising else _is_decreasing(curve[::-1]))
    return f"f_C as ρ rises, {'; '.join(summaries)}", checks
