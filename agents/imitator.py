"""A player who copies neighbours with higher payoffs."""

from .rule_player import RulePlayer


class Imitator(RulePlayer):
    """An imitating agent. `rule="best"` calls `step` and `advance`; the other rules call `imitate` in turns.

    The formulas are in rules/imitators/. If a subclass overrides a method, the model uses the agents engine.
    """

    def payoff(self) -> float:
        """Return the payoff summed over the games with all neighbours, for their current actions."""
        return self._runtime.evaluate_rule("payoff", self.index)  # type: ignore[no-any-return]

    def imitate(self, turn: int) -> None:
        """Apply the imitation rule, which may copy a neighbour's action."""
        self._runtime.begin_turn(turn, self.index)
        self._compute_variable("action")

    def step(self) -> None:
        """Play one game with each neighbour."""
        for name in self._runtime.game.schedule.stages[0]:
            self._compute_variable(name)

    def advance(self) -> None:
        """Take the action with the highest payoff in the neighbourhood."""
        self._compute_variable("action")

    def _compute_variable(self, name: str) -> None:
        self._store_variable(name, self.payoff() if name == "payoff" else self._runtime.evaluate_rule(name, self.index))
