"""Copies a rule's IR into a kernel, where the bounds of its arguments are known and simplify it."""

from collections.abc import Callable, Sequence
from functools import partial

from ..ir.nodes import Block, Call, Check, FaultSite, Function, If, Value, While
from .kernel_builder import KernelBuilder, Values

type CheckHandler = Callable[[Value, FaultSite], None]


def inline_function(
    builder: KernelBuilder,
    function: Function,
    arguments: Sequence[Value] = (),
    read_argument: Callable[[str], Value] | None = None,
    handle_check: CheckHandler | None = None,
) -> Values:
    """Inline `function` with `arguments`; `read_argument` supplies rule operands. Checks require `handle_check`."""
    inliner = _Inliner(builder, read_argument, handle_check)
    outputs = inliner.inline_block(function.body, function.parameters, arguments)
    if function.infer_result_bounds and builder.simplifies:
        return [builder.assume(outputs[0], function.infer_result_bounds(arguments[0].bounds))]
    return outputs


class _Inliner:
    def __init__(
        self, builder: KernelBuilder, read_argument: Callable[[str], Value] | None, handle_check: CheckHandler | None
    ) -> None:
        self._builder, self._read_argument, self._handle_check = builder, read_argument, handle_check
        self._copies: dict[Value, Value] = {}

    def inline_block(self, block: Block, variables: Sequence[Value] = (), values: Sequence[Value] = ()) -> Values:
        builder = self._builder
        self._bind_values(variables, values)
        for statement in block.statements:
            match statement:
                case Value():
                    self._bind_values([statement], [self._copy_operation(statement)])
                case Check(is_fault, site) if self._handle_check:
                    self._handle_check(self._get_copies([is_fault])[0], site)
                case If(condition, then_block, else_block, results):
                    arms = partial(self.inline_block, then_block), partial(self.inline_block, else_block)
                    self._bind_values(results, builder.branch(self._get_copies([condition])[0], *arms))
                case While(loop_variables, initial_values, body):
                    step = partial(self.inline_block, body, loop_variables)
                    self._bind_values(loop_variables, builder.loop_while(self._get_copies(initial_values), step))
                case Call(callee, arguments, results, line):
                    handle_check = partial(self._check_at_line, line) if line and self._handle_check else None
                    self._bind_values(
                        results, inline_function(builder, callee, self._get_copies(arguments), None, handle_check)
                    )
        return self._get_copies(block.outputs)

    def _check_at_line(self, line: int, is_fault: Value, site: FaultSite) -> None:
        if self._handle_check:
            self._handle_check(is_fault, site._replace(line=line))

    def _bind_values(self, originals: Sequence[Value], copies: Sequence[Value]) -> None:
        for original, copy in zip(originals, copies, strict=True):
            self._copies[original] = copy
            copy.label = copy.label or original.label

    def _get_copies(self, values: Sequence[Value]) -> Values:
        constant = self._builder.constant
        return [constant(value.attribute, value.type) if value.is_constant else self._copies[value] for value in values]

    def _copy_operation(self, value: Value) -> Value:
        builder, operands = self._builder, self._get_copies(value.operands)
        match value.opcode:
            case "argument" if self._read_argument:
                return builder.convert(self._read_argument(value.attribute), value.type)
            case "load":
                return builder.load(value.attribute, operands[0])
            case "select":
                return builder.select(*operands)
            case "convert":
                return builder.convert(operands[0], value.type)
            case "lt" if operands[0] in builder.comparison_rewrites and not operands[1].is_varying:
                builder.chance_tests.add(test := builder.comparison_rewrites[operands[0]](operands[1]))
                return test
        return builder.emit(value.opcode, *operands)
