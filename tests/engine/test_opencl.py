"""Tests that an OpenCL device matches the CPU bitwise, including faults, or raises a specific error.

For a longer search among generated games, set COOPLAB_GAME_COUNT, and COOPLAB_GAME_SEED for other games.
"""

import copy
import os
import random
import subprocess
import sys
import threading
from concurrent.futures import CancelledError, ThreadPoolExecutor
from functools import partial
from pathlib import Path
from unittest import mock

import networkx as nx
import numpy as np
import pytest

from cooplab.engine.backends.opencl import batch, devices, memory_plan, operations
from cooplab.engine.backends.opencl.run_group import join_run_group
from cooplab.engine.frontend.loader import load_game_text
from cooplab.engine.runtime.population import Population
from cooplab.errors import DeviceError, RuleFault, StaysOnCpu
from cooplab.models import DualProcessModel, GameModel, ImitationModel, PunishmentModel
from cooplab.models.game.parameters import GameParameters
from support import spatial_game_generator
from support.game_generator import PARAMETERS, generate_game
from support.golden_games import CATALOGUE_GAMES
from support.model_state import get_state
from support.opencl import APPLE, TINY, assert_device_equals_cpu, get_device, get_plan, skip_unless_ci
from support.paths import EXAMPLES, TESTS

GAME_COUNT = int(os.environ.get("COOPLAB_GAME_COUNT", "2"))
FIRST_GAME_SEED = 1000 * int(os.environ.get("COOPLAB_GAME_SEED", "0"))
OCLGRIND_LIBRARY = Path("/usr/lib/oclgrind/liboclgrind-rt-icd.so")

create_punishment = partial(PunishmentModel, size=10, rng=1)  # three players for each work-item, with a remainder

DECISIONS = """
from cooplab.rules import choice, epsilon_greedy, q_update
actions = ()
@choice("low", "fair", "high")
def bid(bid_row, previous_bid, luck): return epsilon_greedy(bid_row, previous_bid, luck, 0.2)
def bid_state(bid): return bid
def update_bid(bid_entry, next_bid_row, bid, share_bid):
    return q_update(bid_entry, share_bid[0] - bid * share_bid[2], next_bid_row, 0.1, 0.9)
"""
DIVIDES_BY_ZERO = """
def action(luck): return 0 if luck < 0.5 else 1
def payoff(round, index, count_c):
    return (count_c + 0.5) / (round + index // 7 - 303 if index > 13 else 1)
"""
ENDLESS = """
def action(round, index):
    count = 0
    while round == 3 and index > 4:
        count = (count + 1) % 2
    return count
"""


def create_game(source, **parameters):
    return GameModel(game=load_game_text(source, "game.py"), **{"size": 5, "rng": 1} | parameters)


def generate_game_with_decisions(choices, list_arguments=spatial_game_generator.list_arguments):
    """Generate a game with only player variables, and optionally arrays, decisions, split sums and a hypergraph."""
    with mock.patch.multiple(
        spatial_game_generator,
        NAMES={"player": ["mood", "stock", "trust", "bond", "debt"], "member": [], "group": [], "model": []},
        SPACES=("lattice", "network", "hypergraph"),
        list_arguments=lambda *arguments: list_arguments(*arguments)[:-1],  # the last are population-wide values
    ):
        return spatial_game_generator.generate_spatial_game(choices)


# Bitwise equality with the CPU.


def test_switching_devices_preserves_changes_edits_and_checkpoints(tmp_path):
    device_name = get_device().identifier
    expected, actual = create_punishment(), create_punishment(device=device_name)
    assert actual.population.device == get_device()
    for model in expected, actual:
        model.advance(700)
        model.update(fine=0.3)
        model.paint(np.eye(10, dtype=bool), "C")
        model.advance(40)
    assert actual.datacollector.model_vars == expected.datacollector.model_vars
    actual.save(tmp_path / "run.npz")
    loaded_model = PunishmentModel.load(tmp_path / "run.npz", device=device_name)
    assert loaded_model.population.device == copy.deepcopy(actual).population.device == get_device()
    actual.device = "cpu"
    assert actual.population.device is None
    for model in expected, actual, loaded_model:
        model.advance(9)
    assert get_state(actual) == get_state(loaded_model) == get_state(expected)


def test_large_population_uses_a_launch_for_each_step(monkeypatch):
    monkeypatch.setattr(memory_plan, "MAX_STAGED_ITEMS", 128)
    model = assert_device_equals_cpu(partial(create_punishment, size=13), get_device(**TINY), (1, 2, 600))
    assert (get_plan(model).is_staged, get_plan(model).strip_length) == (True, 2)


@pytest.mark.slow
def test_punishment_lattice_fits_apple_device_limits():
    model = assert_device_equals_cpu(partial(create_punishment, size=100), get_device(**APPLE))
    plan = get_plan(model)
    assert plan.work_item_count <= 256 and not plan.is_staged
    assert 0 < sum(array.dtype.itemsize for array in plan.local_arrays) * 100**2 <= 32_768


@pytest.mark.slow
@pytest.mark.parametrize(
    "create_model",
    [
        partial(create_punishment, network=nx.wheel_graph(23), precision="double"),
        partial(ImitationModel, rule="best", size=5, rng=1),
        *(
            partial(create_punishment, size=5, rules=EXAMPLES / "rules" / f"{name}.py")
            for name in ("sharing", "softmax")
        ),
        *(
            partial(GameModel, game=game, schedule="synchronous", size=5, rng=1)
            for game in (*CATALOGUE_GAMES, "ultimatum", EXAMPLES / "games" / "double_q.py")
        ),
    ],
    ids=lambda function: Path(function.keywords.get("game") or function.keywords.get("rules") or "model").stem,
)
def test_builtin_models_and_examples_match_cpu_bitwise(create_model):
    assert_device_equals_cpu(create_model, get_device())


@pytest.mark.slow
def test_decisions_without_an_action_match_cpu_bitwise():
    assert_device_equals_cpu(partial(create_game, DECISIONS, network=nx.wheel_graph(9)), get_device())


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(FIRST_GAME_SEED, FIRST_GAME_SEED + GAME_COUNT))
def test_generated_game_matches_cpu_state_or_fault(seed):
    choices = random.Random(seed)
    while True:
        generated = (generate_game, generate_game_with_decisions)[seed % 2](choices)
        game = load_game_text(generated.source, "game.py")
        space = generated.space | ({"size": choices.choice([3, 7, 12])} if "size" in generated.space else {})
        parameters = GameParameters.from_mapping({"game": game, **space})
        if not parameters.find_cpu_reason():
            break
    precision, device = choices.choice(["single", "double"]), get_device(**choices.choice([{}, TINY]))
    results = []
    for current_device in None, device:
        topology = parameters.create_space(seed).topology
        population = Population(game, topology, generated.seed, PARAMETERS, is_sequential=False, precision=precision)
        cooperator_counts = np.zeros(8, np.int64)
        try:
            population.initialise_run()
            population.attach_device(current_device, verifies=False)
            population.play_rounds(1, 1, cooperator_counts[:1])
            population.play_rounds(2, 7, cooperator_counts[1:])
        except RuleFault as fault:
            results.append({"fault": str(fault)})
        else:
            arrays = population.variables | population.decision_tables | {"counts": cooperator_counts}
            arrays |= {"tables": population.tables.values} if population.tables else {}
            results.append({name: values.tobytes() for name, values in arrays.items()})
    assert results[1] == results[0], generated


def test_concurrent_runs_share_launches_with_independent_parameters(monkeypatch):
    device, batch_sizes, launch = get_device(), [], batch.Batch.launch_kernel
    monkeypatch.setattr(
        batch.Batch, "launch_kernel", lambda self, count: batch_sizes.append(len(self.requests)) or launch(self, count)
    )

    def play_run(index, device_name):
        with join_run_group(threading.Event()):
            model = create_punishment(rng=index, fine=index / 12, device=device_name)
            for _ in range(10):
                model.advance(1 + 50 * index)
            return get_state(model)

    with ThreadPoolExecutor(12) as executor:
        actual = list(executor.map(play_run, range(12), [device.identifier] * 12))
    assert actual == [play_run(index, "cpu") for index in range(12)]
    assert max(batch_sizes) > 1


def test_cancelling_a_long_request_leaves_the_population_unchanged():
    model, cancellation = create_punishment(device=get_device().identifier), threading.Event()
    expected = get_state(model)
    threading.Timer(0.2, cancellation.set).start()
    with join_run_group(cancellation), pytest.raises(CancelledError):
        model.population.play_rounds(1, 10**12, np.zeros(1, np.int64))
    assert get_state(model) == expected


@pytest.mark.slow
def test_oclgrind_finds_no_data_race_unless_the_barriers_are_removed(tmp_path):
    get_device()
    if not OCLGRIND_LIBRARY.exists():
        skip_unless_ci("Oclgrind is not installed")
    (tmp_path / "oclgrind.icd").write_text(str(OCLGRIND_LIBRARY))
    environment = os.environ | {"OCL_ICD_VENDORS": str(tmp_path), "OCLGRIND_DATA_RACES": "1", "PYOPENCL_NO_CACHE": "1"}
    environment["PYTHONPATH"] = os.pathsep.join([*sys.path, str(TESTS)])
    run_script = partial(subprocess.run, env=environment, capture_output=True, text=True, timeout=300)
    result = run_script([sys.executable, "-m", "support.opencl"])
    assert (result.stdout, result.stderr) == ("Oclgrind Simulator\n", "")
    assert "data race" in run_script([sys.executable, "-m", "support.opencl", "--no-barriers"]).stderr


# Faults and errors.


@pytest.mark.parametrize(
    ("source", "size", "properties"),
    [
        (DIVIDES_BY_ZERO, 5, {}),
        pytest.param(DIVIDES_BY_ZERO, 12, TINY, marks=pytest.mark.slow),
        pytest.param(ENDLESS, 3, {}, marks=pytest.mark.slow),
    ],
    ids=["division", "staged division", "endless loop"],
)
def test_fault_line_player_and_round_match_cpu(source, size, properties):
    messages = []
    for device in None, get_device(**properties):
        model = create_game(source, size=size)
        model.attach_device(device)
        with pytest.raises(RuleFault) as fault:
            model.advance(1000)
        messages.append(str(fault.value))
    assert messages[0] == messages[1]


@pytest.mark.parametrize(
    ("create_model", "reason"),
    [
        (partial(DualProcessModel, players=20), "the dual-process model's own loop"),
        (partial(ImitationModel, size=5), "random turns"),
        (partial(create_punishment, schedule="random"), "random turns"),
        (partial(create_punishment, engine="agents"), "engine='agents'"),
        (partial(create_game, DIVIDES_BY_ZERO, density=0.5), "empty cells"),
        (partial(create_game, DIVIDES_BY_ZERO, network="well-mixed", players=9), "well-mixed"),
    ],
)
def test_cpu_fallback_reports_its_reason(create_model, reason):
    with pytest.warns(StaysOnCpu, match=reason):
        create_model(device=get_device().identifier).advance(1)


@pytest.mark.parametrize(
    ("game", "reason"),
    [
        ("migration", "movement"),
        ("partner-choice", "rewiring"),
        ("hypergraph", "groups"),
        ("commons", "model variables"),
    ],
)
def test_unsupported_feature_is_reported(game, reason):
    assert reason in GameParameters.from_mapping({"game": game, "schedule": "synchronous"}).find_cpu_reason()


def test_device_with_mismatched_output_is_rejected(monkeypatch):
    monkeypatch.setitem(operations._SYMBOLS, "add", "* 1.0000002f +")
    monkeypatch.setattr(operations, "_format_integer_operation", correct_integers(operations._format_integer_operation))
    model = create_punishment()
    with pytest.raises(DeviceError, match=r"opencl:0 \(inexact\) failed its self-check"):
        model.attach_device(get_device(name="inexact"))
    assert model.population.device is None


def correct_integers(format_operation):
    return lambda *arguments: format_operation(*arguments).replace("* 1.0000002f +", "+")


@pytest.mark.parametrize(
    ("create_model", "properties", "message"),
    [
        (partial(create_punishment, precision="double"), APPLE, "has no double precision.*precision='single'"),
        (
            partial(create_game, DIVIDES_BY_ZERO, precision="single"),
            {"has_exact_division": False},
            "does not round a division correctly",
        ),
        (create_punishment, {"max_buffer_bytes": 1000}, "100 players of .* require .* allocates at most"),
    ],
)
def test_unsuitable_device_is_rejected(create_model, properties, message):
    with pytest.raises(DeviceError, match=message):
        create_model().attach_device(get_device(**properties))


@pytest.mark.parametrize(("error_name", "message"), [("RuntimeError", "was lost"), ("MemoryError", "too little free")])
def test_run_continues_on_the_cpu_after_its_device_fails(monkeypatch, error_name, message):
    expected, actual = create_punishment(), create_punishment(device=get_device().identifier)
    actual.advance(10)

    def fail_transfer(self):
        raise getattr(devices.import_opencl(), error_name)("clWaitForEvents failed")

    monkeypatch.setattr(batch.Batch, "_finish_transfers", fail_transfer)
    with pytest.raises(DeviceError, match=f"opencl:0 .*{message}"):
        actual.advance(10)
    actual.device = "cpu"
    actual.advance(10)
    expected.advance(20)
    assert get_state(actual) == get_state(expected)


def test_missing_extra_driver_or_device_is_reported(monkeypatch):
    with pytest.raises(DeviceError, match="unknown device 'gpus'; did you mean 'gpu'"):
        create_punishment(device="gpus")
    monkeypatch.setattr(devices, "list_devices", devices.list_devices.__wrapped__)
    with monkeypatch.context() as patch, pytest.raises(DeviceError, match=r"requires pyopencl.*\[gpu\]"):
        patch.setitem(sys.modules, "pyopencl", None)
        create_punishment(device="gpu")
    monkeypatch.setattr(devices, "list_devices", tuple)
    with pytest.raises(DeviceError, match="requires an OpenCL driver"):
        create_punishment(device="gpu")


def test_gpu_selects_every_gpu_and_no_other_device(monkeypatch):
    cpu = get_device(identifier="opencl:2", name="processor", is_gpu=False)
    gpus = tuple(get_device(identifier=f"opencl:{index}", is_gpu=True) for index in range(2))
    monkeypatch.setattr(devices, "list_devices", lambda: (*gpus, cpu))
    assert devices.select_devices("gpu") == devices.select_devices("opencl") == gpus
    assert devices.select_devices("opencl:2") == (cpu,)
    monkeypatch.setattr(devices, "list_devices", lambda: (cpu,))
    assert devices.select_devices("opencl") == (cpu,)
    with pytest.raises(DeviceError, match=r"no OpenCL device matches 'gpu'; available devices: opencl:2 \(processor\)"):
        devices.select_devices("gpu")
