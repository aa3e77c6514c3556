"""setuptools cannot discover the packages, because the root package is the checkout itself."""

import tomllib

import pytest

from support.paths import ROOT

SETUPTOOLS = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["tool"]["setuptools"]
UNPACKAGED_DIRECTORIES = {"benchmarks", "tests"}
SOURCE_SUFFIXES = {".py", ".toml", ".json", ".js", ".css", ".html", ".cl"}


@pytest.fixture(scope="module")
def source_files():
    """Return every source or data file below a top-level package."""
    directories = [path.parent for path in ROOT.glob("*/__init__.py") if path.parent.name not in UNPACKAGED_DIRECTORIES]
    return [path for directory in directories for path in directory.rglob("*") if path.suffix in SOURCE_SUFFIXES]


def get_package_name(path):
    return ".".join(["cooplab", *path.parent.relative_to(ROOT).parts])


def test_pyproject_lists_every_package(source_files):
    assert set(SETUPTOOLS["packages"]) == {"cooplab", *map(get_package_name, source_files)}


def test_architecture_page_lists_every_package():
    page = (ROOT / "docs" / "architecture.md").read_text("utf-8")
    assert [name for name in SETUPTOOLS["packages"][1:] if f"{name.rpartition('.')[2]}/" not in page] == []


def test_pyproject_lists_every_data_file(source_files):
    for path in source_files:
        patterns = ["*.py", *SETUPTOOLS["package-data"].get(get_package_name(path), [])]
        assert any(map(path.match, patterns)), f"{path} is missing from [tool.setuptools.package-data]"
