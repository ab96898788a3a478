"""Refuses a request that holds too many spans, before any of them is decoded."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import msgspec
from msgspec.structs import astuple

from leakline.server.refusals import RefusalError
from leakline.sources.files import limits

MAX_RECORDS = 100_000
"""Spans or log records in one request. The Collector's default batch holds 8,192."""

_MAX_FIELDS = 8 * MAX_RECORDS
"""Enough for each record to have a resource and a scope of its own."""
_RESOURCE, _SCOPE, _RECORD = 0x0A, 0x12, 0x12
"""The protobuf tags that lead from a request to a span, and to a log record as well."""


class _Record(msgspec.Struct, gc=False):
    """A span or a log record in JSON, with all of its fields skipped."""


def _outline(name: str, keys: tuple[str, ...], entry: type) -> type:
    fields: list[Any] = [(key, tuple[entry, ...], ()) for key in keys]  # type: ignore[valid-type]
    return msgspec.defstruct(name, fields, gc=False)


_Scope = _outline("Scope", ("spans", "logRecords", "log_records"), _Record)
_Resource = _outline("Resource", ("scopeSpans", "scope_spans", "scopeLogs", "scope_logs"), _Scope)
_Request = _outline(
    "Request", ("resourceSpans", "resource_spans", "resourceLogs", "resource_logs"), _Resource
)


def check_count(records: int) -> None:
    if records > MAX_RECORDS:
        raise RefusalError("too_large", f"the request holds more than {MAX_RECORDS:,} records")


def check_json(body: bytes) -> None:
    """Decodes only the lists that lead to the records. Damage is left for the decoder to name."""
    objects = body.count(b"{")
    if objects > limits.RECORD_VALUES:
        raise RefusalError(
            "too_large", f"the request holds more than {limits.RECORD_VALUES:,} values"
        )
    if objects > MAX_RECORDS:
        with suppress(ValueError, RecursionError):
            level: list[Any] = [msgspec.json.decode(body, type=_Request)]
            for _ in ("resources", "scopes", "records"):
                level = [entry for each in level for entries in astuple(each) for entry in entries]
                check_count(len(level))


def check_protobuf(body: bytes) -> None:
    """Counts by the lengths on the wire. Damage is left for the decoder to name."""
    if len(body) <= 2 * MAX_RECORDS:  # a field takes two bytes at least
        return
    records = 0
    for fields, is_record in enumerate(_walk(body, 0, len(body), (_RESOURCE, _SCOPE, _RECORD))):
        records += is_record
        if records > MAX_RECORDS or fields > _MAX_FIELDS:
            check_count(max(records, fields))


def _walk(body: bytes, at: int, end: int, path: tuple[int, ...]) -> Iterator[bool]:
    """For each field along `path`, whether it is a record."""
    while at < end and (tag := body[at]) & 0x87 == 2:  # a one-byte tag, followed by a length
        at, length = at + 1, 0
        for shift in range(0, 35, 7):
            byte = body[at] if at < end else 0
            at, length = at + 1, length | (byte & 0x7F) << shift
            if byte < 0x80:
                break
        yield path == (tag,)
        if tag == path[0] and path[1:]:
            yield from _walk(body, at, min(end, at + length), path[1:])
        at += length
