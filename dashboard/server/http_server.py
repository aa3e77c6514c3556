"""Serves the dashboard with uvicorn."""

import io
import ipaddress
import os
import socket
import sys
import webbrowser
from collections.abc import Callable

import psutil
import segno
lazy import uvicorn
lazy from starlette.types import ASGIApp, Receive, Scope, Send

from ...errors import CooplabError
from ..session.model_registry import MODEL_ENTRIES
from ..views import frames
lazy from .hardening import harden_server

SHUTDOWN_TIMEOUT_SECONDS = 1
WILDCARD_HOSTS = "0.0.0.0", "::"
READY_MESSAGE = "cooplab is at"
"""The prefix of the server's first message, which the URL follows."""
_VIRTUAL_INTERFACE_PREFIXES = "docker", "br-", "veth", "virbr", "vmnet", "vbox", "utun", "tun"


def run_server(host: str, port: int, prefix: str, open_browser: bool, print_message: Callable[[str], None]) -> None:
    """Serve under the path `prefix` until interrupted. Port 0 selects a free port."""
    with _open_listener(host, port) as listener:
        bound_address, bound_port = listener.getsockname()[:2]
        prefix = f"/{prefix.strip('/')}".rstrip("/")
        _precompile_models()
        app = _create_app(prefix)
        urls = [f"http://{address}:{bound_port}{prefix}" for address in list_reachable_hosts(host)]
        print_message(f"{READY_MESSAGE} {urls[0]} (Ctrl-C stops it)")
        if not ipaddress.ip_address(bound_address).is_loopback:
            print_message(publish_join_urls(urls))
        if open_browser:
            webbrowser.open(urls[0])

        sys.setswitchinterval(0.001)  # so that a worker thread reacquires the GIL promptly
        config = uvicorn.Config(
            app, log_level="warning", ws_per_message_deflate=False, timeout_graceful_shutdown=SHUTDOWN_TIMEOUT_SECONDS
        )
        uvicorn.Server(config).run([listener])


def list_reachable_hosts(host: str) -> list[str]:
    """Return `host`, or for a wildcard this machine's IPv4 addresses, physical interfaces first.

    Clients can rarely resolve the machine's host name.
    """
    if host not in WILDCARD_HOSTS:
        return [f"[{host}]" if ":" in host else host]
    active_interfaces = {name for name, statistics in psutil.net_if_stats().items() if statistics.isup}
    candidates = [
        (interface.lower().startswith(_VIRTUAL_INTERFACE_PREFIXES), ipaddress.IPv4Address(entry.address))
        for interface, entries in psutil.net_if_addrs().items()
        for entry in entries
        if interface in active_interfaces and entry.family == socket.AF_INET
    ]
    addresses = [address for _, address in sorted(candidates) if not (address.is_loopback or address.is_link_local)]
    return list(map(str, addresses)) or ["127.0.0.1"]


def publish_join_urls(urls: list[str]) -> str:
    """Store `urls[0]` and its QR code for the presentation view, and return them as text for the terminal."""
    qr_code, terminal_text = segno.make_qr(urls[0]), io.StringIO()
    frames.SERVER_ADDRESS.update(address=urls[0], code=qr_code.png_data_uri(scale=1, border=2))
    qr_code.terminal(terminal_text, border=2)
    return f"{terminal_text.getvalue()}Students can scan this, or open {' or '.join(urls)}"


def _open_listener(host: str, port: int) -> socket.socket:
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        reason = os.strerror(error.errno) if error.errno and error.errno > 0 else "unknown host"
        raise CooplabError(f"cannot listen on {host}, port {port}: {reason}. Try another --port or --host") from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # otherwise each frame waits 40 ms for an ACK
    return listener


def _create_app(prefix: str) -> ASGIApp:
    os.environ["SOLARA_APP"] = "cooplab.app"
    harden_server()
    from solara.server import settings
    from solara.server.starlette import app

    settings.main.root_path = prefix

    async def handle_prefixed_request(scope: Scope, receive: Receive, send: Send) -> None:
        """Normalise the request's path to include `prefix`, which some proxies forward and others strip."""
        if scope["type"] != "lifespan":
            relative_path = scope["path"].removeprefix(prefix) or "/"
            scope = {**scope, "root_path": prefix, "path": prefix + relative_path}
        await app(scope, receive, send)

    return handle_prefixed_request if prefix else app


def _precompile_models() -> None:
    """Compile the default model and the user's files at start-up, so that errors are reported in the terminal.

    The default page then opens without compiling.
    """
    default_entry, *other_entries = MODEL_ENTRIES.values()
    for entry in default_entry, *(entry for entry in other_entries if entry.source_path):
        entry.compile_model()
