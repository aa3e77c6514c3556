"""The public interface of `QLearner`."""

import pytest

from cooplab.agents import C, D, QLearner
from cooplab.errors import CooplabError
from cooplab.models import PunishmentModel


def create_constant_model(action):
    """Return a model whose agents return `action` from `choose()`."""
    agent_class = type("ConstantLearner", (QLearner,), {"choose": lambda agent: action})
    return PunishmentModel(size=4, rng=1, agent_class=agent_class)


@pytest.mark.parametrize(("action", "expected_cooperation"), [(C, 1), (D, 0), (True, 1), (False, 0)])
def test_choose_accepts_an_action_or_bool_return_value(action, expected_cooperation):
    model = create_constant_model(action)
    model.step()
    assert model.cooperation == expected_cooperation


@pytest.mark.parametrize("action", [0, 1, 2, "C", None])
def test_choose_rejects_other_return_types(action):
    with pytest.raises(CooplabError, match=f"must be C, D, True or False, not {action!r}"):
        create_constant_model(action).step()


@pytest.mark.parametrize("engine", ["compiled", "agents"])
def test_payoff_and_reward_refer_to_the_last_round(engine):
    model = PunishmentModel(size=6, reward="mean", punish_probability=0.5, engine=engine, rng=1)
    for round_count in 1, 7:
        model.advance(round_count)
        for agent in model.agents:
            cooperator_count = sum(neighbour.cooperates for neighbour in agent.neighbours)
            punisher_count = sum(neighbour.punishes for neighbour in agent.neighbours)
            if agent.cooperates:
                expected_payoff = cooperator_count - (0.1 + 0.5 * agent.punishes) * (4 - cooperator_count)
            else:
                expected_payoff = 1.1 * cooperator_count - punisher_count
            assert agent.payoff == pytest.approx(expected_payoff, abs=1e-6)
            assert agent.reward() == pytest.approx(agent.payoff / 4)
    rewards = model.agents.map("reward")
    model.update(fine=5, reward="sum")
    assert model.agents.map("reward") == rewards == [model.inspect(index)["reward"] for index in range(36)]
