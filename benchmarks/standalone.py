"""Benchmarks an exported page's kernel on Node.js against punishment.c, and times the nucleation lesson in Chromium."""

import json
import shutil
import subprocess
import time
from collections.abc import Callable, Iterator

from browser import CHROMIUM_FLAGS
from harness import BENCHMARK_DIRECTORY, Row, compare_timings, get_temporary_path, measure_command, run_baseline
from playwright.sync_api import sync_playwright

from cooplab.engine.runtime.javascript_export import serialize_population
from cooplab.models import PunishmentModel

SIZE, ROUND_COUNT = 50, 40_000
REGIMES = ("mixed", 0, 0), ("cooperative", 1, 0.2), ("defecting", 1, 0.8)


def create_node_timer(fine: float, cost: float) -> Callable[[], float]:
    """Return a timer in nanoseconds per player update, which starts a new Node.js process on each call."""
    description = serialize_population(PunishmentModel(size=SIZE, fine=fine, cost=cost, rng=1).population, 0)
    request = json.dumps({"description": description, "roundCount": ROUND_COUNT})
    return lambda: float(
        subprocess.check_output(["node", BENCHMARK_DIRECTORY / "standalone.mjs"], input=request, text=True)
    )


def create_c_timer(fine: float, cost: float) -> Callable[[], float]:
    return lambda: run_baseline("punishment", SIZE, ROUND_COUNT, fine, cost, 1)["ns_per_update"]


def time_nucleation() -> str:
    path, results = get_temporary_path("nucleation.html"), []
    measure_command("export", "--lesson", "nucleation", "--out", path)
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=CHROMIUM_FLAGS).new_page()
        start_time = time.perf_counter()
        page.goto(path.as_uri())
        for condition in "< 0.35", "> 0.47", "> 0.7":
            script = f"page.histories?.[0].getCurrentValue('cooperation') {condition}"
            page.wait_for_function(script, polling=100, timeout=600_000)
            results.append(f"f_C {condition} after {time.perf_counter() - start_time:.0f} s")
    return f"{path.stat().st_size / 1000:.0f} kB; {', '.join(results)}"


def generate_rows() -> Iterator[Row]:
    for regime, fine, cost in REGIMES:
        ratio = compare_timings(create_node_timer(fine, cost), create_c_timer(fine, cost), repeat_count=5)
        yield f"L = {SIZE}, {regime}", f"{ratio} C: {ratio.candidate:.1f} against {ratio.baseline:.1f} ns per update"
    yield "The lesson `nucleation` in Chromium", time_nucleation()
