import numpy as np
import pytest

from cooplab.agents import D
from cooplab.models import PunishmentModel
from cooplab.models.dual_process.kernels.random_arrays import draw_bits_and_uniforms
from cooplab.rules.randomness import StreamId


def create_defectors(size, **parameters):
    """Return a model of side `size` whose players never learn, and defect unless they explore."""
    model = PunishmentModel(size=size, learning_rate=0, rng=1, **parameters)
    model.paint(True, D)
    return model


def draw_uniform_pairs(seed, round):
    _, uniforms = draw_bits_and_uniforms(seed, round, StreamId.MOVE, 10_000)
    return uniforms


def assert_binomial(success_count, trial_count, probability):
    standard_deviation = np.sqrt(trial_count * probability * (1 - probability))
    assert success_count == pytest.approx(trial_count * probability, abs=4.5 * standard_deviation)


@pytest.mark.parametrize(("exploration", "window_count"), [(0.5, 1), (0.01, 1), (1e-6, 80)])
def test_players_explore_at_the_configured_rate(exploration, window_count):
    model = create_defectors(100, exploration=exploration)
    cooperation_count = 0
    for _ in range(window_count):
        model.advance(500)
        cooperation_count += model.cooperation_mean * 500 * model.players
    assert_binomial(cooperation_count, window_count * 500 * model.players, exploration / 2)


@pytest.mark.parametrize("exploration", [1, 0.01])
@pytest.mark.parametrize("probability", [0.2, 0.9])
def test_punishment_rate_is_independent_of_exploration(exploration, probability):
    model = create_defectors(200, exploration=exploration, punish_probability=probability)
    cooperator_count = punisher_count = 0
    for _ in range(50):
        model.step()
        cooperator_count += model.actions.sum()
        punisher_count += model.punishers.sum()
    assert_binomial(punisher_count, cooperator_count, probability)


@pytest.mark.parametrize("draw_index", [0, 1], ids=["exploration", "punishment"])
@pytest.mark.parametrize("probability", [0.01, 0.2, 0.5])
def test_events_are_uncorrelated_between_neighbours_rounds_and_seeds(draw_index, probability):
    def draw_events(seed, first_round):
        rounds = range(first_round, first_round + 200)
        return np.array([draw_uniform_pairs(seed, round)[draw_index] < probability for round in rounds])

    events = draw_events(1, 0)
    shifted_by_player = [np.roll(events, shift, axis=1) for shift in (1, 2, 100)]
    for shifted_events in *shifted_by_player, draw_events(1, 1), draw_events(1, 2**32), draw_events(2, 0):
        correlation = np.corrcoef(events.ravel(), shifted_events.ravel())[0, 1]
        assert abs(correlation) < 4.5 / np.sqrt(events.size)


def test_event_counts_have_binomial_variance():
    event_counts = [(draw_uniform_pairs(3, round)[0] < 0.2).sum() for round in range(2000)]
    assert np.var(event_counts) == pytest.approx(10_000 * 0.2 * 0.8, rel=4.5 * np.sqrt(2 / 2000))
