import json
import signal
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from PIL import Image

from cooplab.batch.storage.output_directory import lock_directory
from cooplab.models import DualProcessModel, PunishmentModel
from support.commands import COOPLAB, get_error_line, get_output, run_command
from support.model_state import get_state
from support.polling import wait_until

SMALL_RUN = "run", "punishment", "--size", 8, "--rounds", "1e3"


def test_json_equals_a_direct_run_with_the_reported_seed():
    result = json.loads(get_output(*SMALL_RUN, "--cost", 0.3, "--json"))
    model = PunishmentModel(size=8, cost=0.3, rng=result["seed"])
    model.advance(1000)
    assert (result["round"], result["players"], result["edges"]) == (1000, 64, 128)
    assert (result["cooperation"], result["delta_q"]) == (model.cooperation, model.delta_q.tolist())
    assert json.loads(get_output(*SMALL_RUN, "--json"))["seed"] != result["seed"]


def test_summary_displays_seed_measures_and_status():
    assert "seed 3" in (text := get_output(*SMALL_RUN, "--seed", 3))
    assert "ΔQ" in text
    assert "not settled" in get_output("run", "dual-process", "--rounds", 5)
    assert "(settled)" in get_output("run", "dual-process", "--seed", 1)


def test_output_directory_contains_series_snapshots_figure_and_result(working_directory):
    get_output(*SMALL_RUN, "--seed", 3, "--out", "run")
    record, series = json.loads((working_directory / "run/run.json").read_text()), pd.read_csv("run/series.csv")
    assert {"seed": 3, "size": 8}.items() <= record.items()
    assert record["version"] in get_output("--version")
    assert (series["round"].iloc[0], series["round"].iloc[-1], len(series) < 120) == (0, 1000, True)
    assert np.load("run/snapshots.npz")["round_1000"].mean() == record["cooperation"]
    assert Image.open("run/figure.png").width > 1000


@pytest.mark.parametrize("model", ["dual-process", "imitation"])
def test_other_models_write_outputs_and_resume(working_directory, model):
    arguments = "run", model, "--rounds", 50, "--out", "run", "--json"
    assert get_output(*arguments) == get_output(*arguments)
    assert (working_directory / "run/figure.png").exists()


def test_node_names_are_exported_as_text(working_directory):
    (working_directory / "friends.csv").write_text("source,target\n=1+1,NA\nNA,Zoë\nZoë,=1+1\nZoë,NA\n", "utf-8")
    result = json.loads(get_output("run", "dual-process", "--network", "friends.csv", "--out", "run", "--json"))
    assert "3 nodes (=1+1, NA, Zoë) and 3 links" in result["notes"][0]
    assert pd.read_parquet("run/players.parquet")["node"].tolist() == ["=1+1", "NA", "Zoë"]
    assert pd.read_csv("run/players.csv", keep_default_na=False)["node"].tolist() == ["'=1+1", "NA", "Zoë"]
    assert list(DualProcessModel.load("run/checkpoint.npz").names) == ["=1+1", "NA", "Zoë"]
    (working_directory / "friends.csv").write_text("source,target\nAl,Bo\nBo,Cy\nCy,Al\n")
    assert "other names in its network" in get_error_line(
        "run", "dual-process", "--network", "friends.csv", "--out", "run"
    )


def test_sigint_writes_a_checkpoint_that_resumes(working_directory):
    arguments = ["run", "punishment", "--size", "8", "--out", "run", "--rounds"]
    with subprocess.Popen([*COOPLAB, *arguments, "1e12"], stderr=subprocess.PIPE, text=True) as process:
        wait_until((working_directory / "run/checkpoint.npz").exists)
        with pytest.raises(subprocess.TimeoutExpired):
            process.wait(0.5)
        process.send_signal(signal.SIGINT)
        assert "The same command resumes" in process.communicate(timeout=60)[1]
    interrupted_model = PunishmentModel.load("run/checkpoint.npz")
    assert (process.returncode, interrupted_model.round > 0) == (130, True)

    get_output(*arguments, interrupted_model.round + 5000)
    get_output(*arguments, interrupted_model.round + 5000, "--seed", interrupted_model.seed, "--out", "uninterrupted")
    assert get_state(PunishmentModel.load("run/checkpoint.npz")) == get_state(
        PunishmentModel.load("uninterrupted/checkpoint.npz")
    )
    assert (working_directory / "run/series.csv").read_text() == (
        working_directory / "uninterrupted/series.csv"
    ).read_text()


def test_checkpoints_are_periodic(working_directory, monkeypatch):
    from cooplab.batch.execution import single_run

    monkeypatch.setattr(single_run, "CHECKPOINT_SECONDS", 0)

    def raise_after_first_round(run):
        if run.model.round:
            raise SystemError

    with pytest.raises(SystemError):
        single_run.execute_run(
            PunishmentModel.model_spec.parameter_schema.from_mapping({"size": 8, "rounds": 1e12}),
            1,
            (),
            working_directory,
            raise_after_first_round,
        )
    assert PunishmentModel.load("checkpoint.npz").round > 0


def test_output_of_a_different_run_is_not_overwritten(working_directory):
    get_output(*SMALL_RUN, "--seed", 1, "--out", "run")
    initial_contents = {path: path.read_bytes() for path in working_directory.glob("run/[a-z]*.*")}
    assert "cost 0.5, not 0.1" in get_error_line(*SMALL_RUN, "--cost", 0.1, "--out", "run")
    assert "seed 1, not 2" in get_error_line(*SMALL_RUN, "--seed", 2, "--out", "run")
    assert "another run" in get_error_line(*SMALL_RUN, "--rounds", 10, "--out", "run")
    assert "another run" in get_error_line(*SMALL_RUN, "--rounds", 0, "--out", "run")
    assert "another run" in get_error_line("run", "imitation", "--out", "run")
    with lock_directory(working_directory / "run", "checkpoint.npz", ()):
        assert "in use" in get_error_line(*SMALL_RUN, "--out", "run")
    assert initial_contents == {path: path.read_bytes() for path in working_directory.glob("run/[a-z]*.*")}

    (working_directory / "run/checkpoint.npz").write_bytes(
        initial_contents[working_directory / "run/checkpoint.npz"][:1000]
    )
    assert "truncated" in get_error_line(*SMALL_RUN, "--out", "run")
    (working_directory / "run/checkpoint.npz").unlink()
    assert "from another command" in get_error_line(*SMALL_RUN, "--out", "run")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--exploration", 2], "exploration should be less than or equal to 1"),
        (["--fine", "nan"], "fine should be a finite number"),
        (["--cots", 1], "--cost"),
        (["--rounds", "1.5"], "rounds should be an integer"),
        (["--size", "1e6"], "size should be less than"),
        (["--seed", "-1"], "seed should be greater"),
        (["--out", "file/run"], "cannot write to file/run"),
        (["--network", "nowhere.csv"], "No such file"),
    ],
)
def test_invalid_option_is_rejected(working_directory, arguments, message):
    (working_directory / "file").touch()
    assert message in get_error_line("run", "punishment", *arguments)
    assert [path.name for path in working_directory.iterdir()] == ["file"]


def test_ignored_parameter_prints_a_note():
    assert "no effect with these settings: degree" in run_command(*SMALL_RUN, "--degree", 6).stderr


def test_help_replaces_unencodable_characters(monkeypatch):
    monkeypatch.setenv("PYTHONIOENCODING", "cp1252")
    assert b"(?)" in subprocess.check_output([*COOPLAB, "run", "punishment", "--help"])


def test_help_imports_no_large_library():
    code = "import sys, cooplab.cli.main; print(*{'numba', 'mesa', 'pandas', 'numpy'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == ""


def test_modified_output_file_is_not_overwritten(working_directory):
    get_output(*SMALL_RUN, "--seed", 1, "--out", "run")
    (working_directory / "run/series.csv").write_text("mine")
    assert "series.csv" in get_error_line(*SMALL_RUN, "--seed", 1, "--out", "run")
    assert (working_directory / "run/series.csv").read_text() == "mine"


def test_scheduled_change_appears_in_every_output(working_directory):
    arguments = "run", "punishment", "--size", 6, "--rounds", 100, "--seed", 1, "--out", "run"
    result = json.loads(get_output(*arguments, "--change-at", 40, "cost=0.1", "--json"))
    series = pd.read_csv("run/series.csv", index_col="round")
    assert (series["cost"][40], series["cost"][100], result["changes"][0]["round"]) == (0.5, 0.1, 40)
    assert str(*PunishmentModel.load("run/checkpoint.npz").change_log) == "cost 0.5 → 0.1"
    assert "another run" in get_error_line(*arguments)


def test_sigint_during_imports_prints_no_traceback():
    script = """
import signal, sys
from cooplab.__main__ import main
def interrupt_import(event, arguments):
    if event == "import" and arguments[0] == {!r}:
        signal.raise_signal(signal.SIGINT)
sys.addaudithook(interrupt_import)
main()"""
    for library in "click", "mesa":
        result = subprocess.run(
            [sys.executable, "-c", script.format(library), *map(str, SMALL_RUN)], capture_output=True
        )
        assert (result.returncode, b"Traceback" in result.stderr) == (130, False)


@pytest.mark.slow
def test_run_completes_if_sigint_is_ignored(working_directory):
    script = "import signal; signal.signal(signal.SIGINT, signal.SIG_IGN); from cooplab.__main__ import main; main()"
    arguments = "run", "punishment", "--size", "8", "--out", "run", "--rounds", "3e6"
    with subprocess.Popen([sys.executable, "-c", script, *arguments], stdout=subprocess.DEVNULL) as process:
        wait_until((working_directory / "run/checkpoint.npz").exists)
        process.send_signal(signal.SIGINT)
    assert (process.returncode, PunishmentModel.load("run/checkpoint.npz").round) == (0, 3e6)
