"""Executes the top-level code of a user's file."""

import ast
import contextlib
import inspect
import io
import linecache
import sys
import sysconfig
import types
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from ...errors import RuleError
from .diagnostics import explain_load_error
from .legacy_identity import find_referenced_values
from .lowering.context import PythonFunction

type Namespace = dict[str, Any]

_NONDETERMINISTIC_NAMES = {"random", "urandom", "secrets", "uuid", "stats", "networkx", "time", "datetime", "getpid"}
_REPEAT_COUNT = 12
"""The number of reloads. A constant with one random bit goes undetected with probability 1/4,096."""


def read_text(path: str | Path) -> str:
    try:
        return Path(path).read_text("utf-8-sig")
    except (OSError, UnicodeError) as error:
        raise RuleError(f"cannot read the rules in {path}: {getattr(error, 'strerror', error)}") from None


def execute_text(text: str, source_name: str) -> Namespace:
    """Execute `text` and return its namespace.

    The bytecode cache is bypassed, because it misses an edit within the same second.
    """
    namespace: Namespace = {"__name__": "own_rules", "__file__": source_name}  # legacy identities hash this name
    linecache.cache[source_name] = (len(text), None, text.splitlines(keepends=True), source_name)
    try:
        exec(compile(text, source_name, "exec"), namespace)
        for name, value in list(namespace.items()):
            if isinstance(value, types.LazyImportType):
                namespace[name] = value.resolve()
    except Exception as error:
        raise RuleError(explain_load_error(error, source_name)) from error
    return namespace


def find_helpers(functions: Iterable[PythonFunction]) -> set[PythonFunction]:
    """Return the functions that `functions` reference, directly or transitively."""
    helpers: set[PythonFunction] = set()
    for function in functions:
        visited, pending = {function}, [function]
        while pending:
            values = find_referenced_values(pending.pop())
            values += [element for value in values if isinstance(value, tuple) for element in value]
            pending += {value for value in values if inspect.isfunction(value)} - visited
            visited.update(pending)
        helpers |= visited - {function}
    return helpers


def load_reproducibly[T](
    text: str, source_name: str, build: Callable[[Namespace], T], identify: Callable[[T], str]
) -> T:
    """Execute `text` and apply `build` to its namespace; raise `RuleError` if its constants are nondeterministic.

    A file that may do so is run again, along with the user's modules that it imports. Seeded generators pass.
    """
    module_names = set(sys.modules)
    result = build(execute_text(text, source_name))
    user_modules = {name: sys.modules[name] for name in set(sys.modules) - module_names if _is_user_module(name)}
    sources = [text, *(read_text(str(module.__file__)) for module in user_modules.values())]
    if not any(map(_uses_nondeterministic_api, sources)):
        return result
    for _ in range(_REPEAT_COUNT):
        for name in user_modules:
            sys.modules.pop(name, None)
        with contextlib.redirect_stdout(io.StringIO()):
            is_same = identify(build(execute_text(text, source_name))) == identify(result)
        if not is_same:
            for name in user_modules:
                sys.modules.pop(name, None)
            raise RuleError(
                f"{source_name} computes a constant from random numbers or the time, so the run is not reproducible; "
                "initialise per-player values with a function such as start_bias(luck), or seed the generator"
            )
    sys.modules.update(user_modules)
    return result


def _is_user_module(name: str) -> bool:
    return is_user_file(name, getattr(sys.modules[name], "__file__", None) or "")


def is_user_file(name: str, path: str) -> bool:
    """Return whether module `name` at `path` is Python source outside cooplab and the installed libraries."""
    library_directories = [sysconfig.get_path(key) for key in ("stdlib", "purelib", "platlib")]
    is_library = path.startswith(tuple(library_directories)) or name.partition(".")[0] == __name__.partition(".")[0]
    return path.endswith(".py") and not is_library


def _uses_nondeterministic_api(source: str) -> bool:
    """Return whether `source` has an import or attribute in `_NONDETERMINISTIC_NAMES`, such as np.random."""
    names = [getattr(node, field, None) for node in ast.walk(ast.parse(source)) for field in ("attr", "module")]
    names += [node.name for node in ast.walk(ast.parse(source)) if isinstance(node, ast.alias)]
    return any(_NONDETERMINISTIC_NAMES.intersection(name.split(".")) for name in names if name)
