"""Loads the network, groups and code files that a sweep names. Workers receive their content, not their paths."""

import os
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any, cast

from ...models.parameters.common import Parameters
from ...models.parameters.validation import READ_OPTIONS, parse_read_options


class InputFileLoader:
    """A loader that caches each input file across the points of a sweep."""

    def __init__(
        self,
        schema: type[Parameters],
        base_directory: Path,
        resolved_names: Collection[str],
        stored_identities: Collection[str],
    ) -> None:
        """Create a loader for paths relative to `base_directory`. Paths in `resolved_names` are already resolved."""
        self._schema, self._base_directory = schema, base_directory
        self._resolved_names, self._stored_identities = resolved_names, stored_identities
        self._cache: dict[tuple[object, ...], object] = {}

    def load_files(self, values: Mapping[str, Any]) -> dict[str, Any]:
        """Return a copy of the parameter `values`, with each path replaced by the loaded object."""
        loaded_values = dict(values)
        code_values = {}
        if (code_parameter := self._schema.code_parameter) and values.get(code_parameter) is not None:
            code_values = {code_parameter: self._load_parameter(code_parameter, values, {})}
        network = values.get("network")
        if network is not None and network not in self._schema.named_spaces:
            read_options = {name: values[name] for name in READ_OPTIONS if name in values}
            loaded_values["network"] = self._load_parameter("network", values, code_values | read_options)
        loaded_values |= code_values
        if values.get("groups") is not None and self._has_builtin_groups(code_values):
            loaded_values |= self._load_groups(loaded_values)
        return loaded_values

    def _has_builtin_groups(self, code_values: dict[str, object]) -> bool:
        parameters = self._schema.from_mapping(code_values)
        return "groups" in vars(parameters).keys() - parameters.user_parameter_names

    def _load_groups(self, values: Mapping[str, Any]) -> dict[str, object]:
        """Load `values["groups"]`, and return the `network` that contains the groups and the label for `groups`."""
        source = values["groups"]
        context = {name: values[name] for name in ("game", "network", "players", *READ_OPTIONS) if name in values}
        sources = map(_get_cache_key, (source, values.get("network")))
        key = "groups", *sources, values.get("players"), parse_read_options(values)
        if key not in self._cache:
            parameters = self._schema.from_mapping(context | {"groups": self._resolve_path("groups", source)})
            self._cache[key] = {name: getattr(parameters, name) for name in ("network", "groups")}
        return cast(dict[str, object], self._cache[key])

    def _load_parameter(self, name: str, values: Mapping[str, Any], context: dict[str, Any]) -> object:
        """Load the file of parameter `name`. `context` holds the other parameters that affect how it is parsed."""
        source = values[name]
        key = name, _get_cache_key(source), parse_read_options(values)
        if key not in self._cache:
            parameters = self._schema.from_mapping(context | {name: self._resolve_path(name, source)})
            self._cache[key] = getattr(parameters.match_stored_code(self._stored_identities), name)
        return self._cache[key]

    def _resolve_path(self, name: str, source: object) -> object:
        if name in self._resolved_names or not isinstance(source, str | os.PathLike):
            return source
        path = self._base_directory / source
        return os.path.normpath(path) if Path(source).suffix or path.exists() else source


def _get_cache_key(source: object) -> object:
    """Return `source` if it is a path, or else its `id`, because a graph or a list is not hashable by content."""
    return source if isinstance(source, str | os.PathLike) else id(source)
