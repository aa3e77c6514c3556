"""Emitters for random turns, in which rules read current values and some variables are recomputed on each read."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from ...rules.markers import Move, Owner
from ..frontend.operands import Reduction, Relation, Variable
from ..ir.nodes import Value
from .draws import derive_key
from .emitter import RuleEmitter
from .entities import find_owner, follow_relation
from .layout import Layout
from .movement import move_in_turn
from .players import Player
from .population_values import get_population_array, list_population_values
from .rewiring import rewire_in_turn

_LINK_OWNERS = (Owner.GROUP, Owner.MEMBER)


def list_turn_totals(layout: Layout) -> list[Reduction]:
    """Return the population sums that rules read during a turn. Each turn updates them incrementally."""
    values = list_population_values(layout, [rule for rule in layout.game.round_rules if rule.owner is not Owner.MODEL])
    return list(dict.fromkeys(_set_previous(value, False) for value in values))


class DelegateEmitter(RuleEmitter):
    """An emitter for a group's or a member's rules in a turn, and for any entity's recomputed variable.

    `parent` supplies the variables. `is_previous` forces all reads to pre-turn (True) or current (False) values.
    """

    def __init__(self, entity: Player, parent: RuleEmitter, turn: Value, is_previous: bool | None = None) -> None:
        super().__init__(entity, parent.round)
        self._parent, self._turn, self._is_previous = parent, turn, is_previous

    def read_variable(self, player: Player, name: str, is_previous: bool) -> Value:
        return self._parent.read_variable(player, name, is_previous if self._is_previous is None else self._is_previous)

    def read_population_value(self, value: Reduction) -> Value:
        value = value if self._is_previous is None else _set_previous(value, self._is_previous)
        return self._parent.read_population_value(value)

    def derive_key(self, stream_id: int) -> Value:
        """Return the key of `stream_id` for this turn (-1 outside a turn). Draws are indexed by entity."""
        return derive_key(self.builder, self.round, ((self._turn + 1) << 33) + stream_id)


class TurnReader(RuleEmitter):
    """An emitter that reads variables in or between turns. Between turns, group and member `previous` is current."""

    def __init__(self, player: Player, round: Value, turn: Value, rng_counter: Value | None = None) -> None:
        super().__init__(player, round, rng_counter)
        self.turn = turn

    def is_overwritten(self, player: Player, name: str) -> bool:
        return name in self.game.rules if player.owner in _LINK_OWNERS else name in self.overwritten

    def read_population_value(self, value: Reduction) -> Value:
        total, operand = super().read_population_value(value), value.operand
        if value.is_previous or self.turn_player.owner is not Owner.PLAYER or operand.name not in self.overwritten:
            return total
        assert isinstance(operand, Variable)
        old_value, new_value = (
            self.read_from(self.turn_player, replace(operand, is_previous=is_previous)) for is_previous in (True, False)
        )
        return self.builder.select(
            self.builder.equal(old_value, new_value), total, self.replace_summand(total, old_value, new_value)
        )


class TurnEmitter(TurnReader):
    """An emitter for compiled turns and, with the model as its entity, for the stages that follow a round's turns."""

    _write_count = 0

    def play_turn(self) -> None:
        schedule = self.game.schedule
        for stage, owner in enumerate(schedule.stage_owners):
            for name in schedule.stages[stage] if owner is not Owner.MODEL else ():
                if name not in schedule.recomputed:
                    self._visit_owners(owner, partial(self._compute_variable, name))
            if owner is not Owner.MODEL and schedule.update_stages.get(owner) == stage:
                self._visit_owners(owner, RuleEmitter.update_tables)
        self.finish_turn()

    def finish_turn(self) -> None:
        builder, layout, game = self.builder, self.layout, self.game
        totals = {value: self.read_population_value(value) for value in list_turn_totals(layout)}
        for value, total in totals.items():
            builder.store(get_population_array(layout, value), 0, total)
        for owner in _LINK_OWNERS:
            if names := [name for name in game.rules if game.specs[name].owner is owner]:
                self._visit_owners(owner, partial(copy_to_previous, names))
        self.overwritten = set()
        self._write_count += 1
        if game.effect and game.effect.effect is Move:
            move_in_turn(self, game.effect.name)
        elif game.effect:
            rewire_in_turn(self, game.effect.name, self._create_fresh_emitter)
        builder.report_fault(self.round, self.rng_counter)

    def write_variable(self, name: str, value: Value) -> None:
        super().write_variable(name, value)
        self._write_count += 1

    def read_variable(self, player: Player, name: str, is_previous: bool) -> Value:
        """Read variable `name`. A recomputed variable's previous value is evaluated from the pre-turn variables."""
        if name not in self.game.schedule.recomputed:
            return super().read_variable(player, name, is_previous)
        emitter = DelegateEmitter(player, self, self.turn, is_previous)

        emitter.call_identity = self.call_identity, player.index, 0 if is_previous else self._write_count
        return self.builder.memoize_value(
            (emitter.call_identity, name), partial(emitter.evaluate_rule, self.game.rules[name])
        )

    def _create_fresh_emitter(self, entity: Player) -> RuleEmitter:
        self._write_count += 1
        return DelegateEmitter(entity, self, self.turn, is_previous=False)

    def _compute_variable(self, name: str, emitter: RuleEmitter) -> None:
        rule = self.game.rules[name]
        if emitter is self:
            self.write_variable(name, self.evaluate_rule(rule))
        elif not rule.element:  # an array's elements share one loop
            elements = self.game.specs[name].element_names
            values = [emitter.evaluate_rule(self.game.rules[element]) for element in elements]
            for element, value in zip(elements, values, strict=True):
                emitter.player.store(self.layout.get_current(element), value)

    def _visit_owners(self, owner: Owner, visit: Callable[[RuleEmitter], None]) -> None:
        """Call `visit` with an emitter for the player, each membership or each group, as `owner` specifies."""
        if owner is Owner.PLAYER:
            visit(self)
            return
        memberships = follow_relation(self.player, Relation.MEMBERSHIPS)

        def visit_slot(slot: Value) -> None:
            visit(DelegateEmitter(find_owner(memberships.find_neighbour(slot), owner), self, self.turn))

        self._write_count += 1
        self.builder.repeat_with_stores(memberships.get_degree(), visit_slot)
        self._write_count += 1


def copy_to_previous(names: list[str], emitter: RuleEmitter) -> None:
    for name in names:
        emitter.player.store(emitter.layout.get_previous(name), emitter.player.load(emitter.layout.get_current(name)))


def _set_previous(value: Reduction, is_previous: bool) -> Reduction:
    if not isinstance(value.operand, Variable):
        return replace(value, is_previous=False)
    return replace(value, operand=replace(value.operand, is_previous=is_previous), is_previous=is_previous)
