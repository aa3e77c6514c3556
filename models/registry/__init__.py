"""Looks up a model's spec and class by name. A new model needs one entry in `_MODELS`."""

from collections.abc import Callable
from pathlib import Path

from ...errors import CooplabError, format_unknown_name
from ...rules.games import CATALOGUE
from ..dual_process.spec import DualProcessSpec
from ..game.spec import GameSpec
from ..imitation.spec import ImitationSpec
from ..parameters.model_spec import ModelSpec
from ..punishment.spec import PunishmentSpec
lazy from ..base.model import Model
lazy from ..dual_process.model import DualProcessModel
lazy from ..game.model import GameModel
lazy from ..imitation.model import ImitationModel
lazy from ..punishment.model import PunishmentModel

# Each lambda defers the import of a model's class, and of Mesa, until the class is needed.
_MODELS: dict[ModelSpec, Callable[[], type[Model]]] = {
    PunishmentSpec(): lambda: PunishmentModel,
    DualProcessSpec(): lambda: DualProcessModel,
    ImitationSpec(): lambda: ImitationModel,
    GameSpec(): lambda: GameModel,
}
MODEL_SPECS: dict[str, ModelSpec] = {spec.name: spec for spec in _MODELS}


def get_model_class(name: str) -> type[Model]:
    """Return the model class for `name`, a key of `MODEL_SPECS` such as "dual-process"."""
    return _MODELS[MODEL_SPECS[name]]()


def list_model_names() -> list[str]:
    """Return the models and catalogue games that can be run by name."""
    return [*(name for name in MODEL_SPECS if name != "game"), *CATALOGUE]


def find_model(name: str, base_directory: Path = Path()) -> tuple[ModelSpec, dict[str, str | Path]]:
    """Resolve the name of a model, a catalogue game or a game file to a spec, and the values that select the game."""
    if name in CATALOGUE:
        return MODEL_SPECS["game"], {"game": name}
    if name.endswith(".py"):
        return MODEL_SPECS["game"], {"game": base_directory / name}
    if name not in list_model_names():
        if name.isidentifier() and (base_directory / f"{name}.py").is_file():
            raise CooplabError(f"unknown model {name!r}; name a game file with its suffix, as {name}.py")
        raise CooplabError(format_unknown_name("model", name[:60], list_model_names()))
    return MODEL_SPECS[name], {}
