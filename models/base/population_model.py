"""The base class of the models that run a game in the engine. Each player takes one action per round."""

import multiprocessing
import warnings
from collections.abc import Collection
from contextlib import suppress
from functools import cache, partial
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
lazy from loky import cpu_count

from ...agents.player import is_cooperation
from ...agents.rule_player import RulePlayerModel
from ...engine.backends.opencl.devices import Device
from ...engine.frontend.game import Game
from ...engine.frontend.operands import Variable, find_variables
from ...engine.runtime.agent_runtime import AgentRuntime
from ...engine.runtime.derived_topologies import SparseLattice
from ...engine.runtime.population import MAX_COUNTED_ROUNDS, Population
from ...errors import CooplabError, RuleFault, StaysOnCpu, format_unknown_name
from ...rules.actions import Action
from ...rules.markers import Owner
from ..mesa_adapter.memory import require_memory
from ..parameters.changes import PAINT, Change
from ..parameters.common import format_cpu_reason
from .model import Model
from .policies import compute_policy_shares

MEAN_WINDOW = MAX_COUNTED_ROUNDS
"""The number of final rounds over which cooperation is averaged, as in the punishment paper."""
MAX_REPORTED_STATES = 16
"""The maximum number of states with columns in `measures()`. A hub of a network can have thousands of states."""
_ALL_STATES = 2**62


class PopulationModel(Model):
    population: Population
    _agent_runtime: AgentRuntime | None

    # Hooks for the concrete models.

    def _get_game(self) -> Game:
        raise NotImplementedError

    def _get_game_parameters(self) -> dict[str, Any]:
        """Return a value for each of the game's parameters."""
        return vars(self.parameters)

    def _is_sequential(self) -> bool:
        return bool(self.parameters.get_builtin_value("schedule") == "random")

    def _get_max_reported_states(self) -> int:
        return MAX_REPORTED_STATES

    # Measures.

    @property
    def actions(self) -> NDArray[np.bool_]:
        """A read-only copy of the actions, True for C: (L, L) on a lattice, otherwise in the order of `names`."""
        return self._reshape_to_space(self._require_population_with_actions().find_cooperators())

    @property
    def cooperation(self) -> float:
        """The share of cooperators in the current round."""
        return self._count_cooperators() / self.players

    @property
    def cooperation_mean(self) -> float:
        """The share of cooperators over the last 500 rounds: the paper's f_C."""
        round_count = min(self.round, MEAN_WINDOW)
        self._require_population_with_actions()
        if not round_count:
            return self.cooperation
        return int(self._cooperator_counts.sum()) / (round_count * self.players)

    @property
    def state_density(self) -> NDArray[np.float64]:
        """The share of players in each state."""
        return _make_read_only(self.population.compute_statistics(_ALL_STATES)[0])

    @property
    def delta_q(self) -> NDArray[np.float64]:
        """The mean of Q[s, C] - Q[s, D] for each state s. Above 0, players prefer to cooperate."""
        return _make_read_only(self.population.compute_statistics(_ALL_STATES)[1])

    @property
    def absorbed(self) -> bool:
        if not self.population.absorption or self.uses_agents_engine or self._has_user_step:
            return False
        actions = self.population.variables["action"]
        return bool(actions.min() == actions.max())

    @property
    def mean_payoff(self) -> float:
        """The mean of the players' payoffs in the last round."""
        payoffs = self.variable("payoff")
        return float(payoffs.sum(dtype=np.float64)) / payoffs.size

    def policies(self) -> dict[str, float]:
        """Return the share of players with each greedy policy. "DDCCCC" prefers D in states 0 and 1, else C."""
        return compute_policy_shares(self.population.tables, self.population.game.actions)

    def variable(self, name: str) -> NDArray[Any]:
        """Return each player's value of the game variable `name`, as a read-only copy shaped like `actions`.

        A variable of links, ends, groups or members has a value for each of those, and an array has a further axis.
        """
        variables = self.population.game.variables
        if name not in variables:
            raise CooplabError(format_unknown_name("variable", name, variables))
        spec = variables[name]
        values = np.stack([self.population.variables[element_name] for element_name in spec.element_names], axis=-1)
        shape = {Owner.PLAYER: self.space.topology.shape, Owner.MODEL: ()}.get(spec.owner, (len(values),))
        return _make_read_only(values.reshape(*shape, -1) if spec.is_array else values.reshape(shape))

    def preferences(self, state: int) -> NDArray[np.floating]:
        """Return each player's Q[state, C] - Q[state, D]."""
        tables = self.population.tables
        if tables is None:
            raise CooplabError(f"preferences() requires Q tables, and {self.population.game} has none")
        if not 0 <= state < tables.max_state_count:
            raise CooplabError(f"state must be from 0 to {tables.max_state_count - 1}, not {state}")
        return self._reshape_to_space(tables.get_preferences(state))

    def measures(self) -> dict[str, Any]:
        row = {"round": self.round, "cooperation": self.cooperation, "cooperation_mean": self.cooperation_mean}
        if self._state_columns:
            statistics = self.population.compute_statistics(self._get_max_reported_states())
            row.update(zip(self._state_columns, statistics.ravel().tolist(), strict=True))
        return row

    def inspect(self, index: int) -> dict[str, Any]:
        """Return the variables and tables of the player at `index`, without creating agents."""
        if not 0 <= index < self.players:
            raise CooplabError(f"index must be from 0 to {self.players - 1}, not {index}")
        population, game = self.population, self.population.game
        player_values: dict[str, Any] = {}
        if game.actions:
            player_values["cooperates"] = game.is_cooperative(population.variables["action"][index])
        for name, spec in game.variables.items():
            if spec.owner is Owner.PLAYER:
                elements = [population.variables[element_name][index].item() for element_name in spec.element_names]
                player_values[name] = elements if spec.is_array else elements[0]
        tables = [*game.updates, *(name for name in game.decisions if name in player_values)]
        return player_values | {f"{name}_table": population.get_table(name, index).tolist() for name in tables}

    # Painting.

    @property
    def can_paint(self) -> bool:
        """Whether a painted action affects the next round: through a table, or because a rule reads it."""
        game = self.population.game
        operands = [operand for rule in game.rules.values() for operand in rule.operands.values()]
        variables = [variable for operand in operands for variable in find_variables(operand)]
        reads_previous_action = any(variable.name == "action" and variable.is_previous for variable in variables)
        return bool(game.updates or self.find_action_initialised_variables()) or reads_previous_action

    def paint(self, mask: ArrayLike, action: bool | Action | str) -> None:
        """Set the action of the players in `mask`, which is shaped like `actions`.

        `action` is True or C, False or D, or an action's name. The players' tables are reordered to prefer it, because
        the next round would otherwise revert it.
        """
        topology, game = self.space.topology, self.population.game
        mask = np.asarray(mask)
        if isinstance(topology, SparseLattice) and mask.shape == topology.lattice.shape:
            mask = mask.ravel()[topology.positions]
        if mask.dtype != bool or mask.shape not in ((), topology.shape):
            raise CooplabError(
                f"mask must have the dtype bool and the shape {topology.shape}, not {mask.dtype} and {mask.shape}"
            )
        if not self.can_paint:
            raise CooplabError(f"cannot paint, because no rule of {game} reads the last action; set a variable instead")
        action_index = self._parse_action(action)

        flat_mask = np.broadcast_to(mask, topology.shape).ravel()
        self._set_actions(flat_mask, action_index)
        if "state" in game.rules:
            self.population.recompute_variables(["state"], self.round, flat_mask | topology.find_adjacent(flat_mask))
        if painted_players := tuple(np.flatnonzero(flat_mask).tolist()):
            self._log_change(Change(self.round, PAINT, game.actions[action_index], players=painted_players))

    def apply(self, change: Change) -> None:
        if change.players:
            mask = np.zeros(self.players, bool)
            mask[list(change.players)] = True
            self.paint(mask.reshape(self.space.topology.shape), change.value)
        else:
            super().apply(change)

    def _parse_action(self, action: object) -> int:
        actions = self.population.game.actions
        if not isinstance(action, str):
            return (
                int(action)
                if isinstance(action, Action)
                else self.population.game.find_action(is_cooperation(action, "action"))
            )
        if action not in actions:
            raise CooplabError(format_unknown_name("action", action, actions))
        return actions.index(action)

    def _set_actions(self, mask: NDArray[np.bool_], action: int) -> None:
        self.population.set_actions(mask, action)
        self.population.restart_variables(self.find_action_initialised_variables(), mask)
        for name, value in self.get_painted_values(action).items():
            self.population.variables[name][mask] = value

    def get_painted_values(self, action: int) -> dict[str, bool]:
        """Return the values that painting `action` assigns to other variables."""
        return {}

    def find_action_initialised_variables(self) -> list[str]:
        """Return the variables whose `start_` function reads the action, such as SARSA's `plan`."""
        game = self.population.game
        initialised_names = [
            name for name in game.rules if name in game.starts and game.starts[name].owner is Owner.PLAYER
        ]
        return [name for name in initialised_names if Variable("action") in game.starts[name].operands.values()]

    # The two engines.

    @property
    def agent_runtime(self) -> AgentRuntime:
        """The runtime that evaluates the game's rules for the agents, created on first access."""
        if self._agent_runtime is None:
            self._agent_runtime = AgentRuntime(
                self.population,
                lambda index, name: self.seats[index]._compute_variable(name),
                self._synchronise_space,
                calls_python=self._requests_python or self.population.game.has_debug_calls,
            )
            self._agent_runtime.begin_round(self.round + 1)
        return self._agent_runtime

    @property
    def turns(self) -> list[int]:
        """The player index of each turn in this round, under the random schedule."""
        return self.agent_runtime.draw_turns()

    @property
    def uses_agents_engine(self) -> bool:
        return super().uses_agents_engine or self.population.game.has_debug_calls

    def _initialise_state(self) -> None:
        self._cooperator_counts = np.zeros(MEAN_WINDOW, np.int64)
        """The number of cooperators in each of the last rounds, oldest first."""
        self._create_population()
        self._synchronise_space()
        if self.parameters.engine == "agents" or self.population.game.has_debug_calls:
            self.agent_runtime.initialise_run()
            self.agent_runtime.begin_round(1)
        else:
            self.population.initialise_run()
        tables = self.population.tables
        states = range(min(self._get_max_reported_states(), tables.max_state_count) if tables else 0)
        self._state_columns = [f"{name}_{state}" for name in ("state_density", "delta_q") for state in states]

    def _create_population(self) -> None:
        game, parameters = self._get_game(), self.parameters
        parameters.check_code()
        description = f"a lattice of size {parameters.size}" if self.space.is_lattice else f"{self.players:,} players"
        self.__dict__["population"] = Population(
            game,
            self.space.topology,
            self.seed,
            self._get_game_parameters(),
            is_sequential=self._is_sequential(),
            precision=parameters.get_precision(),
            reserve_memory=partial(require_memory, description=description),
        )
        self._agent_runtime = None

    def _apply_parameters(self, changed_names: Collection[str]) -> None:
        previous_layout = self.population.layout
        self.population.set_parameters(self._get_game_parameters())
        if self._agent_runtime and self.population.layout is not previous_layout:
            self._agent_runtime.reset_kernels()

    def _validate_edits(self) -> None:
        super()._validate_edits()
        self.population.game.check_unchanged()

    def _try_skip_rounds(self, round_count: int) -> bool:
        """Skip `round_count` rounds of an absorbed run if a trial round changes no variable. Return whether it did."""
        absorption = self.population.absorption
        if round_count < 3 or not (absorption and absorption.is_deterministic and self.absorbed):
            return False
        variables = self.population.variables
        saved_variables = {name: values.copy() for name, values in variables.items()}
        with suppress(RuleFault):  # the fault is raised again when the round is replayed
            self.population.play_rounds(self.round + 1, 1, np.zeros(1, np.int64))
            if all(np.array_equal(variables[name], values) for name, values in saved_variables.items()):
                self._shift_count_window(round_count)[:] = self._count_cooperators()
                self._begin_agent_round(self.round + round_count + 1)
                return True
        for name, values in saved_variables.items():
            variables[name][:] = values
        return False

    def _play_compiled(self, round_count: int) -> int:
        thread_count = vars(self.parameters).get("threads") or _get_default_thread_count()
        cooperator_counts = np.zeros(min(round_count, MEAN_WINDOW), np.int64)
        self.population.play_rounds(self.round + 1, round_count, cooperator_counts, thread_count)
        self._shift_count_window(round_count)[:] = cooperator_counts
        self._synchronise_space()
        self._begin_agent_round(self.round + round_count + 1)
        return round_count

    def _play_with_agents(self) -> None:
        if self.population.device:
            warnings.warn(format_cpu_reason("agents with their own code"), StaysOnCpu, stacklevel=1)
            self.attach_device(None)
        runtime = self.agent_runtime
        runtime.commit_rewirings(self.round)
        runtime.begin_round(self.round + 1)
        runtime.is_playing = True
        self.play_round()
        runtime.finish_round()
        self._synchronise_space()
        runtime.is_playing = False
        runtime.begin_round(self.round + 2)
        self._shift_count_window(1)[0] = self._count_cooperators() if runtime.game.actions else 0

    def _synchronise_space(self) -> None:
        """Update `space` from the population's topology, if the game moves players or rewires links."""

    def attach_device(self, device: Device | None) -> None:
        self.population.attach_device(device)

    def _get_min_slice_seconds(self) -> float:
        return self.population.min_call_seconds

    def _require_population_with_actions(self) -> Population:
        if not self.population.game.actions:
            raise CooplabError(f"{self.population.game} has no action(); read variable() or measures() instead")
        return self.population

    def _begin_agent_round(self, round: int) -> None:
        if self._agent_runtime:
            self._agent_runtime.begin_round(round)

    def _shift_count_window(self, round_count: int) -> NDArray[np.int64]:
        """Drop the oldest counts, and return a zeroed view for the counts of the next `round_count` rounds."""
        window = self._cooperator_counts
        new_count = min(round_count, MEAN_WINDOW)
        window[: MEAN_WINDOW - new_count] = window[new_count:]
        window[MEAN_WINDOW - new_count :] = 0
        return window[MEAN_WINDOW - new_count :]

    def _count_cooperators(self) -> int:
        return int(np.count_nonzero(self.population.find_cooperators()))

    def _reshape_to_space[T: np.generic](self, values: NDArray[T]) -> NDArray[T]:
        return _make_read_only(values.reshape(self.space.topology.shape))

    # Tables and checkpoints.

    def _get_player_columns(self) -> dict[str, ArrayLike]:
        return {"cooperates": self.actions.ravel()}

    def _get_state_arrays(self) -> dict[str, NDArray[Any]]:
        population = self.population
        arrays = {f"variable/{name}": values for name, values in population.variables.items()}
        if population.tables:
            arrays["tables"] = population.tables.values
        return arrays | {"recent": self._cooperator_counts}

    def _finish_loading(self, missing_arrays: Collection[str]) -> None:
        super()._finish_loading({"variable/action", "tables", "recent"} & set(missing_arrays))
        game = self.population.game
        missing_variables = [name for name in game.rules if f"variable/{name}" in missing_arrays]
        self.population.recompute_variables(
            [name for name in game.schedule.order if name in missing_variables], self.round
        )
        self._begin_agent_round(self.round + 1)

    def _find_invalid_state(self) -> str | None:
        return self.population.find_invalid_state()


def _make_read_only[T: np.generic](values: NDArray[T]) -> NDArray[T]:
    """Mark `values` read-only and return it. It is a copy, so a write to it would not affect the run."""
    values.flags.writeable = False
    return values


@cache
def _get_default_thread_count() -> int:
    """Return the CPU count, or 1 in a worker process (as in `batch_run`), whose siblings use the other cores."""
    return 1 if multiprocessing.parent_process() else int(cpu_count())


if TYPE_CHECKING:  # makes mypy check that the model implements its agents' protocol
    _: type[RulePlayerModel] = PopulationModel
