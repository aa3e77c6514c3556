"""Renders the HTML file, with its scripts, styles and data inline."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import jinja2

from ...engine.runtime.javascript_export import JsonObject
from ...errors import CooplabError
from ...models.base.presenter import Presenter
from ...version import get_software_version
from ..session.lessons import Lesson
from ..session.run_spec import RunSpec
from ..session.url_state import SPEEDS
from ..views.assets import bundle_modules, read_asset
from ..views.charts import RUN_COLOURS, serialize_chart
from .runs import export_run

MAX_PAGE_BYTES = 1_000_000
_WEB_DIRECTORY = Path(__file__).with_name("web")


def render_page(run_specs: Sequence[RunSpec], speed: int, lesson: Lesson | None = None) -> bytes:
    """Render a page that plays the one or two `run_specs` from round 0, at `speed` rounds per frame."""
    runs = [export_run(run_spec) for run_spec in run_specs]
    presenter, names = runs[0].presenter, "AB" if len(runs) > 1 else [""]
    spec = presenter.model.model_spec
    title = spec.get_title(run_specs[0].parameters) if spec.code_parameter == "game" else spec.description.rstrip(".")
    environment = jinja2.Environment(loader=jinja2.FileSystemLoader(_WEB_DIRECTORY), autoescape=True)
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}  # the default would sort the layers
    context = {
        "version": get_software_version(),
        "title": lesson.title if lesson else title,
        "introduction": lesson.description if lesson else presenter.get_description(),
        "question": lesson and (lesson.exported_question or lesson.question),
        "notes": list(dict.fromkeys(note for run in runs for note in run.notes)),
        "captions": [
            f"{f'Run {name}'.strip()} at export: {run.caption}" for name, run in zip(names, runs, strict=True)
        ],
        "speeds": list(dict.fromkeys([*SPEEDS, speed])),
        "speed": speed,
        "is_time_linear": bool(lesson and lesson.time_scale == "linear"),
        "data": {
            "runs": [run.description | {"name": name} for name, run in zip(names, runs, strict=True)],
            "charts": _serialize_charts(presenter),
            "runColours": RUN_COLOURS,
        },
    }
    for path in (path for run in runs for path in run.file_paths):
        context = _replace_text(context, path, Path(path).name)
    html = environment.get_template("page.html").render(
        context,
        style=read_asset("drawing/drawing.css") + (_WEB_DIRECTORY / "page.css").read_text("utf-8"),
        page_script=bundle_modules(_WEB_DIRECTORY / "page.js"),
        worker_script=bundle_modules(_WEB_DIRECTORY / "worker.js"),
    )
    if len(content := html.encode()) > MAX_PAGE_BYTES:
        raise CooplabError(
            f"an exported page must be at most {MAX_PAGE_BYTES / 1e6:g} MB, and this page requires "
            f"{len(content) / 1e6:.2f} MB; use fewer players, edges or brush strokes"
        )
    return content


def _serialize_charts(presenter: Presenter) -> list[JsonObject]:
    """Describe the charts of `presenter`. Each line has a column name instead of data points."""
    charts, main_keys = [], presenter.get_main_charts()
    for key, spec in presenter.get_charts().items():
        columns = zip(spec.columns.items(), spec.get_colours(), strict=True)
        lines = [{"column": column, "name": name, "colour": colour} for (column, name), colour in columns]
        charts.append(serialize_chart(key, spec) | {"lines": lines, "isPrimary": key in main_keys})
    return charts


def _replace_text(value: Any, old_text: str, new_text: str) -> Any:
    """Replace `old_text` by `new_text` in every string nested in `value`, to remove local paths from a public page."""
    if isinstance(value, dict):
        return {key: _replace_text(item, old_text, new_text) for key, item in value.items()}
    if isinstance(value, list):
        return [_replace_text(item, old_text, new_text) for item in value]
    return value.replace(old_text, new_text) if isinstance(value, str) else value
