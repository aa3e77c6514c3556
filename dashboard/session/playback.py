"""Synchronised playback of a tab's runs: playing, seeking, and replaying the history in a URL."""

from typing import NamedTuple

from .run_cursor import INFINITE_ROUND, RunCursor

MAX_WAITING_FRAMES = 4
"""The maximum number of frames that a tab waits for another tab's next snapshot before it computes the rounds."""


class SeekTarget(NamedTuple):
    cursor: RunCursor
    round: int


class Playback:
    """The playback state of a tab's cursors. Playing resumes from `present_round`, which seeking does not change."""

    def __init__(self, cursors: list[RunCursor], round: int = 0, secondary_round: int = 0) -> None:
        """Queue a seek of `cursors` to `round`. Run B is first replayed to `secondary_round`, if that is later."""
        self.cursors = cursors
        self.is_playing = False
        self.is_blocked = False
        """Whether another tab is computing the rounds that this one needs."""
        self._targets = [SeekTarget(cursor, secondary_round) for cursor in cursors[1:] if secondary_round > round]
        """The queue of pending seeks."""
        self._targets += [SeekTarget(cursor, round) for cursor in cursors]
        self._saved_present_round: int | None = None
        self._frame_end_round = self._rounds_per_frame = 0.0
        """The last round of the frame, and the rounds per frame. At maximum speed, both are `INFINITE_ROUND`."""

    @property
    def round(self) -> int:
        """The displayed round."""
        return max(cursor.round for cursor in self.cursors)

    @property
    def present_round(self) -> int:
        if self._saved_present_round is not None:
            return self._saved_present_round
        return self._targets[-1].round if self._targets else self.round

    @property
    def last_round(self) -> int:
        """The last round that can be displayed. After a branch, run B extends beyond the present."""
        secondary_rounds = [cursor.max_round for cursor in self.cursors[1:]]
        return max(self.present_round, *secondary_rounds, *(target.round for target in self._targets), 0)

    @property
    def is_at_present(self) -> bool:
        return self._saved_present_round is None

    @property
    def replay_progress(self) -> tuple[int, int] | None:
        """The current and the target round of the seek in progress."""
        return (self._targets[0].cursor.round, self._targets[0].round) if self._targets else None

    @property
    def is_running(self) -> bool:
        return self.is_playing and bool(self._active_cursors)

    @property
    def has_work(self) -> bool:
        if self._targets:
            return True
        return self.is_playing and any(cursor.round < self._frame_end_round for cursor in self._active_cursors)

    def set_present(self, round: int) -> None:
        self._saved_present_round, self._frame_end_round = None, 0
        self._targets = [SeekTarget(cursor, round) for cursor in self.cursors]

    def set_playing(self, is_playing: bool) -> None:
        if is_playing and not self.is_at_present:
            self.set_present(self.present_round)
        self.align_cursors()
        self.is_playing = is_playing

    def align_cursors(self) -> None:
        """Seek all cursors to the displayed round, because run B may lag behind run A by part of a frame."""
        if self.is_at_present and not self._targets:
            self.set_present(self.round)

    def seek(self, round: int, after_replay: bool = False) -> None:
        """Pause and display `round`. With `after_replay`, the pending seeks are completed first."""
        present_round, (primary, *secondary_cursors) = self.present_round, self.cursors
        round = max(min(round, self.last_round), primary.run_spec.start_round)
        targets = [
            SeekTarget(primary, min(round, present_round)),
            *(SeekTarget(cursor, round) for cursor in secondary_cursors),
        ]
        self._targets = [*self._targets, *targets] if after_replay else targets
        self._saved_present_round = None if round == present_round else present_round
        self.is_playing, self._frame_end_round = False, 0

    def cancel_replay(self) -> None:
        """Cancel the pending seeks, and set the present round to the round that run A has reached."""
        if len(self._targets) > 1 and self._targets[0].round > self.present_round:
            del self._targets[0]  # only run B's rounds after the present are affected
        else:
            self.set_present(self.cursors[0].round)

    def begin_frame(self, round_count: float, frame_seconds: float) -> None:
        """Allow the runs to play `round_count` more rounds, or as many as possible if that is 0."""
        if not self.is_running or self._targets:
            return
        leader = self._active_cursors[0]
        cached_rate = leader.cached_rounds_per_second
        self._rounds_per_frame = round_count or cached_rate * frame_seconds or INFINITE_ROUND
        backlog = 0.0
        if cached_rate and self._frame_end_round < INFINITE_ROUND:
            # With cached rounds, the cursor advances only to snapshots, so carry over the unused rounds.
            backlog = min(max(self._frame_end_round - leader.round, 0), MAX_WAITING_FRAMES * self._rounds_per_frame)
        self._frame_end_round = leader.round + backlog + max(1, self._rounds_per_frame)

    def compute_slice(self, max_seconds: float) -> None:
        if self._targets:
            self._process_seeks(max_seconds)
            return
        leader, *followers = self._active_cursors or self.cursors
        has_progressed = []
        if all(follower.round >= leader.round for follower in followers):
            has_progressed.append(self._advance_leader(leader, max_seconds / (1 + len(followers))))
        has_progressed += [follower.seek(leader.round, max_seconds) for follower in followers]
        self.is_blocked = not all(has_progressed)

    def try_finish_replay(self, max_seconds: float) -> bool:
        for _ in range(len(self._targets)):
            self._process_seeks(max_seconds)
        return not self._targets

    @property
    def _active_cursors(self) -> list[RunCursor]:
        return [cursor for cursor in self.cursors if not cursor.is_finished]

    def _advance_leader(self, leader: RunCursor, max_seconds: float) -> bool:
        if self._frame_end_round < INFINITE_ROUND:
            return leader.seek(int(self._frame_end_round), max_seconds, MAX_WAITING_FRAMES * self._rounds_per_frame)
        # If another tab has cached later rounds, the next frame restores its snapshots.
        return not leader.cached_rounds_per_second and leader.advance(INFINITE_ROUND, max_seconds)

    def _process_seeks(self, max_seconds: float) -> None:
        while self._targets:
            cursor, target_round = self._targets[0]
            self.is_blocked = not cursor.seek(target_round, max_seconds)
            if cursor.round < target_round and not cursor.is_finished:
                return
            del self._targets[0]
