"""The punishment model in idiomatic Mesa: the baseline for `step()` and the agents engine."""

from typing import Any

import mesa
from mesa.space import MultiGrid


class Learner(mesa.Agent):
    def __init__(self, model: IdiomaticModel) -> None:
        super().__init__(model)
        self.q_table = [[self.random.random(), self.random.random()] for _ in range(6)]
        self.cooperates, self.punishes, self.state = self.random.random() < 0.5, False, 0
        self.neighbours: list[Any] = []

    def choose_action(self) -> None:
        q_c, q_d = self.q_table[self.state]
        if self.random.random() < 0.01:
            self.cooperates = self.random.random() < 0.5
        elif q_c != q_d:
            self.cooperates = q_c > q_d
        self.punishes = self.cooperates and self.random.random() < 0.2

    def update_q_table(self) -> None:
        reward = 0.0
        for neighbour in self.neighbours:
            if self.cooperates:
                reward += 1 if neighbour.cooperates else -0.1 - 0.5 * self.punishes
            elif neighbour.cooperates:
                reward += 1.1 - 1.0 * neighbour.punishes
        state = self.cooperates + sum(neighbour.cooperates for neighbour in self.neighbours)
        row, action = self.q_table[self.state], 0 if self.cooperates else 1
        row[action] += 0.1 * (reward + 0.9 * max(self.q_table[state]) - row[action])
        self.state = state


class IdiomaticModel(mesa.Model):
    def __init__(self, size: int) -> None:
        super().__init__(rng=1)
        self.grid = MultiGrid(size, size, torus=True)
        for _, position in self.grid.coord_iter():
            self.grid.place_agent(Learner(self), position)
        for agent in self.agents:
            agent.neighbours = self.grid.get_neighbors(agent.pos, moore=False)
        reporters = {"cooperation": lambda m: sum(a.cooperates for a in m.agents) / len(m.agents)}
        for s in range(6):
            reporters[f"density_{s}"] = lambda m, s=s: sum(a.state == s for a in m.agents) / len(m.agents)
            reporters[f"delta_q_{s}"] = lambda m, s=s: (
                sum(a.q_table[s][0] - a.q_table[s][1] for a in m.agents) / len(m.agents)
            )
        self.datacollector = mesa.DataCollector(reporters)

    def step(self) -> None:
        self.agents.do("choose_action")
        self.agents.do("update_q_table")
        self.datacollector.collect(self)
