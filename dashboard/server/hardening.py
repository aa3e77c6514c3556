"""Replaces Solara's defaults, which assume one trusted developer who is online, by settings for a shared server."""

import warnings
from collections.abc import Callable, Mapping, Sequence
from importlib.metadata import files
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import ipyvue.VueTemplateWidget
import solara.settings
import uvicorn
from solara.server import cdn_helper, settings
from starlette.datastructures import Headers
from starlette.routing import WebSocketRoute
from starlette.types import ASGIApp, Receive, Scope, Send
from starlette.websockets import WebSocketClose

from ...errors import CooplabError, UnusedParameter
from ..limits import ABANDONED_SECONDS, MAX_TABS, MAX_UPLOAD_BYTES

MAX_MESSAGE_BYTES = max(MAX_UPLOAD_BYTES.values()) + 2**20
"""The largest upload, with its metadata. uvicorn closes a websocket that receives more."""
_REQUIRED_ASSET = "requirejs@2.3.6/require.js"
_DEFAULT_PORTS = {"http": 80, "https": 443}
_STORAGE_SHIM = """<script>
try { localStorage; } catch {
  Object.defineProperty(window, "localStorage", { value: { getItem: () => null, setItem() {}, removeItem() {} } });
}
</script>"""
"""A stub for `localStorage`, which Solara reads and which throws in a cross-site iframe without third-party cookies."""
_handle_widget_message = ipyvue.VueTemplateWidget.Events._handle_event


def harden_server() -> None:
    """Apply the shared-server settings to Solara and uvicorn.

    It is idempotent, and must run before the first request.
    """
    settings.main.mode = "production"  # in development mode, the page requests solara.dev
    settings.telemetry.mixpanel_enable = False
    settings.theme.show_banner, settings.theme.loader, settings.theme.title = False, "plain", "cooplab"
    settings.kernel.cull_timeout = f"{ABANDONED_SECONDS}s"
    settings.kernel.max_count = 2 * MAX_TABS  # a tab over the limit requires a kernel to receive its error message
    settings.assets.proxy_cache_dir = find_asset_directory()
    solara.settings.assets.proxy = True
    warnings.filterwarnings("ignore", "Cookies with samesite")
    warnings.filterwarnings("ignore", category=UnusedParameter)  # the page reports those
    cdn_helper.fetch_from_cdn = _reject_cdn_request
    ipyvue.VueTemplateWidget.Events._handle_event = _handle_event_messages
    # `solara run` has already created its `Config`, and has no option for this. A property overrides any instance.
    uvicorn.Config.ws_max_size = property(lambda _: MAX_MESSAGE_BYTES, lambda *_: None)  # type: ignore[assignment]

    from solara.server import server  # these modules read the settings when they are imported
    from solara.server.starlette import routes

    if not isinstance(server.read_root, _StorageShimInjector):
        server.read_root = _StorageShimInjector(server.read_root)
    for route in routes:
        if isinstance(route, WebSocketRoute) and not isinstance(route.app, _SameOriginMiddleware):
            route.app = _SameOriginMiddleware(route.app)


def find_asset_directory() -> Path:
    """Return the directory of the package solara-assets.

    Solara's default is wrong for a tool installed under ~/.local.
    """
    for file in files("solara-assets") or ():
        if file.match(_REQUIRED_ASSET) and (path := Path(str(file.locate())).resolve()).is_file():
            return path.parents[1]
    raise CooplabError(f"the script {_REQUIRED_ASSET} is missing; reinstall the package solara-assets")


def is_same_origin(headers: Headers) -> bool:
    """Return whether the Origin in `headers` matches the Host header or an X-Forwarded-Host header.

    A proxy may omit the port or add the default one, and each proxy of a chain appends to X-Forwarded-Host.
    """
    if "origin" not in headers:  # the client is not a browser
        return True
    host_lists = [*headers.getlist("host"), *headers.getlist("x-forwarded-host")]
    try:
        origin = urlsplit(headers["origin"])
        origin_port = origin.port or _DEFAULT_PORTS.get(origin.scheme)
        hosts = [urlsplit(f"//{host.strip()}") for host_list in host_lists for host in host_list.split(",")]
        return bool(origin.hostname) and any(
            host.hostname == origin.hostname and host.port in (None, origin_port) for host in hosts
        )
    except ValueError:  # a malformed port or IPv6 address
        return False


class _SameOriginMiddleware:
    """ASGI middleware that rejects cross-origin websockets, which browsers exempt from the same-origin policy."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        app = self._app if is_same_origin(Headers(scope=scope)) else WebSocketClose()
        await app(scope, receive, send)


class _StorageShimInjector:
    """Wraps Solara's `read_root`, which renders the page's HTML or returns None."""

    def __init__(self, render_page: Callable[..., str | None]) -> None:
        self._render_page = render_page

    def __call__(self, *arguments: Any, **keywords: Any) -> str | None:
        html = self._render_page(*arguments, **keywords)
        return html and html.replace("<head>", f"<head>{_STORAGE_SHIM}", 1)


def _reject_cdn_request(url: str) -> bytes:
    """Raise `FileNotFoundError` for `url`. By default, Solara downloads and caches any package that a request names."""
    raise FileNotFoundError(url)


def _handle_event_messages(widget: object, sender: object, content: Mapping[str, Any], buffers: Sequence[Any]) -> None:
    """Forward only event messages. With ipyvue's other messages, a browser could import any module and call it."""
    if set(content) <= {"event", "data"}:
        _handle_widget_message(widget, sender, content, buffers)
