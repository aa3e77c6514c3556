"""The two extensions of the dual-process game in examples/games, in limits whose result is known."""

import runpy
import tomllib

import numpy as np
import pytest

from cooplab.batch import run_sweep
from cooplab.models import GameModel
from support.paths import EXAMPLES, ROOT

REWIRING_GAME = EXAMPLES / "games" / "dual_process_rewiring.py"
BEST_RESPONSE_GAME = EXAMPLES / "games" / "dual_process_best_response.py"


def test_game_without_rewiring_matches_the_dual_process_game():
    """The dual-process game cannot converge within 100 rounds, so learning remains active."""
    model = GameModel(game=REWIRING_GAME, switch_probability=0.0, rng=1)
    expected_model = GameModel(game=ROOT / "rules" / "dual_process_game.py", rng=1)
    model.advance(100)
    expected_model.advance(100)
    assert model.cooperation == expected_model.cooperation
    for name in "p_intuitive", "p_one_shot", "p_repeated", "threshold":
        assert np.array_equal(model.variable(name), expected_model.variable(name))


def test_rewiring_by_payoff_preserves_every_link_when_all_payoffs_are_equal():
    model = GameModel(game=REWIRING_GAME, switch_probability=1.0, benefit=0.0, cost=0.0, rng=1)
    initial_edges = set(model.graph.edges)
    model.advance(20)
    assert set(model.graph.edges) == initial_edges
    model.benefit = 4.0
    model.advance(20)
    assert set(model.graph.edges) != initial_edges
    assert model.graph.number_of_edges() == len(initial_edges)


@pytest.mark.parametrize("repeat_probability", [0.0, 0.5, 1.0])
def test_best_response_without_learning_has_the_expected_cooperation(repeat_probability):
    """Half of the actions are intuitive, and half of those cooperate. The rest cooperate in repeated games."""
    model = GameModel(
        game=BEST_RESPONSE_GAME, learning_step=0.0, repeat_probability=repeat_probability, players=10_000, rng=1
    )
    model.advance(2)
    assert model.cooperation == pytest.approx(1 / 4 + repeat_probability / 2, abs=0.015)


@pytest.mark.slow
@pytest.mark.usefixtures("shared_worker")
def test_figure_is_drawn_from_shortened_sweeps(tmp_path):
    tables = []
    for game in REWIRING_GAME, BEST_RESPONSE_GAME:
        sweep = tomllib.loads((EXAMPLES / "sweeps" / f"{game.stem}.toml").read_text("utf-8"))
        sweep |= {"model": str(game), "replicates": 2, "fixed": {"players": 10, "rounds": 400}}
        sweep["vary"]["repeat_probability"] = [0.0, 1.0]
        tables.append(run_sweep(sweep, tmp_path / game.stem))
    figure = runpy.run_path(str(EXAMPLES / "open_directions.py"))["create_figure"](*tables)
    shares = np.array([line.get_ydata() for axes in figure.axes for line in axes.lines])
    assert shares.shape == (8, 2)
    assert ((shares >= 0) & (shares <= 1)).all()
