"""Exported pages in real browsers."""

import html
import io
from concurrent.futures import ThreadPoolExecutor
from urllib.request import urlopen

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect

from cooplab.models import PunishmentModel
from cooplab.models.parameters.changes import Change
from support.browser import DashboardPage, launch_chromium, launch_firefox, start_dashboard
from support.exported_pages import export_page
from support.static_server import serve_directory

SIZE, SEED = 12, 7
MARKUP = "</script><!--<script><img src=x onerror='hit=1'>&{{ 1 }}"
GAME_WITH_MARKUP = f'''"""{MARKUP}"""
labels = {{"C": {MARKUP!r}, "limit": ({MARKUP!r}, "<b>", {MARKUP!r}), "payoff": {MARKUP!r}}}

def action(previous_action):
    return previous_action

def payoff(round, limit: int = 1_000_000_000):
    assert round < limit, {MARKUP!r}
    return 1.0
'''


class ExportedPage:
    """A page object for an exported page, which is loaded in the Playwright page or frame `frame`."""

    def __init__(self, frame):
        self.frame = frame
        self.wait_for_round(1)

    def wait_for_round(self, round):
        self.frame.wait_for_function(f"typeof page !== 'undefined' && page.frame?.runs[0].round >= {round}")

    def wait_until_drawn(self):
        self.frame.wait_for_function("page.connection.isIdle")
        self.frame.evaluate("new Promise((resolve) => requestAnimationFrame(() => requestAnimationFrame(resolve)))")

    def click_button(self, name):
        self.frame.get_by_role("button", name=name, exact=True).click()

    def enter_text(self, selector, text):
        self.frame.locator(selector).select_text()  # in Firefox, `fill` fires no change event
        self.frame.locator(selector).press_sequentially(text)
        self.frame.press(selector, "Enter")

    def read_canvas_actions(self):
        """Return a boolean array that is True for each white cell of the canvas."""
        with urlopen(self.frame.locator("#board-0 canvas").evaluate("canvas => canvas.toDataURL()")) as file:
            pixels = np.array(Image.open(io.BytesIO(file.read())).convert("RGB"))
        centres = ((np.arange(SIZE) + 0.5) * len(pixels) / SIZE).astype(int)
        return (pixels[np.ix_(centres, centres)] == 255).all(axis=2)

    def assert_equals_replay(self, model):
        """Pause, replay the page's changes on `model`, assert that the states match, and return the changes."""
        if self.frame.evaluate("page.isPlaying"):
            self.click_button("Pause")
        self.wait_until_drawn()
        changes = self.frame.evaluate("page.histories[0].changes")
        for change in changes:
            model.advance(change["round"] - model.round)
            name, value = (
                ("paint", "CD"[change["action"]]) if "players" in change else (change["name"], change["value"])
            )
            model.apply(Change(model.round, name, value, players=tuple(change.get("players", ()))))
        model.advance(int(self.frame.text_content("#round").split()[1].replace(",", "")) - model.round)
        assert (self.read_canvas_actions() == model.actions).all()
        lines = self.frame.evaluate("page.chartPanel.getCard('delta_q').chart.lines")
        assert [line["points"][-1][1] for line in lines] == model.delta_q.tolist()
        return changes


@pytest.fixture(scope="module")
def chromium():
    with launch_chromium() as browser:
        yield browser


@pytest.fixture(scope="module")
def page_path(tmp_path_factory):
    return export_page(tmp_path_factory.mktemp("export") / "page.html", "punishment", "--size", SIZE, "--seed", SEED)


def open_page(browser, path, **options):
    page = browser.new_page(**options)
    page.goto(path.as_uri())
    return page


def assert_interaction_matches_python(page):
    exported_page = ExportedPage(page)
    page.select_option("#speed", "10")
    exported_page.enter_text("#seed", str(2**62 + 1))
    exported_page.enter_text("#parameter-cost", "0,125")
    page.get_by_label("Temptation slider").press("ArrowRight")
    page.wait_for_function("page.frame.runs[0].values.temptation === 0.105")
    page.select_option("#tool", "C")
    box = page.locator("#board-0 canvas").bounding_box()
    page.mouse.move(box["x"] + 5, box["y"] + 5)
    page.mouse.down()
    page.mouse.move(box["x"] + box["width"] / 2, box["y"] + 5, steps=3)
    page.mouse.up()
    exported_page.wait_for_round(page.evaluate("page.frame.runs[0].round") + 30)
    changes = exported_page.assert_equals_replay(model := PunishmentModel(size=SIZE, rng=2**62 + 1))
    assert {change.get("name") for change in changes} == {"cost", "temptation", None}
    assert len({change["round"] for change in changes if "players" in change}) == 1

    page.select_option("#tool", "")
    page.mouse.click(box["x"] + 2.5 * box["width"] / SIZE, box["y"] + 1.5 * box["height"] / SIZE)
    expect(page.locator("#inspection")).to_contain_text("Row 1, column 2")
    expected_rows = model.presenter.inspect_player(SIZE + 2).rows
    assert page.locator("#inspection td").all_text_contents() == [cell for row in expected_rows for cell in row]


def test_local_page_matches_python_and_sends_no_requests(chromium, page_path):
    page, urls = chromium.new_page(), []
    page.on("request", lambda request: urls.append(request.url))
    page.goto(page_path.as_uri())
    assert_interaction_matches_python(page)
    assert [url for url in urls if not url.startswith(("blob:", "data:"))] == [page_path.as_uri()]

    exported_page = ExportedPage(page)
    for selector, text, message in (
        ("#parameter-discount", "1.5", "Discount must be a number from 0 to 1, not 1.5"),
        ("#parameter-temptation", "0.1234", "in steps of 0.005, not 0.1234"),
        ("#seed", "-1", "Seed must be an integer"),
    ):
        exported_page.enter_text(selector, text)
        expect(page.get_by_role("alert")).to_contain_text(message)
    page.close()


@pytest.mark.slow
def test_page_runs_in_a_sandboxed_iframe(chromium, page_path):
    page_path.with_name("slide.html").write_text(
        '<iframe sandbox="allow-scripts" src="page.html" width="800" height="600">'
    )
    with serve_directory(page_path.parent) as port, chromium.new_page() as page:
        page.goto(f"http://127.0.0.1:{port}/slide.html")
        page.frames[1].select_option("#speed", "10")
        ExportedPage(page.frames[1]).assert_equals_replay(PunishmentModel(size=SIZE, rng=SEED))


@pytest.mark.slow
def test_page_fits_a_mobile_viewport_and_supports_touch_painting(chromium, page_path):
    with open_page(chromium, page_path, viewport={"width": 360, "height": 680}, is_mobile=True, has_touch=True) as page:
        exported_page = ExportedPage(page)
        page.get_by_role("button", name="Pause").tap()
        page.select_option("#tool", "D")
        page.locator("#board-0 canvas").tap()
        (stroke,) = exported_page.assert_equals_replay(PunishmentModel(size=SIZE, rng=SEED))
        assert len(stroke["players"]) == 25
        assert page.evaluate("document.documentElement.scrollWidth") == 360
        assert page.locator("#board-0 canvas").bounding_box()["width"] > 280


def test_user_text_is_escaped_and_a_fault_is_displayed(chromium, tmp_path):
    (game_path := tmp_path / "markup.py").write_text(GAME_WITH_MARKUP, "utf-8")
    path = export_page(tmp_path / "page.html", game_path, "--size", 4)
    assert str(tmp_path) not in html.unescape(path.read_text("utf-8"))
    with open_page(chromium, path) as page:
        exported_page = ExportedPage(page)
        page.locator("#board-0 canvas").click()
        for selector in "header", ".legend", "#controls", "#inspection", "#layer":
            expect(page.locator(selector).first).to_contain_text(MARKUP)
        exported_page.enter_text("#parameter-limit", "0")
        expect(page.get_by_role("alert")).to_contain_text("payoff() in markup.py")
        expect(page.locator("#play")).to_have_text("Play")
        assert page.evaluate("[window.hit, document.images.length]") == [None, 0]
        exported_page.enter_text("#parameter-limit", "1000000")
        exported_page.click_button("Reset")
        exported_page.wait_until_drawn()
        exported_page.click_button("Play")
        exported_page.wait_for_round(1)
        expect(page.locator("#error")).to_be_empty()


@pytest.mark.slow
def test_downloaded_page_replays_the_dashboard_history(chromium, tmp_path):
    with start_dashboard() as (address, _):
        dashboard = DashboardPage(chromium, address, f"size={SIZE}&seed={SEED}&paused=1#at=10:cost:0.1&round=50")
        dashboard.wait_until_idle()
        (path := tmp_path / "page.html").write_bytes(dashboard.download("Web page").read())
        dashboard.page.close()
    with open_page(chromium, path) as page:
        (exported_page := ExportedPage(page)).wait_for_round(50)
        (change,) = exported_page.assert_equals_replay(PunishmentModel(size=SIZE, rng=SEED))
        assert (change["round"], change["name"], change["value"]) == (10, "cost", 0.1)


@pytest.mark.slow
def test_page_matches_python_in_firefox(page_path):
    """Playwright allows one instance per thread, and the `chromium` fixture may already use the main thread."""

    def run_in_firefox():
        with launch_firefox() as firefox:
            assert_interaction_matches_python(open_page(firefox, page_path))

    with ThreadPoolExecutor(1) as executor:
        executor.submit(run_in_firefox).result()
