"""Proves from the IR that a state in which all players take the same action is absorbing."""

from collections.abc import Iterable, Mapping
from functools import lru_cache
from typing import NamedTuple

from ..frontend.operands import BuiltIn, Luck, Operand, Parameter, Reduction, Variable
from ..ir.nodes import Value
from ..ir.types import FULL_BOUNDS, INT, Bounds, Scalar, Type
from .emitter import RuleEmitter
from .faults import FaultSites
from .kernel_builder import KernelBuilder
from .layout import INDEX_BOUNDS, ROUND_BOUNDS, Layout
from .optimisations import Optimisations
from .players import Player
from .reductions import compute_mean


class Absorption(NamedTuple):
    unstable_action: int | None
    """An action that a player may switch from even if all players take it; None if provably no such action exists."""
    is_deterministic: bool
    """Whether, when all players take the same action, the remaining variables depend on neither draws nor the round.

    If True, a fixed point of those variables persists.
    """


class _AbstractPlayer(Player):
    def __init__(self, builder: KernelBuilder, layout: Layout, degree: int | None) -> None:
        super().__init__(builder, layout, builder.variable("i", INT, INDEX_BOUNDS))
        degree_bounds = Bounds(0, layout.degree_limit)
        self._degree = builder.variable("degree", INT, degree_bounds) if degree is None else builder.constant(degree)

    def get_degree(self) -> Value:
        return self._degree


class _AbstractEmitter(RuleEmitter):
    """Evaluates a round on bounds alone, with every player's action fixed."""

    def __init__(self, layout: Layout, action: int, degree: int | None, parameters: Mapping[str, Scalar]) -> None:
        builder = KernelBuilder(Optimisations(compare_bits=False), FaultSites())
        builder.is_vector = True  # so that branches become selects, whose dependencies can be traced
        super().__init__(_AbstractPlayer(builder, layout, degree), builder.variable("round", INT, ROUND_BOUNDS))
        self._action, self._parameters = builder.constant(action), parameters
        self._values: dict[str, Value] = {}
        self._deterministic_leaves = {self.player.index, self.player.get_degree()}

    def analyse_round(self) -> tuple[bool, bool]:
        """Return whether the action is unchanged, and whether all other variables are deterministic."""
        for name in self.game.schedule.order:
            self._values[name] = self.evaluate_rule(self.game.rules[name])
        is_stable = self._values.pop("action") is self._action
        # Under random turns, a player that has not moved yet could still change a stored variable.
        has_history = self.layout.is_sequential and len(self.game.schedule.recomputed) < len(self._values)
        return is_stable, not has_history and self._is_deterministic(self._values.values())

    def read_operand(self, operand: Operand, float_type: Type) -> Value:
        builder = self.builder
        if isinstance(operand, Parameter):
            setting = super().read_operand(operand, float_type)
            if operand.name in self._parameters:
                return builder.constant(self._parameters[operand.name], setting.type)
            return builder.memoize_value(operand, lambda: self._create_unknown(setting.type, setting.bounds))
        if isinstance(operand, Luck):
            return builder.variable("luck", float_type, super().read_operand(operand, float_type).bounds)
        return super().read_operand(operand, float_type)

    def read_variable(self, player: Player, name: str, is_previous: bool) -> Value:
        if name == "action":
            return self._action
        if name in self._values and not is_previous:
            return self._values[name]
        array = self.layout.get_current(name)
        return self.builder.memoize_value(array, lambda: self._create_unknown(array.type, array.bounds))

    def read_reduction(self, reduction: Reduction) -> Value:
        builder, degree = self.builder, self.player.get_degree()
        value = self.read_from(self.player, reduction.operand)
        is_shared = value.is_constant and not isinstance(reduction.operand, BuiltIn) and not reduction.where
        if reduction.operation in ("sum", "mean"):
            if is_shared and (not value.type.is_float or value.is_equal_to(0)):
                total = builder.convert(value, INT) * degree
                total = builder.convert(total, value.type) if value.type.is_float else total
                return total if reduction.operation == "sum" else compute_mean(builder, total, degree)
            return self._create_unknown(self.get_type(reduction), FULL_BOUNDS[self.get_type(reduction)])
        bounds = value.bounds if isinstance(reduction.operand, Variable) else INDEX_BOUNDS
        is_drawn = reduction.operation in ("partner", "best")
        return value if is_shared else self._create_unknown(value.type, bounds, is_deterministic=not is_drawn)

    def _create_unknown(self, value_type: Type, bounds: Bounds, is_deterministic: bool = True) -> Value:
        value = self.builder.variable("", value_type, bounds)
        if is_deterministic:
            self._deterministic_leaves.add(value)
        return value

    def _is_deterministic(self, values: Iterable[Value]) -> bool:
        pending, visited = list(values), set()
        while pending:
            visited.add(value := pending.pop())
            pending += [operand for operand in value.operands if operand not in visited]
        return all(value in self._deterministic_leaves for value in visited if value.opcode == "variable")


@lru_cache(maxsize=256)
def analyse_absorption(
    layout: Layout, degrees: tuple[int | None, ...] = (None,), parameters: tuple[tuple[str, Scalar], ...] = ()
) -> Absorption:
    """Analyse `layout` for players of `degrees` (None: any), with `parameters` fixed and the others arbitrary."""
    is_deterministic = True
    for action in range(len(layout.game.actions)):
        for degree in degrees:
            emitter = _AbstractEmitter(layout, action, layout.lattice_degree or degree, dict(parameters))
            is_stable, is_action_deterministic = emitter.analyse_round()
            if not is_stable:
                return Absorption(action, False)
            is_deterministic &= is_action_deterministic
    return Absorption(None, is_deterministic)
