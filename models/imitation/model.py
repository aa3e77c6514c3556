"""Imitators: the baseline for the Q-learners."""

from collections.abc import Collection
from functools import cache
from importlib import import_module
from typing import Any

from ...agents.imitator import Imitator
from ...engine.frontend.declarations import CompileOptions, read_declarations
from ...engine.frontend.game import Game
from ...engine.frontend.loader import find_rule_functions
from ...engine.frontend.operands import Luck
from ...engine.frontend.rule import Rule
from ...errors import CooplabError
from ...rules import imitators
from ...rules.randomness import StreamId
from ..base.population_model import PopulationModel
from .parameters import ImitationParameters
from .presenter import ImitationPresenter
from .spec import ImitationSpec

_FLOAT_PARAMETERS = (
    *("payoff_cc", "payoff_cd", "payoff_dc", "payoff_dd", "payoff_range"),
    *("noise", "selection", "initial_cooperation"),
)
_COMPILE_OPTIONS = CompileOptions(
    model_parameters={"self_play": bool} | dict.fromkeys(_FLOAT_PARAMETERS, float),
    luck_streams={"action": Luck(int(StreamId.ADOPTION))},
    has_single_luck=True,
)


class ImitationModel(PopulationModel):
    """Players copy neighbours with higher payoffs. rules/imitators/ has a game for each value of `rule`."""

    model_spec = ImitationSpec()
    agent_class = Imitator
    presenter_class = ImitationPresenter
    parameters: ImitationParameters

    def play_round(self) -> None:
        if self._is_sequential():
            for turn, index in enumerate(self.turns):
                self.seats[index].imitate(turn)
        else:
            self.agents.do("step")
            self.agents.do("advance")

    def update(self, **changes: object) -> None:
        rule = changes.get("rule", self.parameters.rule)
        if self._is_in_round and rule != self.parameters.rule:
            raise CooplabError(f"rule cannot change to {rule!r:.40} during a round; set it in step() or in an event")
        super().update(**changes)

    def _get_game(self) -> Game:
        return _load_imitation_game(self.parameters.rule)

    def _is_sequential(self) -> bool:
        return self._get_game().declarations.schedule == "random"

    def _get_game_parameters(self) -> dict[str, Any]:
        matrix = self.parameters.get_payoff_matrix()
        payoff_range = max(0, *matrix.values()) - min(0, *matrix.values())
        return vars(self.parameters) | matrix | {"payoff_range": payoff_range}

    def _apply_parameters(self, changed_names: Collection[str]) -> None:
        if self.population.game.source_name != self._get_game().source_name:
            self._switch_game()
        super()._apply_parameters(changed_names)

    def _switch_game(self) -> None:
        """Recreate the population for the game of the current `rule`, preserving the players' actions."""
        actions = self.population.variables["action"]
        self._create_population()
        self.population.variables["action"][:] = actions
        self.population.recompute_variables(self.population.game.schedule.derived, self.round)
        for agent in self._seats or ():
            agent._runtime = self.agent_runtime


@cache
def _load_imitation_game(rule_name: str) -> Game:
    namespace = vars(import_module(f"{imitators.__name__}.{rule_name.replace('-', '_')}"))
    source_label = f"the {rule_name} rule"
    rules = [
        Rule(name, function, source_label, is_trusted=True, is_always_double=True)
        for name, function in find_rule_functions(namespace).items()
    ]
    return Game(rules, read_declarations(namespace, source_label), source_label, _COMPILE_OPTIONS)
