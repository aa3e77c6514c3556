"""The Solara entry point: `solara run app.py`, or `cooplab app`."""

from cooplab.dashboard.server.hardening import harden_server
from cooplab.dashboard.server.page import Layout, Page

__all__ = ["Layout", "Page"]

harden_server()
