"""The checkpoint format: an uncompressed NumPy archive with a JSON header. It holds no pickle and no code."""

import json
import os
import zipfile
from collections.abc import Hashable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray

from ...atomic_write import open_atomically
from ...engine.runtime.derived_topologies import Hypergraph
from ...engine.runtime.topology import Graph
from ...errors import CooplabError
from ...networks.options import LIMITS, ReadOptions
from ...networks.space import Space
from ...version import get_software_version
from .migrations import MIGRATIONS

FORMAT, VERSION = "cooplab checkpoint", 3

type PathOrFile = str | os.PathLike[str] | BinaryIO


@dataclass
class Checkpoint:
    header: dict[str, Any]
    arrays: dict[str, NDArray[Any]]
    name: str = "the checkpoint"
    """The name by which error messages refer to this checkpoint."""

    def write(self, target: PathOrFile) -> None:
        header = {"format": FORMAT, "version": VERSION, "cooplab": get_software_version(), **self.header}
        members: dict[str, Any] = {"header": np.frombuffer(json.dumps(header).encode(), np.uint8), **self.arrays}
        if isinstance(target, str | os.PathLike):
            with open_atomically(Path(target)) as file:
                np.savez(file, **members)
        else:
            np.savez(target, **members)

    @classmethod
    def read(cls, source: PathOrFile) -> Checkpoint:
        name = os.fspath(source) if isinstance(source, str | os.PathLike) else "the file"
        try:
            arrays = _read_archive(source)
            header = json.loads(arrays.pop("header").tobytes())
            if header["format"] != FORMAT:
                raise ValueError(f"format must be {FORMAT!r}, not {header['format']!r:.40}")
            is_newer = header["version"] > VERSION
        except (FileNotFoundError, PermissionError, IsADirectoryError) as error:
            raise CooplabError(f"cannot read {name}: {error.strerror}") from None
        except Exception:  # zipfile, NumPy and json raise many different exception types
            raise CooplabError(f"{name} is not a cooplab checkpoint, or is truncated or damaged") from None
        if is_newer:
            raise CooplabError(
                f"{name} has format version {header['version']}, and this release reads up to {VERSION}; "
                "upgrade cooplab to open it"
            )
        checkpoint = cls(header, arrays, name)
        with checkpoint.translate_errors():
            for version in range(header["version"], VERSION):
                MIGRATIONS[version](header, arrays)
        header["version"] = VERSION
        return checkpoint

    @contextmanager
    def translate_errors(self) -> Iterator[None]:
        """Convert the exceptions that inconsistent content causes into a `CooplabError`."""
        try:
            yield
        except CooplabError:
            raise
        except (KeyError, ValueError, TypeError, IndexError, AttributeError, OverflowError, RecursionError) as error:
            raise CooplabError(f"{self.name} is damaged: {error!r:.120}") from error

    def add_network(self, space: Space) -> None:
        names = space.explicit_names
        has_names = names is not None and not isinstance(names, range)
        self.header["network"] = {
            "label": space.label,
            "players": space.topology.player_count,
            "names": json.loads(json.dumps(list(names or ()), default=_encode_node_name)) if has_names else None,
            "notes": space.notes,
            "hints": space.read_options.to_dict(),
        }
        self.arrays |= space.get_arrays()

    def read_network(self) -> Space | None:
        """Return the stored network, or None for a lattice or a well-mixed population."""
        if "network" not in self.header:
            return None
        fields = self.header["network"]
        player_count = int(fields["players"])
        LIMITS.check_graph_size(self.name, player_count, len(self.arrays.get("edges", ())))
        names = range(player_count) if fields["names"] is None else list(map(_decode_node_name, fields["names"]))
        if len(set(names)) != player_count:
            raise ValueError(f"names must have {player_count} distinct values, not {len(set(names))}")
        topology = (_read_hypergraph if "members" in self.arrays else _read_graph)(self.arrays, player_count)
        notes = tuple(map(str, fields["notes"]))
        return Space(str(fields["label"]), topology, names, notes, ReadOptions(**fields.get("hints", {})))


def _read_graph(arrays: dict[str, NDArray[Any]], player_count: int) -> Graph:
    """Build the graph in `arrays`, validating its indices against `player_count` because the kernels do not."""
    edges = arrays["edges"]
    if edges.dtype != np.uint32 or edges.shape[1:] != (2,) or edges.max() >= player_count:
        raise ValueError(f"edges must be pairs of uint32 indices below {player_count}")
    graph = Graph(player_count, np.ascontiguousarray(edges))
    if graph.degrees.max() >= player_count:
        raise ValueError(f"edges has duplicates: a node has degree {graph.degrees.max()} among {player_count} players")
    return graph


def _read_hypergraph(arrays: dict[str, NDArray[Any]], player_count: int) -> Hypergraph:
    members, sizes = arrays["members"], arrays["group_sizes"]
    if members.dtype != np.uint32 or members.ndim != 1 or members.max() >= player_count:
        raise ValueError(f"members must be uint32 indices below {player_count}")
    if sizes.dtype != np.int64 or sizes.ndim != 1 or not 1 <= sizes.min() <= sizes.max() <= player_count:
        raise ValueError(f"group_sizes must be from 1 to {player_count}")
    if sizes.sum() != len(members):
        raise ValueError(f"group_sizes must sum to the member count {len(members)}, not {sizes.sum()}")
    return Hypergraph(player_count, members, sizes, _read_graph(arrays, player_count) if "edges" in arrays else None)


def _read_archive(source: PathOrFile) -> dict[str, NDArray[Any]]:
    with zipfile.ZipFile(source) as archive:
        # Compressed or overlapping members would let a small file allocate a large amount of memory.
        if sum(member.file_size for member in archive.infolist()) > archive.start_dir:
            raise ValueError(f"the members' total size exceeds the archive's {archive.start_dir} bytes of data")
        arrays = {}
        for member_name in archive.namelist():
            with archive.open(member_name) as file:
                arrays[member_name.removesuffix(".npy")] = np.lib.format.read_array(file, allow_pickle=False)
    return arrays


def _encode_node_name(name: object) -> object:
    return name.item() if isinstance(name, np.generic) else repr(name)


def _decode_node_name(name: Any) -> Hashable:
    """Return the node `name` with each JSON list converted back to a tuple."""
    return tuple(map(_decode_node_name, name)) if isinstance(name, list) else name
