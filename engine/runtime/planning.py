"""Chooses a population's layout for this CPU, and compiles its kernels."""

from collections.abc import Mapping
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from ..backends.cpu.jit import NativeModule
from ..backends.cpu.target import CPU_NAME, VECTOR_BITS
from ..backends.interface import InterpretedModule, Module
from ..frontend.game import MAX_STATES, Game
from ..ir.nodes import Call, walk_statements
from ..ir.types import Scalar
from ..kernels.layout import Layout, SpaceType
from ..kernels.optimisations import Optimisations
from ..kernels.program import Program
from .derived_topologies import Hypergraph, SparseLattice, Topology, WellMixed
from .topology import Graph, Torus

MAX_PLANAR_ENTRIES = {"single": 20, "double": 12} if VECTOR_BITS == 512 else {"single": 9, "double": 4}
"""The largest entry count per player for planar tables. Above it, fetching rows is faster than selecting."""
MAX_UNROLLED_GROUP_SIZE = 8
MODERATE_PARAMETER, MAX_PARAMETER = 2.0**24, 1e38
_SPACE_TYPES: dict[type, SpaceType] = {
    Torus: SpaceType.LATTICE,
    Graph: SpaceType.NETWORK,
    Hypergraph: SpaceType.HYPERGRAPH,
    WellMixed: SpaceType.WELL_MIXED,
    SparseLattice: SpaceType.SPARSE_LATTICE,
}


def count_states(game: Game, topology: Topology, parameters: Mapping[str, Scalar]) -> NDArray[np.int64]:
    """Return the number of states of each player in `topology`."""
    if not (isinstance(topology, Graph | Hypergraph) and game.states_vary_with_degree):
        degree = _get_max_degree(topology) if game.states_vary_with_degree else 0
        return np.broadcast_to(np.int64(game.count_states(degree, parameters)), topology.player_count)
    degrees, indices = np.unique(topology.degrees, return_inverse=True)
    return np.array([game.count_states(int(degree), parameters) for degree in degrees])[indices]


def count_decision_states(game: Game, topology: Topology, parameters: Mapping[str, Scalar]) -> dict[str, int]:
    """Return the state count of each decision table, evaluated for the maximum degree of `topology`."""
    state_counts = {}
    for name, decision in game.decisions.items():
        degree = _get_max_degree(topology) if "degree" in decision.states.argument_names else 0
        state_counts[name] = game.count_states(degree, parameters, name)
    return state_counts


def list_degrees(topology: Topology) -> tuple[int, ...]:
    """Return the distinct degrees that a player of `topology` can have."""
    if isinstance(topology, SparseLattice):
        return tuple(range(topology.lattice.degree + 1))
    return tuple(np.unique(topology.degrees[: 1 if isinstance(topology, Torus) else None]).tolist())


def _get_max_degree(topology: Topology) -> int:
    if isinstance(topology, Torus | SparseLattice):
        return (topology.lattice if isinstance(topology, SparseLattice) else topology).degree
    return int(topology.degrees.max())


def _choose_degree_limit(game: Game, topology: Topology) -> int:
    """Return an upper bound on the degree, from a few fixed values, so that networks share compiled code."""
    if isinstance(topology, Torus | SparseLattice):
        return _get_max_degree(topology)
    if isinstance(topology, Hypergraph):
        max_degree = max(topology.player_count, int(topology.membership_counts.max()))
    else:
        max_degree = topology.player_count if game.effect else _get_max_degree(topology)
    return next(limit for limit in (2**15 - 1, 2**24, 2**31 - 1) if max_degree <= limit)


def _find_common_group_size(topology: Topology) -> int:
    if not isinstance(topology, Hypergraph):
        return 0
    min_size, max_size = int(topology.group_sizes.min()), int(topology.group_sizes.max())
    return max_size if min_size == max_size <= MAX_UNROLLED_GROUP_SIZE else 0


def find_parameter_limit(game: Game, parameters: Mapping[str, Scalar]) -> float:
    is_moderate = all(abs(parameters[name]) <= MODERATE_PARAMETER for name in game.parameters)
    return MODERATE_PARAMETER if is_moderate else MAX_PARAMETER


def choose_layout(
    game: Game,
    topology: Topology,
    state_counts: NDArray[np.int64],
    decision_state_counts: Mapping[str, int],
    *,
    is_sequential: bool,
    precision: str,
    parameter_limit: float,
    optimisations: Optimisations,
) -> Layout:
    is_ragged = isinstance(topology, Graph | Hypergraph) and game.states_vary_with_degree
    max_state_count = int(state_counts.max() if is_ragged else state_counts[0])
    entry_count = max_state_count * len(game.updates) * len(game.actions)
    may_be_planar = optimisations.planar_tables and optimisations.vectorise and not (is_ragged or is_sequential)
    planar_state_count = max_state_count if may_be_planar and 0 < entry_count <= MAX_PLANAR_ENTRIES[precision] else 0
    return Layout(
        game,
        game.code_key,
        precision,
        space_type=_SPACE_TYPES[type(topology)],
        is_sequential=is_sequential,
        planar_state_count=planar_state_count,
        is_ragged=is_ragged,
        state_limit=planar_state_count or next(limit for limit in (128, 256, MAX_STATES) if max_state_count <= limit),
        decision_state_counts=tuple(decision_state_counts.items()),
        degree_limit=_choose_degree_limit(game, topology),
        group_size=_find_common_group_size(topology) if optimisations.vectorise else 0,
        parameter_limit=parameter_limit,
        lane_count=_choose_lane_count(game, precision, bool(planar_state_count)) if optimisations.vectorise else 1,
        has_masked_stores=VECTOR_BITS == 512,
        optimisations=optimisations,
    )


def _choose_lane_count(game: Game, precision: str, is_planar: bool) -> int:
    """Return 32 lanes to hide latency, or 16 if registers would spill or Intel's two 512-bit ports are saturated."""
    bodies = [function.body for rule in game.round_rules for function in rule.lowered.values()]
    calls_math = any(isinstance(statement, Call) for body in bodies for statement in walk_statements(body))
    is_limited_by_ports = VECTOR_BITS == 512 and is_planar and not (calls_math or CPU_NAME.startswith("znver"))
    would_spill = VECTOR_BITS == 128 or (VECTOR_BITS == 256 and precision == "double")
    return 16 if would_spill or is_limited_by_ports else 32


@lru_cache(maxsize=64)
def compile_program(program: Program, is_interpreted: bool) -> Module:
    if is_interpreted:
        return InterpretedModule(program.entry_points)
    return NativeModule(program.entry_points, program.layout.setting_names, program.layout.optimisations.llvm)
