"""Langfuse: a downloaded trace, replies of its API, and rows of its blob storage export.

Langfuse copies one span's user and session to the whole trace. Spread back over the spans, those
would hide drift, so they go on the root only, and only where the original attributes allow.
"""

from collections.abc import Iterator, Mapping
from typing import Any

from msgspec.structs import replace

from leakline.model.coverage import Gap
from leakline.model.observations import RawSpan
from leakline.sources.files.values import as_id, json_value
from leakline.sources.traces.formats import fields
from leakline.sources.traces.formats.cells import structure
from leakline.sources.traces.formats.format import DamageError, Fields, Format, Outcome, each
from leakline.sources.traces.formats.steps import step_attributes

_KINDS = {"GENERATION": "LLM", "SPAN": None, "EVENT": None, "": None}
_IDS = {"user.id": "userid", "session.id": "sessionid"}
_LISTS = ("llm.input_messages.", "retrieval.documents.")


def _spans(record: Fields, source: str) -> Iterator[Outcome]:
    if "trace" in record:
        trace = fields.folded(fields.mapping(record["trace"]))
        observations = record["observations"] or trace.get("observations")
        yield from _whole_trace(trace | {"observations": observations}, source)
    elif "traceid" in record and "type" in record:
        yield _lone_observation(record, source)
        if isinstance(_metadata(record).get("attributes"), str):
            yield _shortened_metadata(source)
    else:
        yield from _whole_trace(record, source)


def _whole_trace(trace: Fields, source: str) -> Iterator[Outcome]:
    top = _trace_span(trace, source)
    # The API's list of traces names their observations by id only.
    listed = [o for o in fields.entries(trace.get("observations")) if not isinstance(o, str)]
    inherited = {"traceid": top.trace_id}
    found = list(each(listed, lambda o: _observation(inherited | fields.folded(o), source)))
    yield from (damage for damage in found if isinstance(damage, DamageError))
    spans = [span for span in found if isinstance(span, RawSpan)]
    # Where spans disagree, the trace holds whichever id arrived last, which need not be the caller.
    disputed = [key for key in _IDS if _is_disputed(key, top, spans)]
    top = replace(top, attributes={k: v for k, v in top.attributes.items() if k not in disputed})
    roots = [span for span in spans if span.parent_id is None]
    yield from (span for span in spans if span.parent_id is not None)
    if len(roots) == 1:
        yield _filled_in(roots[0], top.attributes)
    else:
        yield from (replace(root, parent_id=top.span_id) for root in roots)
        yield top


def _is_disputed(key: str, top: RawSpan, spans: list[RawSpan]) -> bool:
    stated = {_stated(span, key) for span in spans} - {None}
    return len(stated) > 1 and _stated(top, key) in stated


def _stated(span: RawSpan, key: str) -> str | None:
    return as_id(span.attributes.get(f"langfuse.{key}")) or as_id(span.attributes.get(key))


def _trace_span(trace: Fields, source: str) -> RawSpan:
    """A made-up root for what is recorded on the trace itself."""
    trace_id = fields.required_id(trace.get("id"), "trace")
    attributes = step_attributes(None, "", _payload(trace, "input"), _payload(trace, "output"))
    if metadata := _own(_metadata(trace)):
        attributes["metadata"] = metadata
    return RawSpan(
        source,
        trace_id,
        _trace_span_id(trace_id),
        name=fields.text(trace.get("name")),
        start=fields.start_time(trace.get("timestamp")),
        attributes=attributes | _ids(trace),
    )


def _trace_span_id(trace_id: str) -> str:
    return f"t-{trace_id}"


def _lone_observation(row: Fields, source: str) -> RawSpan:
    span = _observation(row, source)
    if span.parent_id is None and "userid" not in row and not _stated(span, "user.id"):
        return replace(span, parent_id=_trace_span_id(span.trace_id))  # traces are exported apart
    if span.parent_id is not None and _section(_metadata(row), "attributes"):
        return span
    return _filled_in(span, _ids(row))


def _filled_in(span: RawSpan, offered: Mapping[str, Any]) -> RawSpan:
    missing = {key: value for key, value in offered.items() if not _stated(span, key)}
    return replace(span, attributes={**span.attributes, **missing})


def _observation(row: Fields, source: str) -> RawSpan:
    metadata, name = _metadata(row), fields.text(row.get("name"))
    original = _section(metadata, "attributes")
    stated_kind = fields.text(original.get("openinference.span.kind") or row.get("type")).upper()
    kind = _KINDS.get(stated_kind, stated_kind)
    derived = step_attributes(kind, name, _payload(row, "input"), _payload(row, "output"))
    if own := _own(metadata):
        derived["metadata"] = own
    kept = tuple(prefix for prefix in _LISTS if any(key.startswith(prefix) for key in original))
    return RawSpan(
        source,
        fields.required_id(row["traceid"], "trace"),
        fields.required_id(row.get("id"), "observation"),
        fields.optional_id(row.get("parentobservationid")),
        name,
        kind,
        fields.start_time(row.get("starttime")),
        fields.end_time(row.get("endtime")),
        {key: value for key, value in derived.items() if not key.startswith(kept)} | original,
        _section(metadata, "resourceAttributes"),
    )


def _ids(row: Fields) -> Fields:
    return {key: row[column] for key, column in _IDS.items() if as_id(row.get(column))}


def _metadata(row: Fields) -> Fields:
    """Users may set metadata to any value; only an object can hold ids."""
    found = structure(_payload(row, "metadata"))
    return {k: structure(v) for k, v in found.items()} if isinstance(found, dict) else {}


def _section(metadata: Fields, name: str) -> Fields:
    """What Langfuse kept of the OpenTelemetry span, as one object or spread over dotted keys."""
    whole, prefix = metadata.get(name), f"{name}."
    spread = {k.removeprefix(prefix): v for k, v in metadata.items() if k.startswith(prefix)}
    return fields.flatten(whole if isinstance(whole, dict) else {}) | spread


def _own(metadata: Fields) -> Fields:
    added = ("attributes", "resourceAttributes", "scope")
    return {key: value for key, value in metadata.items() if key.partition(".")[0] not in added}


def _payload(row: Fields, column: str) -> object:
    """Downloads encode some text as JSON once more."""
    value = row.get(column)
    if isinstance(value, str) and value.startswith('"'):
        try:
            return json_value(value)
        except ValueError:
            pass
    return value


def _shortened_metadata(source: str) -> Gap:
    return Gap(
        kind="shortened_metadata",
        message="had their original attributes cut short by the Langfuse API",
        remedy="ask for them with expandMetadata=attributes",
        unit="span",
        incomplete=True,
        source=source,
    )


FORMAT = Format(
    name="Langfuse",
    signatures=(
        "trace observations",
        "id traceId type startTime",
        "id timestamp observations",
        "id timestamp userId sessionId tags",
    ),
    spans=_spans,
)
