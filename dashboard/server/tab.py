"""The thread of one browser tab. It executes the page's commands, and schedules time slices on a shared pool.

The page requests each frame after it has drawn the previous one, so a slow browser gets fewer frames and no backlog.
Commands carry consecutive ids. One that arrives out of order is ignored, and the page resends it.
"""

import logging
import queue
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import contextmanager, suppress
from typing import Any

from loky import cpu_count
from pydantic import ValidationError, validate_call

from ...errors import CooplabError
from ...models.parameters.validation import parse_read_options
from ...networks.readers.errors import NetworkFileError
from ..limits import MAX_TABS
from ..session.session import COMMANDS, Index, Notice, RunIndex, Session
from ..session.source_watcher import POLL_SECONDS, SOURCE_ERRORS
from ..session.uploads import FileType, MissingUploadError
from ..standalone.download import WEB_PAGE_FORMAT
from ..views.downloads import DOWNLOAD_FORMATS, Download, create_download, create_sweep_download
from ..views.messages import Message
from .frame_builder import FrameBuilder

FRAME_SECONDS = 0.04
SLICE_SECONDS = 0.025
"""The duration of a slice.

It is below `FRAME_SECONDS`, because frames are sent only between slices, and a slow redraw would otherwise drop a whole
frame.
"""
FULL_RATE_TAB_COUNT = 2.5
"""The number of busy tabs above which the frame rate decreases, and the rounds per frame increase."""
MAX_QUEUED_MESSAGES, MAX_QUEUED_UPLOADS = 64, 2
INLINE_REPLAY_SECONDS = 0.02
"""The time limit of a replay that completes before the next frame, without a progress bar."""
MAX_NOTICE_LENGTH = 1500
DOWNLOAD_FORMATS["page"] = WEB_PAGE_FORMAT  # standalone/ imports views/, so views/ cannot list it

_logger = logging.getLogger(__name__)
_slice_pool = ThreadPoolExecutor(cpu_count(), "slice")
"""The thread pool for slices. Its FIFO queue shares the cores equally among tabs, and keeps the server responsive."""
_file_lock = threading.Lock()
"""The lock that serializes file creation and parsing, which can take a second and much memory."""
_tab_slots = threading.BoundedSemaphore(MAX_TABS)
_busy_tabs: set[Tab] = set()


class Tab:
    def __init__(self, send_message: Callable[[str, Message], None], is_connected: Callable[[], bool]) -> None:
        self._send_message, self._is_connected = send_message, is_connected
        self._session = Session()
        self._frame_builder = FrameBuilder(self._session)
        self._inbox: queue.SimpleQueue[dict[str, Any]] = queue.SimpleQueue()
        """The queue of messages from the page. An empty message only wakes the thread."""
        self._upload_slots = threading.BoundedSemaphore(MAX_QUEUED_UPLOADS)
        self._slice: Future[None] | None = None
        """The future of the pending slice. While it is set, only the pool's thread may access the session."""
        self._is_closed = self._is_frame_requested = self._has_advanced = self._needs_reply = False
        self._last_frame_time = self._frame_start_time = 0.0
        self._last_command_id = 0
        self._source_errors: dict[str, str] = {}
        self._tab_commands: dict[str, Callable[..., None]] = {
            "refresh": self._frame_builder.invalidate_layouts,
            "download_run": validate_call(self._download_run),
            "download_sweep": validate_call(self._download_sweep),
            "upload_file": validate_call(self._upload_file),
        }

    def receive_message(self, message: object, buffers: Sequence[bytes] = ()) -> None:
        """Enqueue `message` from the connection's thread.

        Messages and `buffers` beyond the queue's limits are dropped.
        """
        if not isinstance(message, dict) or self._inbox.qsize() >= MAX_QUEUED_MESSAGES:
            return
        message = {name: value for name, value in message.items() if name != "content"}
        if buffers and self._upload_slots.acquire(blocking=False):
            message["content"] = bytes(buffers[0])
        self._inbox.put(message)

    def close(self) -> None:
        self._is_closed = True
        self._inbox.put({})

    def run(self) -> None:
        if not _tab_slots.acquire(blocking=False):
            self._inbox.get()
            self._send_notice(Notice(f"The server has reached its limit of {MAX_TABS} tabs."))
            return
        try:
            while not self._is_closed:
                with self._report_errors(stops_playback=True):
                    self._process_inbox()
                    if self._session.cursors and not self._slice:
                        self._apply_source_update()
                        self._schedule_work()
        finally:
            with self._report_errors():
                self._join_slice()
            _busy_tabs.discard(self)
            _tab_slots.release()
            self._session.close()

    # Commands.

    def _process_inbox(self) -> None:
        with suppress(queue.Empty):
            for index in range(MAX_QUEUED_MESSAGES):
                message = self._inbox.get(timeout=0 if index else self._get_timeout())
                if "content" in message:
                    self._upload_slots.release()
                if message.get("command") == "request_frame":
                    self._is_frame_requested = True
                elif message:
                    try:
                        self._join_slice()
                    finally:
                        with self._report_errors():
                            self._execute_command(message)
        if self._slice and self._slice.done():
            self._join_slice()

    def _execute_command(self, message: dict[str, Any]) -> None:
        session, name = self._session, message.pop("command", None)
        self._request_reply()  # also resets a control whose value is rejected
        if message.pop("id", None) != self._last_command_id + 1:
            self._frame_builder.invalidate_layouts()  # a resent command suggests that a frame was lost
            return
        self._last_command_id += 1
        try:
            if name in self._tab_commands:
                self._tab_commands[name](**message)
            elif name in COMMANDS:
                COMMANDS[name](session, **message)
                if session.cursors:
                    session.playback.try_finish_replay(INLINE_REPLAY_SECONDS)
        except MissingUploadError as error:
            if error.key in session.uploads.unavailable_keys:
                raise
            self._send_message("uploadRequest", {"key": error.key, "retry": {"command": name, **message}})
        except CooplabError as error:
            if name != "open_url":
                raise
            self._send_notice(Notice(str(error), keeps_url=True))
            if not session.cursors:
                session.open_url("paused=1")
        if session.notice:
            self._send_notice(session.notice)
            session.notice = None

    def _download_run(self, format_name: str, run_index: RunIndex | None) -> None:
        playback = self._session.playback
        playback.align_cursors()
        playback.try_finish_replay(INLINE_REPLAY_SECONDS)
        with _file_lock:
            self._send_download(create_download(self._session, format_name, run_index))

    def _download_sweep(self, sweep_index: Index) -> None:
        self._send_download(create_sweep_download(self._session, sweep_index))

    def _send_download(self, download: Download) -> None:
        self._send_message("download", {"name": download.file_name, "content": download.content})

    def _upload_file(
        self, file_type: FileType, name: str, read_options: dict[str, object], content: bytes | None = None
    ) -> None:
        if content is None:
            raise CooplabError(f"the upload of {name:.60} was interrupted; upload it again")
        options = parse_read_options({f"network_{option}": value for option, value in read_options.items()})
        try:
            with _file_lock:
                key = self._session.uploads.add_file(file_type, name[-200:], content, options)
        except NetworkFileError as error:
            suggestions = [
                {"options": suggestion.options.get_explicit_options(), "result": suggestion.result}
                for suggestion in error.suggestions
            ]
            self._send_notice(Notice(error.reason), {"firstRows": list(error.first_rows), "suggestions": suggestions})
        else:
            self._send_message("uploadReceipt", {"key": key, "commandId": self._last_command_id})

    def _apply_source_update(self) -> None:
        session = self._session
        if session.apply_source_update() or self._source_errors != SOURCE_ERRORS:
            self._source_errors = dict(SOURCE_ERRORS)
            self._request_reply()
        if session.notice:
            self._send_notice(session.notice)
            session.notice = None

    def _request_reply(self) -> None:
        self._needs_reply = True
        self._frame_builder.invalidate_interface()

    # Scheduling.

    @property
    def _frame_seconds(self) -> float:
        return FRAME_SECONDS * max(1, len(_busy_tabs) / FULL_RATE_TAB_COUNT)

    @property
    def _may_begin_frame(self) -> bool:
        """Whether the next frame may start. At a limited speed, the page must have drawn the previous frame."""
        session = self._session
        return self._is_frame_requested or not session.speed or session.playback.replay_progress is not None

    def _schedule_work(self) -> None:
        session, playback = self._session, self._session.playback
        is_busy = bool(playback.is_running or playback.replay_progress or session.active_sweep) and self._is_connected()
        if is_busy:
            _busy_tabs.add(self)
        else:
            _busy_tabs.discard(self)
        frame_seconds, may_begin_frame = self._frame_seconds, self._may_begin_frame

        frame = None
        is_frame_due = not is_busy or time.monotonic() >= self._last_frame_time + frame_seconds
        if self._is_frame_requested and (self._needs_reply or (self._has_advanced and is_frame_due)):
            frame = self._build_frame(is_busy)
        if is_busy and may_begin_frame and (current_time := time.monotonic()) >= self._frame_start_time + frame_seconds:
            self._frame_start_time = max(self._frame_start_time + frame_seconds, current_time - frame_seconds)
            playback.is_blocked = False
            playback.begin_frame(session.speed * frame_seconds / FRAME_SECONDS, frame_seconds)
        if is_busy and (session.active_sweep or (playback.has_work and not playback.is_blocked)):
            self._slice = _slice_pool.submit(self._run_slice)
            self._slice.add_done_callback(lambda _: self._inbox.put({}))
        if frame:
            self._send_message("frame", frame)  # overlaps with the slice

    def _build_frame(self, is_busy: bool) -> Message:
        current_time, frame_seconds, is_reply = time.monotonic(), self._frame_seconds, self._needs_reply
        self._is_frame_requested = self._has_advanced = self._needs_reply = False
        # Adding the interval keeps the mean frame rate, although a slice can delay a frame.
        self._last_frame_time = (
            current_time if is_reply else max(self._last_frame_time + frame_seconds, current_time - frame_seconds)
        )
        frame = self._frame_builder.build_frame(frame_seconds, is_throttled=is_busy and not is_reply)
        return frame | {"lastCommandId": self._last_command_id}

    def _run_slice(self) -> None:
        playback = self._session.playback
        if playback.has_work and not playback.is_blocked:
            playback.compute_slice(SLICE_SECONDS)
        if sweep := self._session.active_sweep:
            sweep.compute_slice(SLICE_SECONDS)
        self._has_advanced = True

    def _join_slice(self) -> None:
        """Wait for the running slice, or cancel a queued one, so that a command never blocks on other tabs."""
        future, self._slice = self._slice, None
        if future and not future.cancel():
            wait([future])
            future.result()

    def _get_timeout(self) -> float | None:
        """Return the timeout for reading `_inbox`, or None to block. A slice enqueues a message when it ends."""
        if self._slice or not self._session.cursors:
            return None
        if self in _busy_tabs:
            start_times = [self._frame_start_time] if self._may_begin_frame else []
            if self._is_frame_requested and self._has_advanced:
                start_times.append(self._last_frame_time)
            if start_times:
                return max(0.001, min(start_times) + self._frame_seconds - time.monotonic())
        if self._session.config.primary.entry.source_path:
            return POLL_SECONDS
        return None if self._is_connected() and self not in _busy_tabs else 1

    # Errors.

    @contextmanager
    def _report_errors(self, stops_playback: bool = False) -> Iterator[None]:
        """Catch any exception, and send it to the page as a one-line notice without a traceback."""
        try:
            yield
        except Exception as error:
            if isinstance(error, CooplabError):
                text = str(error)
            elif isinstance(error, ValidationError):
                details = error.errors()[0]
                text = f"{details['loc'][0] if details['loc'] else 'an argument'} is invalid: {details['msg']}"
            else:
                _logger.exception("Unexpected error in a tab")
                text = "An internal error occurred. The server's terminal has the traceback."
            if stops_playback and self._session.cursors:
                self._session.recover_from_error()
                self._request_reply()
            self._send_notice(Notice(text))

    def _send_notice(self, notice: Notice, details: Message | None = None) -> None:
        text = notice.text[:MAX_NOTICE_LENGTH]
        starts_with_file_name = "." in text.partition(" ")[0]
        content: Message = {
            "text": text if starts_with_file_name else text[:1].upper() + text[1:],
            "actionLabel": notice.action_label,
            "action": dict(notice.action),
            "keepsUrl": notice.keeps_url,
        }
        self._send_message("notice", content | (details or {}))
