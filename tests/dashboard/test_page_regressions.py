"""Comparisons, marks, sweeps, persistence, keys and the presentation view, in Chromium."""

import pandas as pd
import pytest
from PIL import Image
from playwright.sync_api import expect

from support.browser import PAGE, DashboardPage
from support.sessions import create_expected_model

pytestmark = pytest.mark.slow

BRANCH_QUERY = "size=20&seed=5&paused=1&compare=settings#at=100:cost:0.1&round=300&b.round=5000"


def test_tooltip_displays_a_separate_round_for_each_run(tab):
    tab.open_url(BRANCH_QUERY)
    tooltip = tab.page.locator("[data-key=cooperation] .tooltip")
    tab.page.mouse.move(*tab.get_chart_position("cooperation", 4000, 0.9))
    expect(tooltip).to_contain_text("B, round")
    heading, value = tooltip.inner_text().splitlines()  # run A has no such round
    assert float(value) == create_expected_model(int(heading.split()[-1].replace(",", ""))).cooperation


def test_later_rounds_of_run_b_can_be_displayed_and_downloaded(tab):
    tab.open_url(BRANCH_QUERY)
    tab.submit_text("Go to round", 4321)
    model = create_expected_model(4321)
    assert (tab.read_actions(20, run_index=1) == model.actions).all()
    expect(tab.page.locator(".run-status").first).to_contain_text("round 300")
    series = pd.read_csv(tab.download("Series")).groupby("run").last()
    assert (series["round"].tolist(), series["cooperation"]["B"]) == ([300, 4321], model.cooperation)
    assert Image.open(tab.download("Animation")).width > 800
    tab.set_parameter("cost", 0.3)
    expect(tab.notice).to_contain_text("first return to the present, round 300")


def test_change_to_run_b_reports_its_discarded_rounds_and_back_restores_them(tab):
    tab.open_url(BRANCH_QUERY)
    tab.click_button("Run B")
    tab.set_parameter("cost", 0.9)
    expect(tab.notice).to_contain_text("discarded the history of run B after round 300")
    assert tab.read_chart("cooperation")["lines"][1]["points"][-1][0] == 300
    tab.navigate_history(-1)
    assert tab.read_chart("cooperation")["lines"][1]["points"][-1][0] == 5000


def test_nucleus_is_visible_in_the_cluster_chart_and_can_be_repainted(tab):
    tab.open_url("size=100&start=defectors&seed=1&paused=1")
    tab.click_button("Paint C")
    tab.page.get_by_label("Brush size").fill("6")
    tab.click_cell(100, 50, 50)
    painted_actions = tab.read_actions(100)
    tab.click_button("Clusters")
    assert tab.read_last_values("largest_cluster") == [painted_actions.sum()] == [109]
    nucleus_y, empty_y = (tab.get_chart_position("largest_cluster", 1, size)[1] for size in (109, 0))
    assert empty_y - nucleus_y > 40
    tab.click_button("Step")
    tab.set_parameter("cost", 0.2)
    tab.click_button("Reset")
    assert not tab.read_actions(100).any()
    tab.click_button("Paint it again")
    assert (tab.read_actions(100) == painted_actions).all()
    expect(tab.page.locator("#parameter-cost")).to_have_value("0.2")


def test_adjacent_marks_are_grouped_and_constant_rounds_are_skipped(tab):
    changes = ",".join(f"{30_000 + 10 * step}:cost:0.4{step}" for step in range(1, 30))
    tab.open_url(f"lesson=nucleation&paused=1#at={changes}&round=60000")
    assert tab.read_chart("cooperation")["x"]["min"] == 1000
    groups = tab.page.evaluate(f"{PAGE}.components.chartPanel.getCard('cooperation').chartCanvas.markGroups")
    assert max(len(group["marks"]) for group in groups) >= 28
    assert len(groups) <= 2


def test_sweeps_are_scoped_to_their_model_and_persist_across_reload(tab):
    tab.open_url("model=dual-process&seed=2&paused=1#view.panel=sweep")
    items = tab.page.locator(".sweep-list li")
    tab.page.fill("#sweep-replicates", "2")
    tab.click_button("Start")
    expect(items).to_contain_text(["crosses 0.5"])
    tab.select_option("Parameter to sweep", "degree")
    tab.click_button("Start")
    expect(items).to_contain_text(["1: Chance of repetition", "2: Degree"])
    expect(items.last).to_contain_text("crosses 0.5")
    assert tab.list_charts() == ["sweep-degree", "sweep-repeat_probability"]
    assert "_" not in tab.page.inner_text(".charts")
    tab.wait_until_idle()
    expected_lines = tab.read_chart("sweep-degree")["lines"]

    tab.click_button("Punishment")
    tab.click_button("Sweep")
    assert tab.list_charts() == []
    tab.page.fill("#sweep-rounds", "1e8")
    tab.click_button("Start")
    tab.page.get_by_role("button", name="Stop (").click()
    expect(items).to_contain_text(["stopped after 0 of 22 runs"])
    tab.reload()
    expect(items).to_contain_text(["stopped after 0 of 22 runs"])
    tab.click_button("Dual process")
    expect(items.last).to_contain_text("crosses 0.5")
    tab.wait_until_idle()
    assert tab.read_chart("sweep-degree")["lines"] == expected_lines


@pytest.mark.parametrize("file_name", ["run.npz", "renamed.npz"])
def test_url_changes_apply_once_its_checkpoint_is_uploaded_again(browser, server, tab, file_name):
    tab.submit_text("Go to round", 10)
    content = tab.download("Checkpoint").getvalue()
    tab.upload("checkpoint", "run.npz", content)
    tab.page.wait_for_function("location.search.includes('checkpoint')")
    tab.click_button("Step")
    tab.set_parameter("cost", 0.9)
    tab.submit_text("Go to round", 500)
    other_tab = DashboardPage(browser, server[0], tab.url.partition("?")[2])  # with empty storage
    expect(other_tab.notice).to_contain_text("Upload it again")
    assert other_tab.url == tab.url
    other_tab.upload("checkpoint", file_name, content)
    if file_name != "run.npz":
        other_tab.click_button("Apply them to this file")
    expect(other_tab.page.locator("#round")).to_have_text("round 500")
    other_tab.wait_until_idle()
    assert (other_tab.read_pixels() == tab.read_pixels()).all()
    expect(other_tab.page.locator("#parameter-cost")).to_have_value("0.9")
    other_tab.page.close()


def test_value_entered_immediately_before_a_model_switch_is_preserved(tab):
    tab.page.fill("#parameter-cost", "0.123")
    tab.click_button("Dual process")
    expect(tab.page.locator("#parameter-benefit")).to_be_visible()
    tab.click_button("Punishment")
    expect(tab.page.locator("#parameter-cost")).to_have_value("0.123")


def test_value_entered_during_message_loss_is_resent(tab):
    tab.page.evaluate(f"page = {PAGE}; postMessageOriginal = page.postMessage; page.postMessage = () => {{}}; null")
    tab.page.fill("#parameter-cost", "0.321")
    tab.page.keyboard.press("Enter")
    tab.page.evaluate("page.postMessage = postMessageOriginal; null")
    tab.page.wait_for_function("location.search.includes('cost=0.321')")


def test_reload_preserves_the_displayed_round_and_the_layer(tab):
    tab.submit_text("Go to round", 900)
    tab.submit_text("Go to round", 123)
    tab.select_option("Layer", "state")
    expected_pixels = tab.read_pixels()
    tab.reload()
    assert (tab.round, tab.page.text_content("#rate")) == (123, "present: 900")
    assert (tab.read_pixels() == expected_pixels).all()


@pytest.mark.parametrize("last_round", [20, 50_000])
def test_arrow_keys_always_move_the_timeline(tab, last_round):
    tab.submit_text("Go to round", last_round)
    tab.submit_text("Go to round", last_round // 4)
    tab.page.get_by_label("Look back").focus()
    rounds = [tab.round]
    for _ in range(6):
        tab.page.keyboard.press("ArrowRight")
        tab.wait_until_idle()
        rounds.append(tab.round)
    assert rounds == sorted(set(rounds))


def test_shortcuts_do_not_change_a_focused_menu(tab):
    tab.page.focus("#parameter-schedule")
    tab.page.keyboard.press("s")
    tab.wait_until_idle()
    assert tab.round == 1
    tab.page.keyboard.press("r")
    tab.wait_until_idle()
    assert (tab.round, tab.page.input_value("#parameter-schedule")) == (0, "synchronous")


def test_search_matches_displayed_and_repeated_names(tab):
    title = tab.page.locator(".inspector b")
    tab.open_url("model=dual-process&paused=1")
    tab.submit_text("Find a player", "Player 12")
    expect(title).to_have_text("Player 12")
    tab.click_button("Close the inspector")
    tab.submit_text("Find a player", "Player 12")
    expect(title).to_have_text("Player 12")
    tab.upload("network", "cast.csv", b"source,target\nJon-Snow,Arya-Stark\nArya-Stark,Sansa-Stark\n")
    expect(tab.notice).to_contain_text("3 nodes")
    for query, expected_name in ("Jon Snow", "Jon-Snow"), ("stark", "Arya-Stark"), ("stark", "Sansa-Stark"):
        tab.submit_text("Find a player", query)
        expect(title).to_have_text(expected_name)


def test_uploads_with_the_same_name_have_distinct_titles(tab):
    tab.open_url("model=dual-process&paused=1&compare=settings")
    for run_name, content, summary in ("Run A", b"1,2\n2,3\n", "3 nodes"), ("Run B", b"1,2\n2,3\n3,4\n", "4 nodes"):
        tab.click_button(run_name)
        tab.upload("network", "same.csv", content)
        expect(tab.notice).to_contain_text(summary)
    options = tab.page.locator("#parameter-network option", has_text="same.csv #")
    expect(options).to_have_count(2)
    tab.wait_until_idle()
    option_names = {text.partition(" (")[0] for text in options.all_inner_texts()}
    assert {text.partition(" = ")[2] for text in tab.page.locator(".run-name").all_inner_texts()} == option_names


@pytest.mark.parametrize("query", ["lesson=nucleation", "lesson=switch", "lesson=public-goods", "model=loners"])
def test_presentation_view_preserves_its_layout_when_a_player_is_inspected(tab, query):
    tab.open_url(f"{query}&paused=1")
    tab.page.set_viewport_size({"width": 1024, "height": 768})
    try:
        tab.click_button("Present")
        expected_box = tab.get_canvas().bounding_box()
        assert tab.list_overflowing(".description") == []
        tab.get_canvas().click()
        tab.wait_until_idle()
        assert tab.get_canvas().bounding_box() == expected_box
        sliders = tab.page.locator(".control input[type=range]:visible")
        assert sliders.count() >= 2
        for locator in tab.get_canvas(), tab.page.get_by_role("button", name="Play"), *sliders.all():
            expect(locator).to_be_in_viewport(ratio=1)
        assert tab.list_overflowing(".dashboard, .dashboard > main, .inspector, .chart-panel") == []
        assert (
            tab.page.evaluate(
                "parseFloat(getComputedStyle(document.querySelector('.description, .inspector')).fontSize)"
            )
            >= 20
        )
    finally:
        tab.click_button("Exit")
        tab.page.set_viewport_size({"width": 1366, "height": 768})
