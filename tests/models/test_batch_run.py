import mesa
import networkx as nx
import pytest

from cooplab.errors import CooplabError
from cooplab.models import DualProcessModel, ImitationModel, PunishmentModel
from support.paths import EXAMPLES


@pytest.mark.parametrize(
    ("model_class", "parameters", "process_count"),
    [
        (PunishmentModel, {"size": 6, "rounds": [0, 1, 999, 123_457], "cost": 0.3}, 1),
        (PunishmentModel, {"network": [nx.star_graph(5)], "rounds": 2000, "rounds_per_step": 300}, 1),
        (PunishmentModel, {"size": 6, "rounds": 500, "rules": str(EXAMPLES / "rules/sharing.py"), "share": [0, 1]}, 2),
        (DualProcessModel, {"degree": [2, 8], "cost": 2}, 1),
        (DualProcessModel, {"players": 10, "learning": "imitation"}, 1),
        (ImitationModel, {"size": 6, "rounds": 3000, "rule": ["fermi", "best"]}, 1),
    ],
)
def test_rows_equal_direct_runs(model_class, parameters, process_count):
    rows = mesa.batch_run(model_class, parameters, rng=[1, 2], number_processes=process_count, display_progress=False)
    combination_count = max(len(values) if isinstance(values, list) else 1 for values in parameters.values())
    assert len(rows) == 2 * combination_count
    for row in rows:
        model = model_class(rng=row["rng"], **{name: row[name] for name in parameters})
        model.advance(model.last_round)
        expected = model.measures()
        assert {name: row[name] for name in expected} == pytest.approx(expected, rel=0, abs=0, nan_ok=True)


@pytest.mark.parametrize("model_class", [PunishmentModel, DualProcessModel, ImitationModel])
def test_no_reporter_has_the_name_of_a_parameter(model_class):
    model = model_class()
    assert not model.datacollector.model_reporters.keys() & vars(model.parameters).keys()


def test_time_series_ends_on_the_last_round():
    parameters = {"size": 4, "rounds": 12_345}
    rows = mesa.batch_run(PunishmentModel, parameters, rng=[1], data_collection_period=1, display_progress=False)
    rounds = [row["round"] for row in rows]
    assert rounds == sorted(set(rounds))
    assert (rounds[0], rounds[-1]) == (0, 12_345)


@pytest.mark.parametrize(
    ("parameters", "period", "expected_rounds"),
    [
        ({"rounds": 5000}, 100, list(range(0, 5001, 100))),
        ({"rounds": 1000}, 300, [0, 300, 600, 900, 1000]),
        ({"rounds": 100, "rounds_per_step": 10}, 5, [0, 50, 100]),
    ],
)
def test_data_collection_period_selects_the_collected_rounds(parameters, period, expected_rounds):
    options = {"rng": [1], "data_collection_period": period, "display_progress": False}
    rows = mesa.batch_run(PunishmentModel, {"size": 4} | parameters, **options)
    assert [row["round"] for row in rows] == [row["Step"] for row in rows] == expected_rounds


def test_data_collection_period_between_steps_is_rejected():
    with pytest.raises(CooplabError, match="rounds_per_step=10, and max_steps=500 or more"):
        mesa.batch_run(
            PunishmentModel, {"size": 4, "rounds": 5000}, rng=[1], data_collection_period=10, display_progress=False
        )


@pytest.mark.parametrize("has_plain_collector", [False, True])
@pytest.mark.parametrize("collects_first", [False, True])
def test_collect_in_step_records_one_row_per_round(collects_first, has_plain_collector):
    class CollectingModel(PunishmentModel):
        def __init__(self):
            super().__init__(size=4, rounds=150, rng=1)
            if has_plain_collector:
                self.datacollector = mesa.DataCollector({"round": "round"})
            if not collects_first:
                self.datacollector.collect(self)

        def step(self):
            if collects_first:
                self.datacollector.collect(self)
            super().step()
            if not collects_first:
                self.datacollector.collect(self)

    model = CollectingModel()
    model.run_model()
    assert model.datacollector.get_model_vars_dataframe()["round"].tolist() == list(range(151))
