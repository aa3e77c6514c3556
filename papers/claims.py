"""The registry of claims. No verdict is stored: each is computed from the results of sweeps."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from enum import StrEnum

from ..analysis.statistics import Estimate
from ..batch.results import Results

PAPER_SIZE, PAPER_ROUNDS = 100, 10**7

type Check = bool | None
"""One part of a claim: true, false, or None if the data are inconclusive."""
type Evidence = tuple[str, Iterable[Check]]
"""A summary of the measured values, and the checks."""


class Verdict(StrEnum):
    HOLDS = "holds"
    PARTLY = "partly"
    FAILS = "does not hold"
    UNDECIDED = "not decidable at this scale"


@dataclass(frozen=True)
class Claim:
    figure_name: str
    text: str
    stated_value: str
    sweep_names: tuple[str, ...]
    check: Callable[..., Evidence]
    """The function that computes the evidence from the results of `sweep_names`."""
    needs_full_lattice: bool
    """Whether the claim depends on slow growth, rare events or small differences, and so requires the paper's scale."""

    def evaluate(self, *results: Results) -> tuple[str, Verdict]:
        summary, checks = self.check(*results)
        if self.needs_full_lattice and any(map(_is_below_paper_scale, results)):
            return summary, Verdict.UNDECIDED
        return summary, combine_checks(checks)


CLAIMS: list[Claim] = []


def register_claim[F: Callable[..., Evidence]](
    figure_name: str, text: str, stated_value: str, *sweep_names: str, needs_full_lattice: bool = False
) -> Callable[[F], F]:
    def register_check(check: F) -> F:
        CLAIMS.append(Claim(figure_name, text, stated_value, sweep_names, check, needs_full_lattice))
        return check

    return register_check


def _is_below_paper_scale(results: Results) -> bool:
    return bool((results.table["size"] < PAPER_SIZE).any() or (results.table["rounds"] < PAPER_ROUNDS).any())


def combine_checks(checks: Iterable[Check]) -> Verdict:
    outcomes = {None if check is None else bool(check) for check in checks}
    if {True, False} <= outcomes:
        return Verdict.PARTLY
    if False in outcomes:
        return Verdict.FAILS
    return Verdict.HOLDS if outcomes == {True} else Verdict.UNDECIDED


def is_within(estimate: Estimate, low: float, high: float) -> Check:
    """Return whether `estimate` is within [`low`, `high`], or None if it is NaN or its interval contains a bound."""
    values = [value for value in (estimate.value, estimate.low, estimate.high) if not math.isnan(value)]
    if values and (max(values) < low or min(values) > high):
        return False
    return True if values and low <= min(values) and max(values) <= high else None


def is_below(left: Estimate, right: Estimate) -> Check:
    """Return whether `left` is less than `right`, or None if their intervals overlap."""
    return True if left.high < right.low else False if left.low > right.high else None
