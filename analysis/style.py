"""The Matplotlib style, and the text formats that all figures share. Sizes are those at which a figure is printed."""

import io
import re
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import matplotlib
from matplotlib.artist import Artist
from matplotlib.figure import Figure
from matplotlib.legend import Legend

from ..rules.labels import Label
from .palette import FOREGROUND, MUTED

FONT_SIZE, SMALL_FONT_SIZE, NOTE_FONT_SIZE = 8, 7, 6.5
SCREEN_DPI = 160
CHARACTER_WIDTH = 0.56
"""The mean width of a character, as a multiple of the font size."""

_RC_PARAMS: Any = {
    "font.size": FONT_SIZE,
    "text.color": FOREGROUND,
    "axes.titlesize": FONT_SIZE,
    "axes.titlelocation": "left",
    "axes.linewidth": 0.6,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.formatter.use_mathtext": True,
    "axes.formatter.useoffset": False,
    "xtick.labelsize": SMALL_FONT_SIZE,
    "ytick.labelsize": SMALL_FONT_SIZE,
    "legend.fontsize": SMALL_FONT_SIZE,
    "legend.title_fontsize": SMALL_FONT_SIZE,
    "legend.frameon": False,
    "legend.columnspacing": 1.0,
    "legend.handlelength": 1.5,
    "legend.handletextpad": 0.5,
    "lines.linewidth": 1.1,
    "lines.markersize": 3.2,
    "figure.constrained_layout.use": True,
    "savefig.bbox": None,  # not "standard", because Solara replaces rcParams by a mapping that converts no values
    "pdf.fonttype": 42,
}
_RC_LOCK = threading.RLock()  # rcParams are global, and the dashboard draws from many threads
_SUPERSCRIPT_DIGITS = str.maketrans("0123456789", "⁰¹²³⁴⁵⁶⁷⁸⁹")
_MATH_CHARACTERS = str.maketrans({"⟨": r"\langle{}", "⟩": r"\rangle{}", " ": r"\/\/"})
_NO_BREAK_SPACE = "\N{NO-BREAK SPACE}"


class StyledFigure(Figure):
    """A figure that applies the style whenever it is saved, and that a notebook displays as a PNG."""

    def savefig(self, *arguments: Any, **options: Any) -> None:
        options.setdefault("dpi", self.dpi)  # Matplotlib's default is the initial dpi
        with apply_style():
            super().savefig(*arguments, **options)

    def _repr_png_(self) -> bytes:
        buffer = io.BytesIO()
        self.savefig(buffer, format="png", dpi=120)
        return buffer.getvalue()

    def add_legend(self, handles: Sequence[Artist], title: str | None = None) -> Legend:
        """Add a legend of `handles` above the panels, in the fewest rows that fit. The figure grows by its height."""
        for row_count in range(1, len(handles) + 1):
            column_count = -(-len(handles) // row_count)
            legend = self.legend(handles=handles, title=title, loc="outside upper center", ncols=column_count)
            if legend.get_window_extent().width <= 0.98 * self.bbox.width or column_count == 1:
                break
            legend.remove()
        self._extend_height(legend)
        return legend

    def add_note(self, text: str) -> None:
        """Add `text` in a small font below the panels, and enlarge the figure by its height."""
        wrapped_text = wrap_text(text, self.get_figwidth() - 0.1, NOTE_FONT_SIZE)
        self._extend_height(self.supxlabel(wrapped_text, x=0.01, ha="left", fontsize=NOTE_FONT_SIZE, color=MUTED))

    def _extend_height(self, artist: Artist) -> None:
        self.set_figheight(self.get_figheight() + artist.get_window_extent().height / self.dpi + 0.08)


@contextmanager
def apply_style() -> Iterator[None]:
    """Apply the Matplotlib style to the artists that are created inside this context."""
    with _RC_LOCK, matplotlib.rc_context(_RC_PARAMS):
        yield


def render_figure(figure: Figure, format: str = "png") -> bytes:
    buffer = io.BytesIO()
    figure.savefig(buffer, format=format, metadata={"CreationDate": None} if format == "pdf" else None)
    figure.set_layout_engine("none")  # a second format reuses this layout instead of recomputing it
    return buffer.getvalue()


def format_text(value: object) -> str:
    """Format `value` with dollar signs escaped, so that a user's text is not parsed as mathtext."""
    return f"{value:g}" if isinstance(value, float) else str(value).replace("$", r"\$")


def format_symbol(symbol: str) -> str:
    """Format `symbol` as mathtext without spaces, with upright subscripts and superscripts."""
    text = re.sub(r"_([^\W_]+)|\^([\w*+-]+)", lambda match: rf"{match[0][0]}{{\mathrm{{{match[0][1:]}}}}}", symbol)
    return f"${text.translate(_MATH_CHARACTERS)}$" if symbol else ""


def format_label(label: Label) -> str:
    """Format `label` for an axis or a legend: its title, followed by its symbol if it has one."""
    return f"{format_text(label.title)}{_NO_BREAK_SPACE}{format_symbol(label.symbol)}".strip()


def format_setting(label: Label, value: object) -> str:
    """Format `label` and `value` as in "c = 0.5", using the title if there is no symbol.

    Only the title may be wrapped.
    """
    return _NO_BREAK_SPACE.join([format_symbol(label.symbol) or format_text(label.title), "=", format_text(value)])


def format_count(count: float) -> str:
    """Format `count` in scientific notation if that is exact, such as 10,000,000 as 10⁷ and 3,000,000 as 3×10⁶."""
    mantissa_text, exponent_text = f"{count:.2e}".split("e")
    mantissa, exponent = float(mantissa_text), int(exponent_text)
    if count < 10_000 or mantissa * 10**exponent != count:
        return f"{count:,.0f}"
    power = "10" + str(exponent).translate(_SUPERSCRIPT_DIGITS)
    return power if mantissa == 1 else f"{mantissa:g}×{power}"


def wrap_text(text: str, width: float, font_size: float = FONT_SIZE) -> str:
    """Wrap `text` to `width` inches. Unlike `textwrap`, measure mathtext by its visible characters."""
    max_length, lines = 72 * width / (CHARACTER_WIDTH * font_size), []
    for paragraph in text.split("\n"):
        first_word, *words = paragraph.split(" ")
        lines.append(first_word)
        for word in words:
            if len(re.sub(r"\\[a-z]+|[${}_^]", "", f"{lines[-1]} {word}")) <= max_length:
                lines[-1] += f" {word}"
            else:
                lines.append(word)
    return "\n".join(lines)
