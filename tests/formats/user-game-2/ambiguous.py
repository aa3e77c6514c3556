"""Version 0.2.0 ran this file. A new run of it is refused, since it leaves several decisions open."""

schedule = "random"
absorbing = True
size = 30


def action(previous_action, previous_payoff, best_previous_action, best_previous_payoff, luck, precision=0.02):
    if luck < precision:
        return 1 - previous_action
    return best_previous_action if best_previous_payoff >= previous_payoff else previous_action


def payoff(cooperates, count_c, luck, temptation=1.25):
    return count_c * (1 if cooperates else temptation) + (luck < 0.1)


def observed(previous_partner_action) -> int:
    return previous_partner_action
