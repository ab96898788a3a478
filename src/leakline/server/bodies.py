"""Reads request bodies, within limits of size and time."""

import asyncio
import gzip
import io
import zlib
from collections.abc import AsyncIterator, Callable
from typing import TypeVar

import msgspec
from starlette.exceptions import HTTPException
from starlette.requests import Request

from leakline.server.refusals import MAX_REQUEST_BYTES, RefusalError

T = TypeVar("T")

_MAX_FORM_BYTES = 64 << 10
_PATIENCE_SECONDS = 60


async def chunks(request: Request) -> AsyncIterator[bytes]:
    """The body as it arrives. A sender that stalls must not keep its share of memory for ever."""
    deadline = asyncio.get_running_loop().time() + _PATIENCE_SECONDS
    stream = request.stream()
    while True:
        try:
            async with asyncio.timeout_at(deadline):
                chunk = await anext(stream, None)
        except TimeoutError:
            raise RefusalError("too_slow", "the request took too long to arrive") from None
        if chunk is None:
            return
        yield chunk


async def form(request: Request, shape: type[T]) -> T:
    """The small JSON body of an action."""
    body = bytearray()
    try:
        async for chunk in chunks(request):
            body += chunk
            if len(body) > _MAX_FORM_BYTES:
                raise HTTPException(413, f"the request is larger than {_MAX_FORM_BYTES >> 10} KiB")
    except RefusalError as refusal:
        raise HTTPException(408, str(refusal)) from None
    try:
        return msgspec.json.decode(body, type=shape)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        cause = error if isinstance(error, msgspec.ValidationError) else "it is not JSON"
        raise HTTPException(400, f"the request cannot be read: {cause}") from None


def _gunzip(body: bytes, limit: int) -> bytes:
    with gzip.GzipFile(fileobj=io.BytesIO(body)) as stream:
        return stream.read(limit)


def _inflate(body: bytes, limit: int) -> bytes:
    stream = zlib.decompressobj()
    data = stream.decompress(body, limit)
    if len(data) < limit and (stream.unused_data or not stream.eof):
        raise EOFError
    return data


ENCODINGS: dict[str, Callable[[bytes, int], bytes]] = {
    "gzip": _gunzip,
    "deflate": _inflate,
    "identity": lambda body, _: body,
}


def decompressed(body: bytes, encoding: str) -> bytes:
    """Stops at the limit, so a bomb costs no more than a request of the largest size."""
    try:
        data = ENCODINGS[encoding](body, MAX_REQUEST_BYTES + 1)
    except (OSError, EOFError, zlib.error):
        raise RefusalError("malformed", f"the request is not valid {encoding}") from None
    if len(data) > MAX_REQUEST_BYTES:
        raise RefusalError.too_large()
    return data
