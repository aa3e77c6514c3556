"""Fault reporting in kernels. The earliest fault is recorded, independently of tiles, threads and lanes."""

from functools import cache

import numpy as np

from ..frontend.lowering.functions import lower_engine_function
from ..frontend.lowering.statements import ENDLESS_LOOP
from ..ir.nodes import FaultSite, Function
from ..ir.types import INT, INT_MAX
from .layout import define_array

FAULT = define_array("fault", np.int64)
ROUND, ORDER, SITE, PLAYER, IS_ENDLESS = range(5)
"""The indices of the fields of `FAULT`."""
NO_FAULT = INT_MAX, 0, 0, 0, 0

_STAGE_MASK, _NEXT_ROUND, _ENDLESS, _SITE_SHIFT = 255, 256, 512, 10


class FaultSites:
    """A registry that assigns an index to each check site of one program."""

    def __init__(self) -> None:
        self._indices: dict[FaultSite, int] = {}

    def encode(self, site: FaultSite, stage: int, is_next_round: bool) -> int:
        index = self._indices.setdefault(site, len(self._indices))
        return index << _SITE_SHIFT | _ENDLESS * (site.message == ENDLESS_LOOP) | _NEXT_ROUND * is_next_round | stage

    def decode(self, code: int) -> FaultSite:
        return list(self._indices)[code >> _SITE_SHIFT]

    def list_sites(self) -> list[tuple[int, FaultSite]]:
        """Return (lowest code, site) for each site, in ascending order of code."""
        return [(index << _SITE_SHIFT, site) for site, index in self._indices.items()]


def record_fault(round: int, sequence_number: int, code: int, player: int) -> None:
    """Record the fault if it is the earliest. `sequence_number`, a player or turn index, orders a stage's faults."""
    round += (code & _NEXT_ROUND) != 0
    order = (code & _STAGE_MASK) << 32 | sequence_number
    is_earlier = round < FAULT[ROUND] or (round == FAULT[ROUND] and order < FAULT[ORDER])
    # After an endless loop, all further loops are skipped, so later results are invalid.
    if is_earlier and not FAULT[IS_ENDLESS]:
        FAULT[ROUND], FAULT[ORDER], FAULT[SITE], FAULT[PLAYER] = round, order, code, player
    if code & _ENDLESS:
        FAULT[IS_ENDLESS] = 1


@cache
def get_fault_recorder() -> Function:
    return lower_engine_function(record_fault, [INT] * 4)
