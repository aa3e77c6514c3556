import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure

from cooplab.analysis.phase_figures import draw_heat_map
from cooplab.analysis.summaries import compute_punishment_baseline
from cooplab.analysis.sweep_figures import Group, draw_curves


def test_two_phases_are_drawn_as_two_branches_with_their_share():
    table = pd.DataFrame({"x": [1] * 4 + [2] * 4, "y": [0.9, 0.9, 0.9, 0.9, 0.0, 0.02, 0.01, 0.95]})
    axes, share_axes = Figure().subplots(2)
    draw_curves(axes, [Group(table)], "x", "y", splits_phases=True, share_axes=share_axes)
    plotted_means = {y for container in axes.containers for y in container.lines[0].get_ydata() if not np.isnan(y)}
    assert sorted(plotted_means) == pytest.approx([0.01, 0.9, 0.95])
    assert share_axes.containers[0].lines[0].get_ydata().tolist() == [0.25]


def test_heat_map_hatches_cells_below_the_baseline():
    table = pd.DataFrame({"fine": [0, 0, 1, 1], "cost": [0, 1, 0, 1], "cooperation_mean": [0.47, 0.01, 0.99, 0.46]})
    axes = Figure().subplots()
    draw_heat_map(axes, table, "fine", "cost", "cooperation_mean", "Cooperation", compute_punishment_baseline(table))
    assert [patch.get_center().tolist() for patch in axes.patches] == [[0, 1]]
