"""Cooperation against the cost of punishing, with Mesa's batch_run."""

import mesa
import pandas as pd

from cooplab.models import PunishmentModel

if __name__ == "__main__":
    parameters = {"size": 20, "rounds": 200_000, "fine": 1.0, "cost": [0.2, 0.4, 0.8]}
    rows = mesa.batch_run(PunishmentModel, parameters, rng=[1, 2], number_processes=2)
    print(pd.DataFrame(rows).groupby("cost")["cooperation_mean"].mean())
