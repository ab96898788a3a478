"""Hands each decoded record to its format, from inside whatever page or wrapper it came in."""

from collections.abc import Iterable, Iterator
from itertools import chain
from typing import TypeAlias

from leakline.model.coverage import Gap
from leakline.model.observations import RawSpan
from leakline.sources.files import gaps
from leakline.sources.files.record import Record
from leakline.sources.traces.formats import atr, pages, registry
from leakline.sources.traces.formats.fields import folded
from leakline.sources.traces.formats.format import Fields, Format, read_as
from leakline.sources.traces.formats.pages import Sequels

Found: TypeAlias = RawSpan | Gap

NOT_A_SPAN = "it is in no known trace format"
_OTHER_SIGNALS = frozenset({"resourcemetrics", "resourceprofiles"})
_WRAPPERS = ("result", "trace", "data", "attributes")
"""Keys around a record: Jaeger's `/api/v3`, Tempo's `/api/v2`, and the two of JSON:API."""
_MOST_PARTIAL = 10_000
"""How many spans may wait for their other half, which bounds memory where it never comes."""


class Dispatcher:
    """Reads the records of one source."""

    def __init__(self, source: str, sequels: Sequels) -> None:
        self._source = source
        self._sequels = sequels
        self._partial: dict[str, tuple[Format, Fields, int | None]] = {}

    def spans(self, records: Iterable[Record | Gap]) -> Iterator[Found]:
        return chain(chain.from_iterable(map(self._of, records)), self._unfinished(0))

    def _of(self, record: Record | Gap) -> Iterable[Found]:
        if isinstance(record, Gap):
            return [record]
        if isinstance(record.value, list):  # a format's quick decoder has read it already
            return record.value
        return self._read(record.value, record.line)

    def _read(self, value: object, line: int | None) -> Iterable[Found]:
        if not isinstance(value, dict):
            return [gaps.damaged(self._source, line, "it is not a JSON object")]
        record = folded(value)
        format = registry.format_of(frozenset(record))
        if format is atr.FORMAT and _lists_records(record["spans"]):
            return (found for item in record["spans"] for found in self._read(item, line))
        if format:
            read = self._merged if format.is_partial else self._read_as
            return read(format, record, line)
        if keys := [key for key in pages.LISTS if isinstance(record.get(key), list)]:
            return self._page(record, keys, line)
        for key in _WRAPPERS:
            if isinstance(inner := record.get(key), dict) and inner:
                return self._read(inner, line)
        if not record or not _OTHER_SIGNALS.isdisjoint(record):
            return []  # the Collector writes metrics to the same file
        return [gaps.damaged(self._source, line, NOT_A_SPAN)]

    def _read_as(self, format: Format, record: Fields, line: int | None) -> Iterator[Found]:
        return self._sequels.noted(read_as(format, record, self._source, line))

    def _page(self, reply: Fields, keys: list[str], line: int | None) -> Iterator[Found]:
        for key in keys:
            yield from self._sequels.noted(pages.paging(reply, key, self._source))
            for item in reply[key]:
                yield from self._read(item, line)

    def _merged(self, format: Format, record: Fields, line: int | None) -> Iterator[Found]:
        assert format.is_partial
        key = str(record.get("id"))
        if key in self._partial:
            _, earlier, line = self._partial.pop(key)
            record = earlier | {name: value for name, value in record.items() if value is not None}
        elif format.is_partial(record):
            self._partial[key] = format, record, line
            return self._unfinished(_MOST_PARTIAL)
        return self._read_as(format, record, line)

    def _unfinished(self, keep: int) -> Iterator[Found]:
        """Reads the records that have waited longest as they are."""
        while len(self._partial) > keep:
            yield from self._read_as(*self._partial.pop(next(iter(self._partial))))


def _lists_records(spans: object) -> bool:
    """Whether these are another format's spans, which a script saved under ATR's key."""
    first = spans[0] if isinstance(spans, list) and spans else None
    return isinstance(first, dict) and registry.format_of(frozenset(folded(first))) is not None
