"""Sorts arriving facts into those that a store lacks and those that it has already."""

from collections import defaultdict
from collections.abc import Collection, Hashable, Iterable, Iterator
from itertools import chain, groupby
from typing import Any

from msgspec import structs

from leakline.lookups.items import histories
from leakline.lookups.labels import ITEMS
from leakline.model.facts import Facts, Holding, Span
from leakline.pipeline.units import KINDS, Units, each_fact, is_traffic, unit_key
from leakline.storage import retention
from leakline.storage.catalog import Part


class Arrivals:
    """Also deletes the stored spans that newer copies replace.

    `also` are further units, whose stored facts are wanted with those of the arriving ones.
    """

    def __init__(self, units: Units, facts: Facts, also: Collection[int], now: int) -> None:
        self._units = units
        self._stale = now - retention.period(units.settings.state) // 2
        self.ids: dict[Hashable, int] = units.ids_by_key(each_fact(facts))
        self.stored: dict[Any, list[tuple[Part, str, int]]] = defaultdict(list)
        """The facts that these units had, each with where its copies are."""
        for unit, fact, part, section, number in units.stored({*self.ids.values(), *also}):
            self.ids[unit_key(fact)] = unit
            self.stored[fact].append((part, section, number))
        self.replaced: set[Span] = set()
        self.renewed = defaultdict[int, list[Any]](list)
        """Rows to store again before they expire, by when they were last stored."""
        others = (getattr(facts, name) for name in KINDS if name not in ("spans", "holdings"))
        self.fresh: list[Any] = [
            *self._fresh_spans(facts.spans),
            *self._fresh_holdings(facts.holdings),
            *(fact for fact in dict.fromkeys(chain(*others)) if not self._is_repeat(fact)),
        ]

    def _is_repeat(self, fact: Any) -> bool:
        copies = self.stored.get(fact)
        if copies and not is_traffic(fact) and copies[-1][0].contents.stored < self._stale:
            self.renewed[copies[-1][0].contents.stored].append(fact)
        return bool(copies)

    def _fresh_spans(self, spans: list[Span]) -> Iterator[Span]:
        """A span that is read again, perhaps by a newer Leakline, replaces its stored copy."""
        copies = defaultdict[Hashable, list[Span]](list)
        for fact in self.stored:
            if isinstance(fact, Span):
                copies[_span_identity(fact)].append(fact)
        if not copies:
            yield from spans
            return
        rivals = set(spans)
        for span in spans:
            earlier = copies.get(_span_identity(span), ())
            if any(_adds_nothing(span, old) for old in earlier):
                continue
            yield span
            for old in earlier:
                if not span.log_record and structs.replace(old, source=span.source) not in rivals:
                    self.replaced.add(old)
                    for part, section, number in self.stored[old]:
                        self._units.store.delete(part, section, [number])

    def _fresh_holdings(self, holdings: list[Holding]) -> Iterable[Holding]:
        """A holding keeps the time at which it was first `seen`, for as long as it stays so."""
        stored = [fact for fact in self.stored if isinstance(fact, Holding)]
        if not stored and len({holding.seen for holding in holdings}) < 2:
            return dict.fromkeys(holdings)
        latest = {_unstamped(holding): holding for holding in sorted(stored, key=_seen)}
        lookups = self._units.lookups()
        lookups.prefetch(ITEMS, (holding.item_id for holding in holdings))
        fresh: list[Holding] = []
        added = defaultdict[str | None, list[Holding]](list)
        for _, reading in groupby(sorted(holdings, key=_seen), _seen):
            present = {_unstamped(holding): holding for holding in reading}
            for bare, holding in present.items():
                known = latest.get(bare)
                versions = (
                    *lookups.table(ITEMS).get(bare.item_id, ()),
                    *added.get(bare.item_id, ()),
                )
                if known and not _has_returned(known, versions, present):
                    self._is_repeat(known)
                else:
                    latest[bare] = holding
                    added[bare.item_id].append(holding)
                    fresh.append(holding)
        return fresh


def _span_identity(span: Span) -> Hashable:
    return span.trace_id, span.span_id, span.parent_id, span.start, span.identity, span.log_record


def _adds_nothing(span: Span, stored: Span) -> bool:
    """It is the same span from another file, or was read without its content this time."""
    if structs.replace(span, source=stored.source) == stored:
        return True
    has_text = [any(passage.text for passage in each.passages) for each in (span, stored)]
    return has_text == [False, True] and not span.log_record


def _has_returned(
    known: Holding, versions: tuple[Holding, ...], present: Collection[Holding]
) -> bool:
    """Whether a row has been otherwise since it was last seen like this."""
    if known.basis != "row" or len(versions) < 2:
        return False
    last = next((history[-1] for history in histories(versions) if known in history), known)
    if last.seen == known.seen or _unstamped(last) in present:
        return False
    return last.principal != known.principal or (last.basis, last.source) == ("row", known.source)


def _seen(holding: Holding) -> int:
    return holding.seen or 0


def _unstamped(holding: Holding) -> Holding:
    return structs.replace(holding, seen=None)
