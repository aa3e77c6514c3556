"""`cooplab app`."""

from pathlib import Path

import click

lazy from ..dashboard.server.http_server import run_server
lazy from ..dashboard.session import model_registry


@click.command("app")
@click.argument("model", required=False, metavar="[MODEL | FILE.py]")
@click.option(
    "--port", type=click.IntRange(0, 65535), default=8765, show_default=True, metavar="N", help="0 selects a free port."
)
@click.option("--host", default="127.0.0.1", show_default=True, help="0.0.0.0 accepts connections from other machines.")
@click.option("--prefix", default="", metavar="PATH", help="Serve under this path, as a proxy or JupyterHub needs.")
@click.option("--open/--no-open", "open_browser", default=True, help="Open a browser.")
@click.option("--rules", type=click.Path(path_type=Path), metavar="FILE", help="Rule overrides for the Q-learners.")
def serve_dashboard(
    model: str | None, port: int, host: str, prefix: str, open_browser: bool, rules: Path | None
) -> None:
    """Open the dashboard, on a model or a game file if you name one."""
    if rules:
        model_registry.register_rules(rules)
    if model:
        model_registry.register_game(model)
    run_server(host, port, prefix, open_browser, print_message=click.echo)
