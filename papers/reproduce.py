"""Runs the sweeps for the papers' figures, draws the figures and evaluates the claims."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing
from functools import cache
from pathlib import Path

from ..atomic_write import open_atomically, write_text
from ..batch.definition.sweep import Sweep
from ..batch.execution.dispatcher import ProgressCallback
from ..batch.execution.runtime_estimates import estimate_sweep_seconds, measure_slowdown
from ..batch.execution.sweep_runner import execute_sweep
from ..batch.execution.workers import create_worker_pool
from ..batch.storage.output_directory import check_replaceable, lock_directory, write_output
from ..engine.backends.opencl.devices import select_devices
from ..errors import CooplabError, format_unknown_name
from .catalogue import FIGURES, SWEEP_DIRECTORY, FigureSpec, load_sweep, resolve_scale
from .claim_result import ClaimResult
lazy from ..analysis.labels import format_name
lazy from ..analysis.style import StyledFigure, apply_style, format_count, render_figure
lazy from ..batch.results import Results, load_results
lazy from ..batch.storage.table_io import write_csv
lazy from . import dual_figures, punishment_figures
lazy from .claims import CLAIMS
lazy from .report import write_report

MARKER_FILE_NAME = ".cooplab-reproduce"
FIGURE_DPI = 200
FIGURE_SECONDS = SWEEP_STARTUP_SECONDS = 2
_OUTPUT_NAMES = (
    *("report.html", "claims.csv", "figures.csv"),
    *(f"{figure.name}.{suffix}" for figure in FIGURES for suffix in ("png", "pdf", "csv")),
)


def select_figures(prefixes: Sequence[str]) -> list[FigureSpec]:
    """Return the figures whose names begin with any of `prefixes`, or all figures if `prefixes` is empty."""
    for prefix in prefixes:
        if not any(figure.name.startswith(prefix) for figure in FIGURES):
            raise CooplabError(format_unknown_name("figure", prefix, (figure.name for figure in FIGURES)))
    return [figure for figure in FIGURES if not prefixes or figure.name.startswith(tuple(prefixes))]


def _list_sweep_names(figures: Sequence[FigureSpec]) -> list[str]:
    return list(dict.fromkeys(name for figure in figures for name in figure.sweep_names))


def load_sweeps(figures: Sequence[FigureSpec], scale: str) -> Iterator[Sweep]:
    return (load_sweep(name, scale) for name in _list_sweep_names(figures))


def estimate_total_seconds(figures: Sequence[FigureSpec], scale: str, worker_count: int) -> float:
    """Estimate the wall time of `figures` at `scale` on `worker_count` local workers, if no run stops early."""
    total_seconds = float(FIGURE_SECONDS * len(figures))
    for name in _list_sweep_names(figures):
        sweep = load_sweep(name, scale)
        cpu_seconds = estimate_sweep_seconds(sweep) * _measure_sweep_slowdown(name)
        total_seconds += SWEEP_STARTUP_SECONDS + cpu_seconds / min(worker_count, sweep.run_count)
    return total_seconds


@cache
def _measure_sweep_slowdown(sweep_name: str) -> float:
    return measure_slowdown(load_sweep(sweep_name, "quick"), trial_seconds=0.03)


def reproduce_figures(
    figures: Sequence[FigureSpec],
    scale: str,
    output_directory: Path,
    *,
    workers: int | None,
    scheduler: str | None,
    device: str,
    create_progress_callback: Callable[[str], ProgressCallback],
) -> list[ClaimResult]:
    """Write the figures, their data and `report.html`. Each sweep is stored in `sweeps/`, beside its sweep file."""
    if not scheduler:
        select_devices(device)  # raises before the output directory is created
    results = {}
    with (
        closing(create_worker_pool(workers, scheduler)) as pool,
        lock_directory(output_directory, MARKER_FILE_NAME, _OUTPUT_NAMES),
    ):
        write_text(output_directory / MARKER_FILE_NAME, "")
        check_replaceable(output_directory, _OUTPUT_NAMES, legacy_marker="figures.csv")
        for name in _list_sweep_names(figures):
            resolved_scale = resolve_scale(name, scale)
            sweep_directory = output_directory / "sweeps" / f"{name}-{resolved_scale}".removesuffix("-paper")
            if not (copy_path := output_directory / "sweeps" / f"{name}.toml").exists():
                with open_atomically(copy_path) as file:
                    file.write((SWEEP_DIRECTORY / copy_path.name).read_bytes())
            execute_sweep(pool, load_sweep(name, scale), sweep_directory, create_progress_callback(name), device)
            results[name] = load_results(sweep_directory)

        descriptions = {name: _describe_sweep(results[name], resolve_scale(name, scale)) for name in results}
        figure_scales = {figure: _join_descriptions(descriptions, figure.sweep_names) for figure in figures}
        for figure, description in figure_scales.items():
            _write_figure(figure, [results[name] for name in figure.sweep_names], description, output_directory)
        claim_results = _evaluate_claims(figures, results, descriptions)
        write_report(output_directory, scale, figure_scales, claim_results)
    return claim_results


def _describe_sweep(results: Results, scale: str) -> str:
    table = results.table
    first_row, replicate_count = table.iloc[0], table["replicate"].nunique()
    if results.search or results.refine:
        runs = f"{len(table):,} runs chosen by {'a search' if results.search else 'refinement'}"
    else:
        runs = f"{replicate_count:,} run{'s' * (replicate_count > 1)}{' a point' * bool(results.varied_parameters)}"
    if table["stop_reason"].isin(["extinct", "saturated", "steady"]).any():
        runs += ", stopped when decided"
    if first_row["network"] == "lattice":
        length = f"{format_count(table['rounds'].max())} rounds{' a step' if results.walk_parameter else ''}"
        size = f"L = {first_row['size']}, {length}"
    else:
        size = f"N = {first_row['players']}"
    return f"{'paper' if scale == 'paper' else 'reduced'} scale: {size}, {runs}"


def _join_descriptions(descriptions: Mapping[str, str], sweep_names: Sequence[str]) -> str:
    if len({descriptions[name] for name in sweep_names}) == 1:
        return descriptions[sweep_names[0]]
    return "; ".join(f"{name} at {descriptions[name]}" for name in sweep_names)


def _write_figure(spec: FigureSpec, results: list[Results], scale_description: str, output_directory: Path) -> None:
    module = dual_figures if spec.name.startswith("dual") else punishment_figures
    with apply_style():
        figure = StyledFigure(dpi=FIGURE_DPI)
        values = getattr(module, f"draw_{spec.name.replace('-', '_')}")(figure, *results)
        figure.add_note(f"{format_name(scale_description)}. {module.INTERVAL_NOTES.get(spec.name, '')}".strip())
    for suffix in "png", "pdf":
        write_output(output_directory / f"{spec.name}.{suffix}", render_figure(figure, suffix))
    write_csv(values, output_directory / f"{spec.name}.csv")


def _evaluate_claims(
    figures: Sequence[FigureSpec], results: Mapping[str, Results], descriptions: Mapping[str, str]
) -> list[ClaimResult]:
    from . import dual_claims, punishment_claims  # noqa: F401 (importing them registers their claims)

    claim_results = []
    for claim in (claim for figure in figures for claim in CLAIMS if claim.figure_name == figure.name):
        summary, verdict = claim.evaluate(*(results[name] for name in claim.sweep_names))
        scale = _join_descriptions(descriptions, claim.sweep_names)
        claim_results.append(
            ClaimResult(claim.figure_name, claim.text, claim.stated_value, summary, scale, str(verdict))
        )
    return claim_results
