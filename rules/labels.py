"""The value type of a game file's `labels` dictionary."""

from typing import NamedTuple


class Label(NamedTuple):
    """The display text of a name in figures and pages. A tuple of these fields or a title string is equivalent."""

    title: str
    symbol: str = ""
    """The symbol as Unicode text, in which `_` starts a subscript and `^` a superscript, as in "ρ_C"."""
    description: str = ""
    colour: str = ""
    """The colour of an action, in the format "#rrggbb". Valid only in the label of an action."""
