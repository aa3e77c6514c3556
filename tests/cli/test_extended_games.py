"""Games with links, groups, movement, rewiring or no actions, from the command line."""

from pathlib import Path

import pytest
from pandas.testing import assert_frame_equal

from cooplab.batch import load_results, run_sweep
from cooplab.batch.execution.run import Run
from cooplab.batch.execution.sweep_loader import read_sweep
from cooplab.errors import CooplabError
from support.commands import get_error_line, get_output

pytestmark = pytest.mark.usefixtures("shared_worker", "working_directory")

# Maps each game to a small population, a live parameter and the default measure.
GAMES = {
    "migration": ({"size": 6}, "noise", "cooperation_mean"),
    "partner-choice": ({"players": 20}, "noise", "cooperation_mean"),
    "hypergraph": ({"players": 20}, "exploration", "cooperation_mean"),
    "commons": ({"players": 20}, "noise", "cooperation_mean"),
    "ultimatum": ({"size": 4}, "exploration", "mean_offer"),
    "dual.py": ({"players": 10}, "repeat_probability", "cooperation"),
}
GROUPS_TOML = 'model = "hypergraph"\nreplicates = 2\n[fixed]\nrounds = 20\ngroups = "teams.csv"\n'


@pytest.fixture(params=GAMES)
def game(request, working_directory):
    get_output("new", "dual.py", "--like", "dual-process")
    return request.param


@pytest.mark.slow
def test_resumed_run_equals_an_uninterrupted_one(game):
    ((size_name, size),) = GAMES[game][0].items()
    arguments = "run", game, f"--{size_name}", size, "--seed", 1, "--json", "--rounds"
    get_output(*arguments, 30, "--out", "run")
    assert get_output(*arguments, 60, "--out", "run") == get_output(*arguments, 60)


@pytest.mark.slow
def test_walk_with_averages_resumes_and_has_a_default_measure(game):
    size, parameter, default_measure = GAMES[game]
    definition = {"model": game, "fixed": size | {"rounds": 40}, "walk": {parameter: [0.2, 0.4]}, "average": {}}
    table = run_sweep(definition, "out", workers=1)
    sweep, averaged_column = read_sweep(definition), f"{default_measure.removesuffix('_mean')}_average"
    assert (sweep.default_measure, load_results("out").default_measure) == (default_measure, averaged_column)
    assert table[parameter].tolist() == [0.2, 0.4, 0.2]

    job, seed = sweep.points[0].job, int(table["seed"][0])
    run = Run(job, seed)
    run.model.advance(15)
    resumed_run = Run(job, seed, run.to_checkpoint())
    resumed_run.advance_for(100)
    assert [row[averaged_column] for row in resumed_run.rows] == table[averaged_column].tolist()


@pytest.mark.parametrize(
    ("tables", "message"),
    [
        ({"record": {"clusters": True}}, "requires one action per player"),
        ({"record": {"nucleation": True}}, "requires one action per player"),
        ({"record": {"payoff": True}}, r"requires payoff\(\)"),
        ({"average": {"measures": ["cooperation"]}}, "unknown measure 'cooperation'"),
        ({"stop": {"measure": "cooperation_mean", "extinct": 0}}, "unknown measure 'cooperation_mean'"),
    ],
)
def test_game_without_actions_rejects_measures_of_actions(tables, message):
    with pytest.raises(CooplabError, match=message):
        read_sweep({"model": "ultimatum", "fixed": {"size": 4, "rounds": 10}, **tables})


def test_groups_file_is_relative_to_the_sweep_file_and_identified_by_content():
    Path("project").mkdir()
    Path("project/sweep.toml").write_text(GROUPS_TOML)
    Path("project/teams.csv").write_text("a,b,c\nb,c,d\n")
    sweep = read_sweep("project/sweep.toml")
    Path("project/teams.csv").rename("renamed.csv")  # the workers cannot read it
    table = run_sweep(sweep, "out", workers=1)
    assert table[["players", "edges"]].to_numpy().tolist() == [[4, 2]] * 2

    text = get_output("describe", "out")
    assert "There were 4 players and 2 groups." in text
    assert "players N" not in text

    Path("project/teams.csv").write_text("a,b,c\na,c,d\n")
    assert "has been edited" in get_error_line("sweep", "project/sweep.toml", "--out", "out")
    Path("renamed.csv").replace("project/teams.csv")
    assert_frame_equal(run_sweep("project/sweep.toml", "out", workers=1), table)


def test_groups_combine_with_a_network_file_and_can_be_varied():
    Path("edges.txt").write_text("a;b\nb;c\nc;d\nd;e\n")
    Path("one.csv").write_text("a,b,c\n")
    Path("two.csv").write_text("a,b,c\nc,d,e\n")
    fixed = {"rounds": 5, "network": "edges.txt", "network_header": False}
    table = run_sweep({"model": "hypergraph", "fixed": fixed, "vary": {"groups": ["one.csv", "two.csv"]}}, "out")
    assert table[["groups", "players"]].to_numpy().tolist() == [["one.csv", 5], ["two.csv", 5]]
    assert Path("out/provenance/two.csv").exists()


@pytest.mark.slow
def test_run_does_not_resume_with_an_edited_groups_file():
    arguments = "run", "hypergraph", "--groups", "teams.csv", "--out", "run", "--rounds"
    Path("teams.csv").write_text("a,b,c\nb,c,d\n")
    get_output(*arguments, 5)
    get_output(*arguments, 10)
    Path("teams.csv").write_text("a,b,c\na,c,d\n")
    assert "contains another run" in get_error_line(*arguments, 15)
