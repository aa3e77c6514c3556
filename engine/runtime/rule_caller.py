"""Calls a rule's Python function, with the same arithmetic and checks as its compiled form."""

import bdb
import traceback
from collections.abc import Callable, Collection, Hashable
from functools import lru_cache
from typing import Any, NoReturn

import numpy as np

from ...errors import RuleError, RuleFault
from ..backends.cpu.jit import NativeModule
from ..backends.python.arithmetic import Arithmetic, ArithmeticFault, DeferredFault
from ..backends.python.instrumentation import instrument_function
from ..frontend.lowering.context import describe_exception
from ..frontend.operands import find_variables
from ..frontend.rule import Rule
from ..ir.liveness import find_arrays, find_callees
from ..ir.nodes import FaultSite
from ..ir.types import FLOAT32, FLOAT64, INT_MAX, INT_MIN
from ..kernels import agent_operands, faults
from ..kernels.agent_operands import AgentKernel
from ..kernels.layout import Layout
from ..kernels.results import describe_invalid_result
from ..kernels.value_buffer import ValueBuffer
from .population import Population

type KernelFactory = Callable[..., AgentKernel]

_NUMBER_TYPES = (float, int, np.floating, np.integer, np.bool_)


class LazyDict[K, V](dict[K, V]):
    def __init__(self, create_value: Callable[[K], V]) -> None:
        self._create_value = create_value

    def __missing__(self, key: K) -> V:
        self[key] = value = self._create_value(key)
        return value


class RuleCaller:
    def __init__(self, population: Population, recomputed_names: Collection[str]) -> None:
        self._population, self._game, self._recomputed_names = population, population.game, recomputed_names
        self._fault = np.array(faults.NO_FAULT)
        self._fault_rounds = self._fault.data
        self._arithmetic = {float_type: Arithmetic(float_type) for float_type in (FLOAT32, FLOAT64)}
        self._kernels = LazyDict(self._bind_kernel)
        self._functions = LazyDict(self._prepare_function)

    def get_kernel(self, *key: Any) -> Callable[..., Any]:
        """Return the bound kernel for `key`: a kernel builder function, followed by its arguments after the layout."""
        return self._kernels[key][0]

    def run_kernel(self, build_kernel: KernelFactory, *arguments: int) -> None:
        """Call the kernel of `build_kernel` with `arguments`, and raise any fault that it records."""
        self.get_kernel(build_kernel)(*arguments)
        if self._fault_rounds[faults.ROUND] != INT_MAX:
            self._raise_fault(build_kernel)

    def call_compiled_rule(self, rule: Rule, index: int) -> Any:
        """Evaluate the scalar `rule` as machine code for the owner at `index`, and return the value to store."""
        value = self._kernels[agent_operands.build_rule_evaluator, rule.name][0](index)
        if self._fault_rounds[faults.ROUND] != INT_MAX:
            self._raise_fault(agent_operands.build_rule_evaluator, rule.name)
        return bool(value) if rule.value_type is bool else value

    def _raise_fault(self, *key: Any) -> NoReturn:
        fault_sites = _compile_kernel(self._population.layout, *key)[0].fault_sites
        assert fault_sites is not None
        round, _, code, index, _ = self._fault.tolist()
        self._fault[:] = faults.NO_FAULT
        raise self._population.create_fault(fault_sites.decode(code), index, round)

    def read_operands(self, rule: Rule, is_initial: bool, *position: int) -> list[Any]:
        read_arguments, buffer = self._kernels[agent_operands.build_argument_reader, rule.name, is_initial]
        read_arguments(*position)
        return list(buffer.read_values())

    def call_rule(self, rule: Rule, index: int, operand_values: list[Any]) -> Any:
        """Call `rule` with `operand_values`, and return the value to store: a tuple for an array variable."""
        arguments = operand_values
        if rule.argument_lengths:
            arguments = list(map(_propagate_element_fault, rule.group_arguments(operand_values)))
        try:
            result = self._functions[rule.name](*arguments)
        except RuleFault, bdb.BdbQuit:
            raise
        except Exception as error:
            raise self._create_fault(rule, index, *_get_error_message_and_line(rule, error)) from error
        if not rule.element_types:
            return self._check_result(rule, result, index)
        elements = [
            self._game.all_rules[f"{rule.function_name}[{position}]"] for position in range(len(rule.element_types))
        ]
        return tuple(self._check_result(*pair, index) for pair in zip(elements, result, strict=True))

    def validate_value(self, name: str, value: Any, index: int) -> Any:
        """Convert the user-supplied `value` of variable `name` for storage. Raise `RuleError` if it is invalid."""
        rule = self._game.all_rules.get(name) or self._game.starts[name]
        if (stored_value := self._convert_result(rule, value, index)) is None:
            description = describe_invalid_result(self._game, rule, self._population.layout.precision)
            raise RuleError(f"the {name} of agent {index} was assigned {description}: {value!r:.40}")
        return stored_value

    def _check_result(self, rule: Rule, result: Any, index: int) -> Any:
        if (value := self._convert_result(rule, result, index)) is None:
            error_message = f"returned {describe_invalid_result(self._game, rule, self._population.layout.precision)}"
            raise self._create_fault(rule, index, error_message, rule.first_line)
        return value

    def _convert_result(self, rule: Rule, result: Any, index: int) -> Any:
        """Return `result` converted to the stored type of `rule`, or None if it is out of range."""
        if not isinstance(result, _NUMBER_TYPES):
            return None
        if rule.value_type is bool:
            return bool(result) if result in (0, 1) else None
        is_float = not (isinstance(result, int | np.integer) and INT_MIN <= int(result) <= INT_MAX)
        convert = self._kernels[agent_operands.build_result_converter, rule.name, is_float][0]
        value = convert(index, float(result) if is_float else int(result))
        if self._fault_rounds[faults.ROUND] == INT_MAX:
            return value
        self._fault[:] = faults.NO_FAULT
        return None

    def _create_fault(self, rule: Rule, index: int, error_message: str, line: int) -> RuleFault:
        round = int(self._population.settings["agent_round"])
        return self._population.create_fault(FaultSite(error_message, line, rule.name), index, round)

    def _prepare_function(self, name: str) -> Callable[..., Any]:
        rule = self._game.all_rules[name]
        deferred_names = {
            argument.partition("[")[0]: None
            for argument, operand in rule.operands.items()
            if any(variable.name in self._recomputed_names for variable in find_variables(operand))
        }
        arithmetic = self._arithmetic[rule.get_float_type(self._population.layout.precision)]
        return instrument_function(rule.function, arithmetic, deferred_names)

    def _bind_kernel(self, key: tuple[Any, ...]) -> tuple[Callable[..., Any], ValueBuffer]:
        population = self._population
        kernel, module = _compile_kernel(population.layout, *key)
        buffer = ValueBuffer(kernel.buffered_types)
        required_arrays = find_arrays(find_callees([kernel.function]))
        population.provide_arrays(array for array in required_arrays if array.name not in buffer.arrays)
        arrays = population.arrays | buffer.arrays | {faults.FAULT.name: self._fault}
        return module.create_instance(arrays, population.settings).get_kernel(kernel.function.name), buffer


@lru_cache(maxsize=512)
def _compile_kernel(
    layout: Layout, build_kernel: KernelFactory, *arguments: Hashable
) -> tuple[AgentKernel, NativeModule]:
    kernel = build_kernel(layout, *arguments)
    return kernel, NativeModule([kernel.function], layout.setting_names, layout.optimisations.llvm, releases_gil=False)


def _propagate_element_fault(argument: Any) -> Any:
    """Return the first `DeferredFault` among the elements of `argument`, or else `argument` itself."""
    elements = argument if isinstance(argument, tuple) else ()
    return next((element for element in elements if isinstance(element, DeferredFault)), argument)


def _get_error_message_and_line(rule: Rule, error: Exception) -> tuple[str, int]:
    """Return the message for `error`, and the innermost traceback line in the file of `rule`."""
    message = str(error) if isinstance(error, ArithmeticFault) else describe_exception(type(error), str(error))
    frames = traceback.walk_tb(error.__traceback__)
    lines = [line for frame, line in frames if frame.f_code.co_filename == rule.function.__code__.co_filename]
    return message, lines[-1] if lines else rule.first_line
