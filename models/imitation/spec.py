"""The registry's description of the imitation model."""

from ...analysis.labels import Labels
from ..parameters.model_spec import PAPER_ACTION_LABELS, ModelSpec
from .parameters import ImitationParameters

_RULE_DESCRIPTIONS = {
    "fermi": "a random player copies a random neighbour with the Fermi probability (Szabó and Tőke, 1998)",
    "best": "all players at once copy whoever earned most in their neighbourhood (Nowak and May, 1992)",
    "proportional": (
        "a random player copies a random neighbour with a probability proportional to that neighbour's excess payoff "
        "(Santos and Pacheco, 2005)"
    ),
    "death-birth": "a random player copies a neighbour that is chosen in proportion to fitness (Ohtsuki et al., 2006)",
}


class ImitationSpec(ModelSpec[ImitationParameters]):
    parameter_schema = ImitationParameters
    description = "Players who copy neighbours that earn more."
    default_rounds = 1000
    caption_parameters = ("rule", *ModelSpec.caption_parameters)
    builtin_labels = Labels(actions=PAPER_ACTION_LABELS)

    def describe_rules(self, parameters: ImitationParameters) -> str:
        return f"We simulated imitators in a pairwise game, in which {_RULE_DESCRIPTIONS[parameters.rule]}."

    def estimate_round_nanoseconds(self, parameters: ImitationParameters) -> float:
        player_count, edge_count = parameters.count_players_and_edges()
        edge_nanoseconds = 12 if parameters.rule == "death-birth" else 1
        return 3 * player_count + edge_nanoseconds * edge_count
