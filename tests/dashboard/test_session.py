"""The dashboard's sessions, without a browser."""

import hashlib
import io
import json

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cooplab.dashboard.session import history_cache
from cooplab.dashboard.session.session import Session
from cooplab.dashboard.session.uploads import MissingUploadError, Uploads
from cooplab.dashboard.views.charts import create_charts
from cooplab.dashboard.views.downloads import create_download
from cooplab.errors import CooplabError
from cooplab.models import DualProcessModel, GameModel, PunishmentModel
from cooplab.models.mesa_adapter.clock import Clock
from cooplab.networks.options import ReadOptions
from support.model_state import get_state
from support.paths import FORMATS
from support.sessions import finish_replay, get_states, load_file, open_session, play_rounds, recompute_state

run_indices = st.integers(0, 1)
sites = st.lists(st.integers(0, 35), max_size=3)
commands = st.one_of(
    st.tuples(st.just(play_rounds), st.integers(0, 3000)),
    st.tuples(st.just(Session.set_parameter), run_indices, st.sampled_from(["cost", "temptation"]), st.floats(0, 2)),
    st.tuples(st.just(Session.paint), run_indices, sites, st.just(1.5), st.sampled_from("CD")),
    st.tuples(st.just(Session.seek), st.integers(0, 2000)),
    st.tuples(st.sampled_from([Session.branch, Session.step, Session.reset, Session.repaint])),
    st.tuples(st.just(Session.set_comparison), st.sampled_from(["none", "seed", "settings", "imitators"])),
)


def download_checkpoint(session):
    return create_download(session, "checkpoint", 0).content


@settings(max_examples=60)
@given(st.integers(0, 3), st.lists(commands, max_size=12))
def test_session_url_and_model_are_consistent_after_any_commands(seed, commands):
    session = open_session(f"size=6&seed={seed}")
    for command, *arguments in commands:
        try:
            command(session, *arguments)
        except CooplabError as error:
            assert "first return to the present" in str(error)
        finish_replay(session)
        assert get_states(session) == list(map(recompute_state, session.cursors))
    assert create_charts(session)[0]["key"] == "cooperation"
    play_rounds(session, 1)
    assert get_states(open_session(f"{session.url}&round={session.playback.round}")) == get_states(session)


def test_tabs_with_the_same_run_compute_it_once(monkeypatch):
    first_session = play_rounds(open_session("size=30&seed=77"), 50_000)
    round_counts, play_slice = [], Clock.play_slice

    def record_slice(model, round_count, *arguments):
        round_counts.append(round_count)
        play_slice(model, round_count, *arguments)

    monkeypatch.setattr(Clock, "play_slice", record_slice)
    second_session = open_session("size=30&seed=77#round=50000")
    assert get_states(second_session) == get_states(first_session)
    assert sum(round_counts) < 10_000
    second_session.set_parameter(0, "cost", 0.1)
    for session in second_session, first_session:
        play_rounds(session, 100)
    assert get_states(first_session) == [recompute_state(first_session.cursors[0])] != get_states(second_session)


def test_cache_enforces_its_limit_and_recomputes_evicted_rounds(monkeypatch):
    monkeypatch.setattr(history_cache, "MAX_CACHE_BYTES", 500_000)
    session, *_ = [play_rounds(open_session(f"size=30&seed={seed}"), 30_000) for seed in range(100, 104)]
    assert history_cache.get_used_bytes() <= 500_000
    session.seek(12_345, is_exact=True)
    assert finish_replay(session).playback.round == 12_345
    assert get_states(session) == [recompute_state(session.cursors[0])]


def test_lesson_url_preserves_its_parameters():
    assert open_session("lesson=nucleation&seed=2").cursors[0].model.cost == 0.48
    session = open_session("lesson=nucleation&size=6")
    session.set_parameter(0, "cost", 0.5)
    assert open_session(session.url).cursors[0].model.cost == 0.5


def test_hysteresis_script_runs_until_the_user_sets_the_cost():
    session = open_session("lesson=hysteresis&size=4#round=650000")
    restored_session = load_file(open_session("size=4"), download_checkpoint(session))
    assert play_rounds(restored_session, 300_000).cursors[0].model.cost == 0.35
    session.set_parameter(0, "cost", 0.4)
    reopened_session = open_session(f"{session.url}&round=1000000")
    assert reopened_session.cursors[0].model.cost == 0.4
    assert get_states(reopened_session) == get_states(play_rounds(session, 350_000))


def test_lesson_script_applies_only_to_run_a_and_restarts_from_its_first_value():
    session = open_session("lesson=hysteresis&size=4")
    session.set_comparison("settings")
    assert get_states(play_rounds(session, 310_000)) == get_states(open_session(f"{session.url}&round=310000"))
    restored_session = load_file(open_session("size=4"), download_checkpoint(session))
    restored_session.reset()
    assert restored_session.cursors[0].model.cost == 0.2


def test_imitators_start_from_the_disc_of_the_learners():
    learners, imitators = open_session("size=9&start=disc&compare=imitators").cursors
    assert learners.model.actions.any()
    assert (learners.model.actions == imitators.model.actions).all()


def test_url_with_an_unavailable_upload_applies_its_other_values():
    session = load_file(open_session("model=dual-process&benefit=7"), b"1,2\n2,3\n", "network", "friends.csv")
    assert open_session(session.url, session.uploads).cursors[0].model.players == 3
    other_session = Session()
    with pytest.raises(MissingUploadError) as error:
        other_session.open_url(session.url)
    other_session.report_unavailable_upload(error.value.key)
    other_session.open_url(session.url)
    assert (other_session.cursors[0].model.benefit, other_session.playback.is_playing) == (7, False)
    assert "Upload it again" in other_session.notice.text


def test_upload_key_equals_that_of_version_0_2():
    content, stored_options = b"1,2\n2,3\n", {"layout": None, "columns": None, "header": False}
    digest = hashlib.sha256(json.dumps(["n.csv", stored_options]).encode() + content).hexdigest()[:16]
    assert Uploads().add_file("network", "n.csv", content, ReadOptions(header=False)) == f"upload:{digest}"


@pytest.mark.parametrize("name", ["lattice", "network", "learners", "death-birth", "imitators"])
def test_checkpoint_of_format_1_continues_and_restarts(name):
    session = load_file(open_session("size=4"), (FORMATS / "checkpoint-1" / f"{name}.npz").read_bytes())
    assert (session.playback.round, session.cursors[0].get_series("measures", 20)[:, 0].tolist()) == (20, [0, 20])
    assert get_states(open_session(f"{session.url}&round=25", session.uploads)) == get_states(play_rounds(session, 5))
    session.reset()
    assert get_states(open_session(session.url, session.uploads)) == get_states(session)


def test_generated_network_of_a_checkpoint_can_be_resized():
    DualProcessModel().save(file := io.BytesIO())
    session = load_file(open_session("size=4"), file.getvalue())
    session.set_parameter(0, "degree", 20)
    assert session.cursors[0].model.edges == 1000


def test_network_file_that_declares_too_many_nodes_is_rejected():
    with pytest.raises(CooplabError, match="limit of 2,500 nodes"):
        load_file(open_session("size=4"), b"*Vertices 2000000\n*Edges\n1 2\n", "network", "big.net")


def test_branch_at_round_0_retries_a_painted_nucleus():
    session = open_session("size=9&start=defectors&seed=1")
    session.paint(0, [40], 3, "C")
    model = PunishmentModel(size=9, start="defectors", cost=0.1, rng=1)
    model.paint(np.array(session.cursors[0].model.actions), True)
    model.advance(500)
    play_rounds(session, 500).seek(0)
    finish_replay(session).set_parameter(0, "cost", 0.1)
    assert get_states(play_rounds(session, 500))[0] == get_state(model)
    assert [cursor.model.cost for cursor in session.cursors] == [0.1, 0.5]


@pytest.mark.parametrize(
    ("query", "message"),
    [
        ("at=" + ",".join(f"{round}:cost:0.{round}" for round in range(1, 600)), "changes must be at most 500"),
        ("round=1e12", "players × rounds must be at most"),
        ("size=4&b.size=500#round=1e11", "players × rounds must be at most"),
        ("at=5:size:9", "size cannot change"),
        ("at=5:rules:x.py", "rules cannot be set in the dashboard"),
        ("at=5:network:edges.csv", "or an uploaded file, not 'edges.csv'"),
        ("at=5:paint:C:junk", "at must list changes"),
        ("size=4&at=5:paint:C:eJxjYGBgAAAABQAB", "at must list changes"),
        ("compare=seed&b.cost=1", "b.cost requires compare=settings"),
        ("cost=1&cost=2", "sets cost twice"),
        ("view.panel=none", "panel should be"),
        ("model=other.py", "unknown model"),
        ("model=loners&game=other.py", "game cannot be set in the dashboard"),
        ("model=loners&a.game=other.py", "game cannot be set in the dashboard"),
        ("model=hypergraph&group_size=51", "group_size must be at most 50"),
        ("model=commons&players=2501", "players must be at most 2,500"),
        ("model=ultimatum#at=5:paint:C:eJxrAAAAgQCB", "no action that can be painted"),
    ],
    ids=lambda value: value[:40],
)
def test_invalid_url_is_rejected(query, message):
    with pytest.raises(CooplabError, match=message):
        open_session(query)


def test_groups_never_opens_a_server_path(tmp_path, monkeypatch):
    (path := tmp_path / "groups.csv").write_text("a,b,c\nb,c,d\n")
    checkpoint = GameModel(game="hypergraph", players=10).to_checkpoint()
    checkpoint.header["parameters"]["groups"] = str(path)
    checkpoint.write(file := io.BytesIO())
    query = "model=hypergraph&players=10"
    session = open_session(query)
    monkeypatch.setattr("cooplab.networks.groups.read_groups", lambda _: pytest.fail("a path was opened"))
    for suffix in "&groups=", "&b.groups=", "&a.groups=", "#at=5:groups:":
        with pytest.raises(CooplabError, match="groups cannot be set in the dashboard"):
            open_session(f"{query}{suffix}{path}")
    with pytest.raises(CooplabError, match="Groups cannot be set in the dashboard"):
        session.set_parameter(0, "groups", str(path))
    form = {"parameter": "groups", "from": "0", "to": "1", "points": "2", "replicates": "1", "rounds": "1"}
    with pytest.raises(CooplabError, match="parameter must be one of"):
        session.start_sweep(0, form)
    with pytest.raises(CooplabError, match="groups cannot be set in the dashboard"):
        session.restore_sweep("hypergraph", "", f"seed=1&groups={path}", form, 1)
    assert load_file(session, file.getvalue()).cursors[0].model.players == 10  # the stored path is only a label


def test_stroke_on_a_finished_run_is_recorded_at_the_displayed_round():
    session = open_session("size=8&seed=1&compare=imitators#round=5000")
    for site in 20, 21:
        session.paint(1, [site], 1, "C")
        finish_replay(session)
    model = session.cursors[1].model
    (stroke,) = model.change_log
    assert (stroke.round, stroke.players, model.actions.sum()) == (5000, (20, 21), 2)


def test_run_settles_independently_of_later_changes_in_other_tabs():
    query = "model=dual-process&seed=1&compare=seed#round=5000"
    session = open_session(query)
    expected_states = get_states(session)
    session.set_parameter(0, "repeat_probability", 0.1)
    finish_replay(session)
    assert get_states(open_session(query)) == expected_states


def test_branch_reports_that_it_replaces_run_b():
    session = open_session("size=4&b.cost=0.1#round=100")
    session.seek(50)
    session.branch()
    assert "replaced the previous run B" in session.notice.text


def test_cancelling_the_replay_of_run_b_preserves_the_current_round():
    session = Session()
    session.open_url("size=4&compare=settings#round=50&b.round=1e10")
    session.cancel_replay()
    assert finish_replay(session).playback.round == 50
