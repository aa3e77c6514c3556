"""The frames, charts, sweeps and downloads of a session, without a browser."""

import io
import tomllib

import numpy as np
import pandas as pd
import pytest
from PIL import Image

from cooplab.batch import run_sweep
from cooplab.dashboard.session.model_registry import MODEL_ENTRIES
from cooplab.dashboard.session.sweeps import SweepCurve, SweepRequest
from cooplab.dashboard.views.animation import format_frame_caption
from cooplab.dashboard.views.captions import format_run_name
from cooplab.dashboard.views.charts import create_charts
from cooplab.dashboard.views.downloads import create_download, create_sweep_download
from cooplab.dashboard.views.figures import create_figure
from cooplab.dashboard.views.frames import create_frame, create_interface
from cooplab.dashboard.views.sweep_views import create_sweep_form
from cooplab.errors import CooplabError
from cooplab.models import GameModel
from cooplab.models.parameters.changes import Change, format_changes
from support.sessions import (
    finish_replay,
    finish_sweeps,
    get_states,
    load_file,
    open_session,
    play_rounds,
    recompute_state,
)

SPACE_GAMES = "migration", "partner-choice", "hypergraph", "commons", "ultimatum"


def open_small_session(model):
    is_lattice = MODEL_ENTRIES[model].default_parameters.network == "lattice"
    return open_session(f"model={model}&seed=1&{'size=6' if is_lattice else 'players=36'}")


@pytest.mark.parametrize("model", MODEL_ENTRIES)
def test_every_model_renders_every_layer_and_panel(model):
    session = play_rounds(open_small_session(model), 20)
    session.select_site(0, 3)
    interface = create_interface(session)
    for layer, _ in interface["layers"]:
        session.set_view(layer=layer)
        (population,) = create_frame(session)["populations"]
        assert population["codes"].shape == (36,)
        assert population["codes"].max() < len(population["palette"])
    assert 1 <= len(create_charts(session)) <= 3
    for panel in interface["panels"]:
        session.set_view(panel=panel, shows_all_charts=True)
        assert all(chart["description"] for chart in create_charts(session))
    for control in interface["runs"][0]["controls"]:
        assert "A parameter of" not in control["help"]
        for bound in (control.get("slider") or ())[:2]:
            session.set_parameter(0, control["name"], bound)
    restored_session = load_file(open_session("size=4"), create_download(session, "checkpoint", 0).content)
    assert get_states(play_rounds(restored_session, 5)) == get_states(play_rounds(session, 5))


@pytest.mark.parametrize("model", MODEL_ENTRIES)
def test_default_sweep_range_of_every_parameter_is_accepted(model):
    session = open_small_session(model)
    (cursor,) = session.cursors
    for name, _ in create_sweep_form(session, cursor)["parameters"]:
        session.set_view(sweep_parameter=name)
        request = SweepRequest.from_mapping(create_sweep_form(session, cursor)["defaults"])
        assert request.parameter == name
        assert len(SweepCurve(cursor.run_spec, request).values) == request.points > 2


@pytest.mark.parametrize("model", SPACE_GAMES)
def test_seeking_and_painting_are_exact_in_every_space(model):
    session = play_rounds(open_small_session(model), 30)
    if model == "ultimatum":
        with pytest.raises(CooplabError, match="no action that can be painted"):
            session.paint(0, [14], 3, "C")
    else:
        session.paint(0, [14], 3, "D")
        assert session.cursors[0].model.change_log[0].players
    expected_states = get_states(play_rounds(session, 30))
    assert get_states(open_session(f"{session.url}&round=60")) == expected_states
    for round in 7, 45, 0, 60:
        session.seek(round, is_exact=True)
        assert get_states(finish_replay(session)) == [recompute_state(session.cursors[0])]
    assert get_states(session) == expected_states


@pytest.mark.slow
@pytest.mark.parametrize("model", SPACE_GAMES)
def test_every_space_has_every_download(model):
    session = open_small_session(model)
    session.set_comparison("seed")
    play_rounds(session, 10)
    for run_index in 0, None:
        series, figure, animation = (
            io.BytesIO(create_download(session, name, run_index).content) for name in ("series", "figure", "animation")
        )
        assert pd.read_csv(series)["round"].max() == 10
        assert Image.open(figure).format == "PNG"
        assert Image.open(animation).n_frames > 5


def test_selection_and_brush_use_the_occupants_of_cells():
    session = open_session("model=migration&size=6&mobility=1&seed=1#round=20")
    model = GameModel(game="migration", size=6, mobility=1, rng=1)
    model.advance(20)
    row, column = model.space.get_positions()[3]
    session.select_site(0, 6 * row + column)
    session.paint(0, [6 * row + column], 0.5, "D")
    assert session.cursors[0].model.change_log[0].players == (3,)
    model.paint(np.arange(model.players) == 3, "D")
    model.advance(10)
    frame = create_frame(play_rounds(session, 10))
    assert divmod(frame["inspection"]["site"], 6) == model.space.get_positions()[3]
    occupied_cells = np.argwhere(frame["populations"][0]["codes"].reshape(6, 6) < 2)
    assert set(map(tuple, occupied_cells.tolist())) == set(model.space.get_positions())


def test_checkpoint_with_groups_from_a_file_continues_and_restarts():
    model = GameModel(game="hypergraph", groups=[["a", "b", "c"], ["b", "d"]], rng=1)
    model.save(file := io.BytesIO())
    session = play_rounds(load_file(open_session("size=4"), file.getvalue()), 5)
    model.advance(5)
    assert (session.cursors[0].model.actions == model.actions).all()
    session.reset()
    assert open_session(session.url, session.uploads).cursors[0].model.names == ("a", "b", "c", "d")


@pytest.mark.parametrize(
    ("query", "expected_rows"),
    [
        ("size=4&temptation=0.25", [["C", "1", "−0.25"], ["D", "1.25", "0"]]),
        ("size=4&payoff_dd=0.5#at=5:temptation:0.2&round=9", [["C", "1", "−0.2"], ["D", "1.2", "0.5"]]),
        ("model=dual-process&benefit=5", [["C", "4", "−1"], ["D", "5", "0"]]),
        ("model=migration&size=6&temptation=0.5", [["C", "1", "0"], ["D", "1.5", "0"]]),
        ("model=bush-mosteller&size=6", [["C", "3", "0"], ["D", "5", "1"]]),
        ("model=loners&size=6", None),
        ("model=commons&players=36", None),
    ],
)
def test_payoff_matrix_has_the_current_values(query, expected_rows):
    tables = create_interface(open_session(query))["runs"][0]["payoffTables"]
    assert (tables[0]["rows"][1:] if tables else None) == expected_rows


def test_csv_and_checkpoint_record_the_changes():
    session = open_session("size=6&seed=1&cost=0.65&b.fine=0#at=100:cost:0.4&round=200")
    series = pd.read_csv(io.BytesIO(create_download(session, "series", None).content), index_col=["run", "round"])
    assert series.loc[[("A", 100), ("A", 200), ("B", 200)], ["cost", "fine"]].to_numpy().tolist() == [
        [0.65, 1],
        [0.4, 1],
        [0.65, 0],
    ]
    downloads = [create_download(session, "checkpoint", run_index) for run_index in (0, 1)]
    assert downloads[0].file_name != downloads[1].file_name
    marks = create_charts(load_file(open_session("size=4"), downloads[0].content))[0]["marks"]
    assert marks == [{"x": 100, "label": "c 0.65 → 0.4"}]
    with pytest.raises(CooplabError, match="select run A or run B"):
        create_download(session, "checkpoint", None)


def test_figure_and_animation_list_every_change_and_the_compared_value():
    changes = ",".join(f"{round}:cost:0.{round}" for round in (1, 2, 3, 4))
    session = open_session(f"size=6&seed=1&b.discount=0.5#at={changes}&round=5")
    session.paint(0, [3], 1, "C")
    expected_texts = [f"{change} at round {change.round}" for change in session.cursors[0].model.change_log]
    assert len(expected_texts) == 5
    assert format_frame_caption(session.cursors[0], "A")[2:] == expected_texts
    figure = create_figure(session, session.cursors[:1])
    assert "γ = 0.9" in figure.get_supxlabel()
    for title in figure.get_suptitle(), create_figure(session, session.cursors).get_suptitle():
        assert all(text in " ".join(title.split()) for text in expected_texts)


def test_long_history_merges_steps_in_one_direction():
    costs = [*range(8), *range(8, 1, -1)]
    changes = [Change(10 * index, "cost", cost, costs[index - 1]) for index, cost in enumerate(costs) if index]
    assert format_changes(changes) == (
        "cost 0 → 8 in 8 steps over rounds 10 to 80; cost 8 → 2 in 6 steps over rounds 90 to 140"
    )


def test_hysteresis_loop_omits_values_without_rounds():
    session = open_session("size=6&seed=1#at=10:cost:0.6&round=20")
    for cost in 0.7, 0.8, 0.9:
        session.set_parameter(0, "cost", cost)
    assert create_charts(play_rounds(session, 5))[1]["lines"][0]["points"][:, 0].tolist() == [0.5, 0.6, 0.9]


def test_run_name_lists_every_difference():
    session = open_session("size=4&b.cost=0.1&b.fine=2&b.discount=0.5")
    assert format_run_name(session, 1) == "B: p = 2, c = 0.1, γ = 0.5"


def test_sweep_uses_the_selected_run_and_its_file_reproduces_the_runs(tmp_path):
    session = open_session("model=dual-process&seed=3&degree=8&b.degree=2")
    session.start_sweep(1, {"parameter": "repeat_probability", "from": "0", "to": "1", "points": 5, "replicates": 2})
    finish_sweeps(session)
    table = run_sweep(tomllib.loads(create_sweep_download(session, 0).content.decode()), tmp_path, workers=1)
    assert set(table["degree"]) == {2}
    means = [estimate.value for estimate in session.sweeps[0].estimate_means("p_intuitive").values()]
    assert means == pytest.approx(table.groupby("repeat_probability")["p_intuitive"].mean().tolist())
    session.open_sweep_point(0, 2)
    assert finish_replay(session).cursors[0].model.p_intuitive == table["p_intuitive"][4]


def test_sweep_over_the_limit_is_rejected_and_none_is_dropped():
    session = open_session("size=4")
    form = {"parameter": "cost", "from": 0, "to": 1, "points": 2, "replicates": 1}
    for rounds in range(1, 11):
        session.start_sweep(0, form | {"rounds": rounds})
    with pytest.raises(CooplabError, match="at most 10 sweeps"):
        session.start_sweep(0, form | {"rounds": 11})
    finish_sweeps(session)
    session.set_view(panel="sweep")
    assert len({line["colour"] for line in create_charts(session)[0]["lines"]}) == 10
