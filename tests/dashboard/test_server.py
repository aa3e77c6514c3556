"""Tests of the dashboard's serving modes and request validation."""

import os
import socket
import subprocess
import sys
from types import SimpleNamespace
from urllib.error import HTTPError, URLError
from urllib.parse import urlsplit
from urllib.request import urlopen

import psutil
import pytest
from playwright.sync_api import expect
from starlette.datastructures import Headers
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

from cooplab.dashboard import limits
from cooplab.dashboard.server.hardening import is_same_origin
from cooplab.dashboard.server.http_server import list_reachable_hosts, publish_join_urls
from cooplab.dashboard.views import frames
from cooplab.models import PunishmentModel
from support.browser import PAGE, DashboardPage, launch_chromium, start_dashboard, start_process
from support.commands import get_error_line
from support.paths import EXAMPLES, ROOT
from support.polling import wait_until

RULES = EXAMPLES / "rules" / "sharing.py"
PREFIX = "/user/ann/proxy/8765"
SEND_TO_WIDGET = f"""async (content) => {{
    let owner = {PAGE};
    while (!owner.viewCtx) owner = owner.$parent;
    const models = await Promise.all(Object.values(owner.viewCtx.getView().model.widget_manager._models));
    models.find((model) => model.get("events")?.includes("postMessage")).send(content, {{}});
}}"""


@pytest.fixture(scope="module")
def browser():
    with launch_chromium() as browser:
        yield browser


@pytest.fixture(scope="module")
def server():
    # With VSCODE_PID set, Solara would load the page's scripts from a CDN.
    with start_dashboard("--rules", RULES, "--prefix", PREFIX, VSCODE_PID="1") as server:
        yield server


def find_free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


@pytest.mark.slow
def test_rules_file_is_served_under_a_prefix(browser, server):
    tab = DashboardPage(browser, server[0], "size=20&seed=5&paused=1&speed=100")
    tab.set_parameter("share", 0.8)
    tab.play_until(100)
    model = PunishmentModel(size=20, rules=RULES, share=0.8, rng=5)
    model.advance(tab.round)
    assert tab.read_last_values("delta_q") == model.delta_q.tolist()
    assert [url for url in tab.request_urls if not url.startswith((server[0], "blob:", "data:"))] == []
    tab.page.close()
    unprefixed_url = server[0].removesuffix(PREFIX)
    assert f"{PREFIX}/static" in urlopen(f"{unprefixed_url}/").read().decode()
    assert urlopen(f"{unprefixed_url}/static/main-vuetify.js").headers["content-type"].startswith("text/javascript")


@pytest.mark.slow
def test_widget_message_cannot_import_a_module(browser, tmp_path, monkeypatch):
    """The test's module only creates a file. After a restart of the server, the page restores its run."""
    (tmp_path / "marker.py").write_text("import pathlib; pathlib.Path(__file__).with_name('imported').touch()")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=":" if "PYTHONPATH" in os.environ else None)
    port = str(find_free_port())
    with start_dashboard("--port", port) as (address, _):
        tab = DashboardPage(browser, address, "size=20&seed=5&paused=1#at=10:cost:0.1&round=5000")
        tab.wait_until_idle()
        expected_pixels = tab.read_pixels()
        tab.page.evaluate(SEND_TO_WIDGET, {"create_widget": ["marker", "Widget"], "id": "1", "props": {}})
        tab.wait_until_idle()
        assert not (tmp_path / "imported").exists()
    expect(tab.page.locator(".notice")).to_contain_text("connection is lost")
    tab.page.fill("#parameter-fine", "0.321")  # typed offline, and applied after the reload
    tab.page.keyboard.press("Enter")
    with start_dashboard("--port", port):
        tab.page.wait_for_event("load")
        expect(tab.page.locator("#round")).to_have_text("round 5,000")
        tab.page.wait_for_function("location.hash.includes('5000:fine:0.321')")
        tab.wait_until_idle()
        assert (tab.read_pixels() == expected_pixels).all()
    tab.page.close()


def test_cross_origin_websocket_is_rejected(server):
    address = f"{server[0].replace('http', 'ws')}/jupyter/api/kernels/1/channels?session_id=1"
    options = {"additional_headers": {"Cookie": "solara-session-id=1"}, "proxy": None}
    with pytest.raises(InvalidStatus, match="403"):
        connect(address, origin="http://elsewhere.invalid", **options)
    with connect(address, origin=server[0].removesuffix(PREFIX), **options) as websocket:
        assert websocket.response.status_code == 101


@pytest.mark.parametrize(
    ("origin", "host", "forwarded_host", "is_accepted"),
    [
        ("http://lab.example:8000", "lab.example:8000", None, True),
        ("https://lab.example:8443", "lab.example", None, True),
        ("https://lab.example", "LAB.example:443", None, True),
        ("http://[::1]:8000", "[::1]:8000", None, True),
        ("https://lab.example", "127.0.0.1:8765", "lab.example:443, inner.example", True),
        ("https://lab.example", "127.0.0.1:8765", "edge.example,lab.example", True),
        ("http://lab.example:8001", "lab.example:8000", None, False),
        ("http://lab.example", "lab.example:443", None, False),
        ("https://other.example", "lab.example", "lab.example, inner.example", False),
        ("null", "lab.example", "", False),
        ("http://lab.example:port", "lab.example", None, False),
    ],
)
def test_origin_is_compared_with_proxy_headers(origin, host, forwarded_host, is_accepted):
    headers = {"origin": origin, "host": host} | (
        {} if forwarded_host is None else {"x-forwarded-host": forwarded_host}
    )
    assert is_same_origin(Headers(headers)) is is_accepted


@pytest.mark.slow
def test_upload_at_the_size_limit_is_accepted(browser, server, tmp_path):
    tab = DashboardPage(browser, server[0], "size=10&paused=1")
    (path := tmp_path / "zeros.npz").write_bytes(bytes(limits.MAX_UPLOAD_BYTES["checkpoint"]))
    tab.page.set_input_files("[name=checkpoint]", path)
    expect(tab.page.get_by_text("not a cooplab checkpoint")).to_be_visible()
    tab.page.close()


def test_wildcard_host_lists_active_physical_interfaces_first(monkeypatch):
    interfaces = {"lo": "127.0.0.1", "docker0": "172.17.0.1", "wlan0": "192.0.2.7", "eth0": "192.0.2.99"}
    addresses = {
        name: [SimpleNamespace(family=socket.AF_INET, address=address)] for name, address in interfaces.items()
    }
    monkeypatch.setattr(psutil, "net_if_addrs", lambda: addresses)
    monkeypatch.setattr(
        psutil, "net_if_stats", lambda: {name: SimpleNamespace(isup=name != "eth0") for name in interfaces}
    )
    monkeypatch.setattr(frames, "SERVER_ADDRESS", {})
    assert list_reachable_hosts("0.0.0.0") == ["192.0.2.7", "172.17.0.1"]
    assert publish_join_urls(["http://192.0.2.7:8765"]).endswith("open http://192.0.2.7:8765")
    assert frames.SERVER_ADDRESS["code"].startswith("data:image/png")


def test_server_binds_to_loopback_and_sends_no_requests(server):
    address, process = server
    with pytest.raises(HTTPError):
        urlopen(f"{address}/_solara/cdn/no-such-package@1.0.0/index.js")
    connections = psutil.Process(process.pid).net_connections()
    assert {end.ip for connection in connections for end in (connection.laddr, connection.raddr) if end} == {
        "127.0.0.1"
    }
    assert "Try another --port" in get_error_line("app", "--port", urlsplit(address).port)


def is_ready(address):
    try:
        return urlopen(f"{address}/readyz").status == 200
    except URLError, ConnectionError:
        return False


@pytest.mark.slow
@pytest.mark.parametrize(
    ("file", "selector"), [("app.py", "#chart-delta_q"), ("examples/solara_viz.py", "img.widget-image")]
)
def test_solara_run_serves_the_page(browser, monkeypatch, file, selector):
    monkeypatch.setenv("SOLARA_TELEMETRY_MIXPANEL_ENABLE", "false")
    port = find_free_port()
    flags = "--production", "--no-open", "--no-check-version", "--host", "127.0.0.1", "--port", str(port)
    with start_process([sys.executable, "-m", "solara", "run", file, *flags], cwd=ROOT):
        wait_until(lambda: is_ready(f"http://127.0.0.1:{port}"))
        page = browser.new_page()
        page.goto(f"http://127.0.0.1:{port}/?paused=1")
        initial_image = page.locator(selector).first.screenshot(timeout=60_000)
        page.get_by_role("button", name="Step").first.click()
        wait_until(lambda: page.locator(selector).first.screenshot() != initial_image)
        page.close()


TAB_THREAD_SCRIPT = """
import threading
from solara.server import app, kernel, kernel_context  # `app` makes threads inherit a context
from cooplab.dashboard.server.page import DashboardWidget
with kernel_context.VirtualKernelContext(id="tab", kernel=kernel.Kernel(), session_id="visitor"):
    DashboardWidget()
[thread] = [thread for thread in threading.enumerate() if thread.name == "tab"]
print(kernel_context.get_thread_key(thread) in kernel_context.current_context)
"""


def test_tab_thread_has_no_solara_context():
    assert subprocess.check_output([sys.executable, "-c", TAB_THREAD_SCRIPT], text=True).strip() == "False"
