"""Browser tests of games: every space type, and live editing of a game file."""

import numpy as np
import pytest
from PIL import ImageColor
from playwright.sync_api import expect

from cooplab.analysis.palette import EMPTY_CELL_COLOUR
from cooplab.analysis.presentation import EMPTY_CELL
from cooplab.models import GameModel
from support.browser import PAGE, DashboardPage, start_dashboard
from support.paths import ROOT

pytestmark = pytest.mark.slow

GAME_TEXT = '''"""Players who cooperate at random."""
from cooplab.rules import C, D

defaults = {"size": 10}


def action(luck, speed=0.5, bias=0.0):
    return C if luck < speed + bias else D


def payoff(cooperates):
    return 1.0 * cooperates
'''
RECORD_LAYOUT_SCRIPT = f"""() => {{
    const canvas = {PAGE}.getPopulationCanvas(0), setLayout = canvas.setLayout.bind(canvas);
    canvas.setLayout = (layout) => {{
        window.layout = Object.fromEntries(['edges', 'members'].map((key) => [key, [...(layout[key] ?? [])]]));
        setLayout(layout);
    }};
}}"""


@pytest.fixture(scope="module")
def game_path(tmp_path_factory):
    (path := tmp_path_factory.mktemp("game") / "coins.py").write_text(GAME_TEXT)
    return path


@pytest.fixture(scope="module")
def server(game_path):
    with start_dashboard(game_path) as server:
        yield server


@pytest.fixture(scope="module")
def tab(browser, server):
    tab = DashboardPage(browser, server[0])
    yield tab
    assert tab.errors == []


def create_model(game, round_count, **parameters):
    model = GameModel(game=game, rng=1, **parameters)
    model.advance(round_count)
    return model


def get_expected_cells(model):
    palette = np.zeros((256, 3), int)
    for code, colour in *enumerate(model.presenter.labels.get_action_colours()), (EMPTY_CELL, EMPTY_CELL_COLOUR):
        palette[code] = ImageColor.getrgb(colour)
    snapshot = model.presenter.get_snapshot()
    return palette[(~snapshot).astype(int) if snapshot.dtype == bool else snapshot]


def test_empty_cells_are_drawn_and_match_the_density(tab):
    tab.open_url("model=migration&size=10&mobility=0.5&seed=1&paused=1")
    tab.set_parameter("density", 0.4)
    for round in 30, 7:
        tab.submit_text("Go to round", round)
        model = create_model("migration", round, size=10, mobility=0.5, density=0.4)
        assert (tab.read_cells(10) == get_expected_cells(model)).all()
    tab.click_cell(10, *np.argwhere(model.presenter.get_snapshot() == EMPTY_CELL)[0])
    expect(tab.page.locator(".inspector")).to_contain_text("empty")


def test_drawn_links_match_the_displayed_round(tab):
    tab.open_url("model=partner-choice&players=30&degree=4&seed=1&paused=1")
    tab.page.evaluate(RECORD_LAYOUT_SCRIPT)
    edge_lists = []
    for round in 20, 2:
        tab.submit_text("Go to round", round)
        model = create_model("partner-choice", round, players=30, degree=4)
        edge_lists.append(tab.page.evaluate("layout.edges"))
        assert edge_lists[-1] == model.space.topology.graph.edges.ravel().tolist()
    assert edge_lists[0] != edge_lists[1]


def test_groups_are_drawn_and_match_the_group_size(tab):
    tab.open_url("model=hypergraph&players=30&seed=1&paused=1")
    tab.page.evaluate(RECORD_LAYOUT_SCRIPT)
    tab.set_parameter("group_size", 3)
    topology = create_model("hypergraph", 0, players=30, group_size=3).space.topology
    assert tab.page.evaluate("layout") == {"edges": [], "members": topology.member_players.tolist()}


def test_well_mixed_and_actionless_games_omit_inapplicable_elements(tab):
    tab.open_url("model=commons&seed=1&paused=1#round=20")
    assert tab.read_last_values("resource") == [create_model("commons", 20).resource]
    assert tab.page.get_by_role("button", name="Clusters").count() == 0
    tab.open_url("model=ultimatum&size=10&seed=1&paused=1#round=20")
    assert tab.read_last_values("mean_offer") == [create_model("ultimatum", 20, size=10).measures()["mean_offer"]]
    assert tab.page.get_by_role("navigation", name="Tool").count() == 0


def test_action_has_one_colour_on_the_canvas_and_in_every_chart(tab):
    tab.open_url("model=loners&size=10&seed=1&paused=1#round=20")
    model = create_model("loners", 20, size=10)
    assert (tab.read_cells(10) == get_expected_cells(model)).all()
    assert tab.list_overflowing(".chart-panel") == []
    tab.page.get_by_role("button", name="More charts").click()
    tab.wait_until_idle()
    for key in "cooperation", "states", "delta_q":
        colours = tuple(line["colour"] for line in tab.read_chart(key)["lines"])
        assert colours == model.presenter.labels.get_action_colours()


def test_saving_the_game_file_restarts_and_compares_with_the_previous_version(tab, game_path):
    tab.open_url("model=coins.py&seed=1&paused=1")
    tab.set_parameter("speed", 0.7)  # also the name of a URL option
    tab.set_parameter("bias", 0.1)
    tab.submit_text("Go to round", 10)
    previous_model = create_model(game_path, 5, speed=0.7, bias=0.1)

    new_text = GAME_TEXT.replace(", bias=0.0", "").replace("< speed + bias", "> speed")
    game_path.write_text(new_text)
    expect(tab.notice).to_contain_text("still apply: speed = 0.7. These no longer apply: bias.")
    expect(tab.page.locator(".run-name")).to_have_text(["A: new version", "B: previous version"])
    tab.submit_text("Go to round", 5)  # a round that only run B has
    tab.click_button("Reset")
    tab.submit_text("Go to round", 5)
    tab.reload()
    new_model = create_model(game_path, 5, speed=0.7)
    assert tab.read_last_values("cooperation") == [new_model.cooperation, previous_model.cooperation]

    game_path.write_text(new_text.replace("return C if", "return C iff"))
    expect(tab.page.locator(".source-error")).to_contain_text("line 8")
    tab.click_button("Step")
    new_model.advance(1)
    assert (tab.read_cells(10) == get_expected_cells(new_model)).all()
    tab.click_button("Sweep")
    for name, value in {"from": 0, "to": 1, "points": 2, "rounds": 5}.items():
        tab.page.fill(f"#sweep-{name}", str(value))
    tab.click_button("Start")
    expect(tab.page.locator(".sweep-list")).to_contain_text("crosses 0.5")
    tab.wait_until_idle()
    assert tab.read_chart("sweep-speed")["lines"][0]["points"] == [[0, 1], [1, 0]]  # the last valid version


def test_dual_process_game_file_runs_after_an_invalid_version(tab, game_path):
    game_path.write_text((ROOT / "rules" / "dual_process_game.py").read_text())
    expect(tab.page.locator("#parameter-benefit")).to_be_visible(timeout=120_000)
    expect(tab.page.locator(".source-error")).to_have_count(0)
    tab.open_url("model=coins.py&seed=1&paused=1#round=20")
    tab.submit_text("Find a player", "3")
    model = create_model(game_path, 20)
    assert tab.read_last_values("cooperation") == [model.cooperation]
    expect(tab.page.locator(".inspector")).to_contain_text(f"{model.variable('threshold')[3]:.4g}")
    assert GameModel.load(tab.download("Checkpoint"), game=game_path).measures() == model.measures()
