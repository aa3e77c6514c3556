"""The two learning rules of dual-process players. Each can play a round in the compiled or in the agents engine."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import NDArray

from ...agents.dual_process import RoundDraws
from ...engine.runtime.topology import Graph
from ...rules import dual_process as rules
from ...rules.imitation import pick
from ...rules.randomness import StreamId
from .kernels import death_birth, reinforcement, statistics
from .kernels.random_arrays import draw_bits_and_uniforms, draw_uniforms
from .kernels.tallies import pack_tally
from .parameters import DualProcessParameters

_UNBOUNDED_WINDOW = 2**62


class LearningRule(ABC):
    def __init__(self, graph: Graph, seed: int, parameters: DualProcessParameters) -> None:
        self.graph, self.seed = graph, seed
        self.arrays = reinforcement.allocate_arrays(graph)
        self.strategies: NDArray[np.float64] = self.arrays.strategies[:, : graph.player_count].T
        self.stable_round_count = np.zeros(1, np.int64)
        """The number of consecutive rounds in which at most one player changed. An array, for the checkpoint."""
        self.accumulated_statistics = np.zeros(statistics.STATISTIC_COUNT)
        """The sum of each round's statistics over the second half of an imitation run."""
        self.draws = RoundDraws()
        self.apply_parameters(parameters)

    def apply_parameters(self, parameters: DualProcessParameters) -> None:
        self.parameters = parameters
        self.settings = reinforcement.Settings(*(vars(parameters)[name] for name in reinforcement.Settings._fields))
        self.game = parameters.benefit, parameters.cost, parameters.repeat_probability

    @property
    def has_converged(self) -> bool:
        return bool(self.stable_round_count[0] >= rules.CONVERGENCE_WINDOW)

    @abstractmethod
    def play_compiled(self, first_round: int, round_count: int) -> int:
        """Play up to `round_count` rounds from `first_round`.

        Return the number played, which is lower on convergence.
        """

    @abstractmethod
    def play_with_agents(self, round: int, play_round: Callable[[], None]) -> None:
        """Fill `draws` for the agents to read, and call `play_round`."""

    def store_tallies(self, player: int, tally_counts: Sequence[Sequence[int]]) -> None:
        """Store the `tally_counts` of `player`: (games, costs paid, benefits received) by context and action."""
        self.arrays.tallies[:, player] = [pack_tally(*row) for row in tally_counts]

    def compute_statistics(self) -> NDArray[np.float64]:
        totals = np.zeros(statistics.STATISTIC_COUNT)
        self._add_statistics(totals)
        return totals

    def compute_rates(self, totals: list[float], round: int) -> tuple[float, float]:
        """Return the expected shares of cooperative and of deliberated actions, computed from `totals`."""
        repeat_probability = self.settings.repeat_probability
        action_count = totals[statistics.INTUITION_WEIGHT] + totals[statistics.DELIBERATION_WEIGHT]
        cooperation_count = (
            totals[statistics.WEIGHTED_INTUITIVE]
            + (1 - repeat_probability) * totals[statistics.WEIGHTED_ONE_SHOT]
            + repeat_probability * totals[statistics.WEIGHTED_REPEATED]
        )
        return cooperation_count / action_count, totals[statistics.DELIBERATION_WEIGHT] / action_count

    def _add_statistics(self, totals: NDArray[np.float64]) -> None:
        statistics.add_statistics(self.arrays.strategies, self.arrays.tallies, self.graph.degrees, totals)


class Reinforcement(LearningRule):
    """The rule that moves each strategy component toward the choice with the higher payoff in this round."""

    def play_compiled(self, first_round: int, round_count: int) -> int:
        # A converged run continues only if an event is pending, and must not stop again immediately.
        convergence_window = _UNBOUNDED_WINDOW if self.has_converged else rules.CONVERGENCE_WINDOW
        played_count, self.stable_round_count[0] = reinforcement.play_rounds(
            self.arrays,
            self.arrays.tallies.reshape(-1),
            self.settings,
            self.seed,
            first_round,
            round_count,
            int(self.stable_round_count[0]),
            convergence_window,
        )
        return played_count

    def play_with_agents(self, round: int, play_round: Callable[[], None]) -> None:
        player_count, game_count = self.graph.player_count, self.graph.edge_count
        game_type_draws = draw_uniforms(self.seed, round, StreamId.GAME_TYPE, game_count)
        _, choice_draws = draw_bits_and_uniforms(self.seed, round, StreamId.DELIBERATION, 2 * game_count)
        _, mutation_draws = draw_bits_and_uniforms(self.seed, round, StreamId.MUTATION, 2 * player_count)
        self.draws = RoundDraws(
            is_repeated=(game_type_draws < self.settings.repeat_probability).tolist(),
            uniform_pairs=choice_draws.T.tolist(),
            mutations=(mutation_draws < self.settings.mutation).reshape(4, -1).T.tolist(),
        )
        previous_strategies = self.strategies.copy()
        play_round()
        changed_count = int((self.strategies != previous_strategies).any(axis=1).sum())
        self.stable_round_count[0] = rules.quiet_rounds(int(self.stable_round_count[0]), changed_count)

    def compute_rates(self, totals: list[float], round: int) -> tuple[float, float]:
        """Return the observed cooperation and deliberation shares, or their expected values if `round` is 0."""
        if not round:
            return super().compute_rates(totals, round)
        action_count = 2 * self.graph.edge_count
        return totals[statistics.COOPERATION_COUNT] / action_count, totals[statistics.DELIBERATION_COUNT] / action_count


class DeathBirth(LearningRule):
    """The rule in which random players in turn copy a neighbour, weighted by payoff.

    Measures are averages over the second half.
    """

    def __init__(self, graph: Graph, seed: int, parameters: DualProcessParameters) -> None:
        super().__init__(graph, seed, parameters)
        self._imitation_arrays = death_birth.allocate_arrays(graph)

    def play_compiled(self, first_round: int, round_count: int) -> int:
        death_birth.play_rounds(
            self._imitation_arrays,
            self.arrays.strategies,
            self.game,
            self.parameters.selection,
            self.parameters.innovation,
            self.seed,
            first_round,
            round_count,
            self._get_burn_in_rounds(),
            self.accumulated_statistics,
        )
        return round_count

    def play_with_agents(self, round: int, play_round: Callable[[], None]) -> None:
        player_count = self.graph.player_count
        turn_bits, _ = draw_bits_and_uniforms(self.seed, round, StreamId.TURN, player_count)
        _, adoption_draws = draw_bits_and_uniforms(self.seed, round, StreamId.ADOPTION, player_count)
        new_strategies = draw_uniforms(self.seed, round, StreamId.NEW_STRATEGY, 4 * player_count)
        self.draws = RoundDraws(
            turns=[pick(bits, player_count) for bits in turn_bits.tolist()],
            uniform_pairs=adoption_draws.T.tolist(),
            new_strategies=new_strategies.reshape(-1, 4).tolist(),
        )
        play_round()
        if round > self._get_burn_in_rounds():
            self._add_statistics(self.accumulated_statistics)

    def compute_statistics(self) -> NDArray[np.float64]:
        return self.accumulated_statistics if self.accumulated_statistics.any() else super().compute_statistics()

    def _get_burn_in_rounds(self) -> int:
        return self.parameters.get_last_round() // 2
