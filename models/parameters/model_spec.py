"""The model metadata that the command line, sweeps and the dashboard read before they instantiate a model."""

from abc import ABC, abstractmethod
from typing import Any, NamedTuple

from ...analysis.labels import Labels, create_action_labels
from ...analysis.palette import BLACK, WHITE
from ...rules.labels import Label
from .common import NAMED_SPACES, Parameters

PAPER_ACTION_LABELS = create_action_labels(
    "CD", {"C": Label("Cooperators", colour=WHITE), "D": Label("Defectors", colour=BLACK)}
)
"""The action labels and colours of the snapshots in the punishment paper."""


class GameEquivalent(NamedTuple):
    """A game that follows the same rules as a model with dedicated kernels."""

    values: dict[str, Any]
    """The parameters of `GameModel`."""
    measures: dict[str, tuple[str, tuple[int, ...] | None]]
    """Each of the model's measures as the mean of a variable, or as the share of some of its choices."""
    note: str
    """A description of the differences between the game and the model."""


class ModelSpec[P: Parameters = Any](ABC):
    """A model's metadata, which is fast to import. Instance-dependent data, such as layers, is in the presenter."""

    parameter_schema: type[P]
    description: str
    default_rounds: int | None
    """The length of `cooplab run`. None if a run terminates by itself."""
    default_measure = "cooperation_mean"
    """The measure to plot for stored results that specify none."""
    caption_parameters: tuple[str, ...] = ("size", "players", "degree")
    """The parameters that a caption includes even at their default values."""
    builtin_labels = Labels()
    """The labels that do not depend on the parameter values."""

    @property
    def name(self) -> str:
        return self.parameter_schema.model_name

    @property
    def code_parameter(self) -> str | None:
        """The parameter that may name a Python file."""
        return self.parameter_schema.code_parameter

    def get_title(self, parameters: P) -> str:
        return self.name

    def get_labels(self, parameters: P) -> Labels:
        declarations = parameters.get_declarations().values()
        parameter_labels = {entry.name: Label(entry.title, entry.symbol, entry.help) for entry in declarations}
        return self.builtin_labels | Labels(parameter_labels)

    def describe_rules(self, parameters: P) -> str:
        """Return the rules as a methods paragraph, with citations in parentheses and without parameter values."""
        return self.description

    def get_default_measure(self, parameters: P) -> str:
        """Return the measure that plots and searches use by default under `parameters`."""
        return self.default_measure

    def has_actions(self, parameters: P) -> bool:
        """Return whether each player takes one action per round, which the cluster and nucleation measures require."""
        return True

    def can_walk(self, parameters: P) -> bool:
        """Return whether a run can continue past `rounds` with other parameter values."""
        return parameters.is_live("rounds")

    def get_baseline(self, parameters: P) -> tuple[float, str] | None:
        """Return a reference cooperation level for `parameters` and its label, or None."""
        return None

    def get_imitation_settings(self, parameters: P) -> tuple[str, dict[str, Any]] | None:
        """Return the model name and parameter values of imitators in the same dilemma, if there is such a model."""
        return None

    def get_game_equivalent(self, parameters: P) -> GameEquivalent | None:
        """Return the game equivalent to `parameters`, or None if the model is a game. Raise if no equivalent exists."""
        return None

    def get_initial_cooperators(self, parameters: P) -> tuple[int, ...] | None:
        """Return the indices of the players that cooperate in round 0.

        Return None if the initial actions are random.
        """
        return None

    def estimate_seconds(self, parameters: P) -> float:
        """Estimate the duration of one run of `parameters` on one core, for load balancing and progress bars."""
        player_count, edge_count = parameters.count_players_and_edges()
        is_random_graph = parameters.network in NAMED_SPACES and parameters.network not in ("lattice", "ring")
        setup_seconds = 2e-4 + (2e-6 * edge_count if is_random_graph else 5e-8 * player_count)
        if parameters.engine == "agents":
            round_nanoseconds = 4000.0 * edge_count
        else:
            round_nanoseconds = self.estimate_round_nanoseconds(parameters)
        return setup_seconds + 1e-9 * round_nanoseconds * self.estimate_round_count(parameters)

    def estimate_round_count(self, parameters: P) -> int:
        return parameters.rounds or 0

    @abstractmethod
    def estimate_round_nanoseconds(self, parameters: P) -> float:
        """Estimate the duration of one round of `parameters` in the compiled engine."""
