"""The log in memory: what it holds, and therefore what of a new batch is news."""

import time
from collections import ChainMap
from collections.abc import Iterable, Mapping
from typing import TypeAlias

from msgspec import structs

from leakline.config.settings import StateSettings
from leakline.ledger.items import histories
from leakline.model.coverage import Gap, Probing
from leakline.model.facts import Digest, Facts, Fault, Holding, Read, SessionUse, Span, Text
from leakline.model.time import SECOND
from leakline.pipeline import retention
from leakline.storage import log
from leakline.storage.database import Database
from leakline.storage.log import Batch, Entry

Loose: TypeAlias = Holding | Read | SessionUse | Fault
"""A fact that is not part of a trace, and is the same fact if all of its fields are."""

_GRACE = 60 * SECOND
"""How long a fingerprint outlives its facts, for an intake that was told it is known."""


class Mirror:
    """Hold the database's lock while using it. Only `in` may be asked without."""

    def __init__(self, database: Database, settings: StateSettings) -> None:
        self._database = database
        self._renewal = retention.period(settings) // 2
        self.position = 0
        """The id of the newest batch."""
        self.batches: dict[int, Batch] = {}
        self.traces: dict[str, dict[Span, None]] = {}
        """Each trace's distinct spans, in the order of their arrival."""
        self.texts: dict[Digest, Text] = {}
        self.loose: dict[Loose, int] = {}
        """With the time at which each was last stored."""
        self.size = 0
        self._versions: dict[Holding, list[Holding]] = {}
        """By a holding as sources give it, the same with each `seen` that it has had."""
        self._items: dict[str | None, list[Holding]] = {}
        self._gaps: set[Gap] = set()
        self._retired: list[tuple[int, dict[Digest, Text]]] = []
        self._deletions = 0
        self._latest = 0
        self._arrivals: list[tuple[int, Entry]] = []

    def __contains__(self, digest: object) -> bool:
        return digest in self.texts

    @property
    def backlog(self) -> int:
        return len(self._arrivals)

    def take_arrivals(self) -> list[tuple[int, Entry]]:
        """What is new since the last call, with the time at which each was stored."""
        arrivals, self._arrivals = self._arrivals, []
        return arrivals

    def catch_up(self) -> None:
        """Follow what this or any other process has done to the log."""
        with self._database.reading():
            deletions = self._database.counter("deletions")
            if deletions != self._deletions:
                self._keep(log.ids(self._database))
                self._deletions = deletions
            self.absorb(log.read(self._database, self.position))

    def absorb(self, batches: Iterable[Batch]) -> None:
        """Take in batches that are committed and follow `position`."""
        for batch in batches:
            self._arrivals += [(batch.stored, entry) for entry in self._index(batch)]
            self.batches[batch.id] = batch
            self.position = batch.id

    def now(self) -> int:
        """Later than anything stored, even if the clock was set back: it orders a row's owners."""
        return max(time.time_ns(), self._latest + 1)

    def stamped(self, facts: Facts, now: int) -> Facts:
        """`facts`, with each holding saying when it was first seen as it is."""
        present = set(facts.holdings)
        holdings = [
            self._current(holding, present) or structs.replace(holding, seen=now)
            for holding in facts.holdings
        ]
        return structs.replace(facts, holdings=holdings)

    def news(self, stamped: Facts, now: int) -> list[Entry]:
        """What the log lacks. A row that is still in its store is renewed before it expires."""
        spans, loose = dict.fromkeys(stamped.spans), dict.fromkeys(_loose(stamped))
        new: list[Entry] = [s for s in spans if s not in self.traces.get(s.trace_id, ())]
        for fact in loose:
            stored = self.loose.get(fact)
            if stored is None or (now - stored > self._renewal and not log.is_traffic(fact)):
                new.append(fact)
        retried = (spans or loose) and not new and self._gaps.issuperset(stamped.gaps)
        return [*new, *(() if retried else stamped.gaps), *stamped.probes]

    def texts_with(self, facts: Facts) -> Mapping[Digest, Text]:
        """The fingerprints of `facts`, and those that its intake skipped as known."""
        return ChainMap(facts.texts, self.texts, *(texts for _, texts in self._retired))

    def refresh(self, texts: Mapping[Digest, Text]) -> None:
        """Texts that are seen again bring back the content that the log does not keep."""
        self.texts |= {digest: text for digest, text in texts.items() if digest in self.texts}

    def remarks(self) -> list[Gap | Probing]:
        """The gaps, and the latest probing of each target."""
        kept = [batch.facts for batch in self.batches.values()]
        probes = {probing.target: probing for facts in kept for probing in facts.probes}
        return [*(gap for facts in kept for gap in facts.gaps), *probes.values()]

    def losses(self, numbers: Iterable[int]) -> dict[int, int]:
        """By batch id, how many facts would go with it: not those that were renewed since."""
        return {
            batch.id: len(batch.facts.spans)
            + sum(self.loose[fact] == batch.stored for fact in _loose(batch.facts))
            for batch in map(self.batches.__getitem__, numbers)
        }

    def _current(self, holding: Holding, present: set[Holding]) -> Holding | None:
        """The stored version, unless the row has been someone else's since and is now back."""
        versions = self._versions.get(holding)
        if not versions:
            return None
        known, item = versions[-1], self._items.get(holding.item_id, ())
        if holding.basis != "row" or len(item) < 2:
            return known
        last = next((history[-1] for history in histories(item) if known in history), known)
        back = last.principal != known.principal and _unstamped(last) not in present
        return None if back and last.seen != known.seen else known

    def _index(self, batch: Batch) -> list[Entry]:
        facts, new = batch.facts, list[Entry]()
        self._latest = max(self._latest, batch.stored)
        self.texts |= {d: text for d, text in facts.texts.items() if d not in self.texts}
        for span in facts.spans:
            if span not in (trace := self.traces.setdefault(span.trace_id, {})):
                trace[span] = None
                new.append(span)
        for fact in _loose(facts):
            if fact not in self.loose:
                new.append(fact)
                if isinstance(fact, Holding):
                    self._add_version(fact)
            self.loose[fact] = batch.stored
        self.size += len(new)
        self._gaps.update(facts.gaps)
        return [*new, *facts.gaps, *facts.probes]

    def _add_version(self, holding: Holding) -> None:
        versions = self._versions.setdefault(_unstamped(holding), [])
        versions.append(holding)
        versions.sort(key=lambda version: version.seen or 0)
        if holding.item_id is not None:
            self._items.setdefault(holding.item_id, []).append(holding)

    def _keep(self, ids: set[int]) -> None:
        """Index afresh. Eviction takes enough at a time for this to be rare."""
        now, before = time.monotonic_ns(), self.texts
        self.batches = {number: batch for number, batch in self.batches.items() if number in ids}
        self.traces, self.texts, self.loose, self.size = {}, {}, {}, 0
        self._versions, self._items, self._gaps = {}, {}, set()
        for batch in self.batches.values():
            self._index(batch)
        self.refresh(before)
        gone = {digest: text for digest, text in before.items() if digest not in self.texts}
        self._retired = [(now, gone), *(r for r in self._retired if now - r[0] < _GRACE)]


def _loose(facts: Facts) -> list[Loose]:
    return [*facts.holdings, *facts.reads, *facts.sessions, *facts.faults]


def _unstamped(holding: Holding) -> Holding:
    return structs.replace(holding, seen=None)
