"""The input of a figure: the selected runs, the measure, the role of each varied parameter, and the labels."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import pandas as pd

from ...analysis.labels import Labels
from ...analysis.style import format_label, format_setting
from ...analysis.summaries import is_numeric
from ...engine.frontend.labels import parse_labels
from ...errors import CooplabError, format_unknown_name
from ..storage.stored_results import StoredResults
from .options import KINDS_WITHOUT_MEASURE, PlotOptions

MAX_CURVE_COUNT = 6
"""The maximum value count of the second parameter for curves. Above it, the default figure is a heat map."""
_SCALE_PARAMETERS = {"sizes": ("size", "players"), "scaling": ("size", "players", "rounds")}


class PlotData:
    def __init__(self, results: StoredResults, options: PlotOptions, overlay: StoredResults | None = None) -> None:
        if overlay and options.kind not in ("auto", "curves"):
            raise CooplabError(f"against requires kind 'curves', not {options.kind!r}")
        self.results, self.options, self.overlay = results, options, overlay
        uses_overlay_measure = overlay and results.default_measure not in overlay.table
        self.measure = options.measure or (overlay if overlay and uses_overlay_measure else results).default_measure
        if options.kind not in KINDS_WITHOUT_MEASURE:
            for sweep_results in filter(None, (results, overlay)):
                _check_measure(sweep_results, self.measure)
        self._selectable_names = [*results.varied_parameters, *filter(None, [results.walk_parameter])]
        for name in options.where:
            if name not in self._selectable_names:
                raise CooplabError(f"where has an {format_unknown_name('parameter', name, self._selectable_names)}")
        self.table = select_rows(results.table, options.where)
        self.parameters = self._rank_parameters()
        """The parameters that vary among the selected runs, in the order horizontal axis, curves, panels."""
        self.kind = self._select_figure_kind()
        self.sweep_titles = self._create_sweep_titles()
        """The legend entries of an overlay, by directory name."""
        self.labels = self._override_labels()

    def get_fixed_values(self) -> dict[str, object]:
        """Return the varied parameters of which one value is selected."""
        return {name: self.table[name].iloc[0] for name in self._selectable_names if name not in self.parameters}

    def format_parameter(self, name: str) -> str:
        return format_label(self.labels.get_parameter(name))

    def format_measure(self) -> str:
        return format_label(self.labels.get_measure(self.measure))

    def format_settings(self, values: Mapping[str, object]) -> str:
        return ", ".join(format_setting(self.labels.get_parameter(name), value) for name, value in values.items())

    def get_action_shares(self, table: pd.DataFrame) -> pd.DataFrame:
        """Return the share of each action in `table`, one column per action.

        Time averages take precedence over final values.
        """
        actions = list(self.labels.actions)
        if not actions:
            raise CooplabError(f"kind {self.kind!r} requires actions, and {self.results.model_name} has none")
        if len(actions) == 2:
            candidates = "cooperation_average", "cooperation_mean", "cooperation"
            is_absorbed = table["stop_reason"] == "absorbed"  # a mean may include rounds from before the absorption
            share = next(table[name] for name in candidates if name in table).mask(is_absorbed, table["cooperation"])
            return pd.DataFrame(dict(zip(actions, (share, 1 - share), strict=True)))
        columns = [f"share_{action.lower()}" for action in actions]
        averaged_columns = [f"{column}_average" for column in columns]
        return table[averaged_columns if set(averaged_columns) <= set(table) else columns].set_axis(actions, axis=1)

    def _rank_parameters(self) -> list[str]:
        results, table, x, kind = self.results, self.table, self.options.x, self.options.kind
        names = [name for name in results.varied_parameters if table[name].nunique() > 1]
        names.sort(key=lambda name: (not is_numeric(table[name]), -table[name].nunique()))
        allowed_names = [results.walk_parameter] if results.walk_parameter else names
        if x is not None and x not in allowed_names:
            raise CooplabError(f"x must be a parameter that varies ({', '.join(allowed_names) or 'none'}), not {x!r}")
        x = results.walk_parameter or x or (results.search.parameter if results.search else None)
        if kind in _SCALE_PARAMETERS:
            scale = next((name for name in _SCALE_PARAMETERS[kind] if name in names and name != x), None)
            x = x or next((name for name in names if name not in _SCALE_PARAMETERS[kind]), None)
            if not (scale and x):
                raise CooplabError(
                    f"kind {kind!r} requires a sweep of {' or '.join(_SCALE_PARAMETERS[kind])} and of one more "
                    f"parameter, but this one varies {', '.join(names) or 'no parameter'}"
                )
            names.insert(0, scale)
        return list(dict.fromkeys(filter(None, (x, *names))))

    def _select_figure_kind(self) -> str:
        """Return the figure kind: one of `FIGURE_KINDS`, or the internal "overlay" or "survival"."""
        results, kind = self.results, self.options.kind
        if self.measure == "nucleation_round" and kind not in KINDS_WITHOUT_MEASURE:
            if kind not in ("auto", "curves"):
                raise CooplabError(f"nucleation_round is censored, so it requires kind 'curves', not {kind!r}")
            if self.overlay:
                raise CooplabError("nucleation_round is censored, so it cannot be plotted with the option against")
            return "survival"
        if results.walk_parameter and self.overlay:
            raise CooplabError("a [walk] cannot be plotted with the option against")
        if results.walk_parameter and kind not in ("auto", "curves", "snapshots"):
            raise CooplabError(f"a [walk] requires kind 'curves' or 'snapshots', not {kind!r}")
        if self.overlay or kind != "auto":
            return "overlay" if self.overlay else kind
        if results.refine and self.options.measure is None and len(self.parameters) == 2:
            return "phases"
        has_too_many_curves = len(self.parameters) > 1 and self.table[self.parameters[1]].nunique() > MAX_CURVE_COUNT
        return "heat-map" if has_too_many_curves and not (results.walk_parameter or results.search) else "curves"

    def _create_sweep_titles(self) -> dict[str, str]:
        if not self.overlay:
            return {}
        directories = self.results.directory, self.overlay.directory
        names = [directory.resolve().name for directory in directories]
        if names[0] == names[1]:
            names = [str(directories[0]), f"{directories[1]} (overlay)"]
        labels = parse_labels(self.options.labels, "the plot")
        return {name: labels[name].title if name in labels else name for name in names}

    def _override_labels(self) -> Labels:
        """Return the labels with `options.labels` applied. An action's symbol and colour default to the stored ones."""
        labels = self.results.labels
        measure_names = list_measures(self.results)
        known_names = [*self._selectable_names, *labels.actions, *measure_names, *self.sweep_titles]
        for name, label in parse_labels(self.options.labels, "the plot").items():
            if name not in known_names:
                raise CooplabError(f"labels has an {format_unknown_name('name', name, known_names)}")
            if label.colour and name not in labels.actions:
                raise CooplabError(f"labels sets the colour {label.colour} for {name!r}, which is not an action")
            if name in labels.actions:
                stored = labels.actions[name]
                label = label._replace(symbol=label.symbol or stored.symbol, colour=label.colour or stored.colour)
                labels = replace(labels, actions={**labels.actions, name: label})
            elif name in self._selectable_names:
                labels |= Labels(parameters={name: label})
            else:
                labels |= Labels(measures={name: label})
        return labels


def list_measures(results: StoredResults) -> list[str]:
    """Return the names of the numeric columns after `seed`. The preceding columns are parameters."""
    return [name for name in results.table.loc[:, "seed":].select_dtypes(["number", "bool"]) if name != "seed"]


def _check_measure(results: StoredResults, measure: str) -> None:
    if measure not in (measure_names := list_measures(results)):
        raise CooplabError(
            f"{format_unknown_name('measure', measure, measure_names)} (some require [record] or [average])"
        )
    if measure in ("nucleated", "nucleation_round", "grows") and results.has_mixed_nucleation_versions:
        raise CooplabError(
            f"{results.directory} mixes two definitions of {measure}; run the sweep again in another directory"
        )


def select_rows(table: pd.DataFrame, where: Mapping[str, object]) -> pd.DataFrame:
    """Return the rows of `table` that match `where`, ignoring names that are not columns.

    Raise if a value or a range matches no row.
    """
    mask = np.ones(len(table), bool)
    for name, selection in where.items():
        if name in table:
            choices = selection if isinstance(selection, list | tuple | set | range | np.ndarray) else [selection]
            mask &= np.any([_match_rows(table[name], choice) for choice in choices], axis=0)
    if not mask.any():
        raise CooplabError(f"where selects no runs: {dict(where)!r:.80}")
    return table[mask]


def _match_rows(column: pd.Series, choice: object) -> pd.Series:
    """Return the mask of the rows of `column` that match `choice`, a value or a slice. A number may be a string."""
    try:
        if not is_numeric(column):
            mask = column.astype(str).str.lower() == str(choice).lower()
        elif isinstance(choice, slice):
            low, high = (None if end is None else float(end) for end in (choice.start, choice.stop))
            mask = (column.clip(low, high) == column) & (choice.step is None)
        else:
            mask = pd.Series(np.isclose(column, float(str(choice)), rtol=1e-9, atol=0))
    except TypeError, ValueError:
        mask = pd.Series([False])
    if not mask.any():
        values = ", ".join(map(str, column.dropna().unique()))
        text = f"{choice.start or ''}..{choice.stop or ''}" if isinstance(choice, slice) else choice
        raise CooplabError(f"where selects {column.name} = {text}, which no run has; its values are {values:.200}")
    return mask
