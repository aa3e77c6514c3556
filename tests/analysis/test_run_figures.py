from pathlib import Path

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from matplotlib.colors import to_rgba
from matplotlib.mathtext import MathTextParser

from cooplab.analysis.palette import EMPTY_CELL_COLOUR
from cooplab.analysis.style import format_symbol
from cooplab.engine.frontend.labels import parse_labels
from cooplab.errors import RuleError
from cooplab.models import GameModel
from cooplab.rules import dual_process_game


def test_lattice_with_empty_cells_is_drawn_in_the_action_colours():
    model = GameModel(game="migration", size=8, rng=1)
    model.advance(3)
    (image,) = model.plot().axes[0].images
    expected = np.tile(to_rgba(EMPTY_CELL_COLOUR), (8, 8, 1))
    for player in model.player_table().itertuples():
        expected[player.row, player.column] = to_rgba(model.presenter.labels.actions[player.action].colour)
    assert image.to_rgba(image.get_array()) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("game", "parameters", "expected_label"),
    [
        ("partner-choice", {"players": 30}, "Players at the end"),
        ("hypergraph", {"players": 30}, "Share in each state"),
        ("commons", {"players": 30}, "Resource $n$"),
        ("ultimatum", {"size": 5}, "Share of each offer level"),
        (Path(dual_process_game.__file__), {"players": 10}, "Share of repeated games"),
    ],
)
def test_run_figure_has_the_panels_of_its_game(game, parameters, expected_label):
    model = GameModel(game=game, rng=1, **parameters)
    assert expected_label in [" ".join(axes.get_ylabel().split()) for axes in model.plot().axes]


@pytest.mark.filterwarnings("ignore:Glyph")
@given(st.text("aZ1ρΔ⟨⟩|'\"*+-/()<&~_^$\\{ ", min_size=1, max_size=6))
def test_every_accepted_symbol_is_valid_mathtext(symbol):
    try:
        label = parse_labels({"name": ("Title", symbol)}, "game.py")["name"]
    except RuleError:
        assume(False)
    assert MathTextParser("path").parse(f"x {format_symbol(label.symbol)}").width > 0


def test_caption_displays_titles_instead_of_identifiers():
    model = GameModel(game="partner-choice", players=30, switch_probability=0.5, rng=1)
    model.advance(2)
    model.switch_probability = 0.1
    caption = " ".join(model.plot().get_suptitle().split())
    assert "switching probability 0.5, seed 1; then switching probability 0.5 → 0.1" in caption
