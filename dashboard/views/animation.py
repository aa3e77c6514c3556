"""An animated GIF of one run, or of two side by side, in the displayed layer."""

import io
import textwrap
from collections.abc import Sequence
from contextlib import ExitStack
from functools import cache

from matplotlib.font_manager import findfont
from PIL import Image, ImageDraw, ImageFont

from ...analysis.palette import FOREGROUND
from ...models.parameters.changes import format_changes
from ..session.run_cursor import RunCursor
from ..session.session import Session
from .captions import format_run_name
from .layers import colour_layer, get_layer
from .population_image import PopulationRenderer
from .run_history import open_history_cursor, select_past_rounds

SIDE, GAP, FONT_SIZE, LINE_HEIGHT = 400, 12, 13, 17
"""The dimensions of a frame's elements, in pixels."""
LINE_LENGTH = 52
MAX_FRAME_COUNT = 80
FRAME_MILLISECONDS, LAST_FRAME_MILLISECONDS = 120, 2000

type Panel = tuple[Image.Image, list[str]]
"""A population, and the lines of its caption."""


def create_animation(session: Session, cursors: Sequence[RunCursor]) -> bytes:
    """Return a GIF of `cursors`. Each frame's caption lists its round, and every change up to that round."""
    frames: list[list[Panel]] = []
    with ExitStack() as stack:
        history_cursors = [stack.enter_context(open_history_cursor(cursor)) for cursor in cursors]
        renderers = {cursor: PopulationRenderer(cursor, SIDE) for cursor in (*history_cursors, *cursors)}
        run_names = [
            format_run_name(session, session.cursors.index(cursor), uses_initial_values=True) for cursor in cursors
        ]

        def render_panels(frame_cursors: Sequence[RunCursor]) -> list[Panel]:
            panels = []
            for cursor, run_name in zip(frame_cursors, run_names, strict=True):
                layer = colour_layer(cursor.model, get_layer(cursor.presenter, session.view.layer))
                panels.append((renderers[cursor].render_layer(layer), format_frame_caption(cursor, run_name)))
            return panels

        for round in select_past_rounds(cursors, MAX_FRAME_COUNT):
            for history_cursor, cursor in zip(history_cursors, cursors, strict=True):
                history_cursor.seek(min(round, cursor.round), max_seconds=0)
            frames.append(render_panels(history_cursors))
        frames.append(render_panels(cursors))

    line_count = max(len(lines) for panels in frames for _, lines in panels)
    first_image, *other_images = (_compose_frame(panels, line_count) for panels in frames)
    file = io.BytesIO()
    first_image.save(
        file,
        "GIF",
        save_all=True,
        append_images=other_images,
        duration=[*[FRAME_MILLISECONDS] * len(other_images), LAST_FRAME_MILLISECONDS],
        loop=0,
        comment="\n".join(cursor.presenter.get_caption() for cursor in cursors),
    )
    return file.getvalue()


def format_frame_caption(cursor: RunCursor, run_name: str) -> list[str]:
    texts = [run_name, f"round {cursor.round:,}", *format_changes(cursor.model.change_log).split("; ")]
    return [line for text in texts for line in textwrap.wrap(text, LINE_LENGTH)]


def _compose_frame(panels: list[Panel], line_count: int) -> Image.Image:
    frame = Image.new("RGB", (len(panels) * (SIDE + GAP) - GAP, SIDE + GAP + line_count * LINE_HEIGHT), "white")
    draw = ImageDraw.Draw(frame)
    for panel_index, (image, lines) in enumerate(panels):
        left = panel_index * (SIDE + GAP)
        frame.paste(image, (left, 0))
        for line_index, line in enumerate(lines):
            draw.text((left + GAP // 2, SIDE + GAP // 2 + line_index * LINE_HEIGHT), line, FOREGROUND, _load_font())
    return frame.quantize(method=Image.Quantize.FASTOCTREE)


@cache
def _load_font() -> ImageFont.FreeTypeFont:
    """Pillow's default font lacks arrows and Greek letters."""
    return ImageFont.truetype(findfont("DejaVu Sans"), FONT_SIZE)
