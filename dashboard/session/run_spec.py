"""A run as its parameters, its seed and its dated changes, which together reproduce any of its rounds."""

import hashlib
import json
from array import array
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import groupby
from operator import attrgetter

from ...errors import CooplabError
from ...models.parameters.changes import Change
from ...models.parameters.common import Parameters
from .. import limits
from .model_registry import ModelEntry
from .uploads import ImportedRun


@dataclass(frozen=True)
class Segment:
    """An interval of a run in which no change is made."""

    start_round: int
    changes: tuple[Change, ...]
    """The changes that are applied at `start_round`."""
    parameters: Parameters

    @property
    def digest(self) -> str:
        summaries = [(change.round, change.name, change.value, len(change.players)) for change in self.changes]
        painted_players = [array("I", change.players).tobytes() for change in self.changes]
        return hashlib.sha256(b"".join([repr(summaries).encode(), *painted_players])).hexdigest()


@dataclass(frozen=True)
class RunSpec:
    entry: ModelEntry
    parameters: Parameters
    """The initial parameter values."""
    seed: int
    changes: tuple[Change, ...] = ()
    scripted_changes: tuple[Change, ...] = ()
    """The changes that a lesson schedules."""
    imported_run: ImportedRun | None = None
    """The state that the run continues from."""

    @property
    def start_round(self) -> int:
        return self.imported_run.snapshot.round if self.imported_run else 0

    @cached_property
    def key(self) -> str:
        """A cache key that is equal for runs with the same initial state."""
        import_key = self.imported_run and self.imported_run.key
        parts = [self.entry.name, self.entry.version, self.parameters.get_identity(), self.seed, import_key]
        return json.dumps(parts, sort_keys=True)

    @cached_property
    def segments(self) -> list[Segment]:
        """The segments of the run, whose computation validates every change.

        The first segment has no changes, and may have no rounds.
        """
        limits.check_history(len(self.changes), sum(len(change.players) for change in self.changes))
        segments = [Segment(self.start_round, (), self.parameters)]
        for round, changes in groupby(sort_changes(self.scripted_changes, self.changes), attrgetter("round")):
            if round < self.start_round:
                raise CooplabError(f"a change must be at round {self.start_round:,} or later, not {round:,}")
            segment = self._create_segment(round, changes, segments[-1].parameters)
            if segment.changes:
                segments.append(segment)
        return segments

    def get_parameters_at(self, round: int) -> Parameters:
        """Return the parameters in effect at `round`, including the changes of that round."""
        started_segments = [segment for segment in self.segments if segment.start_round <= round]
        return started_segments[-1].parameters if started_segments else self.parameters

    def truncate_changes(self, round: int) -> RunSpec:
        """Return a copy without the user's changes after `round`. Scripted changes are retained."""
        return replace(self, changes=tuple(change for change in self.changes if change.round <= round))

    def with_change(self, new_change: Change) -> RunSpec:
        """Return a copy with `new_change`, dropping later changes and merging changes of the same name and round."""
        round, name = new_change.round, new_change.name
        changes = list(self.truncate_changes(round).changes)
        if new_change.players:
            if changes and (changes[-1].round, changes[-1].name, changes[-1].value) == (round, name, new_change.value):
                merged_players = {*changes.pop().players, *new_change.players}
                new_change = replace(new_change, players=tuple(sorted(merged_players)))
            return replace(self, changes=(*changes, new_change))
        changes = [change for change in changes if (change.round, change.name) != (round, name)]
        if round == 0 and not self.imported_run:
            parameters = self.entry.update_parameters(self.parameters, {name: new_change.value})
            return replace(self, parameters=parameters, changes=tuple(changes))
        return replace(self, changes=(*changes, new_change))

    def create_restart_spec(
        self, round: int, values: Mapping[str, object] | None = None, seed: int | None = None
    ) -> RunSpec:
        """Return a spec that starts at round 0, with the parameters in effect at `round`, updated by `values`."""
        scripted_values = {change.name: vars(self.parameters)[change.name] for change in self.scripted_changes}
        parameters = self.entry.update_parameters(self.get_parameters_at(round), {**scripted_values, **(values or {})})
        seed = self.seed if seed is None else seed
        return RunSpec(self.entry, parameters, seed, scripted_changes=self.scripted_changes)

    def end_script(self, round: float) -> RunSpec:
        """Return a copy with the scripted changes up to `round` converted to user changes, and the others dropped."""
        applied_changes = [change for change in self.scripted_changes if change.round <= round]
        return replace(self, changes=sort_changes(applied_changes, self.changes), scripted_changes=())

    def _create_segment(self, round: int, changes: Iterable[Change], parameters: Parameters) -> Segment:
        """Create the segment that starts at `round`, omitting `changes` that set a parameter to its current value."""
        effective_changes = []
        for change in changes:
            if change.players:
                effective_changes.append(change)
                continue
            previous_parameters = parameters
            parameters = self.entry.update_parameters(parameters, {change.name: change.value})
            if not previous_parameters.is_live(change.name):
                raise CooplabError(f"{change.name} cannot change during a run")
            value, previous_value = vars(parameters)[change.name], vars(previous_parameters)[change.name]
            if value != previous_value:
                effective_changes.append(Change(round, change.name, value, previous_value))
        return Segment(round, tuple(effective_changes), parameters)


def sort_changes(*sequences: Iterable[Change]) -> tuple[Change, ...]:
    """Concatenate `sequences`, and sort the changes stably by round."""
    return tuple(sorted((change for changes in sequences for change in changes), key=attrgetter("round")))
