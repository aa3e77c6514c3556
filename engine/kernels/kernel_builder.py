"""A builder for kernels. It turns checks into data flow, and branches into selects where both arms are to run."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import NamedTuple

from ...rules.markers import Owner
from ..ir.builder import Builder, Scope
from ..ir.liveness import remove_dead_code
from ..ir.nodes import Block, Comment, FaultSite, For, Function, If, Operand, Value, While
from ..ir.types import BOOL, INT, Bounds
from .faults import FAULT, IS_ENDLESS, FaultSites, get_fault_recorder
from .layout import INDEX_BOUNDS, get_entity_count
from .optimisations import Optimisations

type Values = list[Value]

MAX_SPECULATED_STATEMENTS = 24
MAX_UNROLLED_ITERATIONS = 12


class FaultState(NamedTuple):
    """The first fault of the current player or turn."""

    has_failed: Value
    code: Value
    player: Value


_FAULT_BOUNDS = Bounds(0, 1), Bounds(0, 2**31 - 1), INDEX_BOUNDS


class KernelBuilder(Builder):
    def __init__(self, optimisations: Optimisations, fault_sites: FaultSites) -> None:
        super().__init__(simplifies=optimisations.simplify)
        self.optimisations, self._fault_sites = optimisations, fault_sites
        self.is_vector = False
        """Whether the current statement is inside a vector loop."""
        self.stage, self.is_next_round = 0, False
        """The schedule position that is encoded in the next check."""
        self.comparison_rewrites: dict[Value, Callable[[Value], Value]] = {}
        """For each luck value, a cheaper emitter of `value < limit`, valid if `limit` is the same for all players."""
        self.chance_tests: set[Value] = set()
        """The rewritten comparisons. Most guard a rare event, such as exploration, so their branch is predictable."""
        self._is_reached = self.constant(True)
        """The execution mask: whether this lane of a vector loop executes the current statement."""
        self._fault = self._no_fault = FaultState(self.constant(False), self.constant(0), self.constant(0))
        self._loop_owner = Owner.PLAYER
        self._unroll_budget = 8 * MAX_UNROLLED_ITERATIONS if self.simplifies else 0

    def build_function(self, name: str, parameters: Sequence[Value] = (), outputs: Sequence[Value] = ()) -> Function:
        function = super().build_function(name, parameters, outputs)
        remove_dead_code(function)
        return function

    def parameter(self, label: str, bounds: Bounds) -> Value:
        return self.variable(label, INT, bounds, is_varying=False)

    # Faults.

    def emit_check(self, is_fault: Value, site: FaultSite, player: Value) -> None:
        if not is_fault.is_equal_to(False):
            has_failed, earlier_code, earlier_player = self._fault
            code = self._fault_sites.encode(site, self.stage, self.is_next_round)
            self._fault = FaultState(
                has_failed | is_fault,
                self.select(has_failed, earlier_code, code),
                self.select(has_failed, earlier_player, player),
            )

    def report_fault(self, round: Value, sequence_number: Value) -> None:
        """Record the fault of the current player or turn, if it had one."""
        fault, self._fault = self._fault, self._no_fault
        if not fault.has_failed.is_equal_to(False):
            has_padding_lanes = self.is_vector
            with self.guard(fault.has_failed, is_rare=True), ExitStack() as guards:
                if has_padding_lanes:
                    guards.enter_context(self.guard(get_entity_count(self, self._loop_owner) - sequence_number > 0))
                self.call(get_fault_recorder(), [round, sequence_number, fault.code, fault.player])

    # Control flow.

    @contextmanager
    def guard(self, condition: Value, is_rare: bool = False) -> Iterator[None]:
        """Emit a branch on `condition` for stores and calls. In a vector loop, it executes lane by lane."""
        was_vector, self.is_vector = self.is_vector, self.is_vector and not condition.is_varying
        with self.enter_loop_body() as scope:
            yield
        self.is_vector = was_vector
        self.append(If(condition, scope.block, Block(), [], is_rare))

    @contextmanager
    def loop_over_players(
        self, start: Operand, stop: Operand, lane_count: int, label: str = "i", owner: Owner = Owner.PLAYER
    ) -> Iterator[Value]:
        """Emit a loop over the indices in [`start`, `stop`) of players, groups or members, as `owner` specifies."""
        self._loop_owner = owner
        player_count = self.fixed_settings.get("player_count")
        bounds = Bounds(0, player_count - 1) if player_count else INDEX_BOUNDS
        with self.loop_over(label, start, stop, lane_count, bounds) as index:
            if lane_count > 1:
                self.is_vector, self._is_reached = True, index < get_entity_count(self, owner)
            yield index
            self.is_vector, self._is_reached = False, self.constant(True)

    def count_players(self, start: Operand, stop: Value, lane_count: int, test: Callable[[Value], Value]) -> Value:
        """Emit a loop that counts the indices in [`start`, `stop`) for which `test` is true."""
        index, total = self.variable("i", INT, INDEX_BOUNDS), self.variable("count", INT, INDEX_BOUNDS)
        with self.enter_scope() as scope:
            scope.block.outputs = [total + self.emit("count_lanes", test(index) & (index < stop))]
        self.append(For(index, self.convert(start, INT), stop, [total], [self.constant(0)], scope.block, lane_count))
        return total

    def branch(
        self,
        condition: Value,
        compute_then: Callable[[], Values],
        compute_else: Callable[[], Values],
        may_speculate: bool = True,
    ) -> Values:
        """Emit a branch or selects on `condition`, and return the results. Both arms must be free of stores."""
        if condition.is_constant:
            return compute_then() if condition.attribute else compute_else()
        is_masked = self.is_vector and condition.is_varying
        fault, is_reached = self._fault, self._is_reached
        scopes, arm_outputs = [], []
        for compute, is_taken in (compute_then, condition), (compute_else, ~condition):
            self._fault, self._is_reached = fault, is_reached & is_taken if is_masked else is_reached
            with self.enter_scope(self.scope if is_masked else None) as scope:
                arm_outputs.append([*compute(), *self._fault])
            scopes.append(scope)
        self._is_reached = is_reached
        pairs = list(zip(*arm_outputs, strict=True))
        is_predictable = condition in self.chance_tests and not self.fixed_settings  # a GPU predicts no branch
        if is_masked or (may_speculate and self._splice_if_short(scopes, is_predictable)):
            return self._split_fault([self.select(condition, *pair) for pair in pairs])
        results = {
            (left, right): self.variable("", left.type, left.bounds.union(right.bounds))
            for left, right in pairs
            if left is not right
        }
        for arm_index, scope in enumerate(scopes):
            scope.block.outputs = [pair[arm_index] for pair in results]
        self.append(If(condition, scopes[0].block, scopes[1].block, list(results.values())))
        return self._split_fault([results.get(pair, pair[0]) for pair in pairs])

    def fold_range(
        self, start: Value, stop: Value, initial_values: Values, step: Callable[[Value, Values], Values]
    ) -> Values:
        """Emit a scalar loop without stores. `step` maps the index and the accumulators to their next values."""
        index = self.variable("slot", INT, Bounds(start.bounds.low, stop.bounds.high))
        variables, initial_values = self._create_loop_variables(initial_values), [*initial_values, *self._fault]
        with self.enter_scope() as scope:
            scope.block.outputs = [*step(index, self._split_fault(variables)), *self._fault]
        return self._finish_loop(For(index, start, stop, variables, initial_values, scope.block))

    def repeat_with_stores(self, count: Value, run_body: Callable[[Value], None]) -> None:
        """Emit a scalar loop of `count` iterations that may store. Its faults belong to the enclosing turn."""

        def step(index: Value, _: Values) -> Values:
            run_body(index)
            return []

        self._invalidate_loads()
        self.fold_range(self.constant(0), count, [], step)

    def run_if(self, condition: Value, run_body: Callable[[], None]) -> None:
        """Emit a scalar branch on `condition`, in which `run_body` may both store and check."""
        self.repeat_with_stores(self.convert(condition, INT), lambda _: run_body())

    def loop_while(self, initial_values: Values, step: Callable[[Values], Values]) -> Values:
        """Emit a rule's loop, which repeats `step` while its first value is true and no fault has occurred."""
        if (results := self._try_unrolling(initial_values, step)) is not None:
            return results
        may_run = self._is_reached & ~self._fault.has_failed & self.equal(self.load(FAULT, IS_ENDLESS), 0)
        variables = self._create_loop_variables(initial_values)
        initial_values = [initial_values[0] & may_run, *initial_values[1:], *self._fault]
        outer_is_reached, is_running = self._is_reached, variables[0]
        with self.enter_scope() as scope:
            self._is_reached = is_running if self.is_vector else outer_is_reached
            outputs = [*step(self._split_fault(variables)), *self._fault]
            outputs[0] &= ~self._fault.has_failed
            if self.is_vector:  # finished lanes retain their values
                outputs = [self.select(is_running, *pair) for pair in zip(outputs, variables, strict=True)]
            scope.block.outputs = outputs
        self._is_reached = outer_is_reached
        return self._finish_loop(While(variables, initial_values, scope.block))

    def _create_loop_variables(self, initial_values: Values) -> Values:
        fault_types = zip((BOOL, INT, INT), _FAULT_BOUNDS, strict=True)
        fault_variables = [self.variable("fault", value_type, bounds) for value_type, bounds in fault_types]
        return [*(self.variable(value.label, value.type) for value in initial_values), *fault_variables]

    def _finish_loop(self, loop: For | While) -> Values:
        self.append(loop)
        has_no_check = loop.body.outputs[-3] is loop.variables[-3]
        fault = loop.initial_values[-3:] if has_no_check else loop.variables[-3:]
        return self._split_fault([*loop.variables[:-3], *fault])

    def _try_unrolling(self, values: Values, step: Callable[[Values], Values]) -> Values | None:
        """Unroll a loop with a small constant trip count, such as range(degree) on a lattice; else return None."""
        fault = self._fault
        with self.enter_scope() as scope:
            for _ in range(MAX_UNROLLED_ITERATIONS):
                if not (values[0].is_equal_to(True) and self._unroll_budget):
                    break
                self._unroll_budget -= 1
                values = step(values)
        if not values[0].is_equal_to(False):
            self._fault = fault
            return None
        self._splice_scope(scope)
        return values

    def _splice_if_short(self, scopes: list[Scope], is_predictable: bool) -> bool:
        statements = [
            statement for scope in scopes for statement in scope.block.statements if not isinstance(statement, Comment)
        ]
        operations = [statement for statement in statements if isinstance(statement, Value)]
        cost = sum(operation.is_varying for operation in operations)  # loop-invariant operations are hoisted
        if (
            len(operations) < len(statements)
            or cost > (2 if is_predictable else MAX_SPECULATED_STATEMENTS)
            or not self.optimisations.speculate
        ):
            return False
        for scope in scopes:
            self._splice_scope(scope)
        return True

    def _splice_scope(self, scope: Scope) -> None:
        self.scope.block.statements += scope.block.statements

    def _split_fault(self, values: Values) -> Values:
        """Set the fault state from the last three of `values`, and return the remaining values."""
        self._fault = FaultState(*values[-3:])
        return values[:-3]
