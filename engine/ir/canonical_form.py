"""The canonical serialization of a rule's IR. Stored fingerprints hash it, so its format must not change."""

from collections.abc import Iterator, Sequence

from .nodes import Block, Call, Check, Function, If, Value, While


def serialize_rule(function: Function) -> str:
    """Serialize `function` without labels, line numbers or messages. Library calls are serialized by name."""
    value_numbers: dict[Value, int] = {}

    def format_values(values: Sequence[Value]) -> str:
        return ",".join(
            f"{value.type.value}:{value.attribute!r}"
            if value.is_constant
            else f"%{value_numbers.setdefault(value, len(value_numbers))}"
            for value in values
        )

    def serialize_block(block: Block) -> Iterator[str]:
        for statement in block.statements:
            match statement:
                case Value(opcode=opcode, operands=operands):
                    source = statement.attribute.name if opcode == "load" else ""
                    source = statement.attribute if opcode == "argument" else source
                    operation = f"{opcode}:{statement.type.value}:{source}"
                    yield f"{format_values([statement])}={operation}({format_values(operands)})"
                case Check(is_fault):
                    yield f"check({format_values([is_fault])})"
                case Call(callee, arguments, results, line):
                    yield f"{format_values(results)}={callee.name}:{bool(line)}({format_values(arguments)})"
                case If(condition, then_block, else_block, results):
                    yield f"{format_values(results)}=if({format_values([condition])})"
                    yield from serialize_block(then_block)
                    yield from serialize_block(else_block)
                case While(variables, initial_values, body):
                    yield f"{format_values(variables)}=while({format_values(initial_values)})"
                    yield from serialize_block(body)
        yield f"yield({format_values(block.outputs)})"

    return "\n".join(serialize_block(function.body))
