"""Tests that games with links, groups or movement match independent implementations in C."""

import numpy as np
import pandas as pd
import pytest

from cooplab.models import GameModel
from support.commands import get_output
from support.paths import TESTS

REFERENCE = pd.read_csv(TESTS / "reference" / "extensions.csv")
POINTS = [rows for _, rows in REFERENCE.groupby(["game", "x", "y"], sort=False)]
STRATEGY_NAMES = ["p_intuitive", "p_one_shot", "p_repeated", "threshold"]


@pytest.mark.parametrize("rows", POINTS, ids=lambda rows: "{game}-{x}-{y}".format(**rows.iloc[0]))
def test_game_matches_the_reference_implementation(rows):
    """Compare the second half of one run with the mean and standard deviation of twelve reference runs."""
    point = rows.iloc[0]
    y = int(point.y) if point.y_name == "group_size" else point.y
    model = GameModel(game=point.game, rng=1, **{point.x_name: point.x, point.y_name: y})
    model.advance(point.rounds // 2)
    interval = 1 if point.game == "commons" else 10  # its share of cooperators oscillates
    for _ in range(point.rounds // 2 // interval):
        model.advance(interval)
    means = model.series().iloc[2:].mean(numeric_only=True)
    for row in rows.itertuples():
        assert means[row.measure] == pytest.approx(row.mean, abs=4 * row.sd + 1e-4)  # the reference has four decimals


def play_until_settled(**parameters):
    model = GameModel(game="dual.py", **parameters)
    while model.quiet_rounds < 100 and model.round < 10_000:
        model.advance(200)
    intuitive, one_shot, repeated, threshold = strategies = [model.variable(name) for name in STRATEGY_NAMES]
    return dict(zip(STRATEGY_NAMES, np.mean(strategies, axis=1), strict=True)) | {
        "freq_intuitive": np.average(intuitive, weights=1 - threshold),
        "freq_one_shot": np.average(one_shot, weights=threshold),
        "freq_repeated": np.average(repeated, weights=threshold),
        "round": model.learning_rounds,
    }


def test_dual_process_game_matches_the_reference_implementation(working_directory):
    get_output("new", "dual.py", "--like", "dual-process")
    reference, run_count, z_scores = pd.read_csv(TESTS / "reference" / "dual_process.csv"), 6, []
    for row_index, row in enumerate(reference.to_dict("records")):
        parameters = {name: row[name] for name in ("degree", "repeat_probability")}
        seeds = range(row_index * run_count, (row_index + 1) * run_count)
        means = pd.DataFrame([play_until_settled(rng=seed, **parameters) for seed in seeds]).mean()
        errors = np.array([row[f"{name}_se"] for name in means.index]) * np.sqrt(1 + row["runs"] / run_count)
        z_scores.append((means - [row[name] for name in means.index]) / np.maximum(errors, 1e-3))
    z_scores = pd.DataFrame(z_scores)
    assert (z_scores.mean().abs() < 4 / np.sqrt(len(reference))).all()
    assert (z_scores.abs().median() < 1.1).all()  # 0.67 for normal errors, with a standard error of 0.1
    assert (z_scores.abs() > 4).mean(axis=None) < 0.02  # run lengths and rare switches have heavy tails
