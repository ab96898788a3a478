"""Writes facts, and what they say, as new parts of a store."""

from collections.abc import Hashable, Iterator, Mapping, Sequence
from functools import cached_property
from itertools import chain, compress
from operator import is_, itemgetter, not_
from typing import Any

import numpy as np
from msgspec import structs

from leakline.lookups.labels import PRINCIPALS
from leakline.lookups.lookups import MemoryLookups
from leakline.model.facts import Digest, Facts, Read, Span, Text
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
from leakline.storage.ciphers import Keys
from leakline.storage.lookups import as_keys, write_index
from leakline.storage.parts import PartWriter
from leakline.text.arrays import first_places, least_by_key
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

    def write(self, now: int, positions: Mapping[str, int], *, keep_plain: bool = False) -> None:
        """`positions` are those of the traces that are indexed for the first time.

        Only a temporary store may `keep_plain`, that is, the `Text.plain` of each text.
        """
        store, rows, traffic = self._units.store, self._rows, self._traffic
        # The order of parts is the order of their spans, where those have no times.
        now = max([now, *(part.contents.stored + 1 for part in store.parts if not part.version)])
        if rows.size:
            with store.new_part(Contents("rows", now, *rows.extent)) as writer:
                self._write_units(writer, rows)
                write_index(writer, store.hasher, rows.lookups, TABLES, rows.texts(keep_plain))
        if traffic.size or positions:
            with store.new_part(Contents("traffic", now, *traffic.extent)) as writer:
                self._write_units(writer, traffic)
                traces = as_array([self._ids[trace_id] for trace_id in positions])
                writer.add_pairs(POSITIONS, traces, as_array(positions.values()))
            with store.new_part(Contents("index", now, *traffic.extent)) as writer:
                write_index(
                    writer, store.hasher, traffic.lookups, TABLES, traffic.texts(keep_plain)
                )

    def _write_units(self, writer: PartWriter, group: "_Group") -> None:
        hasher, units_of = self._units.store.hasher, _UnitIds(self._ids)
        for name in KINDS:
            facts = getattr(group.raw, name)
            writer.add_values(f"facts.{name}", units_of(facts), facts)
        holdings = [holding for holding in group.derived.holdings if holding.text]
        reads = [read for read in group.derived.reads if read.text]
        times = as_keys(chain(map(held_since, holdings), map(served_at, reads)))
        units = np.append(units_of(holdings), units_of(reads))
        units, latest = least_by_key(units, ~times)
        writer.add_pairs(TIMES, ~latest, units)
        for table in TABLES:
            needs = [*table.needs(group.derived)] if table.needs else []
            if table is PRINCIPALS and group is self._traffic:
                needs += ((shift.drift.observed, shift.place) for shift in self._shifts)
            if needs:
                keys = hasher.names(map(itemgetter(0), needs))
                units = units_of([*map(itemgetter(1), needs)])
                distinct = first_places(keys + units)
                writer.add_pairs(DEPENDENTS + table.name, keys[distinct], units[distinct])


class _UnitIds:
    """Gives the unit of each of some facts. The same facts are often asked for again."""

    def __init__(self, ids: Mapping[Hashable, int]) -> None:
        self._ids = ids
        self._facts: Sequence[object] = ()
        self._units = as_array(())

    def __call__(self, facts: Sequence[object]) -> Keys:
        if not facts:
            return as_array(())
        if len(facts) != len(self._facts) or not all(map(is_, facts, self._facts)):
            self._facts = facts
            self._units = as_array([*map(self._ids.__getitem__, map(unit_key, facts))])
        return self._units


class _Group:
    """The facts that go into one kind of part."""

    def __init__(
        self, units: Units, raw: Facts, derived: Facts, texts: Mapping[Digest, Text]
    ) -> None:
        self.raw, self.derived = raw, derived
        self.lookups = MemoryLookups(derived, units.directory)
        self.size = count_facts(raw) + count_facts(derived)
        if self.size:
            unused = texts.keys() - digests_in(derived)
            unused = unused and unused.difference(digests_in(raw))
            derived.texts = {d: texts[d] for d in texts if d not in unused} if unused else {**texts}

    def texts(self, keep_plain: bool) -> list[Text]:
        texts = self.derived.texts.values()
        return [*texts] if keep_plain else [structs.replace(text, plain="") for text in texts]

    @cached_property
    def extent(self) -> tuple[int, int, int]:
        """How many facts arrived, and the earliest and latest time of what they say."""
        derived = self.derived
        times = [*map(held_since, derived.holdings), *map(served_at, derived.reads)]
        times += (caller.time for caller in derived.callers)
        return count_facts(self.raw), min(times, default=NEVER), max(times, default=ALWAYS)


def _split(facts: Facts) -> tuple[Facts, Facts]:
    """How a store stands, and traffic."""
    rows, traffic = Facts(), Facts()
    for name in KINDS:
        some = getattr(facts, name)
        if KINDS[name] in (Span, Read):  # which are many, and always traffic
            setattr(traffic, name, some)
            continue
        happened = [*map(is_traffic, some)]
        setattr(rows, name, [*compress(some, map(not_, happened))])
        setattr(traffic, name, [*compress(some, happened)])
    return rows, traffic
