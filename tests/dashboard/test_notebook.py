"""The example notebook in a real kernel, and the dashboard with classes defined in a notebook."""

import json
from contextlib import suppress

import nbformat
import psutil
import pytest
from jupyter_client.manager import start_new_kernel
from nbclient import NotebookClient
from playwright.sync_api import Error as PlaywrightError
from playwright.sync_api import expect, sync_playwright

from cooplab import dashboard
from cooplab.agents import C, QLearner
from cooplab.models import PunishmentModel
from support.browser import DashboardPage, get_chromium_options, launch_chromium
from support.paths import EXAMPLES
from support.polling import wait_until
from support.static_server import serve_directory

pytestmark = pytest.mark.slow

PROGRESS_CELL = """
import cooplab.notebook_progress
cooplab.notebook_progress.DELAY_SECONDS = 0
model.advance(100)
"""


def test_example_notebook_runs(working_directory):
    notebook = nbformat.read(EXAMPLES / "from_game_to_figure.ipynb", 4)
    notebook.cells.append(nbformat.v4.new_code_cell(PROGRESS_CELL))
    NotebookClient(notebook, timeout=200).execute()
    _, model, figure, page, progress = (cell.outputs[-1] for cell in notebook.cells if cell.cell_type == "code")
    assert "image/png" in model.data.keys() & figure.data.keys()
    assert "<iframe" in page.data["text/html"]
    assert "rounds" in "".join(output.text for output in notebook.cells[-1].outputs)
    assert progress.name == "stdout"
    assert (working_directory / "satisficers.pdf").exists()


def test_dashboard_runs_user_classes():
    class Zealot(QLearner):
        def choose(self):
            return C

    class Lenient(PunishmentModel):
        def __init__(self, **parameters):
            super().__init__(**parameters)
            for index in range(5):
                Zealot(self, index)

        def step(self):
            super().step()
            self.fine *= 0.9

    model = Lenient(size=5, rng=1)
    model.advance(7)
    server = dashboard.show(model)
    with launch_chromium() as browser:
        tab = DashboardPage(browser, server.address, "paused=1&speed=3")
        assert tab.round == 7
        tab.play_until(20)
        model.advance(tab.round - 7)
        assert (tab.read_actions(5) == model.actions).all()
        assert float(tab.page.input_value("#parameter-fine")) == model.fine
        tab.set_parameter("size", 6)
        tab.click_button("Step")
        assert (tab.round, tab.read_actions(6)[0, :5].all()) == (1, True)
    server.close()


SHOW_CELL = """
from cooplab import dashboard
from cooplab.models import PunishmentModel
server = dashboard.show(PunishmentModel(size=5, rng=1))
"""


@pytest.fixture(scope="module")
def kernel():
    """Start a Jupyter kernel with a dashboard, and yield its manager, its client, the iframe and the URL."""
    manager, client = start_new_kernel(startup_timeout=200)
    try:
        expressions = {"server": "server", "address": "server.address"}
        reply = client.execute_interactive(SHOW_CELL, user_expressions=expressions, timeout=200)
        results = reply["content"]["user_expressions"]
        yield manager, client, results["server"]["data"]["text/html"], results["address"]["data"]["text/plain"][1:-1]
        server_processes = psutil.Process(manager.provisioner.pid).children()
    finally:
        client.stop_channels()
        manager.shutdown_kernel(now=True)
    assert server_processes
    wait_until(lambda: not any(map(is_running, server_processes)))


def is_running(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() != psutil.STATUS_ZOMBIE
    return False


def test_dashboard_remains_responsive_after_a_cell_interrupt(kernel):
    manager, client, _, address = kernel
    cell = "import time; print('started', flush=True); time.sleep(200)"

    def interrupt_on_output(message):
        if message["msg_type"] == "stream":
            manager.interrupt_kernel()

    reply = client.execute_interactive(cell, output_hook=interrupt_on_output, timeout=100)
    assert reply["content"]["ename"] == "KeyboardInterrupt"
    with launch_chromium() as browser:
        assert DashboardPage(browser, address).round == 0


def test_iframe_works_without_third_party_cookies(kernel, tmp_path):
    """Jupyter is at localhost and the dashboard at 127.0.0.1, which a browser treats as different sites."""
    (tmp_path / "Default").mkdir()
    (tmp_path / "Default" / "Preferences").write_text(json.dumps({"profile": {"cookie_controls_mode": 1}}))
    (tmp_path / "notebook.html").write_text(kernel[2])
    with serve_directory(tmp_path) as port, sync_playwright() as playwright:
        context = playwright.chromium.launch_persistent_context(tmp_path, **get_chromium_options())
        page = context.new_page()
        page.goto(f"http://localhost:{port}/notebook.html")
        with pytest.raises(PlaywrightError, match="denied"):  # confirms that storage is blocked
            page.frames[1].evaluate("sessionStorage")
        page.frames[1].get_by_role("button", name="Step", exact=True).click()
        expect(page.frames[1].locator("#round")).not_to_have_text("round 0")
