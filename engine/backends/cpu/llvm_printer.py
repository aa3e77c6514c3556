"""Prints functions as an LLVM module. Multi-lane loops use explicit vector types instead of auto-vectorisation.

Every function's first parameter is a context: the address of the settings, followed by the address of each array.
"""

from collections.abc import Sequence

from ...ir.liveness import find_arrays, find_callees
from ...ir.nodes import Array, Block, Call, For, Function, If, Prefetch, Statement, Store, Value, While, walk_statements
from ...ir.types import BOOL, INT
from .llvm_operations import OperationPrinter
from .llvm_values import Form, InstructionWriter, Register, format_constant, get_element_type, get_narrowest_type
from .target import VECTOR_BITS


class ModulePrinter:
    def __init__(self, entry_points: Sequence[Function], setting_names: Sequence[str]) -> None:
        self.functions, self.setting_names = find_callees(entry_points), list(setting_names)
        self._entry_points, arrays = entry_points, find_arrays(self.functions)
        self._constant_arrays = {array.name: array.data for array in arrays if array.data is not None}
        self.array_names = list(dict.fromkeys(array.name for array in arrays if _is_in_context(array)))
        self.declarations: dict[str, None] = {}

    def print_module(self) -> str:
        lines = []
        for function in self.functions:
            lines += _FunctionPrinter(self, function).print_function(is_exported=function in self._entry_points)
        for name, data in self._constant_arrays.items():
            content = "".join(f"\\{byte:02X}" for byte in data.tobytes())
            lines.append(f'@{name} = private constant [{data.nbytes} x i8] c"{content}", align 8')
        # A separate alias class for each array declares that the arrays never overlap.
        lines.append('!0 = !{!"arrays"}')
        for index, name in enumerate(self.array_names):
            lines.append(f'!{2 * index + 1} = !{{!"{index}", !0, i64 0}}')
            lines.append(f"!{self.get_alias_tag(name)} = !{{!{2 * index + 1}, !{2 * index + 1}, i64 0}}")
        # Windows would call a probe function that the JIT cannot link, for a frame above 4 kB.
        lines.append('attributes #0 = { nounwind "probe-stack"="inline-asm" }')
        return "\n".join([*lines, *self.declarations])

    def get_alias_tag(self, array_name: str) -> int:
        return 2 * self.array_names.index(array_name) + 2


class _FunctionPrinter:
    def __init__(self, module: ModulePrinter, function: Function) -> None:
        self._module, self._function = module, function
        self._writer = InstructionWriter(module.declarations)
        self._registers: dict[Value, Register] = {}
        self._addresses: dict[int, str] = {}
        self._local_arrays: dict[Array, str] = {}
        self._even_indices: set[Value] = set()
        """The indices of vector loops from 0, whose first lane is always even."""
        self._lane: str | None = None
        """The lane index inside a block that executes for one lane of a vector loop; otherwise None."""

    def print_function(self, is_exported: bool) -> list[str]:
        function, writer = self._function, self._writer
        for parameter in function.parameters:
            self._registers[parameter] = Register(writer.create_name(), get_element_type(parameter.type))
        parameters = [
            f"{self._registers[parameter].element} {self._registers[parameter].text}"
            for parameter in function.parameters
        ]
        self._print_statements(function.body)
        result = " ".join(self._read_typed(output) for output in function.body.outputs) or "void"
        signature = f'{result.split()[0]} @"{function.name}"({", ".join(["ptr %context", *parameters])})'
        # A call inside a vector loop would spill its registers. `noinline` allocates each loop's registers separately.
        inlining = (
            "noinline"
            if any(isinstance(statement, For) for statement in walk_statements(function.body))
            else "alwaysinline"
        )
        header = f"define {'' if is_exported else 'internal '}{signature} {inlining} #0 {{"
        return [header, *writer.prologue, *writer.lines, f"  ret {result}", "}"]

    # Operands.

    def _is_vector(self, *values: Value) -> bool:
        forms = (self._registers[value].form for value in values if value in self._registers)
        return self._lane is None and any(form is not Form.SCALAR for form in forms)

    def _read_value(self, value: Value, element: str, is_vector: bool = False) -> str:
        writer = self._writer
        if value.is_constant:
            return writer.format_splat(value.attribute, element, is_vector)
        register = self._registers.get(value) or self._load_setting(value)
        if self._lane is not None and register.form is Form.VECTOR:
            vector_type = writer.format_type(register.element, is_vector=True)
            register = Register(
                writer.write(f"extractelement {vector_type} {register.text}, i64 {self._lane}"), register.element
            )
        elif self._lane is not None and register.form is Form.CONSECUTIVE:
            register = Register(writer.write(f"add i64 {register.text}, {self._lane}"), "i64")
        return writer.convert_register(register, element, is_vector, is_signed=value.type is INT)

    def _read_typed(self, value: Value) -> str:
        return f"{get_element_type(value.type)} {self._read_value(value, get_element_type(value.type))}"

    def _load_address(self, slot: int) -> str:
        if slot not in self._addresses:
            writer = self._writer
            pointer = writer.write(f"getelementptr ptr, ptr %context, i64 {slot}", writer.prologue)
            self._addresses[slot] = writer.write(f"load ptr, ptr {pointer}", writer.prologue)
        return self._addresses[slot]

    def _load_setting(self, setting: Value) -> Register:
        writer, element = self._writer, get_element_type(setting.type)
        slot = self._module.setting_names.index(setting.attribute)
        pointer = writer.write(f"getelementptr i64, ptr {self._load_address(0)}, i64 {slot}", writer.prologue)
        self._registers[setting] = Register(writer.write(f"load {element}, ptr {pointer}", writer.prologue), element)
        return self._registers[setting]

    # Statements.

    def _print_statements(self, block: Block) -> None:
        for statement in block.statements:
            self._print_statement(statement)

    def _print_statement(self, statement: Statement) -> None:
        writer = self._writer
        match statement:
            case Value(opcode="load"):
                self._registers[statement] = self._print_load(statement)
            case Value():
                self._registers[statement] = (
                    self._offset_consecutive(statement)
                    or OperationPrinter(
                        writer, statement, self._is_vector(*statement.operands), self._read_value
                    ).print_operation()
                )
            case Store():
                self._print_store(statement)
            case Prefetch(array, index):
                arguments = ("ptr", self._get_element_pointer(array, index)), ("i32", "0"), ("i32", "3"), ("i32", "1")
                writer.call_intrinsic("prefetch", "void", *arguments)  # for reading, into every cache, as data
            case Call(function, arguments, results):
                operands = ", ".join(["ptr %context", *map(self._read_typed, arguments)])
                if results:
                    element = get_element_type(results[0].type)
                    self._registers[results[0]] = Register(
                        writer.write(f'call {element} @"{function.name}"({operands})'), element
                    )
                else:
                    writer.write_effect(f'call void @"{function.name}"({operands})')
            case If(condition) if self._is_vector(condition):
                self._print_for_true_lanes(statement)
            case If():
                self._print_if(statement)
            case While():
                self._print_while(statement)
            case For():
                self._print_for(statement)

    def _offset_consecutive(self, value: Value) -> Register | None:
        """Print `value` as a consecutive register if it adds a scalar to consecutive indices; else return None."""
        if self._lane is not None or value.opcode not in ("add", "sub", "assume"):
            return None
        base, *offsets = value.operands
        if (
            base not in self._registers
            or self._registers[base].form is not Form.CONSECUTIVE
            or self._is_vector(*offsets)
        ):
            return None
        text = self._registers[base].text
        if offsets:
            text = self._writer.write(f"{value.opcode} i64 {text}, {self._read_value(offsets[0], 'i64')}")
        return Register(text, "i64", Form.CONSECUTIVE)

    # Memory.

    def _get_element_pointer(self, array: Array, index: Value) -> str:
        """Return a pointer to `array[index]`, or a vector of pointers if `index` is scattered."""
        base = self._get_base_address(array)
        is_scattered = self._is_scattered(index)
        element = get_narrowest_type(index, min_bits=32) if is_scattered else "i64"
        offset = f"{self._writer.format_type(element, is_scattered)} {self._read_value(index, element, is_scattered)}"
        return self._writer.write(f"getelementptr {_get_storage_type(array)}, ptr {base}, {offset}")

    def _get_base_address(self, array: Array) -> str:
        if _is_in_context(array):
            return self._load_address(1 + self._module.array_names.index(array.name))
        if (
            array.local_length and array not in self._local_arrays
        ):  # the stack pointer addresses it, which saves a register
            allocation = f"alloca [{array.local_length} x {_get_storage_type(array)}], align 64"
            self._local_arrays[array] = self._writer.write(allocation, self._writer.prologue)
        return self._local_arrays.get(array, f"@{array.name}")

    def _is_scattered(self, index: Value) -> bool:
        return self._is_vector(index) and self._registers[index].form is Form.VECTOR

    def _format_access(self, array: Array) -> str:
        alias_tag = f", !tbaa !{self._module.get_alias_tag(array.name)}" if _is_in_context(array) else ""
        return f"align {array.dtype.itemsize}{alias_tag}"

    def _print_load(self, value: Value) -> Register:
        writer, array, (index,) = self._writer, value.attribute, value.operands
        is_vector, storage = self._is_vector(index), _get_storage_type(array)
        loaded_type = writer.format_type(storage, is_vector)
        if self._is_scattered(index):
            text = self._print_gather(array, index)
        else:
            pointer = self._get_element_pointer(array, index)
            is_flag = not is_vector and storage == "i8" and array.bounds.is_within(0, 1)
            value_range = ", !range !{i8 0, i8 2}" if is_flag else ""
            text = writer.write(f"load {loaded_type}, ptr {pointer}, {self._format_access(array)}{value_range}")
        element = get_narrowest_type(value, min_bits=8 if is_vector else 64)
        if value.type is BOOL:
            text = writer.write(f"icmp ne {loaded_type} {text}, zeroinitializer")
        else:
            text = writer.resize_integer(text, storage, element, is_vector, is_signed=array.dtype.kind == "i")
        return Register(text, element, Form.VECTOR if is_vector else Form.SCALAR)

    def _print_gather(self, array: Array, index: Value) -> str:
        writer, storage = self._writer, _get_storage_type(array)
        vector_type, lanes = writer.format_type(storage, is_vector=True), range(writer.lane_count)
        if pattern := self._match_pair_access(index):
            first_index, lane_order = pattern
            pointer = writer.write(f"getelementptr {storage}, ptr {self._get_base_address(array)}, i64 {first_index}")
            loaded = writer.write(f"load {vector_type}, ptr {pointer}, {self._format_access(array)}")
            mask = f"{writer.format_type('i32', True)} <{', '.join(f'i32 {lane}' for lane in lane_order)}>"
            return writer.write(f"shufflevector {vector_type} {loaded}, {vector_type} poison, {mask}")
        if VECTOR_BITS == 512 and array.dtype.itemsize >= 4:
            pointers = writer.format_type("ptr", True), self._get_element_pointer(array, index)
            mask_argument = writer.format_type("i1", True), "splat (i1 true)"
            return writer.call_intrinsic("masked.gather", vector_type, pointers, mask_argument, (vector_type, "poison"))
        # LLVM's own expansion computes a vector of addresses for each array, and extracts every one of them.
        element, result = get_narrowest_type(index, min_bits=32), "poison"
        indices = f"{writer.format_type(element, True)} {self._read_value(index, element, is_vector=True)}"
        for lane in lanes:
            offset = writer.write(f"extractelement {indices}, i32 {lane}")
            pointer = writer.write(f"getelementptr {storage}, ptr {self._get_base_address(array)}, {element} {offset}")
            loaded = writer.write(f"load {storage}, ptr {pointer}, {self._format_access(array)}")
            result = writer.write(f"insertelement {vector_type} {result}, {storage} {loaded}, i32 {lane}")
        return result

    def _match_pair_access(self, index: Value) -> tuple[str, list[int]] | None:
        """Return (first index, shuffle mask) if `index` maps consecutive ends to their links or opposite ends."""
        if index.opcode not in ("shr", "xor") or index.operands[0] not in self._even_indices:
            return None
        if not index.operands[1].is_equal_to(1):
            return None
        first_index, lanes = self._registers[index.operands[0]].text, range(self._writer.lane_count)
        if index.opcode == "xor":
            return first_index, [lane ^ 1 for lane in lanes]
        return self._writer.write(f"lshr i64 {first_index}, 1"), [lane >> 1 for lane in lanes]

    def _print_store(self, store: Store) -> None:
        if self._is_scattered(store.index):
            raise NotImplementedError(f"scatter store to array {store.array.name} is not supported in a vector loop")
        writer, is_vector, storage = self._writer, self._is_vector(store.index), _get_storage_type(store.array)
        value = writer.format_type(storage, is_vector), self._read_value(store.value, storage, is_vector)
        pointer = self._get_element_pointer(store.array, store.index)
        if store.mask is None:
            writer.write_effect(f"store {' '.join(value)}, ptr {pointer}, {self._format_access(store.array)}")
        else:
            mask = writer.format_type("i1", is_vector=True), self._read_value(store.mask, "i1", is_vector=True)
            writer.call_intrinsic("masked.store", "void", value, ("ptr", pointer), mask)

    # Control flow. Variables are stored in stack slots, which LLVM promotes to registers.

    def _allocate_slots(self, variables: Sequence[Value], is_vector: bool) -> list[Register]:
        slots = []
        for variable in variables:
            element = get_narrowest_type(variable, min_bits=8 if is_vector else 64)
            pointer = self._writer.write(
                f"alloca {self._writer.format_type(element, is_vector)}", self._writer.prologue
            )
            slots.append(Register(pointer, element, Form.VECTOR if is_vector else Form.SCALAR))
        return slots

    def _store_slots(self, slots: Sequence[Register], values: Sequence[Value]) -> None:
        for (pointer, element, form), value in zip(slots, values, strict=True):
            text = self._read_value(value, element, form is Form.VECTOR)
            self._writer.write_effect(
                f"store {self._writer.format_type(element, form is Form.VECTOR)} {text}, ptr {pointer}"
            )

    def _load_slots(self, variables: Sequence[Value], slots: Sequence[Register]) -> None:
        for variable, slot in zip(variables, slots, strict=True):
            slot_type = self._writer.format_type(slot.element, slot.form is Form.VECTOR)
            self._registers[variable] = slot._replace(text=self._writer.write(f"load {slot_type}, ptr {slot.text}"))

    def _create_labels(self, count: int) -> list[str]:
        return [self._writer.create_name("block") for _ in range(count)]

    def _write_jump(self, target: str, next_label: str) -> None:
        self._writer.write_effect(f"br label %{target}")
        self._writer.begin_block(next_label)

    def _write_branch(self, condition: str, if_true: str, if_false: str, is_unlikely: bool = False) -> None:
        weights = ', !prof !{!"branch_weights", i32 1, i32 1000}' if is_unlikely else ""
        self._writer.write_effect(f"br i1 {condition}, label %{if_true}, label %{if_false}{weights}")
        self._writer.begin_block(if_true)

    @property
    def _has_lanes(self) -> bool:
        return self._writer.lane_count > 1 and self._lane is None

    def _read_mask(self, condition: Value) -> str:
        """Return `condition` as an i64 bit mask with one bit per lane."""
        writer, mask_type = self._writer, f"i{self._writer.lane_count}"
        mask = writer.write(
            f"bitcast {writer.format_type('i1', True)} {self._read_value(condition, 'i1', True)} to {mask_type}"
        )
        return writer.resize_integer(mask, mask_type, "i64", is_vector=False, is_signed=False)

    def _print_if(self, statement: If) -> None:
        then_label, else_label, end_label = self._create_labels(3)
        slots = self._allocate_slots(statement.results, self._has_lanes)
        self._write_branch(self._read_value(statement.condition, "i1"), then_label, else_label, statement.is_rare)
        for block, next_label in (statement.then_block, else_label), (statement.else_block, end_label):
            self._print_statements(block)
            self._store_slots(slots, block.outputs)
            self._write_jump(end_label, next_label)
        self._load_slots(statement.results, slots)

    def _print_for_true_lanes(self, statement: If) -> None:
        writer, (header, body, end) = self._writer, self._create_labels(3)
        slot = writer.write("alloca i64", writer.prologue)
        writer.write_effect(f"store i64 {self._read_mask(statement.condition)}, ptr {slot}")
        self._write_jump(header, header)
        mask = writer.write(f"load i64, ptr {slot}")
        self._write_branch(writer.write(f"icmp ne i64 {mask}, 0"), body, end, statement.is_rare)
        self._lane = writer.call_intrinsic("cttz", "i64", ("i64", mask), ("i1", "true"))
        other_lanes = writer.write(f"and i64 {mask}, {writer.write(f'sub i64 {mask}, 1')}")
        writer.write_effect(f"store i64 {other_lanes}, ptr {slot}")
        self._print_statements(statement.then_block)
        self._lane = None
        self._write_jump(header, end)

    def _print_while(self, loop: While) -> None:
        header, body, end = self._create_labels(3)
        slots = self._allocate_slots(loop.variables, self._has_lanes)
        self._store_slots(slots, loop.initial_values)
        self._write_jump(header, header)
        self._load_slots(loop.variables, slots)
        is_running = loop.variables[0]
        if self._has_lanes:
            self._write_branch(self._writer.write(f"icmp ne i64 {self._read_mask(is_running)}, 0"), body, end)
        else:
            self._write_branch(self._read_value(is_running, "i1"), body, end)
        self._print_statements(loop.body)
        self._store_slots(slots, loop.body.outputs)
        self._write_jump(header, end)

    def _print_for(self, loop: For) -> None:
        writer, (header, body, end) = self._writer, self._create_labels(3)
        variables, stop = [loop.index, *loop.variables], self._read_value(loop.stop, "i64")
        slots = self._allocate_slots(variables, is_vector=False)
        self._store_slots(slots, [loop.start, *loop.initial_values])
        self._write_jump(header, header)
        self._load_slots(variables, slots)
        index = self._registers[loop.index].text
        self._write_branch(writer.write(f"icmp slt i64 {index}, {stop}"), body, end)
        outer_lane_count = writer.lane_count
        if loop.lane_count > 1:
            writer.lane_count, self._registers[loop.index] = loop.lane_count, Register(index, "i64", Form.CONSECUTIVE)
            if loop.start.is_equal_to(0):
                self._even_indices.add(loop.index)
        self._print_statements(loop.body)
        self._store_slots(slots[1:], loop.body.outputs)
        writer.lane_count = outer_lane_count
        next_index = writer.write(f"add nsw i64 {index}, {format_constant(loop.lane_count, 'i64')}")
        writer.write_effect(f"store i64 {next_index}, ptr {slots[0].text}")
        self._write_jump(header, end)


def _is_in_context(array: Array) -> bool:
    return array.data is None and not array.local_length


def _get_storage_type(array: Array) -> str:
    return get_element_type(array.type) if array.type.is_float else f"i{8 * array.dtype.itemsize}"
