"""What the `ConsoleSpanExporter` of OpenTelemetry Python prints."""

from collections.abc import Iterator

from leakline.model.observations import RawSpan
from leakline.sources.traces.formats import fields
from leakline.sources.traces.formats.format import Fields, Format


def _spans(span: Fields, source: str) -> Iterator[RawSpan]:
    context, resource = fields.mapping(span["context"]), fields.mapping(span["resource"])
    yield RawSpan(
        source,
        fields.required_id(context.get("trace_id"), "trace"),
        fields.required_id(context.get("span_id"), "span"),
        fields.optional_id(span.get("parentid")),
        fields.text(span.get("name")),
        start=fields.start_time(span.get("starttime")),
        end=fields.end_time(span.get("endtime")),
        attributes=fields.mapping(span.get("attributes")),
        resource=fields.mapping(resource.get("attributes", resource)),
        events=fields.named_events(span.get("events")),
    )


FORMAT = Format(name="OpenTelemetry console output", signatures=("context resource",), spans=_spans)
