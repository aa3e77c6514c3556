"""The parameters of the punishment model."""

import os
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, Literal, Self, cast

from pydantic import model_validator

from ...errors import CooplabError, RuleError, format_unknown_name
from ...networks.options import LATTICE
from ..parameters.code_parameters import CodeParameters, Precision, declare_precision
from ..parameters.common import LIVE_PROBABILITY, MAX_MAGNITUDE, Schedule, declare_schedule, declare_threads
from ..parameters.declaration import Count, declare_parameter
from ..parameters.pairwise import PairwiseParameters
from ..parameters.user_parameters import RESERVED_NAMES, extend_schema
from ..parameters.validation import READ_OPTIONS
lazy from ...engine.frontend.rule_overrides import Rules

if TYPE_CHECKING:
    _RulesField = Rules | None
else:  # pydantic would evaluate the annotation, and import the engine
    _RulesField = Any


class PunishmentParameters(CodeParameters, PairwiseParameters):
    model_name = "punishment"
    code_parameter = "rules"

    fine: float = declare_parameter(
        1.0, "Fine", "What a defector pays to each punishing neighbour", symbol="p",
        slider=(0, 2, 0.01), ge=0, le=MAX_MAGNITUDE, live=True,
    )  # fmt: skip
    cost: float = declare_parameter(
        0.5, "Cost of punishing", "What a punisher pays for each defecting neighbour", symbol="c",
        slider=(0, 1, 0.005), ge=0, le=MAX_MAGNITUDE, live=True,
    )  # fmt: skip
    punish_probability: float = declare_parameter(
        0.2, "Chance to punish", "Chance that a cooperator punishes in a round", symbol="ρ", **LIVE_PROBABILITY
    )
    learning_rate: float = declare_parameter(
        0.1, "Learning rate", "Weight of new experience", symbol="α", **LIVE_PROBABILITY
    )
    discount: float = declare_parameter(0.9, "Discount", "Weight of future rewards", symbol="γ", **LIVE_PROBABILITY)
    exploration: float = declare_parameter(
        0.01, "Exploration", "Chance of a random action", symbol="ε", slider=(0, 0.2, 0.001), **LIVE_PROBABILITY
    )
    reward: Literal["sum", "mean"] = declare_parameter("sum", "Reward", "Sum or mean over the neighbours", live=True)
    start: Literal["random", "disc", "defectors"] = declare_parameter(
        "random", "Start", "Random players, a disc of cooperators among defectors, or defectors alone"
    )
    radius: float | None = declare_parameter(
        None, "Disc radius", "Radius of the disc; unset, a quarter of the side", ge=0, le=MAX_MAGNITUDE
    )
    schedule: Schedule = declare_schedule("synchronous")
    precision: Precision = declare_precision("single")
    rules: _RulesField = declare_parameter(None, "Rules file", "A Python file that replaces some of the learning rules")
    threads: Count | None = declare_threads()

    @model_validator(mode="after")
    def _check_start(self) -> Self:
        if self.start == "disc" and self.network != LATTICE:
            raise CooplabError(f"start 'disc' requires the lattice, but network is {str(self.network)!r}")
        return self

    @classmethod
    def from_mapping(cls, values: Mapping[str, object]) -> Self:
        if values.get("rules") is None:
            return super().from_mapping(values)
        rules = _load_rules(values["rules"])
        for name in rules.game.declared_parameters:
            if name in RESERVED_NAMES or name in _BUILTIN_NAMES or name.startswith("_"):
                raise RuleError(f"{rules} cannot declare the parameter {name!r}: that name is reserved")
        _check_label_names(rules)
        schema = extend_schema(PunishmentParameters, rules.game, {})
        return cast(Self, super(PunishmentParameters, schema).from_mapping({**values, "rules": rules}))

    def get_precision(self) -> str:
        return str(self.get_builtin_value("precision"))

    def describe_arithmetic(self) -> str:
        precision = self.get_precision()
        return "single with double rules" if self.rules and precision == "single" else precision

    def get_unused_parameters(self) -> list[str]:
        unused_names = _find_unread_parameters(self.rules) if self.rules else {"temptation"}
        # An unset payoff follows from `temptation`.
        if any(getattr(self, name) is None and name not in unused_names for name in ("payoff_cd", "payoff_dc")):
            unused_names.discard("temptation")
        if self.start != "disc":
            unused_names.add("radius")
        return [*super().get_unused_parameters(), *(name for name in vars(self) if name in unused_names)]


_BUILTIN_NAMES = {*PunishmentParameters.model_fields, *dir(PunishmentParameters)}
_BUILTIN_NAMES -= {"schedule", "precision", "neighbours", *READ_OPTIONS}  # rule files predate these parameters


def _load_rules(source: object) -> Rules:
    if isinstance(source, str | os.PathLike):
        return Rules.from_file(os.fspath(source))
    if not isinstance(source, Rules):
        raise RuleError(f"rules must be a Python file or Rules(...), not {source!r:.60}")
    return source


def _check_label_names(rules: Rules) -> None:
    parameter_names = [*rules.game.declared_parameters, *PunishmentParameters.model_fields]
    for name, label in rules.game.declarations.labels.items():
        if name not in parameter_names:
            raise RuleError(f"labels in {rules} has an {format_unknown_name('parameter', name, parameter_names)}")
        if label.colour:
            raise RuleError(f"labels in {rules} assigns {name!r} the colour {label.colour}, but only an action has one")


def _find_unread_parameters(rules: Rules) -> set[str]:
    game = rules.game
    read_names = {name for rule in game.all_rules.values() for name in rule.argument_names if rule.reads_argument(name)}
    # The rules receive the parameter `reward` as the flag `averaged`.
    return {"reward" if name == "averaged" else name for name in game.parameters if name not in read_names}
