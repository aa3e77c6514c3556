"""The Q-learners in Mesa's SolaraViz page: `solara run examples/solara_viz.py`. That also needs Altair."""

from mesa.visualization import Slider, SolaraViz, make_plot_component, make_space_component
from mesa.visualization.components import AgentPortrayalStyle

from cooplab.agents import QLearner
from cooplab.models import PunishmentModel


def get_agent_style(agent: QLearner) -> AgentPortrayalStyle:
    return AgentPortrayalStyle(color="lightgrey" if agent.cooperates else "black", marker="s")


page = SolaraViz(
    PunishmentModel(size=20, rounds_per_step=1000),
    components=[make_space_component(get_agent_style), make_plot_component("cooperation")],
    model_params={"size": 20, "rounds_per_step": 1000, "cost": Slider("Cost of punishing", 0.5, 0.0, 1.0, 0.05)},
    name="Q-learners with peer punishment",
)
