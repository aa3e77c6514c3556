"""Advances a run. Mesa's `time` is the round, so events and agent records are indexed by round."""

import math
import time
from typing import Any, ClassVar

import mesa

from ...errors import CooplabError, DeviceError
from ...interrupts import DeferredInterrupt
from ...notebook_progress import NotebookProgressBar
from ..parameters.common import Parameters
from ..parameters.validation import parse_round_count
from .collection_times import CollectionTimes

SLICE_SECONDS = 0.4
"""The target duration of one compiled call, which cannot be interrupted."""
_INITIAL_UPDATES_PER_SECOND = 1e8
"""The assumed speed, in players plus edges, until one has been measured."""


class Clock(mesa.Model[Any, Any]):
    _builtin_class: ClassVar[Any]
    parameters: Parameters
    datacollector: mesa.DataCollector
    seed: int
    players: int
    edges: int
    time: float

    def _initialise_clock(self) -> None:
        self._default_schedule.cancel()  # Mesa's per-step event would limit every compiled call to one round
        self._round = self._user_step_count = 0
        self._is_in_user_step = self._is_in_round = False
        self._fault: Exception | None = None
        self._rounds_per_second = 0.0

    # Hooks for the concrete models.

    @property
    def uses_agents_engine(self) -> bool:
        raise NotImplementedError

    def _play_compiled(self, round_count: int) -> int:
        """Play up to `round_count` rounds, and return the number played, which is lower if the run settles."""
        raise NotImplementedError

    def _play_with_agents(self) -> None:
        """Draw one round's random numbers, call `play_round`, and update the statistics."""
        raise NotImplementedError

    def _try_skip_rounds(self, round_count: int) -> bool:
        """Skip `round_count` rounds if they would not change the state, updating only the statistics.

        Return whether they were skipped.
        """
        return False

    def _get_min_slice_seconds(self) -> float:
        return 0.0

    def _validate_edits(self) -> None:
        """Raise if an external edit has made the state invalid."""

    @property
    def last_round(self) -> int | None:
        """The round at which `step` and `run_model` stop."""
        return self.parameters.rounds

    @property
    def settled(self) -> bool:
        return False

    @property
    def absorbed(self) -> bool:
        """Whether all players take the same action, in a game where that state is absorbing."""
        return False

    # The state of the run.

    @property
    def round(self) -> int:
        return self._round

    @property
    def finished(self) -> bool:
        last_round = self.last_round
        return self.settled or (last_round is not None and self._round >= last_round)

    @property
    def running(self) -> bool:
        """False once the run has finished, or has been stopped by `running = False`."""
        return not (self._is_stopped or self._fault or self.finished)

    @running.setter
    def running(self, value: bool) -> None:
        self._is_stopped = not value

    @property
    def steps(self) -> int:
        """The number of calls of `step` and `advance`, or inside an overriding `step` the number of calls of it."""
        return self._user_step_count if self._is_in_user_step else self._step_count

    @steps.setter
    def steps(self, value: int) -> None:
        self._step_count = value

    # Advancing the run.

    def step(self) -> None:
        """Play `rounds_per_step` rounds and collect a row. An overriding `step` is called once for each round.

        By default, a step is one round. If `rounds` is set, the steps grow (1, 2, ... 10, 20, ... 100, 200, ...) up to
        1% of it. That suits a logarithmic time axis, and keeps any run within the 1,000 steps of Mesa's `batch_run`.
        """
        if self._is_in_user_step:
            self.advance(1)
        else:
            self._wrapped_step()

    def _wrapped_step(self) -> None:
        """Advance the run by one step. Mesa binds this method to the instance attribute `step`."""
        if self.finished:
            self._step_count += 1
        elif self._has_user_step:
            self._take_step(self._round + self._get_step_length())  # its last call may play past that round
        else:
            self.advance(self._get_step_length())

    def _get_step_length(self) -> int:
        explicit_length, last_round = self.parameters.rounds_per_step, self.last_round
        if last_round is None:
            return explicit_length or 1
        power_of_ten: int = 10 ** (len(str(self._round)) - 1)
        default_length = min(power_of_ten, -(-last_round // 100))
        return min(explicit_length or default_length, last_round - self._round)

    def run_model(self) -> None:
        has_events = self._get_next_event_time() < math.inf
        can_be_stopped = self._has_user_step or self._has_round_observers or self.uses_agents_engine or has_events
        if self.last_round is None and not can_be_stopped and self.running:
            raise CooplabError("run_model() would never end, because rounds is None; pass rounds=")
        with NotebookProgressBar("rounds") as progress_bar:
            while self.running:
                self.step()
                progress_bar.update_progress(self._round, self.last_round)

    def advance(self, rounds: float) -> None:
        """Play `rounds` rounds and collect one row. Return early if the run settles or is stopped."""
        end_round = self._round + parse_round_count(rounds)
        if self._is_in_user_step:
            self._play_until(end_round)
            return
        self._take_step(end_round)
        if self._round > end_round:
            raise CooplabError(f"step() advanced to round {self._round}, which exceeds the end round {end_round}")

    def _advance_time(self, until: float) -> None:
        """Advance the run to the time `until`. Mesa's `run_for` and `run_until` call this method."""
        if not self.time <= until < math.inf:
            raise CooplabError(f"the end time must be finite and at least the current time {self.time}, not {until}")
        end_round = math.floor(until)
        self.advance(end_round - self._round)
        if self._round == end_round:
            self._fire_events(until)
            self._set_time(max(until, self.time))

    def play_slice(self, max_rounds: int, max_seconds: float = SLICE_SECONDS) -> None:
        """Play from 1 to `max_rounds` rounds, for about `max_seconds`, without collecting a row."""
        self._require_between_rounds()
        was_stopped = self._is_stopped
        if self._get_next_event_time() < self._round + 1:
            self._fire_events(math.nextafter(self._round + 1, 0))
            if self._is_stopped and not was_stopped:
                return
        if self._has_user_step and not self._is_in_user_step:
            self._call_user_step()
        else:
            round_limit = 1 if self._has_round_observers else max(1, self._get_next_event_time() - self._round)
            self._play_rounds(min(max_rounds, round_limit), max_seconds)
        if self._get_next_event_time() <= self._round:
            self._fire_events(self._round)
            self._set_time(max(self._round, self.time))

    def _take_step(self, end_round: int) -> None:
        self._step_count += 1
        previous_row_count = len(self.datacollector._collection_steps)
        self._play_until(end_round)
        self._collect_row(previous_row_count)

    def _collect_row(self, previous_row_count: int) -> None:
        """Collect a row. If user code added rows beyond `previous_row_count`, collect only a missing final row."""
        collector = self.datacollector
        times = collector._collection_steps
        has_user_rows = len(times) > previous_row_count
        if not has_user_rows or (not self.running and times[-1] < self.time):
            collector.collect(self)
        if not isinstance(times, CollectionTimes):  # a user may assign a plain DataCollector at any time
            collector._collection_steps = CollectionTimes(times)

    def _play_until(self, end_round: int) -> None:
        was_stopped = self._is_stopped  # as in Mesa, an explicit step also advances a stopped model
        with NotebookProgressBar("rounds") as progress_bar:
            while self._round < end_round and not self.settled and (was_stopped or not self._is_stopped):
                self.play_slice(end_round - self._round)
                progress_bar.update_progress(self._round, end_round)

    def _play_rounds(self, max_rounds: float, max_seconds: float) -> None:
        self._validate_edits()
        uses_agents = self.uses_agents_engine
        if not uses_agents and self._try_skip_rounds(int(max_rounds)):
            self._set_round(self._round + int(max_rounds))
            return
        rounds_per_second = self._rounds_per_second or _INITIAL_UPDATES_PER_SECOND / (self.players + self.edges)
        round_count = max(1, int(min(max_rounds, max(max_seconds, self._get_min_slice_seconds()) * rounds_per_second)))
        # An interrupt before `_set_round` would leave the arrays ahead of the round counter.
        with DeferredInterrupt():
            start_time = time.perf_counter()
            played_count = self._call_engine(uses_agents, round_count)
            elapsed_seconds = time.perf_counter() - start_time
            if not uses_agents and (elapsed_seconds > 1e-3 or round_count < max_rounds):
                self._rounds_per_second = played_count / elapsed_seconds
            self._set_round(self._round + played_count)

    def _call_engine(self, uses_agents: bool, round_count: int) -> int:
        """Play up to `round_count` rounds, and return the number played.

        An exception leaves a partial round, so it ends the run.
        """
        self._is_in_round = True
        try:
            if uses_agents:
                self._play_with_agents()
                return 1
            return self._play_compiled(round_count)
        except DeviceError:  # the run is unchanged, so it can be saved, or continue elsewhere
            raise
        except Exception as error:
            self._fault = error
            raise
        finally:
            self._is_in_round = False

    def _call_user_step(self) -> None:
        previous_round = self._round
        self._is_in_user_step = True
        self._user_step_count += 1
        try:
            type(self).step(self)
        finally:
            self._is_in_user_step = False
        if self._round == previous_round and not self._is_stopped and not self.settled:
            raise CooplabError("step() played no round: call super().step() in it, or override play_round() instead")

    @property
    def _has_user_step(self) -> bool:
        return type(self).step is not _BUILTIN_STEP

    @property
    def _has_round_observers(self) -> bool:
        """Whether user code must run after every round: an overriding `settled`, or a subscriber to `time`."""
        return type(self).settled is not self._builtin_class.settled or self._has_subscribers("time", "changed")

    def _get_next_event_time(self) -> float:
        if not len(self._event_list):
            return math.inf
        event = self._event_list._events[0]
        if event.CANCELED:
            event = self._event_list.peek_ahead()[0]
        return float(event.time)

    def _fire_events(self, end_time: float) -> None:
        """Execute the events up to `end_time`. An event at time t fires after round t, and before the next round."""
        while self._get_next_event_time() <= end_time:
            event = self._event_list.pop_event()
            self._set_time(event.time)
            event.execute()

    def _set_round(self, round: int) -> None:
        self._round = round
        self._set_time(round)

    def _set_time(self, value: float) -> None:
        object.__setattr__(self, "time", float(value))

    def _require_between_rounds(self) -> None:
        if self._fault is not None:
            raise CooplabError(f"this run stopped in mid-round: {self._fault!r}")
        if self._is_in_round:
            raise CooplabError("a model cannot be advanced or saved during a round; do that in step() or in an event")

    def reset_rng(self, rng: object = None) -> None:
        if rng is not None:
            raise CooplabError(f"the seed cannot be reset to {rng!r:.40}; create a new model with rng=")
        super().reset_rng()

    def reset_randomizer(self, seed: object = None) -> None:
        if seed is not None:
            self.reset_rng(seed)
        self.random.seed(self.seed)


_BUILTIN_STEP = Clock.step
