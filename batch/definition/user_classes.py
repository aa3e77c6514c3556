"""A user's subclass of a model or an agent, which a sweep file names as "file.py:Class"."""

import ast
import inspect
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

from ...errors import CooplabError, format_unknown_name
from .user_modules import read_imported_modules
lazy from ...engine.frontend.execution import execute_text, read_text
lazy from ...engine.frontend.fingerprint import compute_digest

_LIBRARY_PACKAGES = ("cooplab", "mesa", "builtins", "typing")


@dataclass(frozen=True)
class UserClass:
    """A user-defined class with the source code of its file, so that workers require no shared file system."""

    name: str
    source_path: str
    source: str
    module_digests: dict[str, str]
    """The client's digest of each user module that the file imports, keyed by relative path."""

    @classmethod
    def read(cls, reference: str, base_directory: Path) -> UserClass:
        file_name, _, class_name = reference.rpartition(":")
        if not file_name.endswith(".py"):
            raise CooplabError(f'a class reference must have the form "my_file.py:MyClass", not {reference!r:.60}')
        path = base_directory / file_name
        source = read_text(path)
        _execute_module(source, str(path))  # reports a syntax error with its location
        return cls(class_name, str(path), source, compute_module_digests(source))

    @property
    def identity(self) -> str:
        return f"{self.name}:{_compute_code_digest(self.source)}"

    def load(self) -> type[Any]:
        if self.name not in (classes := self.load_all_classes()):
            raise CooplabError(f"{self.source_path} has an {format_unknown_name('class', self.name, classes)}")
        return classes[self.name]

    def load_all_classes(self) -> dict[str, type[Any]]:
        namespace = _execute_module(self.source, self.source_path)
        return {name: value for name, value in namespace.items() if inspect.isclass(value)}

    def get_argument_names(self) -> set[str]:
        """Return the named arguments of `__init__`, in this class and in its user-defined base classes."""
        names: set[str] = set()
        for base_class in self.load().__mro__:
            is_user_defined = base_class.__module__.partition(".")[0] not in _LIBRARY_PACKAGES
            if is_user_defined and "__init__" in vars(base_class):
                arguments = list(inspect.signature(vars(base_class)["__init__"]).parameters.values())[1:]
                names |= {argument.name for argument in arguments if argument.kind is not argument.VAR_KEYWORD}
        return names


@lru_cache(maxsize=8)  # like the imported modules, the digests do not change until the process restarts
def compute_module_digests(source: str) -> dict[str, str]:
    """Return the digest of each user module that `source` imports, keyed by relative path."""
    return {path: _compute_code_digest(text) for path, text in read_imported_modules(source).items()}


def _compute_code_digest(source: str) -> str:
    """Return a digest of `source` that is independent of comments and formatting."""
    return compute_digest(ast.unparse(ast.parse(source)))


@lru_cache(maxsize=8)
def _execute_module(source: str, source_path: str) -> dict[str, Any]:
    return execute_text(source, source_path)
