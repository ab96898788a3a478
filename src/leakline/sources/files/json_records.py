"""JSON records: a line at a time where the file allows it, since that is much the fastest."""

import json
import re
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, BinaryIO

import msgspec

from leakline.model.coverage import Gap
from leakline.sources.files import gaps, json_scanner, limits
from leakline.sources.files.encoding import WINDOWS_FALLBACK
from leakline.sources.files.files import Input
from leakline.sources.files.json_scanner import Envelopes
from leakline.sources.files.record import Record
from leakline.sources.files.values import plain

_STARTS_AS_JSON = re.compile(rb'[\s\x1e]*(```\w*\s+)?(\[\s*){0,2}(\{\s*("|\}|$)|\]|$)')
_OBJECT_AT_LINE_START = re.compile(rb'^\{\s*"[^"]', re.MULTILINE)
_WHOLE_LINE = re.compile(rb'^\{ ?".*\}[ \t\r]*$', re.MULTILINE)
_OPEN_LINE = re.compile(rb"\s*(\[|\{\s*$|\{.*[\[{,]\s*$)")
_BLOCK_BYTES = 1 << 18
"""Lines are decoded this far ahead. Staying with one stage for a while keeps its code in the
processor's caches, which saves about a tenth of the time for small spans."""


def shallow_json(levels: int) -> Any:
    """The type of JSON nested at most so deep. A decoder of it enforces the limit for free."""
    scalar = str | int | float | bool | None
    if not levels:
        return scalar
    inner = shallow_json(levels - 1)
    return scalar | list[inner] | dict[str, inner]  # type: ignore[valid-type]


decode_object: Callable[[bytes], Any] = msgspec.json.Decoder(dict[str, shallow_json(5)]).decode  # type: ignore[misc]


def decode_document(data: bytes) -> Any:
    """One JSON value, read as leniently as a file is. A ValueError names the cause."""
    text = data.decode("utf-8-sig", WINDOWS_FALLBACK)
    if limits.too_many_values(text):
        raise ValueError(limits.TOO_MANY)
    try:
        return plain(json_scanner.DECODER.decode(text))
    except json.JSONDecodeError as error:
        raise ValueError(json_scanner.cause_of(error)) from None
    except RecursionError:
        raise ValueError(limits.TOO_DEEP) from None


def starts_as_json(head: bytes) -> bool:
    return bool(_STARTS_AS_JSON.match(head))


def holds_json(head: bytes) -> bool:
    """True also where the first lines are damaged, or are a program's other output."""
    return bool(_OBJECT_AT_LINE_START.search(head))


def is_json_lines(head: bytes) -> bool:
    first, newline, _ = head.lstrip().partition(b"\n")
    if not newline:
        return not first.startswith(b"[")
    if _WHOLE_LINE.match(first):
        return True
    if _OPEN_LINE.match(first) and _STARTS_AS_JSON.match(head):
        # One line cut at a bracket or comma is followed by whole ones; in an array, at most one is.
        return len(_WHOLE_LINE.findall(head)) > 1
    return first.startswith(b"{") or bool(_WHOLE_LINE.search(head))


def json_records(
    input: Input, envelopes: Envelopes, decode: Callable[[bytes], Any] = decode_object
) -> Iterator[Record | Gap]:
    """`decode` is tried on each line first. What it refuses with a ValueError comes as a dict."""
    if is_json_lines(input.head):
        return json_lines(input, envelopes, decode)
    chunks = iter(partial(input.stream.read, json_scanner.CHUNK), b"")
    return json_scanner.scan(chunks, input.name, input.first_line, envelopes)


def json_lines(
    input: Input, envelopes: Envelopes, decode: Callable[[bytes], Any] = decode_object
) -> Iterator[Record | Gap]:
    lines = iter(partial(input.stream.readline, limits.WHOLE_BYTES), b"")
    block: list[Record] = []
    size = 0
    for number, line in enumerate(lines, input.first_line):
        try:
            if len(line) == limits.WHOLE_BYTES:
                raise ValueError("there may be more of this line")
            block.append(Record(number, decode(line)))
        except (ValueError, RecursionError, msgspec.DecodeError):
            if line.isspace() and line.endswith(b"\n"):
                continue
            yield from block
            yield from _odd_line(input, number, line, envelopes)
            block, size = [], 0
        else:
            if (size := size + len(line)) > _BLOCK_BYTES:
                yield from block
                block, size = [], 0
    yield from block


def _odd_line(
    input: Input, number: int, start: bytes, envelopes: Envelopes
) -> Iterator[Record | Gap]:
    """A line that is very long, damaged, or not quite standard JSON."""
    line = _Line(start, input.stream)
    for item in json_scanner.scan(line, input.name, number, envelopes):
        if line.finished and isinstance(item, Gap) and not item.error:
            yield gaps.damaged(input.name, number, "the line ends in the middle of it")
        else:
            yield item


class _Line:
    """The chunks of one line, without its end."""

    def __init__(self, start: bytes, stream: BinaryIO) -> None:
        self._start = start
        self._stream = stream
        self.finished = False

    def __iter__(self) -> Iterator[bytes]:
        chunk = self._start
        while chunk and not chunk.endswith(b"\n"):
            yield chunk
            chunk = self._stream.readline(json_scanner.CHUNK)
        self.finished = bool(chunk)
        yield chunk.rstrip(b"\r\n")
