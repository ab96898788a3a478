"""MLflow: `Trace.to_json()`, rows of `search_traces()`, and replies of its REST API.

The user and the session are in the trace's metadata. Spans keep every attribute as JSON text.
"""

import json
from collections.abc import Iterator
from contextlib import suppress

from msgspec.structs import replace

from leakline.model.observations import RawSpan
from leakline.sources.files.values import as_id, json_value
from leakline.sources.traces.formats import fields, otlp_json
from leakline.sources.traces.formats.cells import structure
from leakline.sources.traces.formats.format import DamageError, Fields, Format, Outcome, each
from leakline.sources.traces.formats.pages import Needs, Provides, left_out
from leakline.sources.traces.formats.roots import trace_span_id, under_trace

_OWN = "mlflow."
_IDS = {"user.id": "mlflow.trace.user", "session.id": "mlflow.trace.session"}


def _spans(record: Fields, source: str) -> Iterator[Outcome]:
    whole = structure(record.get("trace"))
    if isinstance(whole, dict) and "info" in whole:  # a dataframe's row holds the trace as JSON
        record = whole
    info = fields.folded(fields.mapping(record.get("info") or record.get("traceinfo") or record))
    name = fields.required_id(info.get("traceid") or info.get("requestid"), "trace")
    listed = fields.entries(fields.mapping(record.get("data")).get("spans") or record.get("spans"))
    if not listed:
        what = "came from MLflow without any spans"
        remedy = "save them with their spans, or scan the experiment by its URL"
        yield Needs(name, left_out(what, remedy, source, unit="trace"))
        return
    yield Provides(name)
    found = list(each(listed, lambda span: _span(span, source)))
    yield from (damage for damage in found if isinstance(damage, DamageError))
    if spans := [span for span in found if isinstance(span, RawSpan)]:
        trace_id = spans[0].trace_id
        start = min((span.start for span in spans if span.start), default=None)
        top = RawSpan(source, trace_id, trace_span_id(trace_id), start=start, attributes=_ids(info))
        yield from under_trace(top, spans)


def _ids(info: Fields) -> Fields:
    metadata = _pairs(info.get("tracemetadata") or info.get("requestmetadata"))
    ids: Fields = {key: metadata[name] for key, name in _IDS.items() if as_id(metadata.get(name))}
    labels = _pairs(info.get("tags")) | metadata
    own = {key: value for key, value in labels.items() if not key.startswith(_OWN)}
    return ids | ({"metadata": own} if own else {})


def _pairs(value: object) -> Fields:
    """Version 2 of the API lists keys and values, where version 3 has an object."""
    found = structure(value)
    if isinstance(found, list):
        return {str(pair["key"]): pair.get("value") for pair in found}
    return fields.mapping(found)


def _span(record: Fields, source: str) -> RawSpan:
    if isinstance(record.get("attributes"), list):  # the API sends OTLP, with decoded values
        span = otlp_json.lone_span(record, source)
        own = {
            k: json.dumps(v, ensure_ascii=False)
            for k, v in span.attributes.items()
            if k.startswith(_OWN)
        }
        return replace(span, attributes={**span.attributes, **own})
    row = fields.folded(record)
    row |= fields.folded(fields.mapping(row.get("context")))  # MLflow 2
    attributes = fields.mapping(row.get("attributes"))
    return RawSpan(
        source,
        fields.required_id(row.get("traceid"), "trace"),
        fields.required_id(row.get("spanid"), "span"),
        fields.optional_id(row.get("parentspanid") or row.get("parentid")),
        fields.text(row.get("name")),
        start=fields.start_time(row.get("starttimeunixnano") or row.get("starttime")),
        end=fields.end_time(row.get("endtimeunixnano") or row.get("endtime")),
        attributes={key: _decoded(key, value) for key, value in attributes.items()},
        events=fields.named_events(row.get("events")),
    )


def _decoded(key: str, value: object) -> object:
    """MLflow's own attributes stay as they are over OTLP. Others get back their first value."""
    if isinstance(value, str) and not key.startswith(_OWN):
        with suppress(ValueError):
            return json_value(value)
    return value


FORMAT = Format(
    name="MLflow",
    signatures=(
        "info data",
        "trace_info",
        "trace_id trace_metadata",
        "trace_id trace_location",
        "request_id request_metadata",
    ),
    spans=_spans,
)
