"""Reads the files in web/, and bundles ES modules into one script that a page can inline."""

import re
from pathlib import Path

WEB_DIRECTORY = Path(__file__).parents[1] / "web"

_IMPORT_PATTERN = re.compile(r'^import (?:\* as )?(\{[^}]*\}|\w+) from "([^"]+)";$', re.MULTILINE)
_EXPORT_PATTERN = re.compile(r"^export ((?:async function|function|class|const) (\w+))", re.MULTILINE)


def read_asset(name: str) -> str:
    """Return the text of the file `name`, which is relative to web/."""
    return (WEB_DIRECTORY / name).read_text("utf-8")


def bundle_modules(entry_path: Path) -> str:
    """Return a JavaScript expression that runs the module `entry_path` with its imports, and yields its exports.

    It supports `import { a, b } from "./relative.js";`, `import * as name`, and `export` before a declaration.
    """
    identifiers: dict[Path, str] = {}
    definitions: list[str] = []

    def add_module(path: Path) -> str:
        if path not in identifiers:
            identifiers[path] = f"module{len(identifiers)}"
            source = _IMPORT_PATTERN.sub(
                lambda match: f"const {match[1]} = {add_module((path.parent / match[2]).resolve())};",
                path.read_text("utf-8"),
            )
            exported_names = ", ".join(name for _, name in _EXPORT_PATTERN.findall(source))
            body = _EXPORT_PATTERN.sub(r"\1", source)
            definitions.append(f"const {identifiers[path]} = (() => {{\n{body}return {{ {exported_names} }};\n}})();\n")
        return identifiers[path]

    entry_identifier = add_module(entry_path.resolve())
    return f'(() => {{\n"use strict";\n{"".join(definitions)}return {entry_identifier};\n}})()'
