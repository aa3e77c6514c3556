"""Sums and extremes over the whole population. Each is computed into an array of one element before it is read."""

from collections.abc import Callable, Iterable
from functools import partial

import numpy as np

from ...rules.markers import Owner
from ..frontend.operands import SUMS, BuiltIn, Reduction, Relation, Variable
from ..frontend.rule import Rule, get_ir_type
from ..ir.nodes import Array, Value
from ..ir.types import BOOL, FLOAT64, INT
from .entities import get_population_relation, locate_entity
from .layout import INDEX_BOUNDS, MAX_LANES, Layout, SpaceType, define_array, get_entity_count
from .players import Player
from .reductions import Summand, find_extreme, sum_neighbours

type OperandReader = Callable[[Player, Variable | BuiltIn], Value]


def get_population_value(layout: Layout, reduction: Reduction) -> Reduction | None:
    """Return the population sum or extreme from which `reduction` derives, or None if `reduction` is local."""
    is_well_mixed = layout.space_type is SpaceType.WELL_MIXED and reduction.operation in SUMS
    if reduction.relation is not Relation.POPULATION and not is_well_mixed:
        return None
    operation = "sum" if reduction.operation in SUMS else reduction.operation
    return Reduction(operation, reduction.operand, reduction.is_previous, Relation.POPULATION)


def list_population_values(layout: Layout, rules: Iterable[Rule]) -> list[Reduction]:
    operands = [operand for rule in rules for operand in rule.operands.values()]
    values = [get_population_value(layout, operand) for operand in operands if isinstance(operand, Reduction)]
    return list(dict.fromkeys(filter(None, values)))


def get_population_array(layout: Layout, value: Reduction) -> Array:
    """Return the one-element array of `value`. Under random turns, previous and current values share one array."""
    operand = value.operand
    is_previous = value.is_previous and not layout.is_sequential
    name = f"global_{value.operation}_{'previous_' * is_previous}{operand.name}.{getattr(operand, 'equals', None)}"
    value_type = layout.game.get_value_type(operand)
    if value_type is float:
        return define_array(name, np.float64, FLOAT64, owner=Owner.MODEL)
    return define_array(name, np.int64, INT, INDEX_BOUNDS if value_type is bool else None, Owner.MODEL)


def store_population_value(
    entity: Player, value: Reduction, read_from: OperandReader, may_vectorise: bool = True
) -> None:
    builder, layout, owner = entity.builder, entity.layout, entity.layout.game.get_owner(value.operand)
    value_type, read = (
        get_ir_type(layout.game.get_value_type(value.operand), layout.float_type),
        partial(_read_operand, read_from, value),
    )
    if value.operation != "sum":
        result, _ = find_extreme(
            get_population_relation(entity, owner), read, value_type, is_maximum=value.operation == "max"
        )
    elif value_type is BOOL and may_vectorise and layout.lane_count > 1:

        def is_counted(index: Value) -> Value:
            return read(locate_entity(builder, layout, owner, index))

        result = builder.count_players(0, get_entity_count(builder, owner), MAX_LANES, is_counted)
    else:
        (result,) = sum_neighbours(get_population_relation(entity, owner), Summand(read, value_type))
    builder.store(get_population_array(layout, value), 0, result)


def _read_operand(read_from: OperandReader, value: Reduction, entity: Player) -> Value:
    return read_from(entity, value.operand)
