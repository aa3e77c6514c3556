"""A game's declarations: the top-level statements of its file, and its model's compile options."""

import ast
import difflib
import dis
import inspect
import types
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from ...errors import RuleError
from ...rules.labels import Label
from .labels import parse_labels
from .operands import Luck

STATEMENT_NAMES = (
    "actions",
    "schedule",
    "absorbing",
    "aliases",
    "stored",
    "recomputed",
    "cooperative",
    "measure_by",
    "defaults",
    "labels",
)
ACTION_COUNTS = range(2, 9)


@dataclass(frozen=True)
class CompileOptions:
    """Options with which a built-in model preserves its documented names and bitwise-identical stored runs."""

    model_parameters: Mapping[str, type] = field(default_factory=dict)
    """The model's parameter types by name. If non-empty, declared parameters may shadow built-in arguments."""
    luck_streams: Mapping[str, Luck] = field(default_factory=dict)
    """The random stream of the argument `luck`, by rule name."""
    value_types: Mapping[str, type] = field(default_factory=dict)
    has_single_luck: bool = False
    """Whether `luck` is drawn in single precision regardless of the run's precision."""


@dataclass(frozen=True)
class Declarations:
    actions: tuple[str, ...] = ("C", "D")
    description: str = ""
    schedule: str = "synchronous"
    absorbing: bool = False
    aliases: Mapping[str, str] = field(default_factory=dict)
    stored: tuple[str, ...] = ()
    recomputed: tuple[str, ...] = ()
    cooperative: tuple[str, ...] = ()
    """The actions that count as cooperation; in a game without actions, the variable that measures it."""
    measure_by: tuple[str, ...] = ()
    defaults: Mapping[str, Any] = field(default_factory=dict)
    """Default values for model parameters, such as the network."""
    labels: Mapping[str, Label] = field(default_factory=dict)
    """Display labels by name, which affect no fingerprint or random stream."""
    unread_constants: Mapping[str, int] = field(default_factory=dict)
    """The line number of each top-level constant that the file never reads, by name."""


def read_declarations(namespace: Mapping[str, Any], source_name: str, text: str = "") -> Declarations:
    """Validate and return the declarations in `namespace`, the result of executing `text`."""
    actions = namespace.get("actions", ("C", "D"))
    if not isinstance(actions, tuple | list):
        raise RuleError(f'{source_name} must list its actions by name, as in actions = "C", "D"; got {actions!r:.40}')
    _check_actions(tuple(actions), namespace, source_name)
    schedule, absorbing = namespace.get("schedule", "synchronous"), namespace.get("absorbing", False)
    if schedule not in ("synchronous", "random"):
        raise RuleError(f'the schedule in {source_name} must be "synchronous" or "random", not {schedule!r:.40}')
    if not isinstance(absorbing, bool):
        raise RuleError(f"absorbing in {source_name} must be True or False, not {absorbing!r:.40}")
    unread_constants = find_unread_constants(text)
    # In an older file, these may be the names of ordinary constants, which its functions read.
    statements = {
        name: namespace[name] for name in ("cooperative", "measure_by", "defaults") if name in unread_constants
    }
    for name, value in statements.items():
        if not (isinstance(value, dict) if name == "defaults" else to_names(value)):
            expected = 'a dictionary such as {"size": 50}' if name == "defaults" else "a name or a tuple of names"
            raise RuleError(f"{name} in {source_name} must be {expected}, not {value!r:.40}")
    return Declarations(
        actions=tuple(actions),
        description=inspect.cleandoc(namespace.get("__doc__") or ""),
        schedule=schedule,
        absorbing=absorbing,
        aliases=dict(namespace.get("aliases") or {}),
        stored=to_names(namespace.get("stored")),
        recomputed=to_names(namespace.get("recomputed")),
        cooperative=to_names(statements.get("cooperative")),
        measure_by=to_names(statements.get("measure_by")),
        defaults=statements.get("defaults", {}),
        labels=read_labels(namespace, source_name, text),
        unread_constants=unread_constants,
    )


def read_labels(namespace: Mapping[str, Any], source_name: str, text: str) -> dict[str, Label]:
    """Parse `labels` in `namespace`, unless it is a function or a constant that the file reads, as in older files."""
    statement = namespace.get("labels")
    is_dictionary = isinstance(statement, dict) and all(isinstance(name, str) for name in statement)
    if statement is None or not (is_dictionary or "labels" in find_unread_constants(text)):
        return {}
    functions = [value for value in namespace.values() if inspect.isfunction(value) and value.__globals__ is namespace]
    is_read_by_function = any("labels" in _find_global_reads(function.__code__) for function in functions)
    return {} if is_read_by_function else parse_labels(statement, source_name)


def to_names(value: Any) -> tuple[str, ...]:
    """Convert a string or a collection of strings to a tuple of names.

    Return () for any other `value`, such as a function named `stored`.
    """
    names = (value,) if isinstance(value, str) else tuple(value) if isinstance(value, tuple | list | set) else ()
    return names if all(isinstance(name, str) for name in names) else ()


def find_unread_constants(text: str) -> dict[str, int]:
    tree = ast.parse(text)
    read_names = _find_global_reads(compile(tree, "<game>", "exec", dont_inherit=True))
    assignments = [node for node in tree.body if isinstance(node, ast.Assign | ast.AnnAssign)]
    targets = [node for assignment in assignments for node in ast.walk(assignment) if isinstance(node, ast.Name)]
    return {node.id: node.lineno for node in targets if isinstance(node.ctx, ast.Store) and node.id not in read_names}


def _find_global_reads(code: types.CodeType) -> set[str]:
    """Return the global names that `code` reads. It inspects bytecode, because arguments can shadow globals."""
    names = {
        instruction.argval
        for instruction in dis.get_instructions(code)
        if instruction.opname in ("LOAD_NAME", "LOAD_GLOBAL")
    }
    nested_code = [constant for constant in code.co_consts if isinstance(constant, types.CodeType)]
    return names.union(*map(_find_global_reads, nested_code))


def suggest_statement(name: str) -> str | None:
    """Return the declaration name that most closely matches `name`, or None."""
    return next(iter(difflib.get_close_matches(name.lower(), STATEMENT_NAMES, cutoff=0.8)), None)


def _check_actions(actions: tuple[Any, ...], namespace: Mapping[str, Any], source_name: str) -> None:
    names = [action.lower() for action in actions if isinstance(action, str) and action.isidentifier()]
    if (actions and len(actions) not in ACTION_COUNTS) or len(set(names)) < len(actions):
        raise RuleError(
            f'{source_name} requires 2 to 8 distinct one-word actions, as in actions = "C", "D"; got {actions!r:.60}'
        )
    if "c" in names[1:]:
        raise RuleError(f"{source_name} must list C first among its actions: the first counts as cooperation")
    for index, action in enumerate(actions):
        if isinstance(namespace.get(action), int) and namespace[action] != index:
            raise RuleError(f"{action} is {int(namespace[action])} in {source_name}, but has index {index} in actions")
