"""Arize Phoenix: spans from its REST API, and rows of its dataframe however that was saved.

Its `otlpv1` route gives OTLP spans, which `otlp_json` reads.
"""

import re
from collections.abc import Iterator

from leakline.model.observations import RawSpan
from leakline.sources.traces.formats import fields
from leakline.sources.traces.formats.cells import structure
from leakline.sources.traces.formats.fields import ATTRIBUTE_COLUMN
from leakline.sources.traces.formats.format import DamageError, Fields, Format

_METADATA_KEY = re.compile(r"(metadata|.*\.document\.metadata)\.(.+)", re.DOTALL)
_NESTED_COLUMN = re.compile(r"metadata|.*(\.documents|_documents|_messages|\.tools|\.embeddings)")
_FLOAT_ID = re.compile(r"([0-9]+)\.0")


def _spans(span: Fields, source: str) -> Iterator[RawSpan]:
    context = fields.mapping(span.get("context"))
    columns = {
        key.removeprefix(ATTRIBUTE_COLUMN): value
        for key, value in span.items()
        if key.startswith(ATTRIBUTE_COLUMN) and value not in (None, "")
    }
    attributes = fields.mapping(span.get("attributes")) | {
        key: _cell(key, value) for key, value in columns.items()
    }
    kind = fields.text(span.get("spankind")).strip().upper()
    yield RawSpan(
        source,
        fields.required_id(context.get("trace_id") or span.get("context.traceid"), "trace"),
        fields.required_id(context.get("span_id") or span.get("context.spanid"), "span"),
        fields.optional_id(span.get("parentid")),
        fields.text(span.get("name")),
        None if kind in ("", "UNKNOWN") else kind,
        fields.start_time(span.get("starttime")),
        fields.end_time(span.get("endtime")),
        _with_whole_metadata(fields.flatten(attributes)),
        events=fields.named_events(span.get("events")),
    )


def _cell(key: str, value: object) -> object:
    """In CSV every cell is text. What users wrote stays so, even where it looks like a literal."""
    if not isinstance(value, str):
        return value
    if key.endswith(".id") and (whole := _FLOAT_ID.fullmatch(value)):
        return whole[1]  # pandas turns a column of numbers with blanks into floats
    if "." in key and not _NESTED_COLUMN.fullmatch(key):
        return value
    found = structure(value)
    if found is value and key.endswith(("documents", "messages")) and value.startswith("[{"):
        raise DamageError("a cell of documents or messages is cut short or malformed")
    return found


def _with_whole_metadata(attributes: Fields) -> Fields:
    """The REST API spreads metadata over keys of its own; the SDK sent it as one value."""
    kept: Fields = {}
    gathered: dict[str, Fields] = {}
    for key, value in attributes.items():
        if (parts := _METADATA_KEY.fullmatch(key)) and parts[1] not in attributes:
            gathered.setdefault(parts[1], {})[parts[2]] = value
        else:
            kept[key] = value
    return kept | gathered


FORMAT = Format(
    name="Phoenix",
    signatures=("context span_kind", "context.trace_id context.span_id"),
    spans=_spans,
)
