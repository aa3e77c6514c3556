"""A Mesa agent subclass: one player in ten always cooperates and always punishes."""

from cooplab.agents import QLearner
from cooplab.models import PunishmentModel


class Zealot(QLearner):
    def choose(self) -> bool:
        return True

    def decide_to_punish(self) -> bool:
        return True


def create_model_with_zealots(size: int, seed: int) -> PunishmentModel:
    model = PunishmentModel(size=size, rng=seed)
    for index in model.random.sample(range(model.players), model.players // 10):
        Zealot(model, index)  # replaces that player, which selects the agents engine
    return model


if __name__ == "__main__":
    for label, model in ("without", PunishmentModel(size=10, rng=1)), ("with", create_model_with_zealots(10, 1)):
        model.advance(1000)
        print(f"{label} zealots: {model.cooperation_mean:.2f}")
