"""Parses the name of a rule's argument into its operand."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace

from ...rules.markers import Owner
from .lowering.context import LoweringError
from .operands import (
    DRAWN_SELECTIONS,
    EXTREMES,
    SUMS,
    BuiltIn,
    Operand,
    Reduction,
    Relation,
    TableEntry,
    Variable,
)
from .variables import VariableSpec

type Argument = Operand | tuple[Operand, ...]

BUILT_IN_NAMES = ("round", "degree", "index")
BUILT_IN_OWNERS = {
    "round": Owner.MODEL,
    "player_count": Owner.MODEL,
    "member_count": Owner.GROUP,
    "degree": Owner.PLAYER,
    "index": Owner.PLAYER,
    "group_count": Owner.PLAYER,
}
_OPERATIONS = (*SUMS, *EXTREMES, *DRAWN_SELECTIONS)
_RELATIONS = {
    (Owner.PLAYER, Owner.PLAYER): (Relation.NEIGHBOURS, _OPERATIONS),
    (Owner.PLAYER, Owner.MEMBER): (Relation.MEMBERSHIPS, (*SUMS, *EXTREMES, "partner")),
    (Owner.PLAYER, Owner.GROUP): (Relation.MEMBERSHIPS, (*SUMS, *EXTREMES, "partner")),
    (Owner.GROUP, Owner.PLAYER): (Relation.MEMBERS, (*SUMS, *EXTREMES)),
    (Owner.GROUP, Owner.MEMBER): (Relation.MEMBERS, (*SUMS, *EXTREMES)),
    (Owner.MEMBER, Owner.PLAYER): (Relation.OTHER_END, ("other",)),
    (Owner.MEMBER, Owner.MEMBER): (Relation.OTHER_END, ("other",)),
}
"""The relation and the allowed reduction prefixes, keyed by (function owner, variable owner)."""
_DESCRIPTIONS = {
    Owner.MODEL: "the model",
    Owner.GROUP: "a link or a group",
    Owner.MEMBER: "an end or a member",
    Owner.PLAYER: "a player",
}
_DECORATORS = {Owner.GROUP: "@per_link or @per_group", Owner.MEMBER: "@per_end or @per_member"}


@dataclass(frozen=True)
class ArgumentParser:
    variables: Mapping[str, VariableSpec]
    tables: Collection[str]
    """The names of the action's tables."""
    decisions: Collection[str]
    cooperative: int | tuple[int, ...]

    def parse_reserved_name(self, name: str) -> Operand | None:
        """Return the operand for `name` if it is reserved, and so invalid as a parameter name; otherwise None."""
        return self._parse_variable(name) or self._list_entries().get(name) or self._parse_reduction(name)

    def parse_name(self, name: str, owner: Owner) -> Argument | None:
        """Parse argument `name` for a function of `owner`.

        Raise `LoweringError` if `name` is valid only for another owner.
        """
        argument = self.parse_reserved_name(name) or self._parse_extended_name(name)
        if isinstance(argument, tuple):
            return tuple(self._bind_owner(name, operand, owner) for operand in argument)
        return argument and self._expand_array(self._bind_owner(name, argument, owner))

    def list_common_names(self) -> list[str]:
        """Return the common argument names, as candidates for spelling suggestions."""
        names = [*self.variables, *(f"previous_{name}" for name in self.variables), "cooperates", "cooperated"]
        reductions = [f"{operation}_{name}" for operation in _OPERATIONS for name in names]
        counts = [f"count_{prefix}{action}" for prefix in ("", "previous_") for action in self._action_names]
        extended_names = [f"{prefix}_{name}" for prefix in ("other", "global_sum", "global_mean") for name in names]
        extended_names += [f"global_share_{action}" for action in self._action_names]
        extended_names += self._list_rows()
        return [*names, *BUILT_IN_OWNERS, "luck", *self._list_entries(), *counts, *reductions, *extended_names]

    @property
    def _action_names(self) -> list[str]:
        return [action.lower() for action in self.variables["action"].choices] if "action" in self.variables else []

    def _parse_variable(self, name: str) -> Variable | BuiltIn | None:
        if name in self.variables:
            return Variable(name)
        if name.startswith("previous_") and name.removeprefix("previous_") in self.variables:
            return Variable(name.removeprefix("previous_"), is_previous=True)
        if name in ("cooperates", "cooperated", "previous_cooperates") and "action" in self.variables:
            return Variable("action", is_previous=name != "cooperates", equals=self.cooperative)
        return BuiltIn(name) if name in BUILT_IN_NAMES else None

    def _list_entries(self) -> dict[str, TableEntry]:
        entries = {table: TableEntry(table) for table in self.tables}
        for table in self.tables:
            for index, action in enumerate(self._action_names):
                entries[f"{table}_{action}"] = TableEntry(table, index)
                entries[f"next_{table}_{action}"] = TableEntry(table, index, is_next=True)
                if table == "q":
                    entries[f"next_{action}"] = TableEntry(table, index, is_next=True)
        return entries

    def _list_rows(self) -> dict[str, Argument]:
        arguments: dict[str, Argument] = {f"{name}_entry": TableEntry(name, decision=name) for name in self.decisions}
        for table in (*self.tables, *self.decisions):
            decision = table if table in self.decisions else "action"
            for prefix in "", "next_":
                columns = range(len(self.variables[decision].choices))
                arguments[f"{prefix}{table}_row"] = tuple(
                    TableEntry(table, column, bool(prefix), decision) for column in columns
                )
        return arguments

    def _parse_reduction(self, name: str, operations: Sequence[str] = _OPERATIONS) -> Reduction | None:
        match = re.fullmatch(r"(previous_)?([a-z]+)_(.+)", name)
        if match is None:
            return None
        outer_prefix, operation, subject = match.groups()
        operand: Variable | BuiltIn | None = None
        base_name, is_previous = subject.removeprefix("previous_"), subject.startswith("previous_")
        if operation == "count" and base_name in self._action_names:
            operation, operand = "sum", Variable("action", is_previous, self._action_names.index(base_name))
        elif operation == "best" and base_name in BUILT_IN_NAMES:
            operand = BuiltIn(base_name)
        elif operation in operations:
            operand = self._parse_variable(subject)
        if operand is None or operand == BuiltIn("round") or (operation == "best" and "payoff" not in self.variables):
            return None
        if isinstance(operand, BuiltIn):
            return Reduction(operation, operand, is_previous)
        is_previous = operand.is_previous or bool(outer_prefix)
        return Reduction(operation, replace(operand, is_previous=is_previous), is_previous)

    def _parse_extended_name(self, name: str) -> Argument | None:
        """Parse a non-reserved argument `name`, which a parameter of the same name shadows."""
        if name in BUILT_IN_OWNERS:
            return BuiltIn(name)
        if name.startswith("other_"):
            return self._parse_reduction(name, ["other"])
        if split_sums := self._parse_split_sum(name):
            return split_sums
        match = re.fullmatch(r"(global_)?([a-z]+)_((?:previous_)?(.+))", name)
        if name in self._list_rows() or not match:
            return self._list_rows().get(name)
        is_global, operation, subject, base_name = match.groups()
        relation = Relation.POPULATION if is_global else Relation.NEIGHBOURS
        is_previous = subject != base_name
        if operation in ("count", "share"):
            operation = "sum" if operation == "count" else "mean"
            if base_name in self._action_names:
                operand = Variable("action", is_previous, self._action_names.index(base_name))
                return Reduction(operation, operand, is_previous, relation)
            choices = self.variables[base_name].choices if base_name in self.variables else ()
            operands = [Variable(base_name, is_previous, index) for index in range(len(choices))]
            return tuple(Reduction(operation, operand, is_previous, relation) for operand in operands) or None
        reduction = self._parse_reduction(f"{operation}_{subject}", (*SUMS, *EXTREMES)) if is_global else None
        return replace(reduction, relation=relation) if reduction and operation != "best" else None

    def _parse_split_sum(self, name: str) -> tuple[Operand, ...]:
        """Parse a `name` of the form sum_x_by_y into one sum of x per value of the choice y.

        sum_previous_x_by_y reads both x and y from the previous round.
        """
        for key in (key for key in self.variables.values() if key.choices and name.endswith(f"_by_{key.name}")):
            total = self._parse_reduction(name.removesuffix(f"_by_{key.name}"), ["sum"])
            if total is None or total.operation != "sum" or not isinstance(total.operand, Variable):
                continue
            summed = self.variables[total.operand.name]
            if summed.is_array or summed.owner is not key.owner:
                raise LoweringError(
                    f"has the argument {name}, but {summed.name} must be a number with the owner of {key.name}"
                )
            conditions = (Variable(key.name, total.is_previous, value) for value in range(len(key.choices)))
            return tuple(replace(total, where=condition) for condition in conditions)
        return ()

    def _bind_owner(self, name: str, operand: Operand, owner: Owner) -> Operand:
        subject = operand.operand if isinstance(operand, Reduction) else operand
        if isinstance(subject, BuiltIn):
            subject_owner = Owner.GROUP if (operand, owner) == (BuiltIn("index"), Owner.GROUP) else None
            subject_owner = subject_owner or BUILT_IN_OWNERS[subject.name]
        elif isinstance(subject, TableEntry):
            subject_owner = self.variables[subject.decision].owner
        else:
            subject_owner = self.variables[subject.name].owner  # type: ignore[union-attr]
        relation, operations = _RELATIONS.get((owner, subject_owner), (Relation.POPULATION, ()))
        if isinstance(operand, Reduction):
            if operand.relation is Relation.POPULATION and subject_owner is not Owner.MODEL:
                return operand
            if operand.operation in operations:
                return replace(operand, relation=relation)
        elif subject_owner is owner or (
            not isinstance(operand, TableEntry) and (subject_owner is Owner.MODEL or owner is Owner.MEMBER)
        ):
            return operand
        prefixes = [f"{operation}_" for operation in operations] + ["global_sum_", "global_mean_"]
        is_direct = subject_owner in (owner, Owner.MODEL) or owner is Owner.MEMBER
        forms = [*["no prefix"] * is_direct, *(prefixes if subject_owner is not Owner.MODEL else ())]
        hint = (
            "define a variable of that owner that returns it"
            if isinstance(operand, TableEntry)
            else f"use {', '.join(forms)}"
        )
        if owner is Owner.PLAYER and subject_owner is not Owner.MODEL and not isinstance(operand, Reduction):
            hint += f"; or mark this function {_DECORATORS[subject_owner]}"
        elif owner is Owner.PLAYER and isinstance(operand, Reduction) and operand.operation == "other":
            hint += "; or mark this function @per_end"
        raise LoweringError(
            f"belongs to {_DESCRIPTIONS[owner]}, and cannot read {name!r} of {_DESCRIPTIONS[subject_owner]}; {hint}"
        )

    def _expand_array(self, operand: Operand) -> Argument:
        variable = operand.operand if isinstance(operand, Reduction) else operand
        if not (isinstance(variable, Variable) and self.variables[variable.name].is_array):
            return operand
        elements = [replace(variable, name=name) for name in self.variables[variable.name].element_names]
        return tuple(
            replace(operand, operand=element) if isinstance(operand, Reduction) else element for element in elements
        )
