"""A tab's uploaded networks and checkpoints. A URL refers to one by its digest, and the browser stores the file."""

import hashlib
import io
import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, Self
from weakref import WeakKeyDictionary

from ...errors import CooplabError
from ...models.checkpoint.file_format import Checkpoint
from ...models.checkpoint.snapshot import Snapshot
from ...models.parameters.common import Parameters
from ...models.registry import MODEL_SPECS, get_model_class
from ...networks.options import GENERATORS, HYPERGRAPH, ReadOptions
from ...networks.readers.files import parse_network
from ...networks.space import Space
from .. import limits
from .model_registry import MODEL_ENTRIES, ModelEntry
lazy from ...models.base.model import Model

type FileType = Literal["checkpoint", "network"]

KEY_PREFIX = "upload:"
NOTEBOOK_KEY = f"{KEY_PREFIX}own"
CHECKPOINT_NETWORK_SUFFIX = ".network"
"""The suffix that converts a checkpoint's key to the key of the network in that checkpoint."""
MAX_CACHED_NETWORKS, MAX_CACHED_CHECKPOINTS = 6, 2
"""The cache capacities of each tab. The browser resends an evicted file on request."""
_MAX_UNAVAILABLE_KEYS = 8

_network_keys: WeakKeyDictionary[Space, str] = WeakKeyDictionary()


class MissingUploadError(CooplabError):
    def __init__(self, key: str) -> None:
        super().__init__(f"the file {key} is not stored in this browser; upload it again")
        self.key = key


@dataclass(eq=False)
class ImportedRun:
    """The state of a run from a checkpoint or a notebook."""

    key: str
    entry: ModelEntry
    parameters: Parameters
    seed: int
    snapshot: Snapshot
    series: Mapping[str, list[object]]
    metadata: Mapping[str, object] = field(default_factory=dict)
    """The entry `dashboard` of the checkpoint's header."""

    @classmethod
    def from_model(cls, key: str, entry: ModelEntry, model: Model) -> Self:
        return cls(key, entry, model.parameters, model.seed, Snapshot(model), model.datacollector.model_vars)


NOTEBOOK_RUNS: dict[str, ImportedRun] = {}
"""The model that was passed to `dashboard.show`, under `NOTEBOOK_KEY`."""


class Uploads:
    def __init__(self) -> None:
        self._networks: dict[str, Space] = {}
        self._checkpoints: dict[str, ImportedRun] = {}
        self.unavailable_keys: list[str] = []
        """The keys for which the browser has no file."""

    def add_file(self, file_type: FileType, name: str, content: bytes, options: ReadOptions) -> str:
        """Parse and cache `content` as a file of `file_type`, and return its key."""
        max_bytes = limits.MAX_UPLOAD_BYTES[file_type]
        if len(content) > max_bytes:
            raise CooplabError(
                f"a {file_type} file must be at most {max_bytes >> 20} MB, not {len(content) / 2**20:.1f} MB"
            )
        key = KEY_PREFIX + hashlib.sha256(json.dumps([name, options.to_dict()]).encode() + content).hexdigest()[:16]
        if file_type == "network":
            network = parse_network(content, name, options, limits.NETWORK_LIMITS)
            _network_keys[network] = key
            _add_to_cache(self._networks, key, network, MAX_CACHED_NETWORKS)
        else:
            _add_to_cache(self._checkpoints, key, _import_checkpoint(key, content), MAX_CACHED_CHECKPOINTS)
        self.unavailable_keys = [other_key for other_key in self.unavailable_keys if other_key != key]
        return key

    def mark_unavailable(self, key: str) -> None:
        self.unavailable_keys = [*self.unavailable_keys, key][-_MAX_UNAVAILABLE_KEYS:]

    def get_checkpoint(self, key: str) -> ImportedRun:
        if imported_run := self._checkpoints.get(key) or NOTEBOOK_RUNS.get(key):
            return imported_run
        raise MissingUploadError(key[:40])

    def get_network(self, key: str) -> Space:
        if key not in self._networks:
            raise MissingUploadError(key[:40])
        return self._networks[key]

    def resolve_network(self, value: object) -> object:
        """Return the network for `value` if it is an upload key, and otherwise `value` unchanged."""
        if not isinstance(value, str) or not value.startswith(KEY_PREFIX):
            return value
        if value.endswith(CHECKPOINT_NETWORK_SUFFIX):
            return self.get_checkpoint(value.removesuffix(CHECKPOINT_NETWORK_SUFFIX)).parameters.network
        return self.get_network(value)


def get_network_key(network: str | Space) -> str:
    """Return the string that identifies `network` in a URL or a menu."""
    return network if isinstance(network, str) else _network_keys.get(network) or str(network)


def register_network_key(imported_run: ImportedRun) -> None:
    if not isinstance(imported_run.parameters.network, str):
        _network_keys[imported_run.parameters.network] = imported_run.key + CHECKPOINT_NETWORK_SUFFIX


def _add_to_cache[T](cache: dict[str, T], key: str, value: T, max_count: int) -> None:
    cache.pop(key, None)
    cache[key] = value
    for old_key in list(cache)[:-max_count]:
        del cache[old_key]


def _import_checkpoint(key: str, content: bytes) -> ImportedRun:
    """Parse the checkpoint in `content`, validating its header against the limits before allocating a model."""
    checkpoint = Checkpoint.read(io.BytesIO(content))
    header, arrays = checkpoint.header, checkpoint.arrays
    with checkpoint.translate_errors():
        entry = _find_matching_entry(header)
        parameters = _read_parameters(checkpoint, entry)
        header["parameters"] = parameters.to_dict()
        header["state"] |= {"generators": None, "agents": None, "attributes": [], "events": None}
        header["changes"] = header["changes"][-10 * limits.MAX_CHANGE_COUNT :]
        if "averaged" in arrays:
            arrays["averaged"] = 0 * arrays["averaged"]  # the dashboard shows current values, not time averages
        code_parameter = entry.spec.code_parameter
        code = {code_parameter: vars(parameters)[code_parameter]} if code_parameter else {}
        model = get_model_class(entry.spec.name).from_checkpoint(checkpoint, **code)
        imported_run = ImportedRun.from_model(key, entry, model)
        imported_run.parameters, imported_run.metadata = parameters, dict(header.get("dashboard", {}))
    register_network_key(imported_run)
    return imported_run


def _read_parameters(checkpoint: Checkpoint, entry: ModelEntry) -> Parameters:
    header, arrays = checkpoint.header, checkpoint.arrays
    if "network" in header:
        limits.check_network(int(header["network"]["players"]), len(arrays.get("edges", ())))
    if "members" in arrays:
        limits.check_groups(len(arrays["members"]), int(arrays["group_sizes"].max()))
    defaults = entry.default_parameters.to_dict()
    stored_values = entry.filter_editable_values(header["parameters"])
    values = {name: value for name, value in stored_values.items() if name not in defaults or value != defaults[name]}
    if network := checkpoint.read_network():
        values["network"] = network.label if network.label in (*GENERATORS, HYPERGRAPH) else network
    return entry.validate_values(values)


def _find_matching_entry(header: Mapping[str, Any]) -> ModelEntry:
    spec, code_identity = MODEL_SPECS[header["model"]], header["rules"]
    if header["class"] not in (None, get_model_class(spec.name).__name__) or header["agents"][1:]:
        raise CooplabError(
            "the checkpoint requires user-defined classes; load it in Python, and call dashboard.show(model)"
        )
    for entry in MODEL_ENTRIES.values():
        if entry.spec is not spec or entry.prototype is not None:
            continue
        if entry.default_parameters.match_stored_code([code_identity]).get_code_identity() == code_identity:
            return entry
    if not code_identity:
        raise CooplabError("the checkpoint requires the built-in rules; start the dashboard without --rules")
    raise CooplabError(
        f"the checkpoint was saved with a {spec.code_parameter} file; start the dashboard with the same file"
    )
