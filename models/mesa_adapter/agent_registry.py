"""A model's Mesa agents. They are created on first access, because creating a million takes seconds."""

from collections.abc import Iterable, Sequence
from numbers import Integral
from typing import Any, ClassVar, NoReturn

import mesa
import networkx as nx
from mesa.agentset import _HardKeyAgentSet

from ...agents.player import Player, ReadOnlyList
from ...engine.runtime.derived_topologies import WellMixed
from ...errors import CooplabError
from ...networks.space import Space
from ..parameters.common import Parameters
from .memory import require_memory
from .spaces import FixedNetwork, FixedTorus, create_complete_graph, create_frozen_graph, update_edges

BYTES_PER_AGENT = 1500


def _reject_membership_change(*_: Any, **__: Any) -> NoReturn:
    raise CooplabError("agents cannot be added or removed; to replace one, create an agent with the same index")


class _FixedAgentSet(_HardKeyAgentSet[Any]):
    """An agent set that can be reordered, but whose members change only while `is_unlocked` is set."""

    is_unlocked = False

    def add(self, agent: Player) -> None:
        if not self.is_unlocked:
            _reject_membership_change()
        super().add(agent)

    def remove(self, agent: Player) -> None:
        if not self.is_unlocked:
            _reject_membership_change()
        super().remove(agent)

    discard = _reject_membership_change

    def _update(self, agents: Iterable[Player]) -> Any:
        agents = list(agents)
        if len(agents) != len(self):
            _reject_membership_change()
        return super()._update(agents)


class AgentRegistry(mesa.Model[Any, Any]):
    _builtin_class: ClassVar[Any]
    agent_class: type[Player]
    parameters: Parameters
    space: Space
    players: int
    _all_agents: _FixedAgentSet

    def _initialise_agent_registry(self) -> None:
        self._all_agents = _FixedAgentSet([], random=self.random)
        self._seats: list[Any] | None = None
        self._graph: nx.Graph | None = None
        self._grid: FixedTorus | FixedNetwork | None = None
        self._positions: Sequence[Any] = ()
        self._has_instance_overrides = False
        self._validated_classes: set[type[Player]] = set()

    @property
    def seats(self) -> list[Any]:
        """The agents, in the order of the model's arrays."""
        if self._seats is None:
            return self._create_agents()
        return self._seats

    @property  # type: ignore[misc]
    def agents(self) -> _HardKeyAgentSet[Any]:
        self._ensure_agents()
        return self._all_agents

    @property
    def agents_by_type(self) -> dict[type[Any], _HardKeyAgentSet[Any]]:
        self._ensure_agents()
        return super().agents_by_type

    @property
    def agent_types(self) -> list[type]:
        return list(self.agents_by_type)

    @property
    def grid(self) -> FixedTorus | FixedNetwork:
        self._ensure_agents()
        assert self._grid is not None
        return self._grid

    @property
    def graph(self) -> nx.Graph | None:
        """The networkx graph, with the user's node names. None on a lattice."""
        if self._graph is None and not self.space.lattice:
            is_complete = isinstance(self.space.topology, WellMixed)
            self._graph = create_complete_graph(self.players) if is_complete else create_frozen_graph(self.space)
        return self._graph

    def neighbours_of(self, index: int) -> list[int]:
        return self.space.topology.get_neighbours(index)

    def remove_all_agents(self) -> None:
        _reject_membership_change()

    def register_agent(self, agent: Player) -> None:
        if not self._all_agents.is_unlocked:
            base_name = self.agent_class._builtin_class.__name__
            raise CooplabError(f"cannot add an agent of the class {type(agent).__name__}; subclass {base_name}")
        super().register_agent(agent)

    def deregister_agent(self, agent: Player) -> None:
        if not self._all_agents.is_unlocked:
            _reject_membership_change()
        super().deregister_agent(agent)

    # Called by the agents.

    def begin_registration(self, agent: Player, index: object) -> None:
        """Validate the new `agent` and its `index`, and allow it to call `register_agent`."""
        self._validate_agent_class(type(agent))
        if not isinstance(index, Integral) or not 0 <= int(index) < len(self.seats):
            raise CooplabError(f"index must be an integer from 0 to {len(self.seats) - 1}, not {index!r:.40}")
        self._all_agents.is_unlocked = True

    def finish_registration(self, agent: Player) -> None:
        """Insert `agent` into `seats` and `grid`, replacing the previous agent with its index."""
        seats, index = self.seats, agent.index
        previous_agent = seats[index]
        list.__setitem__(seats, index, agent)
        if previous_agent is not None:
            del previous_agent._is_registered
            self.deregister_agent(previous_agent)
            if not self._agents_by_type[type(previous_agent)]:
                del self._agents_by_type[type(previous_agent)]
            for neighbour in self.neighbours_of(index):
                vars(seats[neighbour]).pop("neighbours", None)  # invalidates the cached property
        self.grid.replace_agent(previous_agent, agent, self._positions[index])
        self._all_agents.is_unlocked = False
        agent._is_registered = True

    def mark_instance_override(self) -> None:
        """Record that a method was replaced on one agent, which only the agents engine can honour."""
        self._has_instance_overrides = True

    def _replace_space(self, space: Space) -> None:
        """Update `grid`, `graph` and the agents after moves or rewirings."""
        previous_space, self.__dict__["space"] = self.space, space
        if self._graph is not None:
            update_edges(self._graph, previous_space, space)
        if self._seats is None:
            return
        if isinstance(self._grid, FixedTorus):
            self._positions = space.get_positions()
            moves = zip(self._seats, self._positions, strict=True)
            self._grid.relocate_agents([(agent, position) for agent, position in moves if agent.pos != position])
        for agent in self._seats:  # invalidates the cached properties
            vars(agent).pop("neighbours", None)
            vars(agent).pop("neighbour_indices", None)

    def _has_only_builtin_agents(self) -> bool:
        """Return whether the compiled engine is equivalent to calling the agents."""
        builtin_class = self.agent_class._builtin_class
        has_subclass_agents = any(
            len(agents) and agent_class is not builtin_class for agent_class, agents in self._agents_by_type.items()
        )
        return not has_subclass_agents and not self._has_instance_overrides and builtin_class.is_unmodified()

    def _validate_agent_class(self, agent_class: object) -> None:
        base_class: type[Player] = self._builtin_class.agent_class
        if not (isinstance(agent_class, type) and issubclass(agent_class, base_class)):
            class_name = getattr(agent_class, "__name__", agent_class)
            raise CooplabError(f"agent_class must be {base_class.__name__} or a subclass of it, not {class_name!s:.40}")
        if agent_class not in self._validated_classes:
            agent_class.check_overrides(self)
            self._validated_classes.add(agent_class)

    def _ensure_agents(self) -> None:
        if self._seats is None:
            self._create_agents()

    def _create_agents(self) -> list[Any]:
        require_memory(self.players * BYTES_PER_AGENT, f"{self.players:,} Mesa agents")
        self._seats = ReadOnlyList([None] * self.players)
        self._positions = self.space.get_positions()
        if lattice := self.space.lattice:
            self._grid = FixedTorus(lattice.size, lattice.size, torus=True)
        else:
            self._grid = FixedNetwork(self.graph)
        for index in range(self.players):
            self.agent_class(self, index)
        return self._seats
