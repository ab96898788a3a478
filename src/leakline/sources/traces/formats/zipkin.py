"""Zipkin's version 2 JSON."""

from collections.abc import Iterator

from leakline.model.observations import RawSpan, SpanEvent
from leakline.sources.traces.formats import fields
from leakline.sources.traces.formats.cells import structure
from leakline.sources.traces.formats.format import Fields, Format


def _spans(span: Fields, source: str) -> Iterator[RawSpan]:
    tags = fields.mapping(span.get("tags"))
    service = fields.mapping(span.get("localendpoint")).get("serviceName")
    start, end = fields.interval(
        fields.start_time(span.get("timestamp")), span.get("duration"), 1000
    )
    yield RawSpan(
        source,
        fields.required_id(span["traceid"], "trace"),
        fields.required_id(span["id"], "span"),
        fields.optional_id(span.get("parentid")),
        fields.text(span.get("name")),
        start=start,
        end=end,
        attributes=tags,
        resource={"service.name": service} if service else {},
        events=tuple(
            _event(fields.text(a["value"])) for a in fields.entries(span.get("annotations"))
        ),
        dropped_attributes=fields.dropped_attributes(tags),
    )


def _event(annotation: str) -> SpanEvent:
    """Exporters write an event as `{"name": {...}}`, as `"name": {...}` or as `name|{...}|0`."""
    match structure(f"{{{annotation}}}" if annotation.startswith('"') else annotation):
        case dict() as named if len(named) == 1:
            ((name, attributes),) = named.items()
        case _:
            name, _, rest = annotation.partition("|")
            attributes = structure(rest.rpartition("|")[0])
    return SpanEvent(name, attributes if isinstance(attributes, dict) else {})


FORMAT = Format(
    name="Zipkin",
    signatures=("traceId id localEndpoint", "traceId id tags", "traceId id timestamp duration"),
    spans=_spans,
)
