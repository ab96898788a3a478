"""Refuses a request that holds too many spans, before any of them is decoded."""

from collections.abc import Iterator

from leakline.server.refusals import RefusalError

MAX_RECORDS = 100_000
"""Spans or log records in one request. The Collector's default batch holds 8,192."""

_MAX_FIELDS = 8 * MAX_RECORDS
"""Enough for each record to have a resource and a scope of its own."""
_RESOURCE, _SCOPE, _RECORD = 0x0A, 0x12, 0x12
"""The protobuf tags that lead from a request to a span, and to a log record as well."""
_JSON_KEYS = ((b'"spanId"', b'"span_id"'), (b'"timeUnixNano"', b'"time_unix_nano"'))


def check_count(records: int) -> None:
    if records > MAX_RECORDS:
        raise RefusalError("too_large", f"the request holds more than {MAX_RECORDS:,} records")


def check_json(body: bytes) -> None:
    """Counts the keys that every span, log record or event has. In a string they are escaped."""
    for spellings in _JSON_KEYS:
        check_count(sum(map(body.count, spellings)))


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
