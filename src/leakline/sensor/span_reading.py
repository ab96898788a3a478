"""Reads the OpenTelemetry SDK's finished spans, without importing the SDK."""

from collections.abc import Mapping
from sys import getsizeof
from typing import Any

from leakline.model.observations import RawSpan, SpanEvent

_SOURCE = "spans"
_KEY_BYTES = 100


def raw_span(span: Any) -> RawSpan:
    return RawSpan(
        _SOURCE,
        f"{span.context.trace_id:032x}",
        f"{span.context.span_id:016x}",
        f"{span.parent.span_id:016x}" if span.parent else None,
        span.name,
        None,
        span.start_time,
        span.end_time,
        _plain(span.attributes),
        _plain(span.resource.attributes),
        tuple(SpanEvent(event.name, _plain(event.attributes or {})) for event in span.events),
        span.dropped_attributes,
    )


def size_of(span: Any) -> int:
    """About how many bytes it keeps alive."""
    size = 0
    for value in span.attributes.copy().values():  # far quicker than the SDK's own mapping
        size += _KEY_BYTES + (value.__sizeof__() if type(value) is str else _size(value))
    for event in span.events:
        size += _size(event.attributes)
    return size


def _size(value: object) -> int:
    if isinstance(value, str):
        return getsizeof(value)
    if isinstance(value, tuple | list):
        return sum(map(_size, value))
    if isinstance(value, Mapping):
        return _KEY_BYTES * len(value) + sum(map(_size, value.values()))
    return getsizeof(value)


def _plain(value: Any) -> Any:
    """The SDK keeps arrays as tuples, where exported spans have lists."""
    if isinstance(value, str):
        return value
    if isinstance(value, tuple | list):
        return [_plain(item) for item in value]
    if isinstance(value, Mapping):
        return {key: _plain(item) for key, item in value.items()}
    return value.decode(errors="backslashreplace") if isinstance(value, bytes) else value
