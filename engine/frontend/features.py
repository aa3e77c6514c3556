"""Detects the optional language features that a game uses. A space or a back end may not support all of them."""

from enum import StrEnum
from typing import TYPE_CHECKING

from ...errors import RuleError
from ...rules.markers import Move, Owner, Rewire, get_markers
from .operands import BuiltIn, Reduction, Relation

if TYPE_CHECKING:
    from .game import Game


class Feature(StrEnum):
    GLOBAL_VALUES = "population-wide values"
    MODEL_VARIABLES = "model variables"
    GROUPS = "variables of links or groups"
    PAIRS = "links"
    """Groups of exactly two members."""
    MOVEMENT = "movement"
    REWIRING = "rewiring"


def find_features(game: Game) -> frozenset[Feature]:
    operands = [operand for rule in game.functions.values() for operand in rule.operands.values()]
    reductions = [operand for operand in operands if isinstance(operand, Reduction)]
    owners, effect = {variable.owner for variable in game.variables.values()}, game.effect and game.effect.effect
    reads_other_end = any(reduction.relation is Relation.OTHER_END for reduction in reductions)
    is_marked = any(get_markers(rule.function).needs_links for rule in game.functions.values())
    is_used = {
        Feature.GLOBAL_VALUES: any(reduction.relation is Relation.POPULATION for reduction in reductions),
        Feature.MODEL_VARIABLES: Owner.MODEL in owners,
        Feature.GROUPS: bool(owners & {Owner.GROUP, Owner.MEMBER}) or BuiltIn("group_count") in operands,
        Feature.PAIRS: reads_other_end or is_marked or effect is Rewire,
        Feature.MOVEMENT: effect is Move,
        Feature.REWIRING: effect is Rewire,
    }
    features = frozenset(feature for feature in Feature if is_used[feature])
    if features >= {Feature.MOVEMENT, Feature.GROUPS}:
        raise RuleError(f"{game} cannot have both movement and {Feature.GROUPS}: a move would break a player's links")
    if game.declarations.absorbing and (features or game.decisions or not game.actions):
        blocking_features = ", ".join(sorted(features)) or "decisions other than action()"
        raise RuleError(
            f"absorbing = True cannot be proved for {game}, which has {blocking_features}; remove that line"
        )
    return features
