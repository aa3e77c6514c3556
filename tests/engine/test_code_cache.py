"""Tests that the cache of compiled code is bounded, and never changes a result."""

import os
import time

import pytest

from cooplab.engine.backends.cpu import code_cache
from cooplab.errors import RuleError
from cooplab.models import PunishmentModel, Rules

BONUS = 0.0


def test_each_cpu_has_a_separate_cache_directory(monkeypatch):
    path = code_cache.get_cache_path("kernel", "key")
    monkeypatch.setattr(code_cache, "CPU_NAME", "another")
    assert code_cache.get_cache_path("kernel", "key").parent != path.parent


def test_eviction_deletes_only_the_least_recently_used_code(tmp_path, monkeypatch):
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path))
    monkeypatch.setattr(code_cache, "MAX_CACHE_BYTES", 3 * 4096)
    paths = [code_cache.get_cache_path("kernel", str(index)) for index in range(4)]
    for age, path in zip((30, 20, 10), paths, strict=False):
        code_cache.write_cached_code(path, b"code")
        os.utime(path, (0, time.time() - age))
    (foreign_path := paths[0].with_name("notes.gz")).touch()
    assert code_cache.read_cached_code(paths[0]) == b"code"
    code_cache.write_cached_code(paths[3], b"code")
    assert [path.exists() for path in (*paths, foreign_path)] == [True, False, True, True, True]


def test_global_is_captured_when_the_model_is_created(monkeypatch):
    def update():
        return BONUS

    rules = Rules(update=update)
    for bonus in 7.0, 0.0:
        monkeypatch.setitem(globals(), "BONUS", bonus)
        model = PunishmentModel(size=3, rules=rules, exploration=1, rng=1)
        model.advance(50)
        assert bonus in model.population.tables.values
    monkeypatch.setitem(globals(), "BONUS", 1.0)
    with pytest.raises(RuleError, match="has changed since the model was created"):
        model.step()


def test_lazy_and_eager_imports_produce_the_same_run(tmp_path):
    source = "{0}import math\n{0}from cooplab.rules import pairwise\n"
    source += "def payoff(cooperates, count_c, count_d): return pairwise(cooperates, count_c, count_d, math.e, 0, 3, 0)"
    (tmp_path / "rules.py").write_text(source.format("lazy "))
    exec(source.format("lazy "), lazy_namespace := {})
    exec(source.format(""), eager_namespace := {})
    tables = []
    for rules in (
        Rules.from_file(tmp_path / "rules.py"),
        Rules(payoff=lazy_namespace["payoff"]),
        Rules(payoff=eager_namespace["payoff"]),
    ):
        model = PunishmentModel(size=4, rules=rules, rng=1)
        model.advance(50)
        tables.append(model.population.tables.values.tolist())
    assert tables[0] == tables[1] == tables[2]
