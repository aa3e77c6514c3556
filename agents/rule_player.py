"""The base class of the agents of a game. It maps their attributes to the arrays that the compiled engine uses."""

from functools import cached_property
from typing import Any, Protocol

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..engine.runtime.agent_runtime import AgentRuntime
from ..engine.runtime.population import Population
from ..errors import CooplabError
from ..rules.actions import Action, C, D
from ..rules.markers import Owner
from .player import Player, PlayerModel, is_cooperation

COOPERATE, DEFECT = int(C), int(D)  # an int is a faster index than an enum member


class RulePlayerModel(PlayerModel, Protocol):
    """The model interface that a `RulePlayer` requires."""

    @property
    def agent_runtime(self) -> AgentRuntime: ...
    @property
    def population(self) -> Population: ...
    def mark_arrays_exposed(self) -> None: ...


class RulePlayer(Player):
    _internal_names = (*Player._internal_names, "_runtime", "_entries")
    model: RulePlayerModel

    def __init__(self, model: RulePlayerModel, index: int) -> None:
        super().__init__(model, index)
        self._runtime = model.agent_runtime

    @property
    def cooperates(self) -> bool:
        return self._runtime.current["action"][self.index] == COOPERATE  # type: ignore[no-any-return]

    @cooperates.setter
    def cooperates(self, value: bool | Action) -> None:
        self._set_action(COOPERATE if is_cooperation(value, "cooperates") else DEFECT)

    def _compute_variable(self, name: str) -> None:
        """Compute and store the variable `name`.

        Under the random schedule, each read of a recomputed variable calls this.
        """
        raise NotImplementedError

    def _set_action(self, action: int) -> None:
        self._runtime.current["action"][self.index] = action

    def _store_variable(self, name: str, value: object) -> None:
        runtime = self._runtime
        runtime.current[name][self.index] = runtime.validate_value(name, value, self.index)

    @cached_property
    def _entries(self) -> Any:
        """The player's tables as a memoryview, whose scalar access is several times faster than NumPy's."""
        return self._runtime.tables.get_player_table(self.index).data  # type: ignore[union-attr]

    def _get_table(self, name: str) -> NDArray[Any]:
        game = self._runtime.game
        if name not in game.updates and not (name in game.decisions and game.specs[name].owner is Owner.PLAYER):
            raise AttributeError(f"the players of {game} have no table {name}")
        self.model.mark_arrays_exposed()
        return self._runtime.population.get_table(name, self.index)

    def _fill_table(self, name: str, values: ArrayLike) -> None:
        table = self._get_table(name)
        try:
            table[...] = np.asarray_chkfinite(np.broadcast_to(values, table.shape), table.dtype)
        except ValueError, TypeError:
            raise CooplabError(
                f"{name}_table must be finite numbers in the shape {table.shape}, not {values!r:.60}"
            ) from None


def define_variable(name: str, description: str) -> Any:
    """Create a property for the game variable `name`, with `description` as its docstring."""

    def read_variable(player: RulePlayer) -> object:
        return player._runtime.current[name][player.index]

    return property(read_variable, lambda player, value: player._store_variable(name, value), doc=description)


def define_table(name: str) -> Any:
    """Create a property for the player's table `name`."""
    return property(
        lambda player: player._get_table(name),
        lambda player, values: player._fill_table(name, values),
        doc="A writable view of the shape (states, actions).",
    )
