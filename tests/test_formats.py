"""Tests that files from every release load, and resume with the same results as in that release."""

import io
import json
import shutil

import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

from cooplab.batch import load_results, run_sweep
from cooplab.batch.execution.sweep_loader import read_sweep
from cooplab.errors import CooplabError
from cooplab.models import GameModel, PunishmentModel
from cooplab.models.registry import get_model_class
from support.commands import get_output
from support.golden_games import CATALOGUE_GAMES, GOLDEN_RUNS, compute_digests, play_golden_run
from support.golden_runs import MODEL_RUNS, capture_state, play_model_run
from support.paths import FORMATS

pytestmark = pytest.mark.usefixtures("shared_worker")

VERSION_1_CHECKPOINTS, VERSION_1_SWEEP = FORMATS / "checkpoint-1", FORMATS / "sweep-1"
VERSION_1_EXPECTED = json.loads((VERSION_1_CHECKPOINTS / "expected.json").read_text())
USER_RULES, VERSION_1_RUN = FORMATS / "own-rules-1", FORMATS / "run-1"


USER_GAME = FORMATS / "user-game-2"
USER_GAME_EXPECTED = json.loads((USER_GAME / "expected.json").read_text())
REROUNDED_RUNS = [f"rules, {name}" for name in ("sharing", "sharing, graph", "snowdrift", "imports", "names")]
"""The golden runs whose rules used mixed precision in earlier releases, and now use double precision."""


def assert_equal_up_to_rounding(actual, expected):
    """Assert that `actual` and `expected` have equal actions and states, and tables equal up to rounding error."""
    del actual["players"], expected["players"]
    assert actual == pytest.approx(expected, abs=2e-5)
    assert actual["cooperation_mean"] == expected["cooperation_mean"]


@pytest.mark.parametrize("name", MODEL_RUNS)
def test_model_matches_its_golden_run(name):
    expected = json.loads((FORMATS / "seeds.json").read_text())[name]
    if name in REROUNDED_RUNS:
        assert_equal_up_to_rounding(json.loads(play_model_run(name)), expected)
    else:
        assert play_model_run(name) == json.dumps(expected)


@pytest.mark.parametrize("name", GOLDEN_RUNS)
def test_game_in_single_precision_matches_its_golden_run(name):
    """The catalogue has single precision by default."""
    expected = json.loads((FORMATS / "games.json").read_text())[name]
    parameters = {} if name.startswith(CATALOGUE_GAMES) else {"precision": "single"}
    actual = play_golden_run(name, **parameters)
    if name.startswith("noisy_rewards"):  # in version 0.2.0, the last bit of tan() depended on the platform
        for digests in *actual.values(), *expected.values():
            del digests["reward"], digests["tables"]
    assert actual == expected


@pytest.mark.parametrize("name", VERSION_1_EXPECTED)
def test_checkpoint_version_1_loads_and_resumes(name):
    expected = VERSION_1_EXPECTED[name]
    model = get_model_class(expected["model"]).load(VERSION_1_CHECKPOINTS / f"{name}.npz")
    assert model.datacollector.model_vars["round"] == [0, 20]
    assert model.measures() == expected["saved"]
    model.advance(10)
    assert model.measures() == expected["ten rounds later"]


def test_sweep_version_1_resumes(tmp_path):
    """Three of the stored sweep's four runs are finished, and the fourth has a checkpoint."""
    directory = shutil.copytree(VERSION_1_SWEEP / "folder", tmp_path / "sweep")
    stored_results = load_results(directory)
    assert (len(stored_results.table), stored_results.series["seed"].nunique()) == (3, 3)
    assert (
        stored_results.snapshots(stored_results.table["seed"][0])[12].mean() == stored_results.table["cooperation"][0]
    )
    assert PunishmentModel.load(next(directory.glob("checkpoints/*"))).round == 5

    reports = []
    table = run_sweep(VERSION_1_SWEEP / "sweep.toml", directory, workers=1, on_progress=reports.append)
    expected = pd.read_csv(VERSION_1_SWEEP / "expected.csv").dropna(axis=1)
    assert reports[-1].reused_count == 3
    assert_frame_equal(table[expected.columns], expected, check_dtype=False, rtol=1e-12)


@pytest.mark.parametrize("name", ["imports", "names", "memory"])
def test_checkpoint_version_1_with_user_rules_resumes(name):
    expected = json.loads((USER_RULES / "expected.json").read_text())[name]
    model = PunishmentModel.load(USER_RULES / f"{name}.npz", rules=USER_RULES / f"{name}.py")
    assert model.rules.identity == expected["identity"]
    assert json.loads(capture_state(model)) == expected["saved"]
    model.advance(10)
    assert_equal_up_to_rounding(json.loads(capture_state(model)), expected["ten rounds later"])


@pytest.mark.parametrize("name", ["imports", "names"])
def test_sweep_version_1_with_user_rules_resumes(name, tmp_path):
    directory = shutil.copytree(USER_RULES / name, tmp_path / "sweep")
    reports = []
    table = run_sweep(USER_RULES / f"{name}.toml", directory, workers=1, on_progress=reports.append)
    expected = pd.read_csv(USER_RULES / f"{name}.csv").dropna(axis=1).drop(columns="rules")
    assert reports[-1].reused_count == 3
    comparable_columns = expected.columns.difference(["nucleated", "nucleation_round", "grows"])
    assert_frame_equal(table[comparable_columns], expected[comparable_columns], check_dtype=False, rtol=0, atol=2e-5)
    assert table["arithmetic"].tolist() == ["mixed (0.2.0)"] * 3 + ["single with double rules"]
    assert_frame_equal(table[expected.columns][:3], expected[:3], check_dtype=False, rtol=1e-12)


def test_run_directory_version_1_resumes(working_directory):
    shutil.copytree(VERSION_1_RUN, working_directory, dirs_exist_ok=True)
    get_output("run", "punishment", "--network", "friends.csv", "--cost", 0.3, "--rounds", 150, "--out", "folder")
    assert_frame_equal(pd.read_csv("folder/series.csv"), pd.read_csv("series-at-150.csv"), check_exact=True)


@pytest.mark.parametrize("name", ["lattice", "game", "learners", "imitators"])
def test_checkpoint_version_2_loads_and_resumes(name):
    expected = json.loads((FORMATS / "checkpoint-2" / "expected.json").read_text("utf-8"))[name]
    model = get_model_class(expected["model"]).load(FORMATS / "checkpoint-2" / f"{name}.npz")
    assert (model.measures(), list(map(str, model.change_log))) == (expected["saved"], expected["changes"])
    assert (model.label, model.random.random(), model.steps) == ({"mine": (1, 2)}, expected["next random"], 2)
    model.advance(10)
    assert model.measures() == expected["ten rounds later"]


def test_sweep_version_2_resumes(tmp_path):
    """The stored sweep is a search that was interrupted in its first batch of runs."""
    sample, reports = FORMATS / "sweep-2", []
    directory = shutil.copytree(sample / "folder", tmp_path / "sweep")
    stored_count = len(load_results(directory).table)
    expected = pd.read_csv(sample / "expected.csv")
    table = run_sweep(sample / "sweep.toml", directory, workers=1, on_progress=reports.append)
    assert reports[-1].reused_count == stored_count < len(table)
    released_runs = table[table["seed"].isin(expected["seed"])]  # the resumed search adds further runs
    assert_frame_equal(released_runs[expected.columns].reset_index(drop=True), expected, check_dtype=False, rtol=1e-12)


@pytest.mark.parametrize("name", ["learners", "ambiguous"])
def test_checkpoint_version_2_of_a_user_game_continues_in_single_precision(name):
    model = GameModel.load(USER_GAME / f"{name}.npz", game=USER_GAME / f"{name}.py")
    assert compute_digests(model) == USER_GAME_EXPECTED[name]["saved"]
    model.advance(4)
    model.save(file := io.BytesIO())
    model = GameModel.load(file, game=USER_GAME / f"{name}.py")
    model.advance(6)
    assert compute_digests(model) == USER_GAME_EXPECTED[name]["ten rounds later"]


@pytest.mark.parametrize("name", ["learners", "ambiguous"])
def test_sweep_version_2_of_a_user_game_resumes_with_its_seeds(name, working_directory):
    shutil.copytree(USER_GAME, working_directory, dirs_exist_ok=True)
    assert load_results(name).table["arithmetic"].tolist() == ["single (0.2.0)"] * 2
    assert "(2 already there)" in get_output("sweep", f"{name}.toml", "--out", name, "--workers", 1)
    table, expected = load_results(name).table, pd.read_csv(f"{name}.csv").dropna(axis=1)
    columns = expected.columns.difference(["stop_reason", "stop_round"])  # 0.2.0 did not verify `absorbing`
    assert_frame_equal(table[columns], expected[columns], check_dtype=False, rtol=1e-12)
    assert table["arithmetic"].tolist() == ["single (0.2.0)"] * 2 + ["single"] * 2


def test_resumed_sweep_detects_an_edit_not_covered_by_the_legacy_identity(working_directory):
    shutil.copytree(USER_GAME, working_directory, dirs_exist_ok=True)
    run_sweep("learners.toml", "learners", workers=1)
    text = (working_directory / "learners.py").read_text()
    (working_directory / "learners.py").write_text(text.replace("(0.1, 0.2), (0.7,)", "(0.1,), (0.2, 0.7)"))
    with pytest.raises(CooplabError, match="game differs"):
        run_sweep("learners.toml", "learners", workers=1)


def test_checkpoint_version_2_preserves_the_reward_of_its_last_round():
    model = PunishmentModel.load(USER_GAME / "mean-reward.npz")
    assert [model.inspect(index)["reward"] for index in range(16)] == USER_GAME_EXPECTED["mean-reward"]


@pytest.mark.parametrize(("model", "key"), USER_GAME_EXPECTED["point keys"].items())
def test_builtin_model_preserves_its_sweep_seeds(model, key):
    assert read_sweep({"model": model, "fixed": {"rounds": 10}}).points[0].key == key


@pytest.mark.parametrize("name", ["game", "lattice"])
def test_checkpoint_version_3_loads_and_resumes(name):
    path = FORMATS / "checkpoint-3" / f"{name}.npz"
    expected = json.loads(path.with_name("expected.json").read_text())[name]
    model = GameModel.load(path, game=USER_GAME / "learners.py") if name == "game" else PunishmentModel.load(path)
    assert compute_digests(model) == expected["saved"]
    model.advance(10)
    assert compute_digests(model) == expected["ten rounds later"]


@pytest.mark.parametrize("game", ["migration", "partner-choice", "hypergraph", "commons", "ultimatum"])
def test_checkpoint_version_3_restores_positions_links_groups_or_decisions(game):
    expected = json.loads((FORMATS / "checkpoint-3" / "spatial.json").read_text())[game]
    model = GameModel.load(FORMATS / "checkpoint-3" / f"{game}.npz")
    assert model.measures() == expected["saved"]
    model.advance(10)
    assert model.measures() == expected["ten rounds later"]


def test_sweep_version_3_resumes(tmp_path):
    sample, reports = FORMATS / "sweep-3", []
    directory = shutil.copytree(sample / "folder", tmp_path / "sweep")
    table = run_sweep(sample / "sweep.toml", directory, workers=1, on_progress=reports.append)
    expected = pd.read_csv(sample / "expected.csv").dropna(axis=1).drop(columns="game")
    assert reports[-1].reused_count == 2
    assert_frame_equal(table[expected.columns], expected, check_dtype=False, rtol=1e-12)
