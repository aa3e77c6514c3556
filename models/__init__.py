"""The Mesa models, with their parameters, spaces and checkpoints."""

# Lazy, since Mesa and Numba take a second to import, which `cooplab --help` should not wait for.
lazy from ..engine.frontend.rule_overrides import Rules
lazy from ..networks.readers.files import read_network
lazy from .base.model import Model
lazy from .dual_process.model import DualProcessModel
lazy from .game.model import GameModel
lazy from .imitation.model import ImitationModel
lazy from .punishment.model import PunishmentModel
lazy from .registry import KINDS

__all__ = ["DualProcessModel", "GameModel", "ImitationModel", "PunishmentModel", "Rules", "model_class", "read_network"]


def model_class(name: str) -> type[Model]:
    """The class behind a name in the registry, such as "dual-process"."""
    return KINDS[name].model_class  # type: ignore[no-any-return]
