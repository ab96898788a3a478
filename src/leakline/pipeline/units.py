"""Units: what is judged as a whole, and judged again as a whole when something changes.

A unit is a trace, a logged read, a row, or a store's session or fault. Its id is a keyed hash.
"""

from collections.abc import Collection, Hashable, Iterable, Iterator, Mapping
from itertools import chain, islice, repeat
from operator import attrgetter
from typing import Any, get_args

import numpy as np
from msgspec import Struct, structs

from leakline.config.directory import Directory
from leakline.config.settings import Settings
from leakline.lookups.labels import DERIVED_BY_TEXT, ITEMS
from leakline.model.facts import Digest, Fact, Facts, Fault, Holding, Read, SessionUse, Span, Text
from leakline.pipeline.detection import TABLES
from leakline.pipeline.plain import PlainTexts
from leakline.pipeline.tracing import Traced, Traces
from leakline.rules.ruleset import RuleSet
from leakline.storage.catalog import Part
from leakline.storage.ciphers import Keys
from leakline.storage.lookups import StoredLookups, as_keys
from leakline.storage.packing import unpack_each
from leakline.storage.store import Store
from leakline.text.postings import text_code

KINDS: dict[str, type[Fact]] = {
    field.name: kind
    for field in structs.fields(Facts)
    for kind in get_args(field.type)[:1]
    if issubclass(kind, Fact)
}
"""Each list of facts in `Facts`, by its name. A new one is stored without further code."""

UNITS_AT_ONCE = 50_000
FACTS_AT_ONCE = 50_000
"""Stored units are loaded in batches of about this many facts, which take 200 to 300 MB."""

TIMES = "times"
"""Pairs of the time of a unit's latest text, and the unit."""
POSITIONS = "positions"
"""Pairs of a trace that has been indexed, and the number of spans that came before it."""
DEPENDENTS = "dependents."
"""Followed by a table's name: pairs of one of its keys, and a unit that looks that key up."""


def unit_key(fact: Any) -> Hashable:
    """What the unit of a fact, or of a place, is known by."""
    kind = type(fact)
    if kind is Span or (kind is Read and fact.trace_id and not fact.read_id):  # nearly all
        key: str = fact.trace_id
        return key
    if kind is Holding and not fact.trace_id:
        if fact.basis == "deletion":  # apart from its row, which would be judged anew
            return fact.source, fact.item_id, fact.time
        return fact.source, fact.item_id, fact.principal, fact.text
    if read_id := getattr(fact, "read_id", None):
        return fact.source, read_id
    if trace_id := getattr(fact, "trace_id", None):
        return str(trace_id)
    return fact.source, getattr(fact, "item_id", None), getattr(fact, "session_id", None)


def partition_key(fact: Any) -> Hashable:
    """Facts with one key are indexed together: those of a unit, and all versions of a row."""
    if type(fact) is Holding and not fact.trace_id:
        return fact.item_id
    return unit_key(fact)


def is_traffic(fact: Any) -> bool:
    """Whether it happened once. The rest is how a store stands, and is seen again and again."""
    if type(fact) is Holding:
        return fact.basis not in ("row", "deletion")
    if isinstance(fact, SessionUse):
        return fact.trace_id is not None
    return not isinstance(fact, Fault)


def each_fact(facts: Facts) -> Iterator[Any]:
    return chain.from_iterable(getattr(facts, name) for name in KINDS)


def count_facts(facts: Facts) -> int:
    return sum(len(getattr(facts, name)) for name in KINDS)


def gathered(found: Iterable[Any], texts: Mapping[Digest, Text] | None = None) -> Facts:
    """These facts as `Facts`, with those of `texts` that they refer to."""
    facts = Facts()
    lists = {kind: getattr(facts, name) for name, kind in KINDS.items()}
    for fact in found:
        lists[type(fact)].append(fact)
    if texts:
        facts.texts = {digest: texts[digest] for digest in digests_in(facts) if digest in texts}
    return facts


def drop_repeats(facts: Facts) -> None:
    """Spans are left, since their trace merges their copies."""
    for name in KINDS.keys() - {"spans"}:
        setattr(facts, name, [*dict.fromkeys(getattr(facts, name))])


def digests_in(facts: Facts) -> list[Digest]:
    digests = [passage.text for span in facts.spans for passage in span.passages]
    digests += map(attrgetter("text"), chain(facts.holdings, facts.reads))
    return [*filter(None, dict.fromkeys(digests))]


def in_slices(units: Iterable[int], size: int = UNITS_AT_ONCE) -> Iterator[list[int]]:
    remaining = iter(units)
    while some := [*islice(remaining, size)]:
        yield some


def as_array(units: Collection[int]) -> Keys:
    return np.fromiter(units, np.uint64, len(units))


class Batch(Struct, frozen=True):
    """Whole units, ready to be indexed or judged."""

    ids: dict[Hashable, int]
    """By `unit_key`."""
    traces: Traces
    traced: Traced


class Units:
    """The units in a store."""

    def __init__(self, store: Store, settings: Settings, rules: RuleSet, plain: PlainTexts) -> None:
        self.store = store
        self.settings = settings
        self.rules = rules
        self.directory = Directory(settings)
        self.plain = plain

    def lookups(self, at_hand: Mapping[Digest, Text] | None = None) -> StoredLookups:
        return StoredLookups(self.store, self.plain.recall, at_hand or {})

    def lookups_for(self, facts: Facts) -> StoredLookups:
        lookups = self.lookups(facts.texts)
        lookups.prefetch_for(facts, TABLES)
        return lookups

    def ids(self, keys: Iterable[Hashable]) -> list[int]:
        """They have 63 bits, to fit SQLite's integers."""
        ids: list[int] = (self.store.hasher.names(keys) >> np.uint64(1)).tolist()
        return ids

    def ids_by_key(self, facts: Iterable[Any]) -> dict[Hashable, int]:
        keys = dict.fromkeys(map(unit_key, facts))
        return dict(zip(keys, self.ids(keys), strict=True))

    def stored(self, units: Collection[int]) -> Iterator[tuple[int, Any, Part, str, int]]:
        """Each stored fact of these units: its unit, itself, and its part, section and number."""
        wanted = as_array(units)
        for name, kind in KINDS.items():
            section = f"facts.{name}"
            for part, found, numbers, records in self.store.records_by_part(section, wanted):
                facts = unpack_each(records, kind)
                yield from zip(found, facts, repeat(part), repeat(section), numbers, strict=False)

    def sizes(self, units: Collection[int]) -> dict[int, int]:
        """How many spans each of these units has, or 1 for one that is no trace."""
        traces, _ = self.store.pairs("facts.spans", as_array(units))
        found, counts = np.unique(traces, return_counts=True)
        return dict.fromkeys(units, 1) | dict(zip(found.tolist(), counts.tolist(), strict=True))

    def slices(self, units: Iterable[int], most_facts: int = FACTS_AT_ONCE) -> Iterator[list[int]]:
        some: list[int] = []
        total = 0
        for ahead in in_slices(units):
            for unit, size in self.sizes(ahead).items():
                if some and total + size > most_facts:
                    yield some
                    some, total = [], 0
                some.append(unit)
                total += size
        if some:
            yield some

    def batches(
        self, units: Iterable[int], most_facts: int = FACTS_AT_ONCE, *, texts: bool = True
    ) -> Iterator[Batch]:
        return (self.load(some, texts=texts) for some in self.slices(units, most_facts))

    def load(self, units: Collection[int], *, texts: bool = True) -> Batch:
        """Those of the units that are still stored."""
        found = [(unit, fact) for unit, fact, *_ in self.stored(units)]
        facts = gathered(fact for _, fact in found)
        drop_repeats(facts)  # a renewed row is stored twice
        ids = {unit_key(fact): unit for unit, fact in found}
        batch = self.batch(facts, ids, self.positions(ids))
        if texts:
            self.fetch_texts(batch.traced.facts)
        return batch

    def batch(self, facts: Facts, ids: dict[Hashable, int], positions: Mapping[str, int]) -> Batch:
        traces = Traces(facts.spans, self.settings, self.rules)
        return Batch(ids, traces, traces.traced(beside=facts, positions=positions))

    def fetch_texts(self, facts: Facts) -> None:
        """Adds to `facts.texts` those that the facts refer to and lack."""
        missing = [text_code(digest) for digest in digests_in(facts) if digest not in facts.texts]
        facts.texts |= {text.digest: text for text in self.lookups().texts(missing).values()}

    def restore_plain(self, facts: Facts) -> None:
        for digest, plain in self.plain.recall(facts.texts).items():
            facts.texts[digest] = structs.replace(facts.texts[digest], plain=plain)

    def positions(self, ids: Mapping[Hashable, int]) -> dict[str, int]:
        """By trace id, the positions of those among these units that are traces and are indexed."""
        traces = {unit: key for key, unit in ids.items() if isinstance(key, str)}
        units, positions = self.store.pairs(POSITIONS, as_array(traces))
        return dict(zip(map(traces.__getitem__, units.tolist()), positions.tolist(), strict=True))

    def between(self, since: int, until: int) -> Iterator[tuple[int, int]]:
        """The units whose latest text is in this stretch, with its time, earliest first."""
        low, high = as_keys([since, until]).tolist()
        keys, units = self.store.pairs_between(TIMES, low, high)
        order = np.argsort(keys, kind="stable")
        for start in range(0, len(order), 1 << 12):
            some = order[start : start + (1 << 12)]
            times = (key - 2**63 for key in keys[some].tolist())
            yield from zip(units[some].tolist(), times, strict=True)

    def dependents(self, changed: Mapping[str, Collection[Hashable]]) -> set[int]:
        """The units that look up any of these keys, which are given by the name of their table."""
        found = set[int]()
        for name, keys in changed.items():
            if keys:
                _, units = self.store.pairs(DEPENDENTS + name, self.store.hasher.names(keys))
                found.update(units.tolist())
        return found

    def readers_of(self, rows: Collection[Holding]) -> set[int]:
        """The units that read these rows, by id or by text, or that were made from them."""
        texts = {(row.principal, row.text) for row in rows}
        return self.dependents({ITEMS.name: {r.item_id for r in rows}, DERIVED_BY_TEXT.name: texts})

    def downstream(self, units: set[int]) -> set[int]:
        """These units, and the readers of any row among them that holds data from elsewhere."""
        reached, frontier = set(units), units
        while frontier:
            facts = (fact for some in self.slices(frontier) for _, fact, *_ in self.stored(some))
            rows = [f for f in facts if isinstance(f, Holding) and (f.derived_from or f.writer)]
            frontier = self.readers_of(rows) - reached
            reached |= frontier
        return reached
