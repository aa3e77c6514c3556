"""Dual-process players on a network (Mastrandrea, Boncinelli and Bilancini, arXiv:2306.11376)."""

import math
from collections.abc import Collection
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ...agents.dual_process import DualProcessPlayer, DualProcessPlayerModel, validate_strategies
from ...rules import imitation
from ...rules.dual_process import STRATEGY_COMPONENTS, THRESHOLD
from ...rules.randomness import StreamId
from ..base.model import Model
from .kernels import statistics
from .kernels.random_arrays import draw_uniforms
from .learning import DeathBirth, LearningRule, Reinforcement
from .parameters import DualProcessParameters
from .presenter import DualProcessPresenter
from .spec import DualProcessSpec


def _define_measure(name: str, description: str) -> Any:
    """Create a read-only property that returns the entry `name` of `measures()`."""
    return property(lambda model: model.measures()[name], doc=description)


class DualProcessModel(Model):
    """Players act on intuition, or pay to deliberate and learn whether a game is one-shot or repeated.

    >>> model = DualProcessModel(players=100, degree=8, repeat_probability=0.4, rng=1)
    >>> model.run_model()

    With `learning="imitation"`, the measures in the second half of a run are averages over that half.
    """

    model_spec = DualProcessSpec()
    agent_class = DualProcessPlayer
    presenter_class = DualProcessPresenter
    parameters: DualProcessParameters
    learning_rule: LearningRule

    def play_round(self) -> None:
        if isinstance(self.learning_rule, DeathBirth):
            for turn, index in enumerate(self.learning_rule.draws.turns):
                self.seats[index].imitate(turn)
        else:
            self.agents.do("step")
            self.agents.do("play")
            self.agents.do("advance")

    p_intuitive = _define_measure("p_intuitive", "The mean probability of cooperating on intuition.")
    p_one_shot = _define_measure("p_one_shot", "The mean probability of cooperating deliberately in a one-shot game.")
    p_repeated = _define_measure("p_repeated", "The mean probability of cooperating deliberately in a repeated game.")
    threshold = _define_measure("threshold", "The mean of the maximum cost that a player pays to deliberate.")
    freq_intuitive = _define_measure("freq_intuitive", "`p_intuitive`, weighted by each player's rate of intuition.")
    freq_one_shot = _define_measure("freq_one_shot", "`p_one_shot`, weighted by each player's rate of deliberation.")
    freq_repeated = _define_measure("freq_repeated", "`p_repeated`, weighted by each player's rate of deliberation.")
    cooperation = _define_measure("cooperation", "The share of C in the last round; in round 0, its expected value.")
    deliberation = _define_measure("deliberation", "The share of the last round's actions that were deliberated.")

    @property
    def strategies(self) -> NDArray[np.float64]:
        """A writable (players, 4) array of p_intuitive, p_one_shot, p_repeated and threshold, ordered as `names`."""
        self.mark_arrays_exposed()
        return self.learning_rule.strategies

    @strategies.setter
    def strategies(self, values: ArrayLike) -> None:
        self.strategies[...] = validate_strategies(values, (self.players, 4))

    @property
    def settled(self) -> bool:
        """Whether at most one player changed in each of the last 100 rounds, with no later edit or pending event."""
        rule = self.learning_rule
        if not rule.has_converged or self._get_next_event_time() < math.inf:
            return False
        if self._has_exposed_arrays and not np.array_equal(self._converged_strategies, rule.strategies):
            rule.stable_round_count[0] = 0
            return False
        return True

    @property
    def mean_payoff(self) -> float:
        """The mean over the players of the expected payoff per round, minus the cost of deliberation."""
        strategies, graph = self.learning_rule.strategies, self.space.topology.graph
        probabilities = np.array([imitation.helpfulness(*strategy) for strategy in strategies.tolist()], float)
        neighbour_sums = np.zeros_like(probabilities)
        np.add.at(neighbour_sums, graph.edges.ravel(), probabilities[graph.edges[:, ::-1].ravel()])
        # The scalar formula broadcasts over arrays of all players.
        columns: list[Any] = [probabilities.T, neighbour_sums.T, graph.degrees, strategies[:, THRESHOLD]]
        return float(np.mean(imitation.expected_payoff(*columns, self.learning_rule.game)))  # type: ignore[call-arg]

    @property
    def last_round(self) -> int:
        return self.parameters.get_last_round()

    def run_model(self) -> None:
        """Run to the end. This collects a single row, unless `rounds_per_step` is set or `step` is overridden."""
        if self.parameters.rounds_per_step or self._has_user_step:
            super().run_model()
        while self.running:
            self.advance(self.last_round - self.round)

    def measures(self) -> dict[str, Any]:
        totals: list[float] = self.learning_rule.compute_statistics().tolist()
        player_count = totals[statistics.PLAYER_COUNT]
        cooperation, deliberation = self.learning_rule.compute_rates(totals, self.round)

        def compute_weighted_mean(sum_index: int, weight_index: int) -> float:
            return totals[sum_index] / totals[weight_index] if totals[weight_index] else math.nan

        return {
            "round": self.round,
            "settled": self.settled,
            **{name: totals[index] / player_count for index, name in enumerate(STRATEGY_COMPONENTS)},
            "freq_intuitive": compute_weighted_mean(statistics.WEIGHTED_INTUITIVE, statistics.INTUITION_WEIGHT),
            "freq_one_shot": compute_weighted_mean(statistics.WEIGHTED_ONE_SHOT, statistics.DELIBERATION_WEIGHT),
            "freq_repeated": compute_weighted_mean(statistics.WEIGHTED_REPEATED, statistics.DELIBERATION_WEIGHT),
            "cooperation": cooperation,
            "deliberation": deliberation,
        }

    def neighbours_of(self, index: int) -> list[int]:
        """Return the neighbours of the player at `index` in the order of its games, including on a lattice."""
        return self.space.topology.graph.get_neighbours(index)

    def _initialise_state(self) -> None:
        rule_class = DeathBirth if self.parameters.learning == "imitation" else Reinforcement
        self.learning_rule = rule_class(self.space.topology.graph, self.seed, self.parameters)
        initial_components = draw_uniforms(self.seed, 0, StreamId.INITIAL_STRATEGY, 4 * self.players)
        self.learning_rule.strategies[...] = initial_components.reshape(-1, 4)
        self._converged_strategies: NDArray[np.float64] = np.empty(0)
        """A copy of the strategies at convergence, for detecting later edits."""

    def _apply_parameters(self, changed_names: Collection[str]) -> None:
        self.learning_rule.apply_parameters(self.parameters)
        if any(map(self._affects_dynamics, changed_names)):
            self.learning_rule.stable_round_count[0] = 0  # the strategies may change again

    def _play_compiled(self, round_count: int) -> int:
        played_count = self.learning_rule.play_compiled(self.round + 1, round_count)
        self._record_convergence()
        return played_count

    def _play_with_agents(self) -> None:
        self.learning_rule.play_with_agents(self.round + 1, self.play_round)
        self._record_convergence()

    def _record_convergence(self) -> None:
        if self.learning_rule.has_converged:
            self._converged_strategies = self.learning_rule.strategies.copy()

    def _get_player_columns(self) -> dict[str, ArrayLike]:
        return dict(zip(STRATEGY_COMPONENTS, self.learning_rule.strategies.T, strict=True))

    def _get_state_arrays(self) -> dict[str, NDArray[Any]]:
        rule = self.learning_rule
        return {
            "strategies": rule.strategies,
            "tallies": rule.arrays.tallies[:, : self.players],
            "quiet": rule.stable_round_count,
            "averaged": rule.accumulated_statistics,
        }

    def _finish_loading(self, missing_arrays: Collection[str]) -> None:
        super()._finish_loading(missing_arrays)
        self._record_convergence()

    def _find_invalid_state(self) -> str | None:
        strategies = self.learning_rule.strategies
        return None if 0 <= strategies.min() <= strategies.max() <= 1 else "a strategy is outside [0, 1]"


if TYPE_CHECKING:  # makes mypy check that the model implements its agents' protocol
    _: type[DualProcessPlayerModel] = DualProcessModel
