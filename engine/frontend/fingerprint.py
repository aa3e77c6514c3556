"""Digests of a game's IR, for stored results and for compiled code. Neither depends on a file name or module path."""

import hashlib
import json
from collections.abc import Mapping, Sequence
from typing import Any

from ...rules.markers import Owner
from ..ir.canonical_form import serialize_rule
from ..ir.nodes import Call, Check, walk_statements
from .declarations import CompileOptions, Declarations
from .legacy_identity import compute_legacy_identity
from .operands import BuiltIn, Luck, Operand, Parameter, Reduction, TableEntry, Variable
from .rule import ParameterDeclaration, Rule
from .variables import VariableSpec

FINGERPRINT_VERSION = 2
"""The fingerprint format version; increment it when the hashed content changes.

Version 1 is `legacy_identity`, which has no prefix.
"""


def compute_digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:16]


def compute_fingerprint(
    rules: Sequence[Rule],
    variables: Sequence[VariableSpec],
    declarations: Declarations,
    parameters: Mapping[str, ParameterDeclaration],
) -> str:
    content: dict[str, Any] = {
        "actions": declarations.actions,
        "schedule": declarations.schedule,
        "absorbing": declarations.absorbing,
        "stored": sorted(declarations.stored),
        "recomputed": sorted(declarations.recomputed),
        "parameters": {
            name: [parameter.value_type.__name__, parameter.default] for name, parameter in parameters.items()
        },
        "tables": [rule.name for rule in rules if rule.name.partition("_")[0] == "update"],
        "rules": {rule.name: _create_rule_record(rule) for rule in rules},
    }
    marked_variables = {
        variable.name: [
            variable.owner,
            variable.choices,
            variable.effect and variable.effect.__name__,
            list(map(str, variable.element_types)),
        ]
        for variable in variables
        if variable.name != "action" and (variable.owner is not Owner.PLAYER or variable.choices or variable.is_array)
    }
    optional_content = {
        "variables": marked_variables,
        "cooperative": sorted(declarations.cooperative),
        "measure_by": declarations.measure_by,
        "defaults": sorted(map(repr, declarations.defaults.items())),
    }
    content |= {name: value for name, value in optional_content.items() if value}
    return f"v{FINGERPRINT_VERSION}:{compute_digest(json.dumps(content, sort_keys=True))}"


def compute_code_key(fingerprint: str, rules: Sequence[Rule], options: CompileOptions, is_legacy: bool) -> str:
    statements = [
        statement for rule in rules for body in rule.lowered.values() for statement in walk_statements(body.body)
    ]
    sites = [
        statement.site if isinstance(statement, Check) else statement.line
        for statement in statements
        if isinstance(statement, Check | Call)
    ]
    definitions = [(rule.name, rule.first_line, rule.is_trusted, rule.debug_lines) for rule in rules]
    return compute_digest(repr((fingerprint, sites, definitions, options, is_legacy)))


def _create_rule_record(rule: Rule) -> Any:
    bodies = {float_type.value: serialize_rule(function) for float_type, function in rule.lowered.items()}
    operands = {name: _create_operand_record(operand) for name, operand in rule.operands.items()}
    return [rule.value_type.__name__, operands, bodies or compute_legacy_identity({rule.name: rule.function}, "")]


def _create_operand_record(operand: Operand) -> list[Any]:
    match operand:
        case Parameter(name):
            return ["parameter", name]
        case BuiltIn(name):
            return ["built-in", name]
        case Luck(stream_id, is_companion):
            return ["luck", stream_id, is_companion]
        case Variable(name, is_previous, equals):
            return ["variable", name, is_previous, equals]
        case Reduction(operation, inner_operand, is_previous, relation, where):
            condition = _create_operand_record(where) if where else []
            return [relation.value, operation, _create_operand_record(inner_operand), is_previous, *condition]
        case TableEntry(table, action, is_next):
            return ["table", table, action, is_next]
