"""Q-learners with peer punishment (Zhao, Zheng, Zhang, Zhang and Chen, arXiv:2401.16073)."""

from collections.abc import Collection, Mapping
from typing import TYPE_CHECKING, Any, cast

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ...agents.punishment_player import PunishmentInputs, PunishmentPlayerModel
from ...agents.q_learner import QLearner
from ...engine.frontend.game import Game
from ...engine.frontend.rule_overrides import get_paper_rules
from ...rules.actions import C, D
from ..base.population_model import MAX_REPORTED_STATES, PopulationModel
from .initial_conditions import create_cooperator_mask
from .parameters import PunishmentParameters
from .presenter import PunishmentPresenter
from .spec import PunishmentSpec

_MAX_REPORTED_LATTICE_STATES = 64


class PunishmentModel(PopulationModel):
    """Players learn to cooperate or defect with their neighbours, and some cooperators pay to fine defectors.

    >>> model = PunishmentModel(size=100, fine=1.0, cost=0.5, rng=1)
    >>> model.advance(100_000)

    rules/q_learning.py defines the game, and docs/reference.md lists the parameters.
    """

    model_spec = PunishmentSpec()
    agent_class = QLearner
    presenter_class = PunishmentPresenter
    parameters: PunishmentParameters
    _agent_inputs: PunishmentInputs | None

    def play_round(self) -> None:
        if self._is_sequential():
            for turn, index in enumerate(self.turns):
                self.seats[index].take_turn(turn)
            return
        self.agent_runtime.begin_round(self.round + 1)  # an overriding method may have edited the players
        self.agents.do("step")
        self.agents.do("play")
        self.agents.do("advance")

    @property
    def states(self) -> NDArray[Any]:
        return self.variable("state")

    @property
    def punishers(self) -> NDArray[np.bool_]:
        return self.variable("punishes")

    @property
    def agent_inputs(self) -> PunishmentInputs:
        """The arguments that the agents pass to the functions in rules/q_learning.py."""
        if self._agent_inputs is None:
            self._agent_inputs = PunishmentInputs(self.agent_runtime)
        return self._agent_inputs

    def inspect(self, index: int) -> dict[str, Any]:
        """Return the action, state and Q table of the player at `index`, with its last payoff and reward."""
        player_values = super().inspect(index)
        return {
            name: player_values[name] for name in ("cooperates", "punishes", "state", "payoff", "reward", "q_table")
        }

    def _resolve_parameters(self, keywords: Mapping[str, object]) -> PunishmentParameters:
        parameters = cast(PunishmentParameters, super()._resolve_parameters(keywords))
        current_rules = parameters.rules and parameters.rules.reload_globals()
        return parameters if current_rules is parameters.rules else parameters.with_values(rules=current_rules)

    def _get_game(self) -> Game:
        return (self.parameters.rules or get_paper_rules()).game

    def _get_game_parameters(self) -> dict[str, Any]:
        parameters = self.parameters
        return vars(parameters) | parameters.get_payoff_matrix() | {"averaged": parameters.reward == "mean"}

    def _apply_parameters(self, changed_names: Collection[str]) -> None:
        super()._apply_parameters(changed_names)
        if self._agent_inputs:
            self._agent_inputs.copy_parameters()

    def _get_max_reported_states(self) -> int:
        return _MAX_REPORTED_LATTICE_STATES if self.space.is_lattice else MAX_REPORTED_STATES

    def _initialise_state(self) -> None:
        self._agent_inputs = None
        super()._initialise_state()
        if self.parameters.start != "random":
            cooperator_mask = create_cooperator_mask(self.parameters)
            self._set_actions(cooperator_mask, C)
            self._set_actions(~cooperator_mask, D)
            population = self.population
            population.variables["state"][:] = 0  # a rule may read `previous_state`
            population.recompute_variables(
                [name for name in population.game.schedule.initial_rules if name != "action"], 0
            )

    def get_painted_values(self, action: int) -> dict[str, bool]:
        return {"policy": action == C, "punishment": False, "punishes": False}

    def _get_player_columns(self) -> dict[str, ArrayLike]:
        return {**super()._get_player_columns(), "punishes": self.punishers.ravel(), "state": self.states.ravel()}


if TYPE_CHECKING:  # makes mypy check that the model implements its agents' protocol
    _: type[PunishmentPlayerModel] = PunishmentModel
