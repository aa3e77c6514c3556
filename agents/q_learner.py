"""A player who learns from its own rewards, and may pay to fine defectors (Zhao et al., arXiv:2401.16073)."""

from ..rules import q_learning
from ..rules.actions import Action
from .player import is_cooperation
from .punishment_player import PunishmentPlayer, replaceable
from .rule_player import COOPERATE, DEFECT


class QLearner(PunishmentPlayer):
    """A Q-learning agent. All players finish each stage (`step`, `play`, `advance`) before any starts the next.

    A subclass may override any method. The model then uses the agents engine. A method that is marked `replaceable`
    calls the function of that name in a `rules=` file instead, if there is one.
    """

    def step(self) -> None:
        """Choose an action, and whether to punish."""
        self._set_action(COOPERATE if is_cooperation(self.choose(), "the result of choose()") else DEFECT)
        self._set_punishment(self.decide_to_punish())

    def play(self) -> None:
        """Play one game with each neighbour."""
        self._set_payoff(self._compute_payoff())

    def advance(self) -> None:
        """Update the Q table, and enter the next state."""
        next_state = self._validate_state(self.observe())
        self.learn(self.reward(), next_state)
        self._set_state(next_state)

    def take_turn(self, turn: int) -> None:
        """Play all three stages for this player alone, as turn number `turn` of the random schedule."""
        self._runtime.begin_turn(turn, self.index)
        self.step()
        self.play()
        self.advance()

    @replaceable("policy")
    def choose(self) -> bool | Action:
        """Return whether to cooperate, ε-greedily.

        The choice is random when exploring, and otherwise has the higher Q value in this state.
        """
        state = self.state
        return bool(
            q_learning.policy(
                q_c=self._entries[state, COOPERATE],
                q_d=self._entries[state, DEFECT],
                cooperated=self.cooperates,
                luck=self._inputs.draw_policy_luck(self.index),
                exploration=self._inputs.exploration,
            )
        )

    @replaceable("punishment")
    def decide_to_punish(self) -> bool:
        """Return whether to fine all defecting neighbours. Only a cooperator's decision counts."""
        return bool(
            q_learning.punishment(
                cooperates=self.cooperates,
                luck=self._inputs.draw_punishment_luck(self.index),
                punish_probability=self._inputs.punish_probability,
            )
        )

    @replaceable("payoff")
    def _compute_payoff(self) -> float:
        """Return the payoff summed over the games with all neighbours, minus fines and the cost of punishing."""
        inputs = self._inputs
        cooperating = inputs.count_cooperating(self.index)
        return q_learning.payoff(
            cooperates=self.cooperates,
            punishes=self.punishes,
            cooperating=cooperating,
            defecting=len(self.neighbour_indices) - cooperating,
            punishing=inputs.count_punishing(self.index),
            payoff_cc=inputs.payoff_cc,
            payoff_cd=inputs.payoff_cd,
            payoff_dc=inputs.payoff_dc,
            payoff_dd=inputs.payoff_dd,
            fine=inputs.fine,
            cost=inputs.cost,
        )

    @replaceable("state")
    def observe(self) -> int:
        """Return the next state: the number of cooperators among the neighbours and the player itself."""
        return q_learning.state(cooperates=self.cooperates, cooperating=self._inputs.count_cooperating(self.index))

    @replaceable("reward")
    def _compute_reward(self) -> float:
        """Return the payoff, or under `reward="mean"` its mean over the neighbours."""
        payoff = self._inputs.to_precision(self.payoff)
        return q_learning.reward(payoff=payoff, degree=len(self.neighbour_indices), averaged=self._inputs.averaged)

    def learn(self, reward: float, next_state: int) -> None:
        """Move the played action's Q value toward `reward` plus the discounted maximum Q value of `next_state`."""
        q_table, state = self._entries, self.state
        action = COOPERATE if self.cooperates else DEFECT
        next_state = self._validate_state(next_state)
        if "update" in self._inputs.replaced_rules:
            new_q = self._apply_replaced_update(reward, next_state)
        else:
            new_q = q_learning.update(
                q=q_table[state, action],
                reward=self._inputs.to_precision(reward),
                next_c=q_table[next_state, COOPERATE],
                next_d=q_table[next_state, DEFECT],
                learning_rate=self._inputs.learning_rate,
                discount=self._inputs.discount,
            )
        q_table[state, action] = self._runtime.validate_value("update", float(new_q), self.index)
