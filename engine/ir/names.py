"""Generates unique names for the temporaries of a function."""

from collections import Counter
from collections.abc import Iterable

from .nodes import Value


class NameRegistry:
    def __init__(self, reserved_names: Iterable[str] = ()) -> None:
        self._names: dict[Value, str] = {}
        self._issued = set(reserved_names)
        self._counts: Counter[str] = Counter()

    def get_name(self, value: Value) -> str:
        if value not in self._names:
            self._names[value] = self.issue_name(value.label or "t")
        return self._names[value]

    def issue_name(self, label: str) -> str:
        name = label
        while name in self._issued or name == "t":
            self._counts[label] += 1
            name = f"{label}_{self._counts[label]}"
        self._issued.add(name)
        return name
