"""`POST /v1/observations`: what `Sensor(server=URL)` forwards."""

from collections.abc import AsyncIterator

from starlette.requests import Request
from starlette.responses import Response

from leakline.model.observations import Observation
from leakline.sensor import wire
from leakline.server import batch_size, bodies
from leakline.server.otlp_http import refusal_response
from leakline.server.receiver import Receiver
from leakline.server.refusals import RefusalError
from leakline.server.replies import media_type, problem
from leakline.sources.files import limits


async def receive(receiver: Receiver, request: Request) -> Response:
    async def body() -> AsyncIterator[bytes]:
        if media_type(request) != wire.MEDIA_TYPE:
            raise RefusalError("unsupported", f"the Content-Type must be {wire.MEDIA_TYPE}")
        async for chunk in bodies.chunks(request):
            yield chunk

    # A sensor names callers and writers at its own boundary. It keeps the batch and tries again.
    boundary = receiver.settings.boundary
    if request.query_params.get("boundary") != boundary:
        await receiver.count_refusal("other_boundary")
        return problem(request, 409, f"this server's boundary is {boundary}")
    try:
        await receiver.receive(body(), _decode)
    except RefusalError as refusal:
        return refusal_response(request, refusal)
    return Response()


def _decode(body: bytes, source: str) -> list[Observation]:
    batch_size.check_count(body.count(b"\n") + body.count(b"\r"))
    if limits.too_many_values(body.decode("latin-1")):
        raise RefusalError("too_large", limits.TOO_MANY)
    return wire.decode(body, source)
