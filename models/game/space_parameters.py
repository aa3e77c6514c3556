"""The spaces that only a game can have: empty cells, a well-mixed population, and groups."""

from collections.abc import Mapping
from typing import Any, Self

from pydantic import model_validator

from ...errors import CooplabError
from ...networks.options import GENERATORS, HYPERGRAPH, LATTICE, MAX_MEMBERS, MAX_SPARSE_SIZE, WELL_MIXED
from ..parameters.code_parameters import CodeParameters
from ..parameters.common import NAMED_SPACES
from ..parameters.declaration import Count, declare_parameter
from ..parameters.validation import parse_read_options
lazy from ...engine.frontend.features import Feature
lazy from ...engine.runtime.derived_topologies import SparseLattice, WellMixed
lazy from ...engine.runtime.topology import Torus
lazy from ...networks.groups import convert_groups, generate_groups
lazy from ...networks.space import Space

GAME_SPACES = (*NAMED_SPACES, WELL_MIXED, HYPERGRAPH)
SPACE_NAMES = ("network", "size", "neighbours", "players", "degree", "rewiring", "density", "group_size")
"""The space parameters whose defaults a game file can override."""


class GameSpaceParameters(CodeParameters):
    named_spaces = GAME_SPACES

    network: Any = declare_parameter(LATTICE, "Network", f"{', '.join(GAME_SPACES)}, or a network file")
    density: float = declare_parameter(
        1.0, "Density", "Share of the lattice's cells that have a player", symbol="ρ", gt=0, le=1
    )
    group_size: Count = declare_parameter(
        5, "Group size", "Members of each group of a hypergraph, in which degree counts a player's groups", ge=2
    )
    groups: Any = declare_parameter(
        None,
        "Groups",
        "A file with a group in each row, or with the columns group and player",
        neutral=True,
        live=False,
    )  # its content is part of the network

    @classmethod
    def _read_network(cls, raw_values: Mapping[str, Any]) -> dict[str, Any]:
        values = super()._read_network(raw_values)
        source, network = values.get("groups"), values.get("network")
        if source is None or "groups" in cls.user_parameter_names:
            return values
        if isinstance(network, str) and network != HYPERGRAPH:
            raise CooplabError(f"groups cannot be combined with network={network!r}, only with a network file or graph")
        network = None if isinstance(network, str) else network
        if not (network and network.has_groups and isinstance(source, str) and source == network.label):
            player_count = (
                CodeParameters.from_mapping({"players": values["players"]}).players if "players" in values else None
            )
            builtin_values = {name: value for name, value in values.items() if name not in cls.user_parameter_names}
            options = parse_read_options({} if network else builtin_values)  # with a network file, they are its options
            network = convert_groups(source, network, player_count, options)
        return values | {"network": network, "groups": network.label}

    @model_validator(mode="after")
    def _check_space(self) -> Self:
        player_count, group_count = self.count_players_and_edges()
        if self.network == HYPERGRAPH:
            group_size = self.get_builtin_value("group_size")
            if group_size > player_count or not group_count:
                limit = min(player_count, 2 * player_count * self.degree - 1)
                raise CooplabError(f"group_size must be from 2 to {limit} for {player_count} players, not {group_size}")
            if group_count * group_size > MAX_MEMBERS:
                raise CooplabError(
                    f"players {player_count:,} and degree {self.degree:,} are over the limit of {MAX_MEMBERS:,} members"
                )
        if self._has_empty_cells and self.size > MAX_SPARSE_SIZE:
            raise CooplabError(f"size must be at most {MAX_SPARSE_SIZE:,} with empty cells, not {self.size:,}")
        if not player_count:
            density = self.get_builtin_value("density")
            raise CooplabError(f"density {density} leaves no player on a lattice of size {self.size}")
        return self

    @property
    def _has_empty_cells(self) -> bool:
        has_movement = Feature.MOVEMENT in vars(self)["game"].features
        return self.network == LATTICE and (has_movement or self.get_builtin_value("density") < 1)

    def count_players_and_edges(self) -> tuple[int, int]:
        """Return the player and edge counts.

        A hypergraph's edges are its groups; a well-mixed population counts 0, since no loop visits its edges.
        """
        player_count, edge_count = super().count_players_and_edges()
        if self.network == HYPERGRAPH:
            return player_count, round(player_count * self.degree / self.get_builtin_value("group_size"))
        if self.network == LATTICE:
            density = self.get_builtin_value("density")
            return round(density * player_count), round(density**2 * edge_count)
        return player_count, 0 if self.network == WELL_MIXED else edge_count

    def get_unused_parameters(self) -> list[str]:
        network, has_groups = getattr(self.network, "identity", self.network), self.get_builtin_value("groups")
        is_used = {
            "players": network in (*GENERATORS, HYPERGRAPH, WELL_MIXED) or bool(has_groups),
            "degree": network in (*GENERATORS, HYPERGRAPH),
            "density": network == LATTICE,
            "group_size": network == HYPERGRAPH,
        }
        unused_names = [name for name in super().get_unused_parameters() if name not in is_used]
        return [
            *unused_names,
            *(name for name in is_used if not is_used[name] and name not in self.user_parameter_names),
        ]

    def find_cpu_reason(self) -> str | None:
        features = sorted(vars(self)["game"].features - {Feature.PAIRS})
        spaces = {"a well-mixed population": self.network == WELL_MIXED, "empty cells": self._has_empty_cells}
        reasons = [*map(str, features), *(name for name, is_used in spaces.items() if is_used)]
        return super().find_cpu_reason() or next(iter(reasons), None)

    def create_space(self, seed: int) -> Space:
        player_count, edge_count = self.count_players_and_edges()
        if self._has_empty_cells:
            return Space(LATTICE, SparseLattice(Torus(self.size, self.get_builtin_value("neighbours")), player_count))
        if self.network == WELL_MIXED:
            return Space(WELL_MIXED, WellMixed(player_count))
        if self.network == HYPERGRAPH:
            return generate_groups(player_count, edge_count, self.get_builtin_value("group_size"), seed)
        return super().create_space(seed)
