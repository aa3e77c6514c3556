"""Validates a sweep definition and expands it into points."""

import itertools
import json
import math
from collections.abc import Collection
from dataclasses import replace
from pathlib import Path
from typing import Any

from ...errors import CooplabError
from ...models.parameters.common import Parameters, format_ignored_parameters
from ...models.registry import MODEL_SPECS, find_model
from .input_files import InputFileLoader
from .job import Job
from .point import Point
from .sweep_files import MAX_POINTS, expand_values
from .sweep_schema import AverageOptions, RecordOptions, RefineOptions, SearchOptions, StopOptions, SweepDefinition
from .user_classes import UserClass

MAX_ROWS = 2_000_000


class Sweep:
    def __init__(
        self, definition: SweepDefinition, base_directory: Path, stored_identities: Collection[str] = ()
    ) -> None:
        definition.check_compatibility()
        self.definition, self.base_directory = definition, base_directory
        self.source_file: tuple[Path, bytes] | None = None
        """The path and content of the sweep file, if there is one."""
        self.search = None if definition.search is None else SearchOptions.from_mapping(definition.search)
        self.refine = None if definition.refine is None else RefineOptions.from_mapping(definition.refine)
        self.axes = {name: expand_values(name, values) for name, values in definition.vary.items()}
        self._walks = {name: expand_values(name, values) for name, values in definition.walk.items()}
        self._varied_names = [*self.axes, *self._walks, *([self.search.parameter] if self.search else [])]
        self._check_structure()

        template = self._template_job = self._create_template_job(base_directory)
        self.model_spec = template.model_spec
        self._user_argument_names = template.user_model.get_argument_names() if template.user_model else set()
        self._file_loader = InputFileLoader(
            self.model_spec.parameter_schema, base_directory, template.explicit_values, stored_identities
        )
        grid = {name: [value] for name, value in definition.fixed.items()} | self.axes
        if self.search:
            grid[self.search.parameter] = [self.search.start]
        self.points = [
            self._create_point(dict(zip(grid, values, strict=True))) for values in itertools.product(*grid.values())
        ]
        """The full grid, in which the last parameter of [vary] changes fastest. A search starts from each point."""
        self._check_points()

    @property
    def run_count(self) -> int:
        """The total number of runs, which is an upper bound for a search or a refinement."""
        return len(self.points) * self._max_runs_per_point

    @property
    def default_measure(self) -> str:
        return self.points[0].job.default_measure

    @property
    def ignored_parameters(self) -> list[str]:
        """The parameters in [fixed] that have no effect at any point."""
        ignored_names = set.intersection(*(set(point.parameters.get_ignored_parameters()) for point in self.points))
        return [name for name in self.definition.fixed if name in ignored_names - self._user_argument_names]

    def get_notes(self) -> list[str]:
        return list(filter(None, [format_ignored_parameters(self.ignored_parameters)]))

    @property
    def _max_runs_per_point(self) -> int:
        return self.search.most_runs if self.search else self.definition.replicates

    def _check_structure(self) -> None:
        """Run the checks that require no model, which bound the size of the grid before it is expanded."""
        names = [*self.definition.fixed, *self._varied_names]
        if duplicate_names := [name for name in names if names.count(name) > 1]:
            raise CooplabError(f"{duplicate_names[0]} appears in more than one of [fixed], [vary], [walk] and [search]")
        if top_level_names := {"seed", "rng", "replicates"} & set(names):
            raise CooplabError(
                f"{top_level_names.pop()} is not a model parameter: seed and replicates are top-level keys"
            )
        point_count = math.prod(map(len, self.axes.values()))
        leg_count = max((2 * len(values) - 1 for values in self._walks.values()), default=1)
        row_count = point_count * self._max_runs_per_point * leg_count
        if point_count > MAX_POINTS or row_count > MAX_ROWS:
            raise CooplabError(
                f"{point_count:,} combinations and {row_count:,} rows exceed the limits of "
                f"{MAX_POINTS:,} and {MAX_ROWS:,}"
            )
        if self.refine and not (len(self.axes) == 2 and all(map(_is_increasing_axis, self.axes.values()))):
            raise CooplabError(
                "[refine] requires two parameters in [vary], each with two or more increasing numbers; "
                f"[vary] has {', '.join(self.axes) or 'none'}"
            )

    def _create_template_job(self, base_directory: Path) -> Job:
        """Create the `Job` with the settings that all points share."""
        definition, user_model = self.definition, None
        if ".py:" in definition.model:
            user_model = UserClass.read(definition.model, base_directory)
            model_class = user_model.load()
            if not hasattr(model_class, "model_spec"):
                raise CooplabError(
                    f"{user_model.name} must be a subclass of a cooplab model, which can be checkpointed"
                )
            model_spec, code_values = MODEL_SPECS[model_class.model_spec.name], {}
            if model_spec.code_parameter and (code := getattr(model_class, model_spec.code_parameter, None)):
                code_values = {model_spec.code_parameter: code}
        else:
            model_spec, code_values = find_model(definition.model, base_directory)
            if duplicate_names := code_values.keys() & {*definition.fixed, *self.axes}:
                raise CooplabError(f"{duplicate_names.pop()} is already set by model = {definition.model!r}")
        record = RecordOptions.from_mapping(definition.record)
        if record.nucleation and self._walks:
            raise CooplabError("nucleation in [record] cannot be combined with [walk]")
        return Job(
            model_spec.name,
            code_values,
            record,
            average=None if definition.average is None else AverageOptions.from_mapping(definition.average),
            stop=None if definition.stop is None else StopOptions.from_mapping(definition.stop),
            lengthen=definition.lengthen,
            user_model=user_model,
            user_agent=UserClass.read(definition.agent, base_directory) if definition.agent else None,
        )

    def _create_point(self, grid_values: dict[str, Any]) -> Point:
        template, schema = self._template_job, self.model_spec.parameter_schema
        initial_walk_values = {name: values[0] for name, values in self._walks.items()}
        values = self._file_loader.load_files(template.explicit_values | grid_values | initial_walk_values)
        code_values = {name: value for name, value in values.items() if name == schema.code_parameter}
        user_argument_names = self._user_argument_names - vars(schema.from_mapping(code_values)).keys()
        user_arguments = {
            name: _check_user_argument(name, values.pop(name)) for name in list(values) if name in user_argument_names
        }
        parameters = schema.from_mapping(values)
        self._check_parameters(parameters)

        explicit_values = parameters.get_explicit_values()
        if "threads" in vars(parameters) and not template.user_model:
            explicit_values = {"threads": 1} | explicit_values  # the worker processes already occupy all cores
        job = replace(template, explicit_values=explicit_values, user_arguments=user_arguments)
        if job.average and "measures" not in job.average.model_fields_set:
            job = replace(
                job, average=job.average.model_copy(update={"measures": (self._get_averaged_measure(parameters),)})
            )
        return Point(self._add_walk(job, parameters) if self._walks else job)

    def _get_averaged_measure(self, parameters: Parameters) -> str:
        """Return the default measure of [average]: "cooperation" if the game defines it."""
        measure = self.model_spec.get_default_measure(parameters)
        return "cooperation" if measure == self.model_spec.default_measure else measure

    def _check_parameters(self, parameters: Parameters) -> None:
        model_name, lengthen = self.definition.model, self.definition.lengthen
        if not self.model_spec.has_actions(parameters):
            for name in "clusters", "nucleation", "policies":
                if getattr(self._template_job.record, name):
                    raise CooplabError(f"{name} in [record] requires one action per player; {model_name} has none")
        if parameters.rounds is None and self.model_spec.default_rounds is not None:
            raise CooplabError("rounds is missing: add, for example, rounds = 100_000 under [fixed]")
        if lengthen and not self.model_spec.can_walk(parameters):
            raise CooplabError(f"lengthen is not supported: with these settings, {model_name} cannot run past rounds")
        if lengthen and lengthen <= (parameters.rounds or lengthen):
            raise CooplabError(f"lengthen ({lengthen:,}) must be above rounds ({parameters.rounds or 'unset'})")

    def _add_walk(self, job: Job, parameters: Parameters) -> Job:
        (name, values), *other_walks = self._walks.items()
        if other_walks or len(values) < 2:
            raise CooplabError(f"[walk] requires one parameter with at least two values, not {self._walks!r:.80}")
        declaration = parameters.get_declarations().get(name)
        is_live_float = declaration and declaration.live and declaration.value_type is float
        if not (is_live_float and self.model_spec.can_walk(parameters)):
            raise CooplabError(f"{name} cannot be walked: it must be a real number that can change during a run")
        values = [getattr(parameters.with_values(**{name: value}), name) for value in values]
        if len(set(values)) < len(values) or values not in (sorted(values), sorted(values, reverse=True)):
            raise CooplabError(
                f"the values of {name} in [walk] must be strictly monotonic, not {values!r:.60}; "
                "the return path is added automatically"
            )
        return replace(job, walk_parameter=name, walk_values=(*values, *values[-2::-1]))

    def _check_points(self) -> None:
        if len({point.key for point in self.points}) < len(self.points):
            raise CooplabError("two combinations in [vary] are the same run: remove the repeated or neutral value")
        for name in self._varied_names:
            is_unused = all(name in point.parameters.get_unused_parameters() for point in self.points)
            if is_unused and name not in self._user_argument_names:
                raise CooplabError(f"{name} has no effect with these settings, so it cannot be varied")
        first_point = self.points[0]
        if self.search:
            name = self.search.parameter
            is_user_argument = name in first_point.job.user_arguments
            if not is_user_argument and first_point.parameters.get_declarations()[name].value_type is not float:
                raise CooplabError(f"{name} cannot be searched: it must be a real-valued parameter")
            first_point.with_value(name, self.search.to)  # validates the upper bound
        if snapshot_rounds := self._template_job.record.snapshot_rounds:
            leg_count = max(1, len(first_point.job.walk_values))
            max_rounds = leg_count * max(point.job.parameters.rounds or math.inf for point in self.points)
            if min(snapshot_rounds) > max_rounds:
                raise CooplabError(
                    f"snapshots start at round {min(snapshot_rounds):,}, but the longest run has {max_rounds:,} rounds"
                )


def _check_user_argument(name: str, value: object) -> object:
    """Return `value`, or raise if it is not JSON-serializable, as a point's key and stored parameters require."""
    try:
        json.dumps(value, sort_keys=True)
    except TypeError, ValueError:
        raise CooplabError(
            f"{name} must be a number, a string, or a list or table of those, not {value!r:.60}"
        ) from None
    return value


def _is_increasing_axis(values: list[Any]) -> bool:
    return len(values) > 1 and all(isinstance(value, int | float) for value in values) and values == sorted(values)
