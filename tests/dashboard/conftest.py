"""One server and one browser tab for each module of browser tests."""

import pytest

from support.browser import DashboardPage, launch_chromium, start_dashboard

SMALL_RUN_QUERY = "size=20&seed=5&paused=1&speed=100"


@pytest.fixture(scope="module")
def browser():
    with launch_chromium() as browser:
        yield browser


@pytest.fixture(scope="module")
def server():
    with start_dashboard() as server:
        yield server


@pytest.fixture(scope="module")
def shared_tab(browser, server):
    return DashboardPage(browser, server[0])


@pytest.fixture
def tab(shared_tab):
    shared_tab.open_url(SMALL_RUN_QUERY)
    shared_tab.page.evaluate("sessionStorage.clear()")
    shared_tab.click_button("Inspect")
    yield shared_tab
    assert shared_tab.errors == []
    assert [url for url in shared_tab.request_urls if not url.startswith((shared_tab.address, "blob:", "data:"))] == []
