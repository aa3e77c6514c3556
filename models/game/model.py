"""The model that runs a catalogue game or a game file."""

from collections import Counter
from collections.abc import Collection
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from ...agents.game_player import GamePlayer
from ...engine.frontend.game import Game
from ...engine.runtime.derived_topologies import Hypergraph, get_member_players
from ...errors import CooplabError, RuleError
from ...rules.markers import Owner
from ..base.population_model import PopulationModel
from ..parameters.user_parameters import RESERVED_NAMES
from .measures import compute_mean, get_column_stem, measure_types, measure_variables
from .parameters import GameParameters
from .presenter import GamePresenter
from .spec import GameSpec

_AGENT_ATTRIBUTE_NAMES = {*dir(GamePlayer), *GamePlayer._internal_names} - {"cooperates"}


class GameModel(PopulationModel):
    """A catalogue game, by name, or the game in a file. The game's parameters are keyword arguments.

    >>> model = GameModel(game="reputation", weight=0.2, size=100, rng=1)
    >>> model.advance(10_000)

    Each variable with `@per_model` is an attribute.
    """

    model_spec = GameSpec()
    agent_class = GamePlayer
    presenter_class = GamePresenter
    parameters: GameParameters

    def play_round(self) -> None:
        if self._is_sequential():
            for turn, index in enumerate(self.turns):
                self.seats[index].take_turn(turn)
            return
        self.agent_runtime.begin_round(self.round + 1)  # an overriding method may have edited the players
        self.agents.do("step")
        for stage in range(1, self.population.game.schedule.last_stage):
            self.agents.do("play", stage)
        self.agents.do("advance")

    # Measures.

    @property
    def cooperation(self) -> float:
        """The share of cooperators. Without actions, the mean of the variable that `cooperative` names, or NaN."""
        game = self.population.game
        if game.actions:
            return super().cooperation
        variable_names = game.declarations.cooperative
        return compute_mean(self.population.variables[variable_names[0]] if variable_names else np.zeros(0))

    def measures(self) -> dict[str, Any]:
        """Return the standard measures and those of the game's variables, for the current round."""
        game, variables = self.population.game, self.population.variables
        cooperation = players = None
        if game.actions:
            row = super().measures()
            cooperation = self.population.find_cooperators() if game.declarations.measure_by else None
        else:
            row = {"round": self.round}
            for name in game.declarations.cooperative:
                row["cooperation"] = self.cooperation
                if game.specs[name].owner is Owner.PLAYER:
                    cooperation = variables[name]
                elif game.specs[name].owner is Owner.MEMBER:
                    cooperation, players = variables[name], get_member_players(self.population.topology)
        return row | measure_variables(game, variables) | measure_types(game, variables, cooperation, players)

    def member_table(self) -> pd.DataFrame:
        """Return one row for each end of a link or member of a group.

        The columns are its variables and those of its link or group.
        """
        game, topology, node_names = self.population.game, self.space.topology, pd.Series(list(self.names))
        if isinstance(topology, Hypergraph):
            groups = topology.member_groups
            columns = {"group": groups, "player": node_names[topology.member_players].array}
        else:
            edges = topology.graph.edges
            groups = np.arange(edges.size) // 2
            columns = {
                "link": groups,
                "player": node_names[edges.ravel()].array,
                "other": node_names[edges[:, ::-1].ravel()].array,
            }
        for name, values in self.population.variables.items():
            if (owner := game.specs[name].owner) in (Owner.GROUP, Owner.MEMBER):
                columns[get_column_stem(name)] = self._decode_choices(
                    name, values[groups] if owner is Owner.GROUP else values
                )
        return pd.DataFrame(columns)

    def _get_player_columns(self) -> dict[str, ArrayLike]:
        game, variables = self.population.game, self.population.variables
        columns = super()._get_player_columns() if game.actions else {}
        if self.space.has_empty_cells:
            columns["row"], columns["column"] = np.transpose(self.space.get_positions())
        player_names = [name for name in variables if game.specs[name].owner is Owner.PLAYER]
        return columns | {get_column_stem(name): self._decode_choices(name, variables[name]) for name in player_names}

    def _decode_choices(self, name: str, values: NDArray[Any]) -> NDArray[Any]:
        choices = self.population.game.specs[name].choices
        return np.take(choices, values) if choices else values.copy()

    # Variables with `@per_model`.

    def __getattr__(self, name: str) -> Any:
        if name in self._get_model_variables():
            values = self.variable(name).tolist()
            return tuple(values) if isinstance(values, list) else values
        return object.__getattribute__(self, name)

    def __setattr__(self, name: str, value: object) -> None:
        if name not in self._get_model_variables():
            super().__setattr__(name, value)
        elif self.population.game.variables[name].element_names[0] in self.population.game.schedule.derived:
            raise CooplabError(f"{name} is derived from other variables; set those instead")
        else:
            self.agent_runtime.assign_variable(name, 0, value)

    def _get_model_variables(self) -> Collection[str]:
        variable_names: Collection[str] = vars(self).get("_model_variables", ())
        return variable_names

    # Initialisation, and changes of the space.

    def _get_game(self) -> Game:
        game = self.parameters.game
        for name, variable in game.variables.items():
            is_model_variable = variable.owner is Owner.MODEL
            reserved_names = {*dir(GameModel), *vars(self), *RESERVED_NAMES} if is_model_variable else ()
            if name in (reserved_names or _AGENT_ATTRIBUTE_NAMES):
                rule = game.functions.get(name) or game.functions[f"start_{name}"]
                owner_name = "the model" if is_model_variable else "a Mesa agent"
                raise rule.create_error(
                    f"defines the variable {name!r}, which is an attribute of {owner_name}; rename it"
                )
        return game

    def _initialise_state(self) -> None:
        super()._initialise_state()
        game = self.population.game
        self._model_variables = [name for name, variable in game.variables.items() if variable.owner is Owner.MODEL]
        self.edges = self.space.topology.edge_count
        self._check_measure_names()

    def _check_measure_names(self) -> None:
        game, variables = self.population.game, self.population.variables
        if not (
            game.features or game.declarations.measure_by or len(game.variables) < len(variables) or game.decisions
        ):
            return
        column_names = [measure for name in variables for measure in measure_variables(game, {name: variables[name]})]
        column_names += [*measure_types(game, variables, None), *vars(self.parameters)]
        if duplicates := [name for name, count in Counter(column_names).items() if count > 1]:
            raise RuleError(f"{game} has two measures or parameters with the name {duplicates[0]!r}; rename a variable")

    def _synchronise_space(self) -> None:
        if self.population.space.arrays and (topology := self.population.topology) is not self.space.topology:
            self._replace_space(replace(self.space, topology=topology))

    def _get_state_arrays(self) -> dict[str, NDArray[Any]]:
        population = self.population
        tables = {f"table/{name}": values for name, values in population.decision_tables.items()}
        return super()._get_state_arrays() | tables | population.space.arrays

    def _finish_loading(self, missing_arrays: Collection[str]) -> None:
        population = self.population
        if required_names := {*(f"table/{name}" for name in population.decision_tables), *population.space.arrays} & {
            *missing_arrays
        }:
            raise KeyError(*required_names)
        population.index_space()
        super()._finish_loading(missing_arrays)
        self._synchronise_space()
