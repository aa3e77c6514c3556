"""The punishment game, with any of its functions replaced by a user's."""

import difflib
import inspect
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

from ...errors import RuleError, format_unknown_name
from ...rules import q_learning
from ...rules.randomness import StreamId
from .declarations import CompileOptions, find_unread_constants, read_declarations, read_labels, to_names
from .execution import Namespace, find_helpers, load_reproducibly, read_text
from .game import Game
from .legacy_identity import compute_legacy_identity
from .loader import find_rule_functions
from .lowering.context import PythonFunction
from .operands import Luck, Reduction, find_variables
from .rule import Rule, is_builtin_function
from .source import export_definitions, import_definitions

PAPER_FUNCTIONS = find_rule_functions(vars(q_learning))
REPLACEABLE = [name for name in PAPER_FUNCTIONS if name not in ("action", "punishes")]

_PRICES = "payoff_cc", "payoff_cd", "payoff_dc", "payoff_dd", "temptation", "fine", "cost"
_RATES = "punish_probability", "learning_rate", "discount", "exploration"
_OPTIONS = CompileOptions(
    model_parameters={"averaged": bool} | dict.fromkeys((*_PRICES, *_RATES), float),
    luck_streams={"policy": Luck(int(StreamId.MOVE)), "punishment": Luck(int(StreamId.MOVE), is_companion=True)},
    value_types={"policy": bool, "punishment": bool, "payoff": float, "reward": float},
)
_PAPER_STAGES = ("policy", "action", "punishment", "punishes"), ("payoff",), ("state", "reward", "update")
"""The rules that a `QLearner` applies in step(), play() and advance(). Its subclasses rely on this order."""


class Rules:
    """A set of learning rules. `Rules()` is the paper's model, and `Rules(reward=f)` replaces one function of it.

    An argument with a default value declares a parameter. `stored` and `recomputed` are as in a game file.
    """

    def __init__(
        self,
        *,
        source_name: str = "own rules",
        stored: str | Sequence[str] = (),
        recomputed: str | Sequence[str] = (),
        **replacements: PythonFunction,
    ) -> None:
        self._initialise_overrides(
            source_name, replacements, {"stored": to_names(stored), "recomputed": to_names(recomputed)}
        )

    def _initialise_overrides(
        self,
        source_name: str,
        replacements: dict[str, PythonFunction],
        statements: Mapping[str, Any],
        is_legacy: bool = False,
        text: str | None = None,
    ) -> None:
        self.source_name, self.replacements, self._statements, self.text = source_name, replacements, statements, text
        for name in replacements:
            if name not in REPLACEABLE:
                raise RuleError(format_unknown_name("rule", name, REPLACEABLE))
        user_rules = {
            name: Rule(name, function, source_name, is_always_double=True)
            for name, function in replacements.items()
            if function is not PAPER_FUNCTIONS[name]
        }
        for rule in user_rules.values():
            _check_defaults(rule)
        trusted_names = _find_trusted_rules(set(user_rules))
        rules = {
            name: user_rules.get(name) or Rule(name, function, "the paper's rules", is_trusted=name in trusted_names)
            for name, function in PAPER_FUNCTIONS.items()
        }
        declarations = replace(read_declarations(vars(q_learning), source_name), **statements)
        self.game = Game(list(rules.values()), declarations, source_name, _OPTIONS, is_legacy)
        for name in user_rules.keys() - {"states"}:
            _check_stage(self.game.all_rules[name])
        self.fingerprint = self.game.fingerprint
        self.identity = self._compute_legacy_identity() if is_legacy else self.fingerprint
        """The identifier of these rules in stored results, from which a sweep's seeds are derived."""

    @staticmethod
    def from_file(path: str | Path) -> Rules:
        """Execute the Python file at `path` and return the rules that it defines."""
        return _load_text(read_text(path), str(path), False).reload_globals()

    def reload_globals(self) -> Rules:
        """Return these rules, rebuilt if a global that they reference has changed."""
        if self.game.is_unchanged():
            return self
        return _create_rules(self.source_name, self.replacements, self._statements, self.game.is_legacy, self.text)

    def as_legacy(self) -> Rules:
        """Return these rules with their version 0.2.0 identity, to resume runs stored by that version."""
        if self.text is not None:
            return _load_text(self.text, self.source_name, True)
        return _create_rules(self.source_name, self.replacements, self._statements, True)

    def __reduce__(self) -> Any:
        if self.text is not None:
            return _load_text, (self.text, self.source_name, self.game.is_legacy)
        used_functions = {function for rule in self.game.all_rules.values() for function in rule.used_functions}
        arguments = self.source_name, self.replacements, self._statements, self.game.is_legacy
        return _restore_rules, (export_definitions(used_functions), *arguments)

    def __str__(self) -> str:
        return self.source_name

    def _compute_legacy_identity(self) -> str:
        rules = [Rule(name, function, self.source_name) for name, function in self.replacements.items()]
        declarations = {name: declaration for rule in rules for name, declaration in rule.find_declarations().items()}
        parameters = [
            (name, declaration.value_type, declaration.default)
            for name, declaration in declarations.items()
            if name in self.game.declared_parameters
        ]
        return compute_legacy_identity(self.replacements, repr(parameters))


@lru_cache(maxsize=1)
def get_paper_rules() -> Rules:
    return Rules(source_name="the paper's rules")


def _create_rules(*arguments: Any) -> Rules:
    rules = Rules.__new__(Rules)
    rules._initialise_overrides(*arguments)
    return rules


def _restore_rules(definitions: Any, *arguments: Any) -> Rules:
    import_definitions(definitions)
    return _create_rules(*arguments)


@lru_cache(maxsize=32)  # every task of a sweep sends the text again
def _load_text(text: str, source_name: str, is_legacy: bool) -> Rules:
    build_rules = partial(_read_namespace, text, source_name, is_legacy)
    return load_reproducibly(text, source_name, build_rules, lambda rules: rules.fingerprint)


def _read_namespace(text: str, source_name: str, is_legacy: bool, namespace: Namespace) -> Rules:
    replacements = {name: namespace[name] for name in REPLACEABLE if name in namespace}
    if not replacements:
        raise RuleError(f"{source_name} defines none of the functions {', '.join(REPLACEABLE)}")
    statements: dict[str, Any] = {name: to_names(namespace.get(name)) for name in ("stored", "recomputed")}
    statements["labels"] = read_labels(namespace, source_name, text)
    statements["unread_constants"] = find_unread_constants(text)
    rules = _create_rules(source_name, replacements, statements, is_legacy, text)
    # A misspelt `polcy` would otherwise be ignored silently, leaving the paper's policy active.
    used_functions = {*replacements.values(), *find_helpers(replacements.values())}
    for name, value in namespace.items():
        is_unused = inspect.isfunction(value) and value.__globals__ is namespace and value not in used_functions
        if is_unused and (name in PAPER_FUNCTIONS or difflib.get_close_matches(name, REPLACEABLE, cutoff=0.75)):
            raise RuleError(f"{source_name}: {format_unknown_name('rule', name, REPLACEABLE)}")
    return rules


def _find_trusted_rules(replaced_names: set[str]) -> set[str]:
    """Return the built-in rules whose inputs, and so whose ranges, are unaffected by `replaced_names`."""
    groups = {"state", "states"}, {"payoff", "reward", "update"}
    return set(PAPER_FUNCTIONS).difference(*(group for group in groups if group & replaced_names))


def _check_defaults(rule: Rule) -> None:
    supplied_names = {name for function in PAPER_FUNCTIONS.values() for name in inspect.signature(function).parameters}
    supplied_names |= {*_OPTIONS.model_parameters, *q_learning.aliases, "state", "previous_state"}
    for name in rule.find_declarations() if not is_builtin_function(rule.function) else ():
        if name in supplied_names - {"policy", "punishment"}:
            raise rule.create_error(f"has a default for {name!r}, which the model supplies; remove the default")


def _check_stage(rule: Rule) -> None:
    """Raise `RuleError` if `rule` reads a value that is not yet computed.

    It may read its player's earlier results, and its neighbours' results from an earlier stage.
    """
    stage = next(index for index, names in enumerate(_PAPER_STAGES) if rule.name in names)
    shared_names = [name for names in _PAPER_STAGES[:stage] for name in names]
    earlier_names = _PAPER_STAGES[stage][: _PAPER_STAGES[stage].index(rule.name)] if rule.name != "reward" else ()
    for argument, operand in rule.operands.items():
        available_names = [*shared_names, *(() if isinstance(operand, Reduction) else earlier_names)]
        if any(not (variable.is_previous or variable.name in available_names) for variable in find_variables(operand)):
            raise rule.create_error(
                f"has the argument {argument!r}, which the paper's round computes only later; "
                "for a different order, start a game with `cooplab new my_game.py --like punishment`"
            )
