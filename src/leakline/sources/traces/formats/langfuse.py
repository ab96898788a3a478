"""Langfuse: downloads of a trace or a session, replies of its API, and blob storage rows.

Up to version 3, a user and a session belong to the whole trace. From version 4, each observation
has its own.
"""

from collections.abc import Iterator

from msgspec.structs import replace

from leakline.model.coverage import Gap
from leakline.model.observations import RawSpan
from leakline.sources.files.values import as_id, json_value
from leakline.sources.traces.formats import fields
from leakline.sources.traces.formats.cells import structure
from leakline.sources.traces.formats.format import DamageError, Fields, Format, Outcome, each
from leakline.sources.traces.formats.pages import Needs, Provides, left_out
from leakline.sources.traces.formats.roots import filled_in, stated, trace_span_id, under_trace
from leakline.sources.traces.formats.steps import step_attributes

_KINDS = {"GENERATION": "LLM", "SPAN": None, "EVENT": None, "": None}
_IDS = {"user.id": "userid", "session.id": "sessionid"}
_CUT_AT = 200
_OBSERVATIONS = "Langfuse observations"
_LISTS = ("llm.input_messages.", "retrieval.documents.")


def _spans(record: Fields, source: str) -> Iterator[Outcome]:
    if "trace" in record:
        trace = fields.folded(fields.mapping(record["trace"]))
        observations = record["observations"] or trace.get("observations")
        yield from _whole_trace(trace | {"observations": observations or []}, source)
    elif "traceid" in record and "type" in record:
        yield _lone_observation(record, source)
        if _has_cut_attributes(record):
            yield _shortened_metadata(source)
        if "userid" in record and record.keys().isdisjoint(("input", "output", "metadata")):
            yield _no_content(source)
        yield Provides(_OBSERVATIONS)
    elif "traces" in record:
        session = {"sessionid": record["id"], "observations": None}
        for listed in fields.entries(record["traces"]):
            yield from _whole_trace(session | fields.folded(listed), source)
    else:
        yield from _whole_trace(record, source)


def cut_keys(metadata: object) -> list[str]:
    """The keys whose values have just the length at which the API cuts them."""
    pairs = metadata.items() if isinstance(metadata, dict) else ()
    return [key for key, value in pairs if isinstance(value, str) and len(value) == _CUT_AT]


def _has_cut_attributes(row: Fields) -> bool:
    if isinstance(_metadata(row).get("attributes"), str):
        return True
    return any(key.startswith("attributes.") for key in cut_keys(row.get("metadata")))


def _whole_trace(trace: Fields, source: str) -> Iterator[Outcome]:
    top = _trace_span(trace, source)
    # The API's list of traces names their observations by id only.
    listed = [o for o in fields.entries(trace.get("observations")) if not isinstance(o, str)]
    inherited = {"traceid": top.trace_id}
    found = list(each(listed, lambda o: _observation(inherited | fields.folded(o), source)))
    yield from (damage for damage in found if isinstance(damage, DamageError))
    spans = [span for span in found if isinstance(span, RawSpan)]
    yield from under_trace(top, spans)
    if "observations" in trace and not spans and trace["observations"] != []:
        yield Needs(_OBSERVATIONS, _no_observations(source))


def _trace_span(trace: Fields, source: str) -> RawSpan:
    """A made-up root for what is recorded on the trace itself."""
    trace_id = fields.required_id(trace.get("id"), "trace")
    attributes = step_attributes(None, "", _payload(trace, "input"), _payload(trace, "output"))
    if metadata := _own(_metadata(trace)):
        attributes["metadata"] = metadata
    return RawSpan(
        source,
        trace_id,
        trace_span_id(trace_id),
        name=fields.text(trace.get("name")),
        start=fields.start_time(trace.get("timestamp")),
        attributes=attributes | _ids(trace),
    )


def _lone_observation(row: Fields, source: str) -> RawSpan:
    span = _observation(row, source)
    if span.parent_id is None and "userid" not in row and not stated(span, "user.id"):
        return replace(span, parent_id=trace_span_id(span.trace_id))  # traces are exported apart
    if span.parent_id is not None and _section(_metadata(row), "attributes"):
        return span
    return filled_in(span, _ids(row))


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


def _no_content(source: str) -> Gap:
    return left_out(
        "came without input, output and metadata, which Langfuse omits from a large download",
        "scan the project by its URL, or ask the API for fields=core,basic,io,metadata",
        source,
        unit="span",
    )


def _no_observations(source: str) -> Gap:
    return left_out(
        "This Langfuse export lists traces without their observations",
        "download each trace, or scan the project by its URL",
        source,
    )


def _shortened_metadata(source: str) -> Gap:
    return Gap(
        kind="shortened_metadata",
        message="had their original attributes cut short by the Langfuse API",
        remedy="name their keys in expandMetadata, as in expandMetadata=attributes",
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
        "id projectId traces",
        "id timestamp userId sessionId tags",
    ),
    spans=_spans,
)
