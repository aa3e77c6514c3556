"""Saves and restores a model's scheduled events."""

from collections.abc import Callable
from typing import NamedTuple

from mesa.time import Event, EventGenerator, Priority, Schedule

from ..mesa_adapter.array_model import ArrayModel
from .value_codec import Decoder, Encoder, Json, translate_encoding_errors


class _PendingEvent(NamedTuple):
    time: float
    priority: int
    callback: Callable[[], object] | None
    is_executing: bool = False
    """Whether its generator is executing now, and so has not yet counted that execution or scheduled this event."""


def encode_events(model: ArrayModel, encoder: Encoder) -> list[dict[str, Json]]:
    encoded_events = []
    hint = "schedule a method of your model's subclass, at a fixed interval if it recurs"
    with translate_encoding_errors("a scheduled event", hint):
        for event in _list_pending_events(model):
            encoded = {"time": float(event.time), "priority": event.priority}
            callback = event.callback
            generator = getattr(callback, "__self__", None)
            if isinstance(generator, EventGenerator):
                schedule, callback = generator.schedule, generator.function()
                encoded["schedule"] = encoder.encode((schedule.interval, schedule.start, schedule.end, schedule.count))
                encoded["done"] = generator.execution_count + event.is_executing
            if callback is not None:  # Mesa holds callbacks by weak reference
                encoded_events.append(encoded | {"call": encoder.encode(callback)})
    return encoded_events


def _list_pending_events(model: ArrayModel) -> list[_PendingEvent]:
    queued_events = sorted(event for event in model._event_list._events if not event.CANCELED and event.fn())
    pending_events = [_PendingEvent(event.time, event.priority, event.fn()) for event in queued_events]
    for generator in model._event_generators:
        # A generator whose current event has left the queue is the one whose callback is saving the model.
        if generator._current_event and generator._current_event not in queued_events:
            next_time = model.time + generator._get_interval()
            callback = generator._execute_and_reschedule
            pending_events.append(_PendingEvent(next_time, generator.priority.value, callback, is_executing=True))
    return pending_events


def restore_events(model: ArrayModel, encoded_events: list[dict[str, Json]], decoder: Decoder) -> None:
    """Replace the events that `__init__` has scheduled in `model` by `encoded_events`."""
    model._event_list.clear()
    model._event_generators.clear()
    for encoded in encoded_events:
        time, priority = float(encoded["time"]), Priority(encoded["priority"])
        callback = decoder.decode(encoded["call"])
        if "schedule" not in encoded:
            model._event_list.add_event(Event(time, callback, priority))
            continue
        generator = EventGenerator(model, callback, Schedule(*decoder.decode(encoded["schedule"])), priority)
        generator._execution_count = int(encoded["done"])
        if not generator._should_stop(time):
            generator._active = True
            model._event_generators.add(generator)
            generator._schedule_next(time)
