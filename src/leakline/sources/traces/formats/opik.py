"""Opik: the files of `opik export`, and traces and spans from its API or its SDK.

A trace is a record of its own, which holds the thread and the application's metadata.
"""

from collections.abc import Iterator

from msgspec.structs import replace

from leakline.model.observations import RawSpan
from leakline.sources.traces.formats import fields
from leakline.sources.traces.formats.format import DamageError, Fields, Format, Outcome, each
from leakline.sources.traces.formats.pages import Needs, Provides, left_out
from leakline.sources.traces.formats.roots import trace_span_id, under_trace
from leakline.sources.traces.formats.steps import metadata_attributes, step_attributes, unwrapped

_KINDS = {"GENERAL": None, "": None}
_SPANS = "Opik spans"


def _spans(record: Fields, source: str) -> Iterator[Outcome]:
    if "trace" in record:
        top = _trace(fields.folded(fields.mapping(record["trace"])), source)
        listed = fields.entries(record["spans"])
        found = list(each(listed, lambda span: _span(fields.folded(span), source)))
        yield from (damage for damage in found if isinstance(damage, DamageError))
        yield from under_trace(top, [span for span in found if isinstance(span, RawSpan)])
    elif record.get("traceid"):
        span = _span(record, source)
        yield replace(span, parent_id=span.parent_id or trace_span_id(span.trace_id))
        yield Provides(_SPANS)
    else:
        yield _trace(record, source)
        if fields.text(record.get("spancount")) != "0":
            what = "This Opik export lists traces without their spans"
            yield Needs(_SPANS, left_out(what, "export the spans too, and scan both", source))


def _trace(trace: Fields, source: str) -> RawSpan:
    trace_id = fields.required_id(trace.get("id"), "trace")
    return _step(trace, trace_id, trace_span_id(trace_id), source)


def _span(span: Fields, source: str) -> RawSpan:
    trace_id = fields.required_id(span.get("traceid"), "trace")
    return _step(span, trace_id, fields.required_id(span.get("id"), "span"), source)


def _step(row: Fields, trace_id: str, span_id: str, source: str) -> RawSpan:
    name, stated = fields.text(row.get("name")), fields.text(row.get("type")).upper()
    kind = _KINDS.get(stated, stated)
    given, returned = (unwrapped(fields.gathered(row, key), key) for key in ("input", "output"))
    metadata = fields.gathered(row, "metadata")
    labels = dict(metadata) if isinstance(metadata, dict) else {}
    if row.get("threadid"):
        labels.setdefault("thread_id", row["threadid"])
    return RawSpan(
        source,
        trace_id,
        span_id,
        fields.optional_id(row.get("parentspanid")),
        name,
        kind,
        fields.start_time(row.get("starttime")),
        fields.end_time(row.get("endtime")),
        step_attributes(kind, name, given, returned) | metadata_attributes(labels),
    )


FORMAT = Format(
    name="Opik",
    signatures=(
        "trace spans",
        "id start_time last_updated_at",
        "id start_time trace_id parent_span_id type",
        "id start_time thread_id input",
    ),
    spans=_spans,
)
