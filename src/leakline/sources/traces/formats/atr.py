"""ATR's own span JSON: one document for each trace, in which all but the spans is optional."""

import hashlib
from collections.abc import Iterator
from sys import intern
from typing import Any

import msgspec
from msgspec import Struct

from leakline.model.observations import RawSpan
from leakline.sources.files.json_records import shallow_json
from leakline.sources.traces.formats import fields
from leakline.sources.traces.formats.fields import end_time, optional_id, start_time
from leakline.sources.traces.formats.format import DamageError, Fields, Format, Outcome, each

_Value: Any = shallow_json(4)


class _Span(Struct, gc=False, forbid_unknown_fields=True):
    id: str
    kind: str | None = None
    span_kind: str | None = msgspec.field(default=None, name="span.kind")
    attributes: dict[str, _Value] = {}
    parent_id: str | None = None
    name: str = ""
    start_time: str | int | float | None = None
    end_time: str | int | float | None = None


class _Trace(Struct, gc=False, forbid_unknown_fields=True):
    spans: list[_Span]
    trace_id: str | None = None


_decode = msgspec.json.Decoder(_Trace).decode


def _quick(line: bytes, source: str) -> list[RawSpan] | None:
    # Of ids in lower case, only those that start with 0x are respelt.
    try:
        trace = _decode(line)
        trace_id = optional_id(trace.trace_id) or ""
        spans = [
            RawSpan(
                source,
                trace_id,
                i if (i := s.id).islower() and "0x" not in i else fields.required_id(i, "span"),
                p
                if (p := s.parent_id) is None or (p.islower() and "0x" not in p)
                else optional_id(p),
                s.name,
                intern(kind) if (kind := s.span_kind or s.kind) else None,
                None if s.start_time is None else start_time(s.start_time),
                None if s.end_time is None else end_time(s.end_time),
                s.attributes,
                _NO_RESOURCE,
            )
            for s in trace.spans
        ]
    except (ValueError, RecursionError, msgspec.DecodeError):
        return None
    return spans if trace_id else _named_by_content(spans)


_NO_RESOURCE: Fields = {}


def _spans(trace: Fields, source: str) -> Iterator[Outcome]:
    trace_id = optional_id(trace.get("traceid")) or ""
    numbered = enumerate(fields.entries(trace["spans"]), 1)
    found = list(each(numbered, lambda pair: _span(*pair, trace_id, source)))
    yield from (damage for damage in found if isinstance(damage, DamageError))
    spans = [span for span in found if isinstance(span, RawSpan)]
    yield from (span for span in spans if span.trace_id)
    yield from _named_by_content([span for span in spans if not span.trace_id])


def _span(position: int, record: Fields, trace_id: str, source: str) -> RawSpan:
    span = fields.folded(record)
    if span.keys().isdisjoint(("id", "kind", "span.kind", "attributes")):
        raise DamageError("a span has no id, kind or attributes")
    return RawSpan(
        source,
        optional_id(span.get("traceid")) or trace_id,
        optional_id(span.get("id", span.get("spanid"))) or f"#{position}",
        optional_id(span.get("parentid", span.get("parentspanid"))),
        fields.text(span.get("name")),
        fields.text(span.get("span.kind") or span.get("kind")) or None,
        start_time(span.get("starttime")),
        end_time(span.get("endtime")),
        fields.mapping(span.get("attributes")),
        events=fields.named_events(span.get("events")),
    )


def _named_by_content(spans: list[RawSpan]) -> list[RawSpan]:
    """The same spans get the same trace id in any file, layout and order of keys."""
    content = [(s.span_id, s.parent_id, s.name, s.kind, s.start, s.attributes) for s in spans]
    trace_id = hashlib.sha256(msgspec.json.encode(content, order="deterministic")).hexdigest()[:32]
    return [msgspec.structs.replace(span, trace_id=trace_id) for span in spans]


FORMAT = Format(name="ATR span JSON", signatures=("spans",), spans=_spans, quick=_quick)
