"""Rejects a game that uses a feature which the topology or the schedule does not support, and names the feature."""

from ...errors import RuleError
from ...rules.markers import Owner
from ..frontend.features import Feature
from ..frontend.game import Game
from ..frontend.operands import BuiltIn, Reduction, Relation, Variable
from ..frontend.rule import Rule
from .derived_topologies import Hypergraph, SparseLattice, Topology, WellMixed
from .topology import Torus

_DESCRIPTIONS: dict[type, tuple[str, set[Feature]]] = {
    Torus: ("the lattice", {Feature.MOVEMENT, Feature.REWIRING}),
    SparseLattice: ("a lattice with empty cells", {Feature.GROUPS, Feature.PAIRS}),
    WellMixed: ("a well-mixed population", {Feature.GROUPS, Feature.PAIRS, Feature.MOVEMENT}),
    Hypergraph: ("a hypergraph", {Feature.PAIRS, Feature.MOVEMENT}),
}
"""The description and the unsupported features of each topology type."""
_HINTS = {Feature.MOVEMENT: "use network='lattice'"}


def check_compatibility(game: Game, topology: Topology, is_sequential: bool) -> None:
    description, missing_features = _DESCRIPTIONS.get(type(topology), ("a network", {Feature.MOVEMENT}))
    for feature in sorted(missing_features & game.features):
        feature = Feature.REWIRING if feature is Feature.PAIRS and Feature.REWIRING in game.features else feature
        hint = _HINTS.get(feature, "use a network such as network='erdos-renyi'")
        raise RuleError(f"{game} has {feature}, which {description} does not support; {hint}")
    for rule in game.functions.values():
        for argument, operand in rule.operands.items():
            if isinstance(operand, Reduction):
                _check_reduction(game, rule, argument.partition("[")[0], operand, topology, is_sequential)


def _check_reduction(
    game: Game, rule: Rule, argument: str, reduction: Reduction, topology: Topology, is_sequential: bool
) -> None:
    is_well_mixed = isinstance(topology, WellMixed) and reduction.relation is Relation.NEIGHBOURS
    if is_well_mixed and reduction.operation in ("best", "max", "min"):
        raise rule.create_error(
            f"has the argument {argument}, which a well-mixed population does not support; "
            "use global_max_ or global_min_"
        )
    if is_well_mixed and reduction.where:
        raise rule.create_error(
            f"has the argument {argument}, which a well-mixed population does not support; "
            "sum an array variable instead"
        )
    if reduction.relation is not Relation.POPULATION and not (is_well_mixed and reduction.operation != "partner"):
        return
    is_start = rule.name.startswith("start_")
    if is_start and Feature.REWIRING in game.features and rule.owner in (Owner.GROUP, Owner.MEMBER):
        raise rule.create_error(
            f"has the argument {argument}, which is unavailable when a rewired link is initialised; "
            "compute it in a function with @per_model"
        )
    if is_sequential and rule.owner is not Owner.MODEL and not is_start and not _is_running_total(game, reduction):
        is_recomputed = reduction.operand.name in game.schedule.recomputed
        alternative = f', or write stored = "{reduction.operand.name.partition("[")[0]}"' * is_recomputed
        raise rule.create_error(
            f"has the argument {argument}, which would require a pass over the population in every random turn; "
            f"compute it once a round in a function with @per_model{alternative}"
        )


def _is_running_total(game: Game, reduction: Reduction) -> bool:
    """Return whether `reduction` can be updated incrementally, because a turn changes only its player's term."""
    operand = reduction.operand
    if reduction.operation in ("max", "min") or game.get_owner(operand) is not Owner.PLAYER:
        return False
    if isinstance(operand, Variable):
        return operand.name not in game.schedule.recomputed
    return not (operand == BuiltIn("degree") and Feature.MOVEMENT in game.features)
