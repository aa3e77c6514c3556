"""Prints each pure operation of the IR as LLVM instructions, on scalars or on vectors."""

from collections.abc import Callable

from ...ir.nodes import Value
from ...ir.types import BOOL, INT
from .llvm_values import Form, InstructionWriter, Register, get_bit_count, get_element_type, get_narrowest_type
from .target import VECTOR_BITS

_FLOAT_INSTRUCTIONS = {"add": "fadd", "sub": "fsub", "mul": "fmul", "div": "fdiv", "fmod": "frem"}
_FLOAT_INTRINSICS = {"abs": "fabs", "sqrt": "sqrt", "floor": "floor", "copysign": "copysign"}
_FLOAT_PREDICATES = {"lt": "olt", "le": "ole", "eq": "oeq", "ne": "une"}


class OperationPrinter:
    """A printer for one operation. In a vector, an INT uses the narrowest type that its bounds allow."""

    def __init__(
        self, writer: InstructionWriter, value: Value, is_vector: bool, read: Callable[[Value, str, bool], str]
    ) -> None:
        self._writer, self._value, self._is_vector, self._read_value = writer, value, is_vector, read
        self._min_bits = 8 if is_vector else 64

    def print_operation(self) -> Register:
        value = self._value
        print_special = getattr(self, f"_print_{value.opcode}", None)
        if print_special:
            text, element = print_special(*value.operands)
        elif value.opcode.endswith("_overflows"):
            text, element = self._test_overflow(*value.operands)
        elif value.opcode in _FLOAT_PREDICATES:
            text, element = self._write_comparison(*value.operands)
        else:
            text, element = (self._compute_float if value.type.is_float else self._compute_integer)()
        is_vector = self._is_vector and value.opcode != "count_lanes"
        if value.type is INT:
            narrow_element = get_narrowest_type(value, min_bits=8 if is_vector else 64)
            text, element = self._writer.resize_integer(text, element, narrow_element, is_vector, True), narrow_element
        return Register(text, element, Form.VECTOR if is_vector else Form.SCALAR)

    # Instructions.

    def _format_type(self, element: str) -> str:
        return self._writer.format_type(element, self._is_vector)

    def _format_constant(self, constant: float, element: str) -> str:
        return self._writer.format_splat(constant, element, self._is_vector)

    def _read_operand(self, value: Value, element: str) -> str:
        return self._read_value(value, element, self._is_vector)

    def _write_binary(self, instruction: str, element: str, left: str, right: str) -> str:
        return self._writer.write(f"{instruction} {self._format_type(element)} {left}, {right}")

    def _write_cast(self, instruction: str, text: str, source: str, target: str) -> str:
        return self._writer.write(f"{instruction} {self._format_type(source)} {text} to {self._format_type(target)}")

    def _call_intrinsic(self, name: str, element: str, *operands: str) -> str:
        return self._writer.call_intrinsic(
            name, self._format_type(element), *((self._format_type(element), operand) for operand in operands)
        )

    def _write_select(self, condition: str, element: str, if_true: str, if_false: str) -> str:
        value_type = self._format_type(element)
        operands = f"{self._format_type('i1')} {condition}, {value_type} {if_true}, {value_type} {if_false}"
        return self._writer.write(f"select {operands}, !unpredictable !{{}}")  # prevents a conversion to a branch

    def _find_common_type(self, *values: Value, min_bits: int = 8) -> str:
        return get_narrowest_type(*values, min_bits=max(min_bits, self._min_bits))

    # Families of operations.

    def _compute_float(self) -> tuple[str, str]:
        opcode, element = self._value.opcode, get_element_type(self._value.type)
        operands = [self._read_operand(operand, element) for operand in self._value.operands]
        if opcode in _FLOAT_INTRINSICS:
            return self._call_intrinsic(_FLOAT_INTRINSICS[opcode], element, *operands), element
        if opcode == "neg":
            return self._writer.write(f"fneg {self._format_type(element)} {operands[0]}"), element
        return self._write_binary(_FLOAT_INSTRUCTIONS[opcode], element, *operands), element

    def _compute_integer(self) -> tuple[str, str]:
        """Print an integer operation whose low result bits depend only on the low bits of its operands."""
        opcode, element = self._value.opcode, self._find_common_type(self._value)
        operands = [self._read_operand(operand, element) for operand in self._value.operands]
        if opcode in ("neg", "not"):
            instruction, constant = ("sub", 0) if opcode == "neg" else ("xor", 1)
            return self._write_binary(
                instruction, element, self._format_constant(constant, element), operands[0]
            ), element
        return self._write_binary(opcode, element, *operands), element

    def _write_comparison(self, left: Value, right: Value) -> tuple[str, str]:
        opcode, element = self._value.opcode, self._find_common_type(left, right)
        sign = "" if opcode in ("eq", "ne") else "s" if left.type is INT else "u"
        instruction = f"fcmp {_FLOAT_PREDICATES[opcode]}" if left.type.is_float else f"icmp {sign}{opcode}"
        return self._write_binary(
            instruction, element, self._read_operand(left, element), self._read_operand(right, element)
        ), "i1"

    def _test_overflow(self, left: Value, right: Value) -> tuple[str, str]:
        name, operand_type = f"s{self._value.opcode.removesuffix('_overflows')}.with.overflow", self._format_type("i64")
        pair_type = f"{{{operand_type}, {self._format_type('i1')}}}"
        operands = [(operand_type, self._read_operand(operand, "i64")) for operand in (left, right)]
        pair = self._writer.call_intrinsic(name, pair_type, *operands)
        return self._writer.write(f"extractvalue {pair_type} {pair}, 1"), "i1"

    def _write_shift(self, instruction: str, value: Value, count: Value) -> tuple[str, str]:
        min_bits = next((bits for bits in (8, 16, 32) if count.bounds.is_within(0, bits - 1)), 64)
        element = self._find_common_type(
            value, self._value, min_bits=min_bits if count.is_constant else max(min_bits, 32)
        )
        mask = self._format_constant(get_bit_count(element) - 1, element)  # a larger count would yield poison
        masked_count = self._write_binary("and", element, self._read_operand(count, element), mask)
        return self._write_binary(instruction, element, self._read_operand(value, element), masked_count), element

    def _write_division(self, dividend: Value, divisor: Value) -> tuple[str, str, str]:
        """Print a non-trapping floor division, and return the quotient, the remainder and their element type."""
        element = get_narrowest_type(dividend, divisor, self._value, min_bits=32)
        left, right = self._read_operand(dividend, element), self._read_operand(divisor, element)
        zero, one, minus_one = (self._format_constant(constant, element) for constant in (0, 1, -1))
        if self._is_vector and element == "i32" and not divisor.is_constant:  # CPUs lack vector integer division
            ratio = self._write_binary(
                "fdiv", "double", *(self._write_cast("sitofp", operand, "i32", "double") for operand in (left, right))
            )
            quotient = self._write_cast("fptosi", self._call_intrinsic("floor", "double", ratio), "double", "i32")
            quotient = self._writer.write(f"freeze {self._format_type('i32')} {quotient}")
        else:
            is_special = self._write_binary("icmp ule", element, self._write_binary("add", element, right, one), one)
            safe_divisor = self._write_select(is_special, element, one, right)
            is_unsigned = dividend.bounds.low >= 0 and divisor.bounds.low >= 0
            quotient = self._write_binary("udiv" if is_unsigned else "sdiv", element, left, safe_divisor)
            if not is_unsigned:
                remainder = self._write_binary("srem", element, left, safe_divisor)
                signs_differ = self._write_binary(
                    "icmp slt", element, self._write_binary("xor", element, remainder, right), zero
                )
                was_rounded_up = self._write_binary(
                    "and", "i1", signs_differ, self._write_binary("icmp ne", element, remainder, zero)
                )
                quotient = self._write_binary(
                    "sub", element, quotient, self._write_cast("zext", was_rounded_up, "i1", element)
                )
                is_negation = self._write_binary("icmp eq", element, right, minus_one)
                quotient = self._write_select(
                    is_negation, element, self._write_binary("sub", element, zero, left), quotient
                )
        return (
            quotient,
            self._write_binary("sub", element, left, self._write_binary("mul", element, quotient, right)),
            element,
        )

    # Single operations.

    def _print_select(self, condition: Value, if_true: Value, if_false: Value) -> tuple[str, str]:
        element = self._find_common_type(self._value)
        arms = self._read_operand(if_true, element), self._read_operand(if_false, element)
        mask = self._read_operand(condition, "i1")
        is_max_or_min = condition.opcode in ("lt", "le") and {*condition.operands} == {if_true, if_false}
        if (
            self._value.type.is_float
            and condition.is_varying
            and not (self._is_vector or is_max_or_min or VECTOR_BITS == 512)
        ):
            # Before AVX-512, x86 branches to select a float. The empty assembly prevents LLVM from folding the casts.
            integer = f"i{get_bit_count(element)}"
            true_bits, false_bits = (
                self._writer.write(f'call {integer} asm "", "=r,0"({integer} {bits}) nounwind willreturn memory(none)')
                for bits in [self._write_cast("bitcast", arm, element, integer) for arm in arms]
            )
            return self._write_cast(
                "bitcast", self._write_select(mask, integer, true_bits, false_bits), integer, element
            ), element
        return self._write_select(mask, element, *arms), element

    def _print_abs(self, value: Value) -> tuple[str, str]:
        if value.type.is_float:
            return self._compute_float()
        element = self._find_common_type(value, self._value)
        operand = self._read_operand(value, element)
        negated = self._write_binary("sub", element, self._format_constant(0, element), operand)
        return self._call_intrinsic("smax", element, operand, negated), element

    def _print_assume(self, value: Value) -> tuple[str, str]:
        element = self._find_common_type(self._value)
        return self._read_operand(value, element), element

    def _print_convert(self, value: Value) -> tuple[str, str]:
        result = self._value
        target = self._find_common_type(result, min_bits=32 if value.type.is_float else 8)
        if not (value.type.is_float or result.type.is_float):
            return self._read_operand(value, target), target
        source = "i32" if value.type is BOOL else get_narrowest_type(value, min_bits=32)
        if not result.type.is_float:
            text = self._write_cast("fptosi", self._read_operand(value, source), source, target)
            return self._writer.write(f"freeze {self._format_type(target)} {text}"), target
        if value.type.is_float:
            instruction = "fpext" if target == "double" else "fptrunc"
        else:
            instruction = "uitofp" if value.type.is_unsigned else "sitofp"
        return self._write_cast(instruction, self._read_operand(value, source), source, target), target

    def _print_shl(self, value: Value, count: Value) -> tuple[str, str]:
        return self._write_shift("shl", value, count)

    def _print_shr(self, value: Value, count: Value) -> tuple[str, str]:
        return self._write_shift("ashr" if value.type is INT else "lshr", value, count)

    def _print_floordiv(self, dividend: Value, divisor: Value) -> tuple[str, str]:
        quotient, _, element = self._write_division(dividend, divisor)
        return quotient, element

    def _print_mod(self, dividend: Value, divisor: Value) -> tuple[str, str]:
        _, remainder, element = self._write_division(dividend, divisor)
        return remainder, element

    def _print_mul_high(self, left: Value, right: Value) -> tuple[str, str]:
        product = self._write_binary("mul", "i64", self._read_operand(left, "i64"), self._read_operand(right, "i64"))
        return self._write_cast(
            "trunc", self._write_binary("lshr", "i64", product, self._format_constant(32, "i64")), "i64", "i32"
        ), "i32"

    def _print_clamp_index(self, index: Value, last: Value) -> tuple[str, str]:
        element = self._find_common_type(index, last)
        return self._call_intrinsic(
            "umin", element, self._read_operand(index, element), self._read_operand(last, element)
        ), element

    def _print_count_lanes(self, condition: Value) -> tuple[str, str]:
        mask, mask_type = self._read_operand(condition, "i1"), f"i{self._writer.lane_count if self._is_vector else 1}"
        mask = self._writer.write(f"bitcast {self._format_type('i1')} {mask} to {mask_type}")
        mask = self._writer.resize_integer(mask, mask_type, "i64", is_vector=False, is_signed=False)
        return self._writer.call_intrinsic("ctpop", "i64", ("i64", mask)), "i64"

    def _print_high_word(self, value: Value) -> tuple[str, str]:
        bits = self._write_cast("bitcast", self._read_operand(value, "double"), "double", "i64")
        return self._write_binary("ashr", "i64", bits, self._format_constant(32, "i64")), "i64"

    def _print_low_word(self, value: Value) -> tuple[str, str]:
        bits = self._write_cast("bitcast", self._read_operand(value, "double"), "double", "i64")
        return self._write_cast("trunc", bits, "i64", "i32"), "i32"

    def _print_join_words(self, high: Value, low: Value) -> tuple[str, str]:
        high_bits, low_bits = (
            self._write_cast("zext", self._read_operand(word, "i32"), "i32", "i64") for word in (high, low)
        )
        bits = self._write_binary(
            "or", "i64", self._write_binary("shl", "i64", high_bits, self._format_constant(32, "i64")), low_bits
        )
        return self._write_cast("bitcast", bits, "i64", "double"), "double"

    def _print_float32_from_bits(self, bits: Value) -> tuple[str, str]:
        return self._write_cast("bitcast", self._read_operand(bits, "i32"), "i32", "float"), "float"
