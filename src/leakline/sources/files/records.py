"""Plain records from a file of any layout, told apart by content."""

import re
from collections.abc import Callable, Iterable, Iterator
from itertools import chain
from typing import Any

from leakline.model.coverage import Gap
from leakline.model.errors import LeaklineError
from leakline.sources.files import gaps
from leakline.sources.files.files import Input
from leakline.sources.files.json_records import (
    decode_object,
    holds_json,
    json_records,
    starts_as_json,
)
from leakline.sources.files.json_scanner import Envelopes
from leakline.sources.files.parquet import is_parquet, parquet_records
from leakline.sources.files.record import Record
from leakline.sources.files.tables import find_header, table_records

__all__ = [
    "Record",
    "UnknownFormatError",
    "by_layout",
    "is_paged",
    "is_table",
    "records",
    "refuse_packed",
]

_PAGE = re.compile(rb'\s*\{\s*"(results|items|memories|rows|data)"\s*:\s*\[\s*\{')
_PACKED = {
    (0, b"PK\x03\x04"): "a zip archive or a workbook; unpack it, or save the sheet as CSV",
    (0, b"\xd0\xcf\x11\xe0"): "a workbook; save the sheet as CSV",
    (0, b"\xfd7zXZ\0"): "compressed with xz; decompress it, or use gzip or zstd",
    (4, b"1AY&SY"): "compressed with bzip2; decompress it, or use gzip or zstd",
    (257, b"ustar\0"): "a tar archive; unpack it",
    (257, b"ustar  \0"): "a tar archive; unpack it",
}
"""By the place and bytes of their mark, files that people have and Leakline does not open."""


class UnknownFormatError(LeaklineError):
    """The file is readable, but is not the kind of thing that was asked for."""


def records(
    input: Input,
    known: Callable[[str], bool] | None = None,
    decode: Callable[[bytes], Any] = decode_object,
) -> Iterator[Record | Gap]:
    """Dicts from JSON lines, JSON documents or arrays, CSV or Parquet. An empty file has none.

    `known` says whether a cell is the name of a column, which finds a header under title rows.
    """
    refuse_packed(input)
    found = by_layout(input, known, {}, decode)
    if found is None:
        raise UnknownFormatError(f"{input.name}: not JSON, JSON lines, CSV or Parquet")
    if known and (page := _PAGE.match(input.head)):
        found = _unpaged(found, page[1].decode(), known)
    return gaps.capped(chain(found, input.ending()), input.name)


def _unpaged(
    found: Iterable[Record | Gap], key: str, known: Callable[[str], bool]
) -> Iterator[Record | Gap]:
    """The records in saved replies, such as mem0's. One with a field of its own is no reply."""
    for item in found:
        reply = item.value if isinstance(item, Record) and isinstance(item.value, dict) else {}
        page = reply.get(key)
        if (
            isinstance(item, Record)
            and isinstance(page, list)
            and all(isinstance(entry, dict) for entry in page)
            and not any(map(known, reply.keys() - {key}))
        ):
            yield from (Record(item.line, entry) for entry in page)
        else:
            yield item


def is_paged(head: bytes) -> bool:
    """Whether the records may be listed inside saved replies of an API."""
    return _PAGE.match(head) is not None


def refuse_packed(input: Input) -> None:
    for (offset, mark), what in _PACKED.items():
        if input.head.startswith(mark, offset):
            raise UnknownFormatError(f"{input.name}: it is {what}")


def is_table(head: bytes) -> bool:
    """Whether the names of the records' fields would be taken from one of the file's rows."""
    return not (is_parquet(head) or starts_as_json(head))


def by_layout(
    input: Input,
    known: Callable[[str], bool] | None,
    envelopes: Envelopes,
    decode: Callable[[bytes], Any] = decode_object,
) -> Iterator[Record | Gap] | None:
    """The reader that suits the input, if any. See `json_records` for the last two arguments."""
    head = input.head
    if is_parquet(head):
        return parquet_records(input)
    if starts_as_json(head):
        return json_records(input, envelopes, decode)
    header = find_header(head, known)
    if holds_json(head) and not (header and known and any(map(known, header.names))):
        return json_records(input, envelopes, decode)
    return table_records(input, header) if header else None
