"""Upgrades the content of an older checkpoint to the current format, in place."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

type Header = dict[str, Any]
type Arrays = dict[str, NDArray[Any]]

_DEFECTS, _COOPERATES, _PUNISHES = 0, 1, 17
"""The values of the array `moves` in version 1."""


def migrate_version_1(header: Header, arrays: Arrays) -> None:
    """Upgrade `header` and `arrays` from version 1, which stored the population and series but no other Mesa state."""
    _migrate_population(header, arrays)
    columns, row_count = _migrate_series(header, arrays)
    state: Header = {
        "generators": None,
        "agents": None,
        "attributes": [],
        "events": None,
        "collected": {"columns": columns},
    }
    header |= {"given": [], "changes": [], "class": None, "arguments": None, "state": state}
    header["clock"] = [float(header["round"]), max(0, row_count - 1), 0, False]


def _migrate_population(header: Header, arrays: Arrays) -> None:
    moves: Any = arrays.pop("moves", None)
    if moves is not None:
        if not np.isin(moves, (_DEFECTS, _COOPERATES, _PUNISHES)).all():
            raise ValueError(f"moves must contain only {_DEFECTS}, {_COOPERATES} and {_PUNISHES}")
        arrays["variable/action"] = (moves == _DEFECTS).astype(np.uint8)
    if header["model"] == "punishment":
        arrays["variable/policy"] = moves != _DEFECTS
        arrays["variable/state"] = arrays.pop("states")
        arrays["variable/punishment"] = arrays["variable/punishes"] = moves == _PUNISHES
        if "network" not in header:
            arrays["tables"] = arrays["tables"].transpose(2, 0, 1)  # from (states, actions, players)


def _migrate_series(header: Header, arrays: Arrays) -> tuple[list[str], int]:
    """Upgrade the series in `arrays` from version 1, and return the column names and the row count."""
    rounds = arrays.get("series/round")
    columns = [name.removeprefix("series/") for name in arrays if name.startswith("series/")]
    row_count = len(arrays[f"series/{columns[0]}"]) if columns else 0
    arrays["collected_at"] = np.full(row_count, float(header["round"])) if rounds is None else rounds.astype(float)
    if rounds is not None and "finished" not in (*columns, *header["parameters"]):
        last_round = header["parameters"]["rounds"]
        is_at_end = rounds >= (np.inf if last_round is None else last_round)
        arrays["series/finished"] = arrays.get("series/settled", False) | is_at_end
        columns.append("finished")
    return columns, row_count


def migrate_version_2(header: Header, arrays: Arrays) -> None:
    """Upgrade `header` and `arrays` from version 2.

    That version had no fingerprint, and stored the last round's parameters instead of the built-in `reward`.
    """
    header["fingerprint"] = None
    played_parameters = arrays.pop("played_values", None)
    if played_parameters is None:
        return
    payoffs, is_averaged = arrays["variable/payoff"], played_parameters[0]
    if "edges" in arrays:
        degrees = np.bincount(arrays["edges"].ravel().clip(max=len(payoffs) - 1), minlength=len(payoffs))
    else:  # if a user parameter shadows `neighbours`, the lattice has the default of 4
        degrees = np.full(len(payoffs), 8 if header["parameters"].get("neighbours") == 8 else 4)
    arrays["variable/reward"] = payoffs * (1 / np.maximum(degrees, 1)).astype(np.float32) if is_averaged else payoffs


MIGRATIONS = {1: migrate_version_1, 2: migrate_version_2}
"""The function that upgrades a checkpoint to the next format version, keyed by the old version."""
