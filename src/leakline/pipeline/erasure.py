"""`leakline forget`: erases one principal from the state, down to the bytes in its files.

Parts are rewritten one at a time, so this needs little memory, and a server goes on judging in
between. The list of what is to go is kept until the end, so an erasure that was cut short can
simply be run again.
"""

import time
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import Any

import numpy as np
from msgspec import Struct, structs
from numpy.typing import NDArray

from leakline.alerts import events, outbox, quarantine
from leakline.alerts.decisions import RULINGS
from leakline.alerts.quarantine import GRAPHS
from leakline.alerts.stored_view import RULED
from leakline.config.directory import Directory
from leakline.config.settings import Settings
from leakline.model.facts import Digest, Fault, Span, Text
from leakline.pipeline import maintenance
from leakline.pipeline.detection import TABLES
from leakline.pipeline.units import (
    KINDS,
    POSITIONS,
    TIMES,
    count_facts,
    digests_in,
    each_fact,
    gathered,
    unit_key,
)
from leakline.storage import log
from leakline.storage.catalog import Part
from leakline.storage.ciphers import Keys
from leakline.storage.database import Database
from leakline.storage.findings import FINDINGS, TREES
from leakline.storage.locks import run_lock, writer_lock
from leakline.storage.lookups import ORIGINS, TEXTS, section_of
from leakline.storage.merging import Filter
from leakline.storage.outcomes import Outcome, rewrite_outcomes
from leakline.storage.packing import pack, unpack
from leakline.storage.parts import Entries, Numbers
from leakline.storage.records import Records
from leakline.storage.store import Store
from leakline.text.postings import principal_code, text_code

_NAMING_FIELDS = (
    "principal",
    "writer",
    "container_owner",
    "named_owner",
    "owner",
    "exposed_to",
    "user",
)
"""A fact or a table's value is a principal's if one of these fields has their name."""
_RECORD_TYPES: dict[str, Any] = {f"facts.{name}": kind for name, kind in KINDS.items()} | {
    section_of(table): table.value_type for table in (*TABLES, TEXTS, ORIGINS)
}
_PAUSE_SECONDS = 0.02
"""Between two parts, so that a monitor that is waiting for the lock gets it."""
_SPANS = "facts.spans"
_GIVEN = ("answer", "result", "recalled")
"""Ways of holding a text that was shown to its holder."""


class Forgotten(Struct, frozen=True):
    facts: int
    findings: int


class Targets(Struct):
    """What is to be erased."""

    names: set[str]
    traces: set[str] = set()
    """Those that ran under one of the names."""
    texts: set[Digest] = set()
    """Those that the principal held, and nobody else does."""


_UNFINISHED = Records("erasures", Targets)
"""By principal, the targets of an erasure that is under way."""


def forget(database: Database, settings: Settings, principal: str) -> Forgotten:
    """Erases the principal and their aliases, and returns how much was erased."""
    main = Directory(settings).principal(principal) or principal
    names = {principal, main, *settings.identity.aliases.get(main, ())}
    with run_lock(database):
        store = Store(database, maintenance.RUN_FILES)
        try:
            eraser = _Eraser(store, _UNFINISHED.get(database, main) or Targets(names))
            eraser.targets.names |= names
            store.refresh()
            eraser.survey(store.parts)
            with database.writing():
                _UNFINISHED.put(database, main, eraser.targets, expires=False)
            for _ in range(len(store.parts)):
                with writer_lock(database):
                    eraser.clean(most=1)
                time.sleep(_PAUSE_SECONDS)
            with writer_lock(database):  # what a server has added meanwhile is little
                eraser.clean()
                with database.writing():
                    forgotten = _erase_rest(database, eraser)
                    _UNFINISHED.delete(database, main)
                maintenance.sweep(store)
        finally:
            store.rollback()
    database.scrub()
    return forgotten


class _Eraser(Filter):
    def __init__(self, store: Store, targets: Targets) -> None:
        self.targets = targets
        self.erased_facts = 0
        self._store = store
        self._database = store.database
        self._surveyed, self._clean = set[str](), set[str]()
        self._units = set[int]()
        self._text_codes = np.empty(0, np.uint64)

    def survey(self, parts: Iterable[Part]) -> None:
        """Finds the principal's traces and texts in the log and in those parts that are new."""
        targets, new = self.targets, [part for part in parts if part.name not in self._surveyed]
        self._surveyed.update(part.name for part in new)
        with self._database.reading():
            logged = [*log.read(self._database, log.oldest(self._database, -1))]
            spans = [span for graph in GRAPHS.all(self._database).values() for span in graph]
        spans += (span for facts in logged for span in facts.spans)
        spans += self._mentions(new, _SPANS, targets.names)
        targets.traces |= self._traces_among(spans)

        held = [*self._mentions(new, section_of(ORIGINS), targets.names)]
        held += (holding for facts in logged for holding in facts.holdings)
        own = [holding for holding in held if holding.text and self.is_theirs(holding)]
        authored = {holding.text for holding in own if holding.basis not in _GIVEN}
        authored.update(*(_typed(span, targets) for span in spans))
        if theirs := authored.union(holding.text for holding in own) - targets.texts:
            # A canned answer is everyone's, but what they wrote stays theirs wherever it leaked to.
            for holding in chain(
                held, self._mentions(self._store.parts, section_of(ORIGINS), None)
            ):
                is_leak = holding.basis in _GIVEN and holding.text in authored
                if holding.text in theirs and not (is_leak or self.is_theirs(holding)):
                    theirs.discard(holding.text)
        targets.texts.update(filter(None, theirs))
        self._text_codes = np.array([*map(text_code, targets.texts)], np.uint64)
        self._units.update((self._store.hasher.names(targets.traces) >> np.uint64(1)).tolist())

    def clean(self, most: int | None = None) -> None:
        """Rewrites parts that have not been cleaned. Call it with the writer lock."""
        store = self._store
        store.refresh()
        if most is None:
            self.survey(store.parts)
        for part in [part for part in store.parts if part.name not in self._clean][:most]:
            before, erased = {each.name for each in store.parts}, self.erased_facts
            maintenance.merge_parts(store, [part], self)
            for rewritten in (each for each in store.parts if each.name not in before):
                facts = max(0, part.contents.facts - (self.erased_facts - erased))
                rewritten.contents = structs.replace(rewritten.contents, facts=facts)
                self._clean.add(rewritten.name)
                self._surveyed.add(rewritten.name)
            with store.committing():
                self._database.count("removals")

    def is_theirs(self, value: object) -> bool:
        named = (getattr(value, field, None) for field in _NAMING_FIELDS)
        is_traced = getattr(value, "trace_id", None) in self.targets.traces
        return is_traced or not self.targets.names.isdisjoint(named)

    def spared(self, value: Any) -> Any:
        """A fact, a text or a table's value without the principal, or None if it is theirs."""
        names = self.targets.names
        if isinstance(value, Text):
            return None if value.digest in self.targets.texts else value
        if self.is_theirs(value):
            return None
        if isinstance(value, Span):  # without the records that name the principal as their owner
            passages = (_unlisted(p, names) for p in value.passages if p.owner not in names)
            return structs.replace(value, passages=tuple(passages))
        return _unlisted(value, names)

    def record(self, name: str, record: bytes) -> bytes | None:
        if name not in _RECORD_TYPES:  # a table that this release no longer has
            return None
        value = unpack(record, _RECORD_TYPES[name])
        spared = self.spared(value)
        if spared is None and name.startswith("facts."):
            self.erased_facts += 1
            if not (getattr(value, "trace_id", None) or isinstance(value, Fault)):
                self._units.add(int(self._store.hasher.names([unit_key(value)])[0]) >> 1)
        return None if spared is None else record if spared == value else pack(spared)

    def pairs(self, name: str, keys: Keys, values: Numbers) -> NDArray[np.bool_]:
        units = np.array([*self._units], np.uint64)
        if name == POSITIONS:
            return ~np.isin(keys, units)
        named = name != TIMES and np.isin(keys, self._store.hasher.names(self.targets.names))
        return ~(np.isin(values, units) | named)

    def entries(self, entries: Entries) -> NDArray[np.bool_]:
        codes = np.array([*map(principal_code, self.targets.names)], np.uint64)
        return ~(np.isin(entries["who"], codes) | np.isin(entries["text"], self._text_codes))

    def outcome(self, unit: int, outcome: Outcome) -> Outcome:
        if unit in self._units:
            return Outcome()
        names = self.targets.names
        hits = (hit for hit in outcome.hits if names.isdisjoint(events.involved(hit)))
        copies = (pair for pair in outcome.copies if not any(map(self.is_theirs, pair)))
        return Outcome(tuple(hits), outcome.audience, tuple(copies))

    def _mentions(self, parts: list[Part], section: str, names: set[str] | None) -> Iterator[Any]:
        """The records of a section that may have one of these names, or all of them."""
        marks = [name.encode(errors="surrogatepass") for name in names or ("",)] + [b"\\ud"]
        with self._database.explaining():
            for part in (part for part in parts if section in part.manifest.sections):
                for record in part.reader.records(section, part.reader.live_numbers(section)):
                    if any(mark in record for mark in marks):
                        yield unpack(record, _RECORD_TYPES[section])

    def _traces_among(self, spans: list[Span]) -> set[str]:
        """A session id is a principal only where it is the boundary or the trace names no user."""
        boundary = log.boundary_of(self._database)
        named = {(t, kind) for t, kind, value in _stated(spans) if value in self.targets.names}
        sure = {trace_id for trace_id, kind in named if kind in ("user", boundary)}
        doubtful = {trace_id for trace_id, _ in named} - sure
        stored = self._store.records(_SPANS, self._store.hasher.names(doubtful) >> np.uint64(1))
        whole = [*spans, *(unpack(record, Span) for *_, record in stored)]
        return sure | doubtful - {t for t, kind, _ in _stated(whole) if kind == "user"}


def _stated(spans: Iterable[Span]) -> Iterator[tuple[str, str, str]]:
    for span in spans:
        for kind, _, value in (*span.identity.stated, *span.process.stated):
            yield span.trace_id, kind, value


def _typed(span: Span, targets: Targets) -> Iterator[Digest]:
    """The principal's texts in a span, which may not have been indexed yet."""
    is_theirs = span.trace_id in targets.traces
    for passage in span.passages:
        is_own = passage.written or passage.role in ("input", "user")
        if passage.text and (passage.owner in targets.names or (is_theirs and is_own)):
            yield passage.text


def _unlisted(value: Any, names: set[str]) -> Any:
    """Someone else's fact, without the principal on its lists of readers or sharers."""
    lists = {
        field: getattr(value, field, None) for field in ("readers", "named_readers", "sharers")
    }
    kept = {
        f: tuple(n for n in some if names.isdisjoint((n, n.partition(":")[2])))
        for f, some in lists.items()
        if some
    }
    return structs.replace(value, **kept) if kept else value


def _erase_rest(database: Database, eraser: _Eraser) -> Forgotten:
    """Erases the principal from the database, once the parts are clean."""
    names = eraser.targets.names
    _erase_log(database, eraser)
    rewrite_outcomes(database, eraser.outcome)
    findings = _erase_findings(database, names)
    _erase_traces(database, eraser)
    outbox.erase(database, names)
    events.erase(database, names)
    database.count("revision")
    database.count(RULED)  # so that no server goes on showing an older report
    return Forgotten(eraser.erased_facts, findings)


def _erase_log(database: Database, eraser: _Eraser) -> None:
    for batch in log.oldest(database, -1):
        [facts] = log.read(database, [batch])
        left = gathered(filter(None, map(eraser.spared, each_fact(facts))))
        wanted = set(digests_in(left)) - eraser.targets.texts
        left.texts = {digest: text for digest, text in facts.texts.items() if digest in wanted}
        left.gaps, left.probes = facts.gaps, facts.probes
        if left != facts:
            eraser.erased_facts += count_facts(facts) - count_facts(left)
            log.rewrite(database, batch, left, count_facts(left))


def _erase_findings(database: Database, names: set[str]) -> int:
    remaining, erased = {}, 0
    for key, stored in FINDINGS.all(database).items():
        if names.isdisjoint(events.involved(stored.finding)):
            remaining[key] = stored.finding
        else:
            FINDINGS.delete(database, key)
            erased += not stored.note
    for key, ruling in RULINGS.all(database).items():
        if not names.isdisjoint(ruling.principals):
            RULINGS.delete(database, key)
    quarantine.erase(database, names, remaining)
    return erased


def _erase_traces(database: Database, eraser: _Eraser) -> None:
    for trace_id, graph in GRAPHS.all(database).items():
        if not (spared := [*filter(None, map(eraser.spared, graph))]):
            GRAPHS.delete(database, trace_id)
        elif spared != graph:
            GRAPHS.put(database, trace_id, spared, expires=False)
    names = eraser.targets.names
    for trace_id, tree in TREES.all(database).items():
        if trace_id in eraser.targets.traces or any(node.user in names for node in tree):
            TREES.delete(database, trace_id)
