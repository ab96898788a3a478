"""Who holds each single word. A rewording keeps few pairs of words, which are the ledger's keys."""

import math
from bisect import insort
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from leakline.ledger.claims import NOBODY, code
from leakline.ledger.keys import terms_of
from leakline.ledger.ledger import Ledger
from leakline.model.facts import Digest, Holding, Read
from leakline.text.times import held_since, served_at

_FIRST_SERVINGS = 4
_FAIR_SAMPLE = 64
"""Among fewer principals than this, even everyday words have a single holder."""


class Serving(NamedTuple):
    time: int
    text: Digest
    who: int


class Vocabulary:
    """Grows batch by batch, and does not depend on the order in which facts are added."""

    def __init__(self) -> None:
        self._holders = defaultdict[int, dict[int, list[Holding]]](dict)
        self._servings = defaultdict[int, list[Serving]](list)
        self._principals: set[int] = set()
        self._since: dict[tuple[int, Digest], int] = {}
        self._served: dict[tuple[int, Digest], int] = {}

    def add(self, holdings: Iterable[Holding], reads: Iterable[Read], ledger: Ledger) -> None:
        servings = [
            Serving(served_at(read), read.text, code(read.principal))
            for read in reads
            if read.text and read.principal
        ]
        for holding in sorted(holdings, key=_earliest_first):
            who = ledger.index.holder(holding)
            if who != NOBODY:
                self._hold(who, holding, ledger)
            elif holding.text:
                servings.append(Serving(held_since(holding), holding.text, NOBODY))
        for serving in sorted(servings):
            self._serve(serving, ledger)

    def holders(self, term: int) -> Mapping[int, Sequence[Holding]]:
        """By the code of each holder, their holdings that have this term."""
        return self._holders.get(term, {})

    def held(self, who: int, terms: Iterable[int], by: int) -> dict[Holding, set[int]]:
        """What one principal held by some time that has any of `terms`, and which of them."""
        found = defaultdict[Holding, set[int]](set)
        for term in terms:
            for holding in self.holders(term).get(who, ()):
                if held_since(holding) <= by:
                    found[holding].add(term)
        return found

    def servings(self, term: int) -> Sequence[Serving]:
        """The first few times that a text with this term was served."""
        return self._servings.get(term, ())

    def served(self, who: int, text: Digest, by: int) -> bool:
        return self._served.get((who, text), by + 1) <= by

    def weight(self, term: int) -> float:
        """1 if one principal of many holds the term, and near 0 if all do."""
        everyone = max(len(self._principals), 2) + 1
        rarity = math.log(everyone / max(len(self.holders(term)), 1))
        return rarity / math.log(max(everyone, _FAIR_SAMPLE))

    def mass(self, terms: Iterable[int]) -> float:
        return math.fsum(map(self.weight, terms))

    def _hold(self, who: int, holding: Holding, ledger: Ledger) -> None:
        text, time = ledger.texts.get(holding.text or b""), held_since(holding)
        if text is None or self._since.get((who, text.digest), time + 1) <= time:
            return
        if not ledger.index.held(who, text, by=time):
            return  # a row that changed hands does not make its text the new owner's
        self._since[who, text.digest] = time
        self._principals.add(who)
        for term in terms_of(text):
            self._holders[term].setdefault(who, []).append(holding)

    def _serve(self, serving: Serving, ledger: Ledger) -> None:
        time, digest, who = serving
        if digest not in ledger.texts or self._served.get((who, digest), time + 1) <= time:
            return
        self._served[who, digest] = time
        for term in terms_of(ledger.texts[digest]):
            first = self._servings[term]
            if len(first) < _FIRST_SERVINGS or serving < first[-1]:
                insort(first, serving)
                del first[_FIRST_SERVINGS:]


def _earliest_first(holding: Holding) -> tuple[int, str, str, str, str]:
    place = holding.item_id or "", holding.trace_id or "", holding.span_id or "", holding.source
    return held_since(holding), *place
