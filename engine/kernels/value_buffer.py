"""Passes several scalars from a kernel to Python."""

import struct
from collections.abc import Sequence
from functools import partial

import numpy as np

from ..ir.builder import Builder
from ..ir.nodes import Value
from ..ir.types import BOOL, FLOAT64, Type
from .layout import define_array

INTEGER_SLOTS = define_array("integer_slots", np.int64)
FLOAT_SLOTS = define_array("float_slots", np.float64, FLOAT64)
"""Two views of one buffer. Each slot is used through only one of them."""


def store_values(builder: Builder, values: Sequence[Value]) -> list[Type]:
    """Store `values` in consecutive slots, and return their types for constructing the `ValueBuffer`."""
    for slot, value in enumerate(values):
        builder.store(FLOAT_SLOTS if value.type.is_float else INTEGER_SLOTS, slot, value)
    return [value.type for value in values]


class ValueBuffer:
    def __init__(self, value_types: Sequence[Type]) -> None:
        slots = np.zeros(len(value_types), np.int64)
        self.arrays = {INTEGER_SLOTS.name: slots, FLOAT_SLOTS.name: slots.view(np.float64)}
        formats = ("d" if value_type.is_float else "?7x" if value_type is BOOL else "q" for value_type in value_types)
        self.read_values = partial(struct.Struct(f"<{''.join(formats)}").unpack_from, slots.data)
