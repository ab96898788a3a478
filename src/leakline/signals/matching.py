"""Compares a read or a row, word by word, with the texts that were nominated for it."""

from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import accumulate, groupby, pairwise
from operator import itemgetter

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from leakline.config.directory import Directory
from leakline.ledger.keys import is_term
from leakline.ledger.ledger import Ledger
from leakline.ledger.rarity import Rarity
from leakline.model.facts import Digest, Holding, Text
from leakline.signals.nominating import SHORT_READ, Ballot, ballots
from leakline.signals.overlap import Original, Overlap, Surfaced, mass_of, overlap, weights
from leakline.signals.showings import Showing
from leakline.text.fingerprints import WORD, is_structured, word_hashes


class Match(Struct, frozen=True, gc=False):
    """Characters `start` to `end` of a showing repeat `origin`: its words, or one identifier."""

    showing: Showing
    origin: Holding
    start: int
    end: int
    overlap: Overlap | None = None

    @property
    def mass(self) -> float:
        return self.overlap.mass if self.overlap else 0.0


def find(shown: Iterable[Showing], ledger: Ledger, directory: Directory) -> Iterator[Match]:
    origins = ledger.index.origins
    for ballot in ballots(shown, ledger):
        for index, code, start, end in ballot.identifiers():
            if _may_leak(origins[code], ballot.shown[index], ledger, directory):
                yield Match(ballot.shown[index], origins[code], start, end)
        nominees = [
            (index, origins[code], around)
            for index, code, around in ballot.nominees()
            if _may_leak(origins[code], ballot.shown[index], ledger, directory)
        ]
        yield from _compare(ballot, nominees, ledger)


def compare(pairs: Sequence[tuple[Showing, Holding]], ledger: Ledger) -> Iterator[Match]:
    """Compares each showing with a holding that need not have been nominated."""
    origins = (origin for _, origin in pairs)
    for ballot in ballots((showing for showing, _ in pairs), ledger):
        nominees = [(index, next(origins), 0) for index in range(len(ballot.shown))]
        yield from _compare(ballot, nominees, ledger)


def _may_leak(origin: Holding, showing: Showing, ledger: Ledger, directory: Directory) -> bool:
    row = showing.facts[0]
    earlier = ledger.items.first_versions(row) if isinstance(row, Holding) else ()
    if any((v.item_id, v.principal) == (origin.item_id, origin.principal) for v in earlier):
        return False  # one row under two labels, which is for `relabel` to say
    return directory.apart(origin.principal or "", showing.reader or "")


def _compare(
    ballot: Ballot, nominees: list[tuple[int, Holding, int]], ledger: Ledger
) -> Iterator[Match]:
    """Only the words within reach of a nomination are read, however long the showing is."""
    digests = {ballot.shown[index].claim.text.digest for index, _, _ in nominees}
    digests |= {origin.text or b"" for _, origin, _ in nominees}
    weighed = _weighed(
        [ledger.texts[digest] for digest in digests], ballot.rarity, ledger.population
    )

    @lru_cache(maxsize=1024)
    def original_of(digest: Digest) -> Original:
        text = ledger.texts[digest]
        return Original(word_hashes(text).tolist(), weighed[digest].tolist(), is_structured(text))

    for index, rivals in groupby(nominees, itemgetter(0)):
        showing = ballot.shown[index]
        text = showing.claim.text
        words, weight = np.frombuffer(text.words, WORD), weighed[text.digest]
        hashes, terms = words["hash"].tolist(), weight.nonzero()[0]
        mass = mass_of(dict(zip(hashes, weight.tolist(), strict=True)).values())
        surfaced = Surfaced(hashes, ballot.foreign_words(index), mass)
        for _, origin, around in rivals:
            original = original_of(origin.text)
            reach = 2 * original.length + SHORT_READ
            start, end = terms.searchsorted((around - reach, around + reach))
            if found := overlap(surfaced, terms[start:end].tolist(), original):
                (_, begin, _), (_, last, size) = words[found.first].item(), words[found.last].item()
                yield Match(showing, origin, begin, last + size, found)


def _weighed(
    texts: list[Text], rarity: Rarity, population: int
) -> dict[Digest, NDArray[np.float64]]:
    """The weight of each word of each text."""
    words = np.frombuffer(b"".join(text.words for text in texts), WORD)
    distinct, places = np.unique(words["hash"], return_inverse=True)
    every = weights(words["size"], rarity.holders(distinct)[places], population)
    every *= is_term(distinct)[places]
    bounds = accumulate((len(text.words) // WORD.itemsize for text in texts), initial=0)
    return {
        text.digest: every[start:end]
        for text, (start, end) in zip(texts, pairwise(bounds), strict=True)
    }
