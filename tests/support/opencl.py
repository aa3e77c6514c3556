"""Access to an OpenCL device for tests. As a script, it runs several games on the first device."""

import os
import sys
from dataclasses import replace

import networkx as nx
import numpy as np
import pytest

from cooplab.engine.backends.opencl import printer
from cooplab.engine.backends.opencl.devices import select_devices
from cooplab.engine.backends.opencl.memory_plan import DeviceLimits
from cooplab.errors import DeviceError
from cooplab.models import GameModel, PunishmentModel
from support.model_state import get_state

os.environ.setdefault("POCL_WORK_GROUP_METHOD", "loops")  # PoCL's vectoriser would triple the time of a large build

APPLE = {"limits": DeviceLimits(max_work_items=256, local_bytes=32_768), "has_double": False}
TINY = {"limits": DeviceLimits(max_work_items=2, local_bytes=512)}
"""Strips are unrolled up to 24 players and looped up to 128. Beyond that, each step is a launch."""


def skip_unless_ci(reason):
    (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


def get_device(**properties):
    """Return the first device (a GPU if available), with its properties overridden by the keyword arguments."""
    try:
        return replace(select_devices("opencl")[0], **properties)
    except DeviceError as error:
        skip_unless_ci(str(error))


def get_plan(model):
    return model.population._device_runner.scheduler.program.plan


def assert_device_equals_cpu(create_model, device, call_lengths=(1, 2, 30)):
    """Assert that `device` matches the CPU and return its model. Skips the self-check to report differing arrays."""
    expected, actual = create_model(), create_model()
    actual.population.attach_device(device, verifies=False)
    for round_count in call_lengths:
        expected.advance(round_count)
        actual.advance(round_count)
        assert get_state(actual) == get_state(expected)
        for name, table in expected.population.decision_tables.items():
            assert np.array_equal(actual.population.decision_tables[name], table)
    return actual


def play_short_games():
    if sys.argv[1:] == ["--no-barriers"]:
        printer._BARRIER = ""
    for create_model, properties in [
        (lambda: PunishmentModel(size=9, rng=1), {}),
        (lambda: PunishmentModel(size=12, rng=1), TINY),
        (lambda: PunishmentModel(network=nx.wheel_graph(45), rng=1), {"limits": DeviceLimits(32, 300)}),
        (lambda: GameModel(game="public-goods", schedule="synchronous", size=9, rng=1), {}),
        (lambda: GameModel(game="reputation", schedule="synchronous", size=7, neighbours=8, rng=1), {}),
    ]:
        assert_device_equals_cpu(create_model, get_device(has_exact_division=True, **properties), (1, 4))
    print(get_device().name)


if __name__ == "__main__":
    play_short_games()
