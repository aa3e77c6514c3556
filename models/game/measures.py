"""The measures of a game's variables: over all their owners, and for each type of player."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...engine.frontend.game import Game
from ...engine.frontend.variables import VariableSpec
from ...rules.markers import Owner

type Variables = dict[str, NDArray[Any]]


def get_column_stem(element_name: str) -> str:
    """Convert `element_name` to a column name, such as memory[0] to memory_0."""
    return element_name.replace("[", "_").removesuffix("]")


def get_value_names(spec: VariableSpec) -> list[str]:
    """Return the lower-case value names of the choice or bool variable `spec`."""
    return [choice.lower() for choice in spec.choices] or ["false", "true"]


def measure_variables(game: Game, variables: Variables, mask: NDArray[np.bool_] | None = None) -> dict[str, Any]:
    """Return the share of each action and choice in `variables`, and the mean of each number.

    `mask` selects players.
    """
    row: dict[str, Any] = {}
    for name in sorted(variables, key=lambda name: name != "action"):
        spec, stem = game.specs[name], get_column_stem(name)
        is_omitted = spec.decision or (name == "action" and len(spec.choices) == 2)
        if is_omitted or (mask is not None and spec.owner is not Owner.PLAYER):
            continue
        values = variables[name] if mask is None else variables[name][mask]
        if spec.owner is Owner.MODEL:
            row[stem] = values.item()
        elif spec.effect:  # the share that proposes a move or a rewiring
            row[f"share_{name}"] = compute_mean(values != 0)
        elif spec.choices:
            prefix = "share" if name == "action" else f"share_{name}"
            row |= {
                f"{prefix}_{value_name}": compute_mean(values == index)
                for index, value_name in enumerate(get_value_names(spec))
            }
        else:
            row[f"mean_{stem}"] = compute_mean(values)
    return row


def measure_types(
    game: Game, variables: Variables, cooperation: NDArray[Any] | None, players: NDArray[np.uint32] | None = None
) -> dict[str, Any]:
    """Return the player measures for each value of the variables in `measure_by`, as in mean_payoff_kind_learner.

    If `cooperation` is a variable of members, `players` has the player of each.
    """
    row: dict[str, Any] = {}
    for name in game.declarations.measure_by:
        other_variables = {
            variable_name: values for variable_name, values in variables.items() if variable_name != name
        }
        for value, value_name in enumerate(get_value_names(game.variables[name])):
            mask = variables[name] == value
            cooperation_mask = mask if players is None else mask[players]
            measures = {} if cooperation is None else {"cooperation": compute_mean(cooperation[cooperation_mask])}
            measures |= measure_variables(game, other_variables, mask)
            row |= {f"{measure}_{name}_{value_name}": result for measure, result in measures.items()}
    return row


def compute_mean(values: NDArray[Any]) -> float:
    """Return the mean of `values`, or NaN if it is empty."""
    total = np.count_nonzero(values) if values.dtype == bool else values.sum(dtype=np.float64)
    return float(total) / len(values) if len(values) else math.nan
