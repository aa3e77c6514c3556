"""The options and the layout of a sweep's figures."""

from itertools import combinations

import pandas as pd
import pytest
from matplotlib.text import Text
from PIL import Image

from cooplab.batch import load_results, run_sweep
from cooplab.errors import CooplabError
from support.commands import get_error_line, get_output

GAME = """
from cooplab.rules import Label

actions = "C", "D", "E"
labels = {
    "exclusion_cost": ("Cost of exclusion", "c_E"),
    "E": Label("Excluders", colour="#123456"),
}

def start_action(luck, exclusion_cost=0.0, synergy_of_the_group=0.0):
    if exclusion_cost > 1:
        return 1
    return 2 if luck < synergy_of_the_group else 0

def action(previous_action):
    return previous_action
"""


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    """Run a sweep, delete its game file, and return the results."""
    directory = tmp_path_factory.mktemp("figures")
    (game_path := directory / "game.py").write_text(GAME)
    definition = {
        "model": str(game_path),
        "replicates": 3,
        "fixed": {"size": 8, "rounds": 4},
        "vary": {"synergy_of_the_group": [0.0, 0.25, 0.75, 1.0], "exclusion_cost": [0.5, 1.5]},
        "record": {"snapshots": [1, 2]},
    }
    run_sweep(definition, directory / "out", workers=1)
    game_path.unlink()
    return load_results(directory / "out")


def get_text(figure):
    return " ".join(word for text in figure.findobj(Text) for word in text.get_text().split())


def test_figure_includes_stored_labels_and_method_description(results):
    figure = results.plot(kind="shares")
    text = get_text(figure)
    assert all(part in text for part in ("Excluders", r"(a) $c_{\mathrm{E}}$ = 0.5", "Synergy of the group"))
    assert "Each point has 3 runs. Error bars are 95% Student's t intervals" in text
    assert figure.axes[0].containers[2].lines[0].get_color() == "#123456"
    assert figure.values[["low", "high"]].stack().between(0, 1).all()
    assert "Each point has" not in get_text(results.plot(kind="shares", note=False))


@pytest.mark.parametrize("kind", ["snapshots", "shares", "transition", "survivors"])
def test_titles_and_labels_fit_single_column_width_without_overlap(results, kind):
    figure = results.plot(kind=kind, width="single", dpi=72)
    figure.draw_without_rendering()
    texts = [text for axes in figure.axes for text in (axes.title, axes.xaxis.label, axes.yaxis.label)]
    artists = [*(text for text in texts if text.get_text()), *figure.legends, *figure.texts]
    boxes = [artist.get_window_extent() for artist in artists]
    assert not any(left.overlaps(right) for left, right in combinations(boxes, 2))
    assert all(figure.bbox.padded(1).contains(*corner) for box in boxes for corner in box.corners())


def test_command_applies_width_dpi_selection_and_labels(results):
    flags = "--width", "3in", "--height", "2.5in", "--dpi", 100, "--label", "share_e=Share of bouncers;ρ"
    selection = "--where", "exclusion_cost=0.5", "--where", "synergy_of_the_group=0.2..0.8"
    output = get_output("plot", results.directory, "--measure", "share_e", "--kind", "transition", *flags, *selection)
    transition_line, estimates_path, png_path, _, values_path = output.splitlines()
    assert Image.open(png_path).size == (300, 250)
    assert pd.read_csv(values_path)["synergy_of_the_group"].tolist() == [0.25, 0.75]
    (estimate,) = pd.read_csv(estimates_path).itertuples()
    assert transition_line.startswith(f"{estimate.quantity}: 0.")
    assert estimate.low < 0.5 < estimate.high
    figure = results.plot("share_e", labels={"share_e": ("Share of bouncers", "ρ")}, where={"exclusion_cost": 0.5})
    assert "Share of bouncers $ρ$" in get_text(figure)
    assert r"$c_{\mathrm{E}}$ = 0.5." in get_text(figure)
    assert "NAME=VALUES" in get_error_line("plot", results.directory, "--where", "size")


def test_phase_diagram_is_labelled_with_non_extinct_actions(results):
    cells = results.plot(kind="survivors").values.sort_values(["exclusion_cost", "synergy_of_the_group"])
    assert cells["survivors"].tolist() == ["C", "C+E", "C+E", "E", "D", "D", "D", "D"]
    assert "C+E" not in results.plot(kind="survivors", level=0.5).values["survivors"].tolist()


def test_phase_split_can_be_disabled(results):
    results = load_results(results.directory)
    results.table["share_e"] = 1.0 * (results.table["replicate"] == 0)
    assert set(results.plot("share_e").values["phase"]) == {"low", "high"}
    assert results.plot("share_e", split_phases=False).values["mean"].tolist() == pytest.approx([1 / 3] * 8)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"width": 3.4}, "width should be single, double, or a length in mm"),
        ({"width": "2mm"}, "width should be from 50mm to 600mm"),
        ({"width": "600mm", "dpi": 2400}, "the limit is 100,000,000"),
        ({"widht": "single"}, "did you mean 'width'"),
        ({"where": {"exclusion_cost": 0.7}}, r"exclusion_cost = 0.7, which no run has; its values are 0.5, 1.5"),
        ({"where": {"size": 8}}, "unknown parameter 'size'"),
        ({"labels": {"share_x": "Share"}}, "unknown name 'share_x'"),
        ({"level": 0.3}, "level applies only to kind transition or survivors"),
        ({"kind": "scaling"}, "requires a sweep of size or players or rounds"),
        ({"kind": "survivors", "where": {"exclusion_cost": 0.5}}, "requires 2 varied parameter"),
    ],
)
def test_invalid_options_are_rejected(results, options, message):
    with pytest.raises(CooplabError, match=message):
        results.plot(**options)
