"""Builds a tab's frames. A frame includes the interface, the layouts and the charts only if they have changed."""

import time
from collections import deque

from ...networks.space import Space
from ..session.run_cursor import RunCursor
from ..session.session import Session
from ..views.charts import create_charts
from ..views.frames import create_frame, create_interface, get_interface_key
from ..views.layouts import create_layout
from ..views.messages import Message

FRAMES_PER_CHART_UPDATE = 7
RATE_WINDOW_FRAMES = 20


class FrameBuilder:
    def __init__(self, session: Session) -> None:
        self._session = session
        self._interface_key: object = None
        self._sent_spaces: list[tuple[RunCursor, Space | None]] = []
        self._chart_time = 0.0
        self._round_samples: deque[tuple[float, int]] = deque(maxlen=RATE_WINDOW_FRAMES)

    def invalidate_interface(self) -> None:
        self._interface_key = None

    def invalidate_layouts(self) -> None:
        self._sent_spaces = []

    def build_frame(self, frame_seconds: float, is_throttled: bool) -> Message:
        """Build the next frame.

        If `is_throttled`, charts and edges are updated every `FRAMES_PER_CHART_UPDATE` frames.
        """
        session, current_time = self._session, time.monotonic()
        frame = create_frame(session) | {"roundsPerSecond": self._measure_rate(current_time)}
        interface_key = get_interface_key(session)
        if interface_key != self._interface_key:
            frame["interface"], self._interface_key = create_interface(session), interface_key
        is_chart_due = (
            not is_throttled or current_time >= self._chart_time + (FRAMES_PER_CHART_UPDATE - 0.5) * frame_seconds
        )
        if is_chart_due:
            frame["charts"], self._chart_time = create_charts(session), current_time
        # The layout of a lattice stays the same while its players move.
        spaces = [(cursor, None if cursor.model.space.lattice else cursor.model.space) for cursor in session.cursors]
        has_new_cursors = session.cursors != [cursor for cursor, _ in self._sent_spaces]
        if has_new_cursors or (is_chart_due and spaces != self._sent_spaces):
            frame["layouts"], self._sent_spaces = [_create_cursor_layout(cursor) for cursor in session.cursors], spaces
        return frame

    def _measure_rate(self, current_time: float) -> float:
        """Return the rounds per second over the last `RATE_WINDOW_FRAMES` frames."""
        playback, samples = self._session.playback, self._round_samples
        if not playback.is_running or playback.replay_progress or (samples and playback.round < samples[-1][1]):
            samples.clear()
            return 0
        samples.append((current_time, playback.round))
        first_time, first_round = samples[0]
        return (playback.round - first_round) / (current_time - first_time) if current_time > first_time else 0


def _create_cursor_layout(cursor: RunCursor) -> Message:
    return create_layout(cursor.model.space, lambda: cursor.node_positions)
