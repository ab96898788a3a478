"""Rows of `otel_traces`, the table that the Collector's ClickHouse exporter fills."""

from collections.abc import Iterator

from leakline.model.observations import RawSpan, SpanEvent
from leakline.sources.traces.formats import fields
from leakline.sources.traces.formats.format import Fields, Format


def _spans(row: Fields, source: str) -> Iterator[RawSpan]:
    start, end = fields.interval(fields.start_time(row.get("timestamp")), row.get("duration"), 1)
    service = {"service.name": name} if (name := row.get("servicename")) else {}
    yield RawSpan(
        source,
        fields.required_id(row["traceid"], "trace"),
        fields.required_id(row["spanid"], "span"),
        fields.optional_id(row.get("parentspanid")),
        fields.text(row.get("spanname")),
        start=start,
        end=end,
        attributes=_attributes(row["spanattributes"]),
        resource=service | _attributes(row.get("resourceattributes")),
        events=fields.named_events(row.get("events")) or _event_columns(row),
    )


def _attributes(value: object) -> Fields:
    """A column of the JSON type nests at each dot, where a Map column does not."""
    return fields.flatten(fields.mapping(value))


def _event_columns(row: Fields) -> tuple[SpanEvent, ...]:
    names, attributes = (fields.entries(row.get(f"events.{key}")) for key in ("name", "attributes"))
    pairs = zip(names, attributes, strict=False)
    return tuple(SpanEvent(fields.text(name), _attributes(values)) for name, values in pairs)


FORMAT = Format(
    name="ClickHouse otel_traces", signatures=("TraceId SpanId SpanAttributes",), spans=_spans
)
