"""Loads a game from a user's Python file or from the catalogue."""

import annotationlib
import ast
import inspect
from collections.abc import Mapping
from functools import cached_property, lru_cache, partial
from operator import attrgetter
from pathlib import Path
from typing import Any

from ...errors import RuleError, format_unknown_name
from ...rules import markers
from ...rules.games import CATALOGUE, RELEASED_FINGERPRINTS
from .declarations import read_declarations
from .execution import Namespace, find_helpers, load_reproducibly, read_text
from .game import Game
from .legacy_identity import compute_legacy_identity
from .lowering.context import PythonFunction
from .operands import DRAWN_SELECTIONS, EXTREMES, SUMS
from .rule import Rule

_SPECIAL_NAMES = ("action", "state", "states", "update", "payoff")


class GameFile(Game):
    """A game with its source text, which is pickled for worker processes."""

    def __init__(self, text: str, source_name: str, is_legacy: bool, namespace: Namespace) -> None:
        _check_single_definitions(text, source_name, namespace)
        self.text, self._functions = text, find_rule_functions(namespace)
        rules = [Rule(name, function, source_name) for name, function in self._functions.items()]
        super().__init__(rules, read_declarations(namespace, source_name, text), source_name, is_legacy=is_legacy)

    @cached_property
    def identity(self) -> str:
        """The game's identifier in stored results, from which a sweep's seeds are derived."""
        if self.is_legacy:
            return self._compute_legacy_identity()
        return self.source_name if RELEASED_FINGERPRINTS.get(self.source_name) == self.fingerprint else self.fingerprint

    @property
    def default_precision(self) -> str:
        return "single" if self.is_legacy or self.source_name in RELEASED_FINGERPRINTS else "double"

    def as_legacy(self) -> GameFile:
        """Return this game with the semantics of version 0.2.0, to resume runs stored by that version."""
        return self if self.source_name in CATALOGUE else load_game_text(self.text, self.source_name, is_legacy=True)

    def __reduce__(self) -> Any:
        return load_game_text, (self.text, self.source_name, self.is_legacy)

    def _compute_legacy_identity(self) -> str:
        rules = [
            (name, rule.argument_names, "float" if name == "states" else rule.value_type.__name__)
            for name, rule in sorted(self.functions.items())
        ]
        declarations = sorted(self.declared_parameters.items())
        parameters = [
            (name, declaration.value_type.__name__, declaration.default) for name, declaration in declarations
        ]
        preface = repr((self.actions, self.declarations.schedule, self.declarations.aliases, rules, parameters))
        return compute_legacy_identity(self._functions, preface)


def read_game(source: str | Path) -> GameFile:
    """Load the game `source`, which is a catalogue name or a file path."""
    if source in CATALOGUE:
        return load_game_text(read_text(CATALOGUE[source]), source)
    if not Path(source).suffix:
        raise RuleError(f"{format_unknown_name('game', str(source), CATALOGUE)} A file's name must end in .py")
    return load_game_text(read_text(source), str(source))


def load_game_text(text: str, source_name: str, is_legacy: bool = False) -> GameFile:
    game = _load_cached(text, source_name, is_legacy)
    if not game.is_unchanged():  # an imported module has changed
        _load_cached.cache_clear()
        game = _load_cached(text, source_name, is_legacy)
    return game


@lru_cache(maxsize=32)  # every run of a sweep reloads its game
def _load_cached(text: str, source_name: str, is_legacy: bool) -> GameFile:
    game: GameFile = load_reproducibly(
        text, source_name, partial(GameFile, text, source_name, is_legacy), attrgetter("fingerprint")
    )
    _ = game.identity  # cache it: a legacy identity reads linecache, which a later load overwrites
    return game


def find_rule_functions(namespace: Mapping[str, Any]) -> dict[str, PythonFunction]:
    """Return the functions in `namespace` that are rules, by name.

    Helper functions are excluded: those that are imported or called by another function, and that no argument
    references.
    """
    functions = {name: value for name, value in namespace.items() if inspect.isfunction(value) and name[0] != "_"}
    functions = {name: function for name, function in functions.items() if function.__module__ != markers.__name__}
    local_functions = {name: function for name, function in functions.items() if function.__globals__ is namespace}
    helpers = find_helpers(local_functions.values())
    rule_names = {name for name, function in local_functions.items() if function not in helpers}
    rule_names |= {name for name in functions if name in _SPECIAL_NAMES or name.startswith("start_")}
    rule_names |= {name for name, function in functions.items() if markers.get_markers(function) != markers.Markers()}
    for _ in functions:
        arguments = [argument for name in rule_names for argument in _list_argument_names(functions[name])]
        rule_names |= {name for name in functions if any(_refers_to(argument, name) for argument in arguments)}
    return {name: function for name, function in functions.items() if name in rule_names}


def _list_argument_names(function: PythonFunction) -> list[str]:
    """Return the argument names of `function` without evaluating annotations, so that `Rule` reports their errors."""
    return list(inspect.signature(function, annotation_format=annotationlib.Format.FORWARDREF).parameters)


def _refers_to(argument: str, variable: str) -> bool:
    prefixes = {"previous", *SUMS, *EXTREMES, *DRAWN_SELECTIONS, ""}
    return argument.endswith(variable) and set(argument.removesuffix(variable).split("_")) <= prefixes


def _check_single_definitions(text: str, source_name: str, namespace: Namespace) -> None:
    for node in ast.parse(text).body:
        code = getattr(namespace.get(getattr(node, "name", "")), "__code__", None)
        if isinstance(node, ast.FunctionDef) and code and code.co_firstlineno > node.lineno:
            raise RuleError(
                f"{source_name} defines {node.name}() twice (lines {node.lineno} and {code.co_firstlineno})"
            )
