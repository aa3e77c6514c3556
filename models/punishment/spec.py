"""The registry's description of the punishment model."""

from typing import Any

from ...analysis.labels import Labels
from ..game.spec import estimate_game_round_nanoseconds
from ..imitation.parameters import ImitationParameters
from ..parameters.model_spec import PAPER_ACTION_LABELS, ModelSpec
from ..parameters.pairwise import PairwiseParameters
from .parameters import PunishmentParameters
lazy from .initial_conditions import create_cooperator_mask

BASELINE_COOPERATION = 0.47
"""The cooperation level f_C without fines or costs, as the paper reports it for the default parameters."""
_BASELINE_INDEPENDENT_PARAMETERS = {
    *("precision", "size", "rounds", "start", "radius"),
    *("fine", "cost", "punish_probability", "reward"),
}


class PunishmentSpec(ModelSpec[PunishmentParameters]):
    parameter_schema = PunishmentParameters
    description = "Q-learners with peer punishment."
    default_rounds = 100_000
    caption_parameters = ("fine", "cost", *ModelSpec.caption_parameters)
    builtin_labels = Labels(actions=PAPER_ACTION_LABELS)

    def describe_rules(self, parameters: PunishmentParameters) -> str:
        description = (
            "We simulated Q-learners with peer punishment (Zhao, Zheng, Zhang, Zhang and Chen, arXiv:2401.16073). "
            "A player's state is the number of cooperators among its neighbours and itself. In each round it "
            "cooperates or defects by an ε-greedy choice from its Q table, and plays a prisoner's dilemma with each "
            "neighbour; with probability ρ, a cooperator pays c for each defecting neighbour, who is fined p."
        )
        if rules := parameters.rules:
            description += f" The following rules were replaced by those in {rules}: {', '.join(rules.replacements)}."
        return description

    def get_baseline(self, parameters: PunishmentParameters) -> tuple[float, str] | None:
        is_comparable = set(parameters.get_identity()) <= _BASELINE_INDEPENDENT_PARAMETERS
        return (BASELINE_COOPERATION, "no punishment") if is_comparable else None

    def get_imitation_settings(self, parameters: PunishmentParameters) -> tuple[str, dict[str, Any]]:
        shared_names = PairwiseParameters.model_fields.keys() - parameters.user_parameter_names
        values = {name: value for name, value in parameters.get_explicit_values().items() if name in shared_names}
        if parameters.start != "random":
            values["initial_cooperation"] = 0
        return ImitationParameters.model_name, values

    def get_initial_cooperators(self, parameters: PunishmentParameters) -> tuple[int, ...] | None:
        if parameters.start == "random":
            return None
        return tuple(create_cooperator_mask(parameters).nonzero()[0].tolist())

    def estimate_round_nanoseconds(self, parameters: PunishmentParameters) -> float:
        return estimate_game_round_nanoseconds(parameters)
