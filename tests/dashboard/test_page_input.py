"""Lessons, uploads, invalid input and small screens, in Chromium."""

import io
from urllib.parse import urlsplit

import psutil
import pytest
from playwright.sync_api import expect

from cooplab.dashboard.session.lessons import LESSONS
from support.browser import DashboardPage
from support.commands import get_output
from support.polling import wait_until
from support.sessions import create_expected_model


@pytest.mark.parametrize("lesson", LESSONS)
@pytest.mark.slow
def test_lesson_starts_with_one_click_and_fits_the_viewport(tab, lesson):
    tab.select_option("Lesson", lesson)
    expect(tab.page.locator(".description")).to_contain_text(LESSONS[lesson].question)
    expect(tab.page.locator("#round")).not_to_have_text("round 0")
    tab.click_button("Pause")
    assert tab.list_overflowing(".dashboard, .dashboard > aside, .dashboard > main, .description, .chart-panel") == []


def test_checkpoint_from_the_command_line_continues(tab, tmp_path):
    get_output("run", "punishment", "--size", 12, "--rounds", 777, "--seed", 5, "--out", tmp_path)
    tab.upload("checkpoint", "checkpoint.npz", (tmp_path / "checkpoint.npz").read_bytes())
    expect(tab.page.locator("#round")).to_have_text("round 777")
    tab.click_button("Step")
    assert (tab.read_actions(12) == create_expected_model(778, size=12).actions).all()
    tab.select_option("Time axis", "log")
    assert tab.read_chart("cooperation")["lines"][0]["points"][0][0] == 1


def test_node_names_in_an_uploaded_network_are_escaped(tab):
    name = "<img src=x onerror=alert(1)>"
    tab.open_url("model=dual-process&paused=1")
    tab.upload("network", "<b>.csv", f"source,target\n{name},b\nb,c\nc,b\n".encode())
    expect(tab.notice).to_contain_text("<b>.csv: dropped 1 duplicate")
    tab.submit_text("Find a player", "ONERROR")
    expect(tab.page.locator(".inspector b")).to_have_text(name)
    assert tab.page.locator(".dashboard img").count() == 0


def test_suggestion_sets_the_read_options_and_reads_the_file(tab):
    survey = b"name,class,friend1,friend2\n<img src=x>,5A,Bo,Cy\nBo,5A,Cy,NA\nCy,5B,Di,Bo\nDi,5B,NA,NA\n"
    tab.open_url("model=dual-process&paused=1")
    tab.upload("network", "survey.csv", survey)
    expect(tab.page.get_by_label("First rows")).to_contain_text("<img src=x>,5A,Bo,Cy")
    assert tab.page.locator(".dashboard img").count() == 0
    assert "network_" not in tab.notice.text_content()
    assert "--network" not in tab.notice.text_content()
    tab.click_button("layout adjacency-list; columns name,friend1,friend2; a header")
    expect(tab.notice).to_contain_text("4 nodes (<img src=x>, Bo, Cy, Di) and 4 links")
    for label, value in ("Layout", "adjacency-list"), ("Columns", "name,friend1,friend2"), ("Header", "true"):
        expect(tab.page.get_by_label(label, exact=True)).to_have_value(value)


def test_read_options_persist_across_reload(tab):
    tab.open_url("model=dual-process&paused=1")
    tab.upload("network", "gifts.txt", b"giver:taker\nAnn:Bob\nBob:Cy\n")
    expect(tab.notice).to_contain_text("single column")
    tab.select_option("Header", "true")
    tab.page.get_by_label("Delimiter").fill(":")
    tab.click_button("Read again")
    expect(tab.notice).to_contain_text("3 nodes (Ann, Bob, Cy)")
    tab.reload()
    tab.submit_text("Find a player", "Bob")
    expect(tab.page.locator(".inspector")).to_contain_text("2 neighbours")


@pytest.mark.parametrize(
    ("query", "message"),
    [
        ("size=40000", "Size must be at most 500"),
        ("network=edges.csv", "or an uploaded file"),
        ("rules=rules.py", "cannot be set in the dashboard"),
        ("cost=nan", "finite number"),
        ("model=dual-process&players=2000&degree=1000", "number of edges must be at most 20,000"),
    ],
)
def test_invalid_url_displays_a_notice_and_preserves_the_run(tab, query, message):
    tab.open_url(query)
    expect(tab.notice).to_contain_text(message)
    assert (tab.read_actions(20) == create_expected_model(0).actions).all()


def test_mistyped_url_is_preserved_in_the_address_bar(browser, server):
    tab = DashboardPage(browser, server[0], "sise=20")
    expect(tab.notice).to_contain_text("did you mean 'size'")
    assert tab.url.endswith("?sise=20")
    tab.page.close()


def test_invalid_values_and_uploads_are_rejected(tab):
    tab.set_parameter("exploration", 7)
    expect(tab.notice).to_contain_text("less than or equal to 1")
    expect(tab.page.locator("#parameter-exploration")).to_have_value("0.01")
    tab.submit_text("Go to round", "soon")
    expect(tab.notice).to_contain_text("Round must be an integer")
    tab.upload("checkpoint", "junk.npz", b"junk")
    expect(tab.notice).to_contain_text("not a cooplab checkpoint")
    checkpoint = create_expected_model(0).to_checkpoint()
    checkpoint.header["parameters"]["size"] = 30_000
    checkpoint.write(file := io.BytesIO())
    tab.upload("checkpoint", "oversized.npz", file.getvalue())
    expect(tab.notice).to_contain_text("Size must be at most 500")
    tab.upload("network", "large.csv", b"1,2\n" * 10**6)
    expect(tab.notice).to_contain_text("at most 2 MB")


def test_mobile_client_has_an_independent_run_that_stops_on_disconnect(browser, server, tab):
    query = urlsplit(tab.url).query
    phone = DashboardPage(browser, server[0], query, viewport={"width": 390, "height": 800}, has_touch=True)
    assert (phone.read_actions(20) == tab.read_actions(20)).all()
    phone.get_canvas().tap()
    expect(phone.page.locator(".inspector table")).to_be_in_viewport(ratio=1)
    phone.click_button("Paint D")
    phone.get_canvas().tap()
    phone.wait_until_idle()
    assert not phone.read_actions(20)[7:13, 7:13].any()
    assert tab.read_actions(20)[7:13, 7:13].any()

    phone.open_url("seed=1")
    process = psutil.Process(server[1].pid)
    wait_until(lambda: process.cpu_percent(0.5) > 10)
    phone.page.goto("about:blank")
    wait_until(lambda: process.cpu_percent(0.5) < 5, timeout=20)
    assert tab.round == 0
