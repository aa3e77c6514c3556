"""Tests that each documented Mesa API takes effect or raises. A new model's tests inherit `ModelContract`."""

import copy
import inspect
import io
import pickle

import mesa
import networkx as nx
import numpy as np
import pytest
from mesa.time import Schedule

from cooplab.errors import CooplabError, UnusedParameter
from cooplab.models import DualProcessModel, GameModel, ImitationModel, PunishmentModel
from support.model_state import get_state


def save_and_load(model):
    model.save(file := io.BytesIO())
    return type(model).load(file)


def list_public_members(cls):
    return {name for name, _ in inspect.getmembers(cls) if name[0] != "_"}


def run_with_steps(model):
    if model.last_round is None:
        for _ in range(20):
            model.step()
    else:  # with `rounds` set, a step can have several rounds
        model.advance(20)


def run_to_end(model):
    model.rounds = 20
    model.run_model()


class ModelContract:
    model_class: type
    parameters: dict
    live_parameter: str
    """A live parameter whose change to `live_value` affects the state within 20 rounds."""
    live_value: float
    agent_method: str
    """A method of the agents that is called in every round."""
    state_attribute: str
    """An attribute of the agents that is stored in the model's arrays."""

    def create_model(self, model_class=None, **overrides):
        return (model_class or self.model_class)(**self.parameters | {"rng": 1} | overrides)

    def get_state_after(self, round_count, model=None):
        model = model or self.create_model()
        model.advance(round_count)
        return get_state(model)

    # Model.

    @pytest.mark.parametrize(
        "run_20_rounds",
        [run_with_steps, lambda model: model.run_for(20), lambda model: model.run_until(20), run_to_end],
    )
    def test_every_run_method_advances_time_and_fires_events(self, run_20_rounds):
        model, event_rounds = self.create_model(), []

        def record_round():
            event_rounds.append(model.round)

        model.schedule_event(record_round, at=5)
        model.schedule_event(record_round, after=7.5)
        model.schedule_event(record_round, at=6).cancel()
        generator = model.schedule_recurring(record_round, Schedule(interval=9, start=9))
        run_20_rounds(model)
        generator.cancel()
        assert (model.time, event_rounds) == (20, [5, 7, 9, 18])
        assert get_state(model) == self.get_state_after(20)

    def test_overridden_step_is_called_once_per_round(self):
        class CountingModel(self.model_class):
            call_count = 0

            def step(self):
                self.call_count += 1
                super().step()

        completed_model, advanced_model = self.create_model(CountingModel, rounds=40), self.create_model(CountingModel)
        completed_model.run_model()
        advanced_model.advance(40)
        assert (completed_model.call_count, advanced_model.call_count) == (40, 40)
        assert get_state(completed_model) == get_state(advanced_model) == self.get_state_after(40)

    def test_setting_running_to_false_stops_the_run(self):
        model = self.create_model(rounds=50)

        def stop_model():
            model.running = False

        model.schedule_event(stop_model, at=7)
        model.run_model()
        setattr(model, self.live_parameter, self.live_value)
        assert (model.round, model.running) == (7, False)

    def test_every_parameter_assignment_method_takes_effect(self):
        name, value = self.live_parameter, self.live_value

        class InitAssignmentModel(self.model_class):
            def __init__(self, **parameters):
                setattr(self, name, value)
                super().__init__(**parameters)

        class_attribute_model = self.create_model(type("ClassAttributeModel", (self.model_class,), {name: value}))
        assigned_model, updated_model = self.create_model(), self.create_model()
        setattr(assigned_model, name, value)
        updated_model.update(**{name: value})
        expected = self.get_state_after(20, self.create_model(**{name: value}))
        assert expected != self.get_state_after(20)
        for model in self.create_model(InitAssignmentModel), class_attribute_model, assigned_model, updated_model:
            assert getattr(model, name) == value
            assert self.get_state_after(20, model) == expected

    def test_read_only_state_rejects_edits(self):
        model = self.create_model()
        for name in "time", "steps", "round", "seed", "agents", "grid", "graph", "step", "cooperation":
            with pytest.raises(CooplabError, match=f"{name} cannot be set"):
                setattr(model, name, 8)
        for name in "network", "size":
            with pytest.raises(CooplabError, match=f"{name} cannot change during a run"):
                setattr(model, name, 8)
        with pytest.raises(CooplabError, match=f"did you mean '{self.live_parameter}'"):
            setattr(model, self.live_parameter[:-1], 8)
        with pytest.raises(CooplabError, match="agents cannot be added or removed"):
            model.remove_all_agents()
        with pytest.raises(CooplabError, match="seed cannot be reset to 3"):
            model.reset_rng(3)
        with pytest.raises(CooplabError, match="cannot add an agent of the class Agent"):
            mesa.Agent(model)
        assert self.get_state_after(5, model) == self.get_state_after(5)

    def test_parameter_cannot_be_a_property(self):
        model_class = type("PropertyModel", (self.model_class,), {self.live_parameter: property(lambda model: 1)})
        with pytest.raises(CooplabError, match=f"{self.live_parameter} cannot be a property"):
            self.create_model(model_class)

    def test_ignored_parameter_warns(self):
        with pytest.warns(UnusedParameter, match="rewiring") as warnings:
            assert self.create_model(rewiring=0.5).summary()["rewiring"] is None
        assert warnings[0].filename == __file__

    def test_numpy_seed_preserves_all_its_digits(self):
        assert self.create_model(rng=np.int64(2**62 + 1)).seed == 2**62 + 1

    def test_mesa_has_no_unreviewed_public_members(self):
        """A member that a new release of Mesa adds may require a guard."""
        assert list_public_members(mesa.Agent) == {
            *("advance", "create_agents", "from_dataframe", "random", "remove", "rng", "scenario", "step"),
        }
        grid_members = list_public_members(type(self.create_model().grid))
        move_methods = {name for name in grid_members if name.startswith(("move", "place", "swap"))}
        assert move_methods <= {"move_agent", "move_agent_to_one_of", "move_to_empty", "place_agent", "swap_pos"}

    # Agent and AgentSet.

    def test_method_is_called_whether_replaced_on_subclass_instance_or_class(self, monkeypatch):
        builtin_class, caller_indices = self.model_class.agent_class, []
        original_method = getattr(builtin_class, self.agent_method)
        expected = self.get_state_after(5)

        def record_call(agent, *arguments):
            caller_indices.append(agent.index)
            return original_method(agent, *arguments)

        def assert_called(model):
            caller_indices.clear()
            assert self.get_state_after(5, model) == expected
            assert 0 in caller_indices

        assert_called(
            self.create_model(agent_class=type("SpyAgent", (builtin_class,), {self.agent_method: record_call}))
        )
        model = self.create_model()
        setattr(model.seats[0], self.agent_method, record_call.__get__(model.seats[0]))
        assert_called(model)
        monkeypatch.setattr(builtin_class, self.agent_method, record_call)
        assert_called(self.create_model())

    def test_parameter_on_an_agent_class_is_rejected_unless_the_class_reads_it(self):
        builtin_class, name = self.model_class.agent_class, self.live_parameter

        class InstanceAttributeAgent(builtin_class):
            def __init__(self, model, index):
                super().__init__(model, index)
                setattr(self, name, 0.0)

        for agent_class in type("ClassAttributeAgent", (builtin_class,), {name: 0.0}), InstanceAttributeAgent:
            with pytest.raises(CooplabError, match=f"{agent_class.__name__}.{name} would be ignored"):
                self.create_model(agent_class=agent_class)
        members = {name: 0.25, "get_value": eval(f"lambda self: self.{name}")}
        model = self.create_model(agent_class=type("ReadingAgent", (builtin_class,), members))
        assert model.seats[0].get_value() == 0.25

    def test_agent_attribute_is_a_view_of_the_model_state(self):
        model, source_model = self.create_model(), self.create_model(rng=2)
        for agent, value in zip(model.seats, source_model.agents.get(self.state_attribute), strict=True):
            setattr(agent, self.state_attribute, value)
        assert model.cooperation == source_model.cooperation != self.create_model().cooperation
        members = {self.state_attribute: property(lambda agent: True)}
        with pytest.raises(CooplabError, match=f"overrides {self.state_attribute}, which the engine reads from"):
            self.create_model(agent_class=type("PropertyAgent", (self.model_class.agent_class,), members))

    def test_agent_set_supports_queries_and_reordering(self):
        model = self.create_model()
        agents = model.agents
        agents.set("label", "test")
        assert agents.groupby("label").count() == {"test": model.players} == {"test": len(agents.shuffle())}
        assert agents.select(lambda agent: agent.index < 3).get("index") == [0, 1, 2]
        assert agents.agg("index", max) == agents.sort("index").to_list()[0].index == model.players - 1
        agents.shuffle(inplace=True)
        assert self.get_state_after(5, model) == self.get_state_after(5, self.create_model(engine="agents"))

    def test_agent_set_rejects_ineffective_edits(self):
        model = self.create_model()
        agents, first_agent = model.agents, model.seats[0]
        for edit, message in (
            (lambda: agents.set(self.live_parameter, self.live_value), "is the same for all players"),
            (lambda: agents.select(at_most=2, inplace=True), "cannot be added or removed"),
            (lambda: agents.remove(first_agent), "cannot be added or removed"),
            (lambda: agents.discard(first_agent), "cannot be added or removed"),
            (lambda: agents.do("remove"), "cannot be removed"),
            (lambda: setattr(first_agent, "pos", 5), "pos is read-only"),
        ):
            with pytest.raises(CooplabError, match=message):
                edit()
        assert len(model.agents) == model.players

    # Grid.

    def test_grid_is_read_only(self):
        model = self.create_model()
        agent, second_agent = model.seats[:2]
        options = {"moore": False} if model.space.is_lattice else {}
        assert set(model.grid.get_neighbors(agent.pos, **options)) == set(agent.neighbours)
        arguments_by_method = {
            "move_agent": (agent, second_agent.pos),
            "place_agent": (agent, second_agent.pos),
            "remove_agent": (agent,),
        }
        if model.space.is_lattice:
            arguments_by_method |= {
                "swap_pos": (agent, second_agent),
                "move_to_empty": (agent,),
                "move_agent_to_one_of": (agent, [second_agent.pos]),
            }
        for method_name, arguments in arguments_by_method.items():
            with pytest.raises(CooplabError, match="cannot move"):
                getattr(model.grid, method_name)(*arguments)

    def test_graph_is_read_only_and_its_copy_is_not(self):
        game = {name: value for name, value in self.parameters.items() if name == "game"}
        graph = self.model_class(**game, network=nx.path_graph(4)).graph
        for edit in lambda: graph.add_edge(0, 3), lambda: graph.remove_node(0), lambda: graph[0][1].update(weight=2):
            with pytest.raises(CooplabError, match="edges are fixed"):
                edit()
        graph_copy = graph.copy()
        graph_copy.add_edge(0, 3)
        assert graph_copy.number_of_edges() == 4

    # DataCollector and batch_run.

    def test_agent_records_are_indexed_by_round(self):
        model = self.create_model()
        model.datacollector = mesa.DataCollector({"level": "cooperation"}, {"player": "index"})
        for _ in range(3):
            model.advance(10)
        records = model.datacollector.get_agent_vars_dataframe()
        assert records.index.get_level_values("Step").unique().tolist() == [10, 20, 30]
        assert model.datacollector.model_vars["level"][-1] == model.cooperation

    @pytest.mark.parametrize(("max_steps", "is_finished"), [(1000, True), (10, False)])
    def test_batch_run_row_reports_whether_the_run_finished(self, max_steps, is_finished):
        parameters = self.parameters | {"rounds": 30, "rounds_per_step": 1}
        (row,) = mesa.batch_run(self.model_class, parameters, rng=[1], max_steps=max_steps, display_progress=False)
        assert row["finished"] == is_finished == (row["round"] == 30)

    # Checkpoints and copies.

    @pytest.mark.parametrize("copy_model", [save_and_load, copy.deepcopy])
    def test_copy_preserves_user_state(self, copy_model):
        name, value = self.live_parameter, self.live_value

        class StatefulModel(self.model_class):
            def __init__(self, scale=1, **parameters):
                super().__init__(**parameters)
                self.scale, self.draws = scale, []
                self.schedule_event(self.change_parameter, at=15)

            def change_parameter(self):
                setattr(self, name, value)

            def step(self):
                super().step()
                self.draws.append((self.scale * self.random.random(), self.rng.random()))

            def measures(self):
                return super().measures() | {"last_draw": self.draws[-1][0] if self.round else None}

        model = self.create_model(StatefulModel, scale=3)
        model.seats[2].label = "test"
        model.advance(10)
        model_copy = copy_model(model)
        model.advance(10)
        model_copy.advance(10)
        assert get_state(model_copy) == get_state(model)
        assert (model_copy.draws, model_copy.change_log) == (model.draws, model.change_log)
        assert (model_copy.time, model_copy.steps) == (20, 2)
        assert (getattr(model_copy, name), model_copy.seats[2].label) == (value, "test")
        assert model_copy.series().equals(model.series())

    def test_unencodable_attribute_is_rejected(self):
        model = self.create_model()
        assert get_state(pickle.loads(pickle.dumps(model))) == get_state(model)
        model.file = io.BytesIO()
        with pytest.raises(CooplabError, match=r"cannot save \w+\.file: a checkpoint cannot hold a BytesIO"):
            model.to_checkpoint()

    # The change log.

    def test_change_log_reproduces_the_run_and_appears_in_every_output(self):
        model, replayed_model = self.create_model(), self.create_model()
        model.advance(10)
        setattr(model, self.live_parameter, self.live_value)
        model.advance(10)
        (change,) = save_and_load(model).change_log
        replayed_model.advance(change.round)
        replayed_model.apply(change)
        replayed_model.advance(10)
        assert get_state(replayed_model) == get_state(model)
        assert model.series()[self.live_parameter].tolist() == [change.before, change.before, self.live_value]
        assert model.summary()["changes"][0]["round"] == 10
        assert f"{change} at round 10" in repr(model)
        assert "at round 10" in " ".join(model.plot().get_suptitle().split())


class TestPunishment(ModelContract):
    model_class, parameters = PunishmentModel, {"size": 5}
    live_parameter, live_value = "cost", 3.0
    agent_method, state_attribute = "choose", "cooperates"


class TestGame(ModelContract):
    model_class, parameters = GameModel, {"game": "reputation", "size": 5}
    live_parameter, live_value = "weight", 0.9
    agent_method, state_attribute = "choose", "cooperates"


class TestImitation(ModelContract):
    model_class, parameters = ImitationModel, {"size": 7, "noise": 5}
    live_parameter, live_value = "temptation", 3.0
    agent_method, state_attribute = "payoff", "cooperates"


class TestDualProcess(ModelContract):
    model_class, parameters = DualProcessModel, {"players": 12}
    live_parameter, live_value = "benefit", 0.5
    agent_method, state_attribute = "choose", "strategy"
