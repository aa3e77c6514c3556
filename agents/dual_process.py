"""A player who acts on intuition, or pays a cost to deliberate."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..errors import CooplabError
from ..networks.space import Space
from ..rules import dual_process as rules
from ..rules import imitation
from ..rules.actions import C, D
from ..rules.dual_process import INTUITIVE, ONE_SHOT, REPEATED, THRESHOLD
from .player import ModelParameters, Player, PlayerModel, is_cooperation

_CONTEXTS = INTUITIVE, ONE_SHOT, REPEATED


@dataclass(frozen=True)
class RoundDraws:
    """The random numbers of one round. Each learning rule fills the fields that it uses."""

    is_repeated: Sequence[bool] = ()
    """For each game, whether it is repeated."""
    uniform_pairs: Sequence[Sequence[float]] = ()
    """Pairs of uniform draws, indexed by half-edge under reinforcement and by turn under imitation."""
    mutations: Sequence[Sequence[bool]] = ()
    """Mutation flags, indexed by player and strategy component."""
    turns: Sequence[int] = ()
    """The player of each turn."""
    new_strategies: Sequence[Sequence[float]] = ()
    """The random strategy that an innovating player adopts, indexed by turn."""


class LearningParameters(ModelParameters, Protocol):
    benefit: float
    cost: float
    repeat_probability: float
    probability_step: float
    threshold_step: float
    strict: bool
    selection: float
    innovation: float


class LearningState(Protocol):
    draws: RoundDraws

    def store_tallies(self, player: int, tally_counts: Sequence[Sequence[int]]) -> None: ...


class DualProcessPlayerModel(PlayerModel, Protocol):
    """The model interface that a `DualProcessPlayer` requires."""

    @property
    def parameters(self) -> LearningParameters: ...
    @property
    def space(self) -> Space: ...
    @property
    def learning_rule(self) -> LearningState: ...
    @property
    def strategies(self) -> NDArray[np.float64]: ...


def validate_strategies(values: ArrayLike, shape: tuple[int, ...]) -> NDArray[np.float64]:
    """Return `values` as strategies broadcast to `shape`. Raise `CooplabError` unless each is from 0 to 1."""
    try:
        strategies = np.broadcast_to(np.asarray(values, float), shape)
    except ValueError, TypeError:
        raise CooplabError(f"strategies must be numbers in the shape {shape}, not {values!r:.60}") from None
    is_valid = (strategies >= 0) & (strategies <= 1)
    if not is_valid.all():
        raise CooplabError(f"each component of a strategy must be from 0 to 1, not {strategies[~is_valid][0]}")
    return strategies


def _define_component(index: int) -> Any:
    """Create a property for the strategy component at `index`."""

    def write_component(player: DualProcessPlayer, value: float) -> None:
        strategy = player.strategy.tolist()
        strategy[index] = value
        player.strategy = strategy

    return property(lambda player: float(player.strategy[index]), write_component)


class DualProcessPlayer(Player):
    """A dual-process agent. Reinforcement calls `step`, `play` and `advance`; imitation calls `imitate`.

    A subclass may override any method. The model then uses the agents engine.
    """

    _internal_names = (*Player._internal_names, "_half_edges", "_learning", "_choices", "_tallies")
    model: DualProcessPlayerModel

    def __init__(self, model: DualProcessPlayerModel, index: int) -> None:
        super().__init__(model, index)
        graph = model.space.topology.graph
        self._learning = model.learning_rule
        self._half_edges: list[int] = graph.half_edges[graph.offsets[index] : graph.offsets[index + 1]].tolist()
        """The half-edge (2 * game + endpoint) of each of the player's games. The partner's is `half_edge ^ 1`."""

    def step(self) -> None:
        """Choose a context and an action for each game."""
        draws = self._learning.draws
        self._choices = {}
        for half_edge in self._half_edges:
            context, action = self.choose(draws.is_repeated[half_edge // 2], *draws.uniform_pairs[half_edge])
            if context not in _CONTEXTS:
                raise CooplabError(f"the context that choose() returns must be 0, 1 or 2, not {context!r:.40}")
            self._choices[half_edge] = context, is_cooperation(action, "the action that choose() returns")

    def choose(self, repeated: bool, cost_of_thought: float, luck: float) -> tuple[int, bool]:
        """Return the context that the player acts in and whether it cooperates, in a one-shot or `repeated` game."""
        p_intuitive, p_one_shot, p_repeated, threshold = self.strategy.astype(np.float32).tolist()
        deliberates = rules.deliberates(cost_of_thought, threshold)
        cooperates = rules.cooperates(luck, p_intuitive, p_one_shot, p_repeated, deliberates, repeated)
        return rules.context(deliberates, repeated), cooperates

    def play(self) -> None:
        """Tally the games by context and by the player's action."""
        is_repeated, parameters = self._learning.draws.is_repeated, self.model.parameters
        tally_counts = [[0, 0, 0] for _ in range(2 * len(_CONTEXTS))]  # games, costs paid, benefits received
        for half_edge, neighbour in zip(self._half_edges, self.neighbours, strict=True):
            context, cooperates = self._choices[half_edge]
            _, partner_cooperates = neighbour._choices[half_edge ^ 1]
            pays_cost, receives_benefit = rules.exchange(is_repeated[half_edge // 2], cooperates, partner_cooperates)
            row = tally_counts[2 * context + (C if cooperates else D)]
            row[:] = row[0] + 1, row[1] + pays_cost, row[2] + receives_benefit
        self._learning.store_tallies(self.index, tally_counts)
        tallies = [
            rules.tally(game_count, paid_count, received_count, parameters.benefit, parameters.cost)
            for game_count, paid_count, received_count in tally_counts
        ]
        self._tallies = [tallies[0:2], tallies[2:4], tallies[4:6]]

    def advance(self) -> None:
        """Move each component of the strategy toward the choice with the higher payoff."""
        parameters, tallies = self.model.parameters, self._tallies
        gains = [rules.action_gain(tallies[context][C], tallies[context][D]) for context in _CONTEXTS]
        intuitive_c, intuitive_d = tallies[INTUITIVE]
        deliberate_c = rules.pooled(tallies[ONE_SHOT][C], tallies[REPEATED][C])
        deliberate_d = rules.pooled(tallies[ONE_SHOT][D], tallies[REPEATED][D])
        gains.append(
            rules.threshold_gain(
                self.threshold, intuitive_c, intuitive_d, deliberate_c, deliberate_d, parameters.strict
            )
        )
        steps = [*[parameters.probability_step] * 3, parameters.threshold_step]
        mutations = self._learning.draws.mutations[self.index]
        self.strategy[:] = list(map(rules.nudge, self.strategy.tolist(), gains, steps, mutations, strict=True))

    def imitate(self, turn: int) -> None:
        """Apply death-birth updating in `turn`: adopt a random strategy, or copy a neighbour sampled by payoff."""
        draws, parameters = self._learning.draws, self.model.parameters
        innovation_luck, selection_luck = draws.uniform_pairs[turn]
        if innovation_luck < parameters.innovation:
            self.strategy = draws.new_strategies[turn]
        elif self.neighbours:
            payoffs = [neighbour.expected_payoff() for neighbour in self.neighbours]
            role_model = self.neighbours[imitation.role_model(payoffs, parameters.selection, selection_luck)]
            self.strategy = role_model.strategy

    def expected_payoff(self) -> float:
        """Return the expected payoff summed over the games with all neighbours, minus the cost of deliberation."""
        one_shot, repeated = zip(*(neighbour.helpfulness() for neighbour in self.neighbours), strict=True)
        neighbour_sums = sum(one_shot), sum(repeated)
        parameters = self.model.parameters
        game = parameters.benefit, parameters.cost, parameters.repeat_probability
        return imitation.expected_payoff(self.helpfulness(), neighbour_sums, len(self.neighbours), self.threshold, game)

    def helpfulness(self) -> tuple[int, int]:
        """Return the fixed-point probabilities of cooperating in a one-shot and in a repeated game."""
        return imitation.helpfulness(*self.strategy.tolist())

    @property
    def strategy(self) -> NDArray[np.float64]:
        """A writable view of (p_intuitive, p_one_shot, p_repeated, threshold)."""
        return self.model.strategies[self.index, :]

    @strategy.setter
    def strategy(self, values: ArrayLike) -> None:
        self.model.strategies[self.index] = validate_strategies(values, (4,))

    p_intuitive, p_one_shot, p_repeated, threshold = map(_define_component, (*_CONTEXTS, THRESHOLD))
