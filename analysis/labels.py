"""The title, symbol and description of every name that a figure or a page shows, and the colour of each action."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields
from typing import Any, Self

from ..rules.labels import Label
from .palette import assign_action_colours

type LabelMap = Mapping[str, Label]

STANDARD_MEASURES = {
    "cooperation": Label("Cooperation", "f_C", "The share of players who cooperate."),
    "cooperation_mean": Label("Cooperation", "f_C", "The share of cooperators, averaged over the last rounds."),
    "mean_payoff": Label("Mean payoff", "", "The mean payoff of a player in one round."),
    "round": Label("Round"),
    "stop_round": Label("Last round", "", "The round at which the run ended or was absorbed."),
    "settled": Label("Share of runs that settle"),
    "grows": Label("Share of runs that grow", "", "Whether cooperation is rising, recovered or saturated at the end."),
    "nucleated": Label("Share of runs that nucleate", "", "Whether cooperation recovered after a collapse."),
    "nucleation_round": Label("Round of nucleation"),
    "clusters": Label("Number of clusters", "", "The number of connected sets of cooperators."),
    "largest_cluster": Label("Size of the largest cluster"),
    "mean_cluster": Label("Mean cluster size"),
    "interface": Label("Interface length", "", "The number of links between a cooperator and a defector."),
}
_STANDARD_ACTIONS = {"C": Label("Cooperators", "C"), "D": Label("Defectors", "D")}
_TIME_STATISTICS = {
    "average": ("{title}", "⟨{symbol}⟩", "Its time average."),
    "error": ("Standard error of {noun}", "", "The standard error of its time average."),
    "variance": ("Variance of {noun}", "", "Its variance over time."),
    "susceptibility": ("Susceptibility of {noun}", "χ", "Its variance over time, times the number of players."),
    "binder": ("Binder cumulant of {noun}", "U", "1 − ⟨m⁴⟩ / 3⟨m²⟩², where m is the measure."),
}
"""Templates for the columns that `[average]` derives from a measure, by suffix."""
_STORED_KEYS = {"parameters": "labels", "actions": "action_labels", "states": "state_labels"}


@dataclass(frozen=True)
class Labels:
    """Display labels by category. Each getter derives a default title for a name that has no declared label."""

    parameters: LabelMap = field(default_factory=dict)
    actions: LabelMap = field(default_factory=dict)
    """The label of each action, with its symbol and colour, in action index order."""
    states: LabelMap = field(default_factory=dict)
    """The label of each state, keyed by "s0", "s1" and so on."""
    variables: LabelMap = field(default_factory=dict)
    """The label of each variable, and of each value of a choice variable, keyed as in "bid.low"."""
    measures: LabelMap = field(default_factory=dict)
    snapshot: LabelMap = field(default_factory=dict)
    """The labels of the variable that a snapshot holds, and then of its choices. Empty if the game has actions."""

    def get_parameter(self, name: str) -> Label:
        return self.parameters.get(name) or Label(format_name(name))

    def get_variable(self, name: str) -> Label:
        return self.variables.get(name) or Label(format_name(name.rpartition(".")[2]))

    def get_state(self, index: int) -> Label:
        return self.states.get(f"s{index}") or Label(f"s{index}")

    def get_measure(self, name: str) -> Label:
        """Return the label of the measure `name`, or of a column derived from a measure, a state or a policy."""
        if label := self.measures.get(name) or STANDARD_MEASURES.get(name):
            return label
        stem, _, suffix = name.rpartition("_")
        if stem and suffix in _TIME_STATISTICS:
            return _create_statistic_label(self.get_measure(stem), suffix)
        if stem and suffix == "measured":
            return self.get_measure(stem)
        if match := re.fullmatch(r"(state_density|delta_q)_(\d+)", name):
            state = self.get_state(int(match[2]))
            quantity = "Share" if match[1] == "state_density" else "ΔQ"
            return Label(f"{quantity} in state {to_noun(state.title)}", "", state.description)
        if name.startswith("policy_"):
            return Label(f"Share with policy {name.removeprefix('policy_')}", "", "The greedy action in each state.")
        return Label(format_name(name))

    def get_action_colours(self) -> tuple[str, ...]:
        return tuple(label.colour for label in self.actions.values())

    def to_dict(self) -> dict[str, dict[str, list[str]]]:
        """Return the labels as JSON-serialisable entries of a sweep's metadata."""
        return {
            _get_stored_key(group.name): {name: list(label) for name, label in getattr(self, group.name).items()}
            for group in fields(self)
        }

    @classmethod
    def from_dict(cls, stored: Mapping[str, Any]) -> Self:
        """Create labels from the metadata `stored`, ignoring unrelated keys.

        Version 0.2.0 stored only the titles and symbols of the parameters.
        """
        groups = {group.name: stored.get(_get_stored_key(group.name), {}) for group in fields(cls)}
        return cls(**{key: {name: Label(*texts) for name, texts in group.items()} for key, group in groups.items()})

    def __or__(self, other: Self) -> Self:
        """Return the union of both label sets. As for dictionaries, entries of `other` take precedence."""
        groups = {group.name: {**getattr(self, group.name), **getattr(other, group.name)} for group in fields(self)}
        return type(self)(**groups)


def create_action_labels(actions: Sequence[str], declared_labels: LabelMap) -> dict[str, Label]:
    """Return a label with a symbol and a colour for each of `actions`, based on `declared_labels` where it has one."""
    labels = {name: declared_labels.get(name) or _STANDARD_ACTIONS.get(name) or Label(name) for name in actions}
    colours = assign_action_colours({name: label.colour for name, label in labels.items()})
    return {name: label._replace(symbol=label.symbol or name, colour=colours[name]) for name, label in labels.items()}


def format_name(name: str) -> str:
    """Convert the identifier `name` to a title, such as exclusion_cost to "Exclusion cost"."""
    text = name.replace("_", " ")
    return text[:1].upper() + text[1:]


def to_noun(title: str) -> str:
    """Lower-case the first letter of `title` for use inside a phrase, unless it starts with a symbol or acronym."""
    first_word = title.partition(" ")[0]
    return title[0].lower() + title[1:] if first_word[1:2].islower() else title


def _create_statistic_label(measure: Label, statistic: str) -> Label:
    title, symbol, description = _TIME_STATISTICS[statistic]
    if statistic == "average" and not measure.symbol:
        title, symbol = "{title}, time average", ""
    return Label(
        title.format(title=measure.title, noun=to_noun(measure.title)),
        symbol.format(symbol=measure.symbol),
        f"{measure.description} {description}".strip(),
    )


def _get_stored_key(group_name: str) -> str:
    return _STORED_KEYS.get(group_name) or f"{group_name.removesuffix('s')}_labels"
