"""OTLP protobuf: one request, or many with a length before each, as the Collector writes them."""

import io
import math
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Any, BinaryIO

from leakline.model.coverage import Gap
from leakline.model.observations import RawSpan, SpanEvent
from leakline.sources.files import gaps, limits
from leakline.sources.files.compression import is_compressed
from leakline.sources.files.values import LATEST
from leakline.sources.traces.formats import otlp_logs
from leakline.sources.traces.formats.format import DamageError, Fields

if TYPE_CHECKING:
    from opentelemetry.proto.common.v1.common_pb2 import AnyValue, KeyValue
    from opentelemetry.proto.logs.v1.logs_pb2 import LogRecord, ResourceLogs
    from opentelemetry.proto.trace.v1.trace_pb2 import ResourceSpans, Span

# The tags of fields 1, 2 and 3, where those hold a message or text.
_FIRST, _SECOND, _THIRD = 0x0A, 0x12, 0x1A
_NOT_PROTOBUF = "it is not valid OTLP protobuf"
# Every value that is tiny enough to swell in memory has one of these as its tag or length.
_SMALL_BYTES = bytes(range(32))

WHOLE_BYTES = limits.MIB
"""A larger message is opened here, since the library would hold all its spans at once."""


def is_request(head: bytes) -> bool:
    """The first tag is also a newline, but no text holds the second. Fields come in any order."""
    inner = _after_varint(head[1:])
    opens = bool(inner) and head[0] == _FIRST and inner[0] in (_FIRST, _SECOND, _THIRD)
    return opens and _SECOND in head


def is_framed(head: bytes) -> bool:
    return _has_fixed_prefix(head) or is_request(_after_varint(head))


def _has_fixed_prefix(head: bytes) -> bool:
    body = head[4:]
    fits = int.from_bytes(head[:4]) > 0 and head[0] < ord("\t")  # a text starts higher
    return fits and (is_request(body) or is_compressed(body) or body.startswith(b'{"'))


def _after_varint(data: bytes) -> bytes:
    return next((data[at + 1 :] for at, byte in enumerate(data[:5]) if byte < 0x80), b"")


def frames(stream: BinaryIO, head: bytes, source: str) -> Iterator[bytes | Gap]:
    """The Collector gives each length in four bytes; the specification asks for a varint."""
    wire, fixed = _Wire(stream), _has_fixed_prefix(head)
    try:
        while not wire.at_end():
            yield wire.take(int.from_bytes(wire.take(4)) if fixed else wire.varint())
    except EOFError:
        yield gaps.cut_short(source, None)
    except DamageError as damage:
        yield gaps.unreadable(source, f"at byte {wire.at}, {damage}")


def read_request(stream: BinaryIO, source: str) -> Iterator[RawSpan | Gap]:
    """The spans or the log records of one request. Nothing but its records tells which it is."""
    wire = _Wire(stream)
    try:
        for tag, size in wire.fields(None):
            if tag != _FIRST:
                raise DamageError(_NOT_PROTOBUF)
            if size > WHOLE_BYTES:
                yield from _span_by_span(wire, size, source)
            elif (found := _group(wire.take(size), source)) is not None:
                yield from found
            else:
                yield gaps.damaged(source, None, f"before byte {wire.at}, {_NOT_PROTOBUF}")
    except EOFError:
        yield gaps.cut_short(source, None)
    except DamageError as damage:
        yield gaps.unreadable(source, f"at byte {wire.at}, {damage}")


def _group(data: bytes, source: str) -> list[RawSpan | Gap] | None:
    from opentelemetry.proto.logs.v1.logs_pb2 import ResourceLogs
    from opentelemetry.proto.trace.v1.trace_pb2 import ResourceSpans

    group = parsed(ResourceSpans, data)
    found = spans_of(group, source) if group else None
    if not any(isinstance(item, RawSpan) for item in found or ()):
        logs = parsed(ResourceLogs, data)
        if logs and any(_time(record) for s in logs.scope_logs for record in s.log_records):
            return logs_of(logs, source)
    return found


def _span_by_span(wire: "_Wire", size: int, source: str) -> Iterator[RawSpan | Gap]:
    from opentelemetry.proto.resource.v1.resource_pb2 import Resource

    resource: Fields | None = None
    early = io.BytesIO()
    for tag, length in wire.fields(size):
        if tag != _SECOND:
            data = wire.take(length)
            if tag == _FIRST and (described := parsed(Resource, data)):
                resource = _attributes(described.attributes)
        elif resource is None and size <= limits.RECORD_BYTES:
            early.write(wire.take(length))  # the resource may follow its spans
        else:
            yield from _scope(wire, length, resource or {}, source)
    early.seek(0)
    yield from _scope(_Wire(early), None, resource or {}, source)


def _scope(
    wire: "_Wire", size: int | None, resource: Fields, source: str
) -> Iterator[RawSpan | Gap]:
    from opentelemetry.proto.logs.v1.logs_pb2 import LogRecord
    from opentelemetry.proto.trace.v1.trace_pb2 import Span

    for tag, length in wire.fields(size):
        data = wire.take(length)
        if tag != _SECOND:
            continue
        span = parsed(Span, data)
        if not (span and span.trace_id) and (log := parsed(LogRecord, data)) and _time(log):
            yield from otlp_logs.as_spans([_log_record(log)], resource, source)
        elif span:
            yield _span(span, resource, source)
        else:
            yield gaps.damaged(source, None, limits.TOO_MANY if _swells(data) else _NOT_PROTOBUF)


def _swells(data: bytes) -> bool:
    most = limits.RECORD_VALUES
    return len(data) > most and len(data) - len(data.translate(None, _SMALL_BYTES)) > most


def parsed(message: Any, data: bytes) -> Any:
    from google.protobuf.message import DecodeError

    try:
        return None if _swells(data) else message.FromString(data)
    except DecodeError:
        return None


def spans_of(group: "ResourceSpans", source: str) -> list[RawSpan | Gap]:
    resource = _attributes(group.resource.attributes)
    return [_span(span, resource, source) for scope in group.scope_spans for span in scope.spans]


def logs_of(group: "ResourceLogs", source: str) -> list[RawSpan | Gap]:
    records = (_log_record(record) for scope in group.scope_logs for record in scope.log_records)
    return [*otlp_logs.as_spans(records, _attributes(group.resource.attributes), source)]


def _log_record(record: "LogRecord") -> otlp_logs.LogRecord:
    return otlp_logs.LogRecord(
        record.event_name,
        record.trace_id.hex() if any(record.trace_id) else None,
        record.span_id.hex() if any(record.span_id) else None,
        _time(record),
        _attributes(record.attributes),
        _value(record.body),
    )


def _time(record: "LogRecord") -> int:
    """A span has other types under these fields' numbers, so only a log record has a time."""
    return record.time_unix_nano or record.observed_time_unix_nano


def _span(span: "Span", resource: Fields, source: str) -> RawSpan | Gap:
    if not any(span.trace_id) or not any(span.span_id):
        return gaps.damaged(source, None, "it has no trace id or no span id")
    if span.start_time_unix_nano > LATEST:
        return gaps.damaged(source, None, "its start time is after the year 2261")
    return RawSpan(
        source,
        span.trace_id.hex(),
        span.span_id.hex(),
        span.parent_span_id.hex() if any(span.parent_span_id) else None,
        span.name,
        None,
        span.start_time_unix_nano or None,
        end if 0 < (end := span.end_time_unix_nano) <= LATEST else None,
        _attributes(span.attributes),
        resource,
        tuple(SpanEvent(event.name, _attributes(event.attributes)) for event in span.events),
        span.dropped_attributes_count,
    )


def _attributes(pairs: Iterable["KeyValue"]) -> Fields:
    return {pair.key: pair.value.string_value or _value(pair.value) for pair in pairs}


def _value(value: "AnyValue") -> object:
    """The library's own limit on nesting is below ours."""
    match value.WhichOneof("value"):
        case None:
            return None
        case "array_value":
            return [_value(item) for item in value.array_value.values]
        case "kvlist_value":
            return _attributes(value.kvlist_value.values)
        case "bytes_value":
            return value.bytes_value.decode(errors="backslashreplace")
        case "double_value":
            return value.double_value if math.isfinite(value.double_value) else None
        case scalar:
            return getattr(value, scalar)


class _Wire:
    """Protobuf's wire format, off a stream. Raises EOFError where that ends too soon."""

    def __init__(self, stream: BinaryIO) -> None:
        self._stream = stream
        self._ahead = b""
        self.at = 0

    def at_end(self) -> bool:
        self._ahead = self._ahead or self._stream.read(1)
        return not self._ahead

    def take(self, size: int) -> bytes:
        if size > limits.RECORD_BYTES:
            raise DamageError(limits.TOO_LARGE)
        data, self._ahead = self._ahead + self._stream.read(size - len(self._ahead)), b""
        if len(data) < size:
            raise EOFError
        self.at += size
        return data

    def varint(self) -> int:
        number = 0
        for shift in range(0, 70, 7):
            byte = self.take(1)[0]
            number |= (byte & 0x7F) << shift
            if byte < 0x80:
                return number
        raise DamageError(_NOT_PROTOBUF)

    def fields(self, size: int | None) -> Iterator[tuple[int, int]]:
        """The tag and length of each field in `size` bytes, or all. The caller takes the field."""
        end = None if size is None else self.at + size
        while not self.at_end() if end is None else self.at < end:
            tag = self.varint()
            if tag & 7 != 2:
                raise DamageError(_NOT_PROTOBUF)  # these messages hold only messages and text
            length = self.varint()
            if end is not None and self.at + length > end:
                raise DamageError(_NOT_PROTOBUF)
            yield tag, length
