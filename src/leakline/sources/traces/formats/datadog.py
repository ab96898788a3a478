"""Datadog LLM Observability: replies of its export API, and what its SDK or intake API is sent."""

from collections.abc import Iterator
from typing import Any

from leakline.model.observations import RawSpan
from leakline.sources.traces.formats import fields
from leakline.sources.traces.formats.format import Fields, Format, Outcome, each
from leakline.sources.traces.formats.steps import step_attributes

_KINDS = {"RETRIEVAL": "RETRIEVER", "WORKFLOW": "CHAIN", "TASK": "CHAIN"}
_NO_PARENT = "undefined"
_USER_TAGS = ("usr.id", "user_id", "user_handle")


def _spans(record: Fields, source: str) -> Iterator[Outcome]:
    spans = fields.entries(record["spans"]) if "spans" in record else [record]
    batch = record if "spans" in record else {}
    return each(spans, lambda span: _span(fields.folded(span), batch, source))


def _span(span: Fields, batch: Fields, source: str) -> RawSpan:
    meta = span | fields.mapping(span.get("meta"))
    name = fields.text(span.get("name"))
    stated = meta.get("spankind") or meta.get("span.kind") or meta.get("kind")
    stated = fields.text(stated or fields.mapping(meta.get("span")).get("kind")).upper()
    kind = _KINDS.get(stated, stated) or None
    attributes = step_attributes(kind, name, _payload(meta, "input"), _payload(meta, "output"))
    tags = _tags(batch) | _tags(span)
    labels = tags | fields.mapping(meta.get("metadata"))
    ids = {
        "user.id": next(filter(None, map(tags.get, _USER_TAGS)), None),
        "session.id": span.get("sessionid") or batch.get("sessionid") or tags.get("session_id"),
        "metadata": labels,
    }
    start, end = fields.interval(fields.start_time(span["startns"]), span.get("duration"), 1)
    parent = fields.optional_id(span.get("parentid"))
    service = tags.get("service") or span.get("mlapp") or batch.get("mlapp") or tags.get("ml_app")
    return RawSpan(
        source,
        fields.required_id(span["traceid"], "trace"),
        fields.required_id(span["spanid"], "span"),
        None if parent == _NO_PARENT else parent,
        name,
        kind,
        start,
        end,
        attributes | {key: value for key, value in ids.items() if value},
        {"service.name": service} if service else {},
    )


def _tags(record: Fields) -> Fields:
    pairs = (str(tag).partition(":") for tag in fields.entries(record.get("tags")))
    return {key: value for key, _, value in pairs if value}


def _payload(meta: Fields, side: str) -> object:
    """Where there are messages or documents, `value` only repeats some of them."""
    payload = fields.mapping(meta.get(side))
    if messages := fields.entries(payload.get("messages")):
        return [part for message in messages for part in _message(message)]
    return payload.get("documents") or payload.get("value")


def _message(message: Any) -> Iterator[Fields]:
    """A message, then the tool results that Datadog keeps inside it."""
    for result in fields.entries(message.get("tool_results")):
        yield {"role": "tool", "content": fields.text(result.get("result"))}
    if message.get("content") or message.get("tool_calls"):
        yield {
            "role": message.get("role") or "assistant",
            "content": fields.text(message.get("content")),
            "tool_calls": message.get("tool_calls") or [],
        }


FORMAT = Format(
    name="Datadog LLM Observability",
    signatures=("trace_id span_id start_ns", "ml_app spans"),
    spans=_spans,
)
