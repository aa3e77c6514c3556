"""The main features of the page. They run in Chromium, and under `-m slow` in Firefox."""

import re

import numpy as np
import pandas as pd
import pytest
from PIL import Image, ImageColor
from playwright.sync_api import expect

from cooplab.analysis.clusters import find_torus_clusters
from cooplab.analysis.palette import COLOURS
from cooplab.models import DualProcessModel, PunishmentModel
from support.browser import launch_chromium, launch_firefox
from support.sessions import create_expected_model


@pytest.fixture(
    scope="module",
    params=[
        pytest.param(launch_chromium, id="chromium"),
        pytest.param(launch_firefox, id="firefox", marks=pytest.mark.slow),
    ],
)
def browser(request):
    with request.param() as browser:
        yield browser


def test_canvas_and_charts_show_the_run_in_the_url(tab):
    assert (tab.read_actions(20) == create_expected_model(0).actions).all()
    tab.click_button("Step")
    assert tab.round == 1
    tab.play_until(300)
    model = create_expected_model(tab.round)
    assert (tab.read_actions(20) == model.actions).all()
    assert set(np.unique(tab.read_pixels())) == {0, 255}  # no interpolation
    chart = tab.read_chart("cooperation")
    assert (chart["lines"][0]["points"][-1], chart["baseline"]["y"]) == ([model.round, model.cooperation], 0.47)
    assert tab.read_last_values("states") == model.state_density.tolist()
    assert tab.read_last_values("delta_q") == model.delta_q.tolist()

    x, y = tab.get_chart_position("delta_q", model.round - 1, model.delta_q[0])
    clip_region = {"x": x - 4, "y": y - 3, "width": 7, "height": 7}
    pixels = np.array(Image.open(tab.take_screenshot(clip=clip_region)).convert("RGB"), int)
    assert np.ptp(pixels, axis=2).max() > 80  # a coloured line, and not the grey grid

    tab.click_button("Reset")
    assert (tab.round, tab.read_actions(20).tolist()) == (0, create_expected_model(0).actions.tolist())
    tab.click_button("New seed")
    assert (tab.read_actions(20) != create_expected_model(0).actions).any()


def test_layers_colour_each_player(tab):
    tab.click_button("Step")
    model, palette = create_expected_model(1), np.array([ImageColor.getrgb(colour) for colour in COLOURS])
    tab.select_option("Layer", "punishers")
    assert ((tab.read_cells(20) == palette[0]).all(axis=2) == model.punishers).all()
    tab.select_option("Layer", "state")
    assert (tab.read_cells(20) == palette[model.states]).all()
    tab.select_option("Layer", "clusters")
    assert (tab.read_actions(20) == (find_torus_clusters(model.actions).labels == 1)).all()
    tab.select_option("Layer", "delta_q_4")
    red, _, blue = tab.read_cells(20).transpose(2, 0, 1)
    assert ((blue > red) == (model.preferences(4) > 0))[np.abs(model.preferences(4)) > 0.05].all()


def test_live_parameter_updates_the_run_and_non_live_parameter_restarts_it(tab):
    tab.play_until(100)
    model = create_expected_model(change_round := tab.round)
    tab.set_parameter("cost", 0.9)
    tab.play_until(change_round + 100)
    model.cost = 0.9
    model.advance(tab.round - change_round)
    assert (tab.read_actions(20) == model.actions).all()
    assert tab.read_chart("cooperation")["marks"][0]["x"] == change_round
    assert f"at={change_round}:cost:0.9" in tab.url
    tab.page.get_by_label("Temptation slider").fill("0.3")
    expect(tab.page.locator("#parameter-temptation")).to_have_value("0.3")
    expect(tab.page.locator(".payoff-tables")).to_contain_text("1.3")
    tab.set_parameter("size", 10)
    assert (tab.round, tab.read_actions(10).tolist()) == (0, create_expected_model(0, size=10).actions.tolist())


def test_inspector_responds_to_mouse_and_keyboard(tab):
    tab.click_cell(20, 3, 7)
    expect(tab.page.locator(".inspector b")).to_have_text("Row 3, column 7")
    for key in ["ArrowDown", *["ArrowRight"] * 20, "S"]:  # once around the torus, without waiting for frames
        tab.page.keyboard.press(key)
    tab.wait_until_idle()
    player, text = create_expected_model(1).inspect(4 * 20 + 7), tab.page.inner_text(".inspector")
    assert f"s{player['state']}" in tab.page.inner_text(".inspection p")
    assert f"reward {player['reward']:.2f}" in text
    assert "\t".join(["Q(C)", *(f"{row[0]:.2f}" for row in player["q_table"])]) in text


def test_brush_stroke_persists_into_the_next_round(tab):
    tab.set_parameter("exploration", 0)
    tab.click_button("Paint C")
    tab.page.get_by_label("Brush size").fill("2")
    box, mouse = tab.get_canvas().bounding_box(), tab.page.mouse
    mouse.move(box["x"] + 2, box["y"] + box["height"] * 0.52)
    mouse.down()
    mouse.move(box["x"] + box["width"] - 2, box["y"] + box["height"] * 0.52)
    mouse.up()
    tab.wait_until_idle()
    tab.click_button("Step")
    assert tab.read_actions(20)[9:12].all()
    assert not tab.read_actions(20)[5].all()


def test_timeline_supports_seeking_and_branching(tab):
    tab.submit_text("Go to round", "1,000")
    tab.page.get_by_label("Look back").fill("400")
    tab.wait_until_idle()
    model = create_expected_model(branch_round := tab.round)
    assert 0 < branch_round < 1000
    assert (tab.read_actions(20) == model.actions).all()
    assert tab.page.text_content(".run-status") == f"{model.cooperation:.1%} cooperate"
    tab.click_cell(20, 4, 5)
    assert f"{model.inspect(85)['q_table'][0][0]:.2f}" in tab.page.inner_text(".inspector")

    tab.click_button("Close the inspector")
    tab.click_button("Branch here")
    assert tab.read_chart("cooperation")["lines"][1]["points"][-1][0] == 1000
    tab.set_parameter("cost", 2)
    tab.play_until(branch_round + 300)
    model.cost = 2
    model.advance(tab.round - branch_round)
    assert (tab.read_actions(20) == model.actions).all()
    assert (tab.read_actions(20, run_index=1) == create_expected_model(tab.round).actions).all()


def test_charts_respond_to_hover_and_drag(tab):
    tab.open_url("size=20&seed=5&paused=1#at=900:cost:0.8,905:cost:0.1&round=1000")
    tab.select_option("Time axis", "linear")
    (x, y), mouse = tab.get_chart_position("cooperation", 899, 0.8), tab.page.mouse
    mouse.move(x - 1, y)
    tooltip = tab.page.locator("[data-key=cooperation] .tooltip")
    expect(tooltip).to_contain_text("c 0.5 → 0.8 at round 900")
    heading, value = tooltip.inner_text().splitlines()[:2]
    assert float(value) == create_expected_model(int(heading.split()[1])).cooperation
    mouse.down()
    mouse.move(x + 10, y)
    mouse.up()
    tab.wait_until_idle()
    assert {*range(903, 912)} <= {round for round, _ in tab.read_chart("cooperation")["lines"][0]["points"]}
    assert len(tab.read_chart("hysteresis")["lines"][0]["points"]) == 3
    tab.click_button("History")
    expect(tab.page.locator(".history-list li")).to_contain_text(["punishing 0.5 → 0.8", "punishing 0.8 → 0.1"])
    tab.click_button("Clusters")
    tab.select_option("Time axis", "log")
    assert tab.read_last_values("clusters") == [find_torus_clusters(tab.read_actions(20)).count]


def test_reload_back_and_forward_restore_the_run(tab):
    def assert_displayed(expected_round, expected_pixels):
        expect(tab.page.locator("#round")).to_have_text(f"round {expected_round:,}")
        tab.wait_until_idle()
        assert (tab.read_pixels() == expected_pixels).all()

    tab.open_url("model=loners&seed=1&paused=1")
    tab.upload("network", "ring.csv", "".join(f"n{node},n{(node + 1) % 9}\n" for node in range(9)).encode())
    expect(tab.notice).to_contain_text("9 nodes")
    tab.play_until(30)
    tab.set_parameter("synergy", "4,5")
    tab.click_button("Paint L")
    tab.get_canvas().click()
    tab.click_button("Step")
    loners_state = tab.round, tab.read_pixels()
    tab.click_button("Dual process")
    tab.page.select_option("#parameter-network", label="ring.csv")
    tab.click_button("Step")
    dual_process_state = tab.round, tab.read_pixels()
    tab.reload()
    assert_displayed(*dual_process_state)
    tab.navigate_history(-2)
    assert_displayed(*loners_state)
    tab.navigate_history(2)
    assert_displayed(*dual_process_state)
    tab.select_option("More models", "loners")
    assert_displayed(*loners_state)
    expect(tab.page.locator("#parameter-synergy")).to_have_value("4.5")


def test_space_key_starts_playback_after_a_button_click(tab):
    tab.click_button("Reset")
    tab.page.keyboard.press(" ")
    expect(tab.page.locator(".transport .primary-button")).to_have_text("Pause")


def test_second_run_is_displayed_in_each_comparison_mode(tab):
    tab.select_option("Second run", "seed")
    assert (tab.read_actions(20, run_index=1) == create_expected_model(0, rng=6).actions).all()
    tab.select_option("Second run", "settings")
    tab.click_button("Run B")
    tab.set_parameter("fine", 0)
    tab.play_until(100)
    assert (tab.read_actions(20) == create_expected_model(tab.round).actions).all()
    assert (tab.read_actions(20, run_index=1) == create_expected_model(tab.round, fine=0).actions).all()
    assert "b.fine=0" in tab.url
    tab.select_option("Second run", "imitators")
    tab.submit_text("Go to round", 1000)
    assert tab.read_actions(20, run_index=1).mean() == 0 < tab.read_actions(20).mean()


def test_downloads_contain_the_displayed_run(tab):
    tab.submit_text("Go to round", 200)
    model = create_expected_model(200)
    assert pd.read_csv(tab.download("Series"))["cooperation"].iloc[-1] == model.cooperation
    assert Image.open(tab.download("Figure")).width > 800
    animation = Image.open(tab.download("Animation"))
    animation.seek(animation.n_frames - 1)
    assert animation.n_frames > 10
    assert ((np.array(animation.convert("L"))[10:400:20, 10:400:20] > 128) == model.actions).all()
    assert (PunishmentModel.load(tab.download("Checkpoint")).delta_q == model.delta_q).all()


def test_dual_process_page_renders_and_runs_sweeps(tab):
    tab.click_button("Dual process")
    assert "model=dual-process" in tab.url
    expect(tab.page.locator("#parameter-network")).to_have_value("ring")
    tab.open_url("model=dual-process&seed=2&paused=1&degree=8")
    initial_pixels = tab.read_pixels()
    tab.play_until(5)
    model = DualProcessModel(degree=8, rng=2)
    model.advance(tab.round)
    assert tab.read_last_values("means") == [model.p_intuitive, model.p_one_shot, model.p_repeated, model.threshold]
    assert sum(share for *_, share in tab.read_chart("strategies")["bubbles"][0]["points"]) == pytest.approx(1)
    assert (initial_pixels != tab.read_pixels()).any()

    tab.click_button("Sweep")
    tab.page.fill("#sweep-replicates", "3")
    for degree in 8, 2:
        tab.set_parameter("degree", degree)
        tab.click_button("Start")
        expect(tab.page.locator(".sweep-list li").last).to_contain_text("crosses 0.5")
    tab.wait_until_idle()
    expect(tab.page.locator(".sweep-list li")).to_contain_text(["k = 8", "k = 2"])
    point = tab.read_chart("sweep-repeat_probability")["lines"][0]["points"][10]
    tab.page.mouse.click(*tab.get_chart_position("sweep-repeat_probability", *point))
    expect(tab.page.locator(".run-status")).to_have_text("settled")
    expect(tab.page.locator("#parameter-degree")).to_have_value("8")
    tab.set_parameter("repeat_probability", 0.05)
    expect(tab.notice).to_contain_text("little or no effect")
    tab.click_button("Restart with it")
    tab.select_option("Learning", "imitation")
    assert (tab.round, re.search(r"learning=(\w+)", tab.url)[1]) == (0, "imitation")
