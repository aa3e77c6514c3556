"""The specialisation parameters of a game's kernels, and the arrays and settings that represent a population."""

import math
from dataclasses import dataclass, field, replace
from enum import Enum, auto

import numpy as np
from numpy.typing import DTypeLike

from ...rules.markers import Owner
from ..frontend.game import Game
from ..frontend.rule import FLOAT_TYPES
from ..ir.builder import Builder
from ..ir.nodes import Array, Value
from ..ir.types import BOOL, FINITE_BOUNDS, FLOAT32, FLOAT64, FULL_BOUNDS, INT, INT32_BOUNDS, Bounds, Type
from .optimisations import Optimisations

MAX_LANES = 64
MAX_SIZE = 40_000
INDEX_BOUNDS = Bounds(0, MAX_SIZE**2 + 2**20)
"""The bounds of a player index, including the indices of padding lanes."""
ROUND_BOUNDS = Bounds(0, 2**52)

_SETTING_BOUNDS = {
    "seed": Bounds(0, 2**63 - 1),
    "player_count": INDEX_BOUNDS._replace(low=1),
    "size": Bounds(1, MAX_SIZE),
    "state_count": Bounds(1, 2**24),
    "plane_stride": INDEX_BOUNDS,
    "group_count": INDEX_BOUNDS,
    "member_count": INDEX_BOUNDS,
    **{f"{owner}_stride": INDEX_BOUNDS for owner in Owner},
    "agent_round": ROUND_BOUNDS,
    "agent_player": INDEX_BOUNDS,
    "agent_turn": INDEX_BOUNDS._replace(low=-1),
}


def get_setting(builder: Builder, name: str) -> Value:
    return builder.setting(name, INT, _SETTING_BOUNDS[name])


def get_entity_count(builder: Builder, owner: Owner) -> Value:
    """Return the number of entities of type `owner`: players, groups or members, or 1 for the model."""
    return builder.constant(1) if owner is Owner.MODEL else get_setting(builder, f"{owner}_count")


def define_array(
    name: str, dtype: DTypeLike, element_type: Type = INT, bounds: Bounds | None = None, owner: Owner = Owner.PLAYER
) -> Array:
    return Array(name, np.dtype(dtype), element_type, bounds or FULL_BOUNDS[element_type], extent=owner)


class SpaceType(Enum):
    LATTICE = auto()
    NETWORK = auto()
    HYPERGRAPH = auto()
    WELL_MIXED = auto()
    SPARSE_LATTICE = auto()
    """A lattice on which cells can be empty."""


@dataclass(frozen=True)
class Layout:
    game: Game = field(compare=False)
    code_key: str
    precision: str
    space_type: SpaceType
    is_sequential: bool
    """Whether players take random turns."""
    planar_state_count: int
    """The number of states if each table entry has a separate array; 0 if each player's table is contiguous."""
    is_ragged: bool
    """Whether players differ in their number of states."""
    state_limit: int
    """An upper bound on any player's state count."""
    decision_state_counts: tuple[tuple[str, int], ...]
    degree_limit: int
    """An upper bound on any player's neighbour and group counts, and on any group's member count."""
    group_size: int
    """The common size of a hypergraph's groups, if all have the same small size; otherwise 0."""
    parameter_limit: float
    """An upper bound on the magnitude of any float parameter. A moderate bound proves most products finite."""
    lane_count: int
    """The number of players in one iteration of a vector loop."""
    has_masked_stores: bool
    """Whether masked vector stores are fast. AMD's AVX2 implements them in microcode."""
    optimisations: Optimisations
    fixed_settings: tuple[tuple[str, int], ...] = ()
    """Sizes that are compiled in as constants. Only a layout for a device has them."""

    @property
    def is_for_device(self) -> bool:
        return bool(self.fixed_settings)

    @property
    def lattice_degree(self) -> int:
        """The degree on a fully occupied lattice; 0 in any other space."""
        return self.degree_limit if self.space_type is SpaceType.LATTICE else 0

    @property
    def has_fixed_network(self) -> bool:
        return self.space_type in (SpaceType.NETWORK, SpaceType.HYPERGRAPH) and not self.game.effect

    @property
    def float_type(self) -> Type:
        return FLOAT_TYPES[self.precision]

    @property
    def setting_names(self) -> list[str]:
        return [*_SETTING_BOUNDS, *map(get_parameter_setting, self.game.parameters)]

    @property
    def column_count(self) -> int:
        """The number of entries in a table row: one for each action of each table."""
        return len(self.game.updates) * len(self.game.actions)

    def get_first_column(self, table: str) -> int:
        return list(self.game.updates).index(table) * len(self.game.actions)

    def read_parameter(self, builder: Builder, name: str) -> Value:
        """Read the parameter `name`. A float is read as float64, and each rule rounds it to the rule's precision."""
        setting_name, value_type = get_parameter_setting(name), self.game.parameters[name]
        if value_type is float:
            return builder.setting(setting_name, FLOAT64, Bounds(-self.parameter_limit, self.parameter_limit))
        setting = builder.setting(setting_name, INT, INT32_BOUNDS if value_type is int else Bounds(0, 1))
        return builder.convert(setting, INT if value_type is int else BOOL)

    def define_floats(self, name: str) -> Array:
        """Define the array `name` of finite floats, such as table entries."""
        return define_array(name, self.float_type.value, self.float_type, FINITE_BOUNDS[self.float_type])

    def define_values(self, name: str, variable: str) -> Array:
        """Define the array `name`, which holds one value of `variable` for each of its owners."""
        return replace(self._define_element(name, variable), extent=self.game.specs[variable].owner)

    def count_values(self, variable: str) -> int:
        """Return an upper bound on the value count of `variable` if it is an action, choice or state; else 0."""
        spec = self.game.specs[variable]
        if spec.decision:
            return self.state_limit if spec.decision == "action" else dict(self.decision_state_counts)[spec.decision]
        return len(spec.choices)

    def _define_element(self, name: str, variable: str) -> Array:
        game = self.game
        if game.value_types[variable] is bool:
            return define_array(name, np.uint8, BOOL)
        if game.value_types[variable] is float:
            infinite_bounds = Bounds(-math.inf, math.inf) if self.may_be_infinite(variable) else None
            return define_array(
                name, self.float_type.value, self.float_type, infinite_bounds or FINITE_BOUNDS[self.float_type]
            )
        if count := self.count_values(variable):
            return define_array(name, np.uint8 if count <= 256 else np.int32, INT, Bounds(0, count - 1))
        return (
            define_array(name, np.int32, INT, INT32_BOUNDS)
            if self.float_type is FLOAT32
            else define_array(name, np.int64)
        )

    def may_be_infinite(self, variable: str) -> bool:
        """Return whether `variable` may be infinite, as in the built-in imitation rules, which rank with -inf."""
        return variable in self.game.rules and self.game.rules[variable].is_trusted and not self.game.updates

    def get_current(self, variable: str) -> Array:
        return self.define_values(f"current_{variable}", variable)

    def get_previous(self, variable: str) -> Array:
        """Return the array of the previous round's values of `variable`, for reads after it is overwritten."""
        return self.define_values(f"previous_{variable}", variable)


def get_parameter_setting(parameter: str) -> str:
    return f"parameters.{parameter}"
