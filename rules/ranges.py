"""Annotations that limit a parameter, as in `share: Chance = 0.3`."""

from typing import Annotated

from pydantic import Field

Chance = Annotated[float, Field(ge=0, le=1)]
Positive = Annotated[float, Field(gt=0)]
