"""Finds the user's own modules that a game, rules or class file imports."""

import ast
import importlib.util
from collections.abc import Iterator
from contextlib import suppress
from importlib.machinery import ModuleSpec
from pathlib import PurePosixPath

lazy from ...engine.frontend.execution import is_user_file, read_text


def read_imported_modules(source: str) -> dict[str, str]:
    """Return the source of each user module that `source` imports transitively, keyed by `sys.path`-relative path."""
    module_sources: dict[str, str] = {}
    pending_modules: list[tuple[str, str | None]] = [(source, None)]
    while pending_modules:
        for spec in _find_imported_specs(*pending_modules.pop()):
            is_package = spec.submodule_search_locations is not None
            path = str(PurePosixPath(*spec.name.split("."), *(["__init__"] if is_package else []))) + ".py"
            if spec.origin and path not in module_sources:
                module_sources[path] = read_text(spec.origin)
                pending_modules.append((module_sources[path], spec.parent))
    return module_sources


def _find_imported_specs(source: str, package: str | None) -> Iterator[ModuleSpec]:
    for node in ast.walk(ast.parse(source)):
        names = [alias.name for alias in node.names] if isinstance(node, ast.Import) else []
        if isinstance(node, ast.ImportFrom):
            names = [
                f"{'.' * node.level}{node.module + '.' if node.module else ''}{alias.name}" for alias in node.names
            ]
        for name in names:
            with suppress(ImportError, ValueError):  # the last part of the name may be an attribute
                yield from _find_user_specs(importlib.util.resolve_name(name, package))


def _find_user_specs(name: str) -> Iterator[ModuleSpec]:
    """Yield the specs of the module `name` and its parent packages, stopping at a library so as not to import it."""
    parts = name.split(".")
    for length in range(1, len(parts) + 1):
        spec = importlib.util.find_spec(".".join(parts[:length]))
        if spec is None or (spec.origin and not is_user_file(spec.name, spec.origin)):
            return
        yield spec
