"""Validates that a game's functions and declarations are consistent."""

from collections.abc import Collection, Mapping
from typing import TYPE_CHECKING

from ...errors import RuleError, format_unknown_name
from ...rules.markers import Markers, Owner, Rewire, get_markers
from .operands import BuiltIn, Parameter, TableEntry, find_variables
from .rule import Rule

if TYPE_CHECKING:
    from .game import Game


def check_decisions(functions: Mapping[str, Rule], decision_names: Collection[str]) -> None:
    for name in decision_names:
        has_state = f"{name}_state" in functions or f"start_{name}_state" in functions
        if not has_state:
            message = f"requires {name}_state(), which returns the row index of its table"
            raise functions[f"update_{name}"].create_error(message)


def check_consistency(game: Game) -> None:
    _check_starts(game)
    for name in game.declared_parameters if not game.options.model_parameters else ():
        declaring_rules = [rule for rule in game.functions.values() if name in rule.argument_names]
        if not any(rule.reads_argument(name) for rule in declaring_rules):
            raise declaring_rules[0].create_error(f"declares the parameter {name!r}, which is never used")
    if not game.rules:
        raise RuleError(f"{game} defines no function that runs in a round")
    if game.declarations.absorbing and game.updates:
        raise RuleError(f"{game} cannot be absorbing: its players' tables are updated in every round")
    if "payoff" in game.variables and _reads_best(game):
        payoff = game.variables["payoff"]
        if payoff.is_array or payoff.owner is not Owner.PLAYER:
            raise RuleError(f"best_ in {game} ranks the neighbours by payoff(), which must be one number for a player")
    _check_states(game)
    _check_measures(game)


def _reads_best(game: Game) -> bool:
    operands = [operand for rule in game.functions.values() for operand in rule.operands.values()]
    return any(getattr(operand, "operation", "") == "best" for operand in operands)


def _check_starts(game: Game) -> None:
    operands = [operand for rule in game.functions.values() for operand in rule.operands.values()]
    read_names = {variable.name.partition("[")[0] for operand in operands for variable in find_variables(operand)}
    read_names |= {*game.declarations.measure_by, *game.declarations.cooperative}
    for name, rule in game.starts.items():
        if name not in (*game.rules, *game.updates, *read_names):
            raise rule.create_error(f"starts an {format_unknown_name('variable', name, [*game.rules, *game.updates])}")
    for rule in filter(None, [*game.starts.values(), *(decision.start for decision in game.decisions.values())]):
        if any(isinstance(operand, TableEntry) for operand in rule.operands.values()):
            raise rule.create_error("reads a table, but tables are initialised after all variables")


def _check_states(game: Game) -> None:
    is_rewired = any(variable.effect is Rewire for variable in game.variables.values())
    for rule in filter(None, [game.states_rule, *(decision.states for decision in game.decisions.values())]):
        if any(
            not isinstance(operand, Parameter) and operand != BuiltIn("degree") for operand in rule.operands.values()
        ):
            raise rule.create_error("may have only degree and parameters as arguments")
        if is_rewired and BuiltIn("degree") in rule.operands.values():
            raise rule.create_error("reads the degree, which rewiring changes; return a fixed number of states")
    action_rules = [game.states_rule, *game.updates.values(), *map(game.starts.get, game.updates)]
    for rule in filter(None, action_rules):
        if get_markers(rule.function) != Markers():
            raise rule.create_error("belongs to the action's table, and takes no decorator; see @choice")
    if game.updates and not game.actions:
        raise next(iter(game.updates.values())).create_error("requires action() or a @choice function")
    if game.states_rule and "state" not in game.variables:
        raise game.states_rule.create_error("requires state(), which returns a player's state index")
    if "state" in game.variables and not game.states_rule:
        raise (game.rules | game.starts)["state"].create_error("requires states(), which returns the state count")
    if game.updates and not game.states_rule:
        raise next(iter(game.updates.values())).create_error("requires state() and states() to index its table")


def _check_measures(game: Game) -> None:
    scalars = {name: variable for name, variable in game.variables.items() if not variable.is_array}
    cooperative = game.declarations.cooperative
    for name in cooperative:
        if name not in (game.actions or scalars):
            message = format_unknown_name("action" if game.actions else "variable", name, game.actions or scalars)
            raise RuleError(f"cooperative in {game} names an {message}")
    if game.actions and set(cooperative) == set(game.actions):
        raise RuleError(f"cooperative in {game} must exclude at least one of the actions {game.actions}")
    if not game.actions and (len(cooperative) > 1 or any(scalars[name].choices for name in cooperative)):
        raise RuleError(
            f"cooperative in {game} must name one variable that is a number or a bool, "
            f"not {', '.join(cooperative)}; for a choice, define a bool that tests it"
        )
    type_names = [
        name
        for name, variable in scalars.items()
        if variable.owner is Owner.PLAYER and (variable.choices or variable.element_types == (bool,))
    ]
    for name in game.declarations.measure_by:
        if name not in type_names:
            allowed = "a player's variable that is a bool or has @choice"
            raise RuleError(f"measure_by in {game} must name {allowed}, not {name!r}")
