"""The papers' figures, and the sweeps that each figure requires."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path

from ..batch.definition.sweep import Sweep
from ..batch.definition.sweep_files import read_toml
from ..batch.execution.sweep_loader import read_sweep

SWEEP_DIRECTORY = Path(__file__).parent / "sweeps"


@dataclass(frozen=True)
class FigureSpec:
    name: str
    title: str
    sweep_names: tuple[str, ...]
    """The names of the required sweeps, in the order of the drawing function's arguments."""


FIGURES = [
    FigureSpec(name, title, tuple(sweep_names))
    for name, title, *sweep_names in [
        ("no-punishment", "The baseline without punishment", "no-punishment"),
        ("punishment-1a", "Cooperation against the fine", "fine-cuts", "no-punishment"),
        ("punishment-1a-kinds", "The continuous and the abrupt transition", "two-cuts"),
        ("punishment-1b", "Six runs at the threshold", "fine-threshold"),
        ("punishment-2a", "Cooperation against the cost", "cost-cuts"),
        ("punishment-2b", "Hysteresis in the cost", "hysteresis"),
        ("punishment-3", "Gradual growth, nucleation and extinction", "gradual", "bistable"),
        ("punishment-4", "State densities (a) and ΔQ (b) in a run that nucleates", "bistable"),
        ("punishment-5", "A planted disc of cooperators", "planted"),
        ("punishment-6a", "Cooperation against the temptation", "temptation-by-fine", "temptation-by-cost"),
        ("punishment-6b", "Cooperation against the probability of punishing", "punish-probability"),
        ("dual-1", "Strategies against the probability of repetition (a–f)", "dual-process", "repeat-transition"),
        ("dual-2", "Heat maps of intuitive cooperation (a) and the threshold (b)", "dual-process"),
        ("dual-networks", "Strategies on other networks", "dual-process", "other-networks"),
        ("dual-imitation", "Learning against imitation", "dual-process", "death-birth"),
        ("critical-nucleus", "The probability that a planted disc grows", "critical-nucleus"),
        ("nucleation-time", "The time to nucleation", "nucleation-time"),
        ("phase-diagram", "Where punishment does worse than none", "phase-boundary"),
        ("transition-points", "Transition points of both models", "fine-search", "repeat-transition"),
    ]
]


def resolve_scale(sweep_name: str, scale: str) -> str:
    """Return `scale` if the sweep file has a table for it, or else "paper", which uses the top-level settings."""
    return scale if scale in read_toml(SWEEP_DIRECTORY / f"{sweep_name}.toml").get("scales", {}) else "paper"


@cache
def load_sweep(sweep_name: str, scale: str) -> Sweep:
    resolved_scale = resolve_scale(sweep_name, scale)
    return read_sweep(SWEEP_DIRECTORY / f"{sweep_name}.toml", None if resolved_scale == "paper" else resolved_scale)
