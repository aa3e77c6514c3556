"""The dashboard: a web page, and the server that computes its runs."""

lazy from .server.notebook import show

__all__ = ["show"]
