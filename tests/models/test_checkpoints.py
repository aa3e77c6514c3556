import copy
import io
import pickle
import zipfile

import networkx as nx
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cooplab.agents import QLearner
from cooplab.errors import CooplabError
from cooplab.models import DualProcessModel, ImitationModel, PunishmentModel
from cooplab.models.checkpoint.file_format import Checkpoint
from support.model_state import get_state


def save_to_bytes(model):
    model.save(file := io.BytesIO())
    return file.getvalue()


def test_series_node_names_and_changed_parameters_are_restored():
    model = PunishmentModel(network=nx.Graph([("Zoë", (1, 2)), ((1, 2), 3)]), rng=1)
    model.step()
    model.cost = 0.7
    model.step()
    loaded_model = PunishmentModel.load(io.BytesIO(save_to_bytes(model)))
    assert (loaded_model.cost, list(loaded_model.names)) == (0.7, ["Zoë", (1, 2), 3])
    assert loaded_model.datacollector.model_vars == model.datacollector.model_vars


@settings(max_examples=200)
@given(st.data())
def test_corruption_is_detected_or_has_no_effect(data):
    model = PunishmentModel(size=4, rng=1)
    content = bytearray(save_to_bytes(model))
    offset = data.draw(st.integers(0, len(content) - 1))
    if data.draw(st.booleans()):
        del content[offset:]
    else:
        content[offset] ^= data.draw(st.integers(1, 255))
    try:
        assert get_state(PunishmentModel.load(io.BytesIO(content))) == get_state(model)
    except CooplabError as error:
        assert "damaged" in str(error)


def test_other_file_formats_and_models_are_rejected():
    np.savez(headerless_archive := io.BytesIO(), x=[1])
    np.savez(pickled_archive := io.BytesIO(), header=np.array([{}], object))
    for content in b"", pickle.dumps({}), headerless_archive.getvalue(), pickled_archive.getvalue():
        with pytest.raises(CooplabError, match="not a cooplab checkpoint"):
            PunishmentModel.load(io.BytesIO(content))
    with pytest.raises(CooplabError, match="holds a dual-process model"):
        PunishmentModel.load(io.BytesIO(save_to_bytes(DualProcessModel())))


def test_compressed_members_are_rejected():
    file = io.BytesIO(save_to_bytes(PunishmentModel(size=3)))
    with zipfile.ZipFile(file, "a", zipfile.ZIP_DEFLATED) as archive:
        np.save(zeros := io.BytesIO(), np.zeros(10**6))
        archive.writestr("padding.npy", zeros.getvalue())
    with pytest.raises(CooplabError, match="damaged"):
        Checkpoint.read(file)


@pytest.mark.parametrize(
    ("array_name", "value"), [("variable/state", 99), ("variable/action", 2), ("tables", np.nan), ("edges", 10**6)]
)
def test_out_of_range_values_are_rejected(array_name, value):
    checkpoint = Checkpoint.read(io.BytesIO(save_to_bytes(PunishmentModel(network="ring"))))
    checkpoint.arrays[array_name].flat[0] = value
    with pytest.raises(CooplabError, match="damaged"):
        PunishmentModel.from_checkpoint(checkpoint)


def test_newer_format_version_is_rejected():
    checkpoint = PunishmentModel(size=3).to_checkpoint()
    checkpoint.header["version"] = 99
    checkpoint.write(file := io.BytesIO())
    with pytest.raises(CooplabError, match=r"format version 99.*upgrade cooplab"):
        PunishmentModel.load(file)


def test_loading_requires_the_agent_subclass():
    class UserLearner(QLearner):
        pass

    content = save_to_bytes(PunishmentModel(size=3, agent_class=UserLearner))
    with pytest.raises(CooplabError, match="class UserLearner; pass it as agent_class="):
        PunishmentModel.load(io.BytesIO(content))
    assert PunishmentModel.load(io.BytesIO(content), agent_class=UserLearner).agent_types == [UserLearner]


def test_failed_write_preserves_the_previous_checkpoint(working_directory, monkeypatch):
    model = PunishmentModel(size=4, rng=1)
    model.save("run.npz")
    model.advance(5)

    def raise_disk_full(file_descriptor):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr("os.fsync", raise_disk_full)
    with pytest.raises(CooplabError, match="No space left"):
        model.save("run.npz")
    assert PunishmentModel.load("run.npz").round == 0
    assert [path.name for path in working_directory.iterdir()] == ["run.npz"]


@pytest.mark.parametrize("copy_model", [copy.copy, copy.deepcopy, lambda model: pickle.loads(pickle.dumps(model))])
@pytest.mark.parametrize("model_class", [PunishmentModel, DualProcessModel, ImitationModel])
def test_copy_continues_independently(model_class, copy_model):
    model = model_class(rng=1)
    model.advance(5)
    model_copy = copy_model(model)
    model_copy.advance(20)
    assert model.round == 5
    model.advance(20)
    assert get_state(model_copy) == get_state(model)


def test_loading_passes_arguments_to_the_init_of_a_subclass():
    class RampModel(PunishmentModel):
        def __init__(self, ramp=0.1, **parameters):
            super().__init__(**parameters)
            self.ramp = ramp

    class FixedSizeModel(PunishmentModel):
        def __init__(self):
            super().__init__(size=3)

    content = save_to_bytes(RampModel(size=3))
    loaded_model = RampModel.load(io.BytesIO(content), ramp=0.5, cost=0.2)
    assert (loaded_model.ramp, loaded_model.cost) == (0.5, 0.2)
    assert copy.deepcopy(loaded_model).ramp == 0.5
    with pytest.raises(CooplabError, match=r"FixedSizeModel.__init__ does not accept .* 'size'"):
        FixedSizeModel.load(io.BytesIO(content))
