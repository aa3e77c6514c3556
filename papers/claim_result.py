"""A row of the table of claims."""

from dataclasses import dataclass


@dataclass(frozen=True)
class ClaimResult:
    """The field names are the columns of claims.csv."""

    figure: str
    claim: str
    stated: str
    """The paper's value."""
    ours: str
    """The measured value."""
    scale: str
    verdict: str
