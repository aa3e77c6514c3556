"""Time averages, early stopping, searches, refinement, and user-defined classes."""

import runpy
import sqlite3
from contextlib import closing

import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pandas.testing import assert_frame_equal
from scipy.special import expit

from cooplab.analysis.boundaries import infer_phases
from cooplab.analysis.thresholds import ThresholdPosterior
from cooplab.batch import load_results, run_sweep
from cooplab.batch.definition.sweep_schema import SearchOptions
from cooplab.batch.execution.adaptive_sampling import select_next_values
from cooplab.batch.execution.sweep_loader import read_sweep
from cooplab.errors import CooplabError, UnusedParameter
from cooplab.models import DualProcessModel, GameModel, PunishmentModel
from support.commands import get_error_line, get_output
from support.paths import EXAMPLES

pytestmark = pytest.mark.usefixtures("shared_worker")

SEARCH = {
    "model": "dual-process",
    "fixed": {"degree": 8},
    "search": {"parameter": "repeat_probability", "from": 0.0, "to": 1.0, "precision": 0.02},
}
GRID = {
    "model": "dual-process",
    "vary": {"repeat_probability": {"from": 0, "to": 1, "step": 0.0625}, "benefit": {"from": 2, "to": 6, "step": 0.5}},
}


def run_and_load(definition, directory, **options):
    run_sweep(definition, directory, **{"workers": 1} | options)
    return load_results(directory)


def test_average_matches_a_direct_run(tmp_path):
    average = {"measures": ["mean_reputation", "mean_payoff"], "last": 50, "every": 10}
    results = run_and_load({"model": "reputation", "fixed": {"size": 6, "rounds": 200}, "average": average}, tmp_path)
    row, samples = results.table.iloc[0], []
    model = GameModel(game="reputation", size=6, rng=row["seed"])
    for rounds in 160, 10, 10, 10, 10:
        model.advance(rounds)
        samples.append(model.variable("reputation").mean(dtype=float))
    samples = np.array(samples)
    assert row["mean_reputation_average"] == pytest.approx(samples.mean())
    assert row["mean_reputation_susceptibility"] == pytest.approx(36 * samples.var())
    assert row["mean_reputation_binder"] == pytest.approx(1 - (samples**4).mean() / 3 / (samples**2).mean() ** 2)


def test_average_of_a_settled_run_samples_the_remaining_rounds(tmp_path):
    definition = {"model": "dual-process", "fixed": {"rounds": 4000}, "average": {"every": 40}}
    row = run_and_load(definition, tmp_path).table.iloc[0]
    model = DualProcessModel(rounds=4000, rng=row["seed"])
    model.run_model()
    assert model.round < 2000
    model.schedule_event(model.measures, at=5000)  # a pending event prevents convergence
    model.advance(2000 - model.round)
    samples = []
    for _ in range(50):
        model.advance(40)
        samples.append(model.cooperation)
    assert (row["stop_reason"], row["round"], row["samples"]) == ("length", 4000, 50)
    assert (row["cooperation_average"], row["cooperation_variance"]) == pytest.approx(
        (np.mean(samples), np.var(samples))
    )
    assert row["cooperation_variance"] > 0


def test_standard_errors_are_omitted_if_inconsistent_with_replicates(tmp_path):
    """The Q tables' relaxation time exceeds the run length, so each run fluctuates around a different mean."""
    definition = {"model": "punishment", "fixed": {"size": 10, "rounds": 10_000, "cost": 0.3}, "average": {}}
    assert run_and_load(definition | {"replicates": 20}, tmp_path).table["cooperation_error"].isna().all()


def test_averages_of_an_earlier_release_are_marked(tmp_path):
    definition = {"model": "punishment", "fixed": {"size": 4, "rounds": 100}, "average": {}}
    run_and_load(definition, tmp_path)
    with closing(sqlite3.connect(tmp_path / "sweep.sqlite", autocommit=True)) as connection:
        connection.execute("UPDATE runs SET rows = json_remove(rows, '$[0].average_version')")
    assert run_and_load(definition | {"replicates": 2}, tmp_path).table["average_version"].tolist() == [1, 2]


def test_standard_error_of_an_absorbed_run_is_zero(tmp_path):
    definition = {"model": "public-goods", "fixed": {"size": 8, "rounds": 1000, "synergy": 1}, "average": {}}
    assert run_and_load(definition, tmp_path).table["cooperation_error"].tolist() == [0]


def test_policy_shares_match_the_q_tables():
    model = PunishmentModel(size=8, start="disc", rng=1)
    shares = model.policies()
    assert (shares["CCCCCC"], shares["DDDDDD"], len(shares)) == (model.cooperation, 1 - model.cooperation, 64)


def test_stop_conditions_terminate_runs_and_lengthen_extends_unstopped_runs(tmp_path):
    full_length = {"model": "punishment", "fixed": {"size": 12, "rounds": 60_000}, "vary": {"cost": [0.0, 0.4, 2.0]}}
    with_stop = full_length | {"stop": {"extinct": 0.02, "saturated": 0.6}}
    table = run_and_load(with_stop, tmp_path / "stop").table
    assert table["stop_reason"].tolist() == ["saturated", "length", "extinct"]
    assert (table["stop_round"] < 60_000).tolist() == [True, False, True]
    assert table["seed"].equals(run_and_load(full_length, tmp_path / "full-length").table["seed"])

    progress_reports = []
    lengthened = run_and_load(
        with_stop | {"lengthen": 70_000}, tmp_path / "stop", on_progress=progress_reports.append
    ).table
    assert (progress_reports[-1].reused_count, lengthened["round"][1]) == (2, 70_000)
    for row in lengthened.itertuples():
        model = PunishmentModel(size=12, cost=row.cost, rng=row.seed)
        model.advance(row.stop_round)
        assert model.cooperation_mean == row.cooperation_mean


def test_absorbed_run_reports_its_absorption_round(tmp_path):
    definition = {"model": "public-goods", "fixed": {"size": 8, "rounds": 10**12, "synergy": 1}}
    row = run_and_load(definition, tmp_path).table.iloc[0]
    assert (row["stop_reason"], row["round"], row["cooperation_mean"]) == ("absorbed", 10**12, 0)
    assert row["stop_round"] < 100


def test_lengthen_extends_an_absorbed_run(tmp_path):
    definition = {"model": "public-goods", "fixed": {"size": 8, "rounds": 100, "synergy": 1}}
    assert run_and_load(definition, tmp_path).table["cooperation_mean"][0] > 0
    assert run_and_load(definition | {"lengthen": 1000}, tmp_path).table["cooperation_mean"][0] == 0


def simulate_search(search, get_high_probability, random):
    outcomes = []
    while values := select_next_values(search, outcomes):
        outcomes += [(value, random.random() < get_high_probability(value)) for value in values]
    return ThresholdPosterior(*zip(*outcomes, strict=True), search.start, search.to, search.precision).estimate


@pytest.mark.slow
@pytest.mark.parametrize("width", [0.0001, 0.03])
def test_search_interval_covers_the_true_transition(width):
    """At 95% coverage, the probability that more than 5 of 40 intervals exclude the true value is below 2%."""
    search, random = (
        SearchOptions.from_mapping({"parameter": "x", "from": 0, "to": 1, "precision": 0.04}),
        np.random.default_rng(0),
    )
    miss_count = 0
    for true_value in random.uniform(0.2, 0.8, 40):
        estimate = simulate_search(
            search, lambda value, true_value=true_value: expit((value - true_value) / width), random
        )
        miss_count += not estimate.low <= true_value <= estimate.high
        assert estimate.high - estimate.low <= 0.08
    assert miss_count <= 5


def test_search_finds_the_voter_model_threshold(tmp_path):
    """Without selection, cooperators fixate with a probability equal to their initial share."""
    fixed = {"size": 3, "rounds": 2000, "rule": "death-birth", "selection": 0}
    search = {"parameter": "initial_cooperation", "from": 0.1, "to": 1.0, "precision": 0.06, "wave": 20}
    (estimate,) = run_and_load(
        {"model": "imitation", "fixed": fixed, "search": search}, tmp_path
    ).transitions.itertuples()
    assert estimate.interval_low < 0.5 < estimate.interval_high
    assert estimate.runs_made > 50


@pytest.mark.parametrize("definition", [SEARCH, GRID | {"refine": {}}], ids=["search", "refinement"])
@pytest.mark.slow
def test_adaptive_sweep_is_independent_of_workers_and_interruptions(tmp_path, definition):
    def raise_interrupt(progress):
        if progress.finished_count >= 10:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        run_sweep(definition, tmp_path / "resumed", workers=1, on_progress=raise_interrupt)
    assert "Unfinished" in load_results(tmp_path / "resumed").unfinished_notice
    resumed, uninterrupted = (
        run_and_load(definition, tmp_path / "resumed"),
        run_and_load(definition, tmp_path / "uninterrupted", workers=2),
    )
    assert_frame_equal(resumed.table, uninterrupted.table, check_exact=True)
    assert not resumed.unfinished_notice


def test_refinement_matches_the_full_grid(tmp_path):
    refined, full = run_and_load(GRID | {"refine": {}}, tmp_path / "refined"), run_and_load(GRID, tmp_path / "full")
    assert refined.phases()["phase"].equals(full.phases()["phase"])
    assert len(refined.table) < 0.6 * len(full.table)


@given(st.floats(0, 6.3), st.floats(-12, 12), st.integers(2, 8))
def test_refinement_resolves_any_linear_boundary(angle, offset, coarse):
    rows, columns = np.mgrid[-10:11, -8:9]
    expected_phases, known_phases = (rows * np.cos(angle) + columns * np.sin(angle) > offset).astype(int), {}
    while (inference := infer_phases(expected_phases.shape, known_phases, coarse))[1]:
        known_phases |= {cell: expected_phases[cell] for cell in inference[1]}
    assert (inference[0] == expected_phases).all()


def test_unfinished_sweep_covers_every_point_and_labels_its_figure(tmp_path):
    def raise_interrupt(progress):
        if progress.finished_count >= 3:
            raise KeyboardInterrupt

    definition = {"model": "punishment", "replicates": 9, "fixed": {"size": 20, "rounds": 500_000}}
    with pytest.raises(KeyboardInterrupt):
        run_sweep(definition | {"vary": {"cost": [0.1, 0.2, 0.3]}}, tmp_path, workers=1, on_progress=raise_interrupt)
    results = load_results(tmp_path)
    assert results.table["cost"].nunique() == 3
    assert any(
        "Unfinished" in text.get_text() for text in results.plot().findobj(lambda part: hasattr(part, "get_text"))
    )


def test_sweep_uses_a_user_agent_class(working_directory):
    (working_directory / "zealots.py").write_text((EXAMPLES / "zealots.py").read_text())
    definition = {"model": "punishment", "agent": "zealots.py:Zealot", "fixed": {"size": 4, "rounds": 20}}
    assert run_and_load(definition, "out").table["cooperation_mean"].tolist() == [1]


def test_sweep_passes_arguments_to_a_user_model_and_stores_its_reporters(working_directory):
    (working_directory / "decaying.py").write_text(
        "from cooplab.models import PunishmentModel\n"
        "class Decaying(PunishmentModel):\n"
        "    def __init__(self, decay=1.0, **parameters):\n"
        "        super().__init__(**parameters)\n"
        "        self.decay = decay\n"
        "        self.datacollector.model_reporters['fine_now'] = lambda model: model.fine\n"
        "    def step(self):\n"
        "        super().step()\n"
        "        self.fine *= self.decay\n"
    )
    definition = {"model": "decaying.py:Decaying", "fixed": {"size": 4, "rounds": 50}, "vary": {"decay": [0.9, 0.99]}}
    for row in run_and_load(definition, "out").table.itertuples():
        model = runpy.run_path("decaying.py")["Decaying"](decay=row.decay, size=4, rng=row.seed)
        model.advance(50)
        assert (row.fine_now, row.delta_q_3) == (model.fine, model.delta_q[3])


@pytest.mark.parametrize("kind", ["sizes", "shares", "snapshots", "phases", "curves"])
@pytest.mark.slow
def test_each_figure_kind_is_written(tmp_path_factory, kind):
    directory = tmp_path_factory.getbasetemp() / "figures"
    definition = {"model": "loners", "fixed": {"rounds": 100}, "vary": {"size": [4, 6], "synergy": [2, 3, 4]}}
    run_and_load(definition | {"record": {"snapshots": [10]}}, directory)
    against_arguments = ("--against", directory) if kind == "curves" else ()
    files = [
        line
        for line in get_output("plot", directory, "--kind", kind, *against_arguments).splitlines()
        if str(directory) in line
    ]
    assert {name.rpartition(".")[2] for name in files} >= {"png", "pdf"}


def test_graphs_with_the_same_label_are_numbered(tmp_path):
    graphs = [nx.cycle_graph(9), nx.star_graph(8), nx.complete_graph(9)]
    results = run_and_load({"model": "dual-process", "vary": {"network": graphs}}, tmp_path)
    assert results.table["network"].tolist() == [f"networkx graph {index}" for index in (1, 2, 3)]


def test_parameter_name_may_collide_with_a_plot_column(tmp_path):
    fixed = {"size": 4, "rounds": 10, "rules": str(EXAMPLES / "rules" / "sharing.py")}
    run_and_load({"model": "punishment", "replicates": 2, "fixed": fixed, "vary": {"share": [0, 0.5]}}, tmp_path)
    assert ".png" in get_output("plot", tmp_path)


@pytest.mark.slow
def test_initial_fluctuations_are_not_nucleation(tmp_path):
    definition = {"model": "punishment", "replicates": 200, "fixed": {"size": 10, "cost": 0.8, "rounds": 20_000}}
    table = run_and_load(definition | {"record": {"nucleation": True}}, tmp_path).table
    assert table["nucleated"].sum() == 0


@pytest.mark.parametrize(
    ("tables", "message"),
    [
        ({"vary": {"degree": [4, 8]}}, "degree has no effect"),
        ({"vary": {"temptation": [0, 1]}, "fixed": {"payoff_cd": 0, "payoff_dc": 2}}, "temptation has no effect"),
        ({"fixed": {"cost": True}}, "cost should be a number"),
        ({"fixed": {"size": "100.000"}}, "without separators"),
        ({"record": {"snapshots": [-1]}}, "snapshots must be"),
        ({"average": {"measures": ["coperation"]}}, "did you mean 'cooperation'"),
        ({"average": {"last": 11}}, "within the run"),
        ({"average": {}, "stop": {"extinct": 0}}, "cannot be combined"),
        ({"stop": {}}, "requires a condition"),
        ({"search": {"parameter": "size", "from": 4, "to": 9, "precision": 1}}, "cannot be searched"),
        ({"refine": {}}, "requires two parameters"),
    ],
)
def test_invalid_sweep_options_are_rejected(tables, message):
    with pytest.raises(CooplabError, match=message):
        read_sweep({"model": "punishment", **tables, "fixed": {"rounds": 10} | tables.get("fixed", {})})


def test_ignored_parameter_issues_a_warning(tmp_path):
    with pytest.warns(UnusedParameter, match="degree"):
        results = run_and_load({"model": "punishment", "fixed": {"size": 4, "rounds": 1, "degree": 8}}, tmp_path)
    assert results.table["degree"].isna().all()


def test_truncated_database_reports_a_one_line_error(tmp_path):
    run_and_load(GRID, tmp_path)
    (file := tmp_path / "sweep.sqlite").write_bytes(file.read_bytes()[:-3000])
    assert "cannot use" in get_error_line("plot", tmp_path)
