"""The presenter of the imitation model."""

from ..base.population_presenter import PopulationPresenter


class ImitationPresenter(PopulationPresenter):
    """Hides the intermediate variables of the imitation rules."""

    def _get_visible_variables(self) -> list[str]:
        return ["payoff"]

    def _get_charted_variables(self) -> list[str]:
        return []
