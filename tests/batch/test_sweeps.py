import json
import tomllib

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pandas.testing import assert_frame_equal

from cooplab.batch import load_results, plot_sweep, run_sweep
from cooplab.batch.definition.sweep_files import expand_values
from cooplab.batch.storage.output_directory import lock_directory
from cooplab.errors import CooplabError
from cooplab.models import PunishmentModel
from support.commands import get_error_line, get_output, run_command

SWEEP_TOML = """
model = "punishment"
seed = 1
replicates = 3
[fixed]
size = 6
rounds = 300
[vary]
fine = [0.6, 1]
cost = { from = 0.0, to = 0.3, step = 0.1 }
[record]
series = true
snapshots = [10]
clusters = true
nucleation = true
"""


@pytest.fixture(scope="module")
def sweep_directory(tmp_path_factory):
    directory = tmp_path_factory.mktemp("sweep_directory")
    (directory / "sweep.toml").write_text(SWEEP_TOML.replace("\n", "\r\n"), "utf-8-sig")
    assert "24 runs" in get_output("sweep", directory / "sweep.toml", "--out", directory, "--workers", 2)
    return directory


def test_sweep_exports_table_series_and_snapshots(sweep_directory):
    table, results = pd.read_parquet(sweep_directory / "results.parquet"), load_results(sweep_directory)
    assert table["cost"].unique().tolist() == [0, 0.1, 0.2, 0.3]
    assert (len(table), table["seed"].nunique()) == (24, 24)
    assert pd.read_csv(sweep_directory / "results.csv")["cooperation"].tolist() == pytest.approx(
        table["cooperation"].tolist()
    )
    assert {"largest_cluster", "nucleated", "grows"} <= set(table)
    series = pd.read_parquet(sweep_directory / "series.parquet")
    assert series.query("round == 300")["cooperation"].tolist() == table["cooperation"].tolist()
    seed = table["seed"][5]
    assert list(results.snapshots(seed)) == [10, 300]
    assert np.load(sweep_directory / "snapshots.npz")[f"seed_{seed}_round_300"].mean() == table["cooperation"][5]


def test_run_command_reproduces_a_sweep_row(sweep_directory):
    row = load_results(sweep_directory).table.iloc[13]
    flags = [part for name in ("size", "rounds", "fine", "cost", "seed") for part in (f"--{name}", row[name])]
    assert json.loads(get_output("run", "punishment", *flags, "--json"))["delta_q"] == list(row.filter(like="delta_q"))


def test_extended_sweep_reuses_stored_runs(sweep_directory, tmp_path):
    full_definition, progress_reports = tomllib.loads(SWEEP_TOML), []
    run_sweep(full_definition | {"replicates": 2, "vary": {"cost": [0.3, 0.1], "fine": [1.0]}}, tmp_path, workers=1)
    table = run_sweep(full_definition, tmp_path, workers=1, on_progress=progress_reports.append)
    assert progress_reports[-1].reused_count == 4
    assert_frame_equal(table, load_results(sweep_directory).table, check_exact=True)


@pytest.mark.parametrize(
    ("old", "new"), [("seed = 1", "seed = 2"), ("size = 6", "size = 7"), ("series = true", "series = false")]
)
def test_directory_of_a_different_sweep_is_rejected(sweep_directory, tmp_path, old, new):
    (tmp_path / "other.toml").write_text(SWEEP_TOML.replace(old, new))
    assert "contains a different sweep" in get_error_line("sweep", tmp_path / "other.toml", "--out", sweep_directory)
    assert len(load_results(sweep_directory).table) == 24


def test_locked_directory_and_unrelated_results_are_rejected(sweep_directory, tmp_path):
    with lock_directory(sweep_directory, "sweep.sqlite", ()):
        assert "in use" in get_error_line("sweep", sweep_directory / "sweep.toml", "--out", sweep_directory)
    (tmp_path / "results.csv").write_text("mine")
    assert "from another command" in get_error_line("sweep", sweep_directory / "sweep.toml", "--out", tmp_path)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("replicates", "replicats", "did you mean 'replicates'"),
        ("fine =", "fien =", "did you mean 'fine'"),
        ("series", "serise", "did you mean 'series'"),
        ("[0.6, 1]", "[0.6, -1]", "fine should be greater"),
        ("[0.6, 1]", "0.6", "requires a list"),
        ("[0.6, 1]", "[1, 1.0]", "the same run"),
        ("step = 0.1", "step = 0.2", "does not divide the interval"),
        ("step = 0.1", "step = 1e-12", "the limit is"),
        ("replicates = 3", "replicates = 1e12", "exceed the limits"),
        ("fine = [0.6, 1]", "degree = [2, 8]", "degree has no effect"),
        ("rounds = 300", "", "rounds is missing"),
        ("size = 6", "cost = 1", "more than one of"),
        ("size = 6", "size = ", "not valid TOML"),
    ],
)
def test_invalid_sweep_file_is_rejected_before_any_run(working_directory, old, new, message):
    (working_directory / "bad.toml").write_text(SWEEP_TOML.replace(old, new))
    assert message in get_error_line("sweep", "bad.toml", "--out", "out")
    assert not (working_directory / "out").exists()


@given(st.integers(-300, 300), st.integers(1, 50), st.integers(0, 40), st.sampled_from([10, 100, 1000]))
def test_range_is_inclusive_and_has_no_rounding_error(start, step, count, unit):
    value_range = {"from": start / unit, "to": (start + count * step) / unit, "step": step / unit}
    assert expand_values("x", value_range) == [(start + i * step) / unit for i in range(count + 1)]


def test_dry_run_prints_run_count_and_estimate(sweep_directory):
    assert "24 runs: 8 combinations × 3 replicates\nabout " in get_output(
        "sweep", sweep_directory / "sweep.toml", "--dry-run"
    )


def test_failed_run_does_not_abort_the_sweep(working_directory):
    (working_directory / "rules.py").write_text("def reward(payoff, divisor=1.0):\n    return payoff / divisor\n")
    fixed = 'model = "punishment"\n[fixed]\nsize = 4\nrounds = 9\nrules = "rules.py"\n'
    (working_directory / "sweep.toml").write_text(fixed + "[vary]\ndivisor = [1, 0, 2]")
    result = run_command("sweep", "sweep.toml", "--out", "out", "--workers", 1)
    assert result.returncode == 1
    assert "1 failed, the rest are stored: divisor=0.0" in result.stderr
    assert pd.read_csv("out/results.csv")["divisor"].tolist() == [1, 2]

    (working_directory / "rules.py").write_text("def reward(payoff, divisor=1.0):\n    return payoff / (divisor + 1)\n")
    assert "its file has been edited" in get_error_line("sweep", "sweep.toml", "--out", "out")


def test_walk_preserves_the_population_between_legs(tmp_path):
    walk = {"model": "punishment", "fixed": {"size": 6, "rounds": 200}, "walk": {"cost": [0.1, 0.5, 0.9]}}
    table = run_sweep(walk, tmp_path, workers=1)
    assert table["cost"].tolist() == [0.1, 0.5, 0.9, 0.5, 0.1]
    assert table["direction"].tolist() == ["up", "up", "up", "down", "down"]
    model = PunishmentModel(size=6, rng=table["seed"][0])
    for row in table.itertuples():
        model.cost = row.cost
        model.advance(200)
        assert (model.round, model.delta_q[2]) == (row.round, row.delta_q_2)
    assert pd.read_csv(plot_sweep(tmp_path)[0][-1])["direction"].value_counts().to_dict() == {"up": 3, "down": 2}


@pytest.mark.parametrize("flags", [[], ["--kind", "heat-map"], ["--x", "fine"], ["--kind", "transition"]])
def test_plot_writes_its_data_as_csv(sweep_directory, flags):
    *_, png, pdf, csv_path = get_output("plot", sweep_directory, *flags).splitlines()
    assert (png[-4:], (sweep_directory / pdf).read_bytes()[:4]) == (".png", b"%PDF")
    means = load_results(sweep_directory).table.groupby(["fine", "cost"])["cooperation_mean"].mean()
    plotted_means = pd.read_csv(csv_path).set_index(["fine", "cost"]).sort_index()
    assert plotted_means["mean"].tolist() == pytest.approx(means.tolist())
    assert (plotted_means["low"] < plotted_means["mean"]).all()


def test_plot_rejects_unknown_measure_and_empty_directory(sweep_directory, tmp_path):
    assert "did you mean 'cooperation'" in get_error_line("plot", sweep_directory, "--measure", "coperation")
    with pytest.raises(CooplabError, match="contains no sweep"):
        plot_sweep(tmp_path)
