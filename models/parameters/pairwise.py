"""The payoff matrix of a two-player game that each player plays with each neighbour."""

from typing import Any

from .common import MAX_MAGNITUDE, Parameters
from .declaration import declare_parameter

_LIVE_PAYOFF: dict[str, Any] = {"ge": -MAX_MAGNITUDE, "le": MAX_MAGNITUDE, "live": True}


class PairwiseParameters(Parameters):
    temptation: float = declare_parameter(
        0.1, "Temptation", "Strength of the dilemma: CC pays 1, CD −b, DC 1 + b and DD 0", symbol="b",
        slider=(0, 0.5, 0.005), ge=0, le=MAX_MAGNITUDE, live=True,
    )  # fmt: skip
    payoff_cc: float | None = declare_parameter(
        None, "Payoff CC", "Replaces a cooperator's 1 against a cooperator", symbol="R", **_LIVE_PAYOFF
    )
    payoff_cd: float | None = declare_parameter(
        None, "Payoff CD", "Replaces a cooperator's −b against a defector", symbol="S", **_LIVE_PAYOFF
    )
    payoff_dc: float | None = declare_parameter(
        None, "Payoff DC", "Replaces a defector's 1 + b against a cooperator", symbol="T", **_LIVE_PAYOFF
    )
    payoff_dd: float | None = declare_parameter(
        None, "Payoff DD", "Replaces a defector's 0 against a defector", symbol="P", **_LIVE_PAYOFF
    )

    def get_payoff_matrix(self) -> dict[str, float]:
        """Return the four payoffs. Those that are unset follow from `temptation`."""
        defaults = {"payoff_cc": 1.0, "payoff_cd": -self.temptation, "payoff_dc": 1 + self.temptation, "payoff_dd": 0.0}
        values = vars(self)
        return {name: default if values[name] is None else values[name] for name, default in defaults.items()}
