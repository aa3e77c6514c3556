"""A softmax policy: an action's probability is proportional to exp(Q value / temperature)."""

import math
from typing import Annotated

from pydantic import Field


def policy(
    q_c: float,
    q_d: float,
    luck: float,
    temperature: Annotated[float, Field(gt=0, le=10, description="How much players explore")] = 0.1,
) -> bool:
    return luck < 1 / (1 + math.exp((q_d - q_c) / temperature))
