"""Validation that rejects a game file whose modelling semantics are ambiguous."""

import difflib
import re
from collections.abc import Collection

from ...errors import RuleError, format_unknown_name
from ...rules.markers import Owner
from .declarations import STATEMENT_NAMES, suggest_statement
from .game import Game
from .operands import BuiltIn, Luck, Reduction, Variable, find_variables
from .rule import Rule
from .schedule import find_descendants, find_neighbour_reads, is_current_value

_OTHER_SETTINGS = ("seed", "rng", "replicates", "model")


def reject_ambiguities(game: Game, is_sequential: bool, model_parameter_names: Collection[str]) -> None:
    if game.is_legacy:
        return
    _check_unread_constants(game, [*model_parameter_names, *game.declared_parameters, *_OTHER_SETTINGS])
    _check_storage_declarations(game)
    for rule in game.functions.values():
        _check_previous_prefixes(game, rule, is_sequential)
    if is_sequential:
        _check_previous_reads(game)
        _check_neighbour_reads(game)


def _check_unread_constants(game: Game, parameter_names: Collection[str]) -> None:
    allowed_statements = ("stored", "recomputed", "labels") if game.options.model_parameters else STATEMENT_NAMES
    for name, line in game.declarations.unread_constants.items():
        if name in allowed_statements or name in game.actions:
            continue
        message = f"{game.source_name} sets {name}, which is never read (line {line})"
        if (statement := suggest_statement(name)) in allowed_statements:
            raise RuleError(f"{message}; did you mean {statement!r}?")
        if matches := difflib.get_close_matches(name.lower(), parameter_names, n=1, cutoff=0.85):
            flag = matches[0].replace("_", "-")
            raise RuleError(
                f"{message}; set {matches[0]} for the run instead, with --{flag}, a keyword or a sweep file"
            )
        if statement:
            raise RuleError(
                f"{message}; to declare {statement}, start a game with `cooplab new FILE --like punishment`"
            )


def _check_storage_declarations(game: Game) -> None:
    declarations = game.declarations
    rules = {game.specs[name].name: rule for name, rule in game.rules.items() if _may_be_recomputed(game, name)}
    candidates = list(rules)
    for name in (*declarations.stored, *declarations.recomputed):
        if name in game.variables and name not in candidates:
            raise RuleError(
                f"stored or recomputed in {game.source_name} names {name!r}, which is always stored; remove it"
            )
        if name not in candidates:
            message = format_unknown_name("variable", name, candidates)
            raise RuleError(f"stored or recomputed in {game.source_name} names an {message}")
    for name in declarations.recomputed:
        reason = (
            "is declared stored too" if name in declarations.stored else _find_recompute_blocker(game, rules[name].name)
        )
        if reason:
            raise rules[name].create_error(f"cannot be recomputed, because it {reason}")


def _may_be_recomputed(game: Game, name: str) -> bool:
    spec = game.specs[name]
    return not (name == "action" or spec.decision or spec.effect or spec.owner is Owner.MODEL or name in game.decisions)


def _find_recompute_blocker(game: Game, name: str) -> str | None:
    """Return the reason why variable `name` cannot be recomputed on demand, or None if it can."""
    for argument, operand in game.rules[name].operands.items():
        is_drawn = isinstance(operand, Luck) or (isinstance(operand, Reduction) and not operand.is_previous)
        if not (is_drawn or is_current_value(operand)):
            return f"reads {argument}"
    return f"has a start_{name}()" if name in game.starts else None


def _check_previous_prefixes(game: Game, rule: Rule, is_sequential: bool) -> None:
    """Reject arguments of `rule` such as previous_partner_x, because only variables store a previous value."""
    for argument, operand in rule.operands.items():
        argument = argument.partition("[")[0]
        match = re.fullmatch(r"previous_([a-z]+)_(.+)", game.declarations.aliases.get(argument, argument))
        if not (match and isinstance(operand, Reduction)):
            continue
        operation, subject = match.groups()
        is_about_earlier_round = subject.startswith("previous_") or subject == "cooperated"
        is_fixed = isinstance(operand.operand, BuiltIn)
        if operation in ("partner", "best") or is_about_earlier_round or (is_sequential and not is_fixed):
            alternative = "" if is_fixed or is_about_earlier_round else f", or use {operation}_previous_{subject}"
            raise rule.create_error(
                f"has the argument {argument}, but only a variable has a previous value: define one that returns "
                f"{operation}_{subject} and read its previous_ value{alternative}"
            )


def _describe_choices(element_name: str) -> str:
    name = element_name.partition("[")[0]
    return (
        f'write stored = "{name}" at the top of the file for its value at that player\'s last turn, '
        f'or recomputed = "{name}" to recompute it on every read'
    )


def _is_declared(game: Game, name: str) -> bool:
    return game.specs[name].name in (*game.declarations.stored, *game.declarations.recomputed)


def _depends_on_other_players(game: Game, name: str) -> bool:
    """Return whether the rule of variable `name` can change its result between two turns of its player."""
    for operand in game.rules[name].operands.values():
        variables = [variable for variable in find_variables(operand) if not variable.is_previous]
        if isinstance(operand, Reduction) and any(variable.name in game.rules for variable in variables):
            return True
        recomputed_names = [variable.name for variable in variables if variable.name in game.schedule.recomputed]
        if operand == BuiltIn("round") or any(
            _depends_on_other_players(game, dependency) for dependency in recomputed_names
        ):
            return True
    return False


def _check_previous_reads(game: Game) -> None:
    """Reject an ambiguous previous_ read of a recomputed variable.

    Imitation is exempt: it compares the player's value with a neighbour's before the action, so both are recomputed.
    Any other such read could mean the stored value.
    """
    deciding_rules = [
        rule for name, rule in game.rules.items() if name == "action" or "action" in find_descendants(game.rules, name)
    ]
    compared_names = find_neighbour_reads(deciding_rules)
    for rule in game.round_rules:
        for argument, operand in rule.operands.items():
            if not (isinstance(operand, Variable) and operand.is_previous and operand.name in game.schedule.recomputed):
                continue
            is_imitation = rule in deciding_rules and operand.name in compared_names
            if not (is_imitation or _is_declared(game, operand.name)) and _depends_on_other_players(game, operand.name):
                message = f"has the argument {argument}, which is ambiguous under the random schedule"
                raise rule.create_error(f"{message}; {_describe_choices(operand.name)}")


def _check_neighbour_reads(game: Game) -> None:
    """Reject a stale neighbour read of a variable that is stored only due to luck, a start rule or history."""
    visible_names = find_neighbour_reads(game.round_rules)
    for name in reversed(game.schedule.order):
        rule = game.rules[name]
        if name not in visible_names or not _may_be_recomputed(game, name):
            continue
        if name in game.schedule.recomputed:
            visible_names |= {
                variable.name for operand in rule.operands.values() for variable in find_variables(operand)
            }
        elif game.specs[name].choices:  # like an action, a choice persists until its player's next turn
            continue
        elif not (_is_declared(game, name) or game.may_decay(rule)) and _depends_on_other_players(game, name):
            reason = _find_recompute_blocker(game, name)
            caveat = f" (once it no longer {reason})" if reason else ""
            message = "is read by neighbours, which is ambiguous under the random schedule"
            raise rule.create_error(f"{message}; {_describe_choices(name)}{caveat}")
