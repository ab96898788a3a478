"""OTLP over HTTP: `POST /v1/traces` and `POST /v1/logs`."""

from collections.abc import AsyncIterator, Sequence
from functools import partial

from google.protobuf.json_format import MessageToJson
from starlette.requests import Request
from starlette.responses import Response

from leakline.model.observations import Observation
from leakline.server import batch_size, bodies
from leakline.server.decoding import Decode
from leakline.server.receiver import Receiver
from leakline.server.refusals import MAX_REQUEST_BYTES, Reason, RefusalError
from leakline.server.replies import JSON, PROTOBUF, media_type, problem
from leakline.sources.traces.formats.otlp import (
    logs_from_protobuf,
    spans_from_json,
    spans_from_protobuf,
)

_DECODERS: dict[str, Decode] = {PROTOBUF: spans_from_protobuf, JSON: spans_from_json}
_LOG_DECODERS: dict[str, Decode] = {PROTOBUF: logs_from_protobuf, JSON: spans_from_json}

# Exporters send a request again after 429 and 503, and drop it after the others.
_STATUS_AND_HEADERS: dict[Reason, tuple[int, dict[str, str]]] = {
    "malformed": (400, {}),
    "too_slow": (408, {}),
    "too_large": (413, {}),
    "unsupported": (415, {}),
    "overloaded": (429, {"Retry-After": "1"}),
    "unavailable": (503, {"Retry-After": "5"}),
}


async def export(receiver: Receiver, request: Request, *, logs: bool = False) -> Response:
    decoders = _LOG_DECODERS if logs else _DECODERS
    receive = receiver.receive_logs if logs else receiver.receive
    kind = media_type(request)
    encoding = request.headers.get("content-encoding", "").strip().lower() or "identity"

    async def body() -> AsyncIterator[bytes]:
        if kind not in decoders:
            raise RefusalError("unsupported", f"the Content-Type must be {PROTOBUF} or {JSON}")
        if encoding not in bodies.ENCODINGS:
            raise RefusalError("unsupported", "the Content-Encoding must be gzip or deflate")
        if int(request.headers.get("content-length", 0)) > MAX_REQUEST_BYTES:
            raise RefusalError.too_large()
        async for chunk in bodies.chunks(request):
            yield chunk

    try:
        answer = await receive(body(), partial(_decode, decoders, kind, encoding))
    except RefusalError as refusal:
        return refusal_response(request, refusal)
    content = MessageToJson(answer, indent=None) if kind == JSON else answer.SerializeToString()
    return Response(content, media_type=kind)


def _decode(
    decoders: dict[str, Decode], kind: str, encoding: str, sent: bytes, source: str
) -> Sequence[Observation]:
    data = bodies.decompressed(sent, encoding)
    (batch_size.check_json if kind == JSON else batch_size.check_protobuf)(data)
    return decoders[kind](data, source) if data else []


def refusal_response(request: Request, refusal: RefusalError) -> Response:
    status, headers = _STATUS_AND_HEADERS[refusal.reason]
    return problem(request, status, str(refusal), headers)
