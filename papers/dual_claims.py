"""The claims of Mastrandrea et al. "About" allows 0.05, and "close" or "similar" 0.1."""

from collections.abc import Mapping
from itertools import pairwise

import numpy as np
import pandas as pd

from ..analysis.statistics import Estimate, estimate_mean
from ..batch.results import Results
from .claims import Evidence, is_below, is_within, register_claim
from .selections import P_G, estimate_critical_points

TOLERANCE = 0.05
SIMILARITY_TOLERANCE = 0.1


def _compute_means(table: pd.DataFrame, measure: str) -> pd.DataFrame:
    """Return the means of `measure` in `table`, with a row per degree and a column per p_G."""
    return table.pivot_table(measure, "degree", P_G)


def _format_by_degree(values: Mapping[int, float | Estimate], format_spec: str = ".2f") -> str:
    return "; ".join(f"k = {degree}: {value:{format_spec}}" for degree, value in values.items())


@register_claim(
    "dual-1",
    "Intuitive cooperation rises along an S-curve with the chance of repetition",
    "from low to high",
    "dual-process",
)
def check_s_curve(results: Results) -> Evidence:
    means = _compute_means(results.table, "p_intuitive")
    at_zero, at_one = means.iloc[:, 0], means.iloc[:, -1]
    is_increasing = (means.cummax(axis=1) - means).max(axis=1) <= TOLERANCE
    summary = (
        f"from {at_zero.min():.2f}–{at_zero.max():.2f} at p_G = 0 to {at_one.min():.2f}–{at_one.max():.2f} at p_G = 1"
    )
    return summary, is_increasing & (at_zero < 0.5) & (at_one > 0.5)


@register_claim("dual-1", "At low p_G, intuitive cooperation is the same for every degree", "about 0.1", "dual-process")
def check_low_level(results: Results) -> Evidence:
    levels = {
        degree: estimate_mean(rows["p_intuitive"])
        for degree, rows in results.table[results.table[P_G] == 0].groupby("degree")
    }
    return _format_by_degree(levels, ".3f"), [
        is_within(level, 0.1 - TOLERANCE, 0.1 + TOLERANCE) for level in levels.values()
    ]


@register_claim("dual-1", "At degree 2 the switch comes late", "p_G > 0.5", "dual-process")
def check_critical_point_at_degree_2(results: Results) -> Evidence:
    point = estimate_critical_points(results.table)[2]
    return f"{point:.3f}", [is_within(point, 0.5, 1)]


@register_claim("dual-1", "The critical p_G falls as the degree rises", "negative slope", "repeat-transition")
def check_critical_point_decreases(results: Results) -> Evidence:
    points = estimate_critical_points(results.table)
    return _format_by_degree(points, ".3f"), [
        is_below(denser, sparser) for sparser, denser in pairwise(points.values())
    ]


@register_claim(
    "dual-1",
    "Deliberate cooperation in repeated games rises, and does not fall back to 0.5",
    "qualitative",
    "dual-process",
)
def check_repeated_cooperation(results: Results) -> Evidence:
    means = _compute_means(results.table, "p_repeated")
    at_one = means.iloc[:, -1]
    return f"at p_G = 1, {_format_by_degree(at_one)}", (at_one > 0.5 + TOLERANCE) & (at_one > means.iloc[:, 0])


@register_claim("dual-1", "Above degree 2, the threshold is an inverted V in p_G", "qualitative", "dual-process")
def check_threshold_peak(results: Results) -> Evidence:
    means = _compute_means(results.table, "threshold").drop(2)
    peak_heights = means.max(axis=1) - means.iloc[:, [0, -1]].max(axis=1)
    return f"peak above the higher end by {_format_by_degree(peak_heights)}", peak_heights > TOLERANCE


@register_claim("dual-1", "Above degree 2, the threshold curves are very close", "qualitative", "dual-process")
def check_threshold_curves_agree(results: Results) -> Evidence:
    means = _compute_means(results.table, "threshold").drop(2)
    spread = (means.max() - means.min()).max()
    return f"they differ by up to {spread:.2f}; peaks {_format_by_degree(means.max(axis=1))}", [
        spread <= SIMILARITY_TOLERANCE
    ]


@register_claim("dual-1", "The peak of the threshold moves left as the degree rises", "a slight shift", "dual-process")
def check_peak_shift(results: Results) -> Evidence:
    means = _compute_means(results.table, "threshold").drop(2)
    # The vertex of a parabola through the highest three points resolves shifts below the grid's step.
    highest_points = {degree: curve.nlargest(3) for degree, curve in means.iterrows()}
    fits = {degree: np.polyfit(points.index, points, 2) for degree, points in highest_points.items()}
    peaks = {degree: float(np.clip(-b / (2 * a), 0, 1)) for degree, (a, b, _) in fits.items()}
    return f"peak at p_G, {_format_by_degree(peaks)}", [
        denser < sparser for sparser, denser in pairwise(peaks.values())
    ]


@register_claim(
    "dual-networks", "Other networks give similar results", "high similarity", "dual-process", "other-networks"
)
def check_networks_agree(ring: Results, other_networks: Results) -> Evidence:
    gaps = [
        (_compute_means(table, measure) - _compute_means(ring.table, measure)).abs().max(axis=1)
        for _, table in other_networks.table.groupby("network")
        for measure in ("p_intuitive", "threshold")
    ]
    max_gaps = dict(zip(gaps[0].index, np.max(gaps, axis=0), strict=True))
    return f"largest difference from the ring, {_format_by_degree(max_gaps)}", [
        gap <= SIMILARITY_TOLERANCE for gap in max_gaps.values()
    ]


@register_claim(
    "dual-imitation", "Learners deliberate more than imitators", "at every p_G", "dual-process", "death-birth"
)
def check_learners_deliberate_more(learners: Results, imitators: Results) -> Evidence:
    excess = _compute_means(learners.table, "threshold") - _compute_means(imitators.table, "threshold")
    cell_count, is_higher = (excess > 0).sum().sum(), excess.mean() > 0
    mean_summary = f"on average over degrees, at {is_higher.sum()} of {len(is_higher)} p_G"
    return f"in {cell_count} of {excess.size} cells; {mean_summary}", is_higher


@register_claim(
    "dual-imitation",
    "Their thresholds are double those of imitators",
    "for almost all p_G",
    "dual-process",
    "death-birth",
)
def check_threshold_ratio(learners: Results, imitators: Results) -> Evidence:
    ratio = _compute_means(learners.table, "threshold").mean() / _compute_means(imitators.table, "threshold").mean()
    return (
        f"the ratio runs from {ratio.min():.1f} to {ratio.max():.1f} over p_G (1.5 to 2.5 counts as double)",
        ratio.between(1.5, 2.5),
    )


@register_claim(
    "dual-imitation", "Under imitation the critical p_G rises with the degree", "positive slope", "death-birth"
)
def check_imitation_critical_point_increases(imitators: Results) -> Evidence:
    points = estimate_critical_points(imitators.table)
    crossings = [point for point in points.values() if not np.isnan(point.value)]
    return _format_by_degree(points), [is_below(crossings[0], crossings[-1]) if len(crossings) > 1 else None]
