"""The body of one OTLP export request, as a receiver gets it."""

import io
from collections.abc import Iterable
from itertools import chain

from leakline.model.coverage import Gap
from leakline.model.errors import LeaklineError
from leakline.model.observations import RawSpan
from leakline.sources.files import limits
from leakline.sources.files.json_records import decode_document
from leakline.sources.traces.formats import otlp_json, otlp_protobuf
from leakline.sources.traces.formats.fields import folded
from leakline.sources.traces.formats.format import read_as
from leakline.sources.traces.formats.pages import Sequels

_MOST_DAMAGED = 10_000


def spans_from_json(body: bytes, source: str) -> list[RawSpan | Gap]:
    """A damaged span is a gap. A body that is no request at all raises `LeaklineError`."""
    if len(body) > limits.RECORD_VALUES and limits.too_many_values(body.decode("latin-1")):
        raise LeaklineError(f"{source}: {limits.TOO_MANY}; send smaller batches")
    if (spans := otlp_json.quick(body, source)) is not None:
        return [*spans]
    try:
        document = decode_document(body)
    except ValueError as error:
        raise LeaklineError(f"{source}: the request cannot be read: {error}") from None
    if not isinstance(document, dict):
        raise LeaklineError(f"{source}: the request is not a JSON object")
    request = folded(document)
    for key in ("resourceSpans", "resourceLogs"):
        if not isinstance(request.get(key.lower()) or [], list):
            raise LeaklineError(f"{source}: the request's {key} is not an array")
    return _accepted(Sequels().noted(read_as(otlp_json.FORMAT, request, source, None)), source)


def spans_from_protobuf(body: bytes, source: str) -> list[RawSpan | Gap]:
    """A damaged span is a gap. A body that is no request at all raises `LeaklineError`."""
    from opentelemetry.proto.trace.v1.trace_pb2 import TracesData

    if len(body) > otlp_protobuf.WHOLE_BYTES:
        return _accepted(otlp_protobuf.read_request(io.BytesIO(body), source), source)
    request = otlp_protobuf.parsed(TracesData, body)  # on the wire, the same as a request
    if request is None:
        raise LeaklineError(f"{source}: the request is not valid OTLP protobuf")
    groups = (otlp_protobuf.spans_of(group, source) for group in request.resource_spans)
    return _accepted(chain.from_iterable(groups), source)


def logs_from_protobuf(body: bytes, source: str) -> list[RawSpan | Gap]:
    """The log records that belong to spans, as partial spans. `spans_from_json` reads both."""
    from opentelemetry.proto.logs.v1.logs_pb2 import LogsData

    if len(body) > otlp_protobuf.WHOLE_BYTES:
        return _accepted(otlp_protobuf.read_request(io.BytesIO(body), source), source)
    request = otlp_protobuf.parsed(LogsData, body)
    if request is None:
        raise LeaklineError(f"{source}: the request is not valid OTLP protobuf")
    return [
        item for group in request.resource_logs for item in otlp_protobuf.logs_of(group, source)
    ]


def _accepted(items: Iterable[RawSpan | Gap], source: str) -> list[RawSpan | Gap]:
    accepted: list[RawSpan | Gap] = []
    damaged = 0
    for item in items:
        if isinstance(item, Gap) and item.error:
            if item.kind != "damaged_record":
                raise LeaklineError(f"{source}: the request is not valid OTLP protobuf")
            if (damaged := damaged + 1) > _MOST_DAMAGED:
                raise LeaklineError(f"{source}: over {_MOST_DAMAGED:,} spans are damaged")
        accepted.append(item)
    return accepted
