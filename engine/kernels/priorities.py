"""Priorities that resolve conflicting proposals in a synchronous round, independently of the iteration order."""

from ...rules.randomness import StreamId
from ..frontend.operands import Luck
from ..ir.nodes import Value
from ..ir.types import INT
from .emitter import RuleEmitter

NO_TARGET = -1


def draw_priority(emitter: RuleEmitter) -> Value:
    """Draw a priority that is positive and unique to the player or link end of `emitter`."""
    bits = emitter.builder.convert(emitter.draw_bits(Luck(int(StreamId.PRIORITY))), INT)
    return ((bits >> 1) << 31) + emitter.player.index + 1
