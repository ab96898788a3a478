"""Writes facts, and what they say, as new parts of a store."""

from collections.abc import Hashable, Iterator, Mapping
from itertools import compress
from operator import not_
from typing import Any

from leakline.lookups.labels import PRINCIPALS
from leakline.lookups.lookups import MemoryLookups
from leakline.model.facts import Digest, Facts, Text
from leakline.pipeline.detection import TABLES
from leakline.pipeline.tracing import Traced
from leakline.pipeline.units import (
    DEPENDENTS,
    KINDS,
    POSITIONS,
    TIMES,
    Units,
    as_array,
    count_facts,
    digests_in,
    is_traffic,
    unit_key,
)
from leakline.storage.catalog import Contents
from leakline.storage.lookups import as_keys, write_index
from leakline.storage.parts import PartWriter
from leakline.text.times import ALWAYS, NEVER, held_since, served_at


class Indexer:
    """`raw` are facts as they arrived, and `traced` is what whole units say. Either may be empty.

    Traffic and a store's rows go into separate parts, since they expire by different rules.
    """

    def __init__(
        self,
        units: Units,
        raw: Facts,
        traced: Traced,
        ids: Mapping[Hashable, int],
        texts: Mapping[Digest, Text],
    ) -> None:
        self._units = units
        self._ids = ids
        self._shifts = traced.shifts
        self._rows, self._traffic = (
            _Group(units, *parts, texts)
            for parts in zip(_split(raw), _split(traced.facts), strict=True)
        )

    def entries(self, table: Any) -> Iterator[tuple[Hashable, tuple[Any, ...]]]:
        """The keys of `table` that are about to get values, with those values."""
        for group in (self._rows, self._traffic):
            yield from group.lookups.built(table).items()

    def write(self, now: int, positions: Mapping[str, int]) -> None:
        """`positions` are those of the traces that are indexed for the first time."""
        store, rows, traffic = self._units.store, self._rows, self._traffic
        # The order of parts is the order of their spans, where those have no times.
        now = max([now, *(part.contents.stored + 1 for part in store.parts if not part.version)])
        if rows.size:
            with store.new_part(Contents("rows", now, *rows.extent)) as writer:
                self._write_units(writer, rows)
                write_index(writer, store.hasher, rows.lookups, TABLES, rows.texts)
        if traffic.size or positions:
            with store.new_part(Contents("traffic", now, *traffic.extent)) as writer:
                self._write_units(writer, traffic)
                traces = as_array([self._ids[trace_id] for trace_id in positions])
                writer.add_pairs(POSITIONS, traces, as_array(positions.values()))
            with store.new_part(Contents("index", now, *traffic.extent)) as writer:
                write_index(writer, store.hasher, traffic.lookups, TABLES, traffic.texts)

    def _write_units(self, writer: PartWriter, group: "_Group") -> None:
        ids, hasher = self._ids, self._units.store.hasher
        self._units.write(writer, group.raw, ids)
        latest: dict[Hashable, int] = {}
        for time, fact in text_times(group.derived):
            if time > latest.setdefault(key := unit_key(fact), time):
                latest[key] = time
        writer.add_pairs(TIMES, as_keys(latest.values()), as_array([ids[key] for key in latest]))
        for table in TABLES:
            needs = [*table.needs(group.derived)] if table.needs else []
            if table is PRINCIPALS and group is self._traffic:
                needs += ((shift.drift.observed, shift.place) for shift in self._shifts)
            pairs = {(key, ids[unit_key(fact)]) for key, fact in needs}
            keys, units = hasher.names(key for key, _ in pairs), [unit for _, unit in pairs]
            writer.add_pairs(DEPENDENTS + table.name, keys, as_array(units))


class _Group:
    def __init__(
        self, units: Units, raw: Facts, derived: Facts, texts: Mapping[Digest, Text]
    ) -> None:
        self.raw, self.derived = raw, derived
        digests = {*digests_in(raw), *digests_in(derived)}
        self.texts = derived.texts = {d: texts[d] for d in texts if d in digests}
        self.lookups = MemoryLookups(derived, units.directory)
        self.size = count_facts(raw) + count_facts(derived)

    @property
    def extent(self) -> tuple[int, int, int]:
        """How many facts arrived, and the earliest and latest time of what they say."""
        derived = self.derived
        times = [*map(held_since, derived.holdings), *map(served_at, derived.reads)]
        times += (caller.time for caller in derived.callers)
        return count_facts(self.raw), min(times, default=NEVER), max(times, default=ALWAYS)


def text_times(facts: Facts) -> Iterator[tuple[int, Any]]:
    """The holdings and reads that have a text, each with the time from which it counts."""
    yield from ((held_since(holding), holding) for holding in facts.holdings if holding.text)
    yield from ((served_at(read), read) for read in facts.reads if read.text)


def _split(facts: Facts) -> tuple[Facts, Facts]:
    """How a store stands, and traffic."""
    rows, traffic = Facts(), Facts()
    for name in KINDS:
        some = getattr(facts, name)
        happened = [*map(is_traffic, some)]
        setattr(rows, name, [*compress(some, map(not_, happened))])
        setattr(traffic, name, [*compress(some, happened)])
    return rows, traffic
