"""The presenter of the dual-process model."""

from functools import partial
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from ...analysis.presentation import ChartSpec, Layer, LayerSource
from ...rules.dual_process import CONVERGENCE_WINDOW, INTUITIVE, STRATEGY_COMPONENTS, THRESHOLD
from ..base.presenter import Inspection, Presenter, format_numbers, format_payoff_table
from .spec import DualProcessSpec

if TYPE_CHECKING:
    from .model import DualProcessModel

_COMPONENT_LABELS = {name: DualProcessSpec.builtin_labels.get_measure(name) for name in STRATEGY_COMPONENTS}
_SHORT_TITLES = {name: label.title.split()[0] for name, label in _COMPONENT_LABELS.items()}
_STRATEGY_TYPES = {
    (False, False): ("intuitive defectors", "defect without thinking"),
    (True, False): ("intuitive cooperators", "cooperate without thinking"),
    (False, True): ("dual-process defectors", "defect on intuition, but often pay to think"),
    (True, True): ("dual-process cooperators", "cooperate on intuition, but often pay to think"),
}


class DualProcessPresenter(Presenter):
    model: DualProcessModel
    strategy_axes = "p_intuitive", "threshold"

    def get_description(self) -> str:
        if self.model.parameters.learning == "reinforcement":
            learning = "Every part of a strategy moves toward what has paid."
        else:
            learning = "Players copy richer neighbours."
        return f"Each player acts on intuition, or pays to find out whether a game is one-shot or repeated. {learning}"

    def get_layers(self) -> dict[str, Layer]:
        return {
            name: Layer(
                label.title,
                label.description,
                partial(self._read_component, index),
                scale="share",
                source=LayerSource(name),
            )
            for index, (name, label) in enumerate(_COMPONENT_LABELS.items())
        }

    def get_charts(self) -> dict[str, ChartSpec]:
        means_description = " ".join(
            f"{title}: {description[0].lower()}{description[1:]}"
            for title, _, description, _ in _COMPONENT_LABELS.values()
        )
        rates_description = "The shares of all actions that cooperate, and that come after paying to think."
        rate_labels = {"cooperation": "Cooperation", "deliberation": "Deliberation"}
        return {
            "means": ChartSpec("Mean strategy", means_description, _SHORT_TITLES),
            "rates": ChartSpec("Share of actions", rates_description, rate_labels),
        }

    def get_payoff_tables(self) -> dict[str, list[list[str]]]:
        benefit, cost = self.model.parameters.benefit, self.model.parameters.cost
        return {
            "One-shot game": format_payoff_table([[benefit - cost, -cost], [benefit, 0]]),
            "Repeated game": format_payoff_table([[benefit - cost, 0], [0, 0]]),
        }

    def get_strategy_types(self) -> dict[tuple[bool, bool], tuple[str, str]]:
        return _STRATEGY_TYPES

    def get_lock_in_reason(self) -> str | None:
        if self.model.parameters.learning == "reinforcement" and self.model.round >= CONVERGENCE_WINDOW:
            return "These players have formed habits, and they learn only from actions that they still try."
        return None

    def get_snapshot(self) -> NDArray[np.float64]:
        return self.model.learning_rule.strategies.copy()

    def inspect_player(self, index: int) -> Inspection:
        strategy = self.model.learning_rule.strategies[index]
        type_name, _ = _STRATEGY_TYPES[strategy[INTUITIVE] >= 0.5, strategy[THRESHOLD] >= 0.5]
        rows = [list(_SHORT_TITLES.values()), [f"{component:.2f}" for component in strategy]]
        return Inspection([type_name.removesuffix("s")], rows)

    def get_status(self) -> str:
        return "settled" if self.model.settled else ""

    def get_report(self) -> dict[str, str]:
        measures = self.model.measures()
        if self.model.parameters.learning == "imitation":
            status = "measures are averages over the second half"
        else:
            status = "settled" if measures["settled"] else "not settled: it reached the cap"
        rows = {"round": f"{measures['round']:,} ({status})", "": "   mean  observed"}
        for context in "intuitive", "one_shot", "repeated":
            rows[f"p_{context}"] = format_numbers(measures[f"p_{context}"], measures[f"freq_{context}"])
        return rows | {name: format_numbers(measures[name]) for name in ("threshold", "cooperation", "deliberation")}

    def _read_component(self, index: int) -> NDArray[np.float64]:
        return self.model.learning_rule.strategies[:, index].reshape(self.model.space.topology.shape)
