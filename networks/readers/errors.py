"""The errors of the readers. Imports no heavy library, because the command line catches them."""

import json
import re
import shlex
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Literal

from ...errors import CooplabError
from ..options import ReadOptions

type Syntax = Literal["model", "read_network", "toml", "flags"]

PREVIEW_ROWS, PREVIEW_WIDTH = 5, 100


class FormatError(ValueError):
    """A parse error inside a reader. Each of `alternatives` is a set of options that may resolve it."""

    def __init__(self, reason: str, *alternatives: ReadOptions) -> None:
        super().__init__(reason)
        self.alternatives = alternatives


class LayoutError(FormatError):
    """The layout or the endpoint columns are unknown, so `suggestions` has to search for alternatives."""


@dataclass(frozen=True)
class Suggestion:
    """Options that were verified to read the file, and a description of the resulting graph."""

    options: ReadOptions
    result: str


class NetworkFileError(CooplabError):
    """A rejected table. Each interface formats `suggestions` in its own syntax."""

    def __init__(
        self, reason: str, first_rows: Sequence[str], suggestions: Sequence[Suggestion], syntax: Syntax = "model"
    ) -> None:
        super().__init__(reason, first_rows, suggestions, syntax)  # pickle rebuilds an exception from its args
        self.reason, self.first_rows, self.suggestions, self.syntax = reason, first_rows, suggestions, syntax

    def translate_options(self, syntax: Syntax, prefix: str = "") -> NetworkFileError:
        """Return a copy with `prefix` that formats options in `syntax`, unless an inner interface has set one."""
        final_syntax = syntax if self.syntax == "model" else self.syntax
        return NetworkFileError(prefix + self.reason, self.first_rows, self.suggestions, final_syntax)

    def __str__(self) -> str:
        lines = [self.reason]
        if self.first_rows:
            lines += ["First rows:", *(f"  {row}" for row in self.first_rows)]
        if self.suggestions:
            lines.append(f"Options that read it{', under [fixed]' if self.syntax == 'toml' else ''}:")
        for suggestion in self.suggestions:
            lines += [f"  {line}" for line in _format_options(suggestion.options, self.syntax)]
            lines.append(f"      # {suggestion.result}")
        return "\n".join(lines)


def format_first_rows(text: str) -> list[str]:
    """Return the first lines of `text`, numbered, without comments or terminal control characters."""
    lines = enumerate(text[: 2**20].split("\n"), 1)
    rows = (
        (line_number, line.rstrip())
        for line_number, line in lines
        if line.strip() and not line.startswith(("# ", "% "))
    )
    return [
        re.sub(r"[\0-\x08\x0b-\x1f\x7f-\x9f]", "?", f"{line_number:>2} | {line[:PREVIEW_WIDTH]}")
        + "…" * (len(line) > PREVIEW_WIDTH)
        for line_number, line in islice(rows, PREVIEW_ROWS)
    ]


def _format_options(options: ReadOptions, syntax: Syntax) -> list[str]:
    values = options.get_explicit_options().items()
    if syntax == "toml":
        return [f"network_{name} = {json.dumps(value, ensure_ascii=False)}" for name, value in values]
    if syntax == "flags":
        return [" ".join(_format_flag(name, value) for name, value in values)]
    prefix = "network_" if syntax == "model" else ""
    return [", ".join(f"{prefix}{name}={value!r}" for name, value in values)]


def _format_flag(name: str, value: str | bool) -> str:
    if isinstance(value, bool):
        return f"--{'' if value else 'no-'}network-{name}"
    return f"--network-{name} {shlex.quote(value)}"
