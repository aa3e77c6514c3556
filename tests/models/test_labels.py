"""The `labels` statement of a game file."""

import json

import pytest

from cooplab.analysis.labels import Labels, format_name
from cooplab.engine.frontend.loader import load_game_text, read_game
from cooplab.errors import RuleError
from cooplab.models import GameModel, PunishmentModel
from cooplab.rules.games import CATALOGUE, RELEASED_FINGERPRINTS

GAME = '''
from cooplab.rules import Label, choice

actions = "C", "E", "D"

def action(luck, exclusion_cost=0.5):
    return int(3 * luck) if exclusion_cost else 0

def states():
    return 2

def state(cooperates):
    return cooperates

def update(q):
    return q

def wealth(previous_wealth, cooperates):
    """What the player owns."""
    return previous_wealth + cooperates

@choice("calm", "angry")
def mood(luck):
    return int(2 * luck)

measure_by = "mood"
'''
LABELS = """
labels = {
    "exclusion_cost": ("Cost of exclusion", "c_E", "What an excluder pays"),
    "E": Label("Excluders", colour="#56B4E9"),
    "s1": "After cooperating",
    "wealth": ("Savings", "w"),
    "mood.angry": "Furious",
    "cooperation": ("Share of contributors", "ρ"),
}
labels["size"] = "Width"
"""


def create_model(statement=LABELS):
    return GameModel(game=load_game_text(GAME + statement, "game.py"), size=6, rng=1)


def test_labels_propagate_to_parameters_measures_layers_and_charts():
    model = create_model()
    labels, layers, charts = model.presenter.labels, model.presenter.get_layers(), model.presenter.get_charts()
    declaration = model.parameters.get_declarations()["exclusion_cost"]
    assert (declaration.title, declaration.symbol, declaration.help) == labels.parameters["exclusion_cost"][:3]
    assert labels.parameters["exclusion_cost"][:3] == ("Cost of exclusion", "c_E", "What an excluder pays")
    assert labels.get_parameter("size")[:2] == ("Width", "L")
    assert labels.get_measure("mean_wealth")[:3] == ("Mean savings", "⟨w⟩", "What the player owns.")
    assert labels.get_measure("share_e_binder")[:2] == ("Binder cumulant of share of excluders", "U")
    assert labels.get_measure("cooperation_mean")[:2] == ("Share of contributors", "ρ")
    assert labels.get_measure("mean_wealth_mood_angry").title == "Mean savings (mood: furious)"
    assert layers["state"].labels == ("s0", "After cooperating")
    assert layers["actions"].labels == ("Cooperators", "Excluders", "Defectors")
    colours = layers["actions"].get_colours()
    assert colours == charts["cooperation"].get_colours()
    assert (colours[1:], len(set(colours))) == (("#56b4e9", "#b2182b"), 3)
    assert Labels.from_dict(json.loads(json.dumps(labels.to_dict()))) == labels


def test_labels_change_neither_identity_nor_run():
    labelled, unlabelled = create_model(), create_model("")
    assert unlabelled.parameters.get_declarations()["exclusion_cost"].title == "Exclusion cost"
    assert labelled.parameters.get_identity() == unlabelled.parameters.get_identity()
    for model in labelled, unlabelled:
        model.advance(5)
    assert labelled.player_table().equals(unlabelled.player_table())
    assert {name: read_game(name).fingerprint for name in RELEASED_FINGERPRINTS} == RELEASED_FINGERPRINTS


@pytest.mark.parametrize(
    ("statement", "message"),
    [
        ('labels = {"exclusion_cots": "Cost"}', "unknown name 'exclusion_cots'; did you mean 'exclusion_cost'"),
        ('labels = {"s2": "Third"}', "unknown name 's2'"),
        ('labels = {"mood.sad": "Sad"}', "unknown name 'mood.sad'"),
        ('labels = {"wealth": Label("Wealth", colour="#000000")}', "only an action has one"),
        ('labels = {"E": Label("Excluders", colour="red")}', "#rrggbb"),
        ('labels = {name: Label(name, colour="#000000") for name in "CE"}', "two actions the colour #000000"),
        (r'labels = {"wealth": ("Wealth", r"\omega")}', "without TeX"),
        ('labels = {"wealth": ("Wealth", 3)}', "tuple of strings"),
        ('labels = {"wealth": ""}', "empty title"),
        ('labels = {"wealth": "w" * 61}', "61 characters; the limit is 60"),
        ('labels = "Wealth"', "must be a dictionary"),
        ('label = {"wealth": "Wealth"}', "did you mean 'labels'"),
    ],
)
def test_invalid_labels_are_rejected(statement, message):
    with pytest.raises(RuleError, match=message):
        create_model(statement)


def test_constant_that_a_function_reads_is_not_a_declaration():
    assert create_model("labels = 1.0, 2.0\ndef bonus(cooperates):\n    return labels[cooperates]").round == 0


@pytest.mark.parametrize("name", CATALOGUE)
def test_catalogue_games_label_every_parameter_and_measure(name):
    model = GameModel(game=name, rng=1)
    labels = model.presenter.labels
    assert all(labels.parameters[parameter].symbol for parameter in model.parameters.user_parameter_names)
    fallbacks = [
        measure
        for measure in model.measures().keys() - labels.measures.keys()
        if labels.get_measure(measure).title == format_name(measure)
    ]
    assert set(fallbacks) <= {"round", "cooperation"}
    assert all(chart.title for chart in model.presenter.get_charts().values())


def test_rules_file_labels_its_parameters(tmp_path):
    text = 'labels = {"bias": ("Bias to cooperate", "B")}\ndef policy(luck, bias=0.5):\n    return luck < bias\n'
    (path := tmp_path / "rules.py").write_text(text)
    assert PunishmentModel(rules=path, size=5).presenter.labels.get_parameter("bias")[:2] == ("Bias to cooperate", "B")
    path.write_text(text.replace('"bias"', '"C"'))
    with pytest.raises(RuleError, match="unknown parameter 'C'"):
        PunishmentModel(rules=path, size=5)
