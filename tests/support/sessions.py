"""Drives a dashboard session without a browser."""

from cooplab.dashboard.session.session import Session
from cooplab.models import PunishmentModel
from cooplab.networks.options import ReadOptions
from support.model_state import get_state


def finish_replay(session):
    while not session.playback.try_finish_replay(1):
        pass
    return session


def open_session(query, uploads=None):
    session = Session()
    session.uploads = uploads or session.uploads
    session.open_url(query)
    return finish_replay(session)


def play_rounds(session, round_count):
    session.set_playing(False)
    playback = finish_replay(session).playback
    playback.set_present(playback.present_round + round_count)
    return finish_replay(session)


def load_file(session, content, file_type="checkpoint", name="run.npz"):
    session.use_upload(0, file_type, session.uploads.add_file(file_type, name, content, ReadOptions()))
    return finish_replay(session)


def finish_sweeps(session):
    while session.active_sweep:
        session.active_sweep.compute_slice(1)


def get_states(session):
    return [get_state(cursor.model) for cursor in session.cursors]


def recompute_state(cursor):
    """Recompute the state at `cursor` through the model's API, without the history cache."""
    model = cursor.run_spec.entry.create_model(cursor.run_spec.parameters, cursor.run_spec.seed)
    for change in cursor.model.change_log:
        model.advance(change.round - model.round)
        model.apply(change)
    model.advance(cursor.round - model.round)
    return get_state(model)


def create_expected_model(round_count, **parameters):
    """Return the model that the `tab` fixture opens, advanced by `round_count` rounds."""
    model = PunishmentModel(**{"size": 20, "rng": 5} | parameters)
    model.advance(round_count)
    return model
