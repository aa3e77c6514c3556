"""Parameters and reporters of a user's class whose values are not of one scalar type."""

import datetime
import json
from pathlib import Path

import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

from cooplab.batch import load_results, run_sweep
from cooplab.batch.execution.sweep_loader import read_sweep
from cooplab.errors import CooplabError
from cooplab.models import PunishmentModel

pytestmark = pytest.mark.usefixtures("shared_worker", "working_directory")

MODEL_TEMPLATE = """
import mesa
from cooplab.models import PunishmentModel

class Reporting(PunishmentModel):
    def __init__(self, limit=1, **parameters):
        super().__init__(**parameters)
        self.datacollector.model_reporters["reported"] = lambda model: {expression}
        {statement}
"""


def create_definition(expression="0", statement="", **tables):
    Path("reporting.py").write_text(MODEL_TEMPLATE.format(expression=expression, statement=statement))
    fixed = {"size": 4, "rounds": 3}
    return {"model": "reporting.py:Reporting", "fixed": fixed, "record": {"series": True}} | tables


def run_and_compare_exports(definition):
    table = run_sweep(definition, "out", workers=1)
    results = load_results("out")
    assert_frame_equal(pd.read_parquet("out/results.parquet"), table)
    assert_frame_equal(pd.read_parquet("out/series.parquet"), results.series, check_dtype=False)
    assert len(pd.read_csv("out/results.csv")) == len(table)
    return results


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        ([5, "none"], ["5", "none"]),
        ([[1, 2], [3, 4]], ["[1, 2]", "[3, 4]"]),
        ([{"a": 1}, True, 0.5], ['{"a": 1}', "true", "0.5"]),
        ([2**70, 1], [str(2**70), "1"]),
        ([1, 2.5], [1.0, 2.5]),
    ],
)
def test_mixed_or_nested_parameter_is_exported_as_json_text(values, expected):
    results = run_and_compare_exports(create_definition(vary={"limit": values}))
    assert results.table["limit"].tolist() == results.series["limit"].unique().tolist() == expected


def test_array_reporter_is_exported_as_json_text():
    row = run_and_compare_exports(create_definition("model.actions[0]")).table.iloc[0]
    model = PunishmentModel(size=4, rng=row["seed"])
    model.advance(3)
    assert json.loads(row["reported"]) == model.actions[0].tolist()


@pytest.mark.parametrize(
    ("expression", "expected"),
    [("[0, 'two', 0.5, 3][model.round]", ["0", "two", "0.5", "3"]), ("[0, 1.5, 2, 3][model.round]", [0, 1.5, 2, 3])],
)
def test_reporter_may_change_its_type_during_a_run(expression, expected):
    assert run_and_compare_exports(create_definition(expression)).series["reported"].tolist() == expected


@pytest.mark.parametrize(
    ("expression", "tables", "message"),
    [
        ("{1, 2}", {}, "the reporter 'reported' returned"),
        ("[1]", {"average": {"measures": ["reported"]}}, "must be a number to be averaged"),
        ("[1]", {"stop": {"measure": "reported", "extinct": 0}}, "unknown measure 'reported'"),
        ("0", {"vary": {"limit": [datetime.date(2020, 1, 1)]}}, "limit must be a number, a string"),
    ],
)
def test_unsupported_value_is_rejected_before_any_run(expression, tables, message):
    with pytest.raises(CooplabError, match=message):
        read_sweep(create_definition(expression, **tables))


def test_agent_reporters_are_reported_as_not_stored(monkeypatch):
    messages = []
    monkeypatch.setattr("cooplab.batch.execution.preflight.logger.warning", messages.append)
    read_sweep(create_definition(statement="self.datacollector.agent_reporters['where'] = lambda agent: agent.pos"))
    assert messages == ["a sweep stores only model reporters, not the agent reporters or tables ['where']"]
