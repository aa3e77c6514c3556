"""The parameters of the dual-process model."""

from typing import Any, Literal, Self

from pydantic import model_validator

from ...errors import CooplabError
from ...networks.options import MAX_EDGES
from ..parameters.common import LIVE_PROBABILITY, Parameters, declare_network
from ..parameters.declaration import Count, declare_parameter
from ..parameters.validation import MAX_ROUNDS

_DEFAULT_ROUNDS = {"reinforcement": 10_000, "imitation": 4_000}


class DualProcessParameters(Parameters):
    model_name = "dual-process"

    rounds: Count | None = declare_parameter(
        None, "Rounds", "Cap on the run; unset, 10,000, or 4,000 for imitation", live=True, ge=0, le=MAX_ROUNDS
    )
    network: Any = declare_network("ring")
    repeat_probability: float = declare_parameter(
        0.5, "Chance of repetition", "Chance that a game is repeated, not one-shot", symbol="p_G", **LIVE_PROBABILITY
    )
    benefit: float = declare_parameter(
        4.0, "Benefit", "What cooperation gives the partner", symbol="b", slider=(0, 10, 0.1), ge=0, le=1000, live=True
    )
    cost: float = declare_parameter(
        1.0, "Cost", "What cooperation costs the player", symbol="c", slider=(0, 5, 0.1), ge=0, le=1000, live=True
    )
    learning: Literal["reinforcement", "imitation"] = declare_parameter(
        "reinforcement", "Learning", "From one's own payoffs, or by copying a neighbour (death-birth)"
    )
    probability_step: float = declare_parameter(
        0.1, "Probability step", "Step of the three probabilities", symbol="ε", **LIVE_PROBABILITY
    )
    threshold_step: float = declare_parameter(
        0.1, "Threshold step", "Step of the threshold", symbol="λ", **LIVE_PROBABILITY
    )
    mutation: float = declare_parameter(
        0.05, "Mutation", "Chance that a step goes the wrong way", symbol="μ", **LIVE_PROBABILITY
    )
    strict: bool = declare_parameter(
        False, "Strict", "Move the threshold only if both actions were played in both modes", live=True
    )
    selection: float = declare_parameter(
        1.0, "Selection", "How strongly imitators favour high payoffs", symbol="w",
        slider=(0, 5, 0.1), ge=0, le=1000, live=True,
    )  # fmt: skip
    innovation: float = declare_parameter(
        0.01, "Innovation", "Chance that an imitator takes a fresh random strategy", **LIVE_PROBABILITY
    )

    @model_validator(mode="after")
    def _check_size(self) -> Self:
        _, edge_count = self.count_players_and_edges()
        if edge_count > MAX_EDGES:
            raise CooplabError(f"size {self.size} yields {edge_count:,} edges; this model's limit is {MAX_EDGES:,}")
        return self

    def get_last_round(self) -> int:
        return _DEFAULT_ROUNDS[self.learning] if self.rounds is None else self.rounds

    def is_live(self, name: str) -> bool:
        # Under imitation, `rounds` determines the round at which the averaging of the measures begins.
        return super().is_live(name) and (name, self.learning) != ("rounds", "imitation")

    def get_unused_parameters(self) -> list[str]:
        reinforcement_names = ["probability_step", "threshold_step", "mutation", "strict"]
        imitation_names = ["selection", "innovation"]
        unused_names = reinforcement_names if self.learning == "imitation" else imitation_names
        return super().get_unused_parameters() + unused_names

    def find_cpu_reason(self) -> str | None:
        return "the dual-process model's own loop"
