"""The parameters that all models share: the length of a run, its engine and its network."""

import os
from collections.abc import Collection, Mapping
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import BeforeValidator, model_validator

from ...errors import CooplabError, format_unknown_name
from ...networks.options import (
    DEFAULT_READ_OPTIONS,
    DELIMITERS,
    GENERATORS,
    HYPERGRAPH,
    LATTICE,
    LAYOUTS,
    MAX_EDGES,
    MAX_PLAYERS,
    WELL_MIXED,
)
from .declaration import Count, Schema, declare_parameter
from .validation import MAX_ROUNDS, READ_OPTIONS, join_columns, parse_read_options
lazy from ...networks.generators import create_lattice, generate_network
lazy from ...networks.readers.files import convert_to_space
lazy from ...networks.space import Space

MAX_MAGNITUDE = 1e6
"""The limit on a payoff parameter, which keeps every Q value far from overflow."""
LIVE_PROBABILITY: dict[str, Any] = {"ge": 0, "le": 1, "live": True}
NAMED_SPACES = (LATTICE, *GENERATORS)

_READ_OPTION: dict[str, Any] = {"neutral": True, "live": False}  # a result depends only on the graph that was read

Schedule = Literal["synchronous", "random"]
LatticeDegree = Annotated[Literal[4, 8], BeforeValidator(lambda value: int(value) if value in ("4", "8") else value)]


def declare_network(default: str) -> Any:
    return declare_parameter(default, "Network", f"{', '.join(NAMED_SPACES)}, or a network file")


def declare_schedule(default: str) -> Any:
    return declare_parameter(default, "Schedule", "All players at once, or one random player at a time")


def declare_threads() -> Any:
    help = "For a lattice of side 450 or more; unset, all cores"
    return declare_parameter(None, "Threads", help, neutral=True, ge=1, le=1024)


class Parameters(Schema):
    model_name: ClassVar[str]
    """The model's key in the registry."""
    code_parameter: ClassVar[str | None] = None
    """The parameter that holds user-supplied functions, if the model has one."""
    named_spaces: ClassVar[tuple[str, ...]] = NAMED_SPACES
    """The values of `network` that are not file names."""
    user_parameter_names: ClassVar[frozenset[str]] = frozenset()
    """The names of the parameters that user functions declare.

    One may shadow a built-in parameter from a later release.
    """

    rounds: Count | None = declare_parameter(None, "Rounds", "Length of the run", live=True, ge=0, le=MAX_ROUNDS)
    rounds_per_step: Count | None = declare_parameter(
        None, "Rounds a step", "Rounds in one Mesa step; unset, it suits the run's length",
        neutral=True, ge=1, le=MAX_ROUNDS,
    )  # fmt: skip
    engine: Literal["compiled", "agents"] = declare_parameter(
        "compiled", "Engine", "One compiled loop, or Mesa agents one by one; the results are the same", neutral=True
    )
    network: Any = declare_network(LATTICE)  # a name or a Space; that type would make pydantic import NumPy
    size: Count = declare_parameter(
        100, "Lattice side", "Players along each side of the torus", symbol="L", ge=3, le=40_000
    )
    neighbours: LatticeDegree = declare_parameter(4, "Neighbours", "On the lattice: without or with the diagonals")
    players: Count = declare_parameter(100, "Players", "Size of a generated network", symbol="N", ge=2, le=MAX_PLAYERS)
    degree: Count = declare_parameter(4, "Degree", "Mean number of neighbours in a generated network", symbol="k", ge=1)
    rewiring: float = declare_parameter(0.1, "Rewiring", "Chance that a Watts–Strogatz link is moved", ge=0, le=1)
    network_layout: Literal[*LAYOUTS] | None = declare_parameter(  # type: ignore[valid-type]
        None, "Layout", "What the table in a network file holds; unset, it is detected", **_READ_OPTION
    )
    network_columns: str | None = declare_parameter(
        None, "Columns", "An edge's two endpoints and any tie column, by name or number, as in 2,3", **_READ_OPTION
    )
    network_header: bool | None = declare_parameter(
        None, "Header", "Whether a network file's first row is a header", **_READ_OPTION
    )
    network_delimiter: str | None = declare_parameter(
        None,
        "Delimiter",
        f"Between a network file's cells: {', '.join(DELIMITERS)}, or any one character",
        **_READ_OPTION,
    )

    @model_validator(mode="before")
    @classmethod
    def _prepare_values(cls, raw_values: Mapping[str, Any]) -> Mapping[str, Any]:
        return cls._read_network(raw_values)

    @classmethod
    def _read_network(cls, raw_values: Mapping[str, Any]) -> dict[str, Any]:
        values = dict(raw_values)
        network = values.pop("network", None)
        if "network_columns" in values:
            values["network_columns"] = join_columns(values["network_columns"])
        if network is None:
            return values
        if isinstance(network, str):
            if network in cls.named_spaces:
                return values | {"network": network}
            if network in (WELL_MIXED, HYPERGRAPH):
                raise CooplabError(f"only a game can have network={network!r}; start one with `cooplab new`")
            has_path_syntax = bool(set(network) & set("./\\"))
            if not has_path_syntax and not os.path.exists(network):  # noqa: PTH110
                raise CooplabError(f"no such file, and an {format_unknown_name('network', network, cls.named_spaces)}")

        builtin_values = {name: value for name, value in values.items() if name not in cls.user_parameter_names}
        options = parse_read_options(builtin_values)
        space = convert_to_space(network, options)
        if options not in (DEFAULT_READ_OPTIONS, space.read_options) and space.identity not in NAMED_SPACES:
            raise CooplabError(f"{', '.join(READ_OPTIONS)} apply only to a file, and {space} is already parsed")
        if space.has_groups and HYPERGRAPH not in cls.named_spaces:
            raise CooplabError(f"only a game can have the groups of {space}; start one with `cooplab new`")
        return values | {"network": space}

    @model_validator(mode="after")
    def _check_degree(self) -> Self:
        if self.network in GENERATORS:
            if self.degree >= self.players:
                raise CooplabError(f"degree must be less than players ({self.players}), not {self.degree}")
            if self.degree % 2 and self.network != "erdos-renyi":
                raise CooplabError(f"degree must be even for a {self.network} network, not {self.degree}")
            if self.players * self.degree > 2 * MAX_EDGES:
                raise CooplabError(
                    f"players {self.players:,} and degree {self.degree:,} are over the limit of {MAX_EDGES:,} edges"
                )
        return self

    def get_builtin_value(self, name: str) -> Any:
        """Return the value of the built-in parameter `name`, or its default if a user parameter shadows it."""
        if name not in self.user_parameter_names:
            return getattr(self, name)
        builtin_schema: type[Parameters] = type(self).__bases__[0]
        return builtin_schema.model_fields[name].default

    def get_explicit_values(self) -> dict[str, Any]:
        """Return the values that were set, without the defaults."""
        explicit_names = self.model_fields_set
        return {name: value for name, value in vars(self).items() if name in explicit_names}

    def with_values(self, **changes: object) -> Self:
        """Return a validated copy in which `changes` replace the current values."""
        return self.from_mapping({**self.get_explicit_values(), **changes})

    def to_dict(self) -> dict[str, Any]:
        """Return the values in JSON-serialisable form. A network, a game or a set of rules is replaced by its label."""
        return {
            name: value if value is None or isinstance(value, int | float | str) else str(value)
            for name, value in vars(self).items()
        }

    def get_identity(self) -> dict[str, Any]:
        """Return the non-default values that determine a run's result, apart from its seed.

        A file is represented by its digest.
        """
        declarations = self.get_declarations()
        identities = {name: getattr(value, "identity", value) for name, value in vars(self).items()}
        return {
            name: identity
            for name, identity in identities.items()
            if not declarations[name].neutral and identity != declarations[name].default
        }

    def get_code_identity(self) -> str | None:
        """Return the identity of the user-supplied functions, if there are any."""
        return self.get_identity().get(self.code_parameter) if self.code_parameter else None

    def get_precision(self) -> str:
        return "double"

    def describe_arithmetic(self) -> str:
        """Return the value of the column `arithmetic` in a sweep's results."""
        return self.get_precision()

    def get_fingerprint(self) -> str | None:
        """Return the fingerprint of the user-supplied functions, if there are any."""
        return None

    def check_code(self) -> None:
        """Raise if the user-supplied functions are ambiguous under these settings."""

    def match_stored_code(self, stored_identities: Collection[str]) -> Self:
        """Return a copy that parses the user file as in version 0.2.0, if that identity is in `stored_identities`."""
        return self

    def find_cpu_reason(self) -> str | None:
        """Return the feature of these parameters that an OpenCL device does not support, or None."""
        return "engine='agents'" if self.engine == "agents" else None

    def is_live(self, name: str) -> bool:
        """Return whether the parameter `name` can change during a run."""
        return self.get_declarations()[name].live

    def count_players_and_edges(self) -> tuple[int, int]:
        if self.network == LATTICE:
            return self.size**2, self.size**2 * self.get_builtin_value("neighbours") // 2
        if isinstance(self.network, str):
            return self.players, self.players * self.degree // 2
        return self.network.topology.player_count, self.network.topology.edge_count

    def create_space(self, seed: int) -> Space:
        network: str | Space = self.network
        if network == LATTICE:
            return create_lattice(self.size, self.get_builtin_value("neighbours"))
        if isinstance(network, str):
            return generate_network(network, self.players, self.degree, self.rewiring, seed)
        return network

    def get_unused_parameters(self) -> list[str]:
        """Return the parameters that have no effect under these settings."""
        network = getattr(self.network, "identity", self.network)
        is_used = {
            **dict.fromkeys(("size", "neighbours"), network == LATTICE),
            **dict.fromkeys(("players", "degree"), network in GENERATORS),
            "rewiring": network == "watts-strogatz",
            **dict.fromkeys(READ_OPTIONS, network not in self.named_spaces),
        }
        return [name for name in is_used if not is_used[name] and name not in self.user_parameter_names]

    def get_ignored_parameters(self) -> list[str]:
        """Return the unused parameters that were set explicitly."""
        unused_names = self.get_unused_parameters()
        return [name for name in unused_names if name in self.model_fields_set and vars(self)[name] is not None]

    def get_notes(self) -> list[str]:
        """Return messages that report how the input was interpreted."""
        notes = list(getattr(self.network, "notes", ()))
        if ignored_names := self.get_ignored_parameters():
            notes.append(format_ignored_parameters(ignored_names))
        return notes


def format_cpu_reason(reason: str) -> str:
    return f"the OpenCL back end does not support {reason}, so such runs stay on the CPU"


def format_ignored_parameters(parameter_names: list[str]) -> str:
    """Return the warning that `parameter_names` have no effect, or an empty string if there are none."""
    return f"no effect with these settings: {', '.join(parameter_names)}" if parameter_names else ""
