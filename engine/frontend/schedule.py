"""The execution order of a round, derived from the rules' dependencies and shared by all engines."""

from collections.abc import Collection, Iterator, Mapping, Sequence

from ...rules.markers import Owner
from .declarations import Declarations
from .operands import BuiltIn, Operand, Parameter, Reduction, Variable, find_variables
from .rule import Rule
from .variables import VariableSpec


class Schedule:
    def __init__(
        self,
        rules: Mapping[str, Rule],
        starts: Mapping[str, Rule],
        updates: Sequence[Rule],
        specs: Mapping[str, VariableSpec],
        declarations: Declarations,
    ) -> None:
        self._rules, self.updates, self._specs = rules, updates, specs
        self._ancestors: dict[str, list[str]] = {}
        self.order = _sort_topologically(rules, "use previous_{} to read its value from the previous round")
        """The variable names in topological order. Tables are updated after the last variable."""
        self.derived = [
            name
            for name in self.order
            if specs[name].name in declarations.recomputed
            or (name not in starts and not (specs[name].decision or specs[name].effect) and is_pure(rules[name]))
        ]
        """The variables that are pure functions of other variables' current values."""
        self.recomputed = [
            name
            for name in self.derived
            if specs[name].name not in declarations.stored and specs[name].owner is not Owner.MODEL
        ]
        """The derived variables that the random schedule recomputes on every read."""
        initial_rules = {name: rules[name] for name in self.order if name in self.derived or specs[name].decision}
        initial_rules |= {name: rule for name, rule in starts.items() if name in specs}
        start_order = _sort_topologically(initial_rules, "define a start function for {} with fewer dependencies")
        self.initial_rules = {name: initial_rules[name] for name in start_order}
        """The rule that initialises each variable, by name. Variables without one are initialised to 0."""
        levels, last_level = self._assign_levels()
        keys = {(level, rules[name].owner) for name, level in levels.items()}
        keys |= {(last_level, rule.owner) for rule in updates}
        stage_keys = sorted(keys, key=lambda key: (key[0], list(Owner).index(key[1])))
        self.stage_of = {name: stage_keys.index((levels[name], rules[name].owner)) for name in self.order}
        self.stages = [
            [name for name in self.order if self.stage_of[name] == stage] for stage in range(len(stage_keys))
        ]
        """The variable names of each stage, which share one owner. A barrier separates consecutive stages."""
        self.stage_owners = [owner for _, owner in stage_keys]
        self.last_stage = len(stage_keys) - 1
        self.update_stages = {rule.owner: stage_keys.index((last_level, rule.owner)) for rule in updates}
        """The index of the stage that ends with the table updates, by table owner."""

    def get_ancestors(self, name: str) -> list[str]:
        """Return variable `name` and its transitive same-round, same-entity dependencies, in execution order."""
        if name not in self._ancestors:
            required = {name}
            for dependent in reversed(self.order):
                if dependent in required:
                    reads = self._find_reads(self._rules[dependent])
                    required |= {variable for variable, is_remote in reads if not is_remote}
            self._ancestors[name] = [variable for variable in self.order if variable in required]
        return self._ancestors[name]

    def _find_reads(self, rule: Rule) -> list[tuple[str, bool]]:
        """Return (name, is_remote) for each current-round variable that `rule` reads.

        A read is remote if the variable belongs to another player, link or group.
        """
        reads = _find_current_reads(rule)
        return [(name, is_reduced or self._specs[name].owner is not rule.owner) for name, is_reduced in reads]

    def _assign_levels(self) -> tuple[dict[str, int], int]:
        """Return each variable's level and the last level.

        Remotely read variables are scheduled as early as possible, and the others as late as possible to minimise
        storage.
        """
        levels: dict[str, int] = {}

        def find_earliest_level(rule: Rule) -> int:
            return max((levels[name] + is_remote for name, is_remote in reads[rule] if name in levels), default=0)

        reads = {rule: self._find_reads(rule) for rule in (*self._rules.values(), *self.updates)}
        for name in self.order:
            levels[name] = find_earliest_level(self._rules[name])
        last_level = max([*levels.values(), *map(find_earliest_level, self.updates)])
        shared_names = find_neighbour_reads(reads) | {
            name for rule_reads in reads.values() for name, is_remote in rule_reads if is_remote
        }
        for name in reversed(self.order):
            if name not in shared_names and name != "action":
                readers = [reader for reader, rule in self._rules.items() if (name, False) in reads[rule]]
                levels[name] = min((levels[reader] for reader in readers), default=last_level)
        return levels, last_level


def find_neighbour_reads(rules: Collection[Rule]) -> set[str]:
    """Return the names of the variables that `rules` read through a reduction."""
    operands = [operand for rule in rules for operand in rule.operands.values()]
    reductions = [operand for operand in operands if isinstance(operand, Reduction)]
    return {variable.name for reduction in reductions for variable in find_variables(reduction)}


def find_descendants(rules: Mapping[str, Rule], name: str, except_through: str = "") -> set[str]:
    """Return the variables that transitively read the current value of `name`, which may be an array's name."""
    descendants, pending = set(), [name]
    while pending:
        if (current := pending.pop()) == except_through:
            continue
        for reader, rule in rules.items():
            reads = (read for read, _ in _find_current_reads(rule))
            if reader not in descendants and any(current in (read, read.partition("[")[0]) for read in reads):
                descendants.add(reader)
                pending.append(reader)
    return descendants


def _find_current_reads(rule: Rule) -> Iterator[tuple[str, bool]]:
    """Yield (name, is_reduced) for each current-round variable that `rule` reads."""
    for operand in rule.operands.values():
        for variable in find_variables(operand):
            if not variable.is_previous:
                yield variable.name, isinstance(operand, Reduction)


def is_current_value(operand: Operand) -> bool:
    """Return whether `operand` depends only on current values, with no previous value or random draw."""
    if isinstance(operand, Reduction):
        return operand.operation != "partner" and not operand.is_previous
    return isinstance(operand, Parameter | BuiltIn) or (isinstance(operand, Variable) and not operand.is_previous)


def is_pure(rule: Rule) -> bool:
    return rule.name != "action" and all(map(is_current_value, rule.operands.values()))


def _sort_topologically(rules: Mapping[str, Rule], hint: str) -> list[str]:
    """Return the names of `rules` in dependency order, otherwise preserving definition order."""
    order: dict[str, None] = {}

    def visit_rule(name: str, path: list[str]) -> None:
        if name in path:
            names = [element_name.partition("[")[0] for element_name in (*path[path.index(name) :], name)]
            message = f"closes a dependency cycle ({' reads '.join(names)}); {hint.format(names[-1])}"
            raise rules[path[-1]].create_error(message)
        if name in rules and name not in order:
            for dependency, _ in _find_current_reads(rules[name]):
                visit_rule(dependency, [*path, name])
            order[name] = None

    for name in sorted(rules, key=lambda name: (name != "action", name == "state")):
        visit_rule(name, [])
    return list(order)
