"""OTLP over gRPC: `Export` of traces and of logs. Importing this needs the `grpc` extra."""

from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import asynccontextmanager
from functools import partial
from typing import Any

import grpc

from leakline.model.errors import LeaklineError
from leakline.model.observations import Observation
from leakline.server import batch_size
from leakline.server.access import Access
from leakline.server.address import Address
from leakline.server.decoding import Decode
from leakline.server.receiver import Receiver
from leakline.server.refusals import MAX_REQUEST_BYTES, Reason, RefusalError
from leakline.sources.traces.formats.otlp import logs_from_protobuf, spans_from_protobuf

_TRACES = "opentelemetry.proto.collector.trace.v1.TraceService"
_LOGS = "opentelemetry.proto.collector.logs.v1.LogsService"
_OPTIONS = (
    ("grpc.max_receive_message_length", MAX_REQUEST_BYTES),
    ("grpc.so_reuseport", 0),  # or a second server would silently take half of the spans
)

# Exporters send a request again after UNAVAILABLE, and drop it after the others.
_CODES: dict[Reason, grpc.StatusCode] = {
    "malformed": grpc.StatusCode.INVALID_ARGUMENT,
    "too_large": grpc.StatusCode.RESOURCE_EXHAUSTED,
    "unsupported": grpc.StatusCode.UNIMPLEMENTED,
    "overloaded": grpc.StatusCode.UNAVAILABLE,
    "unavailable": grpc.StatusCode.UNAVAILABLE,
}


@asynccontextmanager
async def listening(
    address: Address, receiver: Receiver, access: Access, grace: float
) -> AsyncIterator[Address]:
    """Receive at `address`, and give it back with the port that was bound."""

    def service(
        name: str, receive: Callable[..., Awaitable[Any]], decode: Decode
    ) -> grpc.GenericRpcHandler:
        async def export(messages: AsyncIterator[bytes], context: Any) -> bytes:
            if not access.may_send(dict(context.invocation_metadata()).get("authorization", "")):
                await receiver.count_refusal("unauthorized")
                await context.abort(grpc.StatusCode.UNAUTHENTICATED, "this server needs its token")
            try:
                answer = await receive(_only(messages), partial(_checked, decode))
            except RefusalError as refusal:
                await context.abort(_CODES[refusal.reason], str(refusal))
            return bytes(answer.SerializeToString())

        # On the wire a unary call is a stream of one message. Taking it as such lets the token
        # and the load be checked before the message is read.
        method: grpc.RpcMethodHandler[bytes, bytes] = grpc.stream_unary_rpc_method_handler(export)
        return grpc.method_handlers_generic_handler(name, {"Export": method})

    services = [
        service(_TRACES, receiver.receive, spans_from_protobuf),
        service(_LOGS, receiver.receive_logs, logs_from_protobuf),
    ]
    server = grpc.aio.server(handlers=services, options=_OPTIONS)
    try:
        port = server.add_insecure_port(str(address))
    except RuntimeError:
        raise LeaklineError(f"cannot listen on {address} for gRPC; is the port in use?") from None
    await server.start()
    try:
        yield Address(address.ip, port)
    finally:
        await server.stop(grace)


def _checked(decode: Decode, message: bytes, source: str) -> Sequence[Observation]:
    batch_size.check_protobuf(message)
    return decode(message, source)


async def _only(messages: AsyncIterator[bytes]) -> AsyncIterator[bytes]:
    """gRPC refuses an oversize message by itself, and shows that only by ending the stream."""
    message = await anext(messages, None)
    if message is None:
        raise RefusalError.too_large()
    yield message
