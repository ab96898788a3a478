"""Finds input files and opens them as streams of uncompressed, UTF-8 bytes."""

import codecs
import errno
import io
import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any, BinaryIO

from msgspec import Struct

from leakline.model.coverage import Gap
from leakline.model.errors import LeaklineError
from leakline.sources.files import gaps, limits
from leakline.sources.files.compression import Growth, decompress, is_compressed
from leakline.sources.files.encoding import wide_encoding

STDIN = "-"
HEAD_BYTES = limits.MIB // 4


class Input(Struct, frozen=True):
    name: str
    head: bytes
    """The first bytes of `stream`, which still holds them."""
    stream: BinaryIO
    """Seekable only if it is the file itself, with nothing decompressed or converted."""
    first_line: int = 1
    faults: list[Gap] = []

    def ending(self) -> Iterator[Gap]:
        """Why the stream ended early, if it did. Unless this is asked, closing the input raises."""
        while self.faults:
            yield self.faults.pop()


def expand(paths: Iterable[str]) -> list[str]:
    """Each file once: those named, and those under the named folders that are not hidden."""
    found: dict[str, str] = {}
    for path in paths:
        if path == STDIN:
            found[path] = path
            continue
        try:
            files = list(_files_under(Path(path))) if Path(path).is_dir() else [path]
            Path(path).stat()
        except (OSError, ValueError) as error:
            raise cannot_read(getattr(error, "filename", None) or path, error) from None
        if not files:
            raise LeaklineError(f"{path}: the folder holds no files")
        for file in files:
            found.setdefault(os.path.realpath(file), file)
    return list(found.values())


def _files_under(folder: Path, above: frozenset[Path] = frozenset()) -> Iterator[str]:
    if (real := folder.resolve()) in above:  # a link back up
        return
    for entry in sorted(folder.iterdir()):
        if entry.name.startswith("."):
            continue
        if entry.is_dir():
            yield from _files_under(entry, above | {real})
        elif entry.is_file():
            yield str(entry)


@contextmanager
def open_input(path: str) -> Iterator[Input]:
    """A file, a pipe or "-", after gzip or zstd, in UTF-8 and with no byte order mark."""
    name = source_name(path)
    try:
        opened = _open(path)
    except (OSError, ValueError) as error:
        raise cannot_read(name, error) from None
    with opened as stream:
        input = unwrap(name, stream, Growth())
        yield input
        for gap in input.ending():
            raise LeaklineError(f"{name}: {gap.message}")


def source_name(path: str) -> str:
    """A path as reports show it. A file name need not be valid Unicode."""
    return "stdin" if path == STDIN else path.encode(errors="backslashreplace").decode()


def stream_of(chunks: Iterable[bytes]) -> BinaryIO:
    return io.BufferedReader(_Chunks(chunks), limits.MIB)


def _open(path: str) -> AbstractContextManager[BinaryIO]:
    if path != STDIN:
        return Path(path).open("rb", limits.MIB)
    if sys.stdin is None:  # as under `<&-`
        raise OSError(errno.EBADF, os.strerror(errno.EBADF))
    return nullcontext(sys.stdin.buffer)


def cannot_read(path: str, error: Exception) -> LeaklineError:
    return LeaklineError(f"{source_name(path)}: {getattr(error, 'strerror', None) or error}")


def unwrap(name: str, stream: BinaryIO, growth: Growth) -> Input:
    """The input that an open stream holds."""
    faults: list[Gap] = []

    def guarded(chunks: Iterable[bytes]) -> Iterator[bytes]:
        """Ends quietly on a fault, so that all that came before it is still read."""
        try:
            yield from chunks
        except EOFError:
            faults.append(gaps.cut_short(name, None))
        except OSError as error:
            faults.append(gaps.unreadable(name, error.strerror or str(error)))

    try:
        head, stream = _peek(stream)
    except OSError as error:
        raise cannot_read(name, error) from None
    if is_compressed(head):
        head, stream = _peek(stream_of(guarded(decompress(head, _chunks(stream), growth))))
    if encoding := wide_encoding(head):
        texts = codecs.iterdecode(_chunks(stream), encoding, "replace")
        head, stream = _peek(stream_of(text.encode() for text in texts))
    if head.startswith(codecs.BOM_UTF8):
        head = head.removeprefix(stream.read(len(codecs.BOM_UTF8)))
    return Input(name, head, stream, faults=faults)


def _peek(stream: BinaryIO) -> tuple[bytes, BinaryIO]:
    head = stream.read(HEAD_BYTES)
    if not stream.seekable():
        return head, stream_of(chain([head], _chunks(stream)))
    stream.seek(-len(head), io.SEEK_CUR)
    return head, stream


def _chunks(stream: BinaryIO) -> Iterator[bytes]:
    return iter(partial(stream.read, limits.MIB), b"")


class _Chunks(io.RawIOBase):
    def __init__(self, chunks: Iterable[bytes]) -> None:
        self._chunks = filter(None, chunks)
        self._rest = memoryview(b"")

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        rest = self._rest or memoryview(next(self._chunks, b""))
        size = min(len(buffer), len(rest))
        buffer[:size], self._rest = rest[:size], rest[size:]
        return size
