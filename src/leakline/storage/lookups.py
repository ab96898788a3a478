"""The signals' tables and indexes as sections of parts: how they are written, and looked up."""

from collections.abc import Callable, Collection, Hashable, Iterable, Mapping, Sequence
from functools import partial, reduce
from itertools import chain, compress
from operator import attrgetter, itemgetter
from typing import Any, Generic, TypeAlias

import numpy as np
from msgspec import structs
from numpy.typing import NDArray

from leakline.lookups.labels import ITEMS, PRINCIPALS
from leakline.lookups.lookups import Lookups, MemoryLookups
from leakline.lookups.tables import Table, TableView, Value
from leakline.model.facts import Digest, Facts, Holding, Text
from leakline.storage.catalog import Part
from leakline.storage.ciphers import KeyHasher, Keys
from leakline.storage.merging import LEAST, Reducer
from leakline.storage.packing import pack_each, unpack, unpack_each
from leakline.storage.parts import Entries, PartWriter
from leakline.storage.store import Store
from leakline.text.arrays import least_by_key, repeated
from leakline.text.indexing import LIMITS, IndexName
from leakline.text.origins import earliest
from leakline.text.postings import Found, by_code, text_code, text_codes
from leakline.text.times import held_since, served_at

Recall: TypeAlias = Callable[[Collection[Digest]], Mapping[Digest, str]]
"""The `Text.plain` of those of some texts that this process has seen. No state holds it."""


def _earliest_holding(holdings: Sequence[Holding]) -> list[Holding]:
    return [reduce(earliest, holdings)]


# `index_texts` gives the entries of these two.
TEXTS = Table("texts", Text, lambda _: (), keep=lambda texts: texts[-1:])
ORIGINS = Table("origins", Holding, lambda _: (), keep=_earliest_holding)

ARRIVALS = f"{LEAST}arrivals"
"""Pairs of a principal and when they appeared."""
_SIGN = np.uint64(1 << 63)


def section_of(table: Table[Any]) -> str:
    return f"table.{table.name}"


def hashed_keys(hasher: KeyHasher, table: Table[Any], keys: Iterable[Any]) -> Keys:
    if table in (TEXTS, ORIGINS):  # their keys are 64-bit codes, which hash far faster
        return hasher.fingerprints(np.fromiter(keys, np.uint64))
    return hasher.names(keys)


def as_keys(times: Iterable[int] | NDArray[np.int64]) -> Keys:
    """Times as unsigned numbers in the same order."""
    signed = times if isinstance(times, np.ndarray) else np.fromiter(times, np.int64)
    return signed.astype(np.int64).view(np.uint64) ^ _SIGN


def reducers(tables: Iterable[Table[Any]]) -> dict[str, Reducer]:
    """What merges need to know of these tables."""
    return {section_of(t): partial(_needed, t) for t in (*tables, TEXTS, ORIGINS) if t.keep}


def _needed(table: Table[Any], records: list[bytes]) -> list[bytes]:
    """Those of one key's records that give the same look-up as all of them."""
    by_value = {unpack(record, table.value_type): record for record in records}
    kept = table.reduced(by_value)
    if all(value in by_value for value in kept):
        return [by_value[value] for value in kept]
    for value in [*by_value]:  # `keep` made a value out of several
        if table.reduced(other for other in by_value if other is not value) == kept:
            del by_value[value]
    return [*by_value.values()]


def write_index(
    writer: PartWriter,
    hasher: KeyHasher,
    batch: MemoryLookups,
    tables: Iterable[Table[Any]],
    texts: Sequence[Text],
) -> None:
    """Writes all that `StoredLookups` needs of one batch."""
    for table in tables:
        if entries := [*table.entries(batch.facts)]:
            keys = hasher.names(map(itemgetter(0), entries))
            values = [*map(itemgetter(1), entries)]
            writer.add_values(section_of(table), *_worth_keeping(table, keys, values))
            if table is PRINCIPALS:
                times = as_keys(map(attrgetter("time"), values))
                writer.add_pairs(ARRIVALS, *least_by_key(keys, times))
    if not texts:
        return
    keys = hasher.fingerprints(text_codes([text.digest for text in texts]))
    writer.add_records(section_of(TEXTS), keys, pack_each(texts))
    indexes = batch.text_indexes
    keys, holdings = hasher.fingerprints(indexes.origins.codes), indexes.origins.listed()
    writer.add_values(section_of(ORIGINS), *_worth_keeping(ORIGINS, keys, holdings))
    for name, found in indexes.postings.items():
        hashed = hasher.fingerprints(found.keys)
        writer.add_postings(f"postings.{name}", found.limit, hashed, found.ranks, found.entries)


def _worth_keeping(
    table: Table[Value], keys: Keys, values: list[Value]
) -> tuple[Keys, list[Value]]:
    """Like `Table.grouped`, but quicker, since most keys have one value."""
    shares_key = np.isin(keys, repeated(keys))
    if not shares_key.any():
        return keys, values
    several = zip(keys[shares_key].tolist(), compress(values, shares_key.tolist()), strict=True)
    grouped = table.grouped(several)
    kept = np.repeat(np.fromiter(grouped, np.uint64), [*map(len, grouped.values())])
    alone = compress(values, (~shares_key).tolist())
    return np.append(keys[~shares_key], kept), [*alone, *chain(*grouped.values())]


def delete_index(
    store: Store,
    parts: Collection[Part],
    facts: Facts,
    batch: MemoryLookups,
    tables: Iterable[Table[Any]],
) -> None:
    """Deletes from `parts` what was written for these whole traces. `batch` holds only them."""
    traces = {caller.trace_id for caller in facts.callers} - {None}
    entries = {table: [*table.entries(facts)] for table in tables}
    if facts.texts:
        origins = batch.text_indexes.origins
        entries[ORIGINS] = [*zip(origins.codes.tolist(), origins.listed(), strict=True)]
    for table, some in entries.items():
        section, values = section_of(table), {value for _, value in some}
        keys = hashed_keys(store.hasher, table, (key for key, _ in some))
        for _, part, number, record in store.records(section, keys):
            value = unpack(record, table.value_type)
            is_theirs = value in values or getattr(value, "trace_id", None) in traces
            if is_theirs and part in parts:
                store.delete(part, section, [number])
                if table is PRINCIPALS and ARRIVALS in part.manifest.sections:
                    store.delete(part, ARRIVALS, as_keys([value.time]))
    _delete_postings(store, parts, facts)


def _delete_postings(store: Store, parts: Collection[Part], facts: Facts) -> None:
    """An entry is known by its text and its time, to the nanosecond."""
    had = [(held_since(holding), holding.text) for holding in facts.holdings if holding.text]
    had += ((served_at(read), read.text) for read in facts.reads if read.text)
    if not had:
        return
    times = np.array([time for time, _ in had], np.int64)
    marks = times.view(np.uint64) ^ np.array([text_code(digest) for _, digest in had], np.uint64)

    def chosen(entries: Entries) -> NDArray[np.bool_]:
        return np.isin(entries["time"].astype(np.uint64) ^ entries["text"], marks)

    for name in LIMITS:
        for part in store.having(f"postings.{name}"):
            within = (part.contents.earliest <= times) & (times <= part.contents.latest)
            if within.any() and part in parts:
                store.delete_entries(part, f"postings.{name}", chosen)


class StoredLookups(Lookups):
    """The history in a store. It keeps what it has fetched, so use it for one batch only."""

    def __init__(self, store: Store, plain: Recall, at_hand: Mapping[Digest, Text]) -> None:
        self.searches_parts = not store.in_memory
        self._store = store
        self._plain = plain
        self._texts = by_code(at_hand)
        self._tables: dict[str, _StoredTable[Any]] = {}

    def table(self, table: Table[Value]) -> TableView[tuple[Value, ...]]:
        return self._table(table)

    def is_empty(self, table: Table[Any]) -> bool:
        return self._table(table).is_empty

    def prefetch(self, table: Table[Any], keys: Iterable[Hashable]) -> None:
        self._table(table).fetch(keys)

    def take_sole_values(self, table: Table[Any], facts: Facts, several: Keys) -> None:
        """Takes from `facts`, which are stored, each value that is alone under its key.

        `several` are the hashes of all the keys under which the store has more than one value.
        """
        sole = {key: (value,) for key, value in table.entries(facts)}
        if len(several):
            is_sole = ~np.isin(self._store.hasher.names(sole), several)
            sole = dict(compress(sole.items(), is_sole.tolist()))
        self._table(table).fetched |= sole

    def prefetch_for(self, facts: Facts, tables: Iterable[Table[Any]]) -> None:
        """Fetches what judging these facts is known to need."""
        for table in tables:
            if table.needs and not self.is_empty(table):
                self.prefetch(table, (key for key, _ in table.needs(facts)))
        self.prefetch(PRINCIPALS, (read.principal for read in facts.reads))
        served = {read.item_id for read in facts.reads if read.item_id}
        rows = [row for item_id in served for row in self.table(ITEMS).get(item_id, ())]
        self.prefetch(PRINCIPALS, (row.principal for row in rows))
        self.texts({text_code(row.text) for row in rows if row.text})

    def text(self, digest: Digest | None) -> Text | None:
        return self.texts([code := text_code(digest)]).get(code) if digest else None

    def texts(self, codes: Collection[int]) -> Mapping[int, Text]:
        missing = [code for code in codes if code not in self._texts]
        found = [texts[0] for texts in self._table(TEXTS).fetch(missing).values()]
        plain = self._plain([text.digest for text in found if not text.plain]) if found else {}
        for text in found:
            known = structs.replace(text, plain=plain.get(text.digest, text.plain))
            self._texts[text_code(text.digest)] = known
        return {code: self._texts[code] for code in codes if code in self._texts}

    def origins(self, codes: Collection[int]) -> Mapping[int, Holding]:
        table = self._table(ORIGINS)
        table.fetch(codes)
        return {code: found[0] for code in codes if (found := table.get(code))}

    def find(self, name: IndexName, keys: Keys) -> Found:
        return self._store.postings(f"postings.{name}", LIMITS[name], keys)

    def population(self, times: NDArray[np.int64]) -> NDArray[np.intp]:
        return self._store.minima(ARRIVALS).searchsorted(as_keys(times), "right")

    def count_principals(self) -> int:
        return len(self._store.minima(ARRIVALS))

    def _table(self, table: Table[Value]) -> "_StoredTable[Value]":
        if table.name not in self._tables:
            self._tables[table.name] = _StoredTable(self._store, table)
        return self._tables[table.name]


class _StoredTable(Generic[Value]):
    def __init__(self, store: Store, table: Table[Value]) -> None:
        self._store = store
        self._table = table
        self.is_empty = not store.having(section_of(table))
        self.fetched: dict[Hashable, tuple[Value, ...]] = {}

    def get(self, key: Hashable, default: Any = None, /) -> Any:
        if not (self.is_empty or key in self.fetched):
            self.fetch([key])
        return self.fetched.get(key) or default

    def fetch(self, keys: Iterable[Hashable]) -> dict[Hashable, tuple[Value, ...]]:
        """Returns the values of those keys that were not fetched before, and have any."""
        wanted = [] if self.is_empty else [*{*keys}.difference(self.fetched)]
        if not wanted:
            return {}
        store, table = self._store, self._table
        hashed = hashed_keys(store.hasher, table, wanted)
        by_hash = dict(zip(hashed.tolist(), wanted, strict=True))
        entries = (
            zip(map(by_hash.get, hashes), unpack_each(records, table.value_type), strict=True)
            for _, hashes, _, records in store.records_by_part(section_of(table), hashed)
        )
        found = table.grouped(chain.from_iterable(entries))
        self.fetched |= dict.fromkeys(wanted, ())
        self.fetched |= found
        return found
