"""Exceptions whose message is written for the user."""

import difflib
from collections.abc import Iterable


class CooplabError(ValueError):
    """Invalid input. The message is one line that names the cause."""


class RuleError(CooplabError):
    """A user-supplied rule cannot be loaded, compiled or validated."""


class RuleFault(RuleError):
    """A rule raised an exception, or returned a value out of range, during a run."""

    rule_name: str
    line: int
    player: int
    round: int


class FileInUse(CooplabError):
    """A file cannot be replaced, typically because another program has it open on Windows."""


class DeviceError(CooplabError):
    """An OpenCL device is missing, unsupported or disconnected. The failed call leaves the run's state unchanged."""


class StaysOnCpu(UserWarning):
    """A device was requested for a run that only the CPU can play."""


class UnusedParameter(UserWarning):
    """A parameter was set that has no effect under the other settings."""


def format_unknown_name(category: str, name: str, valid_names: Iterable[str]) -> str:
    """Return the error message for the unknown `name`, suggesting the closest of `valid_names` or listing them all."""
    valid_names = list(valid_names)
    close_matches = difflib.get_close_matches(name, valid_names, n=1, cutoff=0.6)
    suggestion = f"did you mean {close_matches[0]!r}?" if close_matches else f"choose from {', '.join(valid_names)}"
    return f"unknown {category} {name!r}; {suggestion}"
