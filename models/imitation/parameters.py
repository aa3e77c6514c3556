"""The parameters of the imitation model."""

from typing import Literal

from ..parameters.common import LIVE_PROBABILITY, MAX_MAGNITUDE
from ..parameters.declaration import declare_parameter
from ..parameters.pairwise import PairwiseParameters


class ImitationParameters(PairwiseParameters):
    model_name = "imitation"

    rule: Literal["fermi", "best", "proportional", "death-birth"] = declare_parameter(
        "fermi", "Rule", "How a player chooses whom to copy", live=True
    )
    noise: float = declare_parameter(
        0.1, "Noise", "Temperature of the Fermi rule", symbol="K", gt=0, le=MAX_MAGNITUDE, live=True
    )
    selection: float = declare_parameter(
        0.1, "Selection", "Under death-birth, fitness is 1 − w + w × payoff", symbol="w", **LIVE_PROBABILITY
    )
    self_play: bool = declare_parameter(False, "Self-play", "Each player also plays against itself", live=True)
    initial_cooperation: float = declare_parameter(
        0.5, "Cooperators at the start", "Chance to start as a cooperator", ge=0, le=1
    )

    def get_unused_parameters(self) -> list[str]:
        is_used = {
            "temptation": self.payoff_cd is None or self.payoff_dc is None,
            "noise": self.rule == "fermi",
            "selection": self.rule == "death-birth",
        }
        return [*super().get_unused_parameters(), *(name for name in is_used if not is_used[name])]

    def find_cpu_reason(self) -> str | None:
        return super().find_cpu_reason() if self.rule == "best" else "random turns"
