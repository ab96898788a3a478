"""OTLP/JSON. What is off the specification is rewritten to it, then read by the same types."""

import base64
import math
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import Annotated, Any

import msgspec
from msgspec import Meta, Struct

from leakline.model.observations import RawSpan, SpanEvent
from leakline.sources.files import limits
from leakline.sources.files.values import LATEST
from leakline.sources.traces.formats import fields, otlp_logs
from leakline.sources.traces.formats.fields import entries, mapping, optional_id, required_id
from leakline.sources.traces.formats.format import DamageError, Fields, Format, Outcome, each
from leakline.sources.traces.formats.otlp_logs import LogRecord


class _Message(Struct, gc=False, rename="camel"):
    pass


class _Value(_Message, forbid_unknown_fields=True):
    string_value: str | None = None
    int_value: int | None = None
    bool_value: bool | None = None
    double_value: float | None = None
    array_value: "_Array | None" = None
    kvlist_value: "_Object | None" = None
    bytes_value: str | None = None


class _Attribute(_Message):
    key: str = ""
    value: _Value = msgspec.field(default_factory=_Value)


class _Array(_Message):
    values: tuple[_Value, ...] = ()


class _Object(_Message):
    values: tuple[_Attribute, ...] = ()


class _Event(_Message):
    name: str = ""
    attributes: tuple[_Attribute, ...] = ()


class _Span(_Message):
    trace_id: str
    span_id: str
    parent_span_id: str = ""
    name: str = ""
    start_time_unix_nano: Annotated[int, Meta(ge=0, le=LATEST)] = 0
    end_time_unix_nano: int = 0
    attributes: tuple[_Attribute, ...] = ()
    events: tuple[_Event, ...] = ()
    dropped_attributes_count: Annotated[int, Meta(ge=0, lt=2**32)] = 0


class _ScopeSpans(_Message):
    spans: list[_Span] = []


class _Resource(_Message):
    attributes: tuple[_Attribute, ...] = ()


class _ResourceSpans(_Message):
    scope_spans: list[_ScopeSpans]
    resource: _Resource = msgspec.field(default_factory=_Resource)


class _Request(_Message):
    resource_spans: list[_ResourceSpans]


class _LogRecord(_Message):
    event_name: str = ""
    trace_id: str = ""
    span_id: str = ""
    time_unix_nano: int = 0
    observed_time_unix_nano: int = 0
    attributes: tuple[_Attribute, ...] = ()
    body: _Value = msgspec.field(default_factory=_Value)


_decode = msgspec.json.Decoder(_Request, strict=False).decode  # 64-bit integers come as strings


def quick(line: bytes, source: str) -> list[RawSpan] | None:
    if line.find(b'"resourceSpans"', 0, 32) < 0:
        return None
    spans: list[RawSpan] = []
    try:
        for group in _decode(line).resource_spans:
            resource = _attributes(group.resource.attributes)
            for scope in group.scope_spans:
                spans += [_span(span, resource, source) for span in scope.spans]
    except (ValueError, RecursionError, msgspec.DecodeError):
        return None
    return spans


def _span(span: _Span, resource: Fields, source: str) -> RawSpan:
    trace, own, parent = span.trace_id, span.span_id, span.parent_span_id or None
    if parent and not (len(parent) == 16 and parent.islower()):
        parent = optional_id(parent)
    return RawSpan(
        source,
        trace if len(trace) == 32 and trace.islower() else required_id(trace, "trace"),
        own if len(own) == 16 and own.islower() else required_id(own, "span"),
        parent,
        span.name,
        None,
        span.start_time_unix_nano or None,
        end if 0 < (end := span.end_time_unix_nano) <= LATEST else None,
        _attributes(span.attributes),
        resource,
        tuple(map(_event, span.events)) if span.events else (),
        span.dropped_attributes_count,
    )


def _event(event: _Event) -> SpanEvent:
    return SpanEvent(event.name, _attributes(event.attributes))


def _attributes(attributes: tuple[_Attribute, ...], levels: int = limits.NESTING) -> Fields:
    return {a.key: a.value.string_value or _value(a.value, levels) for a in attributes}


def _value(value: _Value, levels: int) -> object:
    if not levels:
        raise DamageError(limits.TOO_DEEP)
    if value.array_value is not None:
        return [_value(item, levels - 1) for item in value.array_value.values]
    if value.kvlist_value is not None:
        return _attributes(value.kvlist_value.values, levels - 1)
    if value.double_value is not None:
        return value.double_value if math.isfinite(value.double_value) else None
    if value.bytes_value is not None:
        return base64.urlsafe_b64decode(value.bytes_value + "==").decode(errors="backslashreplace")
    if value.string_value is not None:
        return value.string_value
    return value.bool_value if value.int_value is None else value.int_value


def _spans(record: Fields, source: str) -> Iterator[Outcome]:
    if "spanid" in record:  # Phoenix lists spans with no request around them
        yield lone_span(record, source)
    traces = entries(record.get("resourcespans") or record.get("batches"))
    for group in _to_spec([*traces, *entries(record.get("resourcelogs"))]):
        try:
            described = msgspec.convert(mapping(group.get("resource")), _Resource, strict=False)
            resource = _attributes(described.attributes)
        except (ValueError, msgspec.ValidationError):
            resource = {}
            yield DamageError("the attributes of a resource are malformed")
        for scope in entries(group.get("scopeSpans")):
            spans = entries(scope.get("spans"))
            yield from each(spans, partial(_loose_span, resource=resource, source=source))
        for scope in entries(group.get("scopeLogs")):
            yield from _logs(entries(scope.get("logRecords")), resource, source)


def _logs(records: Iterable[Fields], resource: Fields, source: str) -> Iterator[Outcome]:
    events = []
    for record in records:
        try:
            events.append(_log_record(msgspec.convert(record, _LogRecord, strict=False)))
        except (ValueError, msgspec.ValidationError):
            yield DamageError("a log record is malformed")
    yield from otlp_logs.as_spans(events, resource, source)


def _log_record(record: _LogRecord) -> LogRecord:
    return LogRecord(
        record.event_name,
        optional_id(record.trace_id),
        optional_id(record.span_id),
        record.time_unix_nano or record.observed_time_unix_nano,
        _attributes(record.attributes),
        _value(record.body, limits.NESTING),
    )


def lone_span(span: Fields, source: str) -> RawSpan:
    """An OTLP span with no request around it, in any spelling."""
    return _loose_span(_to_spec(span), {}, source)


def _loose_span(span: Fields, resource: Fields, source: str) -> RawSpan:
    respelt = {
        key: read(span[key])
        for key, read in _TOLERATED.items()
        if key in span and not (isinstance(span[key], str) and span[key].isdecimal())
    }
    given = {key: value for key, value in (span | respelt).items() if value is not None}
    return _span(msgspec.convert(given, _Span, strict=False), resource, source)


_TOLERATED: dict[str, Callable[[Any], object]] = {
    "traceId": partial(required_id, of="trace"),
    "spanId": partial(required_id, of="span"),
    "parentSpanId": optional_id,
    "startTimeUnixNano": lambda time: time if type(time) is int else fields.start_time(time),
    "endTimeUnixNano": lambda time: time if type(time) is int else fields.end_time(time),
}
"""What scripts and dataframes make of these fields: numbers for ids, floats or ISO for times."""


def _to_spec(value: Any) -> Any:
    """Respells keys, and drops nulls and unknown fields. OTLP holds users' own keys as values."""
    if isinstance(value, dict):
        known = ((_SPEC_KEYS.get(fields.fold(key)), item) for key, item in value.items())
        return {key: _to_spec(item) for key, item in known if key and item is not None}
    return [_to_spec(item) for item in value] if isinstance(value, list) else value


_SPEC_KEYS = {
    "instrumentationlibraryspans": "scopeSpans",
    "scopelogs": "scopeLogs",
    "logrecords": "logRecords",
} | {
    field.encode_name.lower(): field.encode_name
    for message in _Message.__subclasses__()
    for field in msgspec.structs.fields(message)
}

_SCOPES: Any = {name: {"spans": {}} for name in ("scopeSpans", "scope_spans")}

FORMAT = Format(
    name="OTLP",
    signatures=("resourceSpans", "resourceLogs", "batches", "traceId spanId startTimeUnixNano"),
    spans=_spans,
    envelopes=dict.fromkeys(("resourceSpans", "resource_spans", "batches"), _SCOPES),
    quick=quick,
)
