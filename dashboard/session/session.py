"""One tab's runs, and the commands that act on them. This module is independent of browsers and threads."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Annotated

from pydantic import Field, validate_call

from ...errors import CooplabError
from ...models.parameters.changes import PAINT, Change
from ...models.parameters.validation import parse_seed
from .. import limits
from .input_parsing import normalise_decimal, parse_round, use_titles_in_errors
from .lessons import LESSONS
from .model_registry import MODEL_ENTRIES, ModelEntry, find_entry_version
from .playback import Playback
from .run_cursor import RunCursor
from .run_spec import RunSpec
from .session_config import Comparison, SessionConfig, generate_seed
from .sites import count_sites, find_brushed_players, list_occupants, search_nodes
from .sweeps import SweepCurve, SweepRequest
from .uploads import FileType, Uploads
from .url_state import SPEEDS, check_replay_length, format_url_state, parse_run_spec, parse_url_state
from .view_state import Panel, Selection, TimeScale, ViewState

COMMANDS: dict[str, Callable[..., None]] = {}
SNAP_TOLERANCE = 0.03
"""The maximum distance, as a fraction of the requested round, by which an inexact seek snaps to a cached round."""
MAX_REPLAY_WAIT_SECONDS = 0.5
_BACK_BUTTON_HINT = "The browser's Back button restores it."

type RunIndex = Annotated[int, Field(ge=0, le=1)]
type Index = Annotated[int, Field(ge=0, le=10**15)]
type Text = Annotated[str, Field(max_length=200)]
type SweepForm = dict[Text, Text | float | None]


@dataclass(frozen=True)
class Notice:
    text: str
    action_label: str = ""
    """The label of a button that sends `action`. If empty, the page shows no button."""
    action: Mapping[str, object] = field(default_factory=dict)
    keeps_url: bool = False
    """Whether the URL could not be applied in full, and must stay in the address bar."""


def command[F: Callable[..., None]](method: F) -> F:
    """Expose a method to the page. Its arguments are validated against its annotations."""
    COMMANDS[method.__name__] = validate_call(method)
    return method


class Session:
    config: SessionConfig
    playback: Playback

    def __init__(self) -> None:
        self.cursors: list[RunCursor] = []
        self.view = ViewState()
        self.uploads = Uploads()
        self.speed = 0
        self.all_sweeps: list[SweepCurve] = []
        self.history_index = 0
        """A counter that is incremented whenever a run is replaced. The page then adds a browser history entry."""
        self.notice: Notice | None = None
        self._blocked_url: tuple[str, str] | None = None
        """The query of a URL that could not be applied, and the key of the upload that it requires."""
        self._discarded_strokes: list[tuple[int, Change]] = []
        """The run index and change of each stroke that the last restart discarded."""
        self._rejected_entry: ModelEntry | None = None

    @property
    def url(self) -> str:
        return format_url_state(self.config, self.speed, self.playback.is_playing, self.view)

    @property
    def sweeps(self) -> list[SweepCurve]:
        """The sweeps of the displayed model."""
        return [sweep for sweep in self.all_sweeps if sweep.run_spec.entry.name == self.config.primary.entry.name]

    @property
    def active_sweep(self) -> SweepCurve | None:
        return next((sweep for sweep in self.sweeps if sweep.is_running), None)

    def close(self) -> None:
        for cursor in self.cursors:
            cursor.close()
        self.cursors = []

    def recover_from_error(self) -> None:
        """Stop playback and restore the last snapshot, because an exception may leave a round partially executed."""
        self.stop_sweeps()
        valid_round = min(cursor.round for cursor in self.cursors)
        self._load_config(self.config, self.cursors[0].list_cached_rounds(valid_round)[-1], adds_history_entry=False)
        self.playback.is_playing = False

    def apply_source_update(self) -> bool:
        """Restart the runs if the user's file has a new version, and return whether a new version was found."""
        old_entry = self.config.primary.entry
        entry = MODEL_ENTRIES[old_entry.name]
        if entry.version == old_entry.version or entry is self._rejected_entry:
            return False
        present_round = self.playback.present_round
        try:
            config, dropped_names = self.config.switch_version(entry, present_round)
            self._load_config(config, secondary_round=present_round)
        except CooplabError as error:
            self._rejected_entry = entry
            self.notice = Notice(f"This tab keeps the previous version of the file: {error}")
            return True
        defaults, values = entry.default_parameters.to_dict(), config.primary.parameters.to_dict()
        retained_values = [f"{name} = {value}" for name, value in values.items() if value != defaults[name]]
        sentences = ["The file was saved. Run A is its new version, and run B the previous one."]
        sentences += [f"Your settings still apply: {', '.join(retained_values)}."] if retained_values else []
        sentences += [f"These no longer apply: {', '.join(dropped_names)}."] if dropped_names else []
        self.notice = Notice(" ".join(sentences))
        return True

    # Playback.

    @command
    def open_url(self, query: str) -> None:
        state = parse_url_state(query, self.uploads)
        self._load_config(state.config, state.present_round, state.secondary_round)
        self.speed, self.view = state.speed, state.view
        self.playback.is_playing = state.is_playing
        if state.displayed_round is not None:
            self.playback.seek(state.displayed_round, after_replay=True)
        self.notice = Notice(state.warning) if state.warning else None
        if state.unavailable_key:
            self._blocked_url = query, state.unavailable_key
            self.notice = Notice(
                "This link requires a file that is not stored in this browser. Upload it again.", keeps_url=True
            )

    @command
    def set_playing(self, is_playing: bool) -> None:
        self.playback.set_playing(is_playing)

    @command
    def set_speed(self, speed: int) -> None:
        if speed not in SPEEDS:
            raise CooplabError(f"speed must be one of {', '.join(map(str, SPEEDS))}, not {speed}")
        self.speed = speed

    @command
    def step(self) -> None:
        playback = self.playback
        playback.is_playing = False
        self._finish_replay()
        if playback.is_at_present:
            playback.set_present(playback.round + 1)
        else:
            playback.seek(playback.round + 1)

    @command
    def reset(self) -> None:
        self._restart_runs(self.config.create_restart_config(self.playback.round))

    @command
    def seek(self, round: Index, is_exact: bool = False) -> None:
        cached_round = self.cursors[0].list_cached_rounds(round)[-1]
        snaps = not is_exact and round < self.playback.present_round and round - cached_round < SNAP_TOLERANCE * round
        self.playback.seek(cached_round if snaps else round)

    @command
    def go_to_round(self, text: Text) -> None:
        """Seek to the round in `text`. A round after `last_round` is computed, and becomes the present round."""
        round, playback, start_round = parse_round(text), self.playback, self.config.primary.start_round
        if round < start_round:
            raise CooplabError(f"round must be at least {start_round:,}, where the checkpoint starts, not {round:,}")
        if round <= playback.last_round:
            playback.seek(round)
        else:
            check_replay_length(self.config, round)
            playback.set_present(round)
            playback.is_playing = False

    @command
    def cancel_replay(self) -> None:
        self.playback.cancel_replay()

    @command
    def branch(self) -> None:
        """Set the present round to the displayed round. The original run becomes run B."""
        self._finish_replay()
        if self.playback.round < self.playback.present_round:
            self._load_branch(self.config.create_branch_config(self.playback.round))

    # Editing.

    @command
    def set_parameter(self, run_index: RunIndex, name: Text, value: Text | bool | int | float | None) -> None:
        """Set parameter `name` to `value`.

        A live parameter changes at the displayed round; any other parameter, or the seed, restarts the runs.
        """
        run_index = self.config.get_editable_index(run_index)
        parameters, round = self.cursors[run_index].model.parameters, self.playback.round
        declaration = parameters.get_declarations().get(name)
        with use_titles_in_errors(parameters):
            new_value = normalise_decimal(name, value) if declaration and declaration.value_type is float else value
            if name == "seed":
                self._restart_runs(self.config.create_restart_config(round, run_index, seed=parse_seed(value)))
            elif declaration and parameters.is_live(name):
                self._set_live_parameter(run_index, name, new_value)
            else:
                self._restart_runs(
                    self.config.create_restart_config(round, run_index, {name: self.uploads.resolve_network(new_value)})
                )

    @command
    def randomise_seed(self, run_index: RunIndex) -> None:
        self.set_parameter(run_index, "seed", generate_seed())

    @command
    def set_comparison(self, comparison: Comparison) -> None:
        config = replace(self.config, comparison=comparison, secondary=None, secondary_strokes=())
        if comparison == "none":
            self._load_config(config, self.playback.present_round)
        else:
            self._restart_runs(config.create_restart_config(self.playback.round))

    @command
    def paint(
        self,
        run_index: RunIndex,
        sites: Annotated[list[Index], Field(max_length=500)],
        radius: Annotated[float, Field(ge=0.5, le=100)],
        action: Text,
    ) -> None:
        run_index = min(run_index, len(self.cursors) - 1)
        self._finish_replay()  # players may move, so the sites are resolved at the round of the stroke
        if players := find_brushed_players(self.cursors[run_index], sites, radius):
            self._apply_change(run_index, Change(0, PAINT, action, players=players))

    @command
    def repaint(self) -> None:
        """Restart with the strokes that the last restart discarded, each at its original round."""
        config = self.config.create_restart_config(self.playback.round)
        for run_index, stroke in self._discarded_strokes:
            if run_index < len(self.cursors):
                config = config.with_change(run_index, stroke)
        self._load_config(config)

    # The view.

    @command
    def set_view(
        self,
        layer: Text | None = None,
        panel: Panel | None = None,
        shows_all_charts: bool | None = None,
        sweep_parameter: Text | None = None,
        sweep_measure: Text | None = None,
    ) -> None:
        """Update each field of the view whose argument is not None."""
        view = self.view
        view.layer, view.panel = layer or view.layer, panel or view.panel
        view.shows_all_charts = view.shows_all_charts if shows_all_charts is None else shows_all_charts
        view.sweep_parameter = sweep_parameter or view.sweep_parameter
        view.sweep_measure = sweep_measure or view.sweep_measure

    @command
    def set_time_axis(self, time_scale: TimeScale, zoom: tuple[Index, Index] | None = None) -> None:
        self.view.time_scale = time_scale
        self.view.zoom = zoom if zoom and zoom[0] < zoom[1] else None

    @command
    def select_site(self, run_index: RunIndex, site: Index | None) -> None:
        self.view.selection = None
        if site is not None and run_index < len(self.cursors):
            space = self.cursors[run_index].model.space
            if site < count_sites(space):
                self.view.selection = Selection(run_index, next(iter(list_occupants(space, [site])), None), site)

    @command
    def search_player(self, query: Text) -> None:
        selection = self.view.selection
        player = search_nodes(self.cursors[0].model.space, query, selection.player if selection else None)
        self.view.selection = Selection(0, player, player)

    # Sweeps.

    @command
    def start_sweep(self, run_index: RunIndex, form: SweepForm) -> None:
        run_spec = self.cursors[self.config.get_editable_index(run_index)].run_spec
        self._add_sweep(run_spec.create_restart_spec(self.playback.round), form)

    @command
    def restore_sweep(self, model: Text, version: Text, query: str, form: SweepForm, run_limit: Index) -> None:
        """Recreate a sweep after a page reload, from the arguments that `serialize_saved_sweeps` returned."""
        entry = find_entry_version(model, version)
        if entry is None:
            raise CooplabError(f"a sweep was dropped, because the server no longer has that version of {model}")
        sweep = self._add_sweep(parse_run_spec(entry, query, self.uploads), form)
        sweep.run_limit = min(run_limit, sweep.run_count)

    @command
    def stop_sweeps(self) -> None:
        for sweep in self.sweeps:
            sweep.stop()

    @command
    def resume_sweep(self, sweep_index: Index) -> None:
        sweep = self.get_sweep(sweep_index)
        sweep.run_limit = sweep.run_count

    @command
    def remove_sweep(self, sweep_index: Index) -> None:
        self.all_sweeps.remove(self.get_sweep(sweep_index))

    @command
    def open_sweep_point(self, sweep_index: Index, point_index: Index) -> None:
        """Display the first replicate of a point, at its last round."""
        sweep = self.get_sweep(sweep_index)
        entry = sweep.run_spec.entry
        if entry.version != MODEL_ENTRIES[entry.name].version:
            raise CooplabError(f"this sweep used an earlier version of {entry.name}; start it again to open its runs")
        values = {sweep.request.parameter: sweep.values[point_index]}
        run_spec = replace(sweep.run_spec, scripted_changes=()).create_restart_spec(
            0, values, sweep.get_seed(point_index, 0)
        )
        self._load_config(SessionConfig(run_spec), sweep.rows[point_index]["round"])
        self.playback.is_playing = False

    def get_sweep(self, sweep_index: int) -> SweepCurve:
        if not 0 <= sweep_index < len(self.sweeps):
            raise CooplabError(f"sweep_index must be below {len(self.sweeps)}, not {sweep_index}")
        return self.sweeps[sweep_index]

    # Uploads.

    @command
    def report_unavailable_upload(self, key: Text) -> None:
        self.uploads.mark_unavailable(key)

    @command
    def use_upload(self, run_index: RunIndex, file_type: FileType, key: Text) -> None:
        """Load the upload `key` as a network or a checkpoint. If the last URL required this file, apply that URL."""
        blocked_url = self._blocked_url
        if blocked_url and blocked_url[1] == key:
            self.open_url(blocked_url[0])
            return
        if file_type == "network":
            notes = list(self.uploads.get_network(key).notes)
            self.set_parameter(run_index, "network", key)
        else:
            notes = []
            self._load_checkpoint(key)
        if blocked_url:
            query, required_key = blocked_url
            notes.append("The link's changes were not applied, because its file had another name or content.")
            action = {"command": "open_url", "query": query.replace(required_key, key)}
            self.notice = Notice("\n".join(notes), "Apply them to this file", action)
        elif notes:
            self.notice = Notice("\n".join(notes))

    def _load_checkpoint(self, key: str) -> None:
        imported_run = self.uploads.get_checkpoint(key)
        entry, lesson_name = imported_run.entry, str(imported_run.metadata.get("lesson"))
        config = SessionConfig(
            RunSpec(entry, imported_run.parameters, imported_run.seed, imported_run=imported_run),
            lesson_name=lesson_name if lesson_name in LESSONS and LESSONS[lesson_name].model == entry.name else None,
            is_script_disabled=bool(imported_run.metadata.get("by_hand")),
        )
        self._load_config(config.with_lesson_script())
        self.playback.is_playing = False

    def _add_sweep(self, run_spec: RunSpec, form: Mapping[str, object]) -> SweepCurve:
        if sum(sweep.run_spec.entry.name == run_spec.entry.name for sweep in self.all_sweeps) >= limits.MAX_SWEEP_COUNT:
            raise CooplabError(f"a model can have at most {limits.MAX_SWEEP_COUNT} sweeps; remove one first")
        with use_titles_in_errors(run_spec.parameters):
            bounds = {name: normalise_decimal(name, form[name]) for name in ("from", "to") if name in form}
            sweep = SweepCurve(run_spec, SweepRequest.from_mapping({**form, **bounds}))
        self.all_sweeps.append(sweep)
        return sweep

    def _set_live_parameter(self, run_index: int, name: str, value: object) -> None:
        cursor = self.cursors[run_index]
        parameters = cursor.run_spec.entry.update_parameters(cursor.model.parameters, {name: value})
        lock_in_reason = cursor.presenter.get_lock_in_reason()
        self._apply_change(run_index, Change(0, name, vars(parameters)[name]))
        if lock_in_reason:
            sentences = [self.notice.text] if self.notice else []
            sentences.append(f"{lock_in_reason} This change may therefore have little or no effect.")
            self.notice = Notice(" ".join(sentences), "Restart with it", {"command": "reset"})

    def _apply_change(self, run_index: int, change: Change) -> None:
        """Apply `change` to run `run_index` at the displayed round. Before the present round, this creates a branch."""
        playback = self.playback
        self._finish_replay()
        round = playback.round
        if not playback.is_at_present and (run_index or round > playback.present_round):
            raise CooplabError(
                f"run {'AB'[run_index]} cannot change at round {round:,}; "
                f"first return to the present, round {playback.present_round:,}"
            )
        change = replace(change, round=round)
        if not playback.is_at_present:
            self._load_branch(self.config.create_branch_config(round).with_change(run_index, change))
            return

        config = self.config.with_change(run_index, change)
        config.validate_changes()
        pairs = zip(self.cursors, config.run_specs, strict=True)
        updates = [(cursor, spec) for cursor, spec in pairs if spec != cursor.run_spec]
        discards_later_rounds = any(_has_later_rounds(cursor, round) for cursor, _ in updates)
        if all(spec.key == cursor.run_spec.key and cursor.round == round for cursor, spec in updates):
            for cursor, spec in updates:
                cursor.switch_run_spec(spec)
            self.config = config
        else:  # the initial state has changed, or the run had finished before this round
            secondary_round = 0 if run_index else self.cursors[-1].max_round
            self._load_config(config, round, secondary_round, adds_history_entry=False)
        if discards_later_rounds:
            self.history_index += 1
            run_name = f"run {'AB'[run_index]}" if len(self.cursors) > 1 else "the run"
            self.notice = Notice(
                f"This change discarded the history of {run_name} after round {round:,}. {_BACK_BUTTON_HINT}"
            )

    def _finish_replay(self) -> None:
        self.playback.align_cursors()
        if not self.playback.try_finish_replay(MAX_REPLAY_WAIT_SECONDS):
            raise CooplabError('the replay is still in progress; wait until it completes, or press "Stop here"')

    def _load_branch(self, config: SessionConfig) -> None:
        had_secondary = len(self.cursors) > 1
        self._load_config(config, self.playback.round, self.playback.present_round)
        if had_secondary:
            self.notice = Notice(f"The original run A has replaced the previous run B. {_BACK_BUTTON_HINT}")

    def _restart_runs(self, config: SessionConfig) -> None:
        """Load `config` at round 0, and set a notice about any discarded strokes or history."""
        strokes = [
            (run_index, change)
            for run_index, cursor in enumerate(self.cursors)
            for change in cursor.run_spec.changes
            if change.players and (not run_index or self.config.secondary or change in self.config.secondary_strokes)
        ]
        had_later_rounds = self.playback.last_round > self.playback.present_round
        old_geometry = self._get_geometry()[0]
        self._load_config(config)
        if strokes and old_geometry == self._get_geometry()[0]:
            self._discarded_strokes = strokes
            self.notice = Notice("The restart removed what you painted.", "Paint it again", {"command": "repaint"})
        elif had_later_rounds:
            self.notice = Notice(f"The restart discarded the history of run B. {_BACK_BUTTON_HINT}")

    def _get_geometry(self) -> list[object]:
        """Return a key for each run, such that equal keys imply the same mapping of player indices to sites."""
        models = [cursor.model for cursor in self.cursors]
        return [
            (model.players, count_sites(model.space), model.space.has_empty_cells and model.seed) for model in models
        ]

    def _load_config(
        self, config: SessionConfig, round: int = 0, secondary_round: int = 0, adds_history_entry: bool = True
    ) -> None:
        """Replace the runs by those of `config` at `round`.

        If their creation fails, the current runs are unaffected.
        """
        cursors = [RunCursor(run_spec) for run_spec in config.run_specs]
        was_playing = bool(self.cursors) and self.playback.is_playing
        old_geometry = self._get_geometry()
        self.close()
        self.config, self.cursors = config, cursors
        self._blocked_url, self._discarded_strokes = None, []
        self.playback = Playback(cursors, max(round, config.primary.start_round), secondary_round)
        self.playback.is_playing = was_playing
        self.history_index += adds_history_entry
        self.view.zoom = None
        if old_geometry != self._get_geometry():
            self.view.selection = None


def _has_later_rounds(cursor: RunCursor, round: int) -> bool:
    return cursor.max_round > round or any(change.round > round for change in cursor.run_spec.changes)
