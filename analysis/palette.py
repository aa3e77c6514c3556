"""Colours that are distinguishable under the common types of colour blindness (Okabe and Ito's, then Tol's)."""

from collections.abc import Mapping

COLOURS = ("#D55E00", "#E69F00", "#CC79A7", "#009E73", "#56B4E9", "#0072B2", "#332288", "#999933", "#882255", "#555555")
FOREGROUND, MUTED = "#1c2430", "#5a6470"
WHITE, BLACK = "#ffffff", "#000000"
EMPTY_CELL_COLOUR = "#e9ecf0"

_ACTION_COLOURS = ("#56b4e9", "#b2182b", "#009e73", "#e69f00", "#332288", "#cc79a7", "#999933", "#555555")
"""The default action colours. The first two, for C and D, are also distinguishable in greyscale."""

_SMALL_PALETTES = {1: (5,), 2: (0, 5), 3: (0, 3, 5), 4: (0, 1, 3, 5), 5: (0, 1, 3, 4, 5)}
"""Indices into `COLOURS`, by the number of categories."""


def assign_action_colours(declared_colours: Mapping[str, str]) -> dict[str, str]:
    """Return `declared_colours` with each empty string replaced by an unused colour.

    C and D have the same default colours in every game.
    """
    colours = {action: colour.lower() for action, colour in declared_colours.items() if colour}
    for action, colour in zip("CD", _ACTION_COLOURS, strict=False):
        if action in declared_colours and colour not in colours.values():
            colours.setdefault(action, colour)
    unused_colours = iter([colour for colour in _ACTION_COLOURS if colour not in colours.values()])
    return {action: colours.get(action) or next(unused_colours) for action in declared_colours}


def is_light(colour: str) -> bool:
    """Return whether a line in `colour` requires an outline on a white background."""
    return _compute_luma(colour) > 0.85


def is_dark(colour: str) -> bool:
    """Return whether text on a background of `colour` must be white."""
    return _compute_luma(colour) < 0.5


def _compute_luma(colour: str) -> float:
    red, green, blue = bytes.fromhex(colour[1:])
    return (0.299 * red + 0.587 * green + 0.114 * blue) / 255


def get_line_colours(line_count: int) -> list[str]:
    """Return the colours for a chart with `line_count` lines."""
    return [get_colour(index, line_count) for index in range(line_count)] if line_count > 1 else [FOREGROUND]


def get_colour(index: int, category_count: int = 6) -> str:
    """Return the colour of category `index`, on a scale from warm (defecting states) to cool (cooperative states)."""
    if category_count in _SMALL_PALETTES:
        return COLOURS[_SMALL_PALETTES[category_count][index]]
    return COLOURS[index % len(COLOURS)]
