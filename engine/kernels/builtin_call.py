"""A kernel for one call of an operator or a built-in function, which the agents engine invokes from Python."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from ..frontend.lowering.functions import lower_builtin_call
from ..frontend.lowering.values import Shape
from ..ir.nodes import Function
from ..ir.types import Type
from .faults import FaultSites
from .inlining import inline_function
from .kernel_builder import KernelBuilder
from .optimisations import Optimisations
from .value_buffer import store_values


class BuiltinKernel(NamedTuple):
    function: Function
    result_types: list[Type]
    result_shape: Shape
    fault_sites: FaultSites


def build_builtin_kernel(function: Any, shape: Shape, keyword_names: Sequence[str], float_type: Type) -> BuiltinKernel:
    lowered, result_shape = lower_builtin_call(function, shape, keyword_names, float_type)
    builder = KernelBuilder(Optimisations(), fault_sites := FaultSites())
    parameters, zero = [builder.variable("", parameter.type) for parameter in lowered.parameters], builder.constant(0)
    results = inline_function(
        builder, lowered, parameters, None, lambda is_fault, site: builder.emit_check(is_fault, site, zero)
    )
    result_types = store_values(builder, results)
    builder.report_fault(zero, zero)
    return BuiltinKernel(builder.build_function("builtin", parameters), result_types, result_shape, fault_sites)
