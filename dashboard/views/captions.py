"""The names of runs, sweeps, measures and changes, in the labels that the model declares."""

from collections.abc import Mapping, Sequence

from ...analysis.labels import Labels, to_noun
from ...models.parameters.changes import Change, format_value
from ...models.parameters.common import Parameters
from ..session.session import Session
from ..session.uploads import KEY_PREFIX, get_network_key

type Settings = tuple[Parameters, Mapping[str, object]]
"""Parameters, and further values that extend or replace them."""


def format_run_name(session: Session, run_index: int, uses_initial_values: bool = False) -> str:
    """Return the letter of run `run_index` and its differences from the other run, or "" for a single run.

    By default, it compares the values at the displayed round.
    """
    if len(session.cursors) == 1:
        return ""
    primary, secondary = session.cursors
    if session.config.comparison == "imitators":
        description = ("learners", "imitators")[run_index]
    elif primary.run_spec.entry.version != secondary.run_spec.entry.version:
        description = ("new version", "previous version")[run_index]
    else:
        description = format_differences(list_run_settings(session, uses_initial_values))[run_index]
        if not description and run_index and primary.changes != secondary.changes:
            description = "another history"
    return ": ".join(filter(None, ("AB"[run_index], description)))


def list_run_settings(session: Session, uses_initial_values: bool = False) -> list[Settings]:
    return [
        ((cursor.run_spec if uses_initial_values else cursor.model).parameters, {"seed": cursor.model.seed})
        for cursor in session.cursors
    ]


def format_sweep_names(session: Session) -> list[str]:
    """Return each sweep's number, and the values in which it differs from other sweeps of the same parameter."""
    sweeps, names = session.sweeps, []
    for sweep_number, sweep in enumerate(sweeps, 1):
        peers = [peer for peer in sweeps if peer.request.parameter == sweep.request.parameter]
        settings: list[Settings] = []
        for peer in peers:
            run_spec, request = peer.run_spec, peer.request
            values = {"seed": run_spec.seed, "rounds": request.rounds, "version": run_spec.entry.version}
            settings.append((run_spec.parameters, values | {request.parameter: None}))
        title = sweep.run_spec.parameters.get_declarations()[sweep.request.parameter].title
        description = format_differences(settings)[peers.index(sweep)]
        names.append(f"{sweep_number}: {', '.join(filter(None, (title, description)))}")
    return names


def find_differences(settings: Sequence[Settings]) -> list[dict[str, object]]:
    """Return, for each of `settings`, the values that differ from those of any other element."""
    used_values = []
    for parameters, extra_values in settings:
        values = parameters.to_dict() | {"network": _format_network(parameters)}
        for name in "game", "rules", "threads", *parameters.get_unused_parameters():
            values.pop(name, None)
        used_values.append({**values, **extra_values})
    return [
        {
            name: value
            for name, value in values.items()
            if any(peer_values.get(name, value) != value for peer_values in used_values)
        }
        for values in used_values
    ]


def format_differences(settings: Sequence[Settings]) -> list[str]:
    return [
        ", ".join(f"{get_short_label(parameters, name)} = {format_value(value)}" for name, value in values.items())
        for (parameters, _), values in zip(settings, find_differences(settings), strict=True)
    ]


def get_short_label(parameters: Parameters, name: str) -> str:
    """Return the symbol of parameter `name`, or its title if it has no symbol."""
    declaration = parameters.get_declarations().get(name)
    return (declaration.symbol or to_noun(declaration.title)) if declaration else name


def get_parameter_title(parameters: Parameters, name: str) -> str:
    declaration = parameters.get_declarations().get(name)
    return declaration.title if declaration else name


def get_measure_title(labels: Labels, name: str) -> str:
    title = labels.get_measure(name).title
    return f"{title}, recent mean" if name == "cooperation_mean" else title


def format_change(change: Change, parameters: Parameters, is_short: bool = False) -> str:
    if change.players:
        return str(change)
    label = (
        get_short_label(parameters, change.name) if is_short else to_noun(get_parameter_title(parameters, change.name))
    )
    return f"{label} {format_value(change.before)} → {format_value(change.value)}"


def _format_network(parameters: Parameters) -> str:
    """Return the network's label. An upload's label ends with a digest prefix, because file names may collide."""
    key = get_network_key(parameters.network)
    if not key.startswith(KEY_PREFIX):
        return key
    return f"{str(parameters.network).removesuffix(' (file)')} #{key.removeprefix(KEY_PREFIX)[:4]}"
