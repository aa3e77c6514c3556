"""The agent of a catalogue game or a game file."""

from typing import Any, cast

import numpy as np

from ..engine.frontend.game import Game
from ..errors import CooplabError, format_unknown_name
from ..rules.actions import Action
from ..rules.markers import Owner
from .player import PlayerModel, is_cooperation
from .rule_player import RulePlayer, RulePlayerModel, define_table


class GamePlayer(RulePlayer):
    """An agent that exposes each game variable as an attribute, and each table `x` as the attribute `x_table`.

    In a subclass, `choose()` replaces the game's `action()`, and `find_x()` its function `x()`. Inside either,
    `self.by_rule("x")` returns the result of the game's function. The model then uses the agents engine.
    """

    q_table = define_table("q")

    def step(self) -> None:
        """Play the first stage of a round. All players finish one stage before any starts the next."""
        self._play_stage(0)

    def play(self, stage: int) -> None:
        """Play the intermediate `stage` of a round. Each read of the neighbours' new values starts a new stage."""
        self._play_stage(stage)

    def advance(self) -> None:
        """Play the last stage of a round, and then update the tables."""
        if last_stage := self._runtime.game.schedule.last_stage:
            self._play_stage(last_stage)
        self.learn()

    def take_turn(self, turn: int) -> None:
        """Play all stages for this player alone, as turn number `turn` of the random schedule."""
        self._runtime.begin_turn(turn, self.index)
        self.step()
        for stage in range(1, self._runtime.game.schedule.last_stage):
            self.play(stage)
        self.advance()

    def choose(self) -> int | str:
        """Return the chosen action, as its name or its index in the game's `actions`."""
        return int(self.by_rule("action"))

    def learn(self) -> None:
        """Update each table's entry for this round's state and action."""
        runtime, game = self._runtime, self._runtime.game
        new_entries = [self.by_rule(rule.name) for rule in game.updates.values()]
        updates = {
            name: decision.update for name, decision in game.decisions.items() if decision.update.owner is Owner.PLAYER
        }
        decision_entries = {name: self.by_rule(rule.name) for name, rule in updates.items()}
        # A state that has only a `start_` function is constant, and so has no previous buffer.
        states = runtime.previous.get("state") or runtime.current.get("state", ())
        for table_index, entry in enumerate(new_entries):
            self._entries[states[self.index], table_index * len(game.actions) + self.action] = entry
        runtime.write_decision_entries(self.index, decision_entries)

    def by_rule(self, name: str) -> Any:
        """Evaluate the game's function `name` for this player."""
        if name not in self._runtime.player_functions:
            raise CooplabError(format_unknown_name("function", name, self._runtime.player_functions))
        return self._runtime.evaluate_rule(name, self.index)

    # The remaining methods expose the game's variables as attributes.

    @property
    def cooperates(self) -> bool:
        return self._runtime.game.is_cooperative(self.action)

    @cooperates.setter
    def cooperates(self, value: bool | Action) -> None:
        if not self._runtime.game.actions:
            raise CooplabError(f"cooperates cannot be set, because {self._runtime.game} has no action()")
        self._set_action(self._runtime.game.find_action(is_cooperation(value, "cooperates")))

    def _play_stage(self, stage: int) -> None:
        for name in self._runtime.enter_stage(stage, self.index):
            self._compute_variable(name)

    def _compute_variable(self, name: str) -> None:
        override = self.choose if name == "action" else None
        if f"find_{name}" in vars(self) or hasattr(type(self), f"find_{name}"):
            override = getattr(self, f"find_{name}")
        if override:
            self._store_variable(name, override())
        else:
            self._runtime.store_variable(name, self.index, self.by_rule(name))

    def _store_variable(self, name: str, value: object) -> None:
        game = self._runtime.game
        if name == "action" and isinstance(value, bool | np.bool_):
            if len(game.actions) > 2:
                raise CooplabError(f"action must be one of {', '.join(game.actions)}, or its index, not {value}")
            value = game.find_action(bool(value))
        self._runtime.assign_variable(name, self.index, value)

    def _read_variable(self, name: str) -> Any:
        """Return the variable `name`; for a link or group variable, a tuple over this player's links or groups."""
        runtime, spec = self._runtime, self._runtime.game.variables[name]

        def read_value(index: int) -> Any:
            pairs = zip(spec.element_names, spec.element_types, strict=True)
            elements = tuple(element_type(runtime.current[element_name][index]) for element_name, element_type in pairs)
            return elements if spec.is_array else elements[0]

        if spec.owner in (Owner.PLAYER, Owner.MODEL):
            return read_value(self.index if spec.owner is Owner.PLAYER else 0)
        return tuple(map(read_value, runtime.list_memberships(self.index, spec.owner)))

    def _read_tables(self, name: str) -> Any:
        """Return a writable view of table `name`; for a link or group decision, a tuple with one view for each."""
        runtime = self._runtime
        owner = runtime.game.specs[name].owner if name in runtime.game.decisions else Owner.PLAYER
        if owner is Owner.PLAYER:
            return self._get_table(name)
        self.model.mark_arrays_exposed()
        if owner is Owner.MODEL:
            return runtime.population.get_table(name, 0)
        return tuple(runtime.population.get_table(name, index) for index in runtime.list_memberships(self.index, owner))

    def __getattr__(self, name: str) -> Any:
        runtime = vars(self).get("_runtime")
        if runtime and name in runtime.game.variables:
            return self._read_variable(name)
        if runtime and name.endswith("_table"):
            return self._read_tables(name.removesuffix("_table"))
        raise AttributeError(f"{type(self).__name__} has no attribute {name!r}")

    def __setattr__(self, name: str, value: Any) -> None:
        runtime = vars(self).get("_runtime")
        game = runtime and runtime.game
        if game and name in game.variables:
            spec = game.variables[name]
            if spec.owner is not Owner.PLAYER:
                raise CooplabError(f"an agent cannot set {name}, because it is a {spec.owner} variable")
            if spec.element_names[0] in game.schedule.derived and not self._runtime.is_playing:
                raise CooplabError(f"{name} is derived from other variables; set those, or override find_{name}()")
            self._store_variable(name, value)
        elif game and name.endswith("_table") and name.removesuffix("_table") in (*game.updates, *game.decisions):
            self._fill_table(name.removesuffix("_table"), value)
        else:
            if game and name.startswith("find_") and name not in _list_override_names(game):
                raise CooplabError(format_unknown_name("method", name, _list_override_names(game)))
            super().__setattr__(name, value)

    def _list_state_attributes(self) -> list[str]:
        return [*self._runtime.game.variables, *super()._list_state_attributes()]

    @classmethod
    def check_overrides(cls, model: PlayerModel) -> None:
        super().check_overrides(model)
        game = cast(RulePlayerModel, model).population.game
        override_names = _list_override_names(game)
        if not game.actions and cls.choose is not GamePlayer.choose:
            raise CooplabError(
                f"{cls.__name__} overrides choose(), but {game} has no action(); define find_x() instead"
            )
        for name in dir(cls):
            if name in game.variables or name in [rule.name for rule in game.schedule.updates]:
                method_name = "choose" if name == "action" else f"find_{name}" if name in game.variables else "learn"
                raise CooplabError(f"{cls.__name__}.{name} shadows the game's {name}; define {method_name}() instead")
            if name.startswith("find_") and name not in override_names:
                raise CooplabError(f"{cls.__name__} has an {format_unknown_name('method', name, override_names)}")

    @classmethod
    def is_unmodified(cls) -> bool:
        return super().is_unmodified() and not any(name.startswith("find_") for name in vars(cls))


def _list_override_names(game: Game) -> list[str]:
    return list({f"find_{rule.function_name}": None for rule in game.rules.values() if rule.owner is Owner.PLAYER})
