"""The report of `cooplab reproduce`: one self-contained HTML page, and its tables as CSV."""

import base64
from collections.abc import Mapping, Sequence
from dataclasses import fields
from pathlib import Path

import jinja2
import pandas as pd

from ..batch.storage.output_directory import write_output
from ..batch.storage.table_io import write_csv
from ..version import get_software_version
from .catalogue import FigureSpec
from .claim_result import ClaimResult


def write_report(
    output_directory: Path, scale: str, figures: Mapping[FigureSpec, str], claim_results: Sequence[ClaimResult]
) -> None:
    """Write report.html, claims.csv and figures.csv. `figures` maps each figure to a description of its scale."""
    template = jinja2.Template(Path(__file__).with_suffix(".html").read_text("utf-8"), autoescape=True)
    images = {
        figure.name: base64.b64encode((output_directory / f"{figure.name}.png").read_bytes()).decode()
        for figure in figures
    }
    page = template.render(
        scale=scale, version=get_software_version(), figures=figures, images=images, claim_results=claim_results
    )
    write_output(output_directory / "report.html", page.encode())
    claim_columns = [field.name for field in fields(ClaimResult)]
    write_csv(pd.DataFrame(claim_results, columns=claim_columns), output_directory / "claims.csv")
    rows = [{"figure": figure.name, "option": scale, "scale": description} for figure, description in figures.items()]
    write_csv(pd.DataFrame(rows), output_directory / "figures.csv")
