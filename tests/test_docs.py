"""Tests that the manual's commands and code, and the examples, run without modification."""

import io
import re
import runpy
import shlex
from pathlib import Path

import pandas as pd
import pytest

from cooplab.batch.execution.sweep_loader import read_sweep
from cooplab.models import PunishmentModel
from support.commands import get_output
from support.paths import EXAMPLES, ROOT

pytestmark = pytest.mark.usefixtures("shared_worker")

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
BLOCK = re.compile(r"(?s)(<!-- not run[^\n]*\n)?```(\w+)\n(.*?)```")
OUTPUT_PATTERNS = {
    "--help": r"^Usage: ",
    "export": r"^wrote \S+\.html",
    "describe": r"^We simulated .*\n\nReferences:",
    "new": r"^Wrote \w+\.py",
    "network": r"\d+ nodes",
    "plot": r"(?m)\.png\n.*\.pdf$",
    "run": r"seed \d+.*\n  players +[\d,]+, with [\d,]+ edges\n  round +\d|^\{\"model\": ",
    "sweep": r"[\d,]+ runs",
}


def find_code_blocks(page):
    return [
        (language, text) for skip_marker, language, text in BLOCK.findall(page.read_text("utf-8")) if not skip_marker
    ]


def assert_command_succeeded(arguments, output):
    """Assert that `output` has the format expected for `arguments`, and that the output directory is not empty."""
    command = "--help" if "--help" in arguments else arguments[0]
    assert re.search(OUTPUT_PATTERNS[command], output), output
    if "--out" in arguments and "--dry-run" not in arguments:
        path = Path(arguments[arguments.index("--out") + 1])
        assert path.is_file() if command == "export" else any(path.iterdir())


@pytest.mark.slow
@pytest.mark.parametrize("page", list(filter(find_code_blocks, PAGES)), ids=lambda page: page.name)
def test_code_blocks_run(page, working_directory):
    for language, text in find_code_blocks(page):
        if name := re.match(r"# (\w+\.\w+)\n", text):
            (working_directory / name[1]).write_text(text, "utf-8")
        elif language == "python":
            exec(text, {})
        elif language == "sh":
            for line in text.splitlines():
                program, *arguments = shlex.split(line, comments=True)
                assert program == "cooplab"
                assert_command_succeeded(arguments, get_output(*arguments))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_link_targets_exist(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        path = page.parent / target if target else page
        assert path.exists()
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", path.read_text("utf-8"))
            assert anchor in [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]


def test_generated_sections_are_up_to_date():
    for path, text in runpy.run_path(str(ROOT / "docs" / "build.py"))["render_markdown_pages"]().items():
        assert path.read_text("utf-8") == text, "run python docs/build.py"


@pytest.mark.slow
def test_batch_run_examples_produce_the_documented_trends():
    rows = pd.DataFrame(runpy.run_path(str(EXAMPLES / "batch_run_punishment.py"), run_name="__main__")["rows"])
    assert rows.groupby("cost")["cooperation_mean"].mean().is_monotonic_decreasing
    rows = pd.DataFrame(runpy.run_path(str(EXAMPLES / "batch_run_dual_process.py"), run_name="__main__")["rows"])
    assert rows.groupby("repeat_probability")["p_intuitive"].mean().is_monotonic_increasing


def test_zealots_example_runs_and_can_be_saved():
    example = runpy.run_path(str(EXAMPLES / "zealots.py"), run_name="__main__")
    zealots = example["model"].agents_by_type[example["Zealot"]]
    assert zealots.get("punishes") == [True] * 10
    example["model"].save(file := io.BytesIO())
    loaded_model = PunishmentModel.load(file, agent_class=example["Zealot"])
    assert sorted(loaded_model.agents_by_type[example["Zealot"]].get("index")) == sorted(zealots.get("index"))


@pytest.mark.parametrize("file", sorted(EXAMPLES.glob("sweeps/*.toml")), ids=lambda file: file.name)
def test_sweep_examples_are_valid(file):
    assert read_sweep(file).run_count > 1
