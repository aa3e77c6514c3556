"""Tests that the CPU's vector width changes the machine code, but never a result."""

import json
import os
import platform
import subprocess
import sys

import pytest
from numba.core.codegen import get_host_cpu_features

from cooplab.models import GameModel
from support.paths import FORMATS, TESTS

TARGETS = {256: ("znver3", "+avx,+avx2,+fma,+bmi,+bmi2,+sse4.2"), 128: ("nehalem", "+sse4.2,+popcnt")}
GOLDEN_RUN_NAMES = "lattice", "dual, ring", "dual, graph"
PROGRAM = f"""
from engine.test_vector_widths import play_float_game
from support.golden_runs import play_model_run
print(*map(play_model_run, {GOLDEN_RUN_NAMES}), play_float_game(), sep="\\n")
"""


def play_float_game():
    """Run a game that uses the engine's tanh() and floating-point sums."""
    model = GameModel(game="bush-mosteller", size=21, rng=1)
    model.advance(200)
    return model.variable("inclination").tobytes().hex()


@pytest.mark.slow
@pytest.mark.parametrize("vector_bits", TARGETS)
def test_results_are_bitwise_identical_at_every_vector_width(vector_bits):
    cpu_name, features = TARGETS[vector_bits]
    is_x86 = platform.machine() in ("x86_64", "AMD64")
    if not is_x86 or not set(features.split(",")) <= set(get_host_cpu_features().split(",")):
        pytest.skip(f"this CPU lacks some of {features}")
    environment = os.environ | {"NUMBA_CPU_NAME": cpu_name, "NUMBA_CPU_FEATURES": features}
    output = subprocess.check_output([sys.executable, "-c", PROGRAM], env=environment, cwd=TESTS, text=True)
    golden_results = json.loads((FORMATS / "seeds.json").read_text())
    assert output.splitlines() == [*(json.dumps(golden_results[name]) for name in GOLDEN_RUN_NAMES), play_float_game()]
