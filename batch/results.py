"""The public interface to a sweep's results: the stored tables, and their figures."""

import os

from .storage.stored_results import StoredResults
lazy from .figures.layout import SweepFigure, create_sweep_figure
lazy from .figures.options import PlotOptions
lazy from .figures.plot_data import PlotData


class Results(StoredResults):
    def plot(
        self,
        measure: str | None = None,
        x: str | None = None,
        kind: str = "auto",
        against: StoredResults | str | os.PathLike[str] | None = None,
        **options: object,
    ) -> SweepFigure:
        """Return a Matplotlib figure. `against` is the results or the output directory of a second sweep to overlay.

        The `options` are width, height, dpi, labels, where, level, split_phases and note, as in
        `plot(width="86mm", where={"size": [50, 100]}, labels={"cost": ("Cost", "c")})`.
        """
        plot_options = PlotOptions.from_mapping({"measure": measure, "x": x, "kind": kind, **options})
        overlay = against if against is None or isinstance(against, StoredResults) else load_results(against)
        return create_sweep_figure(PlotData(self, plot_options, overlay))


def load_results(directory: str | os.PathLike[str]) -> Results:
    """Load the finished runs in a sweep's output directory. The sweep may be incomplete."""
    return Results.load(directory)
