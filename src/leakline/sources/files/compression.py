"""gzip and zstd, undone a little at a time."""

import zlib
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from msgspec import Struct

from leakline.sources.files import limits

# zstd can turn four bytes into 128 KiB and has no cap on output, so it is fed small steps.
_STEP = 1024


class Growth(Struct):
    """Bytes in and out so far. The compressed pieces of one file share one."""

    packed: int = 0
    unpacked: int = 0


def is_compressed(head: bytes) -> bool:
    return head.startswith((b"\x1f\x8b", b"\x28\xb5\x2f\xfd")) or head[1:4] == b"\x2a\x4d\x18"


def decompress(head: bytes, chunks: Iterable[bytes], growth: Growth) -> Iterator[bytes]:
    """Every member or frame of `chunks`, which begin with `head`.

    Raises EOFError where the data stops early, and OSError where it is corrupt or grows too much.
    """
    new, corrupt = _codec(head)
    codec = None
    for chunk in chunks:
        for start in range(0, len(chunk), _STEP):
            step = chunk[start : start + _STEP]
            growth.packed += len(step)
            while step if codec else (step := step.lstrip(b"\0")):  # archivers pad with zeros
                codec = codec or new()
                try:
                    data = codec.decompress(step)
                except corrupt:
                    raise OSError("its compressed data is corrupt") from None
                growth.unpacked += len(data)
                if limits.too_compressed(growth.packed, growth.unpacked):
                    raise OSError(f"{limits.TOO_COMPRESSED}; if that is right, decompress it first")
                yield data
                step, codec = (codec.unused_data, None) if codec.eof else (b"", codec)
    if codec:
        raise EOFError


def _codec(head: bytes) -> tuple[Callable[[], Any], type[Exception]]:
    if head.startswith(b"\x1f\x8b"):
        return lambda: zlib.decompressobj(16 + zlib.MAX_WBITS), zlib.error
    import zstandard

    return zstandard.ZstdDecompressor().decompressobj, zstandard.ZstdError
