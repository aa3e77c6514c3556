"""The disk cache of the dual-process model's Numba kernels."""

import sys
from pathlib import Path

import grimp
import pytest

from cooplab.models.dual_process import kernels
from cooplab.models.dual_process.kernels import numba_jit


def create_kernel():
    """Return a new dispatcher, which has no machine code in memory."""

    def double_value(value):
        return 2 * value

    return numba_jit.compile_kernel(double_value)


@pytest.mark.parametrize("content", [b"", b"junk"])
def test_corrupt_cache_file_is_recompiled(tmp_path, monkeypatch, content):
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path))
    assert create_kernel()(2) == 4
    (cache_file,) = tmp_path.glob("*/*")
    cache_file.write_bytes(content)
    assert create_kernel()(3) == 6
    cached_kernel = create_kernel()
    assert cached_kernel(4) == 8
    assert sum(cached_kernel.stats.cache_hits.values()) == 1


def test_unwritable_cache_directory_is_ignored(tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path / "file"))
    assert create_kernel()(2) == 4


def test_edit_to_an_inlined_file_invalidates_the_cache(tmp_path, monkeypatch):
    source_path = tmp_path / "inlined.py"
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.setattr(numba_jit, "SOURCE_PATHS", (source_path,))
    for text in "LIMIT = 1", "LIMIT = 1", "LIMIT = 2":
        source_path.write_text(text)
        assert create_kernel()(2) == 4
    assert len(list(tmp_path.glob("cache/*/*"))) == 2


def test_cache_key_covers_every_module_that_a_kernel_imports():
    graph = grimp.build_graph("cooplab", cache_dir=None)
    kernel_modules = graph.find_children(kernels.__name__)
    imported_modules = set().union(*map(graph.find_modules_directly_imported_by, kernel_modules))
    uncompiled_modules = {
        "cooplab.engine.backends.cpu.code_cache",
        "cooplab.engine.frontend.fingerprint",
        "cooplab.engine.runtime.topology",
    }
    for name in (kernel_modules | imported_modules) - uncompiled_modules:
        __import__(name)
        assert Path(sys.modules[name].__file__) in numba_jit.SOURCE_PATHS, name
