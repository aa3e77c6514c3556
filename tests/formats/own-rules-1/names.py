"""Its parameters have names that cooplab may want for itself."""


def reward(payoff, neighbour_payoff, schedule=0.3, neighbours=2, index=0.7, action=0.1, mean_payoff=0.2, layout=True):
    return payoff * index + schedule * neighbour_payoff / neighbours + (action if layout else mean_payoff)


def policy(q_c, q_d, luck, state, game=0.02, finished=0.5, space=1, best_guess=0.01):
    return luck < game * finished if luck < game else q_c + best_guess * state * space > q_d
