"""Run the two sweeps of docs/open-directions.md and draw their figure.

Usage: python examples/open_directions.py OUTPUT_DIRECTORY
"""

import sys
from pathlib import Path

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from scipy import stats

from cooplab.batch import run_sweep

SWEEP_DIRECTORY = Path(__file__).parent / "sweeps"
GREY, BLUE, ORANGE, GREEN = "#555555", "#0072b2", "#e69f00", "#009e73"


def draw_curve(axes: Axes, runs: pd.DataFrame, measure: str, label: str, colour: str, style: str = "o-") -> None:
    """Draw the mean of the runs' time averages of `measure`, with Student's 95% interval."""
    summary = runs.groupby("repeat_probability")[f"{measure}_average"].agg(["mean", "sem", "count"])
    half_width = stats.t.ppf(0.975, summary["count"] - 1) * summary["sem"]
    axes.plot(summary.index, summary["mean"], style, color=colour, markersize=3, label=label)
    axes.fill_between(
        summary.index, summary["mean"] - half_width, summary["mean"] + half_width, color=colour, alpha=0.2, linewidth=0
    )


def create_figure(rewiring: pd.DataFrame, best_response: pd.DataFrame) -> Figure:
    fixed = rewiring.query("switch_probability == 0")  # by_payoff has no effect here, so both of its values are pooled
    by_payoff = rewiring.query("switch_probability > 0 and by_payoff")
    control = rewiring.query("switch_probability > 0 and not by_payoff")
    figure = Figure(figsize=(10, 4.8), layout="constrained")
    left, right = figure.subplots(1, 2, sharey=True)

    draw_curve(left, fixed, "cooperation", "Cooperation, fixed network", GREY)
    draw_curve(left, control, "cooperation", "Cooperation, rewiring at random", ORANGE)
    draw_curve(left, by_payoff, "cooperation", "Cooperation, rewiring by payoff", BLUE)
    draw_curve(left, by_payoff, "mean_is_isolated", "Players without a link, by payoff", BLUE, "s--")
    left.set(title="(a) Players who also rewire", ylabel="Share of actions, or of players", ylim=(0, 1.02))

    draw_curve(right, fixed, "cooperation", "Cooperation, learned", GREY)
    draw_curve(right, fixed, "deliberation", "Deliberation, learned", GREY, "s--")
    draw_curve(right, best_response, "cooperation", "Cooperation, best response", GREEN)
    draw_curve(right, best_response, "mean_deliberates", "Deliberation, best response", GREEN, "s--")
    right.set(title="(b) Deliberation that best-responds")

    for axes in left, right:
        axes.set(xlabel="Chance of repetition, $p_G$")
        axes.spines[["top", "right"]].set_visible(False)
        axes.legend(loc="upper center", bbox_to_anchor=(0.5, -0.14), ncols=2, frameon=False, fontsize="small")
    return figure


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    output_directory = Path(sys.argv[1])
    tables = [
        run_sweep(SWEEP_DIRECTORY / f"dual_process_{name}.toml", output_directory / name)
        for name in ("rewiring", "best_response")
    ]
    create_figure(*tables).savefig(output_directory / "open-directions.png", dpi=130)
