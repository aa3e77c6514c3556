"""Calls the paper's functions, and takes one over as it is."""

from cooplab.rules import imitation
from cooplab.rules.q_learning import payoff as usual_payoff
from cooplab.rules.q_learning import reward  # noqa: F401
from cooplab.rules.q_learning import update as usual_update


def payoff(cooperates, punishes, cooperating, defecting, punishing, temptation, fine, cost, bonus=0.125):
    usual = usual_payoff(
        cooperates, punishes, cooperating, defecting, punishing, 1.0, -temptation, 1 + temptation, 0.0, fine, cost
    )
    return usual + bonus * cooperates


def punishment(luck, fine, cost):
    return imitation.fermi_adopts(cost, fine - 1, 0.5, luck)


def update(q, reward, next_c, next_d, learning_rate, discount):
    return usual_update(q, reward, next_c, next_d, learning_rate / 2, discount)
