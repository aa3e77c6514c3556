"""Arrays of random numbers, with the same values that the kernels draw one at a time."""

import numpy as np
from numpy.typing import NDArray

from ....rules.randomness import StreamId, companion, draw, stream, uniform
from .numba_jit import compile_kernel


@compile_kernel
def _fill_draws(bits: NDArray[np.uint32], uniforms: NDArray[np.float32], seed: int, round: int, stream_id: int) -> None:
    key = stream(seed, round, stream_id)
    for index in range(len(bits)):
        bits[index] = draw(key, index)
        uniforms[0, index] = uniform(bits[index])
        uniforms[1, index] = uniform(companion(bits[index]))


def draw_bits_and_uniforms(
    seed: int, round: int, stream_id: StreamId, count: int
) -> tuple[NDArray[np.uint32], NDArray[np.float32]]:
    """Return the bits of each index in `range(count)`, and (2, count) uniforms from those bits and their companions."""
    bits, uniforms = np.empty(count, np.uint32), np.empty((2, count), np.float32)
    _fill_draws(bits, uniforms, seed, round, int(stream_id))  # Numba's dispatch is slow for an enum argument
    return bits, uniforms


def draw_uniforms(seed: int, round: int, stream_id: StreamId, count: int) -> NDArray[np.float32]:
    """Return one number in [0, 1) for each index in `range(count)`."""
    _, uniforms = draw_bits_and_uniforms(seed, round, stream_id, count)
    return uniforms[0, :]
