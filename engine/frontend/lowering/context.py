"""The state of lowering one function, together with the helpers that are inlined into it."""

from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from typing import Any

from ...ir.builder import Builder
from ...ir.nodes import Check, FaultSite, Function, Value
from ...ir.types import Type

type PythonFunction = Callable[..., Any]

INTEGER_OVERFLOW = "overflowed a 64-bit integer"
NAN_COMPARISON = "compared a value that is not a number (NaN)"


class LoweringError(Exception):
    """An error for unsupported source code. Its message is appended to the function's name."""

    def __init__(self, message: str, line: int = 0) -> None:
        super().__init__(message)
        self.message, self.line = message, line


def create_compile_error(reason: str) -> LoweringError:
    return LoweringError(f"cannot be compiled: {reason}")


def describe_exception(exception_type: type[BaseException], message: str = "") -> str:
    return f"raised {exception_type.__name__}{': ' if message else ''}{message}"


@dataclass(frozen=True)
class Intrinsic:
    """A callable that exists only in lowered code. `handler` receives the context and the lowered arguments."""

    handler: PythonFunction

    def __call__(self, *arguments: Any) -> Any:
        raise TypeError("an intrinsic can be called only from a function that is lowered")


@dataclass
class Context:
    builder: Builder
    float_type: Type
    lower_library_function: Callable[[PythonFunction, tuple[Type, ...], Type], Function]
    is_checked: bool = True
    """Whether to emit CPython's implicit runtime checks. Engine functions use explicit `require` calls instead."""
    filename: str = ""
    line: int = 0
    """The innermost line in `filename` that is being lowered."""
    argument_names: Collection[str] = ()
    """The valid argument names of a rule, for diagnostics."""
    call_depth: int = 0
    unroll_factor: int = 1
    """The number of copies of the current statement that loop unrolling emits."""
    dependencies: list[Callable[[], bool]] = field(default_factory=list)
    """Predicates that each return whether a global or attribute captured as an IR constant is unchanged."""
    used_functions: set[PythonFunction] = field(default_factory=set)
    debug_lines: list[int] = field(default_factory=list)
    """The lines of calls such as print(), which only the agents engine executes."""

    def emit_check(self, is_fault: Value, message: str) -> None:
        if self.is_checked:
            self.add_check(is_fault, message)

    def add_check(self, is_fault: Value, message: str) -> None:
        if not is_fault.is_equal_to(False):
            self.builder.append(Check(is_fault, FaultSite(message, self.line)))
