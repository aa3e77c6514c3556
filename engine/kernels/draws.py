"""Random draws. The hash is the one in rules/randomness.py, lowered like any other function."""

from collections.abc import Callable
from functools import partial
from typing import Any

from ...rules import randomness
from ..frontend.lowering.functions import lower_library_function
from ..ir.nodes import Value
from ..ir.types import FLOAT32, FLOAT64, INT, UINT32, Bounds
from .inlining import inline_function
from .kernel_builder import KernelBuilder
from .layout import get_setting

_MAX_SINGLE_LUCK = 1 - 2.0**-24


def _call_library_function(builder: KernelBuilder, function: Callable[..., Any], *arguments: Value) -> Value:
    lowered = lower_library_function(function, tuple(argument.type for argument in arguments), FLOAT32)
    return inline_function(builder, lowered, arguments)[0]


def derive_key(builder: KernelBuilder, round: Value, stream_id: Value) -> Value:
    """Return the RNG key for all draws of stream `stream_id` in `round`."""
    return _call_library_function(builder, randomness.stream, get_setting(builder, "seed"), round, stream_id)


def draw_bits(builder: KernelBuilder, key: Value, counter: Value, is_companion: bool = False) -> Value:
    bits = _call_library_function(builder, randomness.draw, key, counter)
    return _call_library_function(builder, randomness.companion, bits) if is_companion else bits


def to_index(builder: KernelBuilder, bits: Value, count: Value) -> Value:
    """Map the random `bits` to an index in [0, `count`), or to 0 if `count` is 0."""
    index = builder.convert(builder.emit("mul_high", bits, builder.convert(count, UINT32)), INT)
    return builder.assume(index, Bounds(0, max(count.bounds.high - 1, 0)))


def to_single_luck(builder: KernelBuilder, bits: Value) -> Value:
    luck = _call_library_function(builder, randomness.uniform, bits)
    if builder.optimisations.compare_bits:
        builder.comparison_rewrites[luck] = partial(_compare_bits, builder, bits)
    return luck


def to_double_luck(builder: KernelBuilder, bits: Value, key: Value) -> Value:
    """Map `bits` to the midpoint of one of 2^52 equal intervals of (0, 1). The per-round `key` supplies 20 bits."""
    extra_bits = (bits ^ builder.convert(key >> 22, UINT32)) & 2**20 - 1
    high_word, low_word = bits >> 12 | 1023 << 20, bits << 20 | extra_bits
    from_one_to_two = builder.assume(builder.emit("join_words", high_word, low_word), Bounds(1.0, 2 - 2.0**-52))
    return from_one_to_two - (1 - 2.0**-53)


def _compare_bits(builder: KernelBuilder, bits: Value, chance: Value) -> Value:
    """Emit `uniform(bits) < chance` without the float conversion, which takes six vector instructions before AVX-512.

    It holds if `bits` rounds to a float32 of at most chance · 2^32, so the limit is half an ulp higher.
    """
    clamped_chance = builder.minimum(builder.maximum(chance, 0.0), _MAX_SINGLE_LUCK)
    scaled_chance = builder.convert(clamped_chance, FLOAT64) * 2.0**32
    leading_bit = builder.emit("join_words", builder.emit("high_word", scaled_chance) & 2047 << 20, 0)
    midpoint = builder.convert(builder.convert(scaled_chance + leading_bit * 2.0**-24, INT), UINT32)
    limit = midpoint + builder.convert(
        _call_library_function(builder, randomness.uniform, midpoint) < clamped_chance, UINT32
    )
    if not (builder.is_vector or builder.fixed_settings):  # on a CPU, a 64-bit limit can exceed every uint32
        return builder.convert(bits, INT) < builder.convert(limit, INT) + (builder.convert(chance >= 1.0, INT) << 32)
    return (bits < limit) | (chance >= 1.0)
