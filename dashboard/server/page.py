"""The Solara page: one Vue widget for each browser tab, connected to a `Tab` on its own thread."""

import threading
from collections.abc import Sequence
from functools import cache
from typing import Any

import ipyvue
import solara
from reacton.core import Element
from solara.server import kernel_context

from ..session.source_watcher import start_source_watcher
from ..views.assets import WEB_DIRECTORY, bundle_modules, read_asset
from ..views.messages import Message, extract_buffers
from .tab import Tab


@cache
def _create_template() -> str:
    script = f"module.exports = {bundle_modules(WEB_DIRECTORY / 'page.js')}.page;"
    style = read_asset("drawing/drawing.css") + read_asset("page.css")
    return f"<template>{read_asset('page.html')}</template><script>{script}</script><style id='cooplab'>{style}</style>"


class DashboardWidget(ipyvue.VueTemplate):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__(template=_create_template())
        statuses = kernel_context.get_current_context().page_status
        self._tab = Tab(self._send_message, lambda: kernel_context.PageStatus.CONNECTED in list(statuses.values()))
        # Solara fails to close a page if a thread that has the page's context ends at the same time.
        with kernel_context.without_context():
            threading.Thread(target=self._tab.run, name="tab", daemon=True).start()
            start_source_watcher()

    def vue_postMessage(self, message: object, buffers: Sequence[bytes] = ()) -> None:
        """Forward `message` and `buffers` to the tab. ipyvue exposes this to the page as the method `postMessage`."""
        self._tab.receive_message(message, buffers)

    def close(self) -> None:
        """Close the tab and the widget. Solara calls this when the browser tab has closed."""
        self._tab.close()
        super().close()

    def _send_message(self, message_type: str, content: Message) -> None:
        buffers: list[bytes] = []
        self.send({"method": "receiveMessage", "args": [message_type, extract_buffers(content, buffers)]}, buffers)


@solara.component
def Page() -> Element[Any]:
    element: Element[Any] = DashboardWidget.element()
    return element


@solara.component
def Layout(children: list[Element[Any]]) -> Element[Any]:
    """Replace Solara's default layout, which adds toolbars and margins."""
    element: Element[Any] = solara.Div(children=children)
    return element
