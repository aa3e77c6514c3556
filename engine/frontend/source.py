"""Finds the syntax tree of a function."""

import ast
import dis
import inspect
import types
import warnings
from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache
from typing import Any
from weakref import WeakKeyDictionary

from .decompiler import decompile_function

type Definition = ast.FunctionDef | ast.Lambda

_definitions: WeakKeyDictionary[types.CodeType, Definition] = WeakKeyDictionary()


def get_definition(function: Callable[..., Any]) -> Definition:
    """Return the syntax tree of `function`.

    It is parsed from the source if that still compiles to the same code, and otherwise, as after exec(), decompiled
    from bytecode.
    """
    code = function.__code__
    if code not in _definitions:
        candidates = _index_definitions(_read_source(code)).get((code.co_name, code.co_firstlineno), [])
        matches = [
            definition
            for compiled, definition in candidates
            if _list_instructions(compiled) == _list_instructions(code)
        ]
        _definitions[code] = matches[0] if len(matches) == 1 else decompile_function(code)
    return _definitions[code]


def export_definitions(functions: Iterable[Callable[..., Any]]) -> list[tuple[types.CodeType, Definition]]:
    """Return (code, syntax tree) pairs of `functions` for a worker process.

    A worker cannot read notebook cells, but must compute the same fingerprint.
    """
    return [(function.__code__, get_definition(function)) for function in functions]


def import_definitions(definitions: Iterable[tuple[types.CodeType, Definition]]) -> None:
    _definitions.update(definitions)


def _read_source(code: types.CodeType) -> str:
    """Return the text of the file, notebook cell or REPL input that defines `code`, or "" if it is unavailable."""
    try:
        return "".join(inspect.findsource(code)[0])
    except OSError:
        return ""


@lru_cache(maxsize=32)
def _index_definitions(text: str) -> dict[tuple[str, int], list[tuple[types.CodeType, Definition]]]:
    """Return the code object and syntax tree of each function in `text`, keyed by (name, first line)."""
    try:
        with warnings.catch_warnings(action="ignore"):  # the first compilation already emitted them
            tree = ast.parse(text)
            module_code = compile(tree, "<source>", "exec", ast.PyCF_ALLOW_TOP_LEVEL_AWAIT, dont_inherit=True)
    except SyntaxError:
        return {}
    definitions: dict[tuple[str, int], list[Definition]] = {}
    for node in ast.walk(tree):
        if isinstance(node, ast.FunctionDef | ast.Lambda):
            first_line = min(part.lineno for part in (node, *getattr(node, "decorator_list", ())))
            definitions.setdefault((getattr(node, "name", "<lambda>"), first_line), []).append(node)
    index: dict[tuple[str, int], list[tuple[types.CodeType, Definition]]] = {}
    for code in _walk_code(module_code):
        key = code.co_name, code.co_firstlineno
        index.setdefault(key, []).extend((code, definition) for definition in definitions.get(key, ()))
    return index


def _walk_code(code: types.CodeType) -> Iterator[types.CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, types.CodeType):
            yield from _walk_code(constant)


def _list_instructions(code: types.CodeType) -> list[tuple[str, str]]:
    """Return the (opname, argument) pairs of `code`, for comparison.

    PUSH_NULL is omitted, because math.exp(x) compiles without it if the import is in another notebook cell.
    """
    instructions = [
        instruction
        for instruction in dis.get_instructions(code)
        if instruction.opname not in ("PUSH_NULL", "EXTENDED_ARG")
    ]
    return [(instruction.opname, _describe_argument(instruction)) for instruction in instructions]


def _describe_argument(instruction: dis.Instruction) -> str:
    if isinstance(instruction.argval, types.CodeType):
        return repr(_list_instructions(instruction.argval))
    return "" if instruction.opcode in dis.hasjump else repr(instruction.argval)
