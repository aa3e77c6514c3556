"""Runs the steps of synchronous rounds, on a large lattice in cache-sized tiles that are distributed over threads."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from ..backends.cpu.target import round_up
from ..backends.interface import Instance
from ..kernels import faults
from ..kernels.layout import MAX_LANES
from ..kernels.synchronous import RoundKernels, Steps
from ..kernels.wavefront import COUNTS, ROUND_OFFSET, STEPS, TICK
from .topology import Torus

MIN_TILED_PLAYERS = 25_000
"""The player count from which a lattice is tiled. Smaller lattices fit in the cache."""
TILE_PLAYERS = 8192
"""The number of players per tile, which approximately fills a core's private cache."""
TICKS_PER_PASS = 64
"""The number of chunks that a tile traverses in one pass, which should fit in the shared cache."""
ROUNDS_PER_LIST = 1024
MIN_PLAYERS_PER_THREAD = 100_000
"""The player count per thread below which the overhead of a pass exceeds the parallel speedup."""
UNTILED_ARGUMENTS = 0, 1, 0, 0, 1, 1
"""The last arguments of `run_steps`, for one chunk that holds all players."""

type Integers = NDArray[np.int64]


class UntiledRunner:
    def __init__(self, kernels: RoundKernels, create_instance: Callable[[], Instance]) -> None:
        self._kernels, self._create_instance = kernels, create_instance
        self._runners: dict[int, Callable[..., None]] = {}
        """The bound `run_steps` kernel for each step list, keyed by the list's `id`."""

    def play_rounds(self, rounds: range, counted_from: int, thread_count: int) -> None:
        for steps, first_round, repeat_count in self._kernels.get_parts(rounds):
            if id(steps) not in self._runners:
                (instance := self._create_instance()).bind_array(STEPS.name, steps.reshape(-1))
                self._runners[id(steps)] = instance.get_kernel("run_steps")
            self._runners[id(steps)](len(steps), first_round, repeat_count, counted_from, *UNTILED_ARGUMENTS)


class TiledRunner:
    """A runner in which each thread advances a narrowing band of rows by several ticks, then the gaps between bands."""

    def __init__(
        self,
        kernels: RoundKernels,
        create_instance: Callable[[], Instance],
        torus: Torus,
        counts: Integers,
        fault: Integers,
    ) -> None:
        self._kernels, self._create_instance, self._counts, self._fault = kernels, create_instance, counts, fault
        # Neighbours must lie in adjacent chunks. Across the left and right edges, a diagonal one is two rows away.
        reach = torus.size * (2 if torus.degree == 8 else 1)
        self._player_count, self._chunk_size = torus.player_count, round_up(reach + 1, MAX_LANES)
        self._chunk_count = self._player_count // self._chunk_size

    def play_rounds(self, rounds: range, counted_from: int, thread_count: int) -> None:
        band_count = max(1, min(thread_count, self._player_count // MIN_PLAYERS_PER_THREAD))
        edges = [self._chunk_count * band // band_count for band in range(band_count + 1)]
        narrowing = [(low + 1, high - 1, 1) for low, high in pairwise(edges)]
        widening = [(edge - 1, edge + 1, -1) for edge in edges[:-1]]
        band_counts, band_faults = (
            np.zeros((band_count, len(self._counts)), np.int64),
            np.tile(self._fault, (band_count, 1)),
        )
        instances = [self._create_instance() for _ in range(band_count)]
        for instance, counts, fault in zip(instances, band_counts, band_faults, strict=True):
            instance.bind_array(COUNTS.name, counts)
            instance.bind_array(faults.FAULT.name, fault)
        tile = self._chunk_size, self._chunk_count, max(1, TILE_PLAYERS // self._chunk_size)

        def play_band(band: int, steps: Steps, trapezoid: tuple[int, int, int]) -> None:
            instances[band].bind_array(STEPS.name, steps.reshape(-1))
            instances[band].get_kernel("run_steps")(len(steps), 0, 1, counted_from, *trapezoid, *tile)

        with ThreadPoolExecutor(max(1, band_count - 1)) as pool:
            for steps in self._split_into_passes(rounds, min(TICKS_PER_PASS, self._chunk_count // band_count // 2)):
                if steps[:, ROUND_OFFSET].min() > band_faults[0, faults.ROUND]:
                    break
                for trapezoids in narrowing, widening:
                    futures = [pool.submit(play_band, band, steps, trapezoids[band]) for band in range(1, band_count)]
                    play_band(0, steps, trapezoids[0])
                    for future in futures:
                        future.result()
                    band_faults[:] = min(band_faults.tolist())
        self._counts += band_counts.sum(axis=0)
        self._fault[:] = band_faults[0]

    def _split_into_passes(self, rounds: range, ticks_per_pass: int) -> list[Steps]:
        """Split the steps of `rounds` into passes. Each step has its absolute round and its tick within the pass."""
        passes = []
        for start in range(0, len(rounds), ROUNDS_PER_LIST):
            parts = self._kernels.get_parts(rounds[start : start + ROUNDS_PER_LIST])
            steps = np.concatenate([np.tile(part, (repeat_count, 1)) for part, _, repeat_count in parts])
            first_rounds = [np.arange(begin, begin + count).repeat(len(part)) for part, begin, count in parts]
            steps[:, ROUND_OFFSET] += np.concatenate(first_rounds)
            pass_indices, steps[:, TICK] = np.divmod(np.cumsum(steps[:, TICK]), ticks_per_pass)
            passes += np.split(steps, np.flatnonzero(np.diff(pass_indices)) + 1)
        return passes
