"""The runs of a tab: run A, and optionally a run B to compare it with."""

import math
import secrets
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

from ...errors import CooplabError
from ...models.parameters.changes import PAINT, Change
from .lessons import LESSONS, Lesson
from .model_registry import ModelEntry, get_model_entry
from .run_spec import RunSpec, sort_changes

type Comparison = Literal["none", "seed", "settings", "imitators"]
"""The type of run B: independent for "settings", and derived from run A for "seed" and "imitators"."""


@dataclass(frozen=True)
class SessionConfig:
    primary: RunSpec
    comparison: Comparison = "none"
    secondary: RunSpec | None = None
    """An independent run B. If None, it equals run A."""
    secondary_strokes: tuple[Change, ...] = ()
    """The brush strokes applied to a derived run B."""
    lesson_name: str | None = None
    is_script_disabled: bool = False
    """Whether the user has set the parameter that the lesson would change."""

    @property
    def lesson(self) -> Lesson | None:
        return LESSONS.get(self.lesson_name or "")

    @cached_property
    def run_specs(self) -> list[RunSpec]:
        if self.comparison == "none":
            return [self.primary]
        if self.comparison == "settings":
            return [self.primary, self.secondary or replace(self.primary, scripted_changes=())]
        return [self.primary, self._derive_secondary()]

    def validate_changes(self) -> None:
        for run_spec in self.run_specs:
            _ = run_spec.segments

    def get_editable_index(self, run_index: int) -> int:
        """Return the index of the run that holds the parameters of `run_index`: 0 for a derived run B."""
        return run_index if self.comparison == "settings" else 0

    def with_change(self, run_index: int, change: Change) -> SessionConfig:
        if run_index and self.comparison == "settings":
            return replace(self, secondary=self.run_specs[1].with_change(change))
        if run_index and change.players:
            painted_spec = replace(self.primary, changes=self.secondary_strokes).with_change(change)
            return replace(self, secondary_strokes=painted_spec.changes)
        overrides_script = any(change.name == scripted.name for scripted in self.primary.scripted_changes)
        primary = self.primary.end_script(change.round) if overrides_script else self.primary
        return replace(
            self,
            primary=primary.with_change(change),
            secondary=self.run_specs[1] if self.comparison == "settings" else None,
            is_script_disabled=self.is_script_disabled or overrides_script,
        )

    def create_restart_config(
        self, round: int, run_index: int = 0, values: Mapping[str, object] | None = None, seed: int | None = None
    ) -> SessionConfig:
        """Return a config at round 0 with the parameters of `round`.

        `values` and `seed` apply only to run `run_index`.
        """
        primary_values: dict[str, object] = {}
        lesson = self.lesson
        if lesson and lesson.cost_schedule and self.primary.imported_run and not self.is_script_disabled:
            primary_values["cost"] = lesson.cost_schedule[0]  # the checkpoint holds a later value of the schedule
        secondary: RunSpec | None
        if self.get_editable_index(run_index):
            primary = self.primary.create_restart_spec(round, primary_values)
            secondary = self.run_specs[1].create_restart_spec(round, values, seed)
        else:
            primary = self.primary.create_restart_spec(round, {**primary_values, **(values or {})}, seed)
            secondary = self.run_specs[1].create_restart_spec(round) if self.comparison == "settings" else None
        return replace(self, primary=primary, secondary=secondary, secondary_strokes=()).with_lesson_script()

    def create_branch_config(self, round: int) -> SessionConfig:
        """Return a config in which run A is truncated at `round`, and the original run is run B."""
        return self._replace_primary(self.primary.truncate_changes(round))

    def switch_version(self, entry: ModelEntry, round: int) -> tuple[SessionConfig, list[str]]:
        """Return a config that restarts run A with `entry`, and the names of the values that `entry` rejects.

        The original run becomes run B.
        """
        restarted_spec = self.primary.create_restart_spec(round)
        old_values = restarted_spec.entry.filter_editable_values(restarted_spec.parameters.get_explicit_values())
        values: dict[str, object] = {}
        # A value may be valid only together with a later one, such as degree with players, so two passes are made.
        for name in [*old_values, *old_values]:
            try:
                entry.validate_values(values | {name: old_values[name]})
            except CooplabError:
                continue
            values[name] = old_values[name]
        primary = RunSpec(entry, entry.validate_values(values), restarted_spec.seed)
        return self._replace_primary(primary).with_lesson_script(), [name for name in old_values if name not in values]

    def with_lesson_script(self) -> SessionConfig:
        script = self.lesson.scripted_changes if self.lesson and not self.is_script_disabled else ()
        remaining_changes = tuple(change for change in script if change.round > self.primary.start_round)
        return replace(self, primary=replace(self.primary, scripted_changes=remaining_changes))

    def _replace_primary(self, primary: RunSpec) -> SessionConfig:
        original = self.primary.end_script(math.inf)
        return replace(self, primary=primary, comparison="settings", secondary=original, secondary_strokes=())

    def _derive_secondary(self) -> RunSpec:
        """Derive run B from the parameters and the changes of run A that its model uses."""
        primary, spec = self.primary, self.primary.entry.spec
        initial_strokes = []
        if self.comparison == "seed":
            secondary = RunSpec(primary.entry, primary.parameters, (primary.seed + 1) % 2**63)
        elif imitation_settings := spec.get_imitation_settings(primary.parameters):
            model_name, values = imitation_settings
            entry = get_model_entry(model_name)
            secondary = RunSpec(entry, entry.validate_values(entry.filter_editable_values(values)), primary.seed)
            if cooperators := spec.get_initial_cooperators(primary.parameters):
                initial_strokes.append(Change(0, PAINT, "C", players=cooperators))
        else:
            raise CooplabError(f"compare must be seed or settings for {primary.entry.name}, not imitators")
        used_names = vars(secondary.parameters).keys() - secondary.parameters.get_unused_parameters()
        shared_changes = [
            change for change in (*primary.scripted_changes, *primary.changes) if change.name in used_names
        ]
        return replace(secondary, changes=sort_changes(initial_strokes, shared_changes, self.secondary_strokes))


def generate_seed() -> int:
    return secrets.randbelow(1_000_000)
