"""Tests that modelling choices in a game file must be explicit, and that fingerprints track its semantics."""

import numpy as np
import pytest

from cooplab.batch import run_sweep
from cooplab.engine.frontend.loader import load_game_text, read_game
from cooplab.errors import CooplabError, RuleError
from cooplab.models import GameModel, PunishmentModel
from cooplab.rules.games import CATALOGUE, RELEASED_FINGERPRINTS
from support.model_state import get_state

KEEPS_ACTION = "def action(previous_action): return previous_action\n"
PUBLIC_GOODS = CATALOGUE["public-goods"].read_text()
NOISY_PUBLIC_GOODS = PUBLIC_GOODS.replace("sum_pot, degree):", "sum_pot, degree, luck, amplitude=0.0):").replace(
    "cooperates * (degree + 1)", "cooperates * (degree + 1) + amplitude * (luck - 0.5)"
)
MUTATING_PUBLIC_GOODS = PUBLIC_GOODS.replace("    luck,\n", "    luck,\n    luck_2,\n    mutation=1e-4,\n").replace(
    "    if partner", "    if luck_2 < mutation:\n        return 1 - previous_action\n    if partner"
)
PAYOFF_CHANGE = """
schedule = "random"
def action(luck): return 0 if luck < 0.5 else 1
def payoff(count_c): return count_c
def change(payoff, previous_payoff): return abs(payoff - previous_payoff)
"""


def play_game(source, round_count=5, **parameters):
    model = GameModel(game=load_game_text(source, "game.py"), **{"size": 10, "rng": 1} | parameters)
    model.advance(round_count)
    return model


def test_noisy_payoff_must_be_declared_and_recomputing_it_preserves_the_run():
    with pytest.raises(RuleError, match=r'payoff\(\).* stored = "payoff".* recomputed = "payoff"'):
        play_game(NOISY_PUBLIC_GOODS)
    expected = get_state(play_game(PUBLIC_GOODS, 20))
    assert get_state(play_game(NOISY_PUBLIC_GOODS + 'recomputed = "payoff"', 20)) == expected
    assert get_state(play_game(NOISY_PUBLIC_GOODS + 'stored = "payoff"', 20)) != expected
    assert play_game(NOISY_PUBLIC_GOODS, schedule="synchronous").round == 5


def test_previous_payoff_argument_requires_a_declaration():
    with pytest.raises(RuleError, match=r'change\(\).*previous_payoff.* stored = "payoff".* recomputed = "payoff"'):
        play_game(PAYOFF_CHANGE)
    assert play_game(PAYOFF_CHANGE + 'recomputed = "payoff"').variable("change").max() == 0
    assert play_game(PAYOFF_CHANGE + 'stored = "payoff"').variable("change").mean() > 0.5


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (PUBLIC_GOODS + "def start_payoff(): return 1.0", r"once it no longer has a start_payoff\(\)"),
        (PAYOFF_CHANGE + 'stored = "payof"', "did you mean 'payoff'"),
        (PAYOFF_CHANGE + 'recomputed = "change"', "cannot be recomputed, because it reads previous_payoff"),
        (KEEPS_ACTION + "def seen(previous_partner_action): return previous_partner_action", "partner_previous_action"),
        (
            KEEPS_ACTION + "def payoff(): return 1\ndef x(previous_best_index): return 1",
            "only a variable has a previous",
        ),
        (KEEPS_ACTION + "SCHEDULE = 'random'", "did you mean 'schedule'"),
        (KEEPS_ACTION + "neighbours = 8", "set neighbours for the run instead"),
        (KEEPS_ACTION + "SIZE = 30", r"sets SIZE, which is never read \(line 2\)"),
        (KEEPS_ACTION + "precision = 'single'", "--precision"),
        (KEEPS_ACTION + "cost = 2.0\ndef payoff(cost=1.0): return cost", "set cost for the run instead"),
        (KEEPS_ACTION + "import numpy as np\nBIAS = np.random.rand(9)\ndef x(): return BIAS[0]", "random numbers"),
        (KEEPS_ACTION + "from random import choice\nSIDE = choice((0, 1))\ndef x(): return SIDE", "random numbers"),
        (MUTATING_PUBLIC_GOODS, r"absorbing = True, but action\(\) may still change"),
    ],
)
def test_ambiguous_game_file_is_rejected(source, message):
    with pytest.raises(RuleError, match=message):
        play_game(source)


def test_rules_file_cannot_set_a_parameter(working_directory):
    (working_directory / "rules.py").write_text("fine = 2\ndef reward(payoff): return payoff")
    with pytest.raises(RuleError, match="set fine for the run instead"):
        PunishmentModel(size=3, rules="rules.py")


def test_loaded_or_seeded_constants_are_applied():
    source = "import numpy as np\nschedules = (2.0, 3.0)\nBIAS = np.random.default_rng(1).random(3)\n"
    model = play_game(KEEPS_ACTION + source + "def value(): return schedules[1] + BIAS[0]")
    assert (model.variable("value") == 3 + np.random.default_rng(1).random(3)[0]).all()


def test_absorption_is_proved_for_the_current_parameters():
    model = play_game(MUTATING_PUBLIC_GOODS, 10**12, mutation=0.0, synergy=1.0, size=5)
    assert (model.absorbed, model.cooperation) == (True, 0)
    with pytest.raises(RuleError, match="may still change"):
        model.mutation = 0.1
    assert model.mutation == 0


def test_absorption_is_proved_for_a_voter():
    source = (
        "absorbing = True\ndef action(count_previous_c, degree, luck): return int(luck >= count_previous_c / degree)"
    )
    assert play_game(source, 10**12, network="barabasi-albert", players=12).absorbed


def test_rounds_are_not_skipped_while_a_variable_can_change():
    source = "absorbing = True\ndef start_action(): return 0\n" + KEEPS_ACTION
    source += "def hits(previous_hits, luck) -> int: return previous_hits + (luck < 1e-4)"
    assert play_game(source, 100_000, size=3).variable("hits").sum() == pytest.approx(90, abs=40)


@pytest.mark.parametrize("space", [{"size": 60}, {"network": "ring", "players": 3600}])
def test_ties_for_the_best_neighbour_are_broken_by_one_fair_draw(space):
    source = KEEPS_ACTION + "def payoff(): return 1.0\ndef label(index) -> int: return index\n"
    source += "def best(best_index) -> int: return best_index\ndef same(best_label) -> int: return best_label"
    model = play_game(source, **space)
    best_indices = model.variable("best").ravel().tolist()
    slots = [model.neighbours_of(player).index(best_index) for player, best_index in enumerate(best_indices)]
    assert np.bincount(slots) == pytest.approx([900] * 4, abs=4 * 675**0.5)
    assert (model.variable("same") == model.variable("best")).all()


@pytest.mark.parametrize("size", [200, 460])
def test_tiled_lattice_with_diagonals_equals_single_rounds(size):
    single_call_model, split = (PunishmentModel(size=size, neighbours=8, threads=2, rng=1) for _ in range(2))
    single_call_model.advance(40)
    for _ in range(40):
        split.advance(1)
    assert get_state(single_call_model) == get_state(split)


TUPLES = KEEPS_ACTION + "A, B = (1.0, 2.0), (3.0,)\ndef payoff(luck, rate=0.5): return max(A) * rate + luck - B[0]\n"


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("(1.0, 2.0), (3.0,)", "(1.0,), (2.0, 3.0)"),
        ("rate=0.5", "rate=0.6"),
        ("luck", "luck_2"),
        ("A, B", "absorbing = True\nA, B"),
        ("A, B", "schedule = 'random'\nA, B"),
        ("A, B", "stored = 'payoff'\nA, B"),
    ],
)
def test_fingerprint_changes_with_every_semantic_edit(old, new):
    assert load_game_text(TUPLES.replace(old, new), "game.py").identity != load_game_text(TUPLES, "game.py").identity


def test_fingerprint_ignores_paths_comments_and_the_location_of_a_helper():
    call = KEEPS_ACTION + "def payoff(count_c): return pot_share(count_c, 5, 3.0)\n"
    imported_game = load_game_text("from cooplab.rules import pot_share\n" + call, "one.py")
    copied_game = load_game_text(
        f"# A comment.\n{call}def pot_share(c, m, r):\n    return r * c / m", "elsewhere/two.py"
    )
    assert imported_game.identity == copied_game.identity
    assert imported_game.identity.startswith("v2:")


def test_fingerprints_of_released_games_are_unchanged():
    """A failure indicates that an edit to a game or to lowering has changed the seeds of stored sweeps."""
    assert {name: read_game(name).fingerprint for name in RELEASED_FINGERPRINTS} == RELEASED_FINGERPRINTS
    assert load_game_text(PUBLIC_GOODS.replace("4.0", "4.5"), "public-goods").identity != "public-goods"


@pytest.mark.usefixtures("shared_worker")
def test_sweep_rejects_the_rows_of_an_edited_game(working_directory):
    sweep = {"model": "game.py", "fixed": {"size": 3, "rounds": 5}}
    (working_directory / "game.py").write_text(TUPLES)
    assert run_sweep(sweep, "out", workers=1)[["precision", "arithmetic"]].values.tolist() == [["double", "double"]]
    (working_directory / "game.py").write_text(TUPLES.replace("(1.0, 2.0), (3.0,)", "(1.0,), (2.0, 3.0)"))
    with pytest.raises(CooplabError, match="game differs"):
        run_sweep(sweep, "out", workers=1)
