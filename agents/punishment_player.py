"""Connects a `QLearner` to the population's arrays, and to the functions that a `rules=` file overrides."""

import functools
from collections.abc import Callable
from typing import Any, Protocol

import numpy as np

from ..engine.frontend.operands import Reduction, Variable
from ..engine.frontend.rule_overrides import PAPER_FUNCTIONS
from ..engine.runtime.agent_runtime import AgentRuntime
from ..errors import CooplabError
from .rule_player import COOPERATE, DEFECT, RulePlayer, RulePlayerModel, define_table, define_variable


class PunishmentInputs:
    """The arguments that all Q-learners of a model pass to the paper's functions, in addition to their variables.

    Under single precision each parameter is a NumPy float32, which makes those functions compute in 32 bits.
    """

    averaged: bool
    payoff_cc: float
    payoff_cd: float
    payoff_dc: float
    payoff_dd: float
    fine: float
    cost: float
    punish_probability: float
    learning_rate: float
    discount: float
    exploration: float

    def __init__(self, runtime: AgentRuntime) -> None:
        self._runtime = runtime
        rules = runtime.game.all_rules
        self.replaced_rules = {name for name, rule in rules.items() if rule.function is not PAPER_FUNCTIONS.get(name)}
        self.to_precision: Callable[[float], Any] = (
            np.float32 if runtime.population.layout.precision == "single" else float
        )
        cooperates, punishes = Variable("action", equals=COOPERATE), Variable("punishes")
        self.count_cooperating = runtime.get_operand_reader("state", Reduction("sum", cooperates))
        self.count_punishing = runtime.get_operand_reader("state", Reduction("sum", punishes))
        streams = runtime.game.options.luck_streams
        self.draw_policy_luck = runtime.get_operand_reader("policy", streams["policy"])
        self.draw_punishment_luck = runtime.get_operand_reader("punishment", streams["punishment"])
        self.copy_parameters()

    def copy_parameters(self) -> None:
        for name, value_type in self._runtime.game.options.model_parameters.items():
            value = self._runtime.population.parameters[name]
            setattr(self, name, self.to_precision(value) if value_type is float else value)


def replaceable[M: Callable[[Any], Any]](rule_name: str) -> Callable[[M], M]:
    """Return a decorator that dispatches a method to the function `rule_name`, if the model's `rules` define it."""

    def decorate(method: Any) -> Any:
        @functools.wraps(method)
        def dispatch(player: PunishmentPlayer) -> object:
            if rule_name in player._inputs.replaced_rules:
                return player._runtime.evaluate_rule(rule_name, player.index)
            return method(player)

        return dispatch

    return decorate


class PunishmentPlayerModel(RulePlayerModel, Protocol):
    """The model interface that a `PunishmentPlayer` requires."""

    @property
    def agent_inputs(self) -> PunishmentInputs: ...


class PunishmentPlayer(RulePlayer):
    _internal_names = (*RulePlayer._internal_names, "_inputs")

    q_table = define_table("q")
    state = define_variable("state", "The number of cooperators among the neighbours and the player itself.")
    payoff = define_variable("payoff", "The payoff of the last round, including fines and costs.")

    def __init__(self, model: PunishmentPlayerModel, index: int) -> None:
        super().__init__(model, index)
        self._inputs = model.agent_inputs

    @property
    def punishes(self) -> bool:
        return self._runtime.current["punishes"][self.index]  # type: ignore[no-any-return]

    @punishes.setter
    def punishes(self, value: bool) -> None:
        if value and not self.cooperates:
            raise CooplabError("punishes cannot be True while cooperates is False; set cooperates first")
        self._set_action(COOPERATE if self.cooperates else DEFECT)
        self._set_punishment(value)

    def reward(self) -> float:
        """Return the reward of the current round if one is in progress, and otherwise of the last."""
        if self._runtime.is_playing:
            self._runtime.current["reward"][self.index] = self._compute_reward()
        return self._runtime.current["reward"][self.index]  # type: ignore[no-any-return]

    def play(self) -> None:
        raise NotImplementedError

    def _compute_reward(self) -> float:
        raise NotImplementedError

    def _compute_variable(self, name: str) -> None:
        if name == "payoff":
            self.play()
        elif name == "reward" and "reward" not in self._inputs.replaced_rules:
            if "payoff" in self._runtime.game.schedule.recomputed:
                self.play()
            self._runtime.current["reward"][self.index] = self._compute_reward()
        else:
            self._store_variable(name, self._runtime.evaluate_rule(name, self.index))

    def _set_action(self, action: int) -> None:
        current, index = self._runtime.current, self.index
        current["action"][index] = action
        current["policy"][index] = action == COOPERATE
        current["punishment"][index] = current["punishes"][index] = False

    def _set_punishment(self, decision: bool) -> None:
        if decision is not False:  # `_set_action` has already stored False
            current, index = self._runtime.current, self.index
            decision = self._runtime.validate_value("punishment", decision, index)
            current["punishment"][index] = decision
            current["punishes"][index] = decision and current["action"][index] == COOPERATE

    def _set_payoff(self, payoff: float) -> None:
        self._runtime.current["payoff"][self.index] = payoff

    def _set_state(self, state: int) -> None:
        self._runtime.current["state"][self.index] = state

    def _validate_state(self, state: object) -> int:
        if type(state) is int and 0 <= state < len(self._entries):
            return state
        return self._runtime.validate_value("state", state, self.index)  # type: ignore[no-any-return]

    def _apply_replaced_update(self, reward: float, next_state: int) -> float:
        """Return the new Q value from the user's `update`, temporarily writing `next_state` to the array it reads."""
        runtime, index = self._runtime, self.index
        states = runtime.current["state"]
        state = states[index]
        runtime.previous["state"][index] = state
        states[index] = next_state
        new_q = runtime.evaluate_rule(
            "update", index, overrides={Variable("reward"): float(self._inputs.to_precision(reward))}
        )
        states[index] = state
        return new_q  # type: ignore[no-any-return]
