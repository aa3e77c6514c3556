"""Converts between players and sites. A site is a cell of a lattice, or a node of any other space."""

import re
import unicodedata
from collections.abc import Iterable

import numpy as np

from ...errors import CooplabError
from ...models.base.disc_mask import create_disc_mask
from ...networks.space import Space
from .run_cursor import RunCursor

NODE_BRUSH_UNIT = 0.01
"""The fraction of the canvas side that each unit of brush radius above 1 covers on a network."""


def count_sites(space: Space) -> int:
    return (space.lattice or space.topology).player_count


def get_site(space: Space, player: int) -> int:
    if not space.has_empty_cells:
        return player
    assert space.lattice
    return int(np.ravel_multi_index(space.get_positions()[player], space.lattice.shape))


def list_occupants(space: Space, sites: Iterable[int]) -> list[int]:
    """Return the players at `sites`, skipping empty cells."""
    if not space.has_empty_cells:
        return list(sites)
    occupants = space.arrange_in_cells(np.arange(space.topology.player_count), -1).ravel()[list(sites)]
    return [player for player in occupants.tolist() if player >= 0]


def find_brushed_players(cursor: RunCursor, centres: Iterable[int], radius: float) -> tuple[int, ...]:
    """Return the players within `radius` of any of the sites `centres`."""
    space = cursor.model.space
    mask = np.zeros(count_sites(space), bool)
    for centre in {centre for centre in centres if centre < len(mask)}:
        if space.lattice:
            mask |= create_disc_mask(space.lattice.size, radius, divmod(centre, space.lattice.size)).ravel()
        else:
            distances = np.linalg.norm(cursor.node_positions - cursor.node_positions[centre], axis=1)
            mask |= distances <= NODE_BRUSH_UNIT * max(radius - 1, 0)
    return tuple(sorted(list_occupants(space, np.flatnonzero(mask).tolist())))


def format_site_name(space: Space, site: int) -> str:
    if space.lattice:
        return "Row {}, column {}".format(*divmod(site, space.lattice.size))
    name = space.names[site]
    return f"{name:.60}" if isinstance(name, str) else f"Player {name!s:.60}"


def search_nodes(space: Space, query: str, current_player: int | None) -> int:
    """Return the first match after `current_player`, so that repeating a search cycles through its matches.

    Whole names are preferred to prefixes, and prefixes to substrings. Case, accents and punctuation are ignored.
    """
    if space.lattice:
        raise CooplabError("players on a lattice have no names; click a cell instead")
    normalised_query = _normalise_name(query)
    candidates = [
        {_normalise_name(str(name)), _normalise_name(format_site_name(space, player))}
        for player, name in enumerate(space.names)
    ]
    for is_match in str.__eq__, str.startswith, str.__contains__:
        matches = [
            player for player, names in enumerate(candidates) if any(is_match(name, normalised_query) for name in names)
        ]
        if matches:
            later_matches = [player for player in matches if current_player is not None and player > current_player]
            return (later_matches or matches)[0]
    raise CooplabError(f"no player's name contains {query!r:.60}")


def _normalise_name(name: str) -> str:
    """Return `name` without case, accents or punctuation, or only stripped if it has no letters or digits."""
    return re.sub(r"[\W_]", "", unicodedata.normalize("NFKD", name.casefold())) or name.strip()
