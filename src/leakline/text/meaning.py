"""How close a line is in meaning to what a principal holds, by a local embedding model."""

import math
from collections.abc import Iterator, Sequence
from heapq import nlargest

from leakline.text.boundaries import ANY_SEGMENT
from leakline.text.decoding import FILLER, decode
from leakline.text.embeddings import Embedder
from leakline.text.holder_terms import Term
from leakline.text.words import Words

BUDGET = 5000
"""Lines judged by meaning in one batch. A count, so that every machine finds the same."""
_NEAREST = 8
"""A principal's sentences that are embedded for one line. The model reads only so many words."""


class Meaning:
    def __init__(self, embedder: Embedder) -> None:
        self._embedder = embedder
        self.lines = 0
        """How many asked to be judged."""
        self.without_text: set[bytes] = set()
        """The digests of texts that were needed, but are known only by their fingerprints."""

    def admits_line(self) -> bool:
        self.lines += 1
        return self.lines <= BUDGET

    def closeness(
        self, line: Words, start: int, end: int, terms: Sequence[Term], texts: Sequence[Words]
    ) -> float | None:
        """The cosine of a line with the sentences of `texts` that have most of its terms.

        None if some of them cannot be read.
        """
        unreadable = {w.text.digest for w in (line, *texts) if len(w.text.plain) < w.text.length}
        self.without_text |= unreadable
        if unreadable:
            return None
        weights = {term.stem: term.weight for term in terms}
        theirs = {
            plain: math.fsum(weights.get(stem, 0.0) for stem in stems)
            for words in texts
            for stems, plain in _sentences(words, 0, len(words))
        }
        if not theirs:
            return 0.0
        nearest = {*nlargest(_NEAREST, theirs, key=theirs.__getitem__)}
        return self._embedder.likeness(
            " ".join(plain for _, plain in _sentences(line, start, end)),
            " ".join(plain for plain in theirs if plain in nearest),
        )


def _sentences(words: Words, start: int, end: int) -> Iterator[tuple[set[int], str]]:
    """The stems and the text of each sentence that has a term."""
    plain = decode(words.text.plain)
    while start < end:
        stop = min(end, words.around(start, ANY_SEGMENT)[1])
        if stems := {words.stems[place] for place in range(start, stop) if place in words.stems}:
            first, last = words.offsets(start, stop)
            yield stems, " ".join(plain[first:last].replace(FILLER, "").split())
        start = stop
