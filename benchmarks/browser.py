"""The dashboard's frame rate and latency in Chromium, which shares the cores with the server."""

import shutil
import statistics
import time
from collections.abc import Iterator
from typing import Any, NamedTuple
from urllib.parse import urlencode

from harness import Row, measure_seconds, start_dashboard
from playwright.sync_api import Page, sync_playwright

from cooplab.models.registry import find_model, get_model_class

CHROMIUM_FLAGS = ["--disable-background-networking", "--disable-component-update"]
CASES = {
    "L = 100": {"size": 100},
    "L = 500": {"size": 500},
    "2,000 players with hubs": {"network": "barabasi-albert", "players": 2000, "degree": 20},
    "`loners`": {"model": "loners"},
    "`migration`": {"model": "migration"},
    "`partner-choice`": {"model": "partner-choice"},
}
RECORD_FRAMES_SCRIPT = """async (seconds) => {
    const page = document.querySelector('.dashboard').__vue__, { drawFrame } = page, samples = [];
    page.drawFrame = async (frame) => {
        await drawFrame(frame);
        samples.push([performance.now() / 1000, frame.round, frame.charts ? 1 : 0]);
    };
    await new Promise((resolve) => setTimeout(resolve, 1000 * seconds));
    page.drawFrame = drawFrame;
    return samples;
}"""
TIME_PAUSE_SCRIPT = """async () => {
    const button = document.querySelector('.transport .primary-button');
    const initialText = button.textContent, startTime = performance.now();
    button.click();
    while (button.textContent === initialText) await new Promise((resolve) => setTimeout(resolve, 2));
    return performance.now() - startTime;
}"""


class Recording(NamedTuple):
    seconds: float
    frame_count: int
    chart_update_count: int
    first_round: int
    last_round: int


def record_frames(page: Page, seconds: float) -> Recording:
    times, rounds, chart_flags = zip(*page.evaluate(RECORD_FRAMES_SCRIPT, seconds), strict=True)
    return Recording(times[-1] - times[0], len(times) - 1, sum(chart_flags[1:]), rounds[0], rounds[-1])


def measure_latency(page: Page) -> str:
    latencies = []
    for _ in range(10):
        latencies.append(page.evaluate(TIME_PAUSE_SCRIPT))
        time.sleep(0.3)
    return f"{statistics.median(latencies):.0f} ms, at worst {max(latencies):.0f}"


def measure_headless_seconds(settings: dict[str, Any], first_round: int, last_round: int) -> float:
    """Return the single-threaded time from `first_round` to `last_round` of the model that `settings` defines."""
    parameters = dict(settings)
    spec, code = find_model(parameters.pop("model", "punishment"))
    model = get_model_class(spec.name)(rng=1, threads=1, **code, **parameters)
    model.advance(first_round)
    return measure_seconds(model.advance, last_round - first_round)


def generate_rows() -> Iterator[Row]:
    with start_dashboard() as (address, _), sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=CHROMIUM_FLAGS)
        page = browser.new_page(viewport={"width": 1366, "height": 768})
        for title, settings in CASES.items():
            page.goto(f"{address}/?speed=0&seed=1&{urlencode(settings)}", timeout=0)
            page.wait_for_selector("#chart-cooperation", timeout=0)
            page.wait_for_function("document.querySelector('#round').textContent !== 'round 0'", timeout=0)
            time.sleep(3)
            seconds, frame_count, chart_update_count, first_round, last_round = record_frames(page, 10)
            latency = measure_latency(page)
            page.goto("about:blank")
            relative_speed = measure_headless_seconds(settings, first_round, last_round) / seconds
            rates = f"{frame_count / seconds:.0f} frames and {chart_update_count / seconds:.1f} chart updates a second"
            yield f"{title}, maximum speed", f"{rates}, {relative_speed:.0%} of headless speed; Pause takes {latency}"
