"""Prints a game's round as an OpenCL program: one kernel for many rounds, or one for each step of a large run."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager

from ...ir.nodes import Array, Call, For, Function, Statement, Value, While
from ...ir.types import FLOAT32, FLOAT64
from ...kernels.faults import FAULT, NO_FAULT, get_fault_recorder
from ...kernels.synchronous import RoundKernels, Step
from ...kernels.wavefront import COUNTS
from ..c_syntax import StatementPrinter
from .memory_plan import MemoryPlan, is_player_loop
from .operations import HELPER_FUNCTIONS, format_constant, format_operation, get_element_name, get_type_name
from .uniforms import UNIFORM_BYTES, Uniforms

REQUEST_FIELDS = SLOT, FIRST_ROUND, ROUND_COUNT, COUNTED_FROM, HAS_FAULT = range(5)
"""The column indices of the request array, which has one row for each run of a launch."""
GROUP_KERNEL, RESET_KERNEL = "play_rounds", "reset_faults"
_BARRIER = "barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);"
_PARAMETERS = "__global uchar* memory, __global const uchar* all_uniforms, __global long* all_requests"


class ProgramPrinter(StatementPrinter):
    def __init__(self, kernels: RoundKernels, plan: MemoryPlan) -> None:
        super().__init__()
        self._kernels, self._plan, self.uniforms = kernels, plan, Uniforms()
        self._function: Function | None = None
        self._player_index: Value | None = None
        self._uniform_declarations: dict[str, str] = {}
        self._array_names = {name: self.create_name(name) for name in plan.arrays}
        self.uses_double = any(array.type is FLOAT64 for array in plan.arrays.values())
        self.divides_floats = False
        """Whether the program uses float32 division or sqrt, which OpenCL rounds correctly only with a build option."""
        if plan.is_staged:
            self._print_step_kernels()
        else:
            self._print_group_kernel()
        pragmas = ["FP_CONTRACT OFF", *["EXTENSION cl_khr_fp64 : enable"] * self.uses_double]
        uniform_size = f"#define UNIFORM_SIZE {len(self.uniforms.slots) * UNIFORM_BYTES}"
        header = [*(f"#pragma OPENCL {pragma}" for pragma in pragmas), uniform_size, HELPER_FUNCTIONS]
        self.source = "\n".join([*header, *self.lines, ""])

    # Kernels.

    def _print_group_kernel(self) -> None:
        plan, steps = self._plan, self._kernels.steps
        attribute = f"__attribute__((reqd_work_group_size({plan.work_item_count}, 1, 1)))"
        with self._open_kernel(f"{attribute} void {GROUP_KERNEL}({_PARAMETERS})"):
            for array in plan.local_arrays:
                self.write(
                    f"__local {get_element_name(array.dtype)} {self._get_array_name(array)}[{plan.player_count}];"
                )
            for array in plan.private_arrays:  # in a register, a narrow type would only add conversions
                element = get_element_name(array.dtype) if array.dtype.itemsize >= 4 else "int"
                self.write(f"{element} {self._get_array_name(array)}[{plan.strip_length}];")
            cached_arrays = [
                array for array in (*plan.local_arrays, *plan.private_arrays) if array.name in plan.extents
            ]
            self.write(f"if (!request[{ROUND_COUNT}]) return;")  # the trial launch after a build has no valid inputs
            self._reset_fault()
            self._copy_arrays(cached_arrays, is_loading=True)
            self.write(f"const long last_round = first_round + request[{ROUND_COUNT}] - 1;")
            self._print_steps(steps.preparation, "first_round")
            with self.open_block("for (long from = first_round; from <= last_round; )"):
                self.write("const long to = max(from, last_round - 1);")
                self._print_steps(steps.head, "from")
                with self.open_block("for (; from < to; from++)"):
                    self._print_steps(steps.cycle, "from")
                self._print_steps(steps.tail, "to")
                self.write("from++;")
            self._print_steps(steps.closing, "last_round")
            self._copy_arrays([array for array in cached_arrays if array in plan.stored_arrays], is_loading=False)

    def _print_step_kernels(self) -> None:
        with self._open_kernel(f"void {RESET_KERNEL}({_PARAMETERS}, long round_offset)"):
            self._reset_fault()
        for index, kernel in enumerate(self._kernels.kernels):
            with self._open_kernel(f"void {kernel.name}({_PARAMETERS}, long round_offset)"):
                self._print_steps([Step(index, counts=bool(kernel.body.outputs))], "first_round + round_offset")

    @contextmanager
    def _open_kernel(self, signature: str) -> Iterator[None]:
        plan, self._uniform_declarations = self._plan, {}
        with self.open_block(f"__kernel {signature}"):
            # The mask bounds `item`, so that the compiler can determine which players of a strip are at an edge.
            self.write(f"const int item = get_global_id(0) & {2 ** (plan.work_item_count - 1).bit_length() - 1};")
            self.write(f"__global long* request = all_requests + {len(REQUEST_FIELDS)} * get_global_id(1);")
            self.write(f"const long first_round = request[{FIRST_ROUND}], counted_from = request[{COUNTED_FROM}];")
            self.write(f"__global uchar* run = memory + request[{SLOT}] * {plan.byte_count}L;")
            self.write("__global const uchar* uniforms = all_uniforms + get_global_id(1) * UNIFORM_SIZE;")
            for name, extent in plan.extents.items():
                pointer_type = f"__global {get_element_name(plan.arrays[name].dtype)}*"
                address = (
                    f"({pointer_type})(run + {extent.offset}L){f' + {len(NO_FAULT)} * item' * (name == FAULT.name)}"
                )
                self.write(f"{pointer_type} global_{self._array_names[name]} = {address};")
            position = len(self.lines)
            yield
            self.lines[position:position] = self._uniform_declarations.values()

    def _reset_fault(self) -> None:
        """Print the reset of this work-item's fault record. The host selects the earliest of all the records."""
        for index, element in enumerate(NO_FAULT):
            self.write(f"{self._get_array_name(FAULT)}[{index}] = {element}L;")

    def _copy_arrays(self, arrays: Sequence[Array], is_loading: bool) -> None:
        with self._loop_over_strip("i"):
            for array in arrays:
                cached = f"{self._get_array_name(array)}[{'k' if array in self._plan.private_arrays else 'i'}]"
                stored = f"global_{self._array_names[array.name]}[i]"
                self.write(f"{cached} = {stored};" if is_loading else f"{stored} = {cached};")

    def _print_steps(self, steps: Sequence[Step], base_round: str) -> None:
        for step in steps:
            self._function = function = self._kernels.kernels[step.kernel]
            round = f"{base_round} + {step.round}"
            if step.waits:
                self.write(_BARRIER)
            self.write(f"// {function.name}")
            with self.open_block(f"if ({round} >= counted_from)" if step.counts else ""):
                for parameter, text in zip(
                    function.parameters, ("0", str(self._plan.player_count), round), strict=True
                ):
                    self.declare_variable(parameter, text)
                self.print_block(function.body)
                for count in map(self.format_value, function.body.outputs):
                    counter = f"(__global int*)&{self._get_array_name(COUNTS)}[{round} - counted_from]"
                    self.write(f"if ({count}) atomic_add({counter}, {count});")

    # Statements.

    @contextmanager
    def _loop_over_strip(self, index: str) -> Iterator[None]:
        plan = self._plan
        self.write("#pragma unroll" if plan.is_unrolled else "#pragma unroll 1")
        with self.open_block(f"for (int k = 0; k < {plan.strip_length}; k++)"), ExitStack() as blocks:
            self.write(f"const int {index} = item + k * {plan.work_item_count};")
            if plan.player_count % plan.work_item_count:
                blocks.enter_context(self.open_block(f"if ({index} < {plan.player_count})"))
            yield

    @contextmanager
    def open_loop(self, loop: While | For) -> Iterator[None]:
        if isinstance(loop, For) and self._function and is_player_loop(loop, self._function):
            self._player_index, self.names[loop.index] = loop.index, self.create_name("i")
            with self._loop_over_strip(self.names[loop.index]):
                yield
        else:
            with super().open_loop(loop):
                yield

    def print_statement(self, statement: Statement) -> None:
        if isinstance(statement, Call) and statement.function is get_fault_recorder():
            self.write(f"atomic_or((__global int*)&request[{HAS_FAULT}], 1);")
        if not (isinstance(statement, Value) and self.uniforms.is_uniform(statement)):
            super().print_statement(statement)

    def print_store(self, array: Array, index: Value, value: Value) -> None:
        self.write(f"{self._format_element(array, index)} = {self.format_value(value)};")

    # Expressions.

    def format_type(self, value: Value) -> str:
        self.uses_double |= value.type is FLOAT64
        return get_type_name(value)

    def format_leaf(self, leaf: Value) -> str:
        type_name = self.format_type(leaf)
        if leaf.is_constant:
            return format_constant(leaf.attribute, type_name)
        slot = self.uniforms.assign_slot(leaf)
        name, stored_type = f"uniform_{type_name}_{slot}x", "int" if type_name == "bool" else type_name
        address = f"(__global const {stored_type}*)(uniforms + {slot * UNIFORM_BYTES})"
        self._uniform_declarations[name] = f"  const {type_name} {name} = *{address};"
        return name

    def format_operation(self, value: Value) -> str:
        plan = self._plan
        if value.opcode == "load":
            return self._format_element(value.attribute, value.operands[0])
        self.divides_floats |= value.type is FLOAT32 and value.opcode in ("div", "sqrt")
        is_column = value.opcode == "mod" and value.operands[1].is_equal_to(plan.size)
        if is_column and value.operands[0] is self._player_index and not plan.work_item_count % plan.size:
            return f"item % {plan.size}"
        return format_operation(value, self.format_value)

    def _format_element(self, array: Array, index: Value) -> str:
        if array in self._plan.private_arrays:
            return f"{self._get_array_name(array)}[k]"
        # Adding the terms to the pointer separately lets the compiler fold constants into the address offset.
        terms = [index] if array in self._plan.local_arrays else _split_sum(index)
        return f"*({' + '.join([self._get_array_name(array), *map(self.format_value, terms)])})"

    def _get_array_name(self, array: Array) -> str:
        is_cached = array in self._plan.private_arrays or array in self._plan.local_arrays
        return f"{'' if is_cached else 'global_'}{self._array_names[array.name]}"


def _split_sum(value: Value) -> list[Value]:
    is_sum = value.opcode == "add" and value.is_varying
    return [term for operand in value.operands for term in _split_sum(operand)] if is_sum else [value]
