"""Converts between a tab's state and its URL. The history is in the fragment, which is not sent to proxies."""

import base64
import zlib
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Annotated
from urllib.parse import parse_qsl, urlencode

import numpy as np
from pydantic import Field

from ...errors import CooplabError, format_unknown_name
from ...models.parameters.changes import PAINT, Change
from ...models.parameters.common import Parameters, format_ignored_parameters
from ...models.parameters.declaration import Count, Schema
from ...models.parameters.validation import parse_round_count, parse_seed
from .. import limits
from .lessons import LESSONS, MAX_SPEED, Lesson
from .model_registry import MODEL_ENTRIES, ModelEntry, find_entry_version, get_model_entry
from .run_spec import RunSpec, sort_changes
from .session_config import Comparison, SessionConfig, generate_seed
from .uploads import CHECKPOINT_NETWORK_SUFFIX, NOTEBOOK_KEY, NOTEBOOK_RUNS, Uploads, get_network_key
from .view_state import Panel, TimeScale, ViewState

type Values = dict[str, object]

SPEEDS = (1, 3, 10, 30, 100, 300, 1000, 3000, 10_000, MAX_SPEED)
"""The selectable playback speeds, in rounds per frame."""
SECONDARY_PREFIX, VIEW_PREFIX = "b.", "view."
ESCAPE_PREFIX = "a."
"""The prefix of a game parameter whose name is reserved in a URL, such as `speed`."""


@dataclass(frozen=True)
class UrlState:
    config: SessionConfig
    speed: int
    is_playing: bool
    view: ViewState = field(default_factory=ViewState)
    present_round: int = 0
    secondary_round: int = 0
    """The last round of run B, if that is after the present."""
    displayed_round: int | None = None
    warning: str = ""
    unavailable_key: str | None = None
    """The key of a required upload that is missing from the browser. The rest of the URL has been applied."""


class _Options(Schema):
    model: str | None = None
    lesson: str | None = None
    compare: Comparison | None = None
    speed: Count | None = None
    paused: bool = False
    by_hand: bool = False
    previous_version: str | None = None
    """The version of the user's file that run B uses."""


class _ViewOptions(Schema):
    layer: Annotated[str, Field(max_length=200)] = ""
    panel: Panel = "curves"
    time_scale: TimeScale | None = None
    round: Count | None = Field(None, ge=0)


_RESERVED_NAMES = {*_Options.model_fields, "at", "checkpoint"}


def parse_url_state(query: str, uploads: Uploads) -> UrlState:
    """Parse `query`, which includes the fragment. Missing values default to the lesson's, and then to the model's."""
    values = _parse_query(query)
    explicit_names = set(values)
    options = _Options.from_mapping({name: values.pop(name) for name in _Options.model_fields if name in values})
    view_options = _ViewOptions.from_mapping(_pop_prefixed(values, VIEW_PREFIX))
    if options.speed not in (None, *SPEEDS):
        raise CooplabError(f"speed must be one of {', '.join(map(str, SPEEDS))}, not {options.speed}")
    lesson, entry = _resolve_lesson_and_entry(options)
    if not values and NOTEBOOK_KEY in NOTEBOOK_RUNS and NOTEBOOK_RUNS[NOTEBOOK_KEY].entry is entry:
        values = {"checkpoint": NOTEBOOK_KEY}

    secondary_values = _pop_prefixed(values, SECONDARY_PREFIX)
    rounds = [parse_round_count(run_values.pop("round", 0)) for run_values in (values, secondary_values)]
    unavailable_keys = [_drop_unavailable_upload(run_values, uploads) for run_values in (values, secondary_values)]
    if not values.get("checkpoint"):
        values = {"seed": 1 if lesson else generate_seed(), **(lesson.values if lesson else {}), **values}
    config = SessionConfig(
        _create_run_spec(entry, values, uploads), lesson_name=options.lesson, is_script_disabled=options.by_hand
    )
    config = _add_secondary_run(config, options, values, secondary_values, uploads).with_lesson_script()
    check_replay_length(config, max(rounds))

    speed = get_default_speed(config) if options.speed is None else options.speed
    if unavailable_key := next(filter(None, unavailable_keys), None):
        return UrlState(config, speed, is_playing=False, unavailable_key=unavailable_key)
    view = ViewState(view_options.layer, view_options.panel, view_options.time_scale or _get_default_time_scale(config))
    ignored_names = [name for name in config.primary.parameters.get_ignored_parameters() if name in explicit_names]
    warning = format_ignored_parameters(ignored_names)
    if options.previous_version and config.comparison == "none":
        warning = f"Run B is omitted: the server no longer has version {options.previous_version:.8} of the file."
    return UrlState(config, speed, not options.paused, view, rounds[0], rounds[1], view_options.round, warning)


def format_url_state(config: SessionConfig, speed: int, is_playing: bool, view: ViewState) -> str:
    """Return the query and the fragment. The page appends the rounds, which change with every frame."""
    lesson, primary = config.lesson, config.primary
    primary_values = _get_run_values(primary)
    defaults = _get_default_values(primary.entry) | (lesson.values if lesson else {})
    query: Values = {"lesson": config.lesson_name} if lesson else {"model": primary.entry.name}
    query |= _omit_defaults(primary_values, defaults)
    secondary_changes = config.secondary_strokes
    if config.comparison == "settings":
        secondary = config.run_specs[1]
        secondary_changes = secondary.changes
        if secondary.entry is primary.entry:
            inherited_values = defaults | primary_values | _get_secondary_presets(lesson, primary_values)
        else:
            inherited_values = _get_default_values(secondary.entry)
            query["previous_version"] = secondary.entry.version
        secondary_values = _omit_defaults(_get_run_values(secondary), inherited_values)
        query |= {SECONDARY_PREFIX + name: value for name, value in secondary_values.items()}
    query |= _omit_defaults(
        {
            "compare": config.comparison,
            "speed": speed,
            "paused": int(not is_playing),
            "by_hand": int(config.is_script_disabled),
        },
        {
            "compare": "settings" if lesson and lesson.secondary_values else "none",
            "speed": get_default_speed(config),
            "paused": 0,
            "by_hand": 0,
        },
    )
    fragment = {
        "at": _format_changes(primary.changes),
        f"{SECONDARY_PREFIX}at": _format_changes(secondary_changes),
        f"{VIEW_PREFIX}layer": view.layer,
        f"{VIEW_PREFIX}panel": "" if view.panel == "curves" else view.panel,
        f"{VIEW_PREFIX}time_scale": "" if view.time_scale == _get_default_time_scale(config) else view.time_scale,
    }
    return f"{_encode_values(query)}#{_encode_values({name: text for name, text in fragment.items() if text})}"


def format_run_spec(run_spec: RunSpec) -> str:
    """Format the initial values and the seed of `run_spec` as a query string."""
    return _encode_values(_omit_defaults(_get_run_values(run_spec), _get_default_values(run_spec.entry)))


def parse_run_spec(entry: ModelEntry, query: str, uploads: Uploads) -> RunSpec:
    return _create_run_spec(entry, _parse_query(query), uploads)


def check_replay_length(config: SessionConfig, round: int) -> None:
    player_count = sum(run_spec.parameters.count_players_and_edges()[0] for run_spec in config.run_specs)
    limits.check_update_count(round * player_count)


def get_default_speed(config: SessionConfig) -> int:
    if config.lesson:
        return config.lesson.speed
    round_count = config.primary.entry.spec.default_rounds or 0
    if round_count > 10_000:
        return MAX_SPEED
    return 10 if round_count > 1000 else 1


def _get_default_time_scale(config: SessionConfig) -> TimeScale:
    return config.lesson.time_scale if config.lesson else "auto"


def _parse_query(query: str) -> Values:
    if len(query) > limits.MAX_URL_LENGTH:
        raise CooplabError(f"a URL must have at most {limits.MAX_URL_LENGTH:,} characters, not {len(query):,}")
    values: Values = {}
    for name, value in parse_qsl(query.replace("#", "&"), keep_blank_values=True):
        if name in values:
            raise CooplabError(f"the URL sets {name:.40} twice")
        values[name] = value or None
    return values


def _encode_values(values: Mapping[str, object]) -> str:
    return urlencode({name: "" if value is None else value for name, value in values.items()}, safe=":,")


def _pop_prefixed(values: Values, prefix: str) -> Values:
    return {name.removeprefix(prefix): values.pop(name) for name in list(values) if name.startswith(prefix)}


def _omit_defaults(values: Values, defaults: Values) -> Values:
    return {name: value for name, value in values.items() if name not in defaults or value != defaults[name]}


def _resolve_lesson_and_entry(options: _Options) -> tuple[Lesson | None, ModelEntry]:
    if options.lesson is None:
        return None, get_model_entry(options.model or next(iter(MODEL_ENTRIES)))
    if options.lesson not in LESSONS:
        raise CooplabError(format_unknown_name("lesson", options.lesson[:40], LESSONS))
    lesson = LESSONS[options.lesson]
    if options.model not in (None, lesson.model):
        raise CooplabError(f"model must be {lesson.model} for the lesson {options.lesson}, not {options.model:.40}")
    return lesson, get_model_entry(lesson.model)


def _get_secondary_presets(lesson: Lesson | None, primary_values: Values) -> Values:
    return lesson.secondary_values if lesson and "checkpoint" not in primary_values else {}


def _add_secondary_run(
    config: SessionConfig, options: _Options, primary_values: Values, values: Values, uploads: Uploads
) -> SessionConfig:
    lesson, primary = config.lesson, config.primary
    if options.previous_version:
        entry = find_entry_version(primary.entry.name, options.previous_version)
        if entry is None:
            return config
        return replace(config, comparison="settings", secondary=_create_run_spec(entry, values, uploads))
    comparison = options.compare or ("settings" if values or (lesson and lesson.secondary_values) else "none")
    if comparison == "settings":
        inherited_values = {name: value for name, value in primary_values.items() if name != "at"}
        values = inherited_values | _get_secondary_presets(lesson, primary_values) | values
        return replace(config, comparison=comparison, secondary=_create_run_spec(primary.entry, values, uploads))
    for name in values:
        if comparison == "none" or name != "at":
            raise CooplabError(f"{SECONDARY_PREFIX}{name:.40} requires compare=settings, not compare={comparison}")
    return replace(
        config, comparison=comparison, secondary_strokes=_parse_changes(values.get("at"), primary.parameters)
    )


def _drop_unavailable_upload(values: Values, uploads: Uploads) -> str | None:
    """Remove the `values` that depend on an upload missing from the browser, and return that upload's key."""
    keys = str(values.get("network")).removesuffix(CHECKPOINT_NETWORK_SUFFIX), str(values.get("checkpoint"))
    for key in keys:
        if key in (*uploads.unavailable_keys, "uploaded"):  # version 0.1 wrote network=uploaded
            for name in "network", "checkpoint", "at":
                values.pop(name, None)
            return key
    return None


def _create_run_spec(entry: ModelEntry, url_values: Values, uploads: Uploads) -> RunSpec:
    values = dict(url_values)
    changes_text, checkpoint_key = values.pop("at", None), values.pop("checkpoint", None)
    if checkpoint_key is None:
        seed = parse_seed(values.pop("seed", None))
        values |= _pop_prefixed(values, ESCAPE_PREFIX)
        if "network" in values:
            values["network"] = uploads.resolve_network(values["network"])
        run_spec = RunSpec(entry, entry.validate_values(values), seed)
    elif values:
        raise CooplabError(f"{next(iter(values)):.40} cannot be combined with checkpoint, which has its own values")
    else:
        imported_run = uploads.get_checkpoint(str(checkpoint_key))
        if (imported_run.entry.name, imported_run.entry.version) != (entry.name, entry.version):
            raise CooplabError(f"the checkpoint requires {imported_run.entry.name} as it was saved, not {entry.name}")
        run_spec = RunSpec(entry, imported_run.parameters, imported_run.seed, imported_run=imported_run)
    return replace(run_spec, changes=_parse_changes(changes_text, run_spec.parameters))


def _escape_names(values: Mapping[str, object]) -> Values:
    return {ESCAPE_PREFIX * (name in _RESERVED_NAMES) + name: value for name, value in values.items()}


def _get_default_values(entry: ModelEntry) -> Values:
    return _escape_names(entry.default_parameters.to_dict())


def _get_run_values(run_spec: RunSpec) -> Values:
    if run_spec.imported_run:
        return {"checkpoint": run_spec.imported_run.key}
    parameters = run_spec.parameters
    values = run_spec.entry.filter_editable_values(
        parameters.to_dict() | {"network": get_network_key(parameters.network)}
    )
    for name in parameters.get_unused_parameters():
        if not parameters.is_live(name):
            values.pop(name, None)
    return _escape_names(values) | {"seed": run_spec.seed}


def _format_changes(changes: tuple[Change, ...]) -> str:
    """Format `changes` as in 5000:cost:0.4,9000:paint:C:eJwDAA.

    A stroke ends with a compressed bit mask of its players.
    """
    items = []
    for change in changes:
        fields = [str(change.round), change.name, "" if change.value is None else str(change.value)]
        if change.players:
            mask = np.packbits(np.bincount(change.players) > 0).tobytes()
            fields.append(base64.urlsafe_b64encode(zlib.compress(mask)).decode().rstrip("="))
        items.append(":".join(fields))
    return ",".join(items)


def _parse_changes(text: object, parameters: Parameters) -> tuple[Change, ...]:
    player_count, _ = parameters.count_players_and_edges()
    changes: list[Change] = []
    painted_count = 0
    for item in str(text).split(",") if text else ():
        try:
            round, name, value, *masks = item.split(":")
            if len(masks) != (name == PAINT):
                raise ValueError("only a stroke has a mask")
            players = _decode_mask(masks[0], player_count) if masks else ()
        except ValueError, zlib.error:
            raise CooplabError(f"at must list changes such as 5000:cost:0.4, not {item!r:.40}") from None
        changes.append(Change(parse_round_count(round), name, value or None, players=players))
        painted_count += len(players)
        limits.check_history(len(changes), painted_count)
    return sort_changes(changes)


def _decode_mask(encoded_mask: str, player_count: int) -> tuple[int, ...]:
    compressed_mask = base64.urlsafe_b64decode(f"{encoded_mask}==")
    mask = zlib.decompressobj().decompress(compressed_mask, player_count // 8 + 2)
    players = np.flatnonzero(np.unpackbits(np.frombuffer(mask, np.uint8)))
    if not len(players) or players[-1] >= player_count:
        raise ValueError(f"the mask must select players below {player_count}")
    return tuple(players.tolist())
