"""The download format "Web page"."""

from collections.abc import Sequence

from ..session.run_cursor import RunCursor
from ..session.session import Session
from ..views.downloads import DownloadFormat
from .page import render_page


def _create_web_page(session: Session, cursors: Sequence[RunCursor]) -> bytes:
    """Render a page that replays the changes of each of `cursors` up to the displayed round."""
    run_specs = [cursor.run_spec.truncate_changes(cursor.round) for cursor in cursors]
    return render_page(run_specs, session.speed, session.config.lesson)


WEB_PAGE_FORMAT = DownloadFormat("Web page (HTML)", "html", _create_web_page, supports_both_runs=True)
