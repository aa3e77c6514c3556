"""A game: plain functions, each of which defines a variable, resolved and lowered to the IR.

`x()` gives the variable x in each round, and `start_x()` its first value. `update()` gives the new value of the entry
just used in the table q, and `update_t()` that in a further table t. `states()` gives a table's row count. A choice
x with `update_x()` has a table of its own, whose other functions are `x_state()`, `x_states()` and `start_x_table()`.
"""

import re
import zlib
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from ...errors import RuleError
from ...rules.markers import Owner, get_markers
from ...rules.randomness import StreamId
from .argument_parser import BUILT_IN_NAMES, BUILT_IN_OWNERS, Argument, ArgumentParser
from .consistency import check_consistency, check_decisions
from .declarations import CompileOptions, Declarations
from .diagnostics import explain_unknown_argument
from .features import find_features
from .fingerprint import compute_code_key, compute_fingerprint
from .lowering.context import LoweringError
from .operands import BuiltIn, Luck, Operand, Parameter, Reduction, Variable, get_state_name
from .rule import ParameterDeclaration, Rule, is_builtin_function
from .schedule import Schedule, find_descendants, is_pure
from .variables import VariableSpec, build_variable_specs, list_element_names

MAX_TABLES, MAX_STATES = 4, 10**7
_DEFAULT_OPTIONS = CompileOptions()


class Decision(NamedTuple):
    """The update, state-count and start rules of a choice's table."""

    update: Rule
    states: Rule
    start: Rule | None


class Game:
    def __init__(
        self,
        rules: Sequence[Rule],
        declarations: Declarations,
        source_name: str,
        options: CompileOptions = _DEFAULT_OPTIONS,
        is_legacy: bool = False,
    ) -> None:
        self.declarations, self.actions, self.source_name, self.options = (
            declarations,
            declarations.actions,
            source_name,
            options,
        )
        self.is_legacy = is_legacy
        """Whether ambiguous constructs have the semantics of version 0.2.0, to resume a run stored by it."""
        self._unresolved_rules = rules
        self.functions = {rule.name: replace(rule, operands={}, lowered={}, argument_lengths={}) for rule in rules}
        """One rule per function, by name; array-valued functions are not split into elements."""
        self._classify_functions()
        self.value_types = {
            name: value_type
            for variable in self.variables.values()
            for name, value_type in zip(variable.element_names, variable.element_types, strict=True)
        }
        """The Python type of each scalar variable and array element, by name."""
        self.specs = {name: variable for variable in self.variables.values() for name in variable.element_names}
        self.cooperative = self._find_cooperative_actions()
        """The index or indices of the cooperative actions, used as `Variable.equals` for `cooperates`."""
        self._parser = ArgumentParser(self.variables, self.updates, self.decisions, self.cooperative)
        self.declared_parameters = self._find_declared_parameters()
        self.parameters = {**options.model_parameters} | {
            name: declaration.value_type for name, declaration in self.declared_parameters.items()
        }
        """The Python type of each parameter, by name."""
        self._resolve_arguments()
        self._add_random_starts()
        check_consistency(self)
        self._dependencies: list[Callable[[], bool]] = []
        self._lower_rules()
        self._split_arrays()
        update_rules = [*self.updates.values(), *(decision.update for decision in self.decisions.values())]
        self.schedule = Schedule(self.rules, self.starts, update_rules, self.specs, declarations)
        self.round_rules = [*(self.rules[name] for name in self.schedule.order), *update_rules]
        """The rules that run in each round, in execution order."""
        self.effect = next((variable for variable in self.variables.values() if variable.effect), None)
        """The variable that moves a player or rewires a link."""
        self.features = find_features(self)
        self.has_debug_calls = any(
            rule.debug_lines for rule in self.functions.values() if rule not in self._state_count_rules
        )
        """Whether a rule calls a debug function such as print(), which only the agents engine executes."""

    @cached_property
    def fingerprint(self) -> str:
        """A digest of the rules and declarations that affect a run's results."""
        rules, variables = list(self.functions.values()), list(self.variables.values())
        return compute_fingerprint(rules, variables, self.declarations, self.declared_parameters)

    @cached_property
    def code_key(self) -> str:
        """The cache key of the compiled kernels, which also covers the line numbers and messages of faults."""
        return compute_code_key(self.fingerprint, list(self.functions.values()), self.options, self.is_legacy)

    @property
    def states_vary_with_degree(self) -> bool:
        return self.states_rule is not None and "degree" in self.states_rule.argument_names

    def find_parameters(self, rules: Collection[Rule | None]) -> set[str]:
        operands = [operand for rule in rules if rule for operand in rule.operands.values()]
        return {operand.name for operand in operands if isinstance(operand, Parameter)}

    def is_live(self, parameter: str) -> bool:
        """Return whether changing `parameter` during a run takes effect."""
        return parameter in self.find_parameters(self.round_rules) - self.find_parameters(self._state_count_rules)

    def get_value_type(self, operand: Operand) -> type:
        match operand:
            case Parameter(name):
                return self.parameters[name]
            case Variable(name, _, equals):
                return self.value_types[name] if equals is None else bool
            case Reduction("sum", summand):
                return float if self.get_value_type(summand) is float else int
            case Reduction(operation, selected) if operation != "mean":
                return self.get_value_type(selected)
        return int if isinstance(operand, BuiltIn) else float

    def get_owner(self, operand: Variable | BuiltIn) -> Owner:
        return BUILT_IN_OWNERS[operand.name] if isinstance(operand, BuiltIn) else self.specs[operand.name].owner

    def is_cooperative(self, action: int) -> bool:
        return action in (self.cooperative if isinstance(self.cooperative, tuple) else (self.cooperative,))

    def find_action(self, is_cooperative: bool) -> int:
        """Return the index of the first action whose cooperativeness equals `is_cooperative`, or 0 if there is none."""
        actions = range(len(self.actions))
        return next((action for action in actions if self.is_cooperative(action) == is_cooperative), 0)

    def count_states(self, degree: int, parameters: Mapping[str, Any], decision: str = "action") -> int:
        """Return the number of states in the table of `decision` for a player with `degree` neighbours."""
        rule = self.states_rule if decision == "action" else self.decisions[decision].states
        if rule is None:
            return 1
        try:
            count = rule.function(*(degree if name == "degree" else parameters[name] for name in rule.argument_names))
        except Exception as error:
            raise rule.create_error(f"raised {error!r}") from error
        if not isinstance(count, int | np.integer) or not 1 <= count <= MAX_STATES:
            raise rule.create_error(f"must return an integer from 1 to {MAX_STATES:,}, not {count!r}")
        return int(count)

    def may_decay(self, rule: Rule) -> bool:
        """Return whether `rule` reads its own previous result, so that its value can decay towards zero."""
        return rule in self.schedule.updates or Variable(rule.name, is_previous=True) in rule.operands.values()

    def is_unchanged(self) -> bool:
        """Return whether the globals and helper functions captured during lowering are unchanged."""
        for is_unchanged in self._dependencies:
            if not is_unchanged():
                return self._has_same_ir()
        return True

    def check_unchanged(self) -> None:
        if not self.is_unchanged():
            raise RuleError(
                f"a global or a helper that {self.source_name} uses has changed since the model was created; "
                "create a new model, or declare the value as a parameter (an argument with a default)"
            )

    def __str__(self) -> str:
        return self.source_name

    def _has_same_ir(self) -> bool:
        """Return whether lowering the rules again produces the same fingerprint.

        Re-executing a notebook cell rebinds its names, usually to equal values.
        """
        with suppress(RuleError):
            current = Game(self._unresolved_rules, self.declarations, self.source_name, self.options, self.is_legacy)
            if current.fingerprint == self.fingerprint:
                self._dependencies = current._dependencies
                return True
        return False

    # Function classification.

    def _classify_functions(self) -> None:
        functions, source_name = self.functions, self.source_name
        if "action" not in functions and self.actions:
            raise RuleError(
                f"{source_name} defines no function action(), which returns a player's action; "
                "for a game without one, write actions = ()"
            )
        if self.actions:
            functions.setdefault("start_action", _create_random_start("action", len(self.actions), source_name))
        elif "action" in functions or "start_action" in functions:
            raise RuleError(f'{source_name} defines action(), so it requires 2 to 8 actions, as in actions = "C", "D"')
        updates = {table: rule for name, rule in functions.items() if (table := _get_table_name(name))}
        decision_names = [
            name for name in updates if name in functions and get_markers(functions[name].function).choices
        ]
        check_decisions(functions, decision_names)
        for name in decision_names:
            choice_count = len(get_markers(functions[name].function).choices)
            functions.setdefault(f"{name}_states", _create_state_count(name, choice_count, source_name))
        self.decisions = {
            name: Decision(updates.pop(name), functions[f"{name}_states"], functions.get(f"start_{name}_table"))
            for name in decision_names
        }
        self.updates, self.states_rule = updates, functions.get("states")
        """The update rule of each of the action's tables, by table name."""
        if len(updates) > MAX_TABLES:
            raise RuleError(f"{source_name} has {len(updates)} tables for its action; the limit is {MAX_TABLES}")
        self._state_count_rules = [
            *filter(None, [self.states_rule]),
            *(decision.states for decision in self.decisions.values()),
        ]
        table_rules = {
            *self._state_count_rules,
            *updates.values(),
            *(rule for decision in self.decisions.values() for rule in decision),
        }
        other_rules = {name: rule for name, rule in functions.items() if rule not in table_rules}
        self.starts = {name.removeprefix("start_"): rule for name, rule in other_rules.items() if _is_start(name)}
        self.rules = {name: rule for name, rule in other_rules.items() if not _is_start(name)}
        """The rule of each mutable variable, by name. A variable with only a start rule is constant."""
        self.variables = self._build_variable_specs()

    def _build_variable_specs(self) -> dict[str, VariableSpec]:
        names = [*self.rules, *(name for name in self.starts if name not in self.updates)]
        definitions = {name: [rule for rule in (self.rules.get(name), self.starts.get(name)) if rule] for name in names}
        variables = build_variable_specs(definitions, self.actions, self.options.value_types, self.source_name)
        for name, decision in self.decisions.items():
            state_name, owner = get_state_name(name), variables[name].owner
            variables[state_name] = VariableSpec(state_name, (int,), owner=owner, decision=name)
            for rule in filter(None, [*decision, *definitions[state_name]]):
                if get_markers(rule.function).owner not in (None, owner):
                    raise rule.create_error(f"has a decorator that conflicts with that of {name}()")
                rule.owner = owner
        for name, variable in variables.items():
            for rule in definitions[name]:
                rule.variable_name, rule.owner, rule.value_type = name, variable.owner, variable.element_types[0]
                rule.is_choice = bool(variable.choices) and not variable.effect
                rule.element_types = variable.element_types if variable.is_array else ()
            if name in self.updates and name != "q":
                raise definitions[name][0].create_error(
                    f"requires @choice, @moves or @rewires, because update_{name}() defines a table for it"
                )
            if name in (*BUILT_IN_NAMES, "luck", *self.updates) or name.startswith(("previous_", "_")):
                raise definitions[name][0].create_error("has the reserved name {name!r}; rename it")
        for rule in self._state_count_rules:
            rule.value_type, rule.owner = int, Owner.PLAYER
        return variables

    def _find_cooperative_actions(self) -> int | tuple[int, ...]:
        names = self.declarations.cooperative
        indices = tuple(index for index, action in enumerate(self.actions) if action in names) or (0,)
        return indices if len(indices) > 1 else indices[0]

    def _add_random_starts(self) -> None:
        """Add a random start rule for each choice that has no start rule and is not derived from other variables."""
        for name, rule in self.rules.items():
            variable = self.variables[name]
            is_derived = is_pure(rule) or name in self.declarations.recomputed
            if variable.choices and not (variable.effect or name in self.starts or is_derived):
                start = _create_random_start(name, len(variable.choices), self.source_name)
                start.variable_name, start.owner, start.value_type = name, variable.owner, int
                start.operands["luck"] = self._get_luck(start, "luck")
                self.starts[name] = self.functions[start.name] = start

    # Argument resolution.

    def _find_declared_parameters(self) -> dict[str, ParameterDeclaration]:
        first_declarations: dict[str, tuple[ParameterDeclaration, Rule]] = {}
        for rule in self.functions.values():
            for name, declaration in rule.find_declarations().items():
                if name in self.options.model_parameters:
                    continue
                target = self.declarations.aliases.get(name, name)
                is_reserved = self._is_luck(name) or self._parser.parse_reserved_name(target) is not None
                if is_reserved and not self.options.model_parameters:
                    raise rule.create_error(f"has a default for {name!r}, which the game supplies; remove the default")
                first_declaration, first_rule = first_declarations.setdefault(name, (declaration, rule))
                if first_declaration.default != declaration.default:
                    raise rule.create_error(
                        f"declares the parameter {name!r} with the default {declaration.default}, "
                        f"which conflicts with {first_declaration.default} in {first_rule.name}()"
                    )
        return {name: declaration for name, (declaration, _) in first_declarations.items()}

    def _is_luck(self, name: str) -> bool:
        return bool(re.fullmatch(r"luck(_\w+)?", name)) and name not in self.variables

    def _get_luck(self, rule: Rule, name: str) -> Luck:
        named_stream = Luck(2**32 + zlib.crc32(f"{rule.name}.{name}".encode()))
        fixed_streams = {"start_action": Luck(int(StreamId.INITIAL_ACTION)), **self.options.luck_streams}
        return fixed_streams.get(rule.name, named_stream) if name == "luck" else named_stream

    def _parse_argument(self, rule: Rule, name: str) -> Argument:
        model_parameters = self.options.model_parameters
        sees_declared_parameters = not (model_parameters and is_builtin_function(rule.function))
        if name in model_parameters or (name in self.declared_parameters and sees_declared_parameters):
            return Parameter(name)
        if self._is_luck(name):
            return self._get_luck(rule, name)
        if rule in self._state_count_rules and name != "degree":
            raise rule.create_error(f"has the argument {name}, but may have only degree and parameters as arguments")
        try:
            argument = self._parser.parse_name(self.declarations.aliases.get(name, name), rule.owner)
        except LoweringError as error:
            raise rule.create_error(error.message) from None
        if argument is None:
            raise rule.create_error(explain_unknown_argument(name, self._list_argument_names()))
        return argument

    def _list_argument_names(self) -> list[str]:
        return [*self.parameters, *self.declarations.aliases, *self._parser.list_common_names()]

    def _resolve_arguments(self) -> None:
        for rule in self.functions.values():
            for name in rule.argument_names:
                if isinstance(argument := self._parse_argument(rule, name), tuple):
                    rule.argument_lengths[name] = len(argument)
                    rule.operands |= zip(list_element_names(name, len(argument)), argument, strict=True)
                else:
                    rule.operands[name] = argument
        # A rule that a decision depends on reads the decision's state from before the round's update.
        for decision in ("action", *self.decisions):
            state_name = get_state_name(decision)
            for name, rule in self.rules.items():
                is_deciding = name == decision or decision in find_descendants(self.rules, name, state_name)
                for argument_name, operand in rule.operands.items() if is_deciding and name != state_name else ():
                    if operand == Variable(state_name):
                        rule.operands[argument_name] = Variable(state_name, is_previous=True)

    # Lowering to the IR.

    def _lower_rules(self) -> None:
        known_names = set(self._list_argument_names())
        for rule in self.functions.values():
            # states() runs in CPython and may use any syntax. Its IR serves only the fingerprint.
            with suppress(*[RuleError] if rule in self._state_count_rules else []):
                rule.lower_to_ir(
                    {name: self.get_value_type(operand) for name, operand in rule.operands.items()}, known_names
                )
        user_rules = [rule for rule in self.functions.values() if not is_builtin_function(rule.function)]
        self._dependencies = [
            dependency for rule in user_rules if not rule.is_trusted for dependency in rule.dependencies
        ]

    def _split_arrays(self) -> None:
        """Replace each array-valued rule in `rules` and `starts` with one rule per element."""
        elements = {rule: rule.split_elements() for rule in self.functions.values()}
        self.all_rules = {element.name: element for element_rules in elements.values() for element in element_rules}
        self.rules, self.starts = (
            {element.variable_name or name: element for name, rule in rules.items() for element in elements[rule]}
            for rules in (self.rules, self.starts)
        )


def _create_random_start(name: str, choice_count: int, source_name: str) -> Rule:
    def start_action(luck: float) -> int:
        return min(int(luck * choice_count), choice_count - 1)

    return Rule(f"start_{name}", start_action, source_name, is_trusted=True)


def _create_state_count(decision: str, choice_count: int, source_name: str) -> Rule:
    def count_states() -> int:
        return choice_count

    return Rule(f"{decision}_states", count_states, source_name, is_trusted=True)


def _is_start(name: str) -> bool:
    return name.startswith("start_")


def _get_table_name(rule_name: str) -> str | None:
    """Return the name of the table that `rule_name` updates, or None if it is not an update rule."""
    if rule_name == "update":
        return "q"
    return rule_name.removeprefix("update_") if rule_name.startswith("update_") else None
