"""Makes `data_collection_period` of Mesa's `batch_run` count rounds when the steps of a run vary in length."""

import math
from itertools import pairwise
from typing import Any, SupportsIndex

from ...errors import CooplabError


class CollectionTimes(list[float]):
    """The rounds of a DataCollector's rows. `batch_run` selects its rows as `times[::data_collection_period]`."""

    def __getitem__(self, index: SupportsIndex | slice) -> Any:
        is_periodic = isinstance(index, slice) and index.start is index.stop is None and (index.step or 1) > 1
        if isinstance(index, slice) and is_periodic and not self._is_evenly_spaced():
            return self._select_multiples(index.step)
        return super().__getitem__(index)

    def _is_evenly_spaced(self) -> bool:
        """Return whether all intervals are equal, ignoring the last, which the end of the run may truncate."""
        return len({later - earlier for earlier, later in pairwise(self[:-1])}) <= 1

    def _select_multiples(self, period: int) -> list[float]:
        """Return each multiple of `period`, and the last round."""
        collected_rounds, selected_rounds = set(self), []
        for round in range(math.ceil(self[0] / period) * period, math.ceil(self[-1]), period):
            if round not in collected_rounds:
                raise CooplabError(
                    f"data_collection_period={period} requires a row at round {round:,}, which the default steps "
                    f"skip; pass data_collection_period=1 with the parameter rounds_per_step={period}, "
                    f"and max_steps={math.ceil(self[-1] / period)} or more"
                )
            selected_rounds.append(float(round))
        return [*selected_rounds, self[-1]]
