"""The subdirectory `provenance`: copies of the code and input files behind the results, and the library versions."""

import ast
import inspect
import json
import os
import platform
import textwrap
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

lazy import tomli_w

from ...errors import CooplabError
from ...models.parameters.common import Parameters
from ...rules.games import CATALOGUE
from ...version import get_library_versions
from ..definition.job import Job
from ..definition.point import Point
from ..definition.sweep import Sweep
from ..definition.user_modules import read_imported_modules
from .metadata import convert_to_json
from .model_summary import ModelSummary, summarize_model
from .output_directory import write_output
lazy from ...engine.frontend.loader import GameFile
lazy from ...engine.frontend.rule_overrides import Rules

PROVENANCE_DIRECTORY = "provenance"
SWEEP_FILE, ORIGINAL_SWEEP_FILE = "sweep.toml", "original.toml"
MODEL_FILE, VERSIONS_FILE = "model.json", "versions.json"
MAX_COPY_BYTES = 2**25
"""A larger network or groups file is referred to by its absolute path."""


class _FileSet:
    """The content of each file of the directory, by its relative path."""

    def __init__(self) -> None:
        self.contents: dict[str, bytes] = {}
        self._names_by_source: dict[str, str] = {}

    def add_code(self, source_name: str, source: str) -> None:
        """Also adds the user modules that it imports."""
        self.contents |= {path: text.encode() for path, text in read_imported_modules(source).items()}
        name = Path(source_name).name if source_name.endswith(".py") else f"{source_name.replace(' ', '-')}.py"
        self._names_by_source[os.path.normpath(source_name)] = self._add_file(name, source.encode())

    def add_input_file(self, path: Path) -> str | None:
        """Returns the name of the copy, or the absolute path of a large file. None if `path` is no readable file."""
        key = os.path.normpath(path)
        if key not in self._names_by_source:
            with suppress(OSError):
                is_small = path.stat().st_size <= MAX_COPY_BYTES
                name = self._add_file(path.name, path.read_bytes()) if is_small else str(path.absolute())
                self._names_by_source[key] = name
        return self._names_by_source.get(key)

    def _add_file(self, name: str, content: bytes) -> str:
        """A file whose name is taken goes into a numbered subdirectory, which preserves the name's suffixes."""
        path, number = name, 1
        while self.contents.get(path, content) != content or path in (MODEL_FILE, VERSIONS_FILE):
            number += 1
            path = f"{number}/{name}"
        self.contents[path] = content
        return path


def write_run_provenance(job: Job, output_directory: Path) -> None:
    points = [Point(job)]
    files = _collect_code(points)
    for name in "network", "groups":
        if (value := vars(job.parameters).get(name)) is not None and value not in job.parameters.named_spaces:
            files.add_input_file(Path(str(value).removesuffix(" (file)")))
    _write_files(files, summarize_model(points), output_directory)


def write_sweep_provenance(sweep: Sweep, output_directory: Path) -> None:
    files = _collect_code(sweep.points)
    files.contents[SWEEP_FILE] = _format_sweep_file(sweep, files).encode()
    if sweep.source_file:
        source_path, files.contents[ORIGINAL_SWEEP_FILE] = sweep.source_file
        if source_path.resolve() == (output_directory / PROVENANCE_DIRECTORY / SWEEP_FILE).resolve():
            del files.contents[SWEEP_FILE], files.contents[ORIGINAL_SWEEP_FILE]  # the user is running this copy
    _write_files(files, summarize_model(sweep.points), output_directory)


def read_provenance(output_directory: Path) -> tuple[ModelSummary, list[dict[str, str]]]:
    """The model's summary, and the library versions of each environment that wrote to the directory."""
    directory = output_directory / PROVENANCE_DIRECTORY
    try:
        summary, environments = (json.loads((directory / name).read_bytes()) for name in (MODEL_FILE, VERSIONS_FILE))
        return ModelSummary(**summary), environments
    except OSError, ValueError, TypeError:
        raise CooplabError(
            f"{directory} lacks a valid {MODEL_FILE} or {VERSIONS_FILE}; repeat the command that wrote "
            f"{output_directory}, which adds them without recomputing any run"
        ) from None


def _collect_code(points: list[Point]) -> _FileSet:
    files = _FileSet()
    for code in dict.fromkeys(filter(None, (_get_code(point.parameters) for point in points))):
        files.add_code(code.source_name, _get_source(code))
    for user_class in filter(None, (points[0].job.user_model, points[0].job.user_agent)):
        files.add_code(user_class.source_path, user_class.source)
    return files


def _get_code(parameters: Parameters) -> GameFile | Rules | None:
    return vars(parameters).get(parameters.code_parameter or "")


def _get_source(code: GameFile | Rules) -> str:
    """Rules that were passed as Python functions have no file."""
    if isinstance(code, Rules) and code.text is None:
        return "\n\n".join(map(_get_function_source, code.replacements.values()))
    return str(code.text)


def _get_function_source(function: Callable[..., object]) -> str:
    try:
        source = textwrap.dedent(inspect.getsource(function))
        ast.parse(source)  # the lines of a lambda may be a fragment of a statement
    except OSError, SyntaxError:
        return f"# The source code of {function.__name__} is not available.\n"
    return source


def _format_sweep_file(sweep: Sweep, files: _FileSet) -> str:
    """The definition with its scale applied, and with each path replaced by that of the file's copy."""

    def relocate_path(value: object) -> object:
        is_builtin = isinstance(value, str) and value in (*CATALOGUE, *sweep.model_spec.parameter_schema.named_spaces)
        if is_builtin or not isinstance(value, str | os.PathLike):
            return value
        return files.add_input_file(sweep.base_directory / value) or value

    def relocate_table(table: Mapping[str, Any], are_lists: bool) -> dict[str, object]:
        relocated = {name: value for name, value in table.items() if value is not None}
        for name in relocated.keys() & {"network", "groups", "rules", "game"}:
            value = relocated[name]
            is_list = are_lists and isinstance(value, list | tuple)
            relocated[name] = list(map(relocate_path, value)) if is_list else relocate_path(value)
        return relocated

    definition = {name: value for name, value in vars(sweep.definition).items() if value is not None}
    for name in definition.keys() & {"model", "agent"}:
        file_name, separator, class_name = definition[name].rpartition(".py")
        if separator:
            definition[name] = f"{relocate_path(file_name + separator)}{class_name}"
    definition["fixed"] = relocate_table(definition["fixed"], are_lists=False)
    definition["vary"] = relocate_table(definition["vary"], are_lists=True)
    for name in "fixed", "vary", "walk", "record", "scales":
        if not definition[name]:
            del definition[name]
    return tomli_w.dumps(_remove_nulls(convert_to_json(definition)))


def _remove_nulls(value: Any) -> Any:
    """TOML has no null. An absent key means the same, and a list holds the text "None" instead."""
    if isinstance(value, dict):
        return {key: _remove_nulls(element) for key, element in value.items() if element is not None}
    if isinstance(value, list):
        return ["None" if element is None else _remove_nulls(element) for element in value]
    return value


def _write_files(files: _FileSet, summary: ModelSummary, output_directory: Path) -> None:
    directory = output_directory / PROVENANCE_DIRECTORY
    environments: list[dict[str, str]] = []
    with suppress(CooplabError):
        _, environments = read_provenance(output_directory)
    environment = get_library_versions() | {"platform": f"{platform.system()} {platform.machine()}"}
    if environment not in environments:
        environments.append(environment)
    json_files = {MODEL_FILE: vars(summary), VERSIONS_FILE: environments}
    contents = files.contents | {
        name: f"{json.dumps(content, indent=2, ensure_ascii=False)}\n".encode() for name, content in json_files.items()
    }
    for name, content in contents.items():
        if not ((path := directory / name).is_file() and path.read_bytes() == content):
            path.parent.mkdir(parents=True, exist_ok=True)
            write_output(path, content)
