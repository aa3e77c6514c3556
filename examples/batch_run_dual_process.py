"""The S-curve of intuitive cooperation, with Mesa's batch_run."""

import mesa
import pandas as pd

from cooplab.models import DualProcessModel

if __name__ == "__main__":
    parameters = {"degree": [2, 8], "repeat_probability": [0.0, 0.2, 0.4, 0.6, 0.8, 1.0]}
    parameters["rounds_per_step"] = [10_000]  # one step per run, because Mesa's per-step overhead would dominate
    rows = mesa.batch_run(DualProcessModel, parameters, rng=list(range(10)))
    print(pd.DataFrame(rows).pivot_table("p_intuitive", "repeat_probability", "degree"))
