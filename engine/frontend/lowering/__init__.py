"""Lowers Python functions, from their syntax trees, to the IR. docs/language.md specifies the result."""
