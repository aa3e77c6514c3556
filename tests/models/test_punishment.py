from types import SimpleNamespace

import mesa
import numpy as np
import pandas as pd
import pytest

from cooplab.agents import C, D, QLearner
from cooplab.errors import CooplabError
from cooplab.models import PunishmentModel
from support.model_state import get_state
from support.paths import TESTS

REFERENCE = pd.read_csv(TESTS / "reference" / "punishment.csv")
REFERENCE_PARAMETERS = list(REFERENCE.columns[:5])


@pytest.mark.parametrize("engine", ["compiled", "agents"])
@pytest.mark.parametrize(("reward", "divisor"), [("sum", 1), ("mean", 4)])
def test_one_round_matches_a_manual_calculation(engine, reward, divisor):
    # C . . C    All cooperators punish. The two in the top row are neighbours across the boundary,
    # . . . .    and so are the two in the left column.
    # . . . .
    # C . . .
    cooperators = {(0, 0), (0, 3), (3, 0)}
    game = {"temptation": 0.25, "fine": 2, "cost": 0.5, "punish_probability": 1, "reward": reward}
    model = PunishmentModel(size=4, exploration=0, learning_rate=0.5, discount=0.5, engine=engine, rng=1, **game)
    for agent in model.agents:
        # Q[s, intended action] = 10 + s, and every player starts in state 5.
        agent.q_table = 0
        agent.q_table[:, C if agent.pos in cooperators else D] = 10 + np.arange(6)
        agent.state = 5
    model.step()

    rewards = [
        [2 - 2 * 0.75, 1.25 - 2, 1.25 - 2, 1 - 3 * 0.75],
        [1.25 - 2, 0, 0, 1.25 - 2],
        [1.25 - 2, 0, 0, 0],
        [1 - 3 * 0.75, 1.25 - 2, 0, 2 * (1.25 - 2)],
    ]
    states = [[3, 1, 1, 2], [1, 0, 0, 1], [1, 0, 0, 0], [2, 1, 0, 2]]
    assert model.states.tolist() == states
    assert set(map(tuple, np.argwhere(model.actions))) == set(map(tuple, np.argwhere(model.punishers))) == cooperators
    for agent in model.agents:
        row, column = agent.pos
        played_action, unplayed_action = (C, D) if agent.cooperates else (D, C)
        expected_q = 15 + 0.5 * (rewards[row][column] / divisor + 0.5 * (10 + states[row][column]) - 15)
        assert agent.q_table[:, played_action].tolist() == [10, 11, 12, 13, 14, expected_q]
        assert not agent.q_table[:, unplayed_action].any()


@pytest.mark.parametrize("engine", ["compiled", "agents"])
def test_tie_preserves_the_previous_action(engine):
    model = PunishmentModel(size=5, exploration=0, learning_rate=0, engine=engine, rng=1)
    initial_actions = model.actions
    model.agents.set("q_table", 1)
    model.advance(3)
    assert 0 < initial_actions.sum() < 25
    assert (model.actions == initial_actions).all()


def test_rewards_match_an_explicit_payoff_matrix():
    matrix = {"payoff_cc": 3, "payoff_cd": -7, "payoff_dc": 5, "payoff_dd": 0.5}
    model = PunishmentModel(size=6, fine=0, cost=0, rng=2, **matrix)
    model.step()
    for agent in model.agents:
        count_c = sum(neighbour.cooperates for neighbour in model.grid.get_neighbors(agent.pos, moore=False))
        count_d = 4 - count_c
        expected = 3 * count_c - 7 * count_d if agent.cooperates else 5 * count_c + 0.5 * count_d
        assert model.inspect(agent.index)["reward"] == expected


@pytest.mark.parametrize(("values", "rows"), list(REFERENCE.groupby(REFERENCE_PARAMETERS)))
def test_cooperation_matches_the_reference_implementation(values, rows):
    model = PunishmentModel(rng=1, **dict(zip(REFERENCE_PARAMETERS, values, strict=True)))
    # To limit the test's duration, only the paper's parameters run for 100,000 rounds.
    last_round = 100_000 if values == ("sum", 0.1, 0.2, 1, 0.5) else 10_000
    for row in rows[rows["round"] <= last_round].itertuples():
        model.advance(row.round - model.round)
        assert model.cooperation == pytest.approx(row.cooperation_mean, abs=4 * row.cooperation_sd)


def test_cooperation_without_punishment_matches_the_paper():
    model = PunishmentModel(size=50, fine=0, cost=0, rng=1)
    model.advance(200_000)
    assert model.cooperation_mean == pytest.approx(0.47, abs=0.03)


def test_grid_agents_and_collected_data_are_consistent():
    model = PunishmentModel(size=5, rng=1)
    assert isinstance(model.grid, mesa.space.MultiGrid)
    assert model.grid.torus
    assert {type(agent) for agent in model.agents} == {QLearner}
    for _ in range(600):
        model.step()
    series = model.datacollector.get_model_vars_dataframe()
    last_row = series.iloc[-1]
    assert series["round"].tolist() == list(range(601))
    assert last_row["cooperation_mean"] == pytest.approx(series["cooperation"].iloc[-500:].mean())
    tables, states = np.array(model.agents.get("q_table")), model.agents.get("state")
    assert last_row.filter(like="delta_q").tolist() == pytest.approx((tables[..., C] - tables[..., D]).mean(0), 1e-4)
    assert last_row.filter(like="state_density").tolist() == (np.bincount(states, minlength=6) / 25).tolist()


def test_datacollector_can_be_replaced():
    model = PunishmentModel(size=3, rng=1)
    model.datacollector = mesa.DataCollector({"level": "cooperation"}, {"state": "state"})
    model.step()
    assert model.datacollector.get_agent_vars_dataframe()["state"].tolist() == model.states.ravel().tolist()


def test_edit_to_a_q_table_affects_the_run():
    model = PunishmentModel(size=8, exploration=0, rng=1)
    model.advance(10)
    for agent in model.agents:
        agent.q_table[:, C] = 1000
    model.step()
    assert model.cooperation == 1


def test_parameter_change_preserves_the_state_and_affects_later_rounds():
    changed_model, control_model = (PunishmentModel(size=8, rng=1) for _ in range(2))
    changed_model.advance(50)
    control_model.advance(50)
    changed_model.cost = 3
    assert get_state(changed_model) == get_state(control_model)
    changed_model.advance(50)
    control_model.advance(50)
    assert get_state(changed_model) != get_state(control_model)


@pytest.mark.parametrize(
    ("name", "value", "message"),
    [("size", 9, "size cannot change"), ("cost", -1, "cost should be greater"), ("costs", 1, "did you mean 'cost'")],
)
def test_invalid_assignment_is_rejected(name, value, message):
    model = PunishmentModel(size=8, cost=3, rng=1)
    with pytest.raises(CooplabError, match=message):
        setattr(model, name, value)
    assert (model.size, model.cost) == (8, 3)


def test_initial_disc_persists_after_the_first_round():
    model = PunishmentModel(size=30, start="disc", radius=8, exploration=0, rng=1)
    initial_actions = model.actions
    model.step()
    assert initial_actions.sum() == pytest.approx(np.pi * 8**2, rel=0.05)
    assert (model.actions == initial_actions).all()


def test_paint_is_recorded_in_the_change_log():
    model, replayed_model = (PunishmentModel(size=6, rng=1) for _ in range(2))
    model.advance(3)
    replayed_model.advance(3)
    model.paint(model.states > 2, D)
    replayed_model.apply(*model.change_log)
    assert get_state(replayed_model) == get_state(model)


class Cooperator(QLearner):
    def choose(self):
        return True


def test_agent_class_replaces_all_agents():
    model = PunishmentModel(size=4, agent_class=Cooperator, rng=1)
    model.advance(5)
    assert model.cooperation_mean == 1


def test_new_agent_replaces_the_agent_with_its_index():
    model = PunishmentModel(size=4, cost=9, rng=1)
    Cooperator(model, 5)
    for _ in range(100):
        model.step()
        assert model.actions[1, 1]
    assert len(model.agents) == 16


def test_overridden_play_round_replaces_the_round():
    class IdleModel(PunishmentModel):
        def play_round(self):
            pass

    model = IdleModel(size=4, rng=1)
    initial_delta_q = model.delta_q.tolist()
    model.advance(3)
    assert (model.round, model.delta_q.tolist()) == (3, initial_delta_q)


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"size": 2}, "size should be greater than or equal to 3, not 2"),
        ({"size": 10.5}, "size should be an integer"),
        ({"fine": float("nan")}, "fine should be a finite number"),
        ({"exploration": 1.5}, "exploration should be less than or equal to 1"),
        ({"cots": 1}, "did you mean 'cost'"),
        ({"seed": 1}, "pass rng=1"),
        ({"rng": -1}, "seed should be greater"),
        ({"start": "disc", "network": "ring"}, "requires the lattice, but network is 'ring'"),
    ],
)
def test_invalid_parameters_are_rejected(parameters, message):
    with pytest.raises(CooplabError, match=message):
        PunishmentModel(**parameters)


def test_lattice_larger_than_memory_is_rejected(monkeypatch):
    monkeypatch.setattr("psutil.virtual_memory", lambda: SimpleNamespace(available=10**9))
    with pytest.raises(CooplabError, match=r"GB of memory, and 1\.0 GB is available"):
        PunishmentModel(size=40_000)


def test_exception_during_a_round_terminates_the_run():
    class FailingLearner(QLearner):
        def advance(self):
            raise KeyError("injected")

    model = PunishmentModel(size=3, agent_class=FailingLearner)
    with pytest.raises(KeyError, match="injected"):
        model.step()
    with pytest.raises(CooplabError, match="stopped in mid-round"):
        model.advance(1)
