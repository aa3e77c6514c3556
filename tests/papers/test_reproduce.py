import re
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from cooplab.batch.execution.sweep_loader import read_sweep
from cooplab.cli import progress
from cooplab.papers import punishment_claims, reproduce
from cooplab.papers.catalogue import FIGURES, load_sweep
from cooplab.papers.claims import CLAIMS, Verdict, combine_checks
from support.commands import get_error_line, get_output


def load_tiny_sweep(name, scale):
    definition = load_sweep(name, scale).definition.model_dump()
    tiny_values = {"players": 42, "rounds": 30} if definition["model"] == "dual-process" else {"size": 6, "rounds": 600}
    definition["record"] |= {"snapshots": [0, 100]} if definition["record"].get("snapshots") else {}
    definition |= {"fixed": definition["fixed"] | tiny_values, "replicates": min(2, definition["replicates"])}
    if definition["search"]:
        definition["search"] |= {"most_runs": 8}
    return read_sweep(definition | {"lengthen": definition["lengthen"] and 700})


@pytest.fixture(scope="module")
def output_directory(tmp_path_factory):
    output_directory = tmp_path_factory.mktemp("reproduced")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(reproduce, "load_sweep", load_tiny_sweep)
        get_output("reproduce", "--out", output_directory, "--workers", 1)
    return output_directory


@pytest.mark.slow
def test_each_figure_is_written_with_its_data(output_directory):
    for figure in FIGURES:
        assert (output_directory / f"{figure.name}.png").stat().st_size > 10_000
        assert (output_directory / f"{figure.name}.pdf").read_bytes().startswith(b"%PDF")
        assert not pd.read_csv(output_directory / f"{figure.name}.csv").empty


@pytest.mark.slow
def test_report_is_self_contained_and_lists_every_claim(output_directory):
    page, claims = (output_directory / "report.html").read_text("utf-8"), pd.read_csv(output_directory / "claims.csv")
    assert page.count('src="data:image/png') == len(FIGURES)
    assert not re.search(r'(src|href)="(?!data:|#)', page)
    assert set(claims["claim"]) == {claim.text for claim in CLAIMS}
    assert claims["scale"].str.contains("reduced scale").all()
    assert "paper scale" not in page
    needs_full_lattice = claims["claim"].isin([claim.text for claim in CLAIMS if claim.needs_full_lattice])
    assert set(claims.loc[needs_full_lattice, "verdict"]) == {Verdict.UNDECIDED}


@pytest.mark.slow
def test_scale_description_lists_sweeps_only_if_they_differ(output_directory):
    scales = pd.read_csv(output_directory / "figures.csv", index_col="figure")["scale"].str.replace(
        ", stopped when decided", ""
    )
    assert scales["punishment-6a"] == "reduced scale: L = 6, 600 rounds, 1 run a point"
    assert scales["punishment-1a"] == (
        "fine-cuts at reduced scale: L = 6, 600 rounds, 1 run a point; "
        "no-punishment at reduced scale: L = 6, 600 rounds, 2 runs"
    )


@pytest.mark.parametrize(
    ("levels", "final_state", "expected"),
    [
        ((0.1, 0.5, 0.9), 5, Verdict.HOLDS),
        ((0.1, 0.2, 0.3), 0, Verdict.UNDECIDED),
        ((0.1, 0.3, 0.3), 0, Verdict.PARTLY),
    ],
)
def test_final_state_is_undecided_while_cooperation_rises(levels, final_state, expected):
    series = pd.DataFrame(np.eye(6)[[0, 0, final_state]]).add_prefix("state_density_")
    series = series.assign(seed=1, round=[0, 1000, 2000], cooperation_mean=levels)
    _, checks = punishment_claims.check_dominant_states(SimpleNamespace(series=series, table=series.tail(1)))
    assert combine_checks(checks) == expected


@pytest.mark.parametrize(
    ("levels", "expected"),
    [((0.1, 0.5, 0.9), Verdict.HOLDS), ((0.1, 0.2, 0.3), Verdict.UNDECIDED), ((0.1, 0.3, 0.3), Verdict.FAILS)],
)
def test_punish_probability_claim_is_undecided_while_cooperation_rises(levels, expected):
    series = pd.concat(
        pd.DataFrame(
            {"cost": 0.3, "punish_probability": rho, "seed": rho, "round": [0, 1000, 2000], "cooperation_mean": run}
        )
        for rho, run in [(0.1, (0.5, 0.5, 0.5)), (1.0, levels)]
    )
    summary, checks = punishment_claims.check_increase_with_punish_probability(
        SimpleNamespace(series=series, table=series.query("round == 2000"))
    )
    assert combine_checks(checks) == expected
    assert summary.endswith("(still rising)") == (expected == Verdict.UNDECIDED)


def test_verdict_is_partly_for_mixed_checks_and_undecided_for_missing_checks():
    assert combine_checks([True, False, None]) == Verdict.PARTLY
    assert combine_checks([True, None]) == combine_checks([]) == Verdict.UNDECIDED


def test_list_displays_time_estimates_and_rejects_unknown_figure():
    listing = get_output("reproduce", "--list")
    assert all(re.search(rf"{figure.name} +[\d.]+ (s|min)", listing) for figure in FIGURES)
    assert "did you mean 'dual-1'" in get_error_line("reproduce", "duel-1", "--list")


def test_time_estimate_is_proportional_to_slowdown(monkeypatch):
    def estimate_seconds(slowdown):
        monkeypatch.setattr(reproduce, "_measure_sweep_slowdown", lambda name: slowdown)
        return reproduce.estimate_total_seconds(FIGURES, "paper", worker_count=2)

    assert estimate_seconds(8) == pytest.approx(8 * estimate_seconds(1), rel=0.01)


def test_remaining_time_is_estimated_for_each_sweep(monkeypatch, capsys):
    clock = SimpleNamespace(monotonic=iter([0, 0, 1000, 1000, 1040]).__next__)
    monkeypatch.setattr(progress, "time", clock)
    with progress.open_progress_bar() as show:
        for name, share in ("first", 0), ("first", 1), ("second", 0), ("second", 0.5):
            show(name, share)
    assert capsys.readouterr().err.splitlines()[-1] == "second (50%) 40 s left"


def test_user_file_in_output_directory_is_not_overwritten(working_directory):
    (working_directory / "sweeps").mkdir()
    (working_directory / "dual-1.csv").write_text("mine")
    assert "from another command" in get_error_line("reproduce", "dual-1", "--out", working_directory)
