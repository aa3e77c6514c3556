"""Numba intrinsics for loops that LLVM must vectorise, at the vector width of the target CPU."""

from collections.abc import Callable, Sequence
from typing import Any, cast

from llvmlite import ir
from numba import types
from numba.core.base import BaseContext
from numba.core.typing import Context, Signature
from numba.extending import intrinsic

from ....engine.backends.cpu.target import VECTOR_BITS

MAX_LANE_COUNT = 16
"""The number of 32-bit lanes in the widest vector. Arrays are padded to a multiple of this."""

LANE_COUNT = MAX_LANE_COUNT if VECTOR_BITS == 512 else MAX_LANE_COUNT // 2
"""The number of 32-bit lanes in a vector of this CPU."""

type Index = Any
"""An unsigned NumPy integer, whose width Numba infers. A signed index would add a check for negative values."""
type CodeGenerator = Callable[[BaseContext, ir.IRBuilder, Signature, Sequence[ir.Value]], ir.Value]


class _DistinctMetadata(ir.MDValue):  # type: ignore[misc]
    """An LLVM `distinct` metadata node, for which llvmlite has no API."""

    def __init__(self, module: ir.Module) -> None:
        super().__init__(module, [], name=str(len(module.metadata)))

    def descr(self, buffer: list[str]) -> None:
        buffer.append("distinct ")
        super().descr(buffer)

    __hash__ = object.__hash__


def _add_vectorisation_metadata(body_call: ir.CallInstr, back_edge: ir.Instruction, lane_count: int) -> None:
    module = body_call.module
    access_group, loop_id = _DistinctMetadata(module), _DistinctMetadata(module)
    loop_properties = [
        ["llvm.loop.parallel_accesses", access_group],
        ["llvm.loop.vectorize.width", ir.IntType(32)(lane_count)],
        ["llvm.loop.interleave.count", ir.IntType(32)(1)],
        ["llvm.loop.unroll.disable"],
    ]
    loop_id.operands = (loop_id, *map(module.add_metadata, loop_properties))
    body_call.set_metadata("llvm.access.group", access_group)
    back_edge.set_metadata("llvm.loop", loop_id)


def _define_vector_loop(lane_count: int) -> Callable[[Callable[..., None], int, int, tuple[object, ...]], None]:
    def resolve_loop(
        typing_context: Context, body: types.Dispatcher, start: types.Type, stop: types.Type, arguments: types.Tuple
    ) -> tuple[Signature, CodeGenerator]:
        body_signature = body.get_call_type(typing_context, (types.uintp, *arguments), {})
        compiled_body = body.dispatcher.overloads[body_signature.args]

        def emit_loop(
            context: BaseContext, builder: ir.IRBuilder, signature: Signature, values: Sequence[ir.Value]
        ) -> ir.Value:
            _, start_value, stop_value, argument_tuple = values
            argument_values = [builder.extract_value(argument_tuple, index) for index in range(len(arguments))]
            context.add_linking_libs([compiled_body.library])
            entry_block = builder.block
            loop_block, exit_block = builder.append_basic_block(), builder.append_basic_block()
            builder.cbranch(builder.icmp_signed("<", start_value, stop_value), loop_block, exit_block)

            builder.position_at_end(loop_block)
            index = builder.phi(start_value.type)
            context.call_internal(builder, compiled_body.fndesc, body_signature, [index, *argument_values])
            body_call = next(
                instruction for instruction in loop_block.instructions if isinstance(instruction, ir.CallInstr)
            )
            next_index = builder.add(index, start_value.type(1), flags=["nuw", "nsw"])
            index.add_incoming(start_value, entry_block)
            index.add_incoming(next_index, builder.block)
            back_edge = builder.cbranch(builder.icmp_signed("<", next_index, stop_value), loop_block, exit_block)
            _add_vectorisation_metadata(body_call, back_edge, lane_count)

            builder.position_at_end(exit_block)
            return context.get_dummy_value()

        return types.none(body, types.intp, types.intp, arguments), emit_loop

    return cast(Callable[..., None], intrinsic(resolve_loop))


vectorise_32 = _define_vector_loop(LANE_COUNT)
"""`vectorise_32(body, start, stop, arguments)` calls `body(i, *arguments)` for each i, like `#pragma omp simd` in C.

The iterations must be independent: none may write memory that another reads or writes.
"""

vectorise_64 = _define_vector_loop(LANE_COUNT // 2)
"""The equivalent of `vectorise_32` for a body that computes in 64 bits, with half as many lanes."""


@intrinsic  # type: ignore[untyped-decorator]
def select_value(
    typing_context: Context, condition: types.Type, if_true: types.Type, if_false: types.Type
) -> tuple[Signature, CodeGenerator]:
    """Emit `if_true if condition else if_false` as an LLVM `select`.

    A branch could be optimised into an indexed load.
    """
    return if_true(types.boolean, if_true, if_true), lambda context, builder, signature, values: builder.select(*values)
