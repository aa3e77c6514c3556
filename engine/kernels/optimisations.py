"""The optimisation flags, none of which changes a result. COOPLAB_DISABLE lists the flags to disable."""

import os
from dataclasses import dataclass, fields
from functools import cache

from ...errors import CooplabError, format_unknown_name


@dataclass(frozen=True)
class Optimisations:
    simplify: bool = True
    """Reuse subexpressions and loads, and use bounds to remove checks and to narrow integers."""
    speculate: bool = True
    """In scalar code, run both arms of a short branch and select the result."""
    vectorise: bool = True
    """Loop over several players at once, with their current table rows cached in arrays."""
    join_rounds: bool = True
    """Fuse the last loop of a round with the first of the next, and store only what a later loop reads."""
    pack_flags: bool = True
    """Pack two flags into one word, so that one sum over the neighbours counts both."""
    planar_tables: bool = True
    """Store each entry of a small table in a separate array."""
    compare_bits: bool = True
    """Rewrite `luck < chance` as a comparison of the random bits."""
    batch_sums: bool = True
    """On a network, sum for several players at once."""
    precompute_turns: bool = True
    """Draw the players, partners and luck of many random turns at once."""
    prefetch: bool = True
    tile: bool = True
    """Process a large lattice in cache-sized tiles, which are distributed over threads."""
    llvm: bool = True
    """Run LLVM's optimisation passes."""


OPTIMISATION_NAMES = [field.name for field in fields(Optimisations)]
NO_OPTIMISATIONS = Optimisations(**dict.fromkeys(OPTIMISATION_NAMES, False))


def read_optimisations() -> Optimisations:
    return _parse_disabled_names(os.environ.get("COOPLAB_DISABLE", ""))


@cache
def _parse_disabled_names(text: str) -> Optimisations:
    names = text.replace(",", " ").split()
    for name in names:
        if name not in (*OPTIMISATION_NAMES, "all"):
            raise CooplabError(
                f"COOPLAB_DISABLE has an {format_unknown_name('optimisation', name, [*OPTIMISATION_NAMES, 'all'])}"
            )
    return NO_OPTIMISATIONS if "all" in names else Optimisations(**dict.fromkeys(names, False))
