"""`cooplab export`, and the exported worker on Node.js against the same run in Python."""

import numpy as np
import pytest

from cooplab.dashboard.session.lessons import LESSONS
from cooplab.dashboard.views.layers import colour_layer
from cooplab.models import GameModel, ImitationModel, PunishmentModel
from cooplab.models.base.disc_mask import create_disc_mask
from cooplab.rules.games import CATALOGUE
from support.commands import get_error_line
from support.exported_pages import export_page, read_description, read_script
from support.node import run_node
from support.paths import EXAMPLES, ROOT

pytestmark = pytest.mark.usefixtures("working_directory")

DUAL_PROCESS_GAME = ROOT / "rules" / "dual_process_game.py"


class Comparison:
    """Applies each command to a Python model immediately, and to the page's worker in `assert_frames_equal`."""

    def __init__(self, path, model):
        self.path, self.model, self.runs = path, model, read_description(path)["runs"]
        self.requests, self.expected_frames = [], []
        self.send_command(type="load", descriptions=self.runs)

    def send_command(self, layer_key=None, **command):
        layer_key = layer_key or next(iter(self.runs[0]["layers"]))
        self.requests.append({"commands": [command | {"runIndex": 0}], "layerKey": layer_key})
        codes = colour_layer(self.model, self.model.presenter.get_layers()[layer_key]).codes
        self.expected_frames.append((layer_key, codes, self.model.measures()))

    def advance(self, round_count):
        self.model.advance(round_count)
        self.send_command(type="advance", roundCount=round_count, timeoutMs=10**9)

    def set_parameter(self, name, value):
        self.model.update(**{name: value})
        self.send_command(type="setParameter", name=name, value=value)

    def paint_site(self, site, radius, action):
        space = self.model.space
        if space.lattice:
            mask = create_disc_mask(space.lattice.size, radius, divmod(site, space.lattice.size))
        else:
            mask = np.arange(self.model.players) == site
        self.model.paint(mask, self.model.population.game.actions[action])
        self.send_command(type="paint", sites=[site], radius=radius, action=action)

    def restart_run(self, model):
        self.model = model
        self.send_command(type="restart", seeds=[str(model.seed)])

    def assert_frames_equal(self):
        for layer_key in self.runs[0]["layers"]:
            self.send_command(layer_key, type="advance", roundCount=0)
        frames = run_node("drive_worker.mjs", {"script": read_script(self.path, "worker"), "requests": self.requests})
        for frame, (layer_key, codes, measures) in zip(frames, self.expected_frames, strict=True):
            assert frame["faultMessage"] is None
            run = frame["runs"][0]
            is_gradient = not self.runs[0]["layers"][layer_key]["labels"]  # its rounding may differ by one colour
            np.testing.assert_allclose(run["codes"], codes, atol=int(is_gradient), err_msg=layer_key)
            for column, value in zip(["round", *self.runs[0]["measures"]], run["row"], strict=True):
                tolerance = 0 if column.startswith(("delta_q", "state_density")) else 1e-12  # NumPy sums pairwise
                actual = np.nan if value is None else value
                np.testing.assert_allclose(actual, measures[column], tolerance, tolerance, err_msg=column)


def format_options(values):
    return [text for name, value in values.items() for text in (f"--{name.replace('_', '-')}", value)]


def test_exported_worker_matches_python_after_changes_strokes_and_reseeding(tmp_path):
    values = {"size": 12, "start": "disc", "radius": 3}
    path = export_page(tmp_path / "page.html", "punishment", *format_options(values), "--seed", 3)
    comparison = Comparison(path, PunishmentModel(**values, rng=3))
    comparison.advance(400)
    changes = {"temptation": 0.215, "cost": 0.123456, "reward": "mean"}
    for name, value in changes.items():
        comparison.set_parameter(name, value)
        comparison.advance(30)
    for site, action in (11, 0), (10, 1):
        comparison.paint_site(site, 3, action)
        comparison.advance(5)
    comparison.restart_run(PunishmentModel(**values, **changes, rng=2**63 - 1))
    comparison.advance(50)
    comparison.assert_frames_equal()


def test_random_network_is_unchanged_when_the_seed_changes(tmp_path):
    values = {"network": "barabasi-albert", "players": 40, "degree": 4}
    path = export_page(tmp_path / "page.html", "punishment", *format_options(values), "--seed", 3)
    assert "drawn with the seed 3" in path.read_text("utf-8")
    comparison = Comparison(path, model := PunishmentModel(**values, rng=3))
    comparison.advance(20)
    comparison.restart_run(PunishmentModel(network=model.space, rng=4))
    comparison.paint_site(1, 1, 0)
    comparison.advance(20)
    comparison.assert_frames_equal()


def test_scripted_change_applies_at_its_round_until_the_user_sets_it(tmp_path):
    schedule = "--change-at", 10, "cost=0.1", "--change-at", 30, "cost=0.9"
    path = export_page(tmp_path / "page.html", "punishment", "--size", 12, "--seed", 3, *schedule)
    comparison = Comparison(path, model := PunishmentModel(size=12, rng=3))
    comparison.advance(10)
    model.update(cost=0.1)
    comparison.advance(10)
    comparison.restart_run(model := PunishmentModel(size=12, rng=3))
    comparison.advance(10)
    model.update(cost=0.1)
    comparison.set_parameter("cost", 0.3)
    comparison.advance(40)
    comparison.assert_frames_equal()


@pytest.mark.slow
@pytest.mark.parametrize("name", [*CATALOGUE, "imitation", "rules"])
def test_every_model_exports(name, tmp_path):
    model_class, values, arguments = GameModel, {"game": name}, [name]
    if name == "imitation":
        model_class, values = ImitationModel, {}
    elif name == "rules":
        model_class, values = PunishmentModel, {"rules": EXAMPLES / "rules" / "sharing.py"}
        arguments = ["punishment", *format_options(values)]
    is_lattice = model_class.model_spec.parameter_schema.from_mapping(values).network == "lattice"
    size = {"size": 9} if is_lattice else {"players": 30}
    path = export_page(tmp_path / "page.html", *arguments, *format_options(size), "--seed", 5)
    comparison = Comparison(path, model_class(**values, **size, rng=5))
    charted_columns = {line["column"] for chart in read_description(path)["charts"] for line in chart["lines"]}
    assert charted_columns <= comparison.runs[0]["measures"].keys()
    comparison.advance(4)
    for control in [control for control in comparison.runs[0]["controls"] if control.get("slider")]:
        low, high, step = control["slider"]
        comparison.set_parameter(control["name"], round(low + step * ((high - low) // step // 3), 12))
    if comparison.model.presenter.get_paintable_actions():
        comparison.paint_site(8, 3, 0)
    comparison.advance(4)
    comparison.assert_frames_equal()


@pytest.mark.slow
def test_dual_process_model_exports_as_its_game_file(tmp_path):
    options = "--players", 30, "--degree", 4, "--probability-step", 0.2, "--threshold-step", 0.2, "--seed", 5
    path = export_page(tmp_path / "page.html", "dual-process", *options)
    assert "a different run than in DualProcessModel" in path.read_text("utf-8")
    runs = read_description(path)["runs"]
    commands = [{"type": "load", "descriptions": runs}, {"type": "advance", "roundCount": 9, "timeoutMs": 10**9}]
    request = {"script": read_script(path, "worker"), "requests": [{"commands": commands}]}
    (frame,) = run_node("drive_worker.mjs", request)
    model = GameModel(game=DUAL_PROCESS_GAME, players=30, degree=4, learning_step=0.2, rng=5)
    model.advance(9)
    expected = {name.removeprefix("mean_"): value for name, value in model.measures().items()}
    expected["deliberation"] = 1 - expected["share_context_intuitive"]
    assert len(runs[0]["measures"]) == 6
    assert frame["runs"][0]["row"] == pytest.approx([9, *map(expected.get, runs[0]["measures"])], rel=1e-12)


def test_lesson_supplies_text_parameters_and_script(tmp_path):
    path = export_page(tmp_path / "page.html", "--lesson", "hysteresis", "--fine", 0.9)
    (run,) = read_description(path)["runs"]
    assert LESSONS["hysteresis"].question in path.read_text("utf-8")
    assert (run["seed"], run["layout"], run["controls"][0]["value"]) == ("1", {"side": 24}, 0.9)
    assert [change["value"] for change in run["script"]] == list(LESSONS["hysteresis"].cost_schedule[1:])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("punishment --size 501", "at most 250,000 players, not 251,001"),
        ("punishment --network ring --players 9000 --degree 40", "at most 100,000 edges, not 180,000"),
        ("punishment --network ring --players 9000 --degree 20", "at most 1 MB"),
        ("punishment --rounds 5", "No such option"),
        ("dual-process --learning imitation", "learning must be reinforcement"),
        ("dual-process --threshold-step 0.3", "threshold_step must be 0.1"),
        ("imitation --size 5 --change-at 5 rule=best", "cannot change rule"),
        ("--lesson nucleatoin", "nucleation"),
        ("loners --lesson nucleation", "for the model punishment"),
        ("--seed 1", "must be a model or a game file"),
    ],
)
def test_unsupported_export_is_rejected(arguments, message, working_directory):
    assert message in get_error_line("export", *arguments.split(), "--out", "page.html")
    assert not any(working_directory.iterdir())


def test_page_omits_the_directory_of_a_network_file(tmp_path):
    (network_path := tmp_path / "friends.csv").write_text("source,target\nann,bob\nbob,</script>\n")
    path = export_page(tmp_path / "page.html", "punishment", "--network", network_path)
    assert "network friends.csv" in path.read_text("utf-8")
    assert read_description(path)["runs"][0]["layout"]["names"] == ["ann", "bob", "</script>"]


def test_output_must_be_an_html_file():
    assert ".html" in get_error_line("export", "punishment", "--out", "game.py")
