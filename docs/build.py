"""Regenerates the generated parts of the manual.

`python docs/build.py` writes the parameter tables and the papers' exported pages. Each argument is an output directory
of `cooplab reproduce`, whose figures and claims replace the gallery's entries of the same names.
"""

import re
import subprocess
import sys
from pathlib import Path

import pandas as pd
from PIL import Image

from cooplab.models.parameters.common import Parameters
from cooplab.models.parameters.declaration import Declaration
from cooplab.models.registry import MODEL_SPECS, get_model_class
from cooplab.papers.catalogue import FIGURES

DOCS_DIRECTORY = Path(__file__).resolve().parent
GALLERY_DIRECTORY = DOCS_DIRECTORY / "gallery"
EXPORTED_LESSONS = {"punishment.html": "nucleation", "dual-process.html": "switch"}


def format_table(rows: list[list[str]]) -> str:
    lines = [f"| {' | '.join(row)} |" for row in rows]
    return "\n".join([lines[0], "|---" * len(rows[0]) + "|", *lines[1:]])


def format_parameter_row(declaration: Declaration) -> list[str]:
    low, high = (None if bound is None else f"{bound:g}" for bound in (declaration.low, declaration.high))
    allowed_values = ", ".join(map(str, declaration.choices)) or (
        f"{low} to {high}" if high else f"from {low}" if low else ""
    )
    default = "" if declaration.default is None else str(declaration.default)
    return [
        f"`{declaration.name}`",
        declaration.symbol,
        default,
        allowed_values,
        "yes" * declaration.live,
        declaration.help,
    ]


def format_parameter_tables() -> str:
    header_row = ["Name", "Symbol", "Default", "Range", "Live", "Meaning"]
    common_declarations = Parameters.get_declarations()
    sections = {"Every model": list(common_declarations.values())} | {
        get_model_class(spec.name).__name__: [
            declaration
            for declaration in spec.parameter_schema.get_declarations().values()
            if declaration != common_declarations.get(declaration.name)
        ]
        for spec in MODEL_SPECS.values()
    }
    return "\n\n".join(
        f"### {title}\n\n{format_table([header_row, *map(format_parameter_row, rows)])}"
        for title, rows in sections.items()
    )


def import_results(directory: Path) -> None:
    figures, claims = (pd.read_csv(directory / f"{name}.csv") for name in ("figures", "claims"))
    for name in figures["figure"]:
        Image.open(directory / f"{name}.png").convert("RGB").quantize(128).save(
            GALLERY_DIRECTORY / f"{name}.png", optimize=True
        )
    for name, new_rows in ("figures", figures), ("claims", claims):
        old_rows = pd.read_csv(path) if (path := GALLERY_DIRECTORY / f"{name}.csv").exists() else new_rows
        pd.concat([old_rows[~old_rows["figure"].isin(figures["figure"])], new_rows]).to_csv(path, index=False)


def format_gallery() -> str:
    figures, claims = (
        pd.read_csv(GALLERY_DIRECTORY / f"{name}.csv", index_col="figure") for name in ("figures", "claims")
    )
    rows, sections = [["Figure", "Claim", "Stated", "Ours", "Verdict"]], []
    for figure in FIGURES:
        name, record = figure.name, figures.loc[figure.name]
        for claim in claims[claims.index == name].itertuples():
            link = f"[{name}](#{name}), {record['option']}"
            rows.append([link, claim.claim, claim.stated, claim.ours, f"**{claim.verdict}**"])
        command = f"`cooplab reproduce {name} --scale {record['option']} --out DIR`"
        sections.append(
            f"### {name}\n\n{figure.title}; {record['scale']}. {command}\n\n![{figure.title}](gallery/{name}.png)"
        )
    return "\n\n".join(["## Claims", format_table(rows), "## Gallery", *sections])


def render_markdown_pages() -> dict[Path, str]:
    """Return the expected text of each Markdown page that has a generated section."""
    generated_sections = {
        DOCS_DIRECTORY / "reference.md": format_parameter_tables(),
        DOCS_DIRECTORY / "reproduction.md": format_gallery(),
    }
    return {
        path: re.sub(
            r"(?s)(?<=<!-- generated -->\n).*(?=<!-- end -->)",
            lambda _, part=part: part + "\n",
            path.read_text("utf-8"),
        )
        for path, part in generated_sections.items()
    }


def export_pages() -> None:
    for file_name, lesson_name in EXPORTED_LESSONS.items():
        arguments = "export", "--lesson", lesson_name, "--out", DOCS_DIRECTORY / file_name
        subprocess.run([sys.executable, "-m", "cooplab", *arguments], check=True)


if __name__ == "__main__":
    for directory in sys.argv[1:]:
        import_results(Path(directory))
    for path, text in render_markdown_pages().items():
        path.write_text(text, "utf-8")
    export_pages()
