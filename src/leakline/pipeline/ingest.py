"""`append`: adds facts to a store, and works out which units they can affect."""

from collections import Counter, defaultdict
from collections.abc import Collection, Hashable, Iterable, Mapping
from itertools import chain, islice
from typing import Any

from msgspec import Struct, structs

from leakline.lookups.labels import ITEMS
from leakline.lookups.lookups import MemoryLookups
from leakline.model.facts import Digest, Fact, Facts, Span, Text
from leakline.pipeline import coverage
from leakline.pipeline.deduplication import Arrivals
from leakline.pipeline.detection import TABLES
from leakline.pipeline.indexing import Indexer
from leakline.pipeline.tracing import Traced, first_positions
from leakline.pipeline.units import Batch, Units, count_facts, each_fact, gathered, unit_key
from leakline.storage.catalog import Part
from leakline.storage.lookups import delete_index
from leakline.text.times import NEVER, held_since, served_at

_REINDEXED_UNITS = 2_000
"""How many later units are indexed again when a late span takes back a holding or a read.

An index keeps only the first few holders of a key, so the entry that is taken back may have hidden
theirs. Spans are late by seconds or minutes; this bounds the cost of one that is days late.
"""


class Appended(Struct, frozen=True, kw_only=True):
    changed: list[int]
    """The units that have new facts."""
    batch: Batch | None
    """Those units with all their facts, unless they were appended in another process."""
    repeated: set[int]
    """The other units of the input, which the store had already."""
    waiting: set[int]
    """Traces that were stored, but are not indexed until they have a root or are released."""
    dependents: set[int]
    """Other units, which look up a key whose values changed."""
    earliest: int
    """The time of the earliest text that was added or taken back, or NEVER."""
    retracted: Facts | None
    """What the changed units said before, if they no longer say all of it."""
    counts: dict[int, Counter[str]]
    """How the coverage of the whole store changed, by when the facts concerned were stored."""


class _Change(Struct, frozen=True):
    batch: Batch
    """The units that are to be indexed, with all their facts."""
    before: Traced
    """What those of them that were indexed already said until now."""
    positions: dict[str, int]
    """Of the traces that are indexed for the first time."""
    waiting: set[int]


class Ingestor:
    """With `counting` off, the store's coverage is not kept up.

    `position` is how many spans came before. Where the input is not appended in its own order,
    `positions` says where each trace without times was in it.
    """

    def __init__(
        self,
        units: Units,
        position: int,
        *,
        counting: bool,
        positions: Mapping[str, int] | None = None,
    ) -> None:
        self.position = position
        self._units = units
        self._counting = counting
        self.positions = dict(positions or {})

    def append(
        self, facts: Facts, now: int, release: Collection[int] = (), *, wait: bool = True
    ) -> Appended:
        """Adds parts to the store, without committing them. A repeated fact adds nothing.

        With `wait`, a new trace that lacks its root is left waiting. `release` ends that for some.
        """
        units = self._units
        arrivals = Arrivals(units, facts, release, now)
        change = self._change(arrivals, facts.texts, release, wait=wait)
        old, new, ids = change.before, change.batch.traced, arrivals.ids
        added, retracted = _differences(old.facts, new.facts)
        texts = facts.texts | new.facts.texts
        indexer = Indexer(units, gathered(arrivals.fresh), new, ids, texts)

        # These look at the store as it was, so they come before any writing.
        dependents = self._dependents(indexer, retracted) - set(change.batch.ids.values())
        context = self._context(added)
        counts = defaultdict[int, Counter[str]](Counter)
        counts[now].subtract(self._count(old, context, dependents))

        if is_retracted := count_facts(retracted) > 0:
            units.fetch_texts(old.facts)
            self.retract(old.facts, units.store.parts)
        indexer.write(now, change.positions)
        if is_retracted and not _supersedes(added, retracted):
            self._reindex(_earliest(retracted), dependents, now)
        counts[now].update(self._count(new, context, dependents))

        for stored, rows in arrivals.renewed.items():
            renewed = Traced(facts=gathered(rows))
            Indexer(units, renewed.facts, renewed, ids, texts).write(now, {})
            counts[stored].subtract(moved := self._count(renewed, Facts(), set()))
            counts[now].update(moved)
        changed = [*change.batch.ids.values()]
        return Appended(
            changed=changed,
            batch=change.batch,
            repeated=set(ids.values()).difference(changed, change.waiting),
            waiting=change.waiting,
            dependents=dependents,
            earliest=min(_earliest(added), _earliest(retracted)),
            retracted=old.facts if is_retracted else None,
            counts=counts,
        )

    def retract(self, facts: Facts, among: Collection[Part]) -> None:
        """Takes what some traces said out of the index."""
        batch = MemoryLookups(facts, self._units.directory)
        delete_index(self._units.store, among, facts, batch, TABLES)

    def _change(
        self,
        arrivals: Arrivals,
        texts: Mapping[Digest, Text],
        release: Collection[int],
        *,
        wait: bool,
    ) -> _Change:
        units, ids = self._units, arrivals.ids
        positions = units.positions(ids)
        whole = [*(f for f in arrivals.stored if f not in arrivals.replaced), *arrivals.fresh]
        unindexed = {key for key in ids if isinstance(key, str) and key not in positions}
        rootless = _rootless(whole) & unindexed if wait else set()
        waiting = {key for key in rootless if ids[key] not in release}
        ready = {*map(unit_key, arrivals.fresh), *unindexed} - waiting
        changed = {key: unit for key, unit in ids.items() if key in ready}

        after = gathered((fact for fact in whole if unit_key(fact) in changed), texts)
        numbered = self._number(after.spans, unindexed)
        batch = units.batch(after, changed, positions | numbered)
        units.fetch_texts(batch.traced.facts)
        indexed = changed.keys() - unindexed
        before = gathered(fact for fact in arrivals.stored if unit_key(fact) in indexed)
        old = units.batch(before, changed, positions).traced
        return _Change(batch, old, numbered, {ids[key] for key in waiting})

    def _reindex(self, since: int, also: Iterable[int], now: int) -> None:
        later = islice(self._units.between(since, NEVER), _REINDEXED_UNITS)
        chosen = {*(unit for unit, _ in later), *islice(also, _REINDEXED_UNITS)}
        for batch in self._units.batches(chosen):
            texts = batch.traced.facts.texts
            Indexer(self._units, Facts(), batch.traced, batch.ids, texts).write(now, {})

    def _number(self, spans: list[Span], unindexed: Collection[Hashable]) -> dict[str, int]:
        """The positions of new traces, which stand in for the times of spans that have none."""
        new = [span for span in spans if span.trace_id in unindexed]
        in_turn = first_positions(new, self.position)
        self.position += len(new)
        return {trace_id: self.positions.pop(trace_id, at) for trace_id, at in in_turn.items()}

    def _dependents(self, indexer: Indexer, retracted: Facts) -> set[int]:
        """Call it before the new facts are written."""
        if not self._units.store.parts:
            return set()
        lookups, changed = self._units.lookups(), defaultdict[str, set[Hashable]](set)
        for table in (table for table in TABLES if table.needs):
            changed[table.name].update(key for key, _ in table.entries(retracted))
            entries = [*indexer.entries(table)]
            lookups.prefetch(table, (key for key, _ in entries))
            stored = lookups.table(table)
            changed[table.name].update(
                key for key, values in entries if table.is_changed(stored.get(key, ()), values)
            )
        return self._units.downstream(self._units.dependents(changed))

    def _context(self, added: Facts) -> Facts:
        """Stored facts that new ones may only be versions of, and that are counted once."""
        if not self._counting:
            return Facts()
        lookups = self._units.lookups_for(structs.replace(added, reads=[], callers=[]))
        items = {row.item_id for row in added.holdings if not row.trace_id}
        sessions = {use.session_id for use in added.sessions if not use.trace_id}
        versions = (row for item_id in items for row in lookups.table(ITEMS).get(item_id, ()))
        return gathered(chain(versions, filter(None, map(lookups.first_use, sessions))))

    def _count(self, traced: Traced, context: Facts, dependents: set[int]) -> Counter[str]:
        counts, units = Counter[str](), self._units
        if self._counting:
            counts.update(traced.counts)
            own = gathered(chain(each_fact(traced.facts), each_fact(context)))
            others = (batch.traced.facts for batch in units.batches(dependents, texts=False))
            for facts in chain([own], others):
                counts.update(coverage.count(facts, units.lookups_for(facts), units.directory))
        return counts


def stamped(facts: Facts, now: int) -> Facts:
    """`facts`, with each holding saying that it was seen now. That orders a row's versions."""
    holdings = [structs.replace(holding, seen=now) for holding in facts.holdings]
    return structs.replace(facts, holdings=holdings)


def _rootless(facts: list[Any]) -> set[Hashable]:
    spans = [fact for fact in facts if type(fact) is Span]
    rooted = {span.trace_id for span in spans if not (span.parent_id or span.log_record)}
    return {span.trace_id for span in spans if span.trace_id not in rooted}


def _differences(old: Facts, new: Facts) -> tuple[Facts, Facts]:
    """What is only in `new`, and what is only in `old`."""
    if not (before := set(each_fact(old))):
        return new, Facts()
    after = set(each_fact(new))
    return gathered(after - before), gathered(before - after)


def _supersedes(added: Facts, retracted: Facts) -> bool:
    """Whether each fact that is taken back only moved to an earlier span, and so hid nothing."""

    def essence(fact: Fact) -> Hashable:
        moved = {"time", "span_id"}.intersection(fact.__struct_fields__)
        return structs.replace(fact, **dict.fromkeys(moved))

    times: dict[Hashable, int] = {}
    for fact in each_fact(added):
        time = getattr(fact, "time", None) or 0
        times[essence(fact)] = min(time, times.get(essence(fact), time))
    return all(
        times.get(essence(fact), NEVER) <= (getattr(fact, "time", None) or 0)
        for fact in each_fact(retracted)
    )


def _earliest(facts: Facts) -> int:
    """The earliest time from which a holding or a read with a text counts, or NEVER."""
    held = (held_since(holding) for holding in facts.holdings if holding.text)
    served = (served_at(read) for read in facts.reads if read.text)
    return min(chain(held, served), default=NEVER)
