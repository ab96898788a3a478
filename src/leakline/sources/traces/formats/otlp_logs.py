"""OTLP log records, in which the GenAI conventions may keep a span's content."""

from collections.abc import Iterable, Iterator
from itertools import groupby

from msgspec import Struct

from leakline.model.coverage import Gap
from leakline.model.observations import RawSpan, SpanEvent
from leakline.sources.traces.encodings import parsed
from leakline.sources.traces.formats.format import Fields

NAME_KEY = "event.name"
"""The attribute that named an event before log records had a field for it."""


class LogRecord(Struct, frozen=True, gc=False):
    """A log record with an event name. Ordinary log lines have none, and are not read."""

    name: str
    trace_id: str | None
    span_id: str | None
    time: int | None
    attributes: Fields
    body: object


def as_spans(
    records: Iterable[LogRecord], resource: Fields, source: str
) -> Iterator[RawSpan | Gap]:
    """Each run of records from one span becomes one partial span, which keeps their order."""
    for (trace_id, span_id), run in groupby(records, lambda r: (r.trace_id, r.span_id)):
        own = list(run)
        generative = sum(record.name.startswith("gen_ai.") for record in own)
        if trace_id and span_id:
            yield RawSpan(
                source,
                trace_id,
                span_id,
                parent_id=span_id,
                name=own[0].name,
                kind="LLM" if generative else None,
                start=own[0].time,
                end=own[-1].time,
                attributes={key: value for r in own for key, value in r.attributes.items()},
                resource=resource,
                events=tuple(map(_event, own)),
                log_record=True,
            )
        elif generative:
            yield Gap(
                "logs_without_span",
                "held a model's messages but named no span, so their user is unknown",
                "turn on tracing in the process that writes the logs",
                generative,
                "log record",
                source,
            )


def _event(record: LogRecord) -> SpanEvent:
    body = parsed(record.body)  # Semantic Kernel logs each message as a line of JSON
    fields = body if isinstance(body, dict) else {"content": record.body} if body else {}
    return SpanEvent(record.name, record.attributes | fields)
