"""The sentences that may be rewordings, going by their words alone. Only these are embedded.

A sentence's rare words nominate the holding that has most of them. Its *lead* is how much better
that holding accounts for the sentence than the reader's own texts and other people's do.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from heapq import nlargest, nsmallest

from msgspec import Struct, structs

from leakline.config.directory import Directory
from leakline.ledger.claims import EVERYONE
from leakline.ledger.keys import terms_of
from leakline.ledger.ledger import Ledger
from leakline.ledger.sentences import Sentence, sentences
from leakline.ledger.vocabulary import Vocabulary
from leakline.model.facts import Digest, Holding, Text
from leakline.signals.matching import Match
from leakline.signals.showings import Showing
from leakline.text.times import held_since

_FEWEST_TERMS = 3
"""Shared terms, a name or number counting twice. Two everyday words meet by chance."""
_FOREIGN_MASS = 0.7
"""The shared terms that the reader holds nowhere must weigh this much."""
_MOST_HOLDERS, _MOST_TEXTS = 32, 256
"""A term that is commoner nominates nobody, which keeps the search from trying all pairs."""
_NOMINEES = 12
_NEAREST = 3
_PER_WORD = 0.3
"""What one rare word is worth, in units of cosine."""
_PER_CHANCE = 0.9
"""Each new sentence of a read is a chance to resemble someone. This is charged on their log."""


class Suspect(Struct, frozen=True):
    showing: Showing
    sentence: Sentence
    origin: Holding
    shared: frozenset[int]
    lead: float
    readers: int = 1
    """How many principals were served this very sentence."""


class Shortlist:
    """One pass over a vocabulary that is complete for it."""

    def __init__(self, vocabulary: Vocabulary, ledger: Ledger, directory: Directory) -> None:
        self._vocabulary = vocabulary
        self._ledger = ledger
        self._directory = directory
        self._sentences = lru_cache(maxsize=1 << 14)(sentences)
        self._terms = lru_cache(maxsize=1 << 14)(terms_of)

    def suspects(self, reads: Sequence[Showing], evident: Iterable[Match]) -> Iterator[Suspect]:
        """A stretch that an `evident` match covers has its origin already."""
        settled = defaultdict[Showing, list[Match]](list)
        for match in evident:
            settled[match.showing].append(match)
        new = {showing: [*self._new(showing, settled[showing])] for showing in reads}
        served = {(s.terms, showing.reader) for showing, found in new.items() for s in found}
        readers = Counter(terms for terms, _ in served)
        for showing, found in new.items():
            suspects = [*filter(None, (self._suspect(showing, sentence) for sentence in found))]
            agreeing = Counter(suspect.origin for suspect in suspects)
            # What many are served is one chance for all of them, and next to none for each.
            chances = math.fsum(1 / readers[sentence.terms] for sentence in found)
            for suspect in suspects:
                cost = _PER_CHANCE * math.log(max(1, chances / agreeing[suspect.origin]))
                yield structs.replace(
                    suspect, lead=suspect.lead - cost, readers=readers[suspect.sentence.terms]
                )

    def nearest(self, sentence: Sentence, texts: Iterable[Text]) -> list[Sentence]:
        """The few sentences of `texts` that share most with this one."""
        mass, terms = self._vocabulary.mass, sentence.terms
        sharing = (s for text in texts for s in self._sentences(text) if s.terms & terms)
        return nsmallest(
            _NEAREST, sharing, key=lambda s: (-mass(s.terms & terms), len(s.terms), s.plain)
        )

    def innocent(self, suspect: Suspect) -> list[Text]:
        """The nearest texts that the reader holds, or that circulated before the origin."""
        own = self._own(suspect.showing, suspect.sentence.terms)
        return [*own, *self._circulated(suspect.shared, suspect.origin)]

    def _new(self, showing: Showing, settled: Sequence[Match]) -> Iterator[Sentence]:
        for sentence in self._sentences(showing.claim.text):
            if not any(m.start < sentence.end and sentence.start < m.end for m in settled):
                unknown = sentence.terms - self._known(showing, sentence.terms)
                if self._vocabulary.mass(unknown) >= _FOREIGN_MASS:
                    yield sentence

    def _known(self, showing: Showing, terms: frozenset[int]) -> set[int]:
        """The terms that the reader held by then, or that everyone did."""
        holders, claim = self._vocabulary.holders, showing.claim
        return {
            term
            for term in terms
            for who in (claim.who, EVERYONE)
            if any(held_since(holding) <= claim.time for holding in holders(term).get(who, ()))
        }

    def _suspect(self, showing: Showing, sentence: Sentence) -> Suspect | None:
        vocabulary, terms = self._vocabulary, sentence.terms
        mass, nominees = vocabulary.mass, self._nominees(showing, terms)
        if not nominees:
            return None
        origin, shared = nominees[0]
        known, owner = self._known(showing, terms), self._ledger.index.holder(origin)
        circulated, claim = self._circulated(shared, origin), showing.claim
        for text in circulated:  # an answer may draw on any part of the reader's system prompt
            if vocabulary.served(claim.who, text.digest, by=claim.time):
                known |= terms & self._terms(text)
        count = len(shared) + len(shared & sentence.particulars)
        if count < _FEWEST_TERMS or mass(shared - known) < _FOREIGN_MASS:
            return None
        if not self._directory.apart(origin.principal or "", showing.reader or ""):
            return None
        public = self.nearest(sentence, circulated)
        over_own = mass(shared) - max([mass(known), *(mass(s.terms & terms) for s in public)])
        if over_own <= 0:
            return None
        others = (mass(same) for other, same in nominees if other.principal != origin.principal)
        over_others = mass(shared) - next(others, 0.0)
        # A name or number that the owner never had points to another fact in the same pattern.
        strange = sum(owner not in vocabulary.holders(term) for term in sentence.particulars)
        lead = _PER_WORD * (over_own + over_others - strange)
        return Suspect(showing, sentence, origin, shared, lead)

    def _nominees(
        self, showing: Showing, terms: frozenset[int]
    ) -> list[tuple[Holding, frozenset[int]]]:
        """Others' holdings with the terms that each shares, best first and then earliest."""
        vocabulary, claim = self._vocabulary, showing.claim
        votes = defaultdict[Holding, set[int]](set)
        for term in terms:
            holders = vocabulary.holders(term)
            if len(holders) > _MOST_HOLDERS or sum(map(len, holders.values())) > _MOST_TEXTS:
                continue
            for who in holders.keys() - {claim.who, EVERYONE}:
                for holding in holders[who]:
                    if held_since(holding) <= claim.time:
                        votes[holding].add(term)

        def order(nominee: tuple[Holding, Iterable[int]]) -> tuple[float, int, Digest, str, str]:
            holding, shared = nominee
            names = holding.text or b"", holding.principal or "", holding.item_id or ""
            return -vocabulary.mass(shared), held_since(holding), *names

        texts = self._ledger.texts
        best = (holding for holding, _ in nsmallest(_NOMINEES, votes.items(), key=order))
        return sorted(((h, terms & self._terms(texts[h.text or b""])) for h in best), key=order)

    def _own(self, showing: Showing, terms: frozenset[int]) -> list[Text]:
        vocabulary, claim = self._vocabulary, showing.claim
        masses = {
            (vocabulary.mass(shared), holding.text or b"")
            for who in (claim.who, EVERYONE)
            for holding, shared in vocabulary.held(who, terms, claim.time).items()
        }
        return [self._ledger.texts[digest] for _, digest in nlargest(_NOMINEES, masses)]

    def _circulated(self, terms: Iterable[int], origin: Holding) -> list[Text]:
        owner, since = self._ledger.index.holder(origin), held_since(origin)
        servings = (serving for term in terms for serving in self._vocabulary.servings(term))
        digests = {text for time, text, who in servings if time < since and who != owner}
        return [self._ledger.texts[digest] for digest in digests]
