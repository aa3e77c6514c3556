import numpy as np
import pytest

from cooplab.models import ImitationModel

NOWAK_AND_MAY = {"rule": "best", "neighbours": 8, "self_play": True, "payoff_cd": 0, "payoff_dc": 1.85}


@pytest.mark.parametrize("engine", ["compiled", "agents"])
def test_a_lone_defector_takes_its_neighbours(engine):
    model = ImitationModel(size=7, initial_cooperation=1, engine=engine, rng=1, **NOWAK_AND_MAY)
    model.seats[0].cooperates = False  # it earns 8 × 1.85, and nobody else more than 9
    model.step()
    assert set(map(tuple, np.argwhere(~model.actions))) == {(x, y) for x in (6, 0, 1) for y in (6, 0, 1)}


def test_copying_the_best_gives_the_classic_level():
    model = ImitationModel(size=200, initial_cooperation=0.9, rng=1, **NOWAK_AND_MAY)
    model.advance(800)
    assert model.cooperation_mean == pytest.approx(0.318, abs=0.01)


def test_the_fermi_rule_dies_out_just_above_a_temptation_of_two_percent():
    surviving, dying = (ImitationModel(size=128, temptation=b, rng=1) for b in (0.02, 0.0225))
    surviving.advance(8000), dying.advance(8000)
    assert surviving.cooperation_mean == pytest.approx(0.14, abs=0.07)
    assert dying.cooperation == 0
