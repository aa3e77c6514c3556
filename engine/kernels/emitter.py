"""Evaluates rules for one player, group or member, and defines the semantics of each operand type."""

from collections.abc import Hashable
from dataclasses import replace
from functools import partial

from ...rules.markers import Owner
from ...rules.randomness import StreamId
from ..frontend.game import Game
from ..frontend.lowering.context import INTEGER_OVERFLOW
from ..frontend.operands import (
    SUMS,
    BuiltIn,
    Luck,
    Operand,
    Parameter,
    Reduction,
    Relation,
    TableEntry,
    Variable,
    get_state_name,
)
from ..frontend.rule import Rule, get_ir_type
from ..ir.nodes import FaultSite, Value
from ..ir.types import FLOAT32, INT, UINT32, Bounds, Type
from .decision_tables import DecisionTable
from .draws import derive_key, draw_bits, to_double_luck, to_index, to_single_luck
from .entities import find_owner, follow_relation
from .inlining import inline_function
from .kernel_builder import Values
from .layout import get_entity_count
from .players import Player
from .population_values import get_population_array, get_population_value
from .reductions import OVERFLOWED_SUM, Reader, Sum, Summand, compute_mean, find_best_slot, read_extreme, sum_neighbours
from .results import convert_result
from .tables import TableAccess


def get_complement(game: Game, reduction: Reduction) -> Reduction | None:
    """Return the count of action 0 if `reduction` counts action 1 of two, which is degree minus that; else None."""
    second_count = Reduction("sum", Variable("action", reduction.is_previous, equals=1), reduction.is_previous)
    if len(game.actions) == 2 and reduction == second_count:
        return replace(reduction, operand=Variable("action", reduction.is_previous, equals=0))
    return None


class RuleEmitter:
    """The base emitter, which reads each variable from its array. Subclasses adapt it to a schedule or a layout."""

    def __init__(self, player: Player, round: Value, rng_counter: Value | None = None) -> None:
        """Bind the rules to `player`. `rng_counter` indexes the draws: the turn, or by default `player.index`."""
        self.player, self.builder, self.layout, self.game = player, player.builder, player.layout, player.layout.game
        self.round, self.rng_counter = round, player.index if rng_counter is None else rng_counter
        self.tables = TableAccess(player)
        self.overwritten: set[str] = set()
        """The names of the variables whose `current` arrays already hold this round's values."""
        self.turn_player = player
        """The player to whom `overwritten` applies under random turns."""
        self.call_identity: Hashable = object()
        """The memoization key: two evaluations of one function with the same identity return the same results."""

    def evaluate_rule(self, rule: Rule) -> Value:
        """Inline `rule` and return its result, converted to the stored type."""
        builder, key = self.builder, (self.call_identity, rule.function_name)

        def inline_array() -> Value:
            for element, result in enumerate(results := self._inline_rule(rule)):
                builder.scope.values[key, element] = result
            return results[rule.element]

        result = (
            builder.memoize_value((key, rule.element), inline_array)
            if rule.element_types
            else self._inline_rule(rule)[0]
        )
        value = convert_result(self.player, rule, result, is_checked=not rule.is_trusted)
        value.label = value.label or rule.name
        return value

    def _inline_rule(self, rule: Rule) -> Values:
        builder, call_identity = self.builder, object()

        def read_argument(name: str) -> Value:
            read = partial(self.read_argument, rule, name)
            # Lanes share one block, and a check inside an operand belongs to each branch that reads it.
            return read() if builder.is_vector else builder.memoize_value((call_identity, name), read)

        def handle_check(is_fault: Value, site: FaultSite) -> None:
            builder.emit_check(is_fault, site._replace(rule_name=rule.name), self.player.index)

        builder.comment(f"{rule.function_name}()")
        function = rule.lowered[rule.get_float_type(self.layout.precision)]
        return inline_function(builder, function, (), read_argument, None if rule.is_trusted else handle_check)

    def read_argument(self, rule: Rule, name: str) -> Value:
        operand = rule.operands[name]
        value = self.read_operand(operand, rule.get_float_type(self.layout.precision))
        if isinstance(operand, Reduction) and operand.operation == "sum" and value.type is INT:
            site = FaultSite(INTEGER_OVERFLOW, rule.first_line, rule.name)
            self.builder.emit_check(self.builder.equal(value, OVERFLOWED_SUM), site, self.player.index)
        value.label = value.label or name
        return value

    def read_operand(self, operand: Operand, float_type: Type) -> Value:
        match operand:
            case Parameter(name):
                return self.layout.read_parameter(self.builder, name)
            case Luck():
                bits = self.draw_bits(operand)
                if float_type is FLOAT32 or self.game.options.has_single_luck:
                    return to_single_luck(self.builder, bits)
                return to_double_luck(self.builder, bits, self.derive_key(operand.stream_id))
            case Reduction() if total := get_population_value(self.layout, operand):
                value = self._derive_from_population(operand, self.read_population_value(total))
                return self.builder.convert(value, self.get_type(operand))
            case Reduction() if cooperators := get_complement(self.game, operand):
                count = self.player.get_degree() - self.read_reduction(cooperators)
                return self.builder.assume(count, Bounds(0, self.layout.degree_limit))
            case Reduction():
                value = self.read_reduction(operand)
                return self.builder.convert(value, self.layout.float_type) if value.type.is_float else value
            case TableEntry():
                return self._read_entry(operand)
        return self.read_from(self.player, operand)

    # Variables.

    def read_from(self, entity: Player, operand: Variable | BuiltIn) -> Value:
        """Read `operand` from `entity`, or from the related entity that owns it."""
        if isinstance(operand, BuiltIn):
            return self._read_built_in(entity, operand)
        value = self.read_variable(find_owner(entity, self.game.get_owner(operand)), operand.name, operand.is_previous)
        if operand.equals is None:
            return value
        first_choice, *other_choices = operand.equals if isinstance(operand.equals, tuple) else (operand.equals,)
        is_equal = self.builder.equal(value, first_choice)
        for choice in other_choices:
            is_equal |= self.builder.equal(value, choice)
        return is_equal

    def read_variable(self, player: Player, name: str, is_previous: bool) -> Value:
        if not (is_previous and self.is_overwritten(player, name)):
            return self.load_current(player, name)
        previous_values = self.layout.get_previous(name)
        if player is self.turn_player or player.owner is not Owner.PLAYER or not self.layout.is_sequential:
            return player.load(previous_values)
        # A turn modifies only `turn_player`, which can be among another player's neighbours.
        is_turn_player = self.builder.equal(player.index, self.turn_player.index)
        return self.builder.select(
            is_turn_player, self.turn_player.load(previous_values), self.load_current(player, name)
        )

    def is_overwritten(self, player: Player, name: str) -> bool:
        return name in self.overwritten

    def load_current(self, player: Player, name: str) -> Value:
        return player.load(self.layout.get_current(name))

    def write_variable(self, name: str, value: Value) -> None:
        """Copy variable `name` to `previous` and store `value` in `current`. Dead stores are removed later."""
        self.player.store(self.layout.get_previous(name), self.load_current(self.player, name))
        self.player.store(self.layout.get_current(name), value)
        self.overwritten.add(name)

    def _read_built_in(self, entity: Player, operand: BuiltIn) -> Value:
        if operand.name == "index" and entity.owner is Owner.GROUP:
            return entity.index
        owner = find_owner(entity, self.game.get_owner(operand))
        readers = {
            "round": lambda: self.round,
            "player_count": lambda: get_entity_count(self.builder, Owner.PLAYER),
            "member_count": lambda: follow_relation(owner, Relation.MEMBERS).get_degree(),
            "group_count": lambda: follow_relation(owner, Relation.MEMBERSHIPS).get_degree(),
            "degree": owner.get_degree,
            "index": owner.get_index,
        }
        return readers[operand.name]()

    # Draws.

    def derive_key(self, stream_id: int) -> Value:
        return derive_key(self.builder, self.round, self.builder.constant(stream_id))

    def draw_bits(self, luck: Luck) -> Value:
        return draw_bits(self.builder, self.derive_key(luck.stream_id), self.rng_counter, luck.is_companion)

    # Reductions.

    def read_reduction(self, reduction: Reduction) -> Value:
        """Emit `reduction` for this player. A sum of floats and every mean are float64."""
        elements, summand = follow_relation(self.player, reduction.relation), self.get_summand(reduction)
        if reduction.operation in SUMS:
            return sum_neighbours(elements, summand)[0]
        if reduction.operation in ("max", "min"):
            return read_extreme(elements, summand.read, summand.type, is_maximum=reduction.operation == "max")
        return self.read_selection(reduction, summand.read)

    def get_summand(self, reduction: Reduction) -> Summand:
        def read_term(element: Player) -> Value:
            term = self.read_from(element, reduction.operand)
            if not reduction.where:
                return term
            return self.builder.select(
                self.read_from(element, reduction.where), term, self.builder.constant(0, term.type)
            )

        return Summand(read_term, self.get_type(reduction.operand), is_mean=reduction.operation == "mean")

    def read_selection(self, reduction: Reduction, read: Reader) -> Value:
        """Apply `read` to the element that `reduction` (partner_, other_ or best_) selects."""
        if reduction.relation is not Relation.NEIGHBOURS:
            elements = follow_relation(self.player, reduction.relation)
            slot = self.draw_partner_slot(elements) if reduction.operation == "partner" else self.builder.constant(0)
            return elements.read_neighbour(slot, read)
        if reduction.operation == "partner":
            return self.read_partner(read)
        rank = Variable("payoff", reduction.is_previous)
        # Version 0.2.0 resolved every tie in favour of the first neighbour.
        bits = (
            self.builder.constant(0, UINT32) if self.game.is_legacy else self.draw_bits(Luck(int(StreamId.TIE_BREAK)))
        )
        slot = find_best_slot(self.player, partial(self.read_from, operand=rank), self.get_type(rank), bits)
        return self.player.read_neighbour(slot, read)

    def read_partner(self, read: Reader) -> Value:
        return self.player.read_neighbour(self.draw_partner_slot(), read)

    def draw_partner_slot(self, elements: Player | None = None) -> Value:
        """Draw a random slot among `elements`, which default to the player's neighbours."""
        count = (elements or self.player).get_degree()
        return to_index(self.builder, self.draw_bits(Luck(int(StreamId.ROLE_MODEL))), count)

    def get_type(self, operand: Operand) -> Type:
        return get_ir_type(self.game.get_value_type(operand), self.layout.float_type)

    def read_population_value(self, value: Reduction) -> Value:
        return self.builder.load(get_population_array(self.layout, value), 0)

    def replace_summand(self, total: Value, old_value: Value, new_value: Value | None = None) -> Value:
        """Return `total` minus `old_value`, plus `new_value` unless that is None."""
        builder = self.builder
        reduction = Sum(builder, total.type, is_mean=False, degree_limit=3)
        result = reduction.add(total, -builder.convert(old_value, total.type))
        result = result if new_value is None else reduction.add(result, new_value)
        return builder.assume(result, total.bounds)

    def _derive_from_population(self, reduction: Reduction, total: Value) -> Value:
        count = get_entity_count(self.builder, self.game.get_owner(reduction.operand))
        if reduction.relation is Relation.NEIGHBOURS:
            total, count = self.replace_summand(total, self.read_from(self.player, reduction.operand)), count - 1
        return compute_mean(self.builder, total, count) if reduction.operation == "mean" else total

    # Tables.

    def update_tables(self) -> None:
        """Update this owner's tables. All update rules are evaluated before any entry is written."""
        game, owner = self.game, self.player.owner
        action_entries = [self.evaluate_rule(rule) for rule in game.updates.values() if owner is Owner.PLAYER]
        decisions = {name: decision for name, decision in game.decisions.items() if decision.update.owner is owner}
        decision_entries = {name: self.evaluate_rule(decision.update) for name, decision in decisions.items()}
        if action_entries:
            states = self._read_player_variable("state", is_previous=True), self._read_player_variable("state")
            self.tables.write_updates(*states, self._read_player_variable("action"), action_entries)
        for name, entry in decision_entries.items():
            acting_state = self._read_player_variable(get_state_name(name), is_previous=True)
            DecisionTable(self.player, name).write_entry(acting_state, self._read_player_variable(name), entry)

    def _read_player_variable(self, name: str, is_previous: bool = False) -> Value:
        return self.read_from(self.player, Variable(name, is_previous))

    def _read_entry(self, entry: TableEntry) -> Value:
        state_name = get_state_name(entry.decision)
        acting_state = self._read_player_variable(state_name, is_previous=True)
        state = self._read_player_variable(state_name) if entry.is_next else acting_state
        column = (
            self._read_player_variable(entry.decision) if entry.action is None else self.builder.constant(entry.action)
        )
        if entry.decision != "action":
            return DecisionTable(self.player, entry.decision).read_entry(state, column)
        first_column = self.layout.get_first_column(entry.table)
        if entry.is_next:
            return self.tables.read_next_row(acting_state, state, first_column + (entry.action or 0))
        return self.tables.read_acting_row(acting_state, first_column, column)
