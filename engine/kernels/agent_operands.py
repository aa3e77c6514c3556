"""The agents engine's kernels, which read a rule's arguments and validate the result of its Python function.

Further kernels implement the operations that no rule defines: population sums, moves and rewirings.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from ...rules.markers import Owner
from ..frontend.operands import EXTREMES, SUMS, Operand, Reduction, Relation, Variable
from ..frontend.rule import Rule
from ..frontend.schedule import find_descendants
from ..ir.nodes import Function, Value
from ..ir.types import BOOL, FLOAT64, INT, Type
from .emitter import RuleEmitter
from .entities import find_owner, follow_relation, locate_entity
from .faults import FaultSites
from .initialisation import EntryEmitter
from .kernel_builder import KernelBuilder
from .layout import INDEX_BOUNDS, ROUND_BOUNDS, Layout, get_setting
from .players import Player
from .population_values import list_population_values, store_population_value
from .results import convert_result
from .sequential import draw_turn_player
from .synchronous import change_space
from .turn_emitters import DelegateEmitter, TurnEmitter, TurnReader, list_turn_totals
from .value_buffer import store_values

NO_INDEX = -1


class AgentKernel(NamedTuple):
    """A kernel of the agents engine. The first parameter of `function` is a player, group or member index."""

    function: Function
    buffered_types: Sequence[Type] = ()
    """The types of the values that `function` stores in a `ValueBuffer`."""
    fault_sites: FaultSites | None = None


class _AgentEmitter(RuleEmitter):
    """An emitter for synchronous rounds. The agents copy each variable to its `previous` array when a round begins."""

    def __init__(self, entity: Player, rule: Rule, is_initial: bool) -> None:
        super().__init__(entity, get_setting(entity.builder, "agent_round"))
        self._is_initial, self.overwritten = is_initial, set() if is_initial else _find_earlier_names(self, rule)

    def is_overwritten(self, player: Player, name: str) -> bool:
        is_ahead = player is not self.player and not self._is_initial
        return name in self.game.rules if is_ahead else super().is_overwritten(player, name)


class _AgentTurnEmitter(TurnReader):
    """An emitter for random turns. The agents copy a player's variables to `previous` before and after its turn."""

    def __init__(self, entity: Player, rule: Rule) -> None:
        builder, turn = entity.builder, get_setting(entity.builder, "agent_turn")
        super().__init__(
            entity, get_setting(builder, "agent_round"), turn, builder.select(turn < 0, entity.index, turn)
        )
        self.overwritten = _find_earlier_names(self, rule)
        if rule.owner is Owner.MODEL:
            self.overwritten = {name for name in self.overwritten if self.game.specs[name].owner is Owner.MODEL}
        elif rule.owner is not Owner.PLAYER or rule.name in self.game.schedule.recomputed:
            self.turn_player = Player(builder, self.layout, get_setting(builder, "agent_player"))
            self.overwritten = set(self.game.rules)

    def is_overwritten(self, player: Player, name: str) -> bool:
        """Return False for a recomputed variable, which the agents compute immediately before it is read."""
        return name not in self.game.schedule.recomputed and super().is_overwritten(player, name)


def _find_earlier_names(emitter: RuleEmitter, rule: Rule) -> set[str]:
    """Return the names of the rules that do not depend on `rule`.

    The remaining variables are read from `current`, so that assignments during a round take effect.
    """
    rules = emitter.game.rules
    return set(rules) - {rule.name, *find_descendants(rules, rule.name)}


def build_argument_reader(layout: Layout, rule_name: str, is_initial: bool) -> AgentKernel:
    """Build a kernel that buffers the operands of `rule_name`. For a table's start, it also takes state and action."""
    game, rule = layout.game, layout.game.all_rules[rule_name]
    emitter = _create_emitter(layout, rule, is_initial)
    builder, parameters = emitter.builder, [emitter.player.index]
    if is_initial and not rule.variable_name:
        table = next(
            (name for name, decision in game.decisions.items() if decision.start is rule),
            rule_name.removeprefix("start_"),
        )
        parameters += [builder.parameter(name, INDEX_BOUNDS) for name in ("state", "action")]
        emitter = EntryEmitter(emitter.player, table, *parameters[1:])
    value_types = store_values(builder, [_read_operand(emitter, rule, operand) for operand in rule.operands.values()])
    return AgentKernel(builder.build_function("read_arguments", parameters), value_types)


def build_rule_evaluator(layout: Layout, rule_name: str) -> AgentKernel:
    """Build a kernel that evaluates the rule `rule_name` in a round, without calling its Python function."""
    rule = layout.game.all_rules[rule_name]
    emitter = _create_emitter(layout, rule, is_initial=False, fault_sites=(fault_sites := FaultSites()))
    builder, value = emitter.builder, emitter.evaluate_rule(rule)
    builder.report_fault(emitter.round, emitter.player.index)
    value = builder.convert(value, INT) if value.type is BOOL else value
    return AgentKernel(
        builder.build_function("evaluate_rule", [emitter.player.index], [value]), fault_sites=fault_sites
    )


def build_operand_reader(layout: Layout, rule_name: str, operand: Operand) -> AgentKernel:
    """Build a kernel that returns the value of `operand` in the rule `rule_name`."""
    rule = layout.game.all_rules[rule_name]
    emitter = _create_emitter(layout, rule, is_initial=False)
    value = _read_operand(emitter, rule, operand)
    value = emitter.builder.convert(value, INT) if value.type is BOOL else value
    return AgentKernel(emitter.builder.build_function("read_operand", [emitter.player.index], [value]))


def build_owner_finder(layout: Layout, rule_name: str, operand: Variable | Reduction) -> AgentKernel:
    """Build a kernel from (index, slot) to the slot-th owner that `operand` reads, or `NO_INDEX` after the last."""
    emitter = _create_emitter(layout, layout.game.all_rules[rule_name], is_initial=False)
    builder, entity, slot = emitter.builder, emitter.player, emitter.builder.parameter("slot", INDEX_BOUNDS)
    owner = layout.game.get_owner(operand if isinstance(operand, Variable) else operand.operand)

    def get_index(element: Player) -> Value:
        return find_owner(element, owner).index

    if isinstance(operand, Variable):
        index = _find_index(builder, slot, builder.constant(1), lambda: get_index(entity))
    elif operand.operation in (*SUMS, *EXTREMES):
        elements = follow_relation(entity, operand.relation)
        reads_itself = operand.operation in EXTREMES and elements.stands_in_for_neighbours
        count = builder.maximum(elements.get_degree(), int(reads_itself))
        index = _find_index(builder, slot, count, lambda: get_index(elements.find_neighbour(slot)))
    else:
        elements = follow_relation(entity, operand.relation)
        count = builder.minimum(elements.get_degree() + int(elements.stands_in_for_neighbours), 1)
        index = _find_index(builder, slot, count, lambda: emitter.read_selection(operand, get_index))
    return AgentKernel(builder.build_function("find_owner", [entity.index, slot], [index]))


def build_membership_finder(layout: Layout, owner: Owner) -> AgentKernel:
    """Build a kernel from (player, slot) to that player's slot-th membership or group, or `NO_INDEX` after the last."""
    builder = KernelBuilder(layout.optimisations, FaultSites())
    index, slot = builder.parameter("i", INDEX_BOUNDS), builder.parameter("slot", INDEX_BOUNDS)
    memberships = follow_relation(locate_entity(builder, layout, Owner.PLAYER, index), Relation.MEMBERSHIPS)
    result = _find_index(
        builder, slot, memberships.get_degree(), lambda: find_owner(memberships.find_neighbour(slot), owner).index
    )
    return AgentKernel(builder.build_function("find_membership", [index, slot], [result]))


def _find_index(builder: KernelBuilder, slot: Value, count: Value, read_index: Callable[[], Value]) -> Value:
    return builder.branch(slot < count, lambda: [read_index()], lambda: [builder.constant(NO_INDEX)], False)[0]


def build_result_converter(layout: Layout, rule_name: str, is_float: bool) -> AgentKernel:
    """Build a kernel that converts a result of `rule_name` to its stored value, or records an out-of-range fault."""
    rule = layout.game.all_rules[rule_name]
    player = _create_emitter(layout, rule, is_initial=False).player
    builder, result = player.builder, player.builder.variable("result", FLOAT64 if is_float else INT)
    value = convert_result(
        player, rule, result, is_checked=not layout.may_be_infinite(rule_name) or rule.value_type is int
    )
    builder.report_fault(builder.constant(0), player.index)
    return AgentKernel(builder.build_function("convert_result", [player.index, result], [value]))


def build_turn_drawer(layout: Layout) -> AgentKernel:
    """Build a kernel that maps a turn index to the index of the player drawn for that turn."""
    builder = KernelBuilder(layout.optimisations, FaultSites())
    turn = builder.parameter("turn", INDEX_BOUNDS)
    player = draw_turn_player(builder, layout, get_setting(builder, "agent_round"), turn)
    return AgentKernel(builder.build_function("draw_turn", [turn], [player.index]))


def build_population_summer(layout: Layout, rule_name: str, is_initial: bool) -> AgentKernel:
    """Build a kernel that stores the population values read by `rule_name`, or by turns if no rule has that name."""
    rule = layout.game.functions.get(rule_name.partition("[")[0])
    builder = KernelBuilder(layout.optimisations, FaultSites())
    model = locate_entity(builder, layout, Owner.MODEL, builder.constant(0))
    emitter = RuleEmitter(model, get_setting(builder, "agent_round"))
    emitter.overwritten = set() if is_initial or layout.is_sequential else set(layout.game.rules)
    for value in list_population_values(layout, [rule]) if rule else list_turn_totals(layout):
        store_population_value(model, value, emitter.read_from)
    return AgentKernel(builder.build_function("sum_population"))


def build_space_changer(layout: Layout) -> AgentKernel:
    """Build a kernel that commits the moves or rewirings proposed in a synchronous round."""
    builder = KernelBuilder(layout.optimisations, fault_sites := FaultSites())
    change_space(builder, layout, round := builder.parameter("round", ROUND_BOUNDS))
    return AgentKernel(builder.build_function("change_space", [round]), fault_sites=fault_sites)


def build_turn_finisher(layout: Layout) -> AgentKernel:
    """Build a kernel that updates the totals after a player's turn, and commits its move or rewirings."""
    builder = KernelBuilder(layout.optimisations, fault_sites := FaultSites())
    player = locate_entity(builder, layout, Owner.PLAYER, builder.parameter("i", INDEX_BOUNDS))
    turn = get_setting(builder, "agent_turn")
    emitter = TurnEmitter(player, get_setting(builder, "agent_round"), turn, builder.maximum(turn, 0))
    emitter.overwritten = {name for name in layout.game.rules if layout.game.specs[name].owner is Owner.PLAYER}
    emitter.finish_turn()
    return AgentKernel(builder.build_function("finish_turn", [player.index]), fault_sites=fault_sites)


def _create_emitter(layout: Layout, rule: Rule, is_initial: bool, fault_sites: FaultSites | None = None) -> RuleEmitter:
    builder = KernelBuilder(layout.optimisations, FaultSites() if fault_sites is None else fault_sites)
    entity = locate_entity(builder, layout, rule.owner, builder.parameter("i", INDEX_BOUNDS))
    if is_initial or not layout.is_sequential:
        return _AgentEmitter(entity, rule, is_initial)
    emitter = _AgentTurnEmitter(entity, rule)
    if rule.name in layout.game.schedule.recomputed:
        return DelegateEmitter(entity, emitter, emitter.turn, is_previous=False)
    return emitter if rule.owner is Owner.PLAYER else DelegateEmitter(entity, emitter, emitter.turn)


def _read_operand(emitter: RuleEmitter, rule: Rule, operand: Operand) -> Value:
    float_type = rule.get_float_type(emitter.layout.precision)
    value = emitter.read_operand(operand, float_type)
    return emitter.builder.convert(value, float_type) if value.type.is_float else value
