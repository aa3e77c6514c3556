"""The arrays of one game's population. Between calls, its variables and tables are the complete state of a run."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...errors import CooplabError, RuleError, RuleFault
from ...rules.markers import Owner
from ..backends.interface import Instance, Settings
from ..frontend.features import Feature
from ..frontend.game import Game
from ..frontend.rule import Rule
from ..ir.nodes import Array, FaultSite
from ..ir.types import INT_MAX, Scalar
from ..kernels import faults
from ..kernels.absorption import Absorption, analyse_absorption
from ..kernels.decision_tables import get_decision_array
from ..kernels.initialisation import MASK
from ..kernels.layout import get_parameter_setting
from ..kernels.optimisations import NO_OPTIMISATIONS, Optimisations, read_optimisations
from ..kernels.program import get_program
from ..kernels.table_statistics import LATTICE_PARTIAL_SUMS, PARTIAL_SUMS, STATE_TOTALS
from ..kernels.wavefront import COUNTS
from .arrays import ArrayAllocator
from .compatibility import check_compatibility
from .derived_topologies import SparseLattice, Topology
from .planning import (
    choose_layout,
    compile_program,
    count_decision_states,
    count_states,
    find_parameter_limit,
    list_degrees,
)
from .space_state import SpaceState
from .tables import MAX_RAGGED_ROWS, Tables, allocate_decision_table
from .tiling import MIN_TILED_PLAYERS, TiledRunner, UntiledRunner
from .topology import Torus
lazy from ..backends.opencl.devices import Device
lazy from .device_runner import DeviceRunner

type Mask = NDArray[np.bool_]

MAX_COUNTED_ROUNDS = 500


class Population:
    def __init__(
        self,
        game: Game,
        topology: Topology,
        seed: int,
        parameters: Mapping[str, Any],
        *,
        is_sequential: bool,
        precision: str,
        is_interpreted: bool = False,
        optimisations: Optimisations | None = None,
        reserve_memory: Callable[[int], None] = lambda byte_count: None,
    ) -> None:
        """Allocate and compile for `game`. `reserve_memory` is called with the required byte count, and may raise."""
        check_compatibility(game, topology, is_sequential)
        if isinstance(topology, Torus) and Feature.GROUPS in game.features:
            topology = topology.graph
        self.game, self._topology, self.player_count = game, topology, topology.player_count
        lattice = topology.lattice if isinstance(topology, SparseLattice) else topology
        self._is_interpreted, self._size = is_interpreted, lattice.size if isinstance(lattice, Torus) else 0
        self.state_counts = count_states(game, topology, parameters)
        self.layout = choose_layout(
            game, topology, self.state_counts, count_decision_states(game, topology, parameters),
            is_sequential=is_sequential, precision=precision,
            parameter_limit=find_parameter_limit(game, parameters),
            optimisations=optimisations or (NO_OPTIMISATIONS if is_interpreted else read_optimisations()),
        )  # fmt: skip
        self._allocator = ArrayAllocator(topology, self.state_counts, is_rewired=Feature.REWIRING in game.features)
        self.counts = self._allocator.counts
        """The number of entities of each owner type."""
        self.tables = self._allocate_tables(reserve_memory)
        self._counts, self._fault = np.zeros(MAX_COUNTED_ROUNDS, np.int64), np.array(faults.NO_FAULT)
        self.arrays: dict[str, NDArray[Any]] = {COUNTS.name: self._counts, faults.FAULT.name: self._fault}
        self.settings = Settings(self.layout.setting_names)
        sizes = {
            "seed": seed,
            "player_count": self.player_count,
            "group_count": self.counts[Owner.GROUP],
            "member_count": self.counts[Owner.MEMBER],
            "size": self._size,
            "state_count": int(self.state_counts[0]),
        }
        if self.tables:
            self.arrays |= {"tables": self.tables.flat, "first_rows": self.tables.first_rows}
            sizes["plane_stride"] = self.tables.plane_stride
        self.decision_tables: dict[str, NDArray[Any]] = {}
        """Each decision's table, as a writable view of shape (owners, states, choices)."""
        for name, decision in game.decisions.items():
            owner = decision.update.owner
            planes, self.decision_tables[name] = allocate_decision_table(self.layout, name, self.counts[owner])
            self.arrays[get_decision_array(self.layout, name).name] = planes.reshape(-1)
            sizes[f"{owner}_stride"] = planes.shape[1]
        for name, size in sizes.items():
            self.settings[name] = size
        self.device: Device | None = None
        """The device that executes the rounds, or None for the CPU."""
        self._device_runner: DeviceRunner | None = None
        self._load_program()
        self.variables = {name: self.arrays[self.layout.get_current(name).name] for name in game.value_types}
        """Each variable's values, indexed by owner. The arrays are views of the run's state, not copies."""
        self.variables |= {
            name: self.variables[name].view(bool) for name, value_type in game.value_types.items() if value_type is bool
        }
        self.set_parameters(parameters)
        self.space = SpaceState(topology, self.arrays, self._run_kernel, is_rewired=Feature.REWIRING in game.features)

    @property
    def topology(self) -> Topology:
        """The current topology, including all moves and rewirings."""
        return self.space.get_topology()

    @property
    def initial_topology(self) -> Topology:
        return self._topology

    def set_parameters(self, parameters: Mapping[str, Any]) -> None:
        values = {name: value_type(parameters[name]) for name, value_type in self.game.parameters.items()}
        if (parameter_limit := find_parameter_limit(self.game, values)) > self.layout.parameter_limit:
            self.layout = replace(self.layout, parameter_limit=parameter_limit)
            self._load_program()
            self._device_runner = None
        self.absorption = self._prove_absorption(values) if self.game.declarations.absorbing else None
        """The result of the absorption proof, or None if the game is not absorbing."""
        self.parameters = values
        for name, value in values.items():
            self.settings[get_parameter_setting(name)] = value

    def attach_device(self, device: Device | None, verifies: bool = True) -> None:
        """Run on `device`, which must support the game's features. Raise `DeviceError` if its self-check fails."""
        runner = DeviceRunner(self, device) if device else None
        if runner and verifies:
            runner.verify_device(self)
        self.device, self._device_runner = device, runner

    @property
    def min_call_seconds(self) -> float:
        """The minimum duration of a `play_rounds` call that amortises the transfers to a device."""
        return self._device_runner.min_call_seconds if self._device_runner else 0.0

    def create_cpu_copy(self) -> Population:
        """Return a copy of this population that runs on the CPU."""
        cpu_copy = Population(
            self.game, self._topology, int(self.settings["seed"]), self.parameters,
            is_sequential=self.layout.is_sequential, precision=self.layout.precision,
        )  # fmt: skip
        if cpu_copy.layout.parameter_limit != self.layout.parameter_limit:
            cpu_copy.layout = replace(cpu_copy.layout, parameter_limit=self.layout.parameter_limit)
            cpu_copy._load_program()
        for name, values in self.variables.items():
            cpu_copy.variables[name][:] = values
        if self.tables and cpu_copy.tables:
            cpu_copy.tables.values[...] = self.tables.values
        for name, values in self.decision_tables.items():
            cpu_copy.decision_tables[name][...] = values
        return cpu_copy

    def provide_arrays(self, arrays: Iterable[Array]) -> None:
        for array in arrays:
            if array.data is None and array.name not in self.arrays:
                self.arrays[array.name] = self._allocator.allocate_array(array)

    # Rounds.

    def initialise_run(self) -> None:
        """Initialise every variable and table."""
        self._apply_rules(self.game.schedule.initial_rules.values(), 0)
        for table in (*self.game.updates, *self.game.decisions):
            self.fill_table(table)

    def index_space(self) -> None:
        """Rebuild the adjacency or occupancy index after an edit of `space.arrays`, which must be valid."""
        if self.space.arrays:
            self._run_kernel("index_space")

    def fill_table(self, table: str) -> None:
        self._run_kernel(f"fill_{table}")

    def get_table(self, table: str, index: int) -> NDArray[Any]:
        """Return a writable (states, actions) view of `table` for the player, group or member at `index`."""
        if table in self.decision_tables or self.tables is None:
            return self.decision_tables[table][index]  # type: ignore[no-any-return]
        first_column = self.layout.get_first_column(table)
        return self.tables.get_player_table(index)[:, first_column : first_column + len(self.game.actions)]

    def recompute_variables(self, names: Iterable[str], round: int, mask: Mask | None = None) -> None:
        """Recompute the state or derived variables `names` for the players in `mask`, by default all."""
        self._apply_rules([self.game.rules[name] for name in names], round, mask)

    def restart_variables(self, names: Iterable[str], mask: Mask) -> None:
        """Reset the variables `names` to their initial values for the players in `mask`."""
        self._apply_rules([self.game.starts[name] for name in names], 0, mask)

    def play_rounds(self, first_round: int, round_count: int, counts: NDArray[np.int64], thread_count: int = 1) -> None:
        """Run `round_count` rounds from `first_round`, and write the last rounds' cooperator counts to `counts`."""
        end_round, recent_counts = first_round + round_count, self._counts[: len(counts)]
        recent_counts[:] = 0
        if self.device and not self._device_runner:  # the layout has changed
            self.attach_device(self.device)
        if runner := self._device_runner:
            if record := runner.play_rounds(range(first_round, end_round), end_round - len(counts)):
                site = runner.fault_sites.decode(record[faults.SITE])
                raise self.create_fault(site, record[faults.PLAYER], record[faults.ROUND])
        elif self._runner:
            self._runner.play_rounds(range(first_round, end_round), end_round - len(counts), thread_count)
            self._raise_fault()
        else:
            self._instance.get_kernel("run_turns")(first_round, round_count, end_round - len(counts))
            self._raise_fault()
            self.recompute_variables(self.game.schedule.recomputed, end_round - 1)
        counts[:] = recent_counts

    def create_fault(self, site: FaultSite, player: int, round: int) -> RuleFault:
        rule = self.game.all_rules[site.rule_name]
        timing = f"in round {round:,}" if round else "at the start"
        fault = RuleFault(
            str(
                rule.create_error(f"{site.message}, {self.space.describe_owner(rule.owner, player)}{timing}", site.line)
            )
        )
        fault.rule_name, fault.line, fault.player, fault.round = rule.function_name, site.line, player, round
        return fault

    # Inspection and edits.

    def find_cooperators(self) -> Mask:
        actions, cooperative = self.variables["action"], self.game.cooperative
        return np.isin(actions, cooperative) if isinstance(cooperative, tuple) else actions == cooperative

    def compute_statistics(self, max_state_count: int) -> NDArray[np.float64]:
        """Return each state's player share and mean Q[s, C] − Q[s, D], with shape (2, at most `max_state_count`)."""
        if self.tables is None:
            return np.zeros((2, 0))
        state_count = min(max_state_count, self.tables.max_state_count)
        if state_count not in self._statistics_kernels:
            instance, buffer = self._create_instance(), np.zeros((2 + LATTICE_PARTIAL_SUMS, state_count))
            instance.bind_array(STATE_TOTALS.name, buffer[:2].reshape(-1))
            instance.bind_array(PARTIAL_SUMS.name, buffer[2:].reshape(-1))
            divisors = np.array(
                [np.full(state_count, self.player_count), self.tables.holder_counts[:state_count]], float
            )
            self._statistics_kernels[state_count] = instance.get_kernel("sum_tables"), buffer, divisors
        sum_tables, buffer, divisors = self._statistics_kernels[state_count]
        buffer.fill(0)
        sum_tables(state_count)
        return buffer[:2] / divisors

    def set_actions(self, mask: Mask, action: int) -> None:
        """Set `action` for the players in `mask`, and swap each table row's maximum into that action's column."""
        self.variables["action"][mask] = action
        if self.tables is not None:
            values, row_mask = self.tables.values, self.tables.get_row_mask(mask)
            entries = values[row_mask].reshape(-1, len(self.game.actions))
            rows, best = np.arange(len(entries)), entries.argmax(axis=1)
            entries[rows, best], entries[rows, action] = entries[rows, action], entries[rows, best]
            values[row_mask] = entries.reshape(values[row_mask].shape)

    def find_invalid_state(self) -> str | None:
        """Return an error message if an edit or a corrupt file has left an invalid value in the arrays, else None."""
        limits: dict[str, Any] = {name: self.layout.count_values(name) or None for name in self.variables}
        limits["state"] = self.state_counts
        for name, values in self.variables.items():
            if values.dtype.kind == "f" and not (np.isfinite(values).all() or self.layout.may_be_infinite(name)):
                return f"a value of {name} is not finite"
            limit = 2 if values.dtype == bool else limits.get(name)
            stored = values.view(np.uint8) if values.dtype == bool else values
            if limit is not None and ((stored < 0) | (stored >= limit)).any():
                return f"a value of {name} is out of range"
        tables = [*self.decision_tables.values(), *([self.tables.values] if self.tables else [])]
        return (
            self.space.find_invalid_state()
            if all(np.isfinite(table).all() for table in tables)
            else "a Q value is not finite"
        )

    # The kernels.

    def _allocate_tables(self, reserve_memory: Callable[[int], None]) -> Tables | None:
        layout, state_counts = self.layout, self.state_counts
        row_count = int(state_counts.sum()) if layout.is_ragged else int(state_counts[0]) * self.player_count
        entry_count = row_count * layout.column_count + sum(
            self.counts[layout.game.specs[name].owner] * state_count * layout.count_values(name)
            for name, state_count in layout.decision_state_counts
        )
        table_bytes = entry_count * np.dtype(layout.float_type.value).itemsize
        reserve_memory(self._allocator.count_bytes(get_program(layout).arrays) + 2 * self.player_count + table_bytes)
        if row_count > MAX_RAGGED_ROWS and layout.is_ragged:
            raise CooplabError(
                f"{self.game} requires {row_count:,} states over all players, "
                f"which exceeds the limit of {MAX_RAGGED_ROWS:,}"
            )
        return Tables(layout, state_counts) if self.game.updates else None

    def _load_program(self) -> None:
        self.program = get_program(self.layout)
        module = compile_program(self.program, self._is_interpreted)
        self.provide_arrays(self.program.arrays)
        # The factory must not reference the population: a reference cycle would delay freeing the arrays.
        self._create_instance: Callable[[], Instance] = partial(module.create_instance, self.arrays, self.settings)
        self._instance = self._create_instance()
        self._statistics_kernels: dict[int, tuple[Callable[[int], None], NDArray[np.float64], NDArray[np.float64]]] = {}
        self._runner: UntiledRunner | TiledRunner | None = None
        if kernels := self.program.round_kernels:
            is_local = self.layout.optimisations.tile and not self.game.features
            if is_local and isinstance(self._topology, Torus) and self.player_count >= MIN_TILED_PLAYERS:
                self._runner = TiledRunner(kernels, self._create_instance, self._topology, self._counts, self._fault)
            else:
                self._runner = UntiledRunner(kernels, self._create_instance)

    def _apply_rules(self, rules: Iterable[Rule], round: int, mask: Mask | None = None) -> None:
        """Apply `rules` to the players in `mask`, skipping any rule that has no initialiser kernel."""
        self._instance.bind_array(
            MASK.name, np.ones(self.player_count, bool) if mask is None else np.ascontiguousarray(mask)
        )
        for name in (rule.name for rule in rules):
            if name in self.program.initial_rule_names:
                self._run_kernel(f"apply_{name}", round)

    def _run_kernel(self, name: str, *arguments: int) -> None:
        self._instance.get_kernel(name)(*arguments)
        self._raise_fault()

    def _raise_fault(self) -> None:
        if self._fault[faults.ROUND] != INT_MAX:
            round, _, code, player, _ = self._fault.tolist()
            self._fault[:] = faults.NO_FAULT
            raise self.create_fault(self.program.fault_sites.decode(code), player, round)

    def _prove_absorption(self, parameters: Mapping[str, Scalar]) -> Absorption | None:
        """Prove absorption for all parameter values if possible, else for `parameters` and the occurring degrees."""
        absorption = analyse_absorption(self.layout)
        if absorption.unstable_action is not None:
            degrees = list_degrees(self._topology)
            absorption = analyse_absorption(self.layout, degrees, tuple(parameters.items()))
        if absorption.unstable_action is None:
            return absorption
        if self.game.is_legacy:
            return None
        raise RuleError(
            f"{self.game} declares absorbing = True, but action() may still change when all players take "
            f"{self.game.actions[absorption.unstable_action]}; remove that line"
        )
