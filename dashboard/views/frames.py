"""The messages that the page renders: its interface whenever that changes, and a frame as often as it can draw."""

from operator import itemgetter

from ...networks.options import WELL_MIXED
from .. import limits
from ..session.lessons import LESSONS
from ..session.model_registry import MODEL_ENTRIES
from ..session.run_cursor import RunCursor
from ..session.session import Session
from ..session.sites import format_site_name, get_site
from ..session.source_watcher import SOURCE_ERRORS
from ..session.url_state import SPEEDS
from ..session.view_state import Selection
from .captions import format_change, format_run_name, get_measure_title
from .charts import get_panel, list_panels
from .controls import create_controls
from .downloads import DOWNLOAD_FORMATS
from .layers import colour_layer, get_layer
from .messages import Message
from .sweep_views import create_sweep_form, get_sweep_measure, serialize_saved_sweeps, serialize_sweeps

SERVER_ADDRESS: dict[str, str] = {}
"""The server's URL for other machines, under the key "address", and its QR code, under "code"."""


def create_interface(session: Session) -> Message:
    config, view, primary = session.config, session.view, session.cursors[0]
    lesson, presenter, entry = config.lesson, primary.presenter, primary.run_spec.entry
    layers = presenter.get_layers()
    layer_name = view.layer if view.layer in layers else next(iter(layers))
    editable_cursors = session.cursors if config.comparison == "settings" else [primary]
    return {
        "url": session.url,
        "historyIndex": session.history_index,
        "model": entry.name,
        "models": list(MODEL_ENTRIES),
        "description": presenter.get_description(),
        "sourceError": SOURCE_ERRORS.get(entry.name),
        "lessons": [(name, lesson.title) for name, lesson in LESSONS.items()],
        "lesson": lesson
        and {
            "name": config.lesson_name,
            "title": lesson.title,
            "description": lesson.description,
            "question": lesson.question,
        },
        "runs": [_serialize_run(session, cursor) for cursor in editable_cursors],
        "comparison": config.comparison,
        "hasImitators": entry.spec.get_imitation_settings(primary.model.parameters) is not None,
        "isPlaying": session.playback.is_playing,
        "speeds": SPEEDS,
        "speed": session.speed,
        "layers": [(name, layer.title) for name, layer in layers.items()],
        "layer": layer_name,
        "layerDescription": f"{layers[layer_name].description} {_describe_space(primary)}".strip(),
        "brushes": [(action, presenter.labels.actions[action].title) for action in presenter.get_paintable_actions()],
        "hasNames": primary.model.space.lattice is None,
        "panel": get_panel(session),
        "panels": list_panels(session),
        "timeScale": view.time_scale,
        "isZoomed": view.zoom is not None,
        "showsAllCharts": view.shows_all_charts,
        "extraChartCount": len(presenter.get_charts()) - len(presenter.get_main_charts()),
        "history": _list_changes(session),
        "sweeps": serialize_sweeps(session),
        "savedSweeps": serialize_saved_sweeps(session),
        "measures": [(name, get_measure_title(presenter.labels, name)) for name in primary.columns[1:]],
        "measure": get_sweep_measure(session),
        "downloads": [
            {"name": name, "title": file_format.title, "supportsBothRuns": file_format.supports_both_runs}
            for name, file_format in DOWNLOAD_FORMATS.items()
        ],
        "maxUploadBytes": limits.MAX_UPLOAD_BYTES,
        "server": SERVER_ADDRESS,
    }


def get_interface_key(session: Session) -> object:
    """Return the part of the interface's input that can change without a command."""
    runs = [(cursor.model.parameters, len(cursor.changes)) for cursor in session.cursors]
    return runs, [sweep.is_running for sweep in session.sweeps], dict(SOURCE_ERRORS)


def create_frame(session: Session) -> Message:
    playback, selection, sweep = session.playback, session.view.selection, session.active_sweep
    return {
        "round": playback.round,
        "firstRound": session.config.primary.start_round,
        "presentRound": playback.present_round,
        "lastRound": playback.last_round,
        "isAtPresent": playback.is_at_present,
        "replayProgress": playback.replay_progress,
        "populations": [_serialize_population(session, run_index) for run_index in range(len(session.cursors))],
        "inspection": selection and _inspect_selection(session, selection),
        "sweepProgress": sweep and (len(sweep.rows), sweep.run_count),
    }


def _serialize_run(session: Session, cursor: RunCursor) -> Message:
    return {
        "seed": str(cursor.model.seed),
        "controls": create_controls(cursor.model.parameters, cursor.run_spec.entry),
        "payoffTables": [
            {"title": title, "rows": rows} for title, rows in cursor.presenter.get_payoff_tables().items()
        ],
        "sweepForm": create_sweep_form(session, cursor) if session.view.panel == "sweep" else None,
    }


def _describe_space(cursor: RunCursor) -> str:
    space = cursor.model.space
    if space.has_groups:
        return "Click a player to see its groups."
    return "Every player meets every other." if space.label == WELL_MIXED else ""


def _list_changes(session: Session) -> list[Message]:
    prefixes = ("A: ", "B: ") if len(session.cursors) > 1 else ("",)
    items: list[Message] = [
        {"round": change.round, "text": prefix + format_change(change, cursor.model.parameters)}
        for prefix, cursor in zip(prefixes, session.cursors, strict=True)
        for change in cursor.changes
    ]
    return sorted(items, key=itemgetter("round"))


def _serialize_population(session: Session, run_index: int) -> Message:
    cursor = session.cursors[run_index]
    layer = colour_layer(cursor.model, get_layer(cursor.presenter, session.view.layer))
    return {
        "name": format_run_name(session, run_index),
        "round": cursor.round,
        "status": cursor.presenter.get_status(),
        "codes": layer.codes,
        "palette": layer.palette,
        "legend": layer.legend,
    }


def _inspect_selection(session: Session, selection: Selection) -> Message:
    """Describe the player in `selection`. On a lattice with empty cells, the site is the player's current cell."""
    run_index, player, site = selection
    cursor = session.cursors[run_index]
    space = cursor.model.space
    content: Message = {"details": ["was empty when selected"], "rows": [], "highlightedColumn": None}
    if player is not None:
        site, inspection = get_site(space, player), cursor.presenter.inspect_player(player)
        details = inspection.details
        if not space.is_lattice:
            details = [f"{len(space.topology.get_neighbours(player)):,} neighbours", *details]
        content = {"details": details, "rows": inspection.rows, "highlightedColumn": inspection.highlighted_column}
    return {"runIndex": run_index, "site": site, "title": format_site_name(space, site), **content}
