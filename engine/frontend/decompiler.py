"""Rebuilds a syntax tree from bytecode, for a function without source, such as one from exec() or standard input.

Each intermediate result gets a temporary, which preserves the order of evaluation. Jumps become branches and loops.
"""

import ast
import dis
import itertools
import types
from collections.abc import Iterable
from typing import Any, NamedTuple

from .lowering.context import LoweringError, create_compile_error

type Stack = list[Any]
"""Expression nodes, and None for the NULL that accompanies a callable or an iterator."""

_IGNORED = {"RESUME", "NOP", "NOT_TAKEN", "COPY_FREE_VARS", "TO_BOOL"}
_UNARY_TEMPLATES = {"UNARY_NEGATIVE": "-a", "UNARY_NOT": "not a", "UNARY_INVERT": "~a"}
_JUMP_CONDITIONS = {"FALSE": "a", "TRUE": "not a", "NONE": "a is not None", "NOT_NONE": "a is None"}
"""The fall-through condition of each POP_JUMP_IF_ instruction, by opname suffix."""


class _Loop(NamedTuple):
    continue_index: float
    """The index of a virtual instruction after the loop's last backward jump; the target of all backward jumps."""
    break_index: float | None


def decompile_function(code: types.CodeType) -> ast.FunctionDef:
    if code.co_exceptiontable or code.co_cellvars:
        raise _create_missing_source_error(code)
    names = [ast.arg(name) for name in code.co_varnames[: code.co_argcount + code.co_kwonlyargcount]]
    arguments = ast.arguments(args=names[: code.co_argcount], kwonlyargs=names[code.co_argcount :])
    arguments.kw_defaults = [None] * code.co_kwonlyargcount
    body, _ = _Decompiler(code).translate_block(0, [], None, None)
    definition = ast.FunctionDef(code.co_name, arguments, body, lineno=code.co_firstlineno)
    for node in ast.walk(ast.fix_missing_locations(definition)):
        if isinstance(node, ast.stmt | ast.expr | ast.arg | ast.keyword):
            node.end_lineno, node.col_offset, node.end_col_offset = node.lineno, 0, 0
    return definition


def _create_missing_source_error(code: types.CodeType) -> LoweringError:
    return create_compile_error(
        f"the source of {code.co_name}() is unavailable, and its bytecode cannot be decompiled; "
        "define it in a file or cell"
    )


def _fill_template(template: str, *operands: Any) -> ast.expr:
    """Parse the expression `template`, and substitute `operands` for the names a, b and c."""

    class Substitution(ast.NodeTransformer):
        def visit_Name(self, node: ast.Name) -> Any:
            return operands["abc".index(node.id)]

    expression = ast.parse(template, mode="eval").body
    for node in ast.walk(expression):
        for attribute in node._attributes:
            delattr(node, attribute)
    return Substitution().visit(expression)  # type: ignore[no-any-return]


def _convert_constant(value: Any) -> ast.expr:
    if isinstance(value, slice):
        return ast.Slice(*map(ast.Constant, (value.start, value.stop, value.step)))
    return ast.Name(value.__name__) if callable(value) else ast.Constant(value)


class _Decompiler:
    def __init__(self, code: types.CodeType) -> None:
        self._code = code
        # A jump to an instruction with a long argument lands on its prefix, which `start_offset` includes.
        self._instructions = [
            instruction for instruction in dis.get_instructions(code) if instruction.opname != "EXTENDED_ARG"
        ]
        indices = {instruction.start_offset: index for index, instruction in enumerate(self._instructions)}
        jumps = {
            index: instruction.jump_target
            for index, instruction in enumerate(self._instructions)
            if instruction.opcode in dis.hasjump
        }
        targets = {index: indices[offset or 0] for index, offset in jumps.items()}
        for_loops = {index: end for index, end in targets.items() if self._instructions[index].opname == "FOR_ITER"}
        last_indices = {target: index for index, target in targets.items() if target <= index}
        last_indices |= {header: end - 1 for header, end in for_loops.items()}
        self._loop_ends: dict[int, float] = {}
        for header, last_index in sorted(last_indices.items(), reverse=True):  # a loop may end with an inner one
            inner_ends = [end for inner_header, end in self._loop_ends.items() if inner_header <= last_index]
            self._loop_ends[header] = max([last_index, *inner_ends]) + 0.01
        self._targets = {index: self._loop_ends[to] if to <= index else to for index, to in targets.items()}
        self._targets |= {header: end + 2 for header, end in for_loops.items()}  # past END_FOR and POP_ITER
        self._temporary_numbers, self._line = itertools.count(), code.co_firstlineno

    def translate_block(
        self, index: Any, stack: Stack, stop: float | None, loop: _Loop | None
    ) -> tuple[list[ast.stmt], Stack | None]:
        """Return the statements from `index` to `stop`, and the stack at `stop` (None if it is unreachable)."""
        statements: list[ast.stmt] = []
        while index != stop:
            if loop and index in loop:
                statements.append(
                    self._set_line_number(ast.Continue() if index == loop.continue_index else ast.Break())
                )
                return statements, None
            if isinstance(index, float):  # a `continue` of an outer loop
                raise _create_missing_source_error(self._code)
            instruction = self._instructions[index]
            self._line = instruction.line_number or self._line
            is_entered = loop is not None and loop.continue_index == self._loop_ends.get(index)
            if index in self._loop_ends and not is_entered:
                index = self._translate_loop(index, stack, loop, statements)
            elif instruction.opname.startswith("POP_JUMP_IF_"):
                index = self._translate_branch(index, stack, loop, statements)
            elif instruction.opname in ("RETURN_VALUE", "RAISE_VARARGS"):
                statement_type = ast.Return if instruction.opname == "RETURN_VALUE" else ast.Raise
                statements.append(self._set_line_number(statement_type(stack.pop())))
                index = None
            elif index in self._targets:
                index = self._targets[index]
            else:
                self._translate_instruction(instruction, self._instructions[index + 1].opname, stack, statements)
                index += 1
            if index is None:
                return statements, None
        return statements, stack

    def _get_successors(self, index: Any) -> list[float]:
        if isinstance(index, float) or self._instructions[index].opname in ("RETURN_VALUE", "RAISE_VARARGS"):
            return []
        falls_through = not self._instructions[index].opname.startswith("JUMP_")
        return [index + 1] * falls_through + ([self._targets[index]] if index in self._targets else [])

    def _find_join(self, starts: Iterable[float], loop: _Loop | None) -> float | None:
        """Return the first instruction index common to all paths from `starts` that do not exit the function or
        `loop`."""
        frontier = set(starts)
        while len(frontier) > 1:
            frontier.remove(index := min(frontier))
            frontier.update([] if loop and index in loop else self._get_successors(index))
        return min(frontier, default=None)

    def _translate_branch(self, index: int, stack: Stack, loop: _Loop | None, statements: list[ast.stmt]) -> Any:
        template = _JUMP_CONDITIONS[self._instructions[index].opname.removeprefix("POP_JUMP_IF_")]
        statements.append(branch := self._set_line_number(ast.If(_fill_template(template, stack.pop()))))
        join = self._find_join(self._get_successors(index), loop)
        arms = [self.translate_block(start, list(stack), join, loop) for start in self._get_successors(index)]
        stacks = [arm_stack for _, arm_stack in arms if arm_stack is not None]
        stack[:] = stacks[0] if stacks else []
        for depth, values in enumerate(zip(*stacks, strict=True)):
            if values[0] is not values[-1]:
                stack[depth] = ast.Name(name := self._create_temporary())
                for (arm, _), value in zip(arms, values, strict=True):
                    arm.append(self._create_assignment(name, value))
        branch.body, branch.orelse = arms[0][0] or [self._set_line_number(ast.Pass())], arms[1][0]
        return join if stacks else None

    def _translate_loop(self, header: int, stack: Stack, outer_loop: _Loop | None, statements: list[ast.stmt]) -> Any:
        is_for = self._instructions[header].opname == "FOR_ITER"
        end = self._loop_ends[header]
        successors = [successor for index in range(header, int(end) + 1) for successor in self._get_successors(index)]
        exits = [successor for successor in successors if successor > end]
        continues_outer = outer_loop is not None and outer_loop.continue_index in exits
        loop = _Loop(
            end, outer_loop.continue_index if outer_loop and continues_outer else self._find_join(exits, outer_loop)
        )
        if is_for:
            name = self._create_temporary()
            statement = self._set_line_number(ast.For(ast.Name(name, ast.Store()), stack[-2]))
            statement.body, _ = self.translate_block(header + 1, [*stack, ast.Name(name)], None, loop)
            del stack[-2:]
            statement.orelse, _ = self.translate_block(self._targets[header], list(stack), loop.break_index, outer_loop)
        else:
            statement = self._set_line_number(ast.While(ast.Constant(True)))
            statement.body, _ = self.translate_block(header, list(stack), None, loop)
        statements.append(statement)
        return loop.break_index

    def _translate_instruction(
        self, instruction: dis.Instruction, next_opname: str, stack: Stack, statements: list[ast.stmt]
    ) -> None:
        opname, argument, count = instruction.opname, instruction.argval, instruction.arg or 0

        def pop_values(value_count: int) -> list[Any]:
            return [stack.pop() for _ in range(value_count)][::-1]

        def push_result(expression: ast.expr) -> None:
            statements.append(self._create_assignment(name := self._create_temporary(), expression))
            stack.append(ast.Name(name))

        if "_FAST" in opname and not opname.startswith("DELETE"):  # one instruction may load or store two locals
            accesses = [word for word in opname.split("_") if word in ("LOAD", "STORE")]
            for access, name in zip(accesses, argument if isinstance(argument, tuple) else [argument], strict=True):
                if access == "LOAD":
                    push_result(ast.Name(name))
                else:
                    statements.append(self._create_assignment(name, stack.pop()))
        elif opname in ("LOAD_CONST", "LOAD_SMALL_INT"):
            stack.append(_convert_constant(argument))
        elif opname == "LOAD_COMMON_CONSTANT":
            stack.append(_convert_constant(dis._common_constants[count]))  # type: ignore[attr-defined]
        elif opname in ("LOAD_GLOBAL", "LOAD_DEREF", "LOAD_ATTR"):
            stack.append(ast.Attribute(stack.pop(), argument) if opname == "LOAD_ATTR" else ast.Name(argument))
            stack += [None] * ("NULL" in instruction.argrepr)
        elif opname in ("PUSH_NULL", "GET_ITER"):
            stack.append(None)
        elif opname == "POP_TOP":
            stack.pop()
        elif opname == "COPY":
            stack.append(stack[-count])
        elif opname == "SWAP":
            stack[-1], stack[-count] = stack[-count], stack[-1]
        elif opname in _UNARY_TEMPLATES:
            push_result(_fill_template(_UNARY_TEMPLATES[opname], stack.pop()))
        elif opname == "BINARY_OP":
            symbol = instruction.argrepr.removesuffix("=")
            push_result(_fill_template("a[b]" if symbol == "[]" else f"a {symbol} b", *pop_values(2)))
        elif opname in ("COMPARE_OP", "CONTAINS_OP", "IS_OP"):
            push_result(
                _fill_template(f"a {argument if opname == 'COMPARE_OP' else instruction.argrepr} b", *pop_values(2))
            )
        elif opname == "BINARY_SLICE":
            push_result(_fill_template("a[b:c]", *pop_values(3)))
        elif opname == "BUILD_TUPLE":
            push_result(ast.Tuple(pop_values(count)))
        elif opname == "UNPACK_SEQUENCE":
            names = [self._create_temporary() for _ in range(count)]
            target = ast.Tuple([ast.Name(name, ast.Store()) for name in names], ast.Store())
            statements.append(self._set_line_number(ast.Assign([target], stack.pop())))
            stack += map(ast.Name, reversed(names))
        elif opname in ("CALL", "CALL_KW"):
            keyword_names = stack.pop().value if opname == "CALL_KW" else ()
            callee, first_argument, *values = pop_values(count + 2)
            keywords = list(map(ast.keyword, keyword_names, values[count - len(keyword_names) :], strict=True))
            positional = [*filter(None, [first_argument]), *values[: count - len(keyword_names)]]
            stack.append(call := ast.Call(callee, positional, keywords))
            if next_opname == "POP_TOP":
                statements.append(self._set_line_number(ast.Expr(call)))
            elif next_opname != "RAISE_VARARGS":
                push_result(stack.pop())
        elif opname not in _IGNORED:
            raise _create_missing_source_error(self._code)

    def _create_temporary(self) -> str:
        return f"_temporary_{next(self._temporary_numbers)}"

    def _create_assignment(self, name: str, value: ast.expr) -> ast.stmt:
        return self._set_line_number(ast.Assign([ast.Name(name, ast.Store())], value))  # type: ignore[no-any-return]

    def _set_line_number(self, statement: ast.stmt) -> Any:
        statement.lineno = self._line
        return statement
