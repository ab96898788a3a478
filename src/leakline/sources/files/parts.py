"""Cuts a plain JSON lines file into byte ranges that separate processes can read."""

import io
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import cache, partial
from pathlib import Path
from typing import Any, BinaryIO, TypeVar

from msgspec import Struct, structs

from leakline.model.coverage import Gap
from leakline.sources.files import limits
from leakline.sources.files.files import (
    STDIN,
    Input,
    cannot_read,
    open_input,
    source_name,
)
from leakline.sources.files.json_records import is_json_lines, starts_as_json

T = TypeVar("T")


class Part(Struct, frozen=True):
    """Whole lines of a file, from byte `start` up to byte `end`."""

    path: str
    start: int
    end: int


def can_split(path: str) -> bool:
    """Whether this is a file of JSON lines in UTF-8, uncompressed. A pipe is left unread."""
    if path == STDIN or not Path(path).is_file():
        return False
    with open_input(path) as input:
        list(input.ending())  # for whoever reads the file to report
        return input.stream.seekable() and starts_as_json(input.head) and is_json_lines(input.head)


def split(path: str, size: int) -> Iterator[Part]:
    """Parts of `size` bytes and the rest of a line."""
    with _open(path) as file:
        start, length = 0, file.seek(0, io.SEEK_END)
        while start < length:
            file.seek(min(start + size - 1, length))
            while (rest := file.readline(limits.MIB)) and not rest.endswith(b"\n"):
                pass
            yield Part(path, start, end := file.tell())
            start = end


def with_file_lines(items: Iterable[T | Gap], part: Part) -> Iterator[T | Gap]:
    """Renumber the lines that gaps name, so that they count from the start of the file."""
    before = cache(partial(_lines_before, part))
    for item in items:
        if type(item) is Gap and item.line:
            item = structs.replace(item, line=item.line + before())
        yield item


def _lines_before(part: Part) -> int:
    """This reads all that comes before, so it is asked only when a line must be named."""
    with _open(part.path) as file:
        return sum(chunk.count(b"\n") for chunk in _chunks(file, part.start))


@contextmanager
def open_part(part: Part) -> Iterator[Input]:
    """An input for `json_lines`, whose lines count from the start of the part."""
    with _open(part.path) as file:
        file.seek(part.start)
        stream = io.BufferedReader(_Limited(file, part.end - part.start), limits.MIB)
        yield Input(source_name(part.path), b"", stream)


class _Limited(io.RawIOBase):
    """The next `size` bytes of a file."""

    def __init__(self, file: io.BufferedReader, size: int) -> None:
        self._file, self._left = file, size

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        size = self._file.readinto(memoryview(buffer)[: self._left])
        self._left -= size
        return size


def _open(path: str) -> io.BufferedReader:
    try:
        return Path(path).open("rb")
    except OSError as error:
        raise cannot_read(path, error) from None


def _chunks(file: BinaryIO, size: int) -> Iterator[bytes]:
    while chunk := file.read(min(size, limits.MIB)):
        size -= len(chunk)
        yield chunk
