"""Parses a file's `labels` statement. The model validates the keys, because it defines the measures."""

import re
from collections.abc import Mapping

from ...errors import RuleError
from ...rules.labels import Label

MAX_FIELD_LENGTHS = {"title": 60, "symbol": 24, "description": 400, "colour": 7}
_EXAMPLE = '{"temptation": ("Temptation", "b", "What a defector gains")}'
_SYMBOL_PATTERN = re.compile(r'(?:[^_^\\${}%#"`]+(?:_[^\W_]+)?(?:\^(?:[^\W_]|[*+-])+)?)?')


def parse_labels(statement: object, source_name: str) -> dict[str, Label]:
    if not isinstance(statement, Mapping) or not all(isinstance(name, str) for name in statement):
        raise RuleError(f"labels in {source_name} must be a dictionary such as {_EXAMPLE}, not {statement!r:.40}")
    return {name: _parse_label(entry, f"labels[{name!r}] in {source_name}") for name, entry in statement.items()}


def _parse_label(entry: object, location: str) -> Label:
    fields = (entry,) if isinstance(entry, str) else entry
    if not (
        isinstance(fields, tuple | list) and 1 <= len(fields) <= 4 and all(isinstance(text, str) for text in fields)
    ):
        raise RuleError(
            f"{location} must be a title, or a tuple of strings (title, symbol, description, colour), not {entry!r:.40}"
        )
    label = Label(*(" ".join(text.split()) for text in fields))
    if label.colour and not re.fullmatch(r"#[0-9a-fA-F]{6}", label.colour):
        raise RuleError(f'{location} has the colour {label.colour!r:.40}; write it as "#rrggbb"')
    for field, text in label._asdict().items():
        if len(text) > MAX_FIELD_LENGTHS[field]:
            raise RuleError(
                f"{location} has a {field} of {len(text)} characters; the limit is {MAX_FIELD_LENGTHS[field]}"
            )
    if not label.title:
        raise RuleError(f"{location} has an empty title")
    if not _SYMBOL_PATTERN.fullmatch(label.symbol):
        raise RuleError(
            f"{location} has the symbol {label.symbol!r}; write Unicode text without TeX, "
            'with at most one subscript and then one superscript, as in "ρ_C"'
        )
    return label
