"""A tally packs three counts into one 64-bit word, so that recording a game is one addition per player.

Each player has `TALLY_COUNT` tallies, at the index 2 * context + action.
"""

from numpy import float64, int32, uint64

from .numba_jit import compile_inline

TALLY_COUNT = 6
FIELD_BITS = 21
FIELD_MASK = (1 << FIELD_BITS) - 1


def pack_tally(game_count: int, paid_count: int, received_count: int) -> int:
    return game_count + (paid_count << FIELD_BITS) + (received_count << 2 * FIELD_BITS)


@compile_inline
def unpack_tally(word: uint64) -> tuple[float64, float64, float64]:
    game_count = word & uint64(FIELD_MASK)
    paid_count = word >> uint64(FIELD_BITS) & uint64(FIELD_MASK)
    received_count = word >> uint64(2 * FIELD_BITS)
    # Before AVX-512, only int32 has a vector conversion to float64.
    return float64(int32(game_count)), float64(int32(paid_count)), float64(int32(received_count))
