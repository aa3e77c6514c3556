"""Counter-based random numbers: a pure function of the seed, the round, the stream and an index.

There is no generator state, so a run does not depend on the engine, the threads, the length of a step or a checkpoint.
The integer arithmetic wraps around by design, so call these functions from compiled code.
"""

from enum import IntEnum
from typing import Any

import numpy as np
from numpy import float32, uint32, uint64

# A uint32 and a float32, which the other rules accept as an int and a float.
type Bits = Any
type Luck = Any


class StreamId(IntEnum):
    """The random stream of each use. Stored runs depend on these values."""

    INITIAL_ACTION = 0
    INITIAL_TABLE = 1
    MOVE = 2
    INITIAL_STRATEGY = 3
    GAME_TYPE = 4
    DELIBERATION = 5
    MUTATION = 6
    TURN = 7
    ROLE_MODEL = 8
    ADOPTION = 9
    NEW_STRATEGY = 10
    TIE_BREAK = 11
    TARGET = 12
    PRIORITY = 13
    PLACEMENT = 14


def scramble(x: uint64) -> uint64:
    """One step of SplitMix64 (Steele, Lea and Flood, 2014)."""
    x = x + uint64(0x9E3779B97F4A7C15)
    x = (x ^ (x >> uint64(30))) * uint64(0xBF58476D1CE4E5B9)
    x = (x ^ (x >> uint64(27))) * uint64(0x94D049BB133111EB)
    return x ^ (x >> uint64(31))


def stream(seed: int, round: int, stream_id: int) -> uint64:
    """The key of one stream in one round."""
    integer_id = stream_id + 0  # Numba cannot cast an enum, but it can add to one
    return scramble(scramble(scramble(uint64(seed)) ^ uint64(round)) ^ uint64(integer_id))


def draw(key: uint64, index: int) -> Bits:
    """32 random bits for one player or game.

    The two halves of `key` are mixed in at different stages, so no stream is a shifted copy of another.
    """
    # NumPy's ufuncs stay at 32 bits. Numba's operators would widen to 64 bits, which halves the SIMD lanes.
    x = np.add(np.multiply(uint32(index), uint32(0x9E3779B1)), uint32(key))
    x = np.multiply(np.bitwise_xor(x, uint32(x >> 16)), uint32(0x21F0AAAD))
    x = np.bitwise_xor(np.bitwise_xor(x, uint32(x >> 15)), uint32(key >> uint64(32)))
    return uint32(np.multiply(x, uint32(0x735A2D97)))


def companion(bits: Bits) -> Bits:
    """A second draw from one multiplication. The pairs of draws cover the unit square uniformly."""
    return uint32(np.multiply(bits, uint32(0x9E3779B1)))


def uniform(bits: Bits) -> Luck:
    """A number in [0, 1). Near 0 it keeps all 32 bits, so that rare events occur at their true rate."""
    return float32(bits) * float32((1 - 2.0**-24) / 2.0**32)
