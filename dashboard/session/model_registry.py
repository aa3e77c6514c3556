"""The registry of the server's models. It validates every value from a URL, a control or an upload."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from ...errors import CooplabError, format_unknown_name
from ...models.checkpoint.copying import restart_model
from ...models.parameters.common import Parameters
from ...models.parameters.model_spec import ModelSpec
from ...models.parameters.validation import READ_OPTIONS
from ...models.registry import MODEL_SPECS, find_model, get_model_class, list_model_names
from .. import limits
lazy from ...models.base.model import Model
lazy from ...networks.space import Space

SERVER_ONLY_PARAMETERS = ("rules", "game", "groups", "engine", "threads", "rounds", "rounds_per_step", *READ_OPTIONS)
"""The parameters that a browser may not set. `rules`, `game` and `groups` are file paths."""
UNLIMITED_ROUNDS = 10**12
"""An unreachable `rounds` value, for a model that stops at `rounds` or reports averages from half of it."""
MAX_PREVIOUS_VERSIONS = 16


@dataclass(eq=False)
class ModelEntry:
    name: str
    spec: ModelSpec
    code: Mapping[str, object] = field(default_factory=dict)
    """The value of `game` or `rules`, by parameter name."""
    prototype: Model | None = None
    """A user's model, whose class and agent class every run uses."""
    version: str = ""
    """A digest of the file at `source_path`."""

    @cached_property
    def default_parameters(self) -> Parameters:
        """The default parameters. They hold the loaded code, so a later edit to its file does not affect this entry."""
        parameters: Parameters = self.spec.parameter_schema.from_mapping(self.code)
        overrides = {"threads": 1} if "threads" in vars(parameters) else {}
        if not self.spec.default_rounds:
            overrides["rounds"] = UNLIMITED_ROUNDS
        return parameters.with_values(**overrides)

    @property
    def source_path(self) -> Path | None:
        return next((value for value in self.code.values() if isinstance(value, Path)), None)

    def is_editable(self, name: str) -> bool:
        """Return whether a browser may set the parameter `name`."""
        return name not in SERVER_ONLY_PARAMETERS or name in self.default_parameters.user_parameter_names

    def filter_editable_values[T](self, values: Mapping[str, T]) -> dict[str, T]:
        return {name: value for name, value in values.items() if self.is_editable(name)}

    def validate_values(self, values: Mapping[str, object]) -> Parameters:
        named_spaces = self.default_parameters.named_spaces
        for name, value in values.items():
            if not self.is_editable(name):
                raise CooplabError(f"{name} cannot be set in the dashboard")
            # Any other string would be opened as a path. Only an upload produces a Space.
            if name == "network" and not isinstance(value, Space) and value not in named_spaces:
                raise CooplabError(f"network must be {', '.join(named_spaces)} or an uploaded file, not {value!r:.40}")
        parameters = self.default_parameters.with_values(**values)
        limits.check_size(parameters)
        return parameters

    def update_parameters(self, parameters: Parameters, changes: Mapping[str, object]) -> Parameters:
        return self.validate_values({**self.filter_editable_values(parameters.get_explicit_values()), **changes})

    def create_model(self, parameters: Parameters, seed: int) -> Model:
        if self.prototype is None:
            return get_model_class(self.spec.name).from_parameters(parameters, seed)
        return restart_model(self.prototype, parameters, seed)

    def compile_model(self) -> None:
        """Play one round with the default parameters, which raises if the user's code is invalid."""
        model = self.create_model(self.default_parameters, 0)
        model.advance(1)
        model.presenter.inspect_player(0)


MODEL_ENTRIES = {name: ModelEntry(name, *find_model(name)) for name in list_model_names()}
"""The registered models, keyed by name. The first entry is the default model."""
_previous_entries: list[ModelEntry] = []


def get_model_entry(name: str) -> ModelEntry:
    if name not in MODEL_ENTRIES:
        raise CooplabError(format_unknown_name("model", name[:40], MODEL_ENTRIES))
    return MODEL_ENTRIES[name]


def find_entry_version(name: str, version: str) -> ModelEntry | None:
    entries = [*MODEL_ENTRIES.values(), *_previous_entries]
    return next((entry for entry in entries if (entry.name, entry.version) == (name, version)), None)


def compute_file_version(path: Path) -> str:
    """Return a digest of the file at `path`, or "" if it is unreadable. Loading the file then reports the cause."""
    try:
        return hashlib.sha256(path.read_bytes()).hexdigest()[:8]
    except OSError:
        return ""


def register_rules(path: Path) -> None:
    spec = MODEL_SPECS["punishment"]
    MODEL_ENTRIES[spec.name] = ModelEntry(spec.name, spec, {"rules": path}, version=compute_file_version(path))


def register_game(name: str) -> None:
    """Register `name`, which is a model, a catalogue game or a game file, as the default entry."""
    spec, code = find_model(name)
    path = Path(name)
    register_default_entry(
        MODEL_ENTRIES.get(name) or ModelEntry(path.name, spec, code, version=compute_file_version(path))
    )


def register_default_entry(entry: ModelEntry) -> None:
    other_entries = {name: model_entry for name, model_entry in MODEL_ENTRIES.items() if name != entry.name}
    MODEL_ENTRIES.clear()
    MODEL_ENTRIES.update({entry.name: entry} | other_entries)


def register_new_version(entry: ModelEntry) -> None:
    """Register `entry`, and retain the version that it replaces for URLs that compare with that version."""
    _previous_entries[:] = [*_previous_entries, MODEL_ENTRIES[entry.name]][-MAX_PREVIOUS_VERSIONS:]
    MODEL_ENTRIES[entry.name] = entry
