"""The ranges that sliders and sweeps offer for a numeric parameter."""

from typing import NamedTuple

import numpy as np

from ...errors import CooplabError
from ...models.parameters.common import Parameters
from .model_registry import ModelEntry


class SweepRange(NamedTuple):
    start: float
    end: float
    point_count: int


def get_slider_range(parameters: Parameters, name: str) -> tuple[float, float, float] | None:
    """Return the minimum, maximum and step of the slider for `name`.

    Its text field accepts values outside this range.
    """
    declaration = parameters.get_declarations()[name]
    if declaration.slider or declaration.default is None:
        return declaration.slider
    extent = 4 * abs(declaration.default) or 1
    low, high = declaration.low, declaration.high
    if low is None or low < -extent:
        low = -extent if declaration.default < 0 else 0
    if high is None or high > max(extent, 1):
        high = max(low, 0) + extent
    step = 1 if declaration.value_type is int else (high - low) / 100
    constraints = type(parameters).model_fields[name].metadata
    excluded_bounds = {getattr(constraint, operator, None) for constraint in constraints for operator in ("gt", "lt")}
    return low + step * (low in excluded_bounds), high - step * (high in excluded_bounds), step


def list_sweep_values(start: float, end: float, point_count: int, is_integer: bool) -> list[float]:
    """Return `point_count` evenly spaced values from `start` to `end`, without the duplicates that rounding creates."""
    values = np.linspace(start, end, point_count).tolist()
    return list(dict.fromkeys(round(value) if is_integer else float(f"{value:.10g}") for value in values))


def find_sweep_range(entry: ModelEntry, parameters: Parameters, name: str, max_point_count: int) -> SweepRange:
    """Return a range of the parameter `name` whose values are all valid together with the other `parameters`."""
    current_value = vars(parameters)[name]
    if parameters.get_declarations()[name].value_type is int and current_value:
        # A multiple of 2 keeps an even value even, as most network generators require of the degree.
        step = 2 * max(1, round(current_value / 10)) if current_value % 2 == 0 else max(1, round(current_value / 5))
        candidates = [current_value + step * offset for offset in range(-4, 7)]
    else:
        start, end, _ = get_slider_range(parameters, name) or (0, 2 * (current_value or 5), 0)
        candidates = list_sweep_values(start, end, max_point_count, is_integer=False)
        if parameters.get_declarations()[name].value_type is int:
            candidates = sorted({round(value) for value in candidates})

    valid_values: list[float] = []
    for value in candidates:
        try:
            entry.update_parameters(parameters, {name: value})
            valid_values.append(value)
        except CooplabError:
            if valid_values:
                break
    valid_values = valid_values or candidates
    return SweepRange(valid_values[0], valid_values[-1], len(valid_values))
