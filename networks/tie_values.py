"""The definition of "no tie" that every reader uses: zero, a word for false, or a missing value."""

import math

MISSING_WORDS = frozenset(["", "na", "nan", "n/a", "#n/a", "<na>", "null", "none", "-", "–", "—", "."])
WORD_WEIGHTS = (
    dict.fromkeys(MISSING_WORDS, 0.0)
    | dict.fromkeys(["false", "f", "no", "n", "falsch", "nein", "faux", "non"], 0.0)
    | dict.fromkeys(["true", "t", "yes", "y", "x", "wahr", "ja", "vrai", "oui"], 1.0)
)
"""The edge weight of each boolean or missing-value word, keyed in lower case."""


def parse_edge_weight(value: object) -> float:
    """Convert the edge attribute `value` of a graph format to a weight. A missing or invalid value yields 1."""
    text = str(value).strip().lower()
    if text in MISSING_WORDS:
        return 1.0
    try:
        weight = WORD_WEIGHTS[text] if text in WORD_WEIGHTS else float(text)
    except ValueError:
        return 1.0
    return 1.0 if math.isnan(weight) else weight
