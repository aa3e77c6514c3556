"""The copies of a sweep's inputs, and the methods paragraph that is generated from them."""

import json
import shutil
import sys
from importlib.metadata import version
from pathlib import Path

import pytest
from pandas.testing import assert_frame_equal

from cooplab.batch import load_results, run_sweep
from cooplab.batch.definition.user_classes import compute_module_digests
from cooplab.batch.definition.user_modules import read_imported_modules
from cooplab.errors import CooplabError
from cooplab.models import Rules
from cooplab.rules.games import CATALOGUE
from support.commands import get_error_line, get_output

pytestmark = pytest.mark.usefixtures("shared_worker", "working_directory")

SWEEP_TOML = """# a comment
model = "../games/pot.py"
seed = 7
replicates = 2
[fixed]
rounds = 20
[vary]
network = ["first/edges.csv", "second/edges.csv"]
[scales.long]
fixed = { rounds = 30 }
"""


def write_files(contents):
    for name, text in contents.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(text, "utf-8")


def describe_sweep(**definition):
    run_sweep(definition, "out", workers=1)
    return get_output("describe", "out")


def test_output_directory_reproduces_its_sweep_after_the_inputs_are_deleted():
    game_source = CATALOGUE["public-goods"].read_text("utf-8")
    write_files(
        {
            "project/games/pot.py": game_source,
            "project/sweeps/pot.toml": SWEEP_TOML,
            "project/sweeps/first/edges.csv": "source,target\na,b\nb,c\nc,a\n",
            "project/sweeps/second/edges.csv": "source,target\na,b\nb,c\nc,d\nd,a\n",
        }
    )
    get_output("sweep", "project/sweeps/pot.toml", "--scale", "long", "--out", "out")
    shutil.rmtree("project")
    assert Path("out/provenance/pot.py").read_text("utf-8") == game_source
    assert Path("out/provenance/original.toml").read_text() == SWEEP_TOML
    assert json.loads(Path("out/provenance/versions.json").read_text())[0]["numpy"] == version("numpy")

    text = get_output("describe", "out")
    assert "There were 3 or 4 players" in text
    assert "random sequential" in text
    assert "A run lasted 30 rounds. " in text
    assert text.endswith("References:\n- Szolnoki, Perc and Szabó, Phys. Rev. E 80, 056109\n")

    repeated_table = run_sweep("out/provenance/sweep.toml", "repeated", workers=1)
    assert_frame_equal(repeated_table.loc[:, "seed":], load_results("out").table.loc[:, "seed":])
    copy = Path("out/provenance/sweep.toml")
    copy.write_text(copy.read_text().replace("replicates = 2", "replicates = 3"))
    assert "6 runs (4 already there)" in get_output("sweep", copy, "--out", "out")


def test_edit_to_a_module_that_a_user_class_imports_is_detected(working_directory, monkeypatch):
    source = "from cooplab.models import PunishmentModel\nimport numpy\nfrom helpers import rates\n"
    write_files(
        {
            "model.py": f"{source}class Model(PunishmentModel): pass\n",
            "helpers/__init__.py": "",
            "helpers/rates.py": "from .constants import RATE\n",
            "helpers/constants.py": "RATE = 1\n",
        }
    )
    monkeypatch.syspath_prepend(working_directory)
    monkeypatch.setattr("cooplab.batch.execution.dispatcher.Dispatcher.execute_runs", lambda *_: None)
    definition = {"model": "model.py:Model", "fixed": {"size": 4, "rounds": 1}}
    run_sweep(definition, "out", workers=1)
    assert set(read_imported_modules(source)) == {"helpers/__init__.py", "helpers/rates.py", "helpers/constants.py"}
    assert Path("out/provenance/helpers/constants.py").read_text() == "RATE = 1\n"

    write_files({"helpers/constants.py": "RATE = 2\n", "out/checkpoints/key-0.npz": ""})
    compute_module_digests.cache_clear()  # as in a new process
    with pytest.raises(CooplabError, match=r"helpers/constants\.py has been edited"):
        run_sweep(definition, "out", workers=1)
    for name in "helpers", "helpers.rates", "helpers.constants":
        del sys.modules[name]


def test_methods_text_describes_a_grid():
    text = describe_sweep(
        model="punishment",
        seed=3,
        replicates=2,
        fixed={"size": 4, "rounds": 1000, "fine": 0.75},
        vary={"cost": {"from": 0, "to": 0.6, "step": 0.1}},
        average={"last": 100, "every": 10},
    )
    expected_phrases = [
        "square lattice of side 4 with periodic boundaries and 4 neighbours",
        "Updating was synchronous",
        "fine p = 0.75",
        "discount γ = 0.9",
        "We varied cost of punishing c (0 to 0.6 in steps of 0.1).",
        "A run lasted 1,000 rounds.",
        "10 evenly spaced samples from the last 100 rounds",
        "2 independent runs (14 in total, with seeds derived from the seed 3)",
        "95%",
        f"Mesa {version('mesa')}",
        "- Zhao, Zheng, Zhang, Zhang and Chen, arXiv:2401.16073",
    ]
    assert [phrase for phrase in expected_phrases if phrase not in text] == []
    assert "degree" not in text


def test_methods_text_describes_a_search_with_a_stop_condition():
    search = {"parameter": "repeat_probability", "from": 0, "to": 1, "precision": 0.2, "most_runs": 8}
    stop = {"extinct": 0.2, "after": 10}
    text = describe_sweep(model="dual-process", fixed={"players": 10}, search=search, stop=stop)
    assert "a ring of 10 nodes with degree 4" in text
    assert "chance of repetition p_G between 0 and 1" in text
    assert "p_G =" not in text
    assert "From round 10, a run was stopped once intuitive cooperation was at most 0.2" in text


def test_methods_text_describes_a_single_run():
    get_output("run", "imitation", "--size", 4, "--rounds", 9, "--seed", 5, "--change-at", 3, "noise=2", "--out", "run")
    text = get_output("describe", "run")
    assert "After round 3, noise K was set to 2. We made one run with seed 5, of 9 rounds." in text
    assert "- Szabó and Tőke, 1998" in text
    shutil.rmtree("run/provenance")
    assert "repeat the command" in get_error_line("describe", "run")
    assert "neither a sweep nor a finished run" in get_error_line("describe", ".")


def test_methods_text_omits_a_parameter_that_a_subclass_overrides():
    source = "from cooplab.models import PunishmentModel\nclass Harsh(PunishmentModel):\n"
    write_files({"harsh.py": f"{source}    def __init__(self, **values): super().__init__(fine=2, **values)\n"})
    text = describe_sweep(model="harsh.py:Harsh", fixed={"size": 4, "rounds": 1})
    assert "The subclass sets fine p." in text
    assert "fine p =" not in text


def test_rules_that_are_python_functions_are_copied():
    def reward(payoff):
        return 2 * payoff

    text = describe_sweep(model="punishment", fixed={"size": 4, "rounds": 1, "rules": Rules(reward=reward)})
    assert "replaced by those in own rules: reward" in text
    assert Path("out/provenance/own-rules.py").read_text() == "def reward(payoff):\n    return 2 * payoff\n"
