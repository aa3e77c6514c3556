"""The registry's description of the dual-process model."""

from pathlib import Path
from typing import Any

from ... import rules
from ...analysis.labels import Labels
from ...errors import CooplabError
from ...rules.dual_process import ONE_SHOT, REPEATED, STRATEGY_COMPONENTS
from ...rules.labels import Label
from ..parameters.model_spec import GameEquivalent, ModelSpec
from .parameters import DualProcessParameters

_MEASURE_LABELS = {
    "p_intuitive": Label("Intuitive cooperation", "p_int", "The chance to cooperate without thinking."),
    "p_one_shot": Label(
        "One-shot cooperation", "p_del^1s", "The chance to cooperate after finding out that a game is played once."
    ),
    "p_repeated": Label(
        "Repeated cooperation", "p_del^rep", "The chance to cooperate after finding out that a game is repeated."
    ),
    "threshold": Label("Threshold", "d", "The most that a player will pay to find out which game it is in."),
    "freq_intuitive": Label("Observed intuitive cooperation", "", "The share of intuitive actions that cooperate."),
    "freq_one_shot": Label(
        "Observed one-shot cooperation", "", "The share of deliberated actions in one-shot games that cooperate."
    ),
    "freq_repeated": Label(
        "Observed repeated cooperation", "", "The share of deliberated actions in repeated games that cooperate."
    ),
    "cooperation": Label("Cooperation", "", "The share of all actions that cooperate."),
    "deliberation": Label("Deliberation", "", "The share of all actions that come after paying to think."),
}


class DualProcessSpec(ModelSpec[DualProcessParameters]):
    parameter_schema = DualProcessParameters
    description = "Players who act on intuition or deliberate, until they settle."
    default_rounds = None
    default_measure = "p_intuitive"
    caption_parameters = ("repeat_probability", "cost", *ModelSpec.caption_parameters)
    builtin_labels = Labels(measures=_MEASURE_LABELS)

    def describe_rules(self, parameters: DualProcessParameters) -> str:
        learning_rules = {
            "reinforcement": (
                "In each round every edge is played once, and all players at once move each part of their strategy "
                "one step toward the choice that paid more. A run has settled after 100 consecutive rounds in which "
                "at most one player changed."
            ),
            "imitation": (
                "Randomly drawn players in turn copy a neighbour's strategy by death-birth updating (Mosleh and Rand, "
                "Sci. Rep. 8, 6293), and the measures are averages over the second half of a run."
            ),
        }
        return (
            "We simulated dual-process players (Mastrandrea, Boncinelli and Bilancini, arXiv:2306.11376), who act on "
            "intuition or pay to deliberate and learn whether a prisoner's dilemma is one-shot or repeated. "
            f"{learning_rules[parameters.learning]}"
        )

    def get_imitation_settings(self, parameters: DualProcessParameters) -> tuple[str, dict[str, Any]]:
        return self.name, parameters.get_explicit_values() | {"learning": "imitation"}

    def get_game_equivalent(self, parameters: DualProcessParameters) -> GameEquivalent:
        values = vars(parameters)
        required_values = {"learning": "reinforcement", "strict": False, "threshold_step": parameters.probability_step}
        for name, required_value in required_values.items():
            if values[name] != required_value:
                remark = ", like probability_step" if name == "threshold_step" else ""
                raise CooplabError(
                    f"{name} must be {required_value} in the dual-process game file{remark}, not {values[name]}"
                )
        unshared_names = {*required_values, "probability_step", "rounds", *parameters.get_unused_parameters()}
        game_values = {name: values[name] for name in parameters.get_explicit_values() if name not in unshared_names}
        game_path = Path(rules.__file__).with_name("dual_process_game.py")
        return GameEquivalent(
            game_values | {"game": game_path, "learning_step": parameters.probability_step},
            {name: (name, None) for name in STRATEGY_COMPONENTS}
            | {"cooperation": ("helps", None), "deliberation": ("context", (ONE_SHOT, REPEATED))},
            "This is the model's game file, so a seed gives a different run than in DualProcessModel. "
            "Learning ends once the players have settled; after that, reset to see the effect of a parameter.",
        )

    def estimate_round_count(self, parameters: DualProcessParameters) -> int:
        player_count, _ = parameters.count_players_and_edges()
        settles_early = parameters.learning == "reinforcement" and player_count <= 200
        return min(parameters.get_last_round(), 400) if settles_early else parameters.get_last_round()

    def has_actions(self, parameters: DualProcessParameters) -> bool:
        return False

    def estimate_round_nanoseconds(self, parameters: DualProcessParameters) -> float:
        player_count, edge_count = parameters.count_players_and_edges()
        if parameters.learning == "imitation":
            return 30 * player_count + 10 * edge_count
        edge_nanoseconds = 1 if parameters.network == "ring" else 3
        return 4 * player_count + edge_nanoseconds * edge_count
