"""Prints the statements of the IR in the syntax that C and JavaScript share. A subclass prints the expressions."""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from ..ir.nodes import Array, Block, Call, For, If, Statement, Store, Value, While


class StatementPrinter(ABC):
    """A printer that inlines every call. User text reaches the output only as sanitised identifier characters."""

    def __init__(self) -> None:
        self.lines: list[str] = []
        self.names: dict[Value, str] = {}
        self._name_count = self._depth = 0

    @abstractmethod
    def format_type(self, value: Value) -> str:
        """Return the type keyword that declares a variable for `value`."""

    @abstractmethod
    def format_leaf(self, leaf: Value) -> str:
        """Return the expression for `leaf`, a value that no statement defines."""

    @abstractmethod
    def format_operation(self, value: Value) -> str: ...

    @abstractmethod
    def print_store(self, array: Array, index: Value, value: Value) -> None: ...

    def format_value(self, value: Value) -> str:
        return self.names.get(value) or self.format_leaf(value)

    def write(self, line: str) -> None:
        self.lines.append("  " * self._depth + line)

    @contextmanager
    def open_block(self, header: str = "") -> Iterator[None]:
        self.write(f"{header} {{".lstrip())
        self._depth += 1
        yield
        self._depth -= 1
        self.write("}")

    def declare_variable(self, value: Value, initialiser: str = "") -> str:
        """Print a variable declaration for `value`, with an optional `initialiser`, and return the variable's name."""
        self.names[value] = name = self.create_name(value.label)
        self.write(f"{self.format_type(value)} {name}{f' = {initialiser}' if initialiser else ''};")
        return name

    def create_name(self, label: str) -> str:
        self._name_count += 1
        return f"{re.sub(r'[^A-Za-z0-9]+', '_', label).lstrip('_0123456789').rstrip('_') or 't'}_{self._name_count}"

    def print_block(self, block: Block, targets: Sequence[Value] = ()) -> None:
        """Print the statements of `block`, then assign its outputs to `targets` in parallel."""
        for statement in block.statements:
            self.print_statement(statement)
        texts = list(map(self.format_value, block.outputs if targets else ()))
        for position, target in enumerate(targets):
            if block.outputs[position] in targets[:position]:  # it would be overwritten before it is read
                self.write(f"{self.format_type(target)} {(copy := self.create_name('next'))} = {texts[position]};")
                texts[position] = copy
        for target, text in zip(targets, texts, strict=True):
            self.write(f"{self.names[target]} = {text};")

    def print_statement(self, statement: Statement) -> None:
        match statement:
            case Value():
                self.declare_variable(statement, self.format_operation(statement))
            case Store(array, index, value):
                self.print_store(array, index, value)
            case If(condition, then_block, else_block, results):
                for result in results:
                    self.declare_variable(result)
                with self.open_block(f"if ({self.format_value(condition)})"):
                    self.print_block(then_block, results)
                if else_block.statements or results:
                    with self.open_block("else"):
                        self.print_block(else_block, results)
            case While() | For():
                for variable, initial_value in zip(statement.variables, statement.initial_values, strict=True):
                    self.declare_variable(variable, self.format_value(initial_value))
                with self.open_loop(statement):
                    self.print_block(statement.body, statement.variables)
            case Call():
                self.print_call(statement)

    @contextmanager
    def open_loop(self, loop: While | For) -> Iterator[None]:
        if isinstance(loop, While):
            header = f"while ({self.names[loop.variables[0]]})"
        else:
            self.names[loop.index] = index = self.create_name(loop.index.label)
            start, stop = self.format_value(loop.start), self.format_value(loop.stop)
            header = f"for ({self.format_type(loop.index)} {index} = {start}; {index} < {stop}; {index}++)"
        with self.open_block(header):
            yield

    def print_call(self, call: Call) -> None:
        for result in call.results:
            self.declare_variable(result)
        with self.open_block():
            for parameter, argument in zip(call.function.parameters, call.arguments, strict=True):
                self.declare_variable(parameter, self.format_value(argument))
            self.print_block(call.function.body, call.results)
