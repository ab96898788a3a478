"""Records in compressed blocks. A block has the size of each record, and then the records."""

import threading
from bisect import bisect_left
from collections.abc import Iterable, Iterator
from itertools import accumulate, islice
from typing import NamedTuple

import numpy as np
import zstandard

_BLOCK_BYTES = 1 << 14
"""Large enough to compress well, and small enough to decompress for one record."""
_RECORDS_AT_ONCE = 1 << 11


class _Codecs(threading.local):
    """They take longer to make than to use, and cannot be shared by threads."""

    def __init__(self) -> None:
        self.compress = zstandard.ZstdCompressor(level=1).compress
        self.compress_quickly = zstandard.ZstdCompressor(level=-3).compress
        self.decompress = zstandard.ZstdDecompressor().decompress


_CODECS = _Codecs()


class Block(NamedTuple):
    size: int
    """How many records it has."""
    compressed: bytes

    def records(self, places: Iterable[int]) -> list[bytes]:
        data = _CODECS.decompress(self.compressed)
        sizes = np.frombuffer(data, "<u4", self.size)
        ends = [*accumulate(sizes.tolist(), initial=sizes.nbytes)]
        return [data[ends[place] : ends[place + 1]] for place in places]


def blocks_of(records: Iterable[bytes], *, quickly: bool = False) -> Iterator[Block]:
    """`quickly` takes two thirds of the time, and up to a fifth more space."""
    compress = _CODECS.compress_quickly if quickly else _CODECS.compress
    remaining = iter(records)
    while some := [*islice(remaining, _RECORDS_AT_ONCE)]:
        sizes = np.fromiter(map(len, some), "<u4", len(some))
        offsets, start = [*accumulate(sizes.tolist(), initial=0)], 0
        while start < len(some):
            end = min(bisect_left(offsets, offsets[start] + _BLOCK_BYTES), len(some))
            data = b"".join([sizes[start:end].tobytes(), *some[start:end]])
            yield Block(end - start, compress(data))
            start = end
