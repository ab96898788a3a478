"""OTLP log records, in which the GenAI conventions may keep a span's content."""

import re
from collections.abc import Iterable, Iterator
from itertools import groupby
from operator import attrgetter

from msgspec import Struct, structs

from leakline.model.coverage import Gap
from leakline.model.observations import RawSpan, SpanEvent
from leakline.sources.files.values import LATEST
from leakline.sources.traces.encodings import parsed
from leakline.sources.traces.formats.format import Fields

_MODEL_CALL = re.compile(r"gen_ai\.(?:\w+\.message|choice|client\.inference\..+)")
_NAME_KEY = "event.name"
"""The attribute that named an event before log records had a field for it."""


class LogRecord(Struct, frozen=True, gc=False):
    name: str
    trace_id: str | None
    span_id: str | None
    time: int
    attributes: Fields
    body: object


def as_spans(
    records: Iterable[LogRecord], resource: Fields, source: str
) -> Iterator[RawSpan | Gap]:
    """Each run of records from one span becomes one partial span, which keeps their order.

    Ordinary log lines have no event name, and are left out.
    """
    named = (
        structs.replace(record, name=str(name))
        for record in records
        if (name := record.name or record.attributes.get(_NAME_KEY))
    )
    for (trace_id, span_id), run in groupby(named, attrgetter("trace_id", "span_id")):
        own = list(run)
        generative = sum(bool(_MODEL_CALL.fullmatch(record.name)) for record in own)
        if trace_id and span_id:
            yield RawSpan(
                source,
                trace_id,
                span_id,
                parent_id=span_id,
                name=own[0].name,
                kind="LLM" if generative else None,
                start=own[0].time if 0 < own[0].time <= LATEST else None,
                attributes={key: value for r in own for key, value in r.attributes.items()},
                resource=resource,
                events=tuple(map(_event, own)),
                log_record=True,
            )
        elif generative:
            yield Gap(
                "logs_without_span",
                "in the logs came from a model call but named no span, so the user is unknown",
                "turn on tracing in the process that writes the logs",
                generative,
                "event",
                source,
                incomplete=True,
            )


def _event(record: LogRecord) -> SpanEvent:
    body = parsed(record.body)  # Semantic Kernel logs each message as a line of JSON
    fields = body if isinstance(body, dict) else {"content": record.body} if body else {}
    return SpanEvent(record.name, record.attributes | fields)
