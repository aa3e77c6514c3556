"""All the kernels of one layout."""

from functools import cached_property, lru_cache

from ..frontend.features import Feature
from ..ir.listing import format_functions
from ..ir.liveness import find_arrays, find_callees
from .adjacency import get_adjacency_functions
from .faults import FaultSites
from .initialisation import build_initialiser, build_table_filler, list_initial_rules
from .layout import Layout, SpaceType
from .movement import build_cell_indexer, build_placement
from .sequential import build_turn_runner
from .synchronous import RoundKernels
from .table_statistics import build_statistics_kernel
from .wavefront import build_step_runner


class Program:
    def __init__(self, layout: Layout) -> None:
        self.layout, self.fault_sites, game = layout, FaultSites(), layout.game
        self.round_kernels = None if layout.is_sequential else RoundKernels(layout, self.fault_sites)
        self.entry_points = [
            build_step_runner(self.round_kernels.kernels)
            if self.round_kernels
            else build_turn_runner(layout, self.fault_sites),
            *(build_initialiser(layout, self.fault_sites, rule) for rule in list_initial_rules(layout)),
            *(build_table_filler(layout, self.fault_sites, table) for table in (*game.updates, *game.decisions)),
            *(
                [build_placement(layout), build_cell_indexer(layout)]
                if layout.space_type is SpaceType.SPARSE_LATTICE
                else []
            ),
            *([get_adjacency_functions(layout).index_space] if Feature.REWIRING in game.features else []),
            *([build_statistics_kernel(layout)] if layout.game.updates else []),
        ]
        self.initial_rule_names = {rule.name for rule in list_initial_rules(layout)}
        self.functions = find_callees(self.entry_points)
        variables = [layout.get_current(name) for name in layout.game.value_types]
        self.arrays = list(
            dict.fromkeys([*variables, *(array for array in find_arrays(self.functions) if array.data is None)])
        )
        """The arrays that the runtime must allocate."""

    @cached_property
    def source(self) -> str:
        """A human-readable listing of the kernels."""
        return format_functions(self.functions)


get_program = lru_cache(maxsize=64)(Program)
