"""One combination of a sweep's parameter values, and the seeds of its replicates."""

import hashlib
import json
from dataclasses import replace
from typing import Any

from ...models.parameters.common import Parameters
from .job import Job

type Wave = list[tuple[Point, int]]
"""All the points that a sweep has selected so far, each with its replicate count."""


class Point:
    def __init__(self, job: Job) -> None:
        self.job = job
        self.parameters: Parameters = job.model_spec.parameter_schema.from_mapping(job.explicit_values)
        """The parameters in the sweep file. Unlike `job.parameters`, they ignore `lengthen`."""
        user_classes = {"class": job.user_model, "agent": job.user_agent}
        self.identity = self.parameters.get_identity() | job.user_arguments
        self.identity |= {role: user_class.identity for role, user_class in user_classes.items() if user_class}
        walk = {"walk": [job.walk_parameter, job.walk_values]} if job.walk_parameter else {}
        canonical_json = json.dumps([job.model_name, self.identity | walk], sort_keys=True)
        self.key = hashlib.sha256(canonical_json.encode()).hexdigest()[:20]

    def to_dict(self) -> dict[str, Any]:
        return self.parameters.to_dict() | self.job.user_arguments

    def with_value(self, name: str, value: float) -> Point:
        job = self.job
        if name in job.user_arguments:
            return Point(replace(job, user_arguments=job.user_arguments | {name: value}))
        return Point(replace(job, explicit_values=job.explicit_values | {name: value}))


def derive_run_seed(sweep_seed: int, point_key: str, replicate: int) -> int:
    """Hash the arguments to a 48-bit seed, which a spreadsheet stores without rounding."""
    return int.from_bytes(hashlib.sha256(f"{sweep_seed}/{point_key}/{replicate}".encode()).digest()[:6])
