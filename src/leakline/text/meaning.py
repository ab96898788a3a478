"""How close a line is in meaning to what a principal holds, by a local embedding model."""

from collections.abc import Iterator, Sequence
from heapq import nlargest
from statistics import fmean

from leakline.text.boundaries import ANY_SEGMENT
from leakline.text.decoding import FILLER, decode
from leakline.text.embeddings import Embedder
from leakline.text.words import Words

BUDGET = 5000
"""Lines judged by meaning in one batch. A count, so that every machine finds the same."""
_NEAREST = 8
"""A principal's sentences that are embedded for one line: those that share most with it."""
_MOST_SENTENCES = 4
"""The sentences of a line that are embedded."""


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

    def closeness(self, line: Words, start: int, end: int, texts: Sequence[Words]) -> float | None:
        """The cosine of the line with the nearest of `texts`, sentence by sentence and as a whole.

        None if some of them cannot be read.
        """
        unreadable = {w.text.digest for w in (line, *texts) if len(w.text.plain) < w.text.length}
        self.without_text |= unreadable
        if unreadable:
            return None
        stems = {line.stems[place] for place in range(start, end) if place in line.stems}
        theirs = [each for words in texts for each in _sentences(words, 0, len(words))]
        nearest = {
            plain for _, plain in nlargest(_NEAREST, theirs, key=lambda s: len(s[0] & stems))
        }
        ours = [plain for _, plain in _sentences(line, start, end)]
        if not (nearest and ours):
            return 0.0
        likeness = self._embedder.likeness
        by_sentence = fmean(
            max(likeness(one, other) for other in nearest) for one in ours[:_MOST_SENTENCES]
        )
        whole = likeness(" ".join(ours), " ".join(plain for _, plain in theirs if plain in nearest))
        return (by_sentence + whole) / 2


def _sentences(words: Words, start: int, end: int) -> Iterator[tuple[set[int], str]]:
    """The stems and the text of each sentence that has a term."""
    plain = decode(words.text.plain)
    while start < end:
        stop = min(end, words.around(start, ANY_SEGMENT)[1])
        if stems := {words.stems[place] for place in range(start, stop) if place in words.stems}:
            first, last = words.offsets(start, stop)
            yield stems, " ".join(plain[first:last].replace(FILLER, "").split())
        start = stop
