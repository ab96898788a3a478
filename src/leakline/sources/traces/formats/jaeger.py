"""Jaeger's JSON, from its UI or its `/api/traces` route."""

from collections.abc import Iterator

from leakline.model.observations import RawSpan, SpanEvent
from leakline.sources.traces.formats import fields
from leakline.sources.traces.formats.format import Fields, Format, Outcome, each


def _spans(record: Fields, source: str) -> Iterator[Outcome]:
    processes = {key: _resource(p) for key, p in fields.mapping(record.get("processes")).items()}
    spans = fields.entries(record["spans"]) if "spans" in record else [record]
    return each(spans, lambda span: _span(fields.folded(span), processes, source))


def _span(span: Fields, processes: dict[str, Fields], source: str) -> RawSpan:
    trace_id = fields.required_id(span.get("traceid"), "trace")
    tags = _tags(span.get("tags"))
    start, end = fields.interval(
        fields.start_time(span.get("starttime")), span.get("duration"), 1000
    )
    logs = (_tags(log.get("fields")) for log in fields.entries(span.get("logs")))
    return RawSpan(
        source,
        trace_id,
        fields.required_id(span.get("spanid"), "span"),
        _parent(span, trace_id),
        fields.text(span.get("operationname")),
        start=start,
        end=end,
        attributes=tags,
        resource=processes.get(span.get("processid", "")) or _resource(span.get("process")),
        events=tuple(SpanEvent(fields.text(log.pop("event", "")), log) for log in logs),
        dropped_attributes=fields.dropped_attributes(tags),
    )


def _parent(span: Fields, trace_id: str) -> str | None:
    """CHILD_OF beats FOLLOWS_FROM. A reference into another trace is a link, not a parent."""
    references = [
        reference
        for reference in fields.entries(span.get("references"))
        if fields.optional_id(reference.get("traceID")) in (trace_id, None)
    ]
    nearest: Fields = min(references, key=lambda r: r.get("refType") != "CHILD_OF", default={})
    parent = fields.optional_id(nearest.get("spanID") or span.get("parentspanid"))
    return None if parent == "0" else parent


def _resource(value: object) -> Fields:
    process = fields.mapping(value)
    service = {"service.name": name} if (name := process.get("serviceName")) else {}
    return service | _tags(process.get("tags"))


def _tags(value: object) -> Fields:
    return {str(tag["key"]): tag.get("value") for tag in fields.entries(value)}


FORMAT = Format(
    name="Jaeger", signatures=("spans processes", "traceID spanID operationName"), spans=_spans
)
