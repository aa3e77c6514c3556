"""The version of the installed package, which every stored result records."""

import platform
from functools import cache
lazy from importlib.metadata import version


@cache
def get_software_version() -> str:
    return version("cooplab")


@cache
def _get_package_versions() -> dict[str, str]:
    return {name: version(name) for name in ("cooplab", "llvmlite", "mesa", "networkx", "numba", "numpy", "scipy")}


def get_library_versions() -> dict[str, str]:
    """Return the library versions that affect results, through generated code, random streams or network generators."""
    return {"python": platform.python_version(), **_get_package_versions()}
