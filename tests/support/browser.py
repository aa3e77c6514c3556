"""Real servers and real browsers, for the dashboard's tests."""

import io
import os
import shutil
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path
from urllib.request import urlopen

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect, sync_playwright

from support.commands import COOPLAB
from support.polling import wait_until

expect.set_options(timeout=30_000)
PAGE = "document.querySelector('.dashboard')?.__vue__"
"""A JavaScript expression for the Vue component."""

_WAIT_UNTIL_IDLE = f"""() => new Promise((resolve) => {{
    const page = {PAGE};
    const checkFrame = (frame) => {{
        if (frame.replayProgress || page.connection.isBusy) return void page.idleCallbacks.push(checkFrame);
        page.urlState.write();
        resolve();
    }};
    page.idleCallbacks.push(checkFrame);
    page.connection.send('refresh');
}})"""


def find_executable(*names):
    path = next(filter(None, map(shutil.which, names)), None)
    if path is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{names[0]} is not on the PATH")
    return path


def get_chromium_options():
    path = find_executable("chromium", "chromium-browser", "google-chrome")
    return {"executable_path": path, "args": ["--disable-background-networking", "--disable-component-update"]}


@contextmanager
def launch_chromium():
    options = get_chromium_options()
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(**options)


@contextmanager
def launch_firefox():
    """Launch an unmodified Firefox, which Playwright controls through WebDriver BiDi."""
    path = find_executable("firefox-esr", "firefox")
    with tempfile.TemporaryDirectory() as directory, sync_playwright() as playwright:
        browser = playwright.firefox.launch(channel="moz-firefox", executable_path=path, downloads_path=directory)
        browser.download_directory = Path(directory)
        yield browser


@contextmanager
def start_process(command, **options):
    with subprocess.Popen(command, text=True, **{"cwd": tempfile.gettempdir()} | options) as process:
        try:
            yield process
        finally:
            process.kill()


@contextmanager
def start_dashboard(*arguments, **environment):
    """Start a dashboard server, and yield its URL and process."""
    command = [*COOPLAB, "app", "--port", "0", "--no-open", *arguments]
    with start_process(command, stdout=subprocess.PIPE, env=os.environ | environment) as process:
        yield process.stdout.readline().split()[3], process


class DashboardPage:
    def __init__(self, browser, address, query="paused=1", **page_options):
        self.page = page = browser.new_page(**{"viewport": {"width": 1366, "height": 768}} | page_options)
        self.address, self.errors, self.request_urls = address, [], []
        self._download_directory = getattr(browser, "download_directory", None)
        page.set_default_timeout(90_000)
        page.on("pageerror", lambda error: self.errors.append(str(error)))
        page.on("request", lambda request: self.request_urls.append(request.url))
        page.goto(f"{address}/?{query}")
        self.wait_until_idle()

    def open_url(self, query):
        """Navigate to the URL with `query` without reloading the page, which would take several seconds."""
        self.page.evaluate(f"query => {PAGE}.sendCommand('open_url', {{ query }})", query)
        self.wait_until_idle()

    def reload(self):
        self.wait_until_idle()
        self.page.reload()
        self.wait_until_idle()

    def navigate_history(self, offset):
        """Navigate by `offset` entries in the browser history; a negative `offset` navigates back."""
        for _ in range(abs(offset)):
            previous_url = self.url
            self.page.evaluate("step => history.go(step)", 1 if offset > 0 else -1)
            self.page.wait_for_function("url => location.href !== url", arg=previous_url)
            self.wait_until_idle()

    def wait_until_idle(self):
        """Wait until the server has executed every command, and the page has drawn the result."""
        self.page.wait_for_function(f"{PAGE}?.components")
        self.page.evaluate(_WAIT_UNTIL_IDLE)

    def click_button(self, name):
        self.page.get_by_role("button", name=name, exact=True).click()
        self.wait_until_idle()

    def select_option(self, label, value):
        self.page.get_by_label(label, exact=True).select_option(value)
        self.wait_until_idle()

    def submit_text(self, label, text):
        self._type_and_submit(self.page.get_by_label(label, exact=True), text)

    def set_parameter(self, name, value):
        self._type_and_submit(self.page.locator(f"#parameter-{name}"), value)

    def _type_and_submit(self, field, text):
        """Type `text` into `field` and submit it. In Firefox, Enter fires no change event after `fill`."""
        field.select_text()
        self.page.keyboard.type(str(text))
        self.page.keyboard.press("Enter")
        self.wait_until_idle()

    def play_until(self, round):
        self.click_button("Play")
        self.page.wait_for_function(f"+document.querySelector('#round').textContent.replace(/\\D/g, '') >= {round}")
        self.click_button("Pause")

    def download(self, title, run="Both runs"):
        self.page.click(".file-actions summary")
        if self.page.get_by_label("Run to download").count():
            self.page.get_by_label("Run to download").select_option(label=run)
        button = self.page.locator(".menu button", has_text=title)
        if self._download_directory:
            return self._download_in_firefox(button)
        with self.page.expect_download() as download:
            button.click()
        return io.BytesIO(download.value.path().read_bytes())

    def _download_in_firefox(self, button):
        """Click `button` and poll until the .part file is renamed: Firefox blob downloads emit no Playwright event."""

        def list_files():
            return list(self._download_directory.iterdir())

        def is_complete():
            paths = list_files()
            return len(paths) == 1 and paths[0].suffix != ".part" and paths[0].stat().st_size > 0

        button.click()
        self.wait_until_idle()
        wait_until(is_complete)
        (path,) = list_files()
        content = path.read_bytes()
        path.unlink()
        return io.BytesIO(content)

    def upload(self, file_type, name, content):
        self.page.set_input_files(f"[name={file_type}]", {"name": name, "mimeType": "text/plain", "buffer": content})

    @property
    def round(self):
        return int(self.page.text_content("#round").split()[1].replace(",", ""))

    @property
    def url(self):
        return self.page.evaluate("location.href")

    @property
    def notice(self):
        return self.page.locator(".notice")

    def get_canvas(self, run_index=0):
        return self.page.locator(".canvas-container canvas").nth(run_index)

    def click_cell(self, size, row, column, run_index=0):
        canvas = self.get_canvas(run_index)
        cell_width = canvas.bounding_box()["width"] / size
        canvas.click(position={"x": cell_width * (column + 0.5), "y": cell_width * (row + 0.5)})
        self.wait_until_idle()

    def read_pixels(self, run_index=0):
        with urlopen(self.get_canvas(run_index).evaluate("canvas => canvas.toDataURL()")) as file:
            return np.array(Image.open(file).convert("RGB"))

    def read_cells(self, size, run_index=0):
        """Return the colour at the centre of each cell on the canvas of `run_index`."""
        pixels = self.read_pixels(run_index)
        centres = ((np.arange(size) + 0.5) * len(pixels) / size).astype(int)
        return pixels[np.ix_(centres, centres)]

    def read_actions(self, size, run_index=0):
        """Return a boolean array that is True for each white cell on the canvas of `run_index`."""
        return (self.read_cells(size, run_index) == 255).all(axis=2)

    def take_screenshot(self, **options):
        return io.BytesIO(self.page.screenshot(**options))

    def list_overflowing(self, selector):
        script = """elements => elements
            .filter((element) => element.scrollHeight > element.clientHeight + 1
                || element.scrollWidth > element.clientWidth + 1)
            .map((element) => `${element.tagName}.${element.className}`)"""
        return self.page.locator(selector).evaluate_all(script)

    def list_charts(self):
        return self.page.locator(".chart-card:visible").evaluate_all("cards => cards.map((card) => card.dataset.key)")

    def read_chart(self, key):
        """Return the plotted data of the chart `key`."""
        return self.page.evaluate(f"key => {PAGE}.components.chartPanel.getCard(key).chart", key)

    def read_last_values(self, key):
        return [line["points"][-1][1] for line in self.read_chart(key)["lines"]]

    def get_chart_position(self, key, x, y):
        """Return the page coordinates of the data point (`x`, `y`) in the chart `key`."""
        script = f"""([key, x, y]) => {{
            const {{ canvas, xScale, yScale }} = {PAGE}.components.chartPanel.getCard(key).chartCanvas;
            const {{ left, top }} = canvas.getBoundingClientRect();
            return [left + xScale.toPixel(x), top + yScale.toPixel(y)];
        }}"""
        return self.page.evaluate(script, [key, x, y])
