"""Describes one run to web/run.js: its population, controls, layers, measures and scripted changes."""

from dataclasses import dataclass, replace

import numpy as np

from ...analysis.labels import to_noun
from ...engine.runtime.javascript_export import JsonObject, serialize_population
from ...errors import CooplabError
from ...models.base.population_model import PopulationModel
from ...models.base.population_presenter import MAX_VISIBLE_STATES
from ...models.base.presenter import Presenter
from ...models.game.model import GameModel
from ...models.parameters.changes import Change
from ..session.model_registry import ModelEntry
from ..session.run_spec import RunSpec, sort_changes
from ..views.layers import GRADIENT_STEP_COUNT, colour_layer
from .live_controls import serialize_live_controls
from .measures import serialize_mean, serialize_measures
from .spaces import is_network_seed_dependent, serialize_layout, serialize_neighbours

MAX_PLAYERS = 250_000
MAX_NETWORK_EDGES = 100_000
"""The maximum edge count of an exported network. A larger network would exceed `MAX_PAGE_BYTES`."""
MAX_STATE_BYTES = 256 * 2**20


@dataclass(frozen=True)
class ExportedRun:
    description: JsonObject
    presenter: Presenter
    caption: str
    notes: list[str]
    """The notes on differences between the page and the same run in Python."""
    file_paths: list[str]
    """The paths of the code and network files, as they appear in titles and messages."""


def export_run(run_spec: RunSpec) -> ExportedRun:
    """Convert `run_spec` to an `ExportedRun`. Raise `CooplabError` for any feature that a page does not support."""
    _check_run_spec(run_spec)
    entry, displayed_model = run_spec.entry, run_spec.entry.create_model(run_spec.parameters, run_spec.seed)
    model, notes, measure_overrides = displayed_model, [], {}
    if equivalent := entry.spec.get_game_equivalent(run_spec.parameters):
        entry = ModelEntry(entry.name, GameModel.model_spec, {"game": equivalent.values["game"]})
        model = GameModel(**equivalent.values, rng=run_spec.seed)
        measure_overrides = {column: serialize_mean(*source) for column, source in equivalent.measures.items()}
        notes.append(equivalent.note)
    if not isinstance(model, PopulationModel) or model.uses_agents_engine:
        raise CooplabError("cannot export a model that runs agent by agent, such as one with print() in a rule")
    if is_network_seed_dependent(model):
        notes.append(f"The network was drawn with the seed {run_spec.seed}, and stays the same for any other seed.")

    game, presenter = model.population.game, displayed_model.presenter
    measures = serialize_measures(game, MAX_VISIBLE_STATES) | measure_overrides
    columns = ["cooperation", *(column for chart in presenter.get_charts().values() for column in chart.columns)]
    description: JsonObject = {
        "seed": str(run_spec.seed),
        "population": serialize_population(model.population, MAX_VISIBLE_STATES),
        "space": serialize_neighbours(model),
        "layout": serialize_layout(model.space),
        "layers": _serialize_layers(presenter),
        "measures": {column: measures[column] for column in columns if column in measures},
        "tableRowTitles": [f"{table.upper()}({action})" for table in game.updates for action in game.actions],
        "painting": _serialize_painting(model),
        "start": _serialize_start(model),
    }
    _check_memory(description["population"])
    caption, changes = presenter.get_caption(), _parse_changes(run_spec)
    controls = serialize_live_controls(model, entry, changes)
    script = [_serialize_change(change, game.actions, controls) for change in changes]
    return ExportedRun(
        description | {"controls": controls, "script": script},
        presenter,
        caption,
        notes,
        [game.source_name, model.space.label],
    )


def _check_run_spec(run_spec: RunSpec) -> None:
    if run_spec.entry.prototype:
        raise CooplabError("cannot export a subclass of a model or an agent; write its rules as a game file")
    if run_spec.imported_run:
        raise CooplabError("cannot export a run that continues from a checkpoint; restart it from round 0 first")
    player_count, edge_count = run_spec.parameters.count_players_and_edges()
    if player_count > MAX_PLAYERS:
        raise CooplabError(f"an exported page supports at most {MAX_PLAYERS:,} players, not {player_count:,}")
    if run_spec.parameters.network != "lattice" and edge_count > MAX_NETWORK_EDGES:
        raise CooplabError(f"an exported page supports at most {MAX_NETWORK_EDGES:,} edges, not {edge_count:,}")


def _parse_changes(run_spec: RunSpec) -> list[Change]:
    """Return the changes of `run_spec` sorted by round, with string values from a URL converted to their types."""
    changes, parameters = [], run_spec.parameters
    for change in sort_changes(run_spec.scripted_changes, run_spec.changes):
        if not change.players:
            parameters = parameters.with_values(**{change.name: change.value})
        changes.append(change if change.players else replace(change, value=vars(parameters)[change.name]))
    return changes


def _check_memory(population: JsonObject) -> None:
    byte_count = sum(np.dtype(array["dtype"]).itemsize * array["length"] for array in population["arrays"].values())
    if byte_count > MAX_STATE_BYTES:
        raise CooplabError(
            f"an exported run may use {MAX_STATE_BYTES / 2**20:.0f} MiB of memory, and this run requires "
            f"{byte_count / 2**20:,.0f} MiB; use fewer players or states"
        )


def _serialize_layers(presenter: Presenter) -> dict[str, JsonObject]:
    layers = {}
    for key, layer in presenter.get_layers().items():
        if layer.source:
            coloured_layer = colour_layer(presenter.model, layer)
            layers[key] = {
                "title": layer.title, "description": layer.description, "labels": layer.labels, "scale": layer.scale,
                "source": layer.source._asdict(), "palette": coloured_layer.palette, "legend": coloured_layer.legend,
                "maxCode": GRADIENT_STEP_COUNT - 1,
            }  # fmt: skip
    if not layers:
        raise CooplabError("cannot export a game with no player variable: the page requires at least one layer")
    return layers


def _serialize_painting(model: PopulationModel) -> JsonObject:
    game, presenter = model.population.game, model.presenter
    actions = presenter.get_paintable_actions()
    return {
        "actions": [{"name": name, "title": to_noun(presenter.labels.actions[name].title)} for name in actions],
        "values": [model.get_painted_values(action) for action in range(len(actions))],
        "restartedRules": [game.starts[name].name for name in model.find_action_initialised_variables()],
        "recomputedRules": [game.rules["state"].name] if "state" in game.rules else [],
    }


def _serialize_start(model: PopulationModel) -> JsonObject | None:
    """Describe the initial cooperators of `model`, or return None if the game's start functions define the state."""
    cooperators, game = model.model_spec.get_initial_cooperators(model.parameters), model.population.game
    if cooperators is None:
        return None
    rule_names = [game.rules[name].name for name in game.schedule.initial_rules if name != "action"]
    return {"cooperators": cooperators, "recomputedRules": rule_names}


def _serialize_change(change: Change, actions: tuple[str, ...], controls: list[JsonObject]) -> JsonObject:
    if change.players:
        return {"round": change.round, "players": change.players, "action": actions.index(change.value)}
    control = next((control for control in controls if control["name"] == change.name), None)
    limits = control and control.get("limits")
    if not control or (limits and not limits["min"] <= change.value <= limits["max"]):
        raise CooplabError(f"an exported page cannot change {change.name} to {change.value} at round {change.round:,}")
    return {"round": change.round, "name": change.name, "value": change.value}
