"""Parses the text of the dashboard's input fields."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

from ...errors import CooplabError
from ...models.parameters.common import Parameters
from ...models.parameters.validation import parse_round_count


def normalise_decimal(name: str, value: object) -> object:
    """Replace a decimal comma in `value` by a point. Raise if the comma could also be a thousands separator."""
    if not isinstance(value, str) or value.count(",") != 1:
        return value
    if re.fullmatch(r"\s*-?[1-9]\d{0,2},\d{3}\s*", value):
        raise CooplabError(f"{name} must have a decimal point or no separator, because {value} is ambiguous")
    return value.replace(",", ".")


def parse_round(text: str) -> int:
    """Parse `text` as a round number, accepting the thousands separators that the page displays."""
    if re.fullmatch(r"\s*\d{1,3}([, ]\d{3})+\s*", text):
        text = re.sub(r"\D", "", text)
    try:
        return parse_round_count(text)
    except CooplabError:
        raise CooplabError(f"round must be an integer of at least 0, such as 25000 or 1e6, not {text!r:.40}") from None


@contextmanager
def use_titles_in_errors(parameters: Parameters) -> Iterator[None]:
    """Replace the parameter name that starts an error message by the title that its control shows."""
    try:
        yield
    except CooplabError as error:
        if type(error) is not CooplabError:
            raise
        name, _, remainder = str(error).partition(" ")
        declaration = parameters.get_declarations().get(name)
        message = f"{declaration.title if declaration else name} {remainder}"
        raise CooplabError(message.replace("not None", "not empty").replace("'", "")) from None
