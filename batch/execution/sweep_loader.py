"""Loads a sweep file, and checks that its runs can start."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ...errors import CooplabError
from ...networks.readers.errors import NetworkFileError
from ..definition.sweep import Sweep
from ..definition.sweep_files import apply_scale, read_toml
from ..definition.sweep_schema import SweepDefinition
lazy from ..storage.store import read_fingerprints
lazy from .preflight import check_sweep_runs

type SweepSource = str | os.PathLike[str] | Mapping[str, Any]


def read_sweep(
    source: SweepSource,
    scale: str | None = None,
    lengthen: int | str | None = None,
    output_directory: Path | None = None,
) -> Sweep:
    """Validate a sweep file, or the same content as a dictionary. Paths in a file are relative to its directory.

    If `output_directory` holds results of an earlier release, a game or rules file is read as that release read it.
    """
    stored_identities = read_fingerprints(output_directory) if output_directory else set()
    overrides = {} if lengthen is None else {"lengthen": lengthen}

    def create_sweep(content: Mapping[str, Any], base_directory: Path) -> Sweep:
        definition = SweepDefinition.from_mapping(vars(apply_scale(content, scale)) | overrides)
        sweep = Sweep(definition, base_directory, stored_identities)
        check_sweep_runs(sweep)
        return sweep

    if isinstance(source, Mapping):
        return create_sweep(source, Path())
    try:
        sweep = create_sweep(read_toml(path := Path(source)), path.parent)
    except NetworkFileError as error:
        raise error.translate_options("toml", f"{source}: ") from None
    except CooplabError as error:
        raise CooplabError(f"{source}: {error}") from error
    sweep.source_file = path, path.read_bytes()
    return sweep
